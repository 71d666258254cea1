#include "index/verify.h"

#include "access/tableam.h"
#include "catalog/index.h"
#include "common/hashfn.h"

#include "index/pending.h"
#include "index/piece.h"
#include "index/visible.h"

static bool ends_before(IndexState *state, const IndexPiece *piece, const IndexPiece *next)
{
    TreePosition start = piece_position(state, next, next->first_block);

    return piece_compare(state, piece, piece->last_block, &start) < 0;
}

static void check_leaf_order(IndexState *state, const TreePath *path, Page leaf)
{
    int count = page_items(leaf);
    bool valid = true;

    for (int i = 0; i + 1 < count; i++)
        valid &= ends_before(state, page_item(leaf, i), page_item(leaf, i + 1));
    if (count > 0 && path->has_upper)
        valid &= ends_before(state, page_item(leaf, count - 1), &path->upper.piece);
    if (count > 0 && path->has_lower) {
        const IndexPiece *first = page_item(leaf, 0);
        TreePosition lower =
            piece_position(state, &path->lower.piece, path->lower.piece.first_block);

        valid &= piece_compare(state, first, first->first_block, &lower) >= 0;
    }
    if (!valid)
        page_corrupt(state->index,
                     psprintf("The values of page %u are out of order. Has a collation changed?",
                              path->blocks[path->depth]));
    if (path->has_upper != (page_trailer(leaf)->next != InvalidBlockNumber))
        page_corrupt(state->index,
                     psprintf("Page %u has a wrong link.", path->blocks[path->depth]));
}

/* Lists a piece's rows, which must agree with its header. */
static int checked_rows(IndexState *state, const IndexPiece *piece, RowId *rows)
{
    int count = piece_decode(piece, rows);
    bool valid = count > 0 && row_block(rows[0]) == piece->first_block &&
                 row_block(rows[count - 1]) == piece->last_block;

    for (int i = 0; i < count; i++)
        valid &= row_slot(rows[i]) < MaxHeapTuplesPerPage;
    if (!valid)
        page_corrupt(state->index, "A piece's rows lie outside its blocks.");
    return count;
}

void verify_structure(IndexState *state, IndexColumnSize *sizes)
{
    TreePath *path = palloc(sizeof(TreePath));
    RowId *rows = palloc(sizeof(RowId[PIECE_MAX_ROWS]));
    TreePosition position = {.column = 0};
    PieceBuffer previous = {.piece.column = PG_UINT16_MAX};
    PieceBuffer storage;
    IndexPageImage leaf;

    do {
        CHECK_FOR_INTERRUPTS();
        tree_read_leaf(state, &position, path, &leaf);
        check_leaf_order(state, path, leaf.data);
        for (int i = 0; i < page_items(leaf.data); i++) {
            const IndexPiece *piece = page_item(leaf.data, i);
            IndexColumnSize *size = &sizes[piece->column];

            /* A leaf that was joined to the one before it repeats that one's pieces. */
            if (piece_compare(state, piece, piece->last_block, &position) < 0)
                continue;
            size->values += piece->value_size > 0 && !piece_same_value(piece, &previous.piece);
            size->entries += checked_rows(state, piece, rows);
            size->bytes += (int64)(MAXALIGN(piece->size) + sizeof(ItemIdData));
            piece_copy_key(&previous.piece, piece);
        }
    } while (tree_path_next(state, path, &storage, &position));
}

/* For each column, a sum over its (value, row) pairs that does not depend on their order. */
typedef struct Checksums {
    IndexState *state;
    int64 rows[INDEX_MAX_KEYS + 1];
    uint64 hashes[INDEX_MAX_KEYS + 1];
} Checksums;

static uint64 hash_key(const IndexPiece *key)
{
    return hash_bytes_extended((const unsigned char *)(key + 1), key->value_size, 0);
}

static void add_entry(Checksums *sums, int column, uint64 key_hash, RowId row)
{
    sums->rows[column]++;
    sums->hashes[column] += hash_bytes_extended((const unsigned char *)&row, sizeof(row), key_hash);
}

