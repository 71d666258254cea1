/*
 * Runs BitmapDistinct. Its child gives a group's rows together: first those with some input of a
 * count(DISTINCT), and last the one in which all those columns are NULL, which has the results of
 * the other aggregates.
 */
#include "scan/count/distinct_count.h"

#include "bitmap/builder.h"
#include "scan/node.h"

typedef struct DistinctState {
    CustomScanState node;
    DistinctCount **counters; /* for each column, or NULL */
    bool has_output;
} DistinctState;

static const CustomScan *plan_of(const DistinctState *state)
{
    return (const CustomScan *)state->node.ss.ps.plan;
}

static List *column_kinds(const DistinctState *state)
{
    return list_nth(plan_of(state)->custom_private, DISTINCT_KINDS);
}

static void begin_distinct(CustomScanState *node, EState *estate, int flags)
{
    DistinctState *state = (DistinctState *)node;
    List *kinds = column_kinds(state);
    int counters = 0;

    outerPlanState(node) = ExecInitNode(outerPlan(plan_of(state)), estate, flags);
    state->counters = palloc0(list_length(kinds) * sizeof(DistinctCount *));
    for (int i = 0; i < list_length(kinds); i++)
        counters += aggregate_is_distinct(list_nth_int(kinds, i));
    for (int i = 0; i < list_length(kinds); i++) {
        Expr *column = list_nth_node(TargetEntry, plan_of(state)->custom_scan_tlist, i)->expr;

        if (aggregate_is_distinct(list_nth_int(kinds, i)))
            state->counters[i] = distinct_count_create(
                castNode(Aggref, column), list_nth_int(kinds, i), work_mem / Max(counters, 1));
    }
}

/* Returns whether a row of the child had any input. */
static bool add_inputs(DistinctState *state, TupleTableSlot *row)
{
    bool found = false;

    slot_getallattrs(row);
    for (int i = 0; i < list_length(column_kinds(state)); i++) {
        if (state->counters[i] != NULL && !row->tts_isnull[i]) {
            distinct_count_add(state->counters[i], row->tts_values[i]);
            found = true;
        }
    }
    return found;
}

/* What an aggregate gives over no rows. */
static NullableDatum empty_result(DistinctState *state, AggregateKind kind)
{
    MemoryContext caller =
        MemoryContextSwitchTo(state->node.ss.ps.ps_ExprContext->ecxt_per_tuple_memory);
    Datum value = kind == AGGREGATE_SET ? PointerGetDatum(bitmap_empty()) : Int64GetDatum(0);

    MemoryContextSwitchTo(caller);
    return (NullableDatum){value, kind != AGGREGATE_SET && kind != AGGREGATE_COUNT};
}

static TupleTableSlot *next_group(ScanState *node)
{
    DistinctState *state = (DistinctState *)node;
    TupleTableSlot *slot = ExecClearTuple(node->ss_ScanTupleSlot);
    bool is_grouped = boolVal(list_nth(plan_of(state)->custom_private, DISTINCT_IS_GROUPED));
    List *kinds = column_kinds(state);
    TupleTableSlot *row;

    if (!is_grouped && state->has_output)
        return slot;
    do
        row = ExecProcNode(outerPlanState(node));
    while (!TupIsNull(row) && add_inputs(state, row));
    if (TupIsNull(row) && is_grouped)
        return slot;
    for (int i = 0; i < list_length(kinds); i++) {
        NullableDatum column;

        if (state->counters[i] != NULL)
            column = (NullableDatum){Int64GetDatum(distinct_count_finish(state->counters[i]))};
        else if (TupIsNull(row))
            column = empty_result(state, list_nth_int(kinds, i));
        else
            column = (NullableDatum){row->tts_values[i], row->tts_isnull[i]};
        slot->tts_values[i] = column.value;
        slot->tts_isnull[i] = column.isnull;
    }
    state->has_output = true;
    return ExecStoreVirtualTuple(slot);
}

/* Not ExecScan, which under EvalPlanQual would take this node for a join. */
static TupleTableSlot *execute_distinct(CustomScanState *node)
{
    ExprContext *context = node->ss.ps.ps_ExprContext;

    for (;;) {
        ResetExprContext(context);
        context->ecxt_scantuple = next_group(&node->ss);
        if (TupIsNull(context->ecxt_scantuple))
            return NULL;
        if (ExecQual(node->ss.ps.qual, context))
            return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo)
                                           : context->ecxt_scantuple;
        InstrCountFiltered1(node, 1);
    }
}

/* The counters are empty whenever a row is with the caller. */
static void rescan_distinct(CustomScanState *node)
{
    ((DistinctState *)node)->has_output = false;
    if (outerPlanState(node)->chgParam == NULL)
        ExecReScan(outerPlanState(node));
}

static void end_distinct(CustomScanState *node)
{
    ExecEndNode(outerPlanState(node));
}

static const CustomExecMethods exec_methods = {
    .CustomName = DISTINCT_SCAN_NAME,
    .BeginCustomScan = begin_distinct,
    .ExecCustomScan = execute_distinct,
    .EndCustomScan = end_distinct,
    .ReScanCustomScan = rescan_distinct,
};

static Node *create_state(CustomScan *plan)
{
    return scan_create_state(sizeof(DistinctState), &exec_methods);
}

const CustomScanMethods distinct_scan_methods = {.CustomName = DISTINCT_SCAN_NAME,
                                                 .CreateCustomScanState = create_state};
