#include "index/column.h"

#include "utils/memutils.h"

#include "base/cpu.h"
#include "index/dictionary.h"
#include "index/invert.h"
#include "index/packed.h"
#include "index/pending.h"

/* An entry of an inversion that has no code yet. */
#define NO_CODE (-1)

struct ColumnReader {
    IndexSearch *search;
    int column;
    IntegerMapping mapping;
    MemoryContext scratch; /* for one batch */
    MemoryContext dictionary_context;
    Dictionary dictionary;

    TreeCursor *cursor;      /* NULL unless the column is packed */
    const IndexPiece *piece; /* the cursor's */
    BlockNumber read_to;     /* the end of the last batch that it read */

    uint64 pass; /* that the inversion is for */
    Inversion inversion;
    int64 *integers; /* of each of its values, if all have one; else NULL */
    int64 least;     /* of those */
    int64 greatest;
    int64 *codes; /* of each of its values */
    ColumnBatch batch;
};

void column_rows_begin(ColumnRows *rows, IndexSearch *search, const BlockRows *set)
{
    *rows = (ColumnRows){
        .search = search, .set = set, .to = search->from, .pass = ++search->column_passes};
}

CPU_CLONED(void, take_blocks, (ColumnRows * rows), (rows))
{
    const BlockRows *set = rows->set + (rows->to - rows->search->from);
    BlockNumber block = rows->to;
    int count = 0;

    for (; block < rows->search->to && block_rows_empty(set); set++)
        block++;
    rows->from = block;
    for (; block < rows->search->to; block++, set++) {
        int more = block_rows_count(set);

        if (count + more > COLUMN_BATCH_ROWS)
            break;
        count += more;
    }
    rows->to = block;
    rows->count = count;
}

bool column_rows_next(ColumnRows *rows)
{
    CHECK_FOR_INTERRUPTS();
    take_blocks(rows);
    return rows->count > 0;
}

ColumnReader *column_open(IndexSearch *search, int column, int kilobytes)
{
    ColumnReader *reader = MemoryContextAllocZero(search->context, sizeof(ColumnReader));

    reader->search = search;
    reader->column = column;
    reader->mapping = integer_mapping(search->state->index, column);
    Assert(!search->state->columns[column].is_array);
    if (search->forms[column].packed) {
        MemoryContext caller = MemoryContextSwitchTo(search->context);

        reader->mapping.scale = search->forms[column].scale;
        reader->cursor = tree_cursor_create(search->state);
        MemoryContextSwitchTo(caller);
    }
    reader->scratch = AllocSetContextCreate(search->context, "column batch", ALLOCSET_SMALL_SIZES);
    reader->dictionary_context =
        AllocSetContextCreate(search->context, "column dictionary", 0, 1024, 65536);
    invert_init(&reader->inversion, search, column, kilobytes);
    column_forget_codes(reader);
    return reader;
}

const IntegerMapping *column_mapping(const ColumnReader *reader)
{
    return &reader->mapping;
}

int64 column_integer(ColumnReader *reader, Datum value, bool *coded)
{
    int64 integer = 0;

    *coded = reader->mapping.kind == INTEGER_NONE ||
             !integer_from_datum(&reader->mapping, value, &integer);
    return *coded ? dictionary_code(&reader->dictionary, value) : integer;
}

Datum column_datum(const ColumnReader *reader, bool coded, int64 value)
{
    Assert(!coded || (value >= 0 && value < reader->dictionary.count));
    return coded ? reader->dictionary.values[value] : integer_to_datum(&reader->mapping, value);
}

Size column_dictionary_bytes(const ColumnReader *reader)
{
    return MemoryContextMemAllocated(reader->dictionary_context, false);
}

void column_forget_codes(ColumnReader *reader)
{
    MemoryContextReset(reader->dictionary_context);
    dictionary_init(&reader->dictionary, &reader->search->state->columns[reader->column],
                    reader->dictionary_context);
    for (uint32 i = 1; i < reader->inversion.nvalues; i++)
        reader->codes[i] = NO_CODE;
}

