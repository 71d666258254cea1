/*
 * VACUUM. The set of all rows tells which rows are dead, with one question for each, and one sweep
 * over the leaves removes them. That set is swept last, so a sweep that is cut short leaves
 * its rows there for the next VACUUM to find.
 */
#include "index/am.h"

#include "postmaster/autovacuum.h"
#include "storage/indexfsm.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "index/codebook.h"
#include "index/merge.h"
#include "index/piece.h"
#include "index/split.h"

typedef struct DeadBlock {
    BlockNumber block;
    BlockRows rows;
} DeadBlock;

typedef struct VacuumState {
    IndexState *state;
    TreeWriter *writer;
    IndexBulkDeleteResult *stats;
    IndexBulkDeleteCallback is_dead;
    void *argument;
    DeadBlock *dead; /* ascending */
    int ndead;
    int capacity;
    PieceRowsBuffer buffer;
} VacuumState;

static void remember_dead(VacuumState *vacuum, RowId row)
{
    Assert(vacuum->ndead == 0 || vacuum->dead[vacuum->ndead - 1].block <= row_block(row));
    if (vacuum->ndead == 0 || vacuum->dead[vacuum->ndead - 1].block != row_block(row)) {
        if (vacuum->ndead == vacuum->capacity) {
            vacuum->capacity += vacuum->capacity / 4;
            vacuum->dead = repalloc(vacuum->dead, vacuum->capacity * sizeof(DeadBlock));
        }
        vacuum->dead[vacuum->ndead++] = (DeadBlock){.block = row_block(row)};
    }
    block_rows_add(&vacuum->dead[vacuum->ndead - 1].rows, row_slot(row));
}

/* Finds dead rows from a block on, until memory is full. Returns the block to go on from. */
static BlockNumber find_dead_rows(VacuumState *vacuum, BlockNumber from)
{
    /* The same choice as in dead_items_alloc. */
    int kilobytes = autovacuum_work_mem > 0 && MyBackendType == B_AUTOVAC_WORKER
                        ? autovacuum_work_mem
                        : maintenance_work_mem;
    Size limit = Min((Size)kilobytes * 1024, MaxAllocSize) / 2 / sizeof(DeadBlock);
    TreeCursor *cursor = tree_cursor_create(vacuum->state);
    IndexPiece all_rows = {.column = vacuum->state->ncolumns};
    TreePosition start = piece_position(vacuum->state, &all_rows, from);
    const IndexPiece *piece = tree_seek(cursor, &start);

    vacuum->ndead = 0;
    for (; piece && piece->column == all_rows.column; piece = tree_next(cursor)) {
        if ((Size)vacuum->ndead >= limit)
            break;

        PieceRows all = piece_decode(piece, &vacuum->buffer);

        for (int i = row_ids_before(all.rows, all.count, cursor->floor); i < all.count; i++) {
            ItemPointerData tid;

            row_to_tid(all.rows[i], &tid);
            if (vacuum->is_dead(&tid, vacuum->argument)) {
                remember_dead(vacuum, all.rows[i]);
                vacuum->stats->tuples_removed++;
            } else {
                vacuum->stats->num_index_tuples++;
            }
        }
        from = piece->last_block + 1;
        compat_vacuum_delay_point(false);
    }
    if (piece == NULL || piece->column != all_rows.column)
        from = InvalidBlockNumber;
    pfree(cursor);
    return from;
}

