#include "scan/choice/choice.h"

#include "scan/node.h"

typedef struct ChoiceScan {
    CustomScanState base;
    ExprState *set;
    FmgrInfo call_site;
    PlanState *chosen; /* since the last rescan, or NULL */
} ChoiceScan;

static int most_members(const CustomScanState *node)
{
    return linitial_int(((CustomScan *)node->ss.ps.plan)->custom_private);
}

static void begin_choice(CustomScanState *node, EState *estate, int flags)
{
    ChoiceScan *scan = (ChoiceScan *)node;
    CustomScan *plan = (CustomScan *)node->ss.ps.plan;
    ListCell *cell;

    scan->set = ExecInitExpr(linitial(plan->custom_exprs), &node->ss.ps);
    scan->call_site.fn_mcxt = CurrentMemoryContext;
    foreach (cell, plan->custom_plans)
        node->custom_ps = lappend(node->custom_ps, ExecInitNode(lfirst(cell), estate, flags));
}

static PlanState *choose(ChoiceScan *scan)
{
    ExprContext *context = scan->base.ss.ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    bool is_null;
    Datum datum = ExecEvalExpr(scan->set, context, &is_null);
    Bitmap set;

    if (!is_null)
        bitmap_open(&set, datum, &scan->call_site, 0);
    MemoryContextSwitchTo(caller);
    return list_nth(scan->base.custom_ps, !is_null && set.count > most_members(&scan->base));
}

static TupleTableSlot *run_choice(CustomScanState *node)
{
    ChoiceScan *scan = (ChoiceScan *)node;
    TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
    int width = slot->tts_tupleDescriptor->natts;

    ResetExprContext(node->ss.ps.ps_ExprContext);
    if (scan->chosen == NULL)
        scan->chosen = choose(scan);

    TupleTableSlot *row = ExecProcNode(scan->chosen);

    if (TupIsNull(row))
        return NULL;
    /* The nodes above have been prepared for a virtual slot. */
    ExecClearTuple(slot);
    slot_getsomeattrs(row, width);
    for (int i = 0; i < width; i++) {
        slot->tts_values[i] = row->tts_values[i];
        slot->tts_isnull[i] = row->tts_isnull[i];
    }
    node->ss.ps.ps_ExprContext->ecxt_scantuple = ExecStoreVirtualTuple(slot);
    return node->ss.ps.ps_ProjInfo != NULL ? ExecProject(node->ss.ps.ps_ProjInfo) : slot;
}

/* Must follow ExecReScanAppend. */
static void rescan_choice(CustomScanState *node)
{
    ListCell *cell;

    ((ChoiceScan *)node)->chosen = NULL;
    foreach (cell, node->custom_ps) {
        PlanState *child = lfirst(cell);

        if (node->ss.ps.chgParam != NULL)
            UpdateChangedParamSet(child, node->ss.ps.chgParam);
        if (child->chgParam == NULL)
            ExecReScan(child);
    }
}

static void end_choice(CustomScanState *node)
{
    ListCell *cell;

    foreach (cell, node->custom_ps)
        ExecEndNode(lfirst(cell));
}

static void explain_choice(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    if (explain->costs)
        ExplainPropertyInteger("Lookup Up To", "members", most_members(node), explain);
}

static const CustomExecMethods exec_methods = {
    .CustomName = CHOICE_NAME,
    .BeginCustomScan = begin_choice,
    .ExecCustomScan = run_choice,
    .EndCustomScan = end_choice,
    .ReScanCustomScan = rescan_choice,
    .ExplainCustomScan = explain_choice,
};

static Node *create_choice(CustomScan *plan)
{
    return scan_create_state(sizeof(ChoiceScan), &exec_methods);
}

const CustomScanMethods choice_scan_methods = {CHOICE_NAME, create_choice};
