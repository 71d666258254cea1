#include "scan/count/grouper.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "scan/count/kernels.h"
#include "scan/count/value_counts.h"

/* So that no array and no set nears the limit on one allocation. */
#define MAX_GROUP_BYTES ((Size)256 * 1024 * 1024)

#define MAX_COUNTED_GROUPS 4096

typedef struct GrouperAggregate {
    AggregateKind kind;
    Kernel *kernel;      /* if it reads no column, this counts its rows */
    ExprState *argument; /* or NULL */
    bool is_smallint;    /* the argument */
    ExprState *filter;   /* or NULL */
} GrouperAggregate;

struct Grouper {
    ScanState *node;
    List *keys;
    List *kernels;
    MemoryContext memory; /* of the groups and their states */
    Size memory_limit;
    GroupTable table;
    GroupNumbers numbers;
    ValueCounter *counter; /* NULL if rows are taken in batches */
    bool exhausted;

    /* A group's rows: one for the input of each count(DISTINCT), and then one for all states. */
    uint32 next_group;
    int next_row;
    int count;
    GrouperAggregate aggregates[FLEXIBLE_ARRAY_MEMBER];
};

static int entry_int(const List *entry, int n)
{
    return intVal(list_nth(entry, n));
}

/* Aggregates that would do the same work share a kernel. */
static Kernel *find_kernel(Grouper *grouper, const List *entry, const ConditionEvaluator *evaluator)
{
    int column = entry_int(entry, AGGREGATE_COLUMN);
    AggregateKind kind = column < 0 ? AGGREGATE_COUNT : entry_int(entry, AGGREGATE_KIND);
    const List *program = list_nth(entry, AGGREGATE_FILTER_PROGRAM);
    Kernel *kernel;
    ListCell *cell;

    foreach (cell, grouper->kernels) {
        kernel = lfirst(cell);
        if (program == NIL && kernel->filter == NULL && kernel->kind == kind &&
            kernel->column == column)
            return kernel;
    }
    kernel = palloc(sizeof(Kernel));
    *kernel = (Kernel){.kind = kind, .column = column};
    if (program != NIL) {
        kernel->filter = palloc0(sizeof(CountFilter));
        kernel->filter->program = program;
        kernel->filter->evaluator = *evaluator;
    }
    grouper->kernels = lappend(grouper->kernels, kernel);
    return kernel;
}

static ExprState *find_argument(const ConditionEvaluator *evaluator, const List *entry, int n)
{
    return entry_int(entry, n) < 0 ? NULL : list_nth(evaluator->arguments, entry_int(entry, n));
}

Grouper *grouper_create(ScanState *node, const ConditionEvaluator *evaluator)
{
    const List *private = ((const CustomScan *)node->ps.plan)->custom_private;
    const List *entries = list_nth(private, COUNT_AGGREGATES);
    Grouper *grouper =
        palloc0(offsetof(Grouper, aggregates) + list_length(entries) * sizeof(GrouperAggregate));

    grouper->node = node;
    grouper->keys = list_nth(private, COUNT_KEYS);
    grouper->memory =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index groups", 0, 8192, 65536);
    grouper->memory_limit = Min((Size)work_mem * 1024 / 2, MAX_GROUP_BYTES);
    grouper->count = list_length(entries);
    for (int i = 0; i < grouper->count; i++) {
        const List *entry = list_nth(entries, i);
        ExprState *argument = find_argument(evaluator, entry, AGGREGATE_ARGUMENT);

        grouper->aggregates[i] = (GrouperAggregate){
            entry_int(entry, AGGREGATE_KIND), find_kernel(grouper, entry, evaluator), argument,
            argument && get_typlen(exprType((Node *)argument->expr)) == sizeof(int16),
            find_argument(evaluator, entry, AGGREGATE_FILTER)};
    }
    return grouper;
}

Bitmapset *grouper_columns(const Grouper *grouper)
{
    Bitmapset *columns = NULL;

    for (int i = 0; i < grouper->count; i++) {
        if (grouper->aggregates[i].kernel->column >= 0)
            columns = bms_add_member(columns, grouper->aggregates[i].kernel->column);
    }
    return columns;
}