/* The first dead block, at or after entry `low`, that is not before this block. */
static int find_dead_block(const VacuumState *vacuum, int low, BlockNumber block)
{
    int high = low;

    for (int step = 1; high < vacuum->ndead && vacuum->dead[high].block < block; step *= 2) {
        low = high + 1;
        high = Min(high + step, vacuum->ndead);
    }
    while (low < high) {
        int middle = low + (high - low) / 2;

        if (vacuum->dead[middle].block < block)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Lists a piece's live rows. Returns false if it has no dead ones. */
static bool list_live_rows(VacuumState *vacuum, const IndexPiece *piece, PieceRows *live)
{
    int at = find_dead_block(vacuum, 0, piece->first_block);

    if (at == vacuum->ndead || vacuum->dead[at].block > piece->last_block)
        return false;

    PieceRows all = piece_decode(piece, &vacuum->buffer);

    *live = piece_rows_slice(all, 0, 0);
    for (int i = 0; i < all.count; i++) {
        RowId row = all.rows[i];

        if (at < vacuum->ndead && vacuum->dead[at].block < row_block(row))
            at = find_dead_block(vacuum, at + 1, row_block(row));
        if (at < vacuum->ndead && vacuum->dead[at].block == row_block(row) &&
            block_rows_has(&vacuum->dead[at].rows, row_slot(row)))
            continue;
        if (all.values)
            live->values[live->count] = all.values[i];
        live->rows[live->count++] = row;
    }
    return live->count < all.count;
}

/* Whether a piece loses anything. If so, lists what it keeps. */
static bool is_swept(VacuumState *vacuum, const IndexPiece *piece, PieceRows *live)
{
    *live = (PieceRows){0};
    if (index_part_is(vacuum->state, piece->column, PART_CODEBOOK))
        return codebook_entry_is_unused(vacuum->state, piece);
    /* A filter's bits are not rows. */
    return !index_part_is(vacuum->state, piece->column, PART_FILTER) &&
           list_live_rows(vacuum, piece, live);
}

/* Takes the dead rows out of the writer's leaf, in the pieces of the columns [first, end). */
static void sweep_leaf(VacuumState *vacuum, int first, int end)
{
    TreeWriter *writer = vacuum->writer;
    Page leaf = writer->leaf.data;
    IndexPiece *smaller = &writer->piece.piece;
    IndexPageImage swept;

    page_init(swept.data, INDEX_PAGE_TREE);
    *page_trailer(swept.data) = *page_trailer(leaf);
    for (int i = 0; i < page_items(leaf); i++) {
        const IndexPiece *piece = page_item(leaf, i);
        PieceRows live;

        if (piece->column >= first && piece->column < end && is_swept(vacuum, piece, &live)) {
            writer->dirty = true;
            if (live.count == 0)
                continue;
            piece_copy_key(smaller, piece);
            piece_encode(smaller, live, piece_payload_size(piece));
            piece = smaller;
        }
        page_insert(swept.data, page_items(swept.data), piece, piece->size);
    }
    memcpy(leaf, swept.data, BLCKSZ);
}

/* The lock is taken for one leaf at a time, so that merges go on during a long sweep. */
static void sweep_columns(VacuumState *vacuum, int first, int end)
{
    Relation index = vacuum->state->index;
    TreePosition position = {.column = first};
    PieceBuffer storage;

    do {
        compat_vacuum_delay_point(false);
        writer_lock(index, true);
        writer_load(vacuum->writer, &position);
        sweep_leaf(vacuum, first, end);
        vacuum->stats->pages_newly_deleted += split_join_leaf(vacuum->writer);
        writer_unlock(index);
    } while (tree_path_next(vacuum->state, &vacuum->writer->path, &storage, &position) &&
             position.column < end);
}

/* A value loses its number after its set, and a set its rows after they have lost their numbers. */
static void sweep(VacuumState *vacuum)
{
    const IndexState *state = vacuum->state;
    int codebooks = index_part(state, 0, PART_CODEBOOK);

    sweep_columns(vacuum, index_part(state, 0, PART_PACKED), codebooks);
    sweep_columns(vacuum, 0, state->ncolumns);
    sweep_columns(vacuum, codebooks, codebooks + state->ncolumns);
    sweep_columns(vacuum, state->ncolumns, state->ncolumns + 1);
}

/* Tells running counts that the visibility map may no longer speak for the rows they have read. */
static void raise_vacuum_counter(Relation index)
{
    IndexPageImage image;
    Buffer buffer = page_edit(index, INDEX_META_BLOCK, INDEX_PAGE_META, &image);

    page_meta(image.data)->vacuums++;
    page_store(index, true, 1, &buffer, &image);
}

IndexBulkDeleteResult *am_bulk_delete(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
                                      IndexBulkDeleteCallback is_dead, void *argument)
{
    if (stats == NULL)
        stats = palloc0(sizeof(IndexBulkDeleteResult));
    stats->num_index_tuples = 0;
    merge_all(info->index);

    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index vacuum", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    VacuumState *vacuum = palloc0(sizeof(VacuumState));

    vacuum->state = index_state_create(info->index);
    vacuum->writer = writer_create(vacuum->state, true);
    vacuum->stats = stats;
    vacuum->is_dead = is_dead;
    vacuum->argument = argument;
    vacuum->capacity = 256;
    vacuum->dead = palloc(vacuum->capacity * sizeof(DeadBlock));
    for (BlockNumber from = 0; from != InvalidBlockNumber;) {
        from = find_dead_rows(vacuum, from);
        if (vacuum->ndead > 0)
            sweep(vacuum);
    }
    /* Even if nothing was removed: an earlier VACUUM may have stopped just short of this. */
    raise_vacuum_counter(info->index);

    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
    return stats;
}

/* Puts back the free pages that a crash made the free space map forget. Returns their number. */
static BlockNumber record_free_pages(IndexVacuumInfo *info, BlockNumber pages)
{
    BlockNumber free_pages = 0;

    for (BlockNumber block = INDEX_FIRST_PENDING_BLOCK; block < pages; block++) {
        compat_vacuum_delay_point(false);

        Buffer buffer =
            ReadBufferExtended(info->index, MAIN_FORKNUM, block, RBM_NORMAL, info->strategy);

        LockBuffer(buffer, BUFFER_LOCK_SHARE);

        bool is_free = page_is_free(BufferGetPage(buffer));

        UnlockReleaseBuffer(buffer);
        if (is_free) {
            RecordFreeIndexPage(info->index, block);
            free_pages++;
        }
    }
    IndexFreeSpaceMapVacuum(info->index);
    return free_pages;
}

IndexBulkDeleteResult *am_vacuum_cleanup(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
    if (info->analyze_only)
        return stats;
    merge_all(info->index);
    if (stats != NULL) {
        stats->num_pages = RelationGetNumberOfBlocks(info->index);
        stats->pages_deleted = stats->pages_free = record_free_pages(info, stats->num_pages);
    }
    return stats;
}
