/*
 * A connection's cache of the visible rows of table pages. Every transaction that wrote to them had
 * ended before some snapshot was taken. All later snapshots see the same rows there, for as long as
 * the page keeps its LSN. README.md shows why that is safe.
 */
#ifndef PGBLOOM_INDEX_VISIBILITY_CACHE_H
#define PGBLOOM_INDEX_VISIBILITY_CACHE_H

#include "index/rowset.h"

#include "storage/bufmgr.h"
#include "utils/snapshot.h"

/* Pages are remembered in runs of this many, which start at its multiples. */
#define CACHED_RUN_BLOCKS 32

typedef struct CachedPage {
    XLogRecPtr lsn;       /* when the page was last read */
    Buffer buffer;        /* where it was then, or InvalidBuffer */
    TransactionId newest; /* of its writers; InvalidTransactionId unless `visible` is known */
    BlockRows visible;    /* the roots of the HOT chains that have a visible version */
} CachedPage;

/*
 * The entries of the run that holds a block, valid until the next call. NULL if the table's LSNs do
 * not tell of its changes, or the memory is full.
 */
extern CachedPage *visibility_cache_run(Relation heap, BlockNumber block);

/* Starts to fetch what visibility_cache_read_buffer and visibility_cache_rows will look at. */
extern void visibility_cache_prefetch(const CachedPage *entry);

/* As ReadBuffer, but it first looks where the page was before. */
extern Buffer visibility_cache_read_buffer(const CachedPage *entry, Relation heap,
                                           BlockNumber block);

/* The rows that a snapshot sees on a locked page, or NULL if the entry cannot tell. */
extern const BlockRows *visibility_cache_rows(const CachedPage *entry, Buffer buffer,
                                              Snapshot snapshot);

/*
 * Notes that a locked page was read for this many rows. If its writers have ended, and reading all
 * of it is likely to pay, visibility_cache_rows knows it from now on.
 */
extern void visibility_cache_store(CachedPage *entry, Relation heap, Buffer buffer,
                                   Snapshot snapshot, int rows);

#endif