List *grouper_filters(const Grouper *grouper)
{
    List *filters = NIL;

    for (int i = 0; i < grouper->count; i++) {
        if (grouper->aggregates[i].kernel->filter != NULL)
            filters = lappend(filters, grouper->aggregates[i].kernel->filter);
    }
    return filters;
}

/* Each takes in some more rows, and returns false if there are none. */

static bool add_batch(Grouper *grouper, CountSource *source)
{
    const ColumnBatch *keys[INDEX_MAX_KEYS];
    ListCell *cell;

    if (!source_next_batch(source))
        return false;
    foreach (cell, grouper->keys)
        keys[foreach_current_index(cell)] = source->batches[lfirst_int(cell)];
    groups_assign(&grouper->table, keys, source->rows.count, &grouper->numbers);
    foreach (cell, grouper->kernels) {
        kernel_reserve(lfirst(cell), grouper->table.capacity);
        kernel_add(lfirst(cell), source, &grouper->numbers);
    }
    return true;
}

typedef struct CountTarget {
    Grouper *grouper;
    const CountFilter *filter; /* of the kernels that take the rows, or NULL */
} CountTarget;

static void add_count(void *argument, const GroupKey *keys, uint64 rows)
{
    const CountTarget *target = argument;
    uint32 group = groups_find(&target->grouper->table, keys);
    ListCell *cell;

    foreach (cell, target->grouper->kernels) {
        Kernel *kernel = lfirst(cell);

        kernel_reserve(kernel, target->grouper->table.capacity);
        if (kernel->filter == target->filter)
            kernel->states[group].count += (int64)rows;
    }
}

static bool add_window(Grouper *grouper, CountSource *source)
{
    ListCell *cell;

    if (!source_next_window(source))
        return false;
    value_counter_run(grouper->counter, source->rows.set, add_count, &(CountTarget){grouper});
    foreach (cell, source->filters) {
        const CountFilter *filter = lfirst(cell);

        value_counter_run(grouper->counter, filter->rows, add_count,
                          &(CountTarget){grouper, filter});
    }
    source_end_window(source);
    /* Memory is checked only between windows, which grow. */
    if (grouper->table.count > MAX_COUNTED_GROUPS)
        grouper->counter = NULL;
    return true;
}

static void fill_groups(Grouper *grouper, CountSource *source)
{
    MemoryContext caller = MemoryContextSwitchTo(grouper->memory);
    ListCell *cell;

    if (grouper->table.count > 0)
        source_forget_codes(source);
    else if (grouper_columns(grouper) == NULL)
        grouper->counter = value_counter_create(source, grouper->keys);
    MemoryContextReset(grouper->memory);
    groups_init(&grouper->table, list_length(grouper->keys), grouper->memory_limit / 4);
    foreach (cell, grouper->kernels)
        kernel_reset(lfirst(cell), grouper->memory_limit / 4 * 3 / list_length(grouper->kernels));
    do
        grouper->exhausted = !(grouper->counter ? add_window : add_batch)(grouper, source);
    while (!grouper->exhausted &&
           MemoryContextMemAllocated(grouper->memory, false) + source_dictionary_bytes(source) <
               grouper->memory_limit);
    foreach (cell, grouper->kernels)
        id_bitset_drain(&((Kernel *)lfirst(cell))->bitset);
    grouper->next_group = 0;
    MemoryContextSwitchTo(caller);
}

/* The partial state for `count` rows that all have one value. */
static Datum repeat_value(const GrouperAggregate *aggregate, Datum value, int64 count)
{
    switch (aggregate->kind) {
    case AGGREGATE_COUNT:
        return Int64GetDatum(count);
    case AGGREGATE_SUM_INT:
    case AGGREGATE_AVG_INT:
        return sums_integer_state(
            aggregate->kind, count,
            (int128)count * (aggregate->is_smallint ? DatumGetInt16(value) : DatumGetInt32(value)));
    case AGGREGATE_SUM_BIGINT:
        return sums_numeric_state(aggregate->kind, count,
                                  sums_total(count, (int128)count * DatumGetInt64(value), 0, NULL));
    case AGGREGATE_SUM_NUMERIC:
        return sums_numeric_state(
            aggregate->kind, count,
            numeric_mul_opt_error(DatumGetNumeric(value), int64_to_numeric(count), NULL));
    default:
        return value;
    }
}

