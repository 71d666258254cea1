#include "index/settled.h"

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

typedef struct SettledRunKey {
    Oid table;
    BlockNumber run;
} SettledRunKey;

typedef struct SettledRun {
    SettledRunKey key;
    SettledPage pages[SETTLED_RUN_BLOCKS];
} SettledRun;

static MemoryContext memory;
static HTAB *runs;
static TimestampTz started;

static void start_memory(void)
{
    if (memory == NULL)
        memory = AllocSetContextCreate(TopMemoryContext, "bitmap index settled pages",
                                       ALLOCSET_SMALL_SIZES);

    HASHCTL options = {
        .keysize = sizeof(SettledRunKey), .entrysize = sizeof(SettledRun), .hcxt = memory};

    runs = NULL;
    MemoryContextReset(memory);
    runs = hash_create("settled pages", 64, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    started = GetCurrentStatementStartTimestamp();
}

SettledPage *settled_run(Relation heap, BlockNumber block)
{
    SettledRunKey key = {RelationGetRelid(heap), block / SETTLED_RUN_BLOCKS};

    if (!RelationNeedsWAL(heap))
        return NULL;
    if (runs == NULL)
        start_memory();

    SettledRun *run = hash_search(runs, &key, HASH_FIND, NULL);

    if (run != NULL)
        return run->pages;
    if ((Size)hash_get_num_entries(runs) * sizeof(SettledRun) >= (Size)work_mem * 1024) {
        if (!TimestampDifferenceExceeds(started, GetCurrentStatementStartTimestamp(),
                                        KEEP_MILLISECONDS))
            return NULL;
        start_memory();
    }
    run = hash_search(runs, &key, HASH_ENTER, NULL);
    return memset(run->pages, 0, sizeof(run->pages));
}

void settled_prefetch(const SettledPage *entry)
{
    if (entry->buffer != InvalidBuffer) {
        __builtin_prefetch(GetBufferDescriptor(entry->buffer - 1), 1);
        __builtin_prefetch(BufferGetBlock(entry->buffer));
    }
}

Buffer settled_read_buffer(const SettledPage *entry, Relation heap, BlockNumber block)
{
    return entry->buffer != InvalidBuffer && compat_read_recent_buffer(heap, block, entry->buffer)
               ? entry->buffer
               : ReadBuffer(heap, block);
}

const BlockRows *settled_rows(const SettledPage *entry, Buffer buffer, Snapshot snapshot)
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
 * into those that are visible if the page is settled, and those that need a closer look.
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

void settled_learn(SettledPage *entry, Relation heap, Buffer buffer, Snapshot snapshot, int rows)
{
    Page page = BufferGetPage(buffer);
    bool unchanged = entry->lsn == PageGetLSN(page);
    BlockRows unknown = {0};
    ItemPointerData tids[ROWSET_BLOCK_WORDS * 64];

    Assert(!BufferIsLocal(buffer));
    *entry = (SettledPage){.lsn = PageGetLSN(page), .buffer = buffer};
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
