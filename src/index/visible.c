#include "index/visible.h"

#include "access/heapam.h"
#include "access/visibilitymap.h"
#include "pgstat.h"
#include "storage/predicate.h"

#include "index/settled.h"

bool visible_supports(Relation heap)
{
    return heap->rd_tableam == GetHeapamTableAmRoutine();
}

VisibleScan *visible_begin(Relation heap, IndexState *state, Snapshot snapshot,
                           IndexPredicate *predicate, SearchOptions options)
{
    VisibleScan *scan = palloc0(sizeof(VisibleScan));

    if (!IsMVCCSnapshot(snapshot))
        elog(ERROR, "counting with a bitmap index needs an MVCC snapshot");
    /* Rows are counted unread, so these stand in for the locks that reading them would take. */
    PredicateLockRelation(heap, snapshot);
    PredicateLockRelation(state->index, snapshot);

    scan->heap = heap;
    scan->snapshot = snapshot;
    scan->map = InvalidBuffer;
    scan->vacuums = page_read_meta(state->index, snapshot).vacuums;
    options.end = RelationGetNumberOfBlocks(heap);
    scan->search = search_begin(state, predicate, options);
    return scan;
}

/* Finds the blocks that need no check. Must follow IndexOnlyNext's use of the map. */
static void read_visibility_map(VisibleScan *scan)
{
    const IndexSearch *search = scan->search;

    if (scan->allocated < search->allocated) {
        if (scan->skip_heap)
            pfree(scan->skip_heap);
        scan->allocated = search->allocated;
        scan->skip_heap = MemoryContextAlloc(search->context, scan->allocated);
    }
    /* The map is read with no lock, so it must be kept between the reads on either side. */
    pg_memory_barrier();
    for (uint32 i = 0; i < search->to - search->from; i++)
        scan->skip_heap[i] = block_rows_empty(&search->rows[i]) ||
                             VM_ALL_VISIBLE(scan->heap, search->from + i, &scan->map);
    pg_memory_barrier();

    /* The pending list was read long ago, and any number of VACUUMs may have run since. */
    for (int i = 0; i < search->npending; i++) {
        if (search->pending[i].matches)
            scan->skip_heap[row_block(search->pending[i].row) - search->from] = false;
    }
}

/* Checks rows of a locked page, HOT chains included. Must follow heapam_index_fetch_tuple. */
static void check_each_row(const VisibleScan *scan, Buffer buffer, BlockRows *rows)
{
    ItemPointerData tids[ROWSET_BLOCK_WORDS * 64];
    int count = block_rows_list(rows, BufferGetBlockNumber(buffer), tids);

    for (int i = 0; i < count; i++) {
        unsigned slot = ItemPointerGetOffsetNumber(&tids[i]) - 1;
        HeapTupleData tuple;

        if (heap_hot_search_buffer(&tids[i], scan->heap, buffer, scan->snapshot, &tuple, NULL,
                                   true))
            pgstat_count_heap_fetch(scan->search->state->index);
        else
            block_rows_remove(rows, slot);
    }
}

/* `entry` is the page's place in the memory of settled pages, or NULL. */
static void remove_invisible_rows(VisibleScan *scan, BlockNumber block, BlockRows *rows,
                                  SettledPage *entry)
{
    Buffer buffer =
        entry ? settled_read_buffer(entry, scan->heap, block) : ReadBuffer(scan->heap, block);
    const BlockRows *visible = NULL;

    if (entry && TransactionIdIsValid(entry->newest)) {
        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        visible = settled_rows(entry, buffer, scan->snapshot);
        entry->buffer = buffer;
        if (visible == NULL)
            LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    }
    if (visible == NULL) {
        heap_page_prune_opt(scan->heap, buffer);
        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        if (entry) {
            settled_learn(entry, scan->heap, buffer, scan->snapshot, (int)rowset_count(rows, 1));
            visible = settled_rows(entry, buffer, scan->snapshot);
        }
        scan->heap_blocks++;
    }
    if (visible == NULL)
        check_each_row(scan, buffer, rows);
    for (int i = 0; visible != NULL && i < ROWSET_BLOCK_WORDS; i++)
        rows->words[i] &= visible->words[i];
    UnlockReleaseBuffer(buffer);
}

/* Checks those blocks that need it, among some that lie in one run of settled pages. */
static void check_run(VisibleScan *scan, BlockNumber from, BlockNumber to, bool check_all)
{
    const IndexSearch *search = scan->search;
    BlockNumber blocks[SETTLED_RUN_BLOCKS];
    int count = 0;

    for (BlockNumber block = from; block < to; block++) {
        blocks[count] = block;
        count += check_all ? !block_rows_empty(&search->rows[block - search->from])
                           : !scan->skip_heap[block - search->from];
    }
    if (count == 0)
        return;
    CHECK_FOR_INTERRUPTS();

    SettledPage *run = settled_run(scan->heap, from);

    for (int i = 0; run != NULL && i < count; i++)
        settled_prefetch(&run[blocks[i] % SETTLED_RUN_BLOCKS]);
    for (int i = 0; i < count; i++)
        remove_invisible_rows(scan, blocks[i], &search->rows[blocks[i] - search->from],
                              run ? &run[blocks[i] % SETTLED_RUN_BLOCKS] : NULL);
}

bool visible_next(VisibleScan *scan)
{
    IndexSearch *search = scan->search;
    bool found = search_next(search);

    if (found)
        read_visibility_map(scan);

    uint64 vacuums = page_read_meta(search->state->index, scan->snapshot).vacuums;
    bool vacuumed = vacuums != scan->vacuums;

    scan->vacuums = vacuums;
    if (!found) {
        /* The query may now stay paused in a cursor. */
        visible_end(scan);
        return false;
    }
    for (BlockNumber from = search->from, to; from < search->to; from = to) {
        to = from + Min(SETTLED_RUN_BLOCKS - from % SETTLED_RUN_BLOCKS, search->to - from);
        check_run(scan, from, to, vacuumed);
    }
    return true;
}

void visible_end(VisibleScan *scan)
{
    tree_cursor_release(scan->search->cursor);
    if (BufferIsValid(scan->map))
        ReleaseBuffer(scan->map);
    scan->map = InvalidBuffer;
}