/* An aggregate's column for the group whose keys are in the scan slot. */
static NullableDatum aggregate_column(const Grouper *grouper, const GrouperAggregate *aggregate,
                                      const CountSource *source)
{
    ExprContext *context = grouper->node->ps.ps_ExprContext;
    const Kernel *kernel = aggregate->kernel;
    int64 count = kernel->states[grouper->next_group].count;
    NullableDatum result = {.isnull = count == 0};

    if (!result.isnull && aggregate->filter != NULL &&
        !DatumGetBool(ExecEvalExpr(aggregate->filter, context, &result.isnull)))
        result.isnull = true;
    if (!result.isnull && aggregate->argument != NULL)
        result.value = ExecEvalExpr(aggregate->argument, context, &result.isnull);
    if (!result.isnull)
        result.value = kernel->column >= 0 ? kernel_result(kernel, source, grouper->next_group)
                                           : repeat_value(aggregate, result.value, count);
    return result;
}

/* Puts the next group's keys in the scan slot, and says whether they pass the plan's filter. */
static bool load_keys(const Grouper *grouper, const CountSource *source)
{
    TupleTableSlot *slot = grouper->node->ss_ScanTupleSlot;

    for (int i = 0; i < grouper->table.nkeys; i++) {
        GroupKey key = groups_key(&grouper->table, grouper->next_group, i);

        slot->tts_isnull[i] = key.isnull;
        slot->tts_values[i] = key.isnull
                                  ? (Datum)0
                                  : column_datum(source->readers[list_nth_int(grouper->keys, i)],
                                                 key.coded, key.value);
    }
    return ExecQual(grouper->node->ps.qual, grouper->node->ps.ps_ExprContext);
}

/* Fills the aggregates' columns for one of the group's rows. False if that row has no input. */
static bool load_aggregates(const Grouper *grouper, const CountSource *source, int row)
{
    TupleTableSlot *slot = grouper->node->ss_ScanTupleSlot;
    int first = grouper->table.nkeys;

    for (int i = 0; i < grouper->count; i++) {
        const GrouperAggregate *aggregate = &grouper->aggregates[i];
        NullableDatum column = {.isnull = true};

        if (row == (aggregate_is_distinct(aggregate->kind) ? i : grouper->count))
            column = aggregate_column(grouper, aggregate, source);
        slot->tts_values[first + i] = column.value;
        slot->tts_isnull[first + i] = column.isnull;
    }
    return row == grouper->count || !slot->tts_isnull[first + row];
}

/* Moves on by one row, and returns whether there is one to put out. */
static bool take_row(Grouper *grouper, const CountSource *source)
{
    int row = grouper->next_row;
    bool found = load_keys(grouper, source);

    while (row < grouper->count && !(found && aggregate_is_distinct(grouper->aggregates[row].kind)))
        row++;
    if (!found)
        InstrCountFiltered1(grouper->node, 1);
    found = found && load_aggregates(grouper, source, row);
    grouper->next_group += row == grouper->count;
    grouper->next_row = row == grouper->count ? 0 : row + 1;
    return found;
}

bool grouper_next(Grouper *grouper, CountSource *source)
{
    ExprContext *context = grouper->node->ps.ps_ExprContext;
    bool found = false;

    while (!found) {
        CHECK_FOR_INTERRUPTS();
        if (grouper->next_group == grouper->table.count) {
            if (grouper->exhausted)
                return false;
            fill_groups(grouper, source);
            continue;
        }
        ResetExprContext(context);

        MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

        found = take_row(grouper, source);
        MemoryContextSwitchTo(caller);
    }
    return true;
}
