#include "index/verify.h"

#include "access/tableam.h"
#include "catalog/index.h"
#include "common/hashfn.h"
#include "utils/memutils.h"

#include "index/array.h"
#include "index/codebook.h"
#include "index/integer.h"
#include "index/pending.h"
#include "index/value_filter.h"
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
static PieceRows checked_rows(IndexState *state, const IndexPiece *piece, PieceRowsBuffer *buffer)
{
    PieceRows all = piece_decode(piece, buffer);
    bool valid = all.count > 0 && row_block(all.rows[0]) == piece->first_block &&
                 row_block(all.rows[all.count - 1]) == piece->last_block;

    for (int i = 0; i < all.count; i++)
        valid &= row_slot(all.rows[i]) < MaxHeapTuplesPerPage;
    if (!valid)
        page_corrupt(state->index, "A piece's rows lie outside its blocks.");
    return all;
}

/* Checks a packed piece against its header and its column's filters. */
static void check_packed(IndexState *state, const IndexPiece *piece, PieceRows all)
{
    int column = index_part_column(state, piece->column);
    ColumnForm form = page_read_meta(state->index, NULL).forms[column];
    IntegerMapping mapping = integer_mapping(state->index, column);
    const PackedPiece *packed = packed_piece(piece);
    bool valid = form.packed && mapping.kind != INTEGER_NONE && all.count == packed->rows &&
                 packed->least >= mapping.lowest && packed->greatest <= mapping.highest;

    for (int i = 0; i < all.count; i++)
        valid &= all.values[i] >= packed->least && all.values[i] <= packed->greatest;
    if (!valid)
        page_corrupt(state->index, "A packed piece's values do not agree with its header.");
    if (form.filter_shift > 0 && !value_filter_has_all(state, column, form, all))
        page_corrupt(state->index, "A filter lacks a value of its column.");
}

/* Whether a part holds rows that no other piece of its column does. */
static bool has_entries(const IndexState *state, int part)
{
    IndexPart kind = index_part_kind(state, part);

    return kind == PART_PACKED || kind == PART_NULL_ELEMENT || kind == PART_EMPTY_ARRAY;
}

void verify_structure(IndexState *state, IndexColumnSize *sizes)
{
    TreePath *path = palloc(sizeof(TreePath));
    PieceRowsBuffer *buffer = palloc(sizeof(PieceRowsBuffer));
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
            bool is_part = piece->column > state->ncolumns;
            IndexColumnSize *size =
                &sizes[is_part ? index_part_column(state, piece->column) : piece->column];

            /* A leaf that was joined to the one before it repeats that one's pieces. */
            if (piece_compare(state, piece, piece->last_block, &position) < 0)
                continue;

            PieceRows all = checked_rows(state, piece, buffer);

            if (index_part_is(state, piece->column, PART_PACKED)) {
                check_packed(state, piece, all);
                size->packed = true;
            }
            size->values +=
                !is_part && piece->value_size > 0 && !piece_same_value(piece, &previous.piece);
            if (!is_part || has_entries(state, piece->column))
                size->entries += all.count;
            size->bytes += (int64)(MAXALIGN(piece->size) + sizeof(ItemIdData));
            piece_copy_key(&previous.piece, piece);
        }
    } while (tree_path_next(state, path, &storage, &position));
}

/* For each column, a sum over its (value, row) pairs that does not depend on their order. */
typedef struct Checksums {
    IndexState *state;
    MemoryContext scratch; /* for one row or piece */
    BlockRows *in_sets;    /* the window's rows that the column's sets have */
    int64 rows[INDEX_MAX_KEYS + 1];
    uint64 hashes[INDEX_MAX_KEYS + 1];
    bool misnumbered[INDEX_MAX_KEYS + 1];
} Checksums;

static uint64 hash_key(const IndexPiece *key)
{
    return hash_bytes_extended((const unsigned char *)(key + 1), key->value_size, key->column);
}

static uint64 hash_row(RowId row, uint64 seed)
{
    return hash_bytes_extended((const unsigned char *)&row, sizeof(row), seed);
}

static void add_entry(Checksums *sums, int column, uint64 key_hash, RowId row)
{
    sums->rows[column]++;
    sums->hashes[column] += hash_row(row, key_hash);
}

