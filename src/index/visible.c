#include "index/visible.h"

#include "access/heapam.h"
#include "access/visibilitymap.h"
#include "pgstat.h"
#include "storage/predicate.h"

#include "index/visibility_cache.h"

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

/* The map has two bits for each block, of which the first says that it is all-visible. */
#define MAP_WORDS ((BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) / sizeof(uint64))
#define FIRST_BITS UINT64CONST(0x5555555555555555)

StaticAssertDecl(CACHED_RUN_BLOCKS *BITS_PER_HEAPBLOCK == 64 && VISIBILITYMAP_ALL_VISIBLE == 1,
                 "a word of the map is for one run of cached pages");

static inline uint32 run_of(BlockNumber block)
{
    return block / CACHED_RUN_BLOCKS;
}

/* Must follow visibilitymap_get_status, which here only pins the map's page if there is one. */
static uint64 read_map_word(VisibleScan *scan, uint32 run)
{
    visibilitymap_get_status(scan->heap, run * CACHED_RUN_BLOCKS, &scan->map);
    return BufferIsValid(scan->map)
               ? ((volatile uint64 *)PageGetContents(BufferGetPage(scan->map)))[run % MAP_WORDS]
               : 0;
}

/* Finds the blocks that need a check. Must follow IndexOnlyNext's use of the map. */
static void read_visibility_map(VisibleScan *scan)
{
    const IndexSearch *search = scan->search;
    uint32 first = run_of(search->from);
    uint32 runs = run_of(search->to - 1) - first + 1;

    if (scan->allocated < runs) {
        if (scan->doubtful)
            pfree(scan->doubtful);
        scan->allocated = runs;
        scan->doubtful = MemoryContextAlloc(search->context, runs * sizeof(uint64));
    }
    /* The map is read with no lock, so it must be kept between the reads on either side. */
    pg_memory_barrier();
    for (uint32 i = 0; i < runs; i++)
        scan->doubtful[i] = ~read_map_word(scan, first + i) & FIRST_BITS;
    pg_memory_barrier();

    /* The pending list was read long ago, and any number of VACUUMs may have run since. */
    for (int i = 0; i < search->npending; i++) {
        BlockNumber block = row_block(search->pending[i].row);

        if (search->pending[i].matches)
            scan->doubtful[run_of(block) - first] |=
                UINT64CONST(1) << (block % CACHED_RUN_BLOCKS * BITS_PER_HEAPBLOCK);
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

/* `entry` is the page's place in the visibility cache, or NULL. */
static void remove_invisible_rows(VisibleScan *scan, BlockNumber block, BlockRows *rows,
                                  CachedPage *entry)
{
    Buffer buffer = entry ? visibility_cache_read_buffer(entry, scan->heap, block)
                          : ReadBuffer(scan->heap, block);
    const BlockRows *visible = NULL;

    if (entry && TransactionIdIsValid(entry->newest)) {
        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        visible = visibility_cache_rows(entry, buffer, scan->snapshot);
        entry->buffer = buffer;
        if (visible == NULL)
            LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    }
    if (visible == NULL) {
        heap_page_prune_opt(scan->heap, buffer);
        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        if (entry) {
            visibility_cache_store(entry, scan->heap, buffer, scan->snapshot,
                                   (int)rowset_count(rows, 1));
            visible = visibility_cache_rows(entry, buffer, scan->snapshot);
        }
        scan->heap_blocks++;
    }
    if (visible == NULL)
        check_each_row(scan, buffer, rows);
    for (int i = 0; visible != NULL && i < ROWSET_BLOCK_WORDS; i++)
        rows->words[i] &= visible->words[i];
    UnlockReleaseBuffer(buffer);
}

/* Checks a run's doubtful blocks, if they have rows in the window. */
static void check_run(VisibleScan *scan, BlockNumber from, uint64 doubtful)
{
    const IndexSearch *search = scan->search;
    BlockNumber blocks[CACHED_RUN_BLOCKS];
    int count = 0;

    for (; doubtful != 0; doubtful &= doubtful - 1) {
        BlockNumber block = from + pg_rightmost_one_pos64(doubtful) / BITS_PER_HEAPBLOCK;

        blocks[count] = block;
        count += block >= search->from && block < search->to &&
                 !block_rows_empty(&search->rows[block - search->from]);
    }
    if (count == 0)
        return;
    CHECK_FOR_INTERRUPTS();

    CachedPage *run = visibility_cache_run(scan->heap, from);

    for (int i = 0; run != NULL && i < count; i++)
        visibility_cache_prefetch(&run[blocks[i] % CACHED_RUN_BLOCKS]);
    for (int i = 0; i < count; i++)
        remove_invisible_rows(scan, blocks[i], &search->rows[blocks[i] - search->from],
                              run ? &run[blocks[i] % CACHED_RUN_BLOCKS] : NULL);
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
    for (uint32 first = run_of(search->from), run = first; run <= run_of(search->to - 1); run++)
        check_run(scan, run * CACHED_RUN_BLOCKS,
                  vacuumed ? FIRST_BITS : scan->doubtful[run - first]);
    return true;
}

void visible_end(VisibleScan *scan)
{
    tree_cursor_release(scan->search->cursor);
    if (BufferIsValid(scan->map))
        ReleaseBuffer(scan->map);
    scan->map = InvalidBuffer;
}