static void add_row(Relation index, ItemPointer tid, Datum *values, bool *isnull, bool alive,
                    void *argument)
{
    Checksums *sums = argument;
    int ncolumns = sums->state->ncolumns;
    Datum plain[INDEX_MAX_KEYS + 1] = {0};
    PieceBuffer key;

    value_prepare_row(index, tid, values, isnull, plain);
    for (int i = 0; i <= ncolumns; i++) {
        piece_start(sums->state, &key.piece, i, plain[i], i == ncolumns || isnull[i]);
        add_entry(sums, i, hash_key(&key.piece), row_from_tid(tid));
    }
    value_free_row(index, values, plain);
}

static void add_pending_rows(Checksums *sums, const IndexSearch *search)
{
    Relation index = sums->state->index;
    Datum values[INDEX_MAX_KEYS];
    bool isnull[INDEX_MAX_KEYS];

    for (int i = 0; i < search->npending; i++) {
        const PendingRow *row = &search->pending[i];

        if (search_take_pending(search, row)) {
            index_deform_tuple(row->tuple, RelationGetDescr(index), values, isnull);
            add_row(index, &row->tuple->t_tid, values, isnull, true, sums);
        }
    }
}

/* Adds the column's entries for the rows in the search's window. */
static void add_column(Checksums *sums, IndexSearch *search, int column, RowId *rows)
{
    IndexPredicate term = {.kind = PREDICATE_COLUMN, .column = column};
    TermWalk walk;

    walk_begin(&walk, search->cursor, &term, search->from, search->to);
    for (const IndexPiece *piece; (piece = walk_next(&walk)) != NULL;) {
        uint64 key_hash = hash_key(piece);
        int count = row_ids_before(rows, checked_rows(sums->state, piece, rows), search->to);

        for (int i = row_ids_before(rows, count, walk.piece_from); i < count; i++) {
            if (block_rows_has(&search->rows[row_block(rows[i]) - search->from], row_slot(rows[i])))
                add_entry(sums, column, key_hash, rows[i]);
        }
    }
    search_note_walk(search, &walk);
}

/* Reads the index just as a grouped count does, so it trusts the visibility map as far. */
static void read_index(Checksums *sums, Relation heap, Snapshot snapshot)
{
    SearchOptions options = {.kilobytes = maintenance_work_mem, .keep_tuples = true};
    VisibleScan *scan =
        visible_begin(heap, sums->state, snapshot, predicate_constant(true), options);
    RowId *rows = palloc(sizeof(RowId[PIECE_MAX_ROWS]));

    while (visible_next(scan)) {
        add_pending_rows(sums, scan->search);
        for (int column = 0; column <= sums->state->ncolumns; column++)
            add_column(sums, scan->search, column, rows);
    }
    visible_end(scan);
}

static void read_table(Checksums *sums, Relation heap, Snapshot snapshot)
{
    IndexInfo *info = BuildIndexInfo(sums->state->index);

    /* heapam_index_build_range_scan then takes just the snapshot's rows, and ends the scan. */
    info->ii_Concurrent = true;
    table_index_build_scan(heap, sums->state->index, info, true, false, add_row, sums,
                           table_beginscan_strat(heap, snapshot, 0, NULL, true, true));
}

void verify_contents(IndexState *state, Relation heap, Snapshot snapshot)
{
    Checksums table = {.state = state};
    Checksums index = {.state = state};

    read_table(&table, heap, snapshot);
    read_index(&index, heap, snapshot);
    for (int i = state->ncolumns; i >= 0; i--) {
        if (table.rows[i] == index.rows[i] && table.hashes[i] == index.hashes[i])
            continue;

        const char *part =
            i == state->ncolumns
                ? "Its set of all rows"
                : psprintf("Column \"%s\"",
                           NameStr(TupleDescAttr(RelationGetDescr(state->index), i)->attname));

        if (table.rows[i] == index.rows[i])
            page_corrupt(state->index, psprintf("%s does not match the table.", part));
        page_corrupt(state->index, psprintf("%s has %lld live entries, and should have %lld.", part,
                                            (long long)index.rows[i], (long long)table.rows[i]));
    }
}