/* Adds a row under a value of a column, or of one of its parts. */
static void add_value(Checksums *sums, int column, int part, Datum value, bool isnull, RowId row)
{
    PieceBuffer key;

    piece_start(sums->state, &key.piece, part, value, isnull);
    add_entry(sums, column, hash_key(&key.piece), row);
}

static void add_array(Checksums *sums, int column, Datum array, RowId row)
{
    const IndexState *state = sums->state;
    ElementReader reader = elements_open(&state->columns[column], array);
    bool has_null = false;
    Dictionary seen;
    Datum value;
    bool isnull;

    dictionary_init(&seen, &state->columns[column], sums->scratch);
    while (elements_next(&reader, &value, &isnull)) {
        has_null |= isnull;
        if (!isnull)
            dictionary_code(&seen, value);
    }
    for (uint32 i = 0; i < seen.count; i++)
        add_value(sums, column, column, seen.values[i], false, row);
    if (has_null || reader.count == 0)
        add_value(sums, column,
                  index_part(state, column, has_null ? PART_NULL_ELEMENT : PART_EMPTY_ARRAY),
                  (Datum)0, true, row);
    MemoryContextReset(sums->scratch);
}

static void add_row(Relation index, ItemPointer tid, Datum *values, bool *isnull, bool alive,
                    void *argument)
{
    Checksums *sums = argument;
    int ncolumns = sums->state->ncolumns;
    Datum plain[INDEX_MAX_KEYS + 1] = {0};

    value_prepare_row(index, tid, values, isnull, plain);
    for (int i = 0; i <= ncolumns; i++) {
        if (sums->state->columns[i].is_array && !isnull[i])
            add_array(sums, i, plain[i], row_from_tid(tid));
        else
            add_value(sums, i, i, plain[i], i == ncolumns || isnull[i], row_from_tid(tid));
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

static bool set_has_row(IndexSearch *search, int column, Datum value, RowId row)
{
    TreeCursor *cursor = tree_cursor_create(search->state);
    BlockRows *rows = rowset_allocate(CurrentMemoryContext, 1);
    PieceBuffer key;

    piece_start(search->state, &key.piece, column, value, false);

    TreePosition position = piece_position(search->state, &key.piece, row_block(row));
    const IndexPiece *piece = tree_seek(cursor, &position);

    if (piece && piece_same_value(piece, &key.piece))
        piece_add_to_set(piece, position.block, position.block + 1, rows);
    pfree(cursor);
    return block_rows_has(rows, row_slot(row));
}

/* Adds the entries of a column, or of one of its parts, for the rows in the search's window. */
static void add_part(Checksums *sums, IndexSearch *search, int column, int part,
                     PieceRowsBuffer *buffer)
{
    IndexPredicate term = {.kind = part == column ? PREDICATE_COLUMN : PREDICATE_NULL,
                           .column = part};
    IntegerMapping mapping = {.kind = INTEGER_NONE};
    TermWalk walk;

    if (index_part_is(sums->state, part, PART_PACKED)) {
        mapping = integer_mapping(sums->state->index, column);
        mapping.scale = search->forms[column].scale;
    }
    walk_begin(&walk, search->cursor, &term, search->from, search->to);
    for (const IndexPiece *piece; (piece = walk_next(&walk)) != NULL;) {
        uint64 key_hash = hash_key(piece);
        PieceRows all = checked_rows(sums->state, piece, buffer);
        int count = row_ids_before(all.rows, all.count, search->to);
        MemoryContext caller = MemoryContextSwitchTo(sums->scratch);

        for (int i = row_ids_before(all.rows, count, walk.piece_from); i < count; i++) {
            RowId row = all.rows[i];

            if (!block_rows_has(&search->rows[row_block(row) - search->from], row_slot(row)))
                continue;

            BlockRows *in_sets = &sums->in_sets[row_block(row) - search->from];

            if (all.values == NULL) {
                add_entry(sums, column, key_hash, row);
                block_rows_add(in_sets, row_slot(row));
                continue;
            }

            Datum value = integer_to_datum(&mapping, all.values[i]);

            /* A merge that was cut short may have put it in a set before the column was packed. */
            if (!block_rows_has(in_sets, row_slot(row)) || !set_has_row(search, column, value, row))
                add_value(sums, column, column, value, false, row);
        }
        MemoryContextSwitchTo(caller);
        MemoryContextReset(sums->scratch);
    }
    search_note_walk(search, &walk);
}

/* Checks that each of the window's rows with a number is in the set of that number's value. */
static void check_numbers(Checksums *sums, IndexSearch *search, int column, PieceRowsBuffer *buffer)
{
    MemoryContext caller = MemoryContextSwitchTo(sums->scratch);
    IndexState *state = sums->state;
    Codebook *codebook = codebook_load(state, column);
    IndexPredicate numbers = {.kind = PREDICATE_NULL,
                              .column = index_part(state, column, PART_NUMBERS)};
    IndexPredicate sets = {.kind = PREDICATE_COLUMN, .column = column};
    BlockRows *numbered = rowset_allocate(CurrentMemoryContext, search->to - search->from);
    uint64 difference = 0;
    TermWalk walk;

    for (int round = 0; round < 2; round++) {
        walk_begin(&walk, search->cursor, round == 0 ? &numbers : &sets, search->from, search->to);
        for (const IndexPiece *piece; (piece = walk_next(&walk)) != NULL;) {
            PieceRows all = checked_rows(state, piece, buffer);
            int count = row_ids_before(all.rows, all.count, search->to);
            int64 code = piece->value_size > 0
                             ? dictionary_find(&codebook->values, piece_value(state, piece))
                             : -1;
            int64 number = code >= 0 ? codebook->numbers[code] : piece->value_size > 0 ? -1 : 0;

            for (int i = row_ids_before(all.rows, count, walk.piece_from); i < count; i++) {
                RowId row = all.rows[i];
                Size block = row_block(row) - search->from;

                if (all.values && block_rows_has(&search->rows[block], row_slot(row))) {
                    block_rows_add(&numbered[block], row_slot(row));
                    difference += hash_row(row, all.values[i]);
                } else if (block_rows_has(&numbered[block], row_slot(row))) {
                    difference -= hash_row(row, number);
                }
            }
        }
        if (rowset_count(numbered, search->to - search->from) == 0)
            break;
    }
    sums->misnumbered[column] |= difference != 0;
    MemoryContextSwitchTo(caller);
    MemoryContextReset(sums->scratch);
}

static void add_column(Checksums *sums, IndexSearch *search, int column, PieceRowsBuffer *buffer)
{
    const IndexState *state = sums->state;

    sums->in_sets = rowset_allocate(CurrentMemoryContext, search->to - search->from);
    add_part(sums, search, column, column, buffer);
    if (state->columns[column].is_array) {
        add_part(sums, search, column, index_part(state, column, PART_NULL_ELEMENT), buffer);
        add_part(sums, search, column, index_part(state, column, PART_EMPTY_ARRAY), buffer);
    } else if (column < state->ncolumns && search->forms[column].packed) {
        add_part(sums, search, column, index_part(state, column, PART_PACKED), buffer);
    } else if (column < state->ncolumns) {
        check_numbers(sums, search, column, buffer);
    }
    pfree(sums->in_sets);
}

/* Reads the index just as a grouped count does, so it trusts the visibility map as far. */
static void read_index(Checksums *sums, Relation heap, Snapshot snapshot)
{
    SearchOptions options = {.kilobytes = maintenance_work_mem, .keep_tuples = true};
    VisibleScan *scan =
        visible_begin(heap, sums->state, snapshot, predicate_constant(true), options);
    PieceRowsBuffer *buffer = palloc(sizeof(PieceRowsBuffer));

    while (visible_next(scan)) {
        add_pending_rows(sums, scan->search);
        for (int column = 0; column <= sums->state->ncolumns; column++)
            add_column(sums, scan->search, column, buffer);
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
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index check", ALLOCSET_DEFAULT_SIZES);
    Checksums table = {.state = state, .scratch = scratch};
    Checksums index = {.state = state, .scratch = scratch};

    read_table(&table, heap, snapshot);
    read_index(&index, heap, snapshot);
    for (int i = state->ncolumns; i >= 0; i--) {
        if (table.rows[i] == index.rows[i] && table.hashes[i] == index.hashes[i] &&
            !index.misnumbered[i])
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
