#include "index/column.h"

#include "utils/memutils.h"

#include "base/cpu.h"
#include "index/codebook.h"
#include "index/invert.h"
#include "index/packed.h"
#include "index/pending.h"

/* An entry of a table that has no code yet. */
#define NO_CODE (-1)

/* Some values, numbered from 1, and what stands for each in a batch. Entry 0 is NULL. */
typedef struct ValueTable {
    const Datum *values;
    uint32 count;
    int64 *codes;
    int64 *integers; /* if all have one; else NULL */
    int64 least;     /* of those */
    int64 greatest;
} ValueTable;

struct ColumnReader {
    IndexSearch *search;
    int column;
    IntegerMapping mapping;
    MemoryContext scratch; /* for one batch */
    MemoryContext dictionary_context;
    Dictionary dictionary;

    int part; /* whose packed pieces have the values or their numbers; or 0 */
    TreeCursor *cursor;
    const IndexPiece *piece; /* the cursor's */
    BlockNumber read_to;     /* the end of the last batch that it read */

    uint64 pass; /* that the inversion is for */
    Inversion inversion;
    ValueTable inverted;
    ValueTable numbered;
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

/* Its arrays go in the current memory context. */
static ValueTable table_of(const ColumnReader *reader, const Datum *values, uint32 count)
{
    int64 *integers = palloc0(count * sizeof(int64));
    ValueTable table = {values, count,        palloc0(count * sizeof(int64)),
                        NULL,   PG_INT64_MAX, PG_INT64_MIN};
    bool all_fit = reader->mapping.kind != INTEGER_NONE;

    for (uint32 i = 1; i < count; i++) {
        table.codes[i] = NO_CODE;
        all_fit = all_fit && integer_from_datum(&reader->mapping, values[i], &integers[i]);
        table.least = Min(table.least, integers[i]);
        table.greatest = Max(table.greatest, integers[i]);
    }
    if (all_fit)
        table.integers = integers;
    return table;
}

ColumnReader *column_open(IndexSearch *search, int column, int kilobytes)
{
    MemoryContext caller = MemoryContextSwitchTo(search->context);
    ColumnReader *reader = palloc0(sizeof(ColumnReader));

    Assert(!search->state->columns[column].is_array);
    reader->search = search;
    reader->column = column;
    reader->mapping = integer_mapping(search->state->index, column);
    reader->cursor = tree_cursor_create(search->state);
    if (search->forms[column].packed) {
        reader->mapping.scale = search->forms[column].scale;
        reader->part = index_part(search->state, column, PART_PACKED);
    } else {
        const Codebook *codebook = codebook_load(search->state, column);

        reader->numbered = table_of(reader, codebook_values(codebook), codebook->end);
        if (codebook->end > 1)
            reader->part = index_part(search->state, column, PART_NUMBERS);
    }
    MemoryContextSwitchTo(caller);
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
    for (uint32 i = 1; i < reader->inverted.count; i++)
        reader->inverted.codes[i] = NO_CODE;
    for (uint32 i = 1; i < reader->numbered.count; i++)
        reader->numbered.codes[i] = NO_CODE;
}

static void start_batch(ColumnReader *reader)
{
    ColumnBatch *batch = &reader->batch;

    batch->coded = reader->mapping.kind == INTEGER_NONE;
    batch->has_nulls = false;
    batch->least = PG_INT64_MAX;
    batch->greatest = PG_INT64_MIN;
    memset(batch->nulls, false, sizeof(batch->nulls));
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
            tree_seek_packed(reader->cursor, reader->piece, reader->part, block, NULL);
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

/* Gives the rows that have an entry their values, one by one. */
static void put_entries(ColumnReader *reader, const ValueTable *table, const uint32 *entries,
                        int count)
{
    ColumnBatch *batch = &reader->batch;

    for (int i = 0; table->count > 1 && i < count; i++) {
        if (entries[i] == 0)
            continue;
        if (table->integers) {
            batch->values[i] = table->integers[entries[i]];
            batch->nulls[i] = false;
            widen_bounds(batch, batch->values[i], batch->values[i]);
        } else {
            put_value(reader, count, i, table->values[entries[i]]);
        }
    }
}

/* Returns the OR of the values. */
static inline uint64 look_up(const int64 *table, const uint32 *entries, int count,
                             int64 *restrict values)
{
    uint64 all = 0;

#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        all |= values[i] = table[entries[i]];
    return all;
}

/* Makes the batch from an entry for each row. */
static void take_entries(ColumnReader *reader, ValueTable *table, const uint32 *entries, int count,
                         bool has_nulls)
{
    ColumnBatch *batch = &reader->batch;

    start_batch(reader);
    if (batch->coded) {
        bool lacks_codes = (int64)look_up(table->codes, entries, count, batch->values) < 0;

        for (int i = 0; lacks_codes && i < count; i++) {
            if (table->codes[entries[i]] == NO_CODE)
                table->codes[entries[i]] =
                    dictionary_code(&reader->dictionary, table->values[entries[i]]);
            batch->values[i] = table->codes[entries[i]];
        }
    } else if (table->integers) {
        look_up(table->integers, entries, count, batch->values);
        widen_bounds(batch, table->least, table->greatest);
    } else {
        memset(batch->nulls, true, sizeof(batch->nulls));
        put_entries(reader, table, entries, count);
    }
    batch->has_nulls = has_nulls;
    for (int i = 0; has_nulls && i < count; i++)
        batch->nulls[i] = entries[i] == 0;
}

/* The batch's entries in reader->inverted. */
static const uint32 *invert(ColumnReader *reader, const ColumnRows *rows)
{
    Inversion *inversion = &reader->inversion;

    if (reader->pass != rows->pass || rows->to > inversion->to) {
        invert_rows(inversion, rows->set, rows->from, rows->to);
        reader->pass = rows->pass;

        MemoryContext caller = MemoryContextSwitchTo(inversion->context);

        reader->inverted = table_of(reader, inversion->values, inversion->nvalues);
        MemoryContextSwitchTo(caller);
    }
    return invert_entries(inversion, rows->from);
}

/* The batch's pending rows, with their places in it. */
typedef struct PendingPlaces {
    int count;
    int places[COLUMN_BATCH_ROWS];
    IndexTuple tuples[COLUMN_BATCH_ROWS];
} PendingPlaces;

static void find_pending(const ColumnRows *rows, PendingPlaces *pending)
{
    const IndexSearch *search = rows->search;
    const PendingRow *end = search->pending + search->npending;
    BlockNumber block = rows->from;
    int before = 0;

    pending->count = 0;
    for (const PendingRow *row = search_pending_from(search, block);
         row < end && row_block(row->row) < rows->to && pending->count < rows->count; row++) {
        const BlockRows *set = &rows->set[row_block(row->row) - search->from];

        if (!row->matches || !block_rows_has(set, row_slot(row->row)))
            continue;
        before += (int)rowset_count(&rows->set[block - search->from], row_block(row->row) - block);
        block = row_block(row->row);
        pending->places[pending->count] = before + block_rows_rank(set, row_slot(row->row));
        pending->tuples[pending->count++] = row->tuple;
    }
}

/* Whether the packed pieces lacked any row that is not pending. */
static bool lacks_rows(ColumnBatch *batch, int count, const PendingPlaces *pending)
{
    if (!batch->has_nulls)
        return false;

    bool lacking[COLUMN_BATCH_ROWS];

    memcpy(lacking, batch->nulls, sizeof(lacking));
    for (int i = 0; i < pending->count; i++)
        lacking[pending->places[i]] = false;
    return memchr(lacking, true, count) != NULL;
}

/* Copies numbers, or zeros for those from `end` on, in whole groups that become vector code. */
CPU_CLONED(void, narrow_numbers,
           (const int64 *restrict numbers, int count, uint32 end, uint32 *restrict entries),
           (numbers, count, end, entries))
{
    for (int group = 0; group < count; group += 16, numbers += 16, entries += 16) {
        for (int i = 0; i < 16; i++)
            entries[i] = (uint32)numbers[i] < end ? (uint32)numbers[i] : 0;
    }
}

/* Reads every row that is not pending. The rest get some value, or NULL. */
static void read_tree(ColumnReader *reader, const ColumnRows *rows, const PendingPlaces *pending)
{
    ColumnBatch *batch = &reader->batch;
    bool complete = false;

    if (reader->part != 0) {
        start_batch(reader);
        read_packed(reader, rows);
        complete = !lacks_rows(batch, rows->count, pending);
    }
    if (reader->search->forms[reader->column].packed) {
        if (!complete)
            put_entries(reader, &reader->inverted, invert(reader, rows), rows->count);
    } else if (complete) {
        uint32 entries[COLUMN_BATCH_ROWS];

        narrow_numbers(batch->values, rows->count, reader->numbered.count, entries);
        take_entries(reader, &reader->numbered, entries, rows->count,
                     batch->least == 0 || pending->count > 0);
    } else {
        take_entries(reader, &reader->inverted, invert(reader, rows), rows->count, true);
    }
}

/* A pending row's tuple overrules the tree, which may not have the row yet. */
static void read_pending(ColumnReader *reader, int count, const PendingPlaces *pending)
{
    for (int i = 0; i < pending->count; i++) {
        bool isnull;
        Datum value =
            pending_value(reader->search->state, pending->tuples[i], reader->column, &isnull);

        reader->batch.nulls[pending->places[i]] = reader->batch.has_nulls = true;
        if (!isnull)
            put_value(reader, count, pending->places[i], value);
    }
}

/* Works out the bounds, and moves the NULLs' numbers within them. */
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
    PendingPlaces pending;

    Assert(rows->search == reader->search && rows->count > 0);
    find_pending(rows, &pending);
    read_tree(reader, rows, &pending);
    read_pending(reader, rows->count, &pending);
    finish_batch(reader, rows->count);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(reader->scratch);
    return &reader->batch;
}
