/* The executor node of a Set Value. */
#include "base/compat.h"

#include "executor/executor.h"
#include "utils/ruleutils.h"

#include "planner/once.h"

#define ONCE_NAME "Set Value"

typedef struct SetValue {
    CustomScanState base;
    bool done;
} SetValue;

static void begin_value(CustomScanState *node, EState *estate, int flags)
{
    Assert(node->ss.ps.ps_ProjInfo != NULL);
}

/* The value is read in, since the table that a function took it from may be truncated. */
static TupleTableSlot *run_value(CustomScanState *node)
{
    ExprContext *context = node->ss.ps.ps_ExprContext;

    if (((SetValue *)node)->done) {
        ResetExprContext(context);
        return NULL;
    }
    ((SetValue *)node)->done = true;

    TupleTableSlot *row = ExecProject(node->ss.ps.ps_ProjInfo);
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

    if (!row->tts_isnull[0])
        row->tts_values[0] = PointerGetDatum(PG_DETOAST_DATUM(row->tts_values[0]));
    MemoryContextSwitchTo(caller);
    return row;
}

static void rewind_value(CustomScanState *node)
{
    ((SetValue *)node)->done = false;
}

/* VERBOSE shows the expression as the node's output. A constant here is a large one. */
static void explain_value(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    Plan *plan = node->ss.ps.plan;
    List *context = set_deparse_context_plan(explain->deparse_cxt, plan, ancestors);

    if (!explain->verbose && !IsA(once_expression(plan), Const))
        ExplainPropertyText("Set", deparse_expression(once_expression(plan), context, false, false),
                            explain);
}

static const CustomExecMethods exec_methods = {
    .CustomName = ONCE_NAME,
    .BeginCustomScan = begin_value,
    .ExecCustomScan = run_value,
    .EndCustomScan = rewind_value,
    .ReScanCustomScan = rewind_value,
    .ExplainCustomScan = explain_value,
};

static Node *create_value(CustomScan *plan)
{
    CustomScanState *state = (CustomScanState *)newNode(sizeof(SetValue), T_CustomScanState);

    state->methods = &exec_methods;
    return (Node *)state;
}

const CustomScanMethods once_methods = {ONCE_NAME, create_value};
