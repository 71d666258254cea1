#include "index/batch.h"

#include "lib/qunique.h"
#include "utils/memutils.h"

#include "index/array.h"
#include "index/codebook.h"
#include "index/form.h"
#include "index/tree_add.h"
#include "index/value_filter.h"

#define VARINT_MAX_BYTES 10

/* Columns' forms are chosen whenever this many more rows have come, and when a batch is drained. */
#define CHOICE_ROWS 32768

/* A column is not packed while less than one place in this many would have a value. */
#define MAX_PLACES_PER_VALUE 8

#define NULL_CODE (-1)
#define FEW_ROWS 16

/* A column is taken to have a value for each row if it has this many for 100. */
#define UNIQUE_PERCENT 95

/* Rows that are this many blocks apart are taken to lie in different leaves. */
#define LEAF_BLOCKS 32

typedef struct ValueRows {
    RowId last;
    BatchRows rows;
    uint32 capacity; /* of rows.steps */
    uint32 count;
} ValueRows;

typedef struct BatchColumn {
    Dictionary values;
    ValueRows *sets; /* by the values' codes */
    Size set_capacity;
    RowValue *packed; /* for a column with numbers, each row's code, or NULL_CODE */
    Size npacked;
    Size packed_capacity;
} BatchColumn;

struct RowBatch {
    IndexState *state;
    TreeWriter *writer;
    MemoryContext context;
    Size limit;
    bool is_partial;
    FormChoice choices[INDEX_MAX_KEYS];
    RowId rows[2 * PIECE_MAX_ROWS]; /* on their way to the tree */
    int64 values[2 * PIECE_MAX_ROWS];

    uint64 jumps;  /* rows that lie far from the one before */
    uint64 places; /* that packed pieces would have for a column with no NULLs */
    BatchColumn columns[INDEX_MAX_KEYS];
    /* The sets with no value, by their number as a column. */
    ValueRows nulls[INDEX_PARTS * INDEX_MAX_KEYS + 1];
};

static void start_empty(RowBatch *batch)
{
    MemoryContextReset(batch->context);
    batch->places = batch->jumps = 0;
    memset(batch->nulls, 0, sizeof(batch->nulls));
    memset(batch->columns, 0, sizeof(batch->columns));
    for (int i = 0; i < batch->state->ncolumns; i++)
        dictionary_init(&batch->columns[i].values, &batch->state->columns[i], batch->context);
}

RowBatch *batch_create(IndexState *state, bool logged)
{
    RowBatch *batch = palloc(sizeof(RowBatch));

    batch->state = state;
    batch->writer = writer_create(state, logged);
    batch->context =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index batch", 0, 8192, 65536);
    /* While a table or a list doubles, it takes three times its size. */
    batch->limit = Min((Size)maintenance_work_mem * 1024, MaxAllocSize) / 3;
    /* RelationGetIndexPredicate may run users' functions, and a build at commit has no snapshot. */
    batch->is_partial = !heap_attisnull(state->index->rd_indextuple, Anum_pg_index_indpred, NULL);
    for (int i = 0; i < state->ncolumns; i++)
        form_load(&batch->choices[i], state, i);
    start_empty(batch);
    return batch;
}

bool batch_is_full(const RowBatch *batch)
{
    return MemoryContextMemAllocated(batch->context, false) > batch->limit;
}

/* Doubles an array, which may be NULL. */
static void *grow(RowBatch *batch, void *array, Size *capacity, Size element)
{
    *capacity = Max(16, 2 * *capacity);
    return array ? repalloc(array, *capacity * element)
                 : MemoryContextAlloc(batch->context, *capacity * element);
}

static inline void append_row(RowBatch *batch, ValueRows *entry, RowId row)
{
    BatchRows *rows = &entry->rows;

    if (entry->count++ == 0) {
        rows->first = entry->last = row;
        return;
    }
    if (unlikely(rows->size + VARINT_MAX_BYTES > entry->capacity)) {
        entry->capacity = Max(16, entry->capacity * 2);
        rows->steps = rows->steps ? repalloc(rows->steps, entry->capacity)
                                  : MemoryContextAlloc(batch->context, entry->capacity);
    }

    /* The sign goes in the lowest bit: HOT chains and reused space give rows out of order. */
    uint64 step = row >= entry->last ? (row - entry->last) << 1 : (entry->last - row) << 1 | 1;
    uint8 *byte = rows->steps + rows->size;

    for (; step >= 0x80; step >>= 7)
        *byte++ = step | 0x80;
    *byte++ = step;
    rows->size = byte - rows->steps;
    entry->last = row;
}

