#include "index/visibility_cache.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "storage/buf_internals.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/compat.h"

/* A page that is wanted for fewer rows is read whole only when it is found unchanged. */
#define MANY_ROWS 8

/* A full memory starts again at most this often, so that a table too large for it keeps a part. */
#define KEEP_MILLISECONDS 60000

typedef struct CachedRunKey {
    Oid table;
    Oid file; /* a copy of a file can keep its LSNs, and then change without WAL */
    BlockNumber run;
} CachedRunKey;

typedef struct CachedRun {
    CachedRunKey key;
    CachedPage pages[CACHED_RUN_BLOCKS];
} CachedRun;

static MemoryContext memory;
static HTAB *runs;
static TimestampTz started;

static void start_memory(void)
{
    if (memory == NULL)
        memory = AllocSetContextCreate(TopMemoryContext, "bitmap index visibility cache",
                                       ALLOCSET_SMALL_SIZES);

    HASHCTL options = {
        .keysize = sizeof(CachedRunKey), .entrysize = sizeof(CachedRun), .hcxt = memory};

    runs = NULL;
    MemoryContextReset(memory);
    runs = hash_create("visibility cache", 64, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    started = GetCurrentStatementStartTimestamp();
}

CachedPage *visibility_cache_run(Relation heap, BlockNumber block)
{
    CachedRunKey key = {RelationGetRelid(heap), heap->rd_rel->relfilenode,
                        block / CACHED_RUN_BLOCKS};

    if (!RelationNeedsWAL(heap))
        return NULL;
    if (runs == NULL)
        start_memory();

    CachedRun *run = hash_search(runs, &key, HASH_FIND, NULL);

    if (run != NULL)
        return run->pages;
    if ((Size)hash_get_num_entries(runs) * sizeof(CachedRun) >= (Size)work_mem * 1024) {
        if (!TimestampDifferenceExceeds(started, GetCurrentStatementStartTimestamp(),
                                        KEEP_MILLISECONDS))
            return NULL;
        start_memory();
    }
    run = hash_search(runs, &key, HASH_ENTER, NULL);
    return memset(run->pages, 0, sizeof(run->pages));
}

void visibility_cache_prefetch(const CachedPage *entry)
{
    if (entry->buffer != InvalidBuffer) {
        __builtin_prefetch(GetBufferDescriptor(entry->buffer - 1), 1);
        __builtin_prefetch(BufferGetBlock(entry->buffer));
    }
}

Buffer visibility_cache_read_buffer(const CachedPage *entry, Relation heap, BlockNumber block)
{
    return entry->buffer != InvalidBuffer && compat_read_recent_buffer(heap, block, entry->buffer)
               ? entry->buffer
               : ReadBuffer(heap, block);
}

const BlockRows *visibility_cache_rows(const CachedPage *entry, Buffer buffer, Snapshot snapshot)
{
    return TransactionIdIsValid(entry->newest) && entry->lsn == PageGetLSN(BufferGetPage(buffer)) &&
                   TransactionIdPrecedes(entry->newest, snapshot->xmin)
               ? &entry->visible
               : NULL;
}

static inline TransactionId newer_of(TransactionId newest, TransactionId xid)
{
    return TransactionIdIsNormal(xid) &&
                   (!TransactionIdIsNormal(newest) || NormalTransactionIdFollows(xid, newest))
               ? xid
               : newest;
}

/*
 * Returns the newest transaction whose outcome matters to a page. Sorts the roots of its HOT chains
 * into those that are visible if all of those have ended, and those that need a closer look.
 */
static TransactionId survey_page(Page page, BlockRows *visible, BlockRows *unknown)
{
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    TransactionId newest = FrozenTransactionId;

    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
        __builtin_prefetch((char *)page + ItemIdGetOffset(PageGetItemId(page, offset)));
    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++) {
        ItemId item = PageGetItemId(page, offset);

        if (ItemIdIsRedirected(item))
            block_rows_add(unknown, offset - 1);
        if (!ItemIdIsNormal(item))
            continue;

        HeapTupleHeader tuple = (HeapTupleHeader)PageGetItem(page, item);
        bool deleted = !(tuple->t_infomask & HEAP_XMAX_INVALID) &&
                       !HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask);

        newest = newer_of(newest, HeapTupleHeaderGetXmin(tuple));
        if (deleted)
            newest = newer_of(newest, HeapTupleHeaderGetUpdateXid(tuple));
        if (!HeapTupleHeaderIsHeapOnly(tuple))
            block_rows_add(HeapTupleHeaderXminCommitted(tuple) && !deleted ? visible : unknown,
                           offset - 1);
    }
    return newest;
}

void visibility_cache_store(CachedPage *entry, Relation heap, Buffer buffer, Snapshot snapshot,
                            int rows)
{
    Page page = BufferGetPage(buffer);
    bool unchanged = entry->lsn == PageGetLSN(page);
    BlockRows unknown = {0};
    ItemPointerData tids[ROWSET_BLOCK_WORDS * 64];

    Assert(!BufferIsLocal(buffer));
    *entry = (CachedPage){.lsn = PageGetLSN(page), .buffer = buffer};
    if (entry->lsn == InvalidXLogRecPtr || (rows < MANY_ROWS && !unchanged))
        return;

    TransactionId newest = survey_page(page, &entry->visible, &unknown);

    if (!TransactionIdPrecedes(newest, snapshot->xmin))
        return;
    for (int i = block_rows_list(&unknown, BufferGetBlockNumber(buffer), tids) - 1; i >= 0; i--) {
        unsigned slot = ItemPointerGetOffsetNumber(&tids[i]) - 1;
        HeapTupleData tuple;

        if (heap_hot_search_buffer(&tids[i], heap, buffer, snapshot, &tuple, NULL, true))
            block_rows_add(&entry->visible, slot);
    }
    entry->newest = newest;
}
