#include "index/column.h"

#include "utils/memutils.h"

#include "base/cpu.h"
#include "index/dictionary.h"
#include "index/invert.h"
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

    uint64 pass; /* that the inversion is for */
    Inversion inversion;
    int64 *integers; /* of each of its values, if all have one; else NULL */
    int64 *codes;    /* of each of its values */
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

/* Returns the batch's entries in the inversion, which it first renews if that does not cover them.
 */
static const uint32 *entries_of(ColumnReader *reader, const ColumnRows *rows)
{
    Inversion *inversion = &reader->inversion;

    if (reader->pass != rows->pass || rows->to > inversion->to) {
        invert_rows(inversion, rows->set, rows->from, rows->to);
        reader->pass = rows->pass;

        Size size = inversion->nvalues * sizeof(int64);

        reader->codes = MemoryContextAllocZero(inversion->context, size);
        reader->integers = reader->mapping.kind == INTEGER_NONE
                               ? NULL
                               : MemoryContextAllocZero(inversion->context, size);
        for (uint32 i = 1; i < inversion->nvalues; i++) {
            reader->codes[i] = NO_CODE;
            if (reader->integers &&
                !integer_from_datum(&reader->mapping, inversion->values[i], &reader->integers[i]))
                reader->integers = NULL;
        }
    }
    return invert_entries(inversion, rows->from);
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
    batch->nulls[row] = false;
}

static void read_sets(ColumnReader *reader, const ColumnRows *rows)
{
    const uint32 *entries = entries_of(reader, rows);
    const Datum *values = reader->inversion.values;
    ColumnBatch *batch = &reader->batch;
    int count = rows->count;

    for (int i = 0; i < count; i++)
        batch->nulls[i] = entries[i] == 0;
    if (batch->coded) {
        int64 *codes = reader->codes;

        for (int i = 0; i < count; i++) {
            if (unlikely(codes[entries[i]] == NO_CODE))
                codes[entries[i]] = dictionary_code(&reader->dictionary, values[entries[i]]);
            batch->values[i] = codes[entries[i]];
        }
    } else if (reader->integers) {
        for (int i = 0; i < count; i++)
            batch->values[i] = reader->integers[entries[i]];
    } else {
        memset(batch->nulls, true, sizeof(batch->nulls));
        for (int i = 0; i < count; i++) {
            if (entries[i] != 0)
                put_value(reader, count, i, values[entries[i]]);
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

        reader->batch.nulls[place] = true;
        if (!isnull)
            put_value(reader, rows->count, place, value);
    }
}

/* Sets the bounds, and moves the NULLs' numbers within them. */
static void finish_batch(ColumnReader *reader, int count)
{
    ColumnBatch *batch = &reader->batch;
    int64 least = PG_INT64_MAX;
    int64 greatest = PG_INT64_MIN;

    batch->has_nulls = memchr(batch->nulls, true, count) != NULL;
    if (batch->coded) {
        least = 0;
        greatest = Max(reader->dictionary.count, 1) - 1;
    } else {
        for (int i = 0; i < count; i++) {
            least = Min(least, batch->nulls[i] ? least : batch->values[i]);
            greatest = Max(greatest, batch->nulls[i] ? greatest : batch->values[i]);
        }
        if (least > greatest)
            least = greatest = 0;
    }
    for (int i = 0; batch->has_nulls && i < count; i++)
        batch->values[i] = batch->nulls[i] ? least : batch->values[i];
    batch->least = least;
    batch->greatest = greatest;
}

const ColumnBatch *column_read(ColumnReader *reader, const ColumnRows *rows)
{
    MemoryContext caller = MemoryContextSwitchTo(reader->scratch);

    Assert(rows->search == reader->search && rows->count > 0);
    reader->batch.coded = reader->mapping.kind == INTEGER_NONE;
    read_sets(reader, rows);
    read_pending(reader, rows);
    finish_batch(reader, rows->count);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(reader->scratch);
    return &reader->batch;
}