/* Reads the step at *at, and moves past it. */
static inline RowId next_row(const BatchRows *rows, uint32 *at, RowId row)
{
    uint64 step = 0;
    uint8 byte;
    int shift = 0;

    do {
        byte = rows->steps[(*at)++];
        step |= (uint64)(byte & 0x7F) << shift;
        shift += 7;
    } while (byte & 0x80);
    return likely(step % 2 == 0) ? row + (step >> 1) : row - (step >> 1);
}

/* Returns the value's code. */
static inline uint32 add_to_set(RowBatch *batch, BatchColumn *column, RowId row, Datum value)
{
    uint32 known = column->values.count;
    uint32 code = dictionary_code(&column->values, value);

    if (code == known) {
        if (code == column->set_capacity)
            column->sets = grow(batch, column->sets, &column->set_capacity, sizeof(ValueRows));
        column->sets[code] = (ValueRows){0};
    }
    append_row(batch, &column->sets[code], row);
    return code;
}

static inline void add_packed(RowBatch *batch, BatchColumn *column, RowId row, int64 value)
{
    if (column->npacked == column->packed_capacity)
        column->packed = grow(batch, column->packed, &column->packed_capacity, sizeof(RowValue));
    column->packed[column->npacked++] = (RowValue){row, value};
}

static void add_array(RowBatch *batch, int column, RowId row, Datum array)
{
    const IndexState *state = batch->state;
    ElementReader reader = elements_open(&state->columns[column], array);
    Datum value;
    bool isnull;

    if (reader.count == 0)
        append_row(batch, &batch->nulls[index_part(state, column, PART_EMPTY_ARRAY)], row);
    while (elements_next(&reader, &value, &isnull)) {
        if (isnull)
            append_row(batch, &batch->nulls[index_part(state, column, PART_NULL_ELEMENT)], row);
        else
            add_to_set(batch, &batch->columns[column], row, value);
    }
}

static inline int compare_rows(const void *a, const void *b)
{
    RowId left = ((const RowValue *)a)->row;
    RowId right = ((const RowValue *)b)->row;

    return (left > right) - (left < right);
}

#define ST_SORT sort_row_values
#define ST_ELEMENT_TYPE RowValue
#define ST_COMPARE(a, b) compare_rows(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Moves the rows of a column's sets to its packed values, if they fit. */
static void pack_sets(RowBatch *batch, int number)
{
    BatchColumn *column = &batch->columns[number];

    for (uint32 code = 0; code < column->values.count; code++) {
        ValueRows *set = &column->sets[code];
        RowId row = set->rows.first;
        int64 value;

        if (!form_integer(&batch->choices[number], column->values.values[code], &value))
            continue;
        add_packed(batch, column, row, value);
        for (uint32 at = 0; at < set->rows.size;) {
            row = next_row(&set->rows, &at, row);
            add_packed(batch, column, row, value);
        }
        set->count = 0;
    }
    sort_row_values(column->packed, column->npacked);
}

/* Whether packed pieces with this many of the batch's rows would be mostly empty places. */
static bool is_sparse(const RowBatch *batch, uint64 values)
{
    return values * MAX_PLACES_PER_VALUE <
           (batch->is_partial ? batch->places : batch->nulls[batch->state->ncolumns].count);
}

static void choose_forms(RowBatch *batch)
{
    uint64 rows = batch->nulls[batch->state->ncolumns].count;

    for (int i = 0; i < batch->state->ncolumns; i++) {
        BatchColumn *column = &batch->columns[i];

        if (!batch->choices[i].open || is_sparse(batch, rows - batch->nulls[i].count) ||
            !form_should_pack(&batch->choices[i], &column->values, rows - batch->nulls[i].count))
            continue;
        column->npacked = 0;
        /* Many rows of few values would take far more memory that way. They can stay. */
        if (rows <= CHOICE_ROWS)
            pack_sets(batch, i);
        form_store(&batch->choices[i], batch->writer, i, column->packed, column->npacked);
    }
}

