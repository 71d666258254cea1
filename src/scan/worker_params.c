#include "base/compat.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "catalog/namespace.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "planner/once.h"
#include "scan/worker_params.h"

static ExecutorRun_hook_type next_hook;

static bool is_in_temporary_table(Datum value, bool is_null, Oid type)
{
    varatt_external pointer;

    if (is_null || !OidIsValid(type) || get_typlen(type) != -1 ||
        !VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)))
        return false;
    VARATT_EXTERNAL_GET_POINTER(pointer, DatumGetPointer(value));
    return get_rel_persistence(pointer.va_toastrelid) == RELPERSISTENCE_TEMP;
}

/* The query's parameters as SerializeParamList would fetch them, with such values read in. */
static ParamListInfo fetch_parameters(ParamListInfo given)
{
    ParamListInfo fetched = makeParamList(given->numParams);
    bool changed = false;

    /* The other hooks stay, since the leader's expressions reach PL/pgSQL's variables by them. */
    memcpy(fetched, given, offsetof(ParamListInfoData, params));
    fetched->paramFetch = NULL;
    for (int i = 0; i < given->numParams; i++) {
        ParamExternData *param = &fetched->params[i];
        ParamExternData space;

        *param =
            given->paramFetch ? *given->paramFetch(given, i + 1, false, &space) : given->params[i];
        if (is_in_temporary_table(param->value, param->isnull, param->ptype)) {
            param->value = PointerGetDatum(PG_DETOAST_DATUM(param->value));
            changed = true;
        }
    }
    return changed ? fetched : given;
}

/* Stands in for ExecProcNodeInstr at the top of an InitPlan, which keeps a copy of the row. */
static TupleTableSlot *fetch_row(PlanState *node)
{
    if (node->instrument != NULL)
        InstrStartNode(node->instrument);

    TupleTableSlot *slot = node->ExecProcNodeReal(node);

    if (node->instrument != NULL)
        InstrStopNode(node->instrument, TupIsNull(slot) ? 0 : 1);
    for (int i = 0; !TupIsNull(slot) && i < slot->tts_tupleDescriptor->natts; i++) {
        TupleDesc columns = slot->tts_tupleDescriptor;
        bool is_null;
        Datum value = slot_getattr(slot, i + 1, &is_null);

        if (is_in_temporary_table(value, is_null, TupleDescAttr(columns, i)->atttypid)) {
            slot_getallattrs(slot);
            ExecForceStoreHeapTuple(
                toast_build_flattened_tuple(columns, slot->tts_values, slot->tts_isnull), slot,
                true);
        }
    }
    return slot;
}

typedef struct InitPlans {
    List *states;
    Bitmapset *sent; /* the parameters that go to workers */
    List *gathers;
} InitPlans;

/* The parameters that a Gather or a Gather Merge evaluates before its workers start. */
static Bitmapset **sent_by(Plan *plan)
{
    return IsA(plan, Gather) ? &((Gather *)plan)->initParam : &((GatherMerge *)plan)->initParam;
}

static bool collect_init_plans(PlanState *node, InitPlans *found)
{
    found->states = list_concat(found->states, node->initPlan);
    if (IsA(node->plan, Gather) || IsA(node->plan, GatherMerge)) {
        found->sent = bms_add_members(found->sent, *sent_by(node->plan));
        found->gathers = lappend(found->gathers, node);
    }
    return planstate_tree_walker(node, collect_init_plans, found);
}

/* Puts an InitPlan below a Gather, in a copy of the plan, since that may be cached. */
static void leave_to_workers(PlanState *gather, SubPlanState *value)
{
    PlanState *input = outerPlanState(gather);
    Plan *copy = copyObjectImpl(gather->plan);
    Bitmapset **sent = sent_by(copy);

    *sent = bms_del_member(*sent, linitial_int(value->subplan->setParam));
    *sent = bms_add_members(*sent, value->planstate->plan->extParam);
    outerPlan(copy)->initPlan = lappend(outerPlan(copy)->initPlan, value->subplan);
    gather->plan = copy;
    input->plan = outerPlan(copy);
    input->initPlan = lappend(input->initPlan, value);
}

/* A Gather would work out a hoisted set even if no row needs it. So each process does, on demand.
 */
static void defer_sets(QueryDesc *query)
{
    InitPlans found = {0};
    ListCell *value_cell;
    ListCell *cell;

    collect_init_plans(query->planstate, &found);
    foreach (value_cell, found.states) {
        SubPlanState *value = lfirst(value_cell);
        Node *set = once_expression(value->planstate->plan);

        if (set == NULL || IsA(set, Const) || IsA(set, Param) ||
            !value->planstate->plan->parallel_safe)
            continue;
        foreach (cell, found.gathers)
            if (bms_overlap_list(*sent_by(((PlanState *)lfirst(cell))->plan),
                                 value->subplan->setParam))
                leave_to_workers(lfirst(cell), value);
    }
}

static void prepare_parameters(QueryDesc *query)
{
    EState *estate = query->estate;
    InitPlans found = {0};
    ListCell *cell;

    if (estate->es_param_list_info != NULL)
        estate->es_param_list_info = fetch_parameters(estate->es_param_list_info);
    collect_init_plans(query->planstate, &found);
    foreach (cell, found.states) {
        SubPlanState *state = lfirst(cell);

        if (bms_overlap_list(found.sent, state->subplan->setParam))
            state->planstate->ExecProcNode = fetch_row;
    }
}

/* An earlier hook would miss a connection's first query, which may load us as it starts. */
static void run_query(COMPAT_EXECUTOR_RUN_PARAMETERS)
{
    if (query->plannedstmt->parallelModeNeeded) {
        MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
        Oid schema;
        Oid toast_schema;

        defer_sets(query);
        GetTempNamespaceState(&schema, &toast_schema);
        if (OidIsValid(schema))
            prepare_parameters(query);
        MemoryContextSwitchTo(caller);
    }
    (next_hook != NULL ? next_hook : standard_ExecutorRun)(COMPAT_EXECUTOR_RUN_ARGUMENTS);
}

void worker_params_init(void)
{
    next_hook = ExecutorRun_hook;
    ExecutorRun_hook = run_query;
}