static void renew_inversion(ColumnReader *reader, const ColumnRows *rows)
{
    Inversion *inversion = &reader->inversion;

    invert_rows(inversion, rows->set, rows->from, rows->to);
    reader->pass = rows->pass;

    Size size = inversion->nvalues * sizeof(int64);
    int64 *integers = MemoryContextAllocZero(inversion->context, size);

    reader->codes = MemoryContextAllocZero(inversion->context, size);
    reader->integers = reader->mapping.kind == INTEGER_NONE ? NULL : integers;
    reader->least = PG_INT64_MAX;
    reader->greatest = PG_INT64_MIN;
    for (uint32 i = 1; i < inversion->nvalues; i++) {
        reader->codes[i] = NO_CODE;
        if (reader->integers &&
            !integer_from_datum(&reader->mapping, inversion->values[i], &integers[i]))
            reader->integers = NULL;
        reader->least = Min(reader->least, integers[i]);
        reader->greatest = Max(reader->greatest, integers[i]);
    }
}

static inline void widen_bounds(ColumnBatch *batch, int64 least, int64 greatest)
{
    batch->least = Min(batch->least, least);
    batch->greatest = Max(batch->greatest, greatest);
}

/* Turns the batch's integers into codes. */
static void switch_to_codes(ColumnReader *reader, int count)
{
    ColumnBatch *batch = &reader->batch;

    for (int i = 0; i < count; i++) {
        if (!batch->nulls[i])
            batch->values[i] = dictionary_code(
                &reader->dictionary, integer_to_datum(&reader->mapping, batch->values[i]));
    }
    batch->coded = true;
}

/* The slow way to give one of the batch's rows a value. */
static void put_value(ColumnReader *reader, int count, int row, Datum value)
{
    ColumnBatch *batch = &reader->batch;

    if (!batch->coded && !integer_from_datum(&reader->mapping, value, &batch->values[row]))
        switch_to_codes(reader, count);
    if (batch->coded)
        batch->values[row] = dictionary_code(&reader->dictionary, value);
    widen_bounds(batch, batch->values[row], batch->values[row]);
    batch->nulls[row] = false;
}

/* Marks as NULL the rows that are not in packed pieces. */
static void read_packed(ColumnReader *reader, const ColumnRows *rows)
{
    int part = index_part(reader->search->state, reader->column, PART_PACKED);
    const BlockRows *set = rows->set + (rows->from - rows->search->from);
    ColumnBatch *batch = &reader->batch;
    int at = 0;

    if (rows->from < reader->read_to)
        reader->piece = NULL;
    reader->read_to = rows->to;
    for (BlockNumber block = rows->from; at < rows->count;) {
        while (block_rows_empty(&set[block - rows->from]))
            block++;
        if (reader->piece == NULL)
            tree_cursor_release(reader->cursor);

        const IndexPiece *piece = reader->piece =
            tree_seek_packed(reader->cursor, reader->piece, part, block, NULL);
        BlockNumber end;

        if (piece && piece->first_block <= block) {
            end = Min(piece->last_block + 1, rows->to);
            at += packed_read(piece, block, end, &set[block - rows->from], &batch->values[at],
                              &batch->nulls[at], &batch->has_nulls);
            widen_bounds(batch, packed_piece(piece)->least, packed_piece(piece)->greatest);
        } else {
            end = piece ? Min(piece->first_block, rows->to) : rows->to;

            Size count = rowset_count(&set[block - rows->from], end - block);

            memset(&batch->nulls[at], true, count);
            batch->has_nulls = true;
            at += (int)count;
        }
        block = end;
    }
}