void batch_add(RowBatch *batch, ItemPointer tid, const Datum *values, const bool *isnull)
{
    const IndexState *state = batch->state;
    ValueRows *all = &batch->nulls[state->ncolumns];
    RowId row = row_from_tid(tid);
    Datum plain[INDEX_MAX_KEYS];
    int64 integer;

    value_prepare_row(state->index, tid, values, isnull, plain);
    for (int i = 0; i < state->ncolumns; i++) {
        const FormChoice *choice = &batch->choices[i];
        int64 code = NULL_CODE;

        if (isnull[i])
            append_row(batch, &batch->nulls[i], row);
        else if (state->columns[i].is_array)
            add_array(batch, i, row, plain[i]);
        else if (choice->form.packed && form_integer(choice, plain[i], &integer))
            add_packed(batch, &batch->columns[i], row, integer);
        else
            code = add_to_set(batch, &batch->columns[i], row, plain[i]);
        if (choice->numbered)
            add_packed(batch, &batch->columns[i], row, code);
    }
    batch->jumps += row_block(Max(row, all->last) - Min(row, all->last)) >= LEAF_BLOCKS;
    value_free_row(state->index, values, plain);
    if (all->count > 0 && row_block(row) == row_block(all->last))
        batch->places += Max(row, all->last) - all->last;
    else
        batch->places += row_slot(row) + 1;
    append_row(batch, all, row);
    if (all->count % CHOICE_ROWS == 0)
        choose_forms(batch);
}

uint64 batch_lone_writes(const RowBatch *batch)
{
    uint64 rows = batch->nulls[batch->state->ncolumns].count;
    uint64 writes = 0;

    for (int i = 0; i < batch->state->ncolumns; i++) {
        const BatchColumn *column = &batch->columns[i];

        if (column->values.count * UINT64CONST(100) >= rows * UNIQUE_PERCENT)
            writes += column->values.count;
        if (column->npacked > 0)
            writes += batch->jumps;
    }
    return writes;
}

typedef struct SortedValue {
    Datum value;
    const BatchRows *rows;
} SortedValue;

static inline int compare_sorted(const SortedValue *a, const SortedValue *b, IndexColumn *column)
{
    if (column->equal_image)
        return value_compare(&column->comparer, a->value, b->value);
    return value_compare_stored(column, a->value, b->value);
}

#define ST_SORT sort_values
#define ST_ELEMENT_TYPE SortedValue
#define ST_COMPARE_ARG_TYPE IndexColumn
#define ST_COMPARE(a, b, column) compare_sorted(a, b, column)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Passes a column's values other than NULL to the receiver, in order. */
static void drain_sets(RowBatch *batch, int number, BatchReceiver receiver, void *argument)
{
    const BatchColumn *column = &batch->columns[number];
    SortedValue *sorted =
        MemoryContextAlloc(batch->context, column->values.count * sizeof(SortedValue));
    Size count = 0;
    PieceBuffer key;

    for (uint32 code = 0; code < column->values.count; code++) {
        if (column->sets[code].count > 0)
            sorted[count++] = (SortedValue){column->values.values[code], &column->sets[code].rows};
    }
    sort_values(sorted, count, &batch->state->columns[number]);
    for (Size i = 0; i < count; i++) {
        piece_start(batch->state, &key.piece, number, sorted[i].value, false);
        receiver(argument, &key.piece, sorted[i].rows);
    }
    pfree(sorted);
}

