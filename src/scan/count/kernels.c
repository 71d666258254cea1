#include "scan/count/kernels.h"

#include "utils/builtins.h"

#include "base/cpu.h"

/* A run of one group's rows is worth a call from this length on. */
#define LONG_RUN 32

/* The rows of a batch that a kernel takes. */
typedef struct KernelInput {
    int count;
    bool uniform; /* as in GroupNumbers */
    const uint32 *groups;
    const int64 *values;
} KernelInput;

void kernel_reset(Kernel *kernel, Size bitset_bytes)
{
    kernel->states = NULL;
    kernel->capacity = 0;
    kernel->bitset = (IdBitset){.max_chunks = bitset_bytes / CHUNK_BYTES};
}

void kernel_reserve(Kernel *kernel, uint32 groups)
{
    if (groups <= kernel->capacity)
        return;

    bool is_extreme = kernel->kind == AGGREGATE_MIN || kernel->kind == AGGREGATE_MAX;
    KernelState empty = {.sum = 0};
    Size bytes = groups * sizeof(KernelState);

    if (is_extreme)
        empty.extreme = PG_INT64_MAX;
    kernel->states = kernel->states ? repalloc(kernel->states, bytes) : palloc(bytes);
    while (kernel->capacity < groups)
        kernel->states[kernel->capacity++] = empty;
}

static void add_counts(KernelState *states, KernelInput input)
{
    if (input.uniform) {
        states[input.groups[0]].count += input.count;
        return;
    }
#pragma GCC unroll 4
    for (int i = 0; i < input.count; i++)
        states[input.groups[i]].count++;
}

static void add_sums(KernelState *states, KernelInput input)
{
    if (input.uniform) {
        int128 sum = 0;

#pragma GCC unroll 4
        for (int i = 0; i < input.count; i++)
            sum += input.values[i];
        states[input.groups[0]].sum += sum;
        add_counts(states, input);
        return;
    }
#pragma GCC unroll 2
    for (int i = 0; i < input.count; i++) {
        KernelState *state = &states[input.groups[i]];

        state->sum += input.values[i];
        state->count++;
    }
}

/* What turns a max into a min. */
static inline int64 extreme_flip(const Kernel *kernel)
{
    return kernel->kind == AGGREGATE_MAX ? -1 : 0;
}

static void add_extremes(KernelState *states, KernelInput input, int64 flip)
{
    if (input.uniform) {
        int64 least = states[input.groups[0]].extreme;

#pragma GCC unroll 4
        for (int i = 0; i < input.count; i++)
            least = Min(least, input.values[i] ^ flip);
        states[input.groups[0]].extreme = least;
        add_counts(states, input);
        return;
    }
    for (int i = 0; i < input.count; i++) {
        KernelState *state = &states[input.groups[i]];

        state->extreme = Min(state->extreme, input.values[i] ^ flip);
        state->count++;
    }
}

static void add_ids(Kernel *kernel, KernelInput input, const ColumnBatch *batch)
{
    for (int from = 0, to; from < input.count; from = to) {
        KernelState *state = &kernel->states[input.groups[from]];

        to = input.uniform ? input.count : from + 1;
        while (to < input.count && input.groups[to] == input.groups[from])
            to++;
        if (unlikely(state->set == NULL))
            state->set = id_set_create();
        state->count += to - from;
        if (to - from >= LONG_RUN)
            id_set_add_run(state->set, &kernel->bitset, input.values + from, to - from,
                           batch->least, batch->greatest);
        else
            for (int i = from; i < to; i++)
                id_set_add(state->set, input.values[i]);
    }
}

/* Of two equal numerics it gives the second, as the server's min and max do. */
static Numeric numeric_extreme(const Kernel *kernel, Numeric first, Datum second)
{
    if (first == NULL)
        return DatumGetNumeric(second);
    return DatumGetNumeric(
        DirectFunctionCall2(kernel->kind == AGGREGATE_MAX ? numeric_larger : numeric_smaller,
                            NumericGetDatum(first), second));
}

