#include "index/batch.h"

#include "common/hashfn.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "index/rowset.h"
#include "index/tree_add.h"

#define VARINT_MAX_BYTES 10

typedef struct ValueRows {
    Datum value;
    RowId last;
    BatchRows rows;
    uint32 capacity; /* of rows.steps */
    uint32 hash;
    char status; /* for the hash table; a NULL's entry is in use if this is set */
} ValueRows;

/* Values are told apart by their bytes, just as the tree tells them apart. */
static inline uint32 hash_value(const IndexColumn *column, Datum value)
{
    if (column->by_value)
        return murmurhash32((uint32)value ^ (uint32)(((uint64)value >> 32) * 0x9E3779B1));
    return hash_bytes((const unsigned char *)DatumGetPointer(value),
                      (int)datumGetSize(value, false, column->length));
}

static inline bool same_value(const IndexColumn *column, Datum a, Datum b)
{
    return column->by_value ? a == b : datumIsEqual(a, b, false, column->length);
}

#define SH_PREFIX values
#define SH_ELEMENT_TYPE ValueRows
#define SH_KEY_TYPE Datum
#define SH_KEY value
#define SH_HASH_KEY(table, key) hash_value((table)->private_data, key)
#define SH_EQUAL(table, a, b) same_value((table)->private_data, a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) (entry)->hash
#define SH_SCOPE static inline __attribute__((unused))
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct RowBatch {
    IndexState *state;
    MemoryContext context;
    Size limit;
    values_hash *tables[INDEX_MAX_KEYS];
    ValueRows nulls[INDEX_MAX_KEYS + 1]; /* the last in use is the set of all rows */
};

static void start_empty(RowBatch *batch)
{
    MemoryContextReset(batch->context);
    memset(batch->nulls, 0, sizeof(batch->nulls));
    for (int i = 0; i < batch->state->ncolumns; i++)
        batch->tables[i] = values_create(batch->context, 16, &batch->state->columns[i]);
}

RowBatch *batch_create(IndexState *state)
{
    RowBatch *batch = palloc(sizeof(RowBatch));

    batch->state = state;
    batch->context =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index batch", 0, 8192, 65536);
    /* While a table or a list doubles, it takes three times its size. */
    batch->limit = Min((Size)maintenance_work_mem * 1024, MaxAllocSize) / 3;
    start_empty(batch);
    return batch;
}

bool batch_is_full(const RowBatch *batch)
{
    return MemoryContextMemAllocated(batch->context, false) > batch->limit;
}

static void start_rows(ValueRows *entry, RowId row)
{
    entry->rows = (BatchRows){.first = row};
    entry->last = row;
    entry->capacity = 0;
}

/* Adds a row to a value that has one already. */
static inline void append_row(RowBatch *batch, ValueRows *entry, RowId row)
{
    BatchRows *rows = &entry->rows;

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

static inline void add_null(RowBatch *batch, int column, RowId row)
{
    ValueRows *entry = &batch->nulls[column];

    if (entry->status) {
        append_row(batch, entry, row);
    } else {
        entry->status = true;
        start_rows(entry, row);
    }
}

static inline void add_value(RowBatch *batch, int column, RowId row, Datum value)
{
    const IndexColumn *type = &batch->state->columns[column];
    bool found;

    /* A Datum's bits beyond the type's length may be anything. */
    if (type->by_value)
        value &= PG_UINT64_MAX >> (64 - BITS_PER_BYTE * type->length);

    ValueRows *entry = values_insert(batch->tables[column], value, &found);

    if (found) {
        append_row(batch, entry, row);
        return;
    }
    start_rows(entry, row);
    if (!type->by_value) {
        MemoryContext caller = MemoryContextSwitchTo(batch->context);

        entry->value = datumCopy(value, false, type->length);
        MemoryContextSwitchTo(caller);
    }
}

void batch_add(RowBatch *batch, ItemPointer tid, const Datum *values, const bool *isnull)
{
    RowId row = row_from_tid(tid);
    Datum plain[INDEX_MAX_KEYS];

    value_prepare_row(batch->state->index, tid, values, isnull, plain);
    for (int i = 0; i < batch->state->ncolumns; i++) {
        if (isnull[i])
            add_null(batch, i, row);
        else
            add_value(batch, i, row, plain[i]);
    }
    add_null(batch, batch->state->ncolumns, row);
    value_free_row(batch->state->index, values, plain);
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
static void drain_values(RowBatch *batch, int column, BatchReceiver receiver, void *argument)
{
    IndexColumn *type = &batch->state->columns[column];
    values_hash *table = batch->tables[column];
    SortedValue *sorted = MemoryContextAlloc(batch->context, table->members * sizeof(SortedValue));
    Size count = 0;
    values_iterator iterator;
    PieceBuffer key;

    values_start_iterate(table, &iterator);
    for (ValueRows *entry; (entry = values_iterate(table, &iterator)) != NULL;) {
        Datum value = type->by_value ? fetch_att(&entry->value, true, type->length) : entry->value;

        sorted[count++] = (SortedValue){value, &entry->rows};
    }
    sort_values(sorted, count, type);
    for (Size i = 0; i < count; i++) {
        piece_start(batch->state, &key.piece, column, sorted[i].value, false);
        receiver(argument, &key.piece, sorted[i].rows);
    }
    pfree(sorted);
}

void batch_drain(RowBatch *batch, BatchReceiver receiver, void *argument)
{
    for (int column = 0; column <= batch->state->ncolumns; column++) {
        if (column < batch->state->ncolumns)
            drain_values(batch, column, receiver, argument);
        if (batch->nulls[column].status) {
            IndexPiece key;

            piece_start(batch->state, &key, column, (Datum)0, true);
            receiver(argument, &key, &batch->nulls[column].rows);
        }
    }
    start_empty(batch);
}

BatchTarget *batch_target_create(IndexState *state, bool logged)
{
    BatchTarget *target = palloc(sizeof(BatchTarget));

    target->writer = writer_create(state, logged);
    return target;
}

static void write_rows(BatchTarget *target, const IndexPiece *key, int count, bool sorted)
{
    if (!sorted)
        count = row_ids_sort(target->rows, count);
    tree_add_rows(target->writer, key, target->rows, count);
}

void batch_write(void *argument, const IndexPiece *key, const BatchRows *rows)
{
    BatchTarget *target = argument;
    RowId row = rows->first;
    int count = 0;
    bool sorted = true;

    target->rows[count++] = row;
    for (uint32 at = 0; at < rows->size;) {
        uint64 step = 0;
        uint8 byte;
        int shift = 0;

        do {
            byte = rows->steps[at++];
            step |= (uint64)(byte & 0x7F) << shift;
            shift += 7;
        } while (byte & 0x80);
        if (count == lengthof(target->rows)) {
            write_rows(target, key, count, sorted);
            count = 0;
            sorted = true;
        }
        if (likely(step % 2 == 0 && step > 0)) {
            row += step >> 1;
        } else {
            row -= step >> 1;
            sorted = false;
        }
        target->rows[count++] = row;
    }
    write_rows(target, key, count, sorted);
}