/* Turns a column's codes into its codebook's numbers, and drops the rows that get none. */
static void give_numbers(RowBatch *batch, int number)
{
    BatchColumn *column = &batch->columns[number];

    if (form_looks_unique(column->values.count, column->npacked - batch->nulls[number].count)) {
        column->npacked = 0;
        return;
    }

    MemoryContext caller = MemoryContextSwitchTo(batch->context);
    Codebook *codebook = codebook_load(batch->state, number);
    int16 *numbers = palloc(column->values.count * sizeof(int16));
    Size kept = 0;

    /* Too few rows to be sure that the column is unique, but enough to spare it new numbers. */
    bool adds = batch->choices[number].open || column->values.count < FEW_ROWS ||
                column->values.count < column->npacked;

    for (uint32 code = 0; code < column->values.count; code++) {
        Datum value = column->values.values[code];

        numbers[code] = -1;
        if (adds || dictionary_find(&codebook->values, value) >= 0)
            numbers[code] = (int16)codebook_number(codebook, batch->writer, number, value);
    }
    /* The next load reads the stored leaves. */
    writer_flush(batch->writer);
    for (Size i = 0; i < column->npacked; i++) {
        RowValue entry = column->packed[i];

        entry.value = entry.value == NULL_CODE ? 0 : numbers[entry.value];
        column->packed[kept] = entry;
        kept += entry.value >= 0;
    }
    column->npacked = is_sparse(batch, kept) ? 0 : kept;
    MemoryContextSwitchTo(caller);
}

static void write_packed(RowBatch *batch, int number, IndexPart part)
{
    BatchColumn *column = &batch->columns[number];
    ColumnForm form = batch->choices[number].form;
    IndexPiece key = {.column = index_part(batch->state, number, part)};

    if (column->npacked == 0)
        return;
    sort_row_values(column->packed, column->npacked);
    column->npacked = qunique(column->packed, column->npacked, sizeof(RowValue), compare_rows);
    for (Size done = 0; done < column->npacked;) {
        PieceRows some = {batch->rows, batch->values,
                          (int)Min(column->npacked - done, lengthof(batch->rows))};

        for (int i = 0; i < some.count; i++, done++) {
            some.rows[i] = column->packed[done].row;
            some.values[i] = column->packed[done].value;
        }
        /* The filter goes first, so that it has every value that is packed. */
        if (form.filter_shift > 0)
            value_filter_add(batch->writer, number, form, some.rows, some.values, some.count);
        tree_add_rows(batch->writer, &key, some);
    }
}

void batch_drain(RowBatch *batch, BatchReceiver receiver, void *argument)
{
    const IndexState *state = batch->state;

    choose_forms(batch);
    for (int column = 0; column < state->ncolumns; column++) {
        if (batch->choices[column].form.packed)
            write_packed(batch, column, PART_PACKED);
    }
    for (int column = 0; column < index_part(state, 0, INDEX_PARTS); column++) {
        if (column < state->ncolumns)
            drain_sets(batch, column, receiver, argument);
        if (batch->nulls[column].count > 0) {
            IndexPiece key;

            piece_start(state, &key, column, (Datum)0, true);
            receiver(argument, &key, &batch->nulls[column].rows);
        }
    }
    /* Numbers follow sets, so that VACUUM can tell from the sets which numbers are in use. */
    for (int column = 0; column < state->ncolumns; column++) {
        if (!batch->choices[column].numbered)
            continue;
        give_numbers(batch, column);
        write_packed(batch, column, PART_NUMBERS);
    }
    start_empty(batch);
}

static void write_rows(RowBatch *batch, const IndexPiece *key, int count, bool sorted)
{
    if (!sorted)
        count = row_ids_sort(batch->rows, count);
    tree_add_rows(batch->writer, key, (PieceRows){batch->rows, NULL, count});
}

void batch_write(void *argument, const IndexPiece *key, const BatchRows *rows)
{
    RowBatch *batch = argument;
    RowId row = rows->first;
    int count = 0;
    bool sorted = true;

    batch->rows[count++] = row;
    for (uint32 at = 0; at < rows->size;) {
        RowId next = next_row(rows, &at, row);

        if (count == lengthof(batch->rows)) {
            write_rows(batch, key, count, sorted);
            count = 0;
            sorted = true;
        }
        sorted &= next > row;
        batch->rows[count++] = row = next;
    }
    write_rows(batch, key, count, sorted);
}

void batch_flush(RowBatch *batch)
{
    writer_flush(batch->writer);
}