/* Numerics that came as codes. An extreme points into the dictionary, which outlives the state. */
static void add_numerics(Kernel *kernel, KernelInput input, const ColumnReader *reader)
{
    Assert(column_mapping(reader)->kind == INTEGER_DECIMAL);
    for (int i = 0; i < input.count; i++) {
        KernelState *state = &kernel->states[input.groups[input.uniform ? 0 : i]];
        Datum value = column_datum(reader, true, input.values[i]);

        state->count++;
        if (kernel->kind == AGGREGATE_SUM_NUMERIC)
            state->mixed_sum = mixed_sum_add(state->mixed_sum, value);
        else
            state->mixed_extreme = numeric_extreme(kernel, state->mixed_extreme, value);
    }
}

static void add_input(Kernel *kernel, const CountSource *source, KernelInput input)
{
    if (kernel->kind == AGGREGATE_COUNT) {
        add_counts(kernel->states, input);
        return;
    }

    const ColumnBatch *batch = source->batches[kernel->column];

    if (batch->coded)
        add_numerics(kernel, input, source->readers[kernel->column]);
    else if (kernel->kind == AGGREGATE_MIN || kernel->kind == AGGREGATE_MAX)
        add_extremes(kernel->states, input, extreme_flip(kernel));
    else if (kernel->kind == AGGREGATE_SET || kernel->kind == AGGREGATE_DISTINCT_SETS)
        add_ids(kernel, input, batch);
    else
        add_sums(kernel->states, input);
}

/* Adds the rows that pass the filter and are not NULL. `batch` is NULL for a count of rows. */
static pg_noinline void add_selection(Kernel *kernel, const CountSource *source,
                                      const GroupNumbers *groups, const ColumnBatch *batch)
{
    uint16 places[COLUMN_BATCH_ROWS];
    uint32 numbers[COLUMN_BATCH_ROWS] = {0};
    int64 values[COLUMN_BATCH_ROWS] = {0};
    int listed = kernel->filter ? source_select(source, kernel->filter, places) : groups->count;
    KernelInput input = {0, groups->uniform, numbers, values};

    for (int i = 0; i < listed; i++) {
        int place = kernel->filter ? places[i] : i;

        numbers[input.count] = groups->numbers[groups->uniform ? 0 : place];
        values[input.count] = batch ? batch->values[place] : 0;
        input.count += !(batch && batch->has_nulls && batch->nulls[place]);
    }
    if (input.count > 0)
        add_input(kernel, source, input);
}

void kernel_add(Kernel *kernel, const CountSource *source, const GroupNumbers *groups)
{
    const ColumnBatch *batch = kernel->column >= 0 ? source->batches[kernel->column] : NULL;
    KernelInput input = {groups->count, groups->uniform, groups->numbers};

    if (kernel->filter != NULL || (batch != NULL && batch->has_nulls)) {
        add_selection(kernel, source, groups, batch);
    } else if (batch == NULL) {
        add_counts(kernel->states, input);
    } else {
        input.values = batch->values;
        add_input(kernel, source, input);
    }
}

static Datum extreme_result(const Kernel *kernel, const KernelState *state,
                            const IntegerMapping *mapping)
{
    /* No decimal's integer is as large as that which a state starts with. */
    if (state->mixed_extreme != NULL && state->extreme == PG_INT64_MAX)
        return NumericGetDatum(state->mixed_extreme);

    Datum value = integer_to_datum(mapping, state->extreme ^ extreme_flip(kernel));

    return state->mixed_extreme == NULL
               ? value
               : NumericGetDatum(numeric_extreme(kernel, state->mixed_extreme, value));
}

Datum kernel_result(const Kernel *kernel, const CountSource *source, uint32 group)
{
    const KernelState *state = &kernel->states[group];

    Assert(state->count > 0 && kernel->column >= 0 && kernel->bitset.owner == NULL);

    const IntegerMapping *mapping = column_mapping(source->readers[kernel->column]);

    switch (kernel->kind) {
    case AGGREGATE_COUNT:
        return Int64GetDatum(state->count);
    case AGGREGATE_SUM_INT:
    case AGGREGATE_AVG_INT:
        return sums_integer_state(kernel->kind, state->count, state->sum);
    case AGGREGATE_SUM_BIGINT:
    case AGGREGATE_SUM_NUMERIC:
        return sums_numeric_state(
            kernel->kind, state->count,
            sums_total(state->count, state->sum, mapping->scale, state->mixed_sum));
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
        return extreme_result(kernel, state, mapping);
    default:
        return PointerGetDatum(id_set_result(state->set));
    }
}
