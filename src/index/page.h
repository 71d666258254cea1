/* Reading, allocating and writing the index's pages. */
#ifndef PGBLOOM_INDEX_PAGE_H
#define PGBLOOM_INDEX_PAGE_H

#include "index/format.h"

#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

/* A local copy of a page. The slack lets a decoder read whole words past the last item. */
typedef union IndexPageImage {
    char data[BLCKSZ + INDEX_BLOCK_SLOTS / BITS_PER_BYTE];
    uint64 alignment;
} IndexPageImage;

static inline IndexPageTrailer *page_trailer(Page page)
{
    return (IndexPageTrailer *)(page + BLCKSZ - sizeof(IndexPageTrailer));
}

static inline IndexMeta *page_meta(Page page)
{
    return (IndexMeta *)PageGetContents(page);
}

static inline int page_items(Page page)
{
    return PageGetMaxOffsetNumber(page);
}

/* Items are numbered from 0. */
static inline void *page_item(Page page, int item)
{
    return PageGetItem(page, PageGetItemId(page, item + 1));
}

static inline Size page_used(Page page)
{
    return INDEX_PAGE_CAPACITY - PageGetExactFreeSpace(page);
}

static inline bool page_is_free(Page page)
{
    return PageIsNew(page) || page_trailer(page)->kind == INDEX_PAGE_FREE;
}

extern void page_corrupt(Relation index, const char *problem) __attribute__((noreturn));

extern void page_init(Page page, IndexPageKind kind);

/* The caller has made sure of the room. */
extern void page_insert(Page page, int item, const void *data, Size size);

/* Pins and locks a page, which must be of this kind. */
extern Buffer page_lock(Relation index, BlockNumber block, int mode, IndexPageKind kind);

/* Locks a page exclusively and copies it, for page_store to replace. */
extern Buffer page_edit(Relation index, BlockNumber block, IndexPageKind kind,
                        IndexPageImage *image);

/* The snapshot, which may be NULL, is tested against old_snapshot_threshold. */
extern IndexMeta page_read_meta(Relation index, Snapshot snapshot);

/* These return a locked page that nothing points to. */
extern Buffer page_extend(Relation index, ForkNumber fork);
extern Buffer page_allocate(Relation index);

/*
 * Replaces up to four exclusively locked pages in one WAL record, and releases them. Replay locks
 * them in the order given, so that must be the lock order.
 */
extern void page_store(Relation index, bool logged, int count, const Buffer *buffers,
                       IndexPageImage *images);

#endif