/* The quick way, for a column with no packed rows, and values that need no conversion. */
static void take_entries(ColumnReader *reader, const uint32 *entries, int count)
{
    ColumnBatch *batch = &reader->batch;
    int64 *numbers = batch->coded ? reader->codes : reader->integers;
    bool coded = batch->coded;
    uint32 lowest = 1;

#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        uint32 entry = entries[i];

        if (unlikely(numbers[entry] == NO_CODE && coded))
            numbers[entry] = dictionary_code(&reader->dictionary, reader->inversion.values[entry]);
        batch->values[i] = numbers[entry];
        lowest = Min(lowest, entry);
    }
    batch->has_nulls = lowest == 0;
    for (int i = 0; lowest == 0 && i < count; i++)
        batch->nulls[i] = entries[i] == 0;
    widen_bounds(batch, reader->least, reader->greatest);
}

static void read_sets(ColumnReader *reader, const ColumnRows *rows)
{
    const Inversion *inversion = &reader->inversion;
    ColumnBatch *batch = &reader->batch;

    if (reader->pass != rows->pass || rows->to > inversion->to)
        renew_inversion(reader, rows);

    const uint32 *entries = invert_entries(inversion, rows->from);

    if (reader->cursor == NULL) {
        if (batch->coded || reader->integers) {
            take_entries(reader, entries, rows->count);
            return;
        }
        memset(batch->nulls, true, sizeof(batch->nulls));
        batch->has_nulls = true;
    }
    for (int i = 0; inversion->nvalues > 1 && i < rows->count; i++) {
        if (entries[i] == 0)
            continue;
        if (reader->integers) {
            batch->values[i] = reader->integers[entries[i]];
            batch->nulls[i] = false;
            widen_bounds(batch, batch->values[i], batch->values[i]);
        } else {
            put_value(reader, rows->count, i, inversion->values[entries[i]]);
        }
    }
}

/* A pending row's tuple overrules the tree, which may not have the row yet. */
static void read_pending(ColumnReader *reader, const ColumnRows *rows)
{
    const IndexSearch *search = reader->search;
    const PendingRow *end = search->pending + search->npending;
    BlockNumber block = rows->from;
    int before = 0;

    for (const PendingRow *row = search_pending_from(search, block);
         row < end && row_block(row->row) < rows->to; row++) {
        const BlockRows *set = &rows->set[row_block(row->row) - search->from];
        bool isnull;

        if (!row->matches || !block_rows_has(set, row_slot(row->row)))
            continue;
        before += (int)rowset_count(&rows->set[block - search->from], row_block(row->row) - block);
        block = row_block(row->row);

        int place = before + block_rows_rank(set, row_slot(row->row));
        Datum value = pending_value(search->state, row->tuple, reader->column, &isnull);

        reader->batch.nulls[place] = reader->batch.has_nulls = true;
        if (!isnull)
            put_value(reader, rows->count, place, value);
    }
}

/* Settles the bounds, and moves the NULLs' numbers within them. */
static void finish_batch(ColumnReader *reader, int count)
{
    ColumnBatch *batch = &reader->batch;

    if (batch->coded || batch->least > batch->greatest) {
        batch->least = 0;
        batch->greatest = batch->coded ? Max(reader->dictionary.count, 1) - 1 : 0;
    }
    batch->has_nulls = batch->has_nulls && memchr(batch->nulls, true, count) != NULL;
    if (batch->has_nulls) {
        for (int i = 0; i < count; i++)
            batch->values[i] ^= (batch->values[i] ^ batch->least) & -(int64)batch->nulls[i];
    }
}

const ColumnBatch *column_read(ColumnReader *reader, const ColumnRows *rows)
{
    MemoryContext caller = MemoryContextSwitchTo(reader->scratch);

    Assert(rows->search == reader->search && rows->count > 0);
    reader->batch.coded = reader->mapping.kind == INTEGER_NONE;
    reader->batch.has_nulls = false;
    reader->batch.least = PG_INT64_MAX;
    reader->batch.greatest = PG_INT64_MIN;
    memset(reader->batch.nulls, false, sizeof(reader->batch.nulls));
    if (reader->cursor)
        read_packed(reader, rows);
    if (reader->cursor == NULL || reader->batch.has_nulls)
        read_sets(reader, rows);
    read_pending(reader, rows);
    finish_batch(reader, rows->count);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(reader->scratch);
    return &reader->batch;
}
