#include "bloomfilter/agg_call.h"

#include "access/parallel.h"
#include "catalog/pg_aggregate.h"
#include "executor/executor.h"
#include "executor/nodeAgg.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "bloomfilter/key.h"

/*
 * A window does not say which of its calls is running, but a final function's FmgrInfo lies in the
 * call's WindowStatePerAggData. This must follow the start of that struct in nodeWindowAgg.c.
 */
typedef struct WindowAggregate {
    Oid function_oids[3];
    FmgrInfo transfn, invtransfn, finalfn;
    int numFinalArgs;
    Datum initValue;
    bool initValueIsNull;
    Datum resultValue;
    bool resultValueIsNull;
    int16 type_lengths[3];
    bool types_by_value[3];
    int wfuncno;
} WindowAggregate;

static Oid transition_function(Oid aggregate)
{
    return GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggtransfn, ObjectIdGetDatum(aggregate));
}

/* citext arrives as text, by an implicit cast that only the aggregate's expression shows. */
static void check_cast(FunctionCallInfo fcinfo, Oid aggregate, Node *key)
{
    if (!IsA(key, RelabelType))
        return;

    RelabelType *cast = (RelabelType *)key;
    Oid type = exprType((Node *)cast->arg);

    if (cast->resulttype == TEXTOID && cast->relabelformat == COERCE_IMPLICIT_CAST &&
        type != TEXTOID && type != VARCHAROID &&
        transition_function(aggregate) == fcinfo->flinfo->fn_oid)
        bloom_key_type(type, InvalidOid);
}

/*
 * Checks every call in the plan node: a window does not tell which one is running, and calls that
 * differ only in whether their cast is implicit share a state.
 */
void bloom_agg_check_text_keys(FunctionCallInfo fcinfo)
{
    ListCell *cell;

    bloom_key_type(TEXTOID, PG_GET_COLLATION());
    if (IsA(fcinfo->context, AggState)) {
        foreach (cell, ((AggState *)fcinfo->context)->aggs) {
            Aggref *call = lfirst(cell);

            if (call->args != NIL)
                check_cast(fcinfo, call->aggfnoid,
                           (Node *)linitial_node(TargetEntry, call->args)->expr);
        }
    } else {
        foreach (cell, castNode(WindowAggState, fcinfo->context)->funcs) {
            WindowFunc *call = ((WindowFuncExprState *)lfirst(cell))->wfunc;

            if (call->args != NIL)
                check_cast(fcinfo, call->winfnoid, linitial(call->args));
        }
    }
}

/* The share of the query's relations that a node reads, or less. Partitionwise parts share none. */
static double share_of_relations(const PlanState *node)
{
    double all = Max(node->state->es_range_table_size, 1);

    while (node != NULL && !IsA(node, AppendState))
        node = outerPlanState(node);
    return (node != NULL ? ((const AppendState *)node)->as_nplans : 1) / all;
}

bool bloom_agg_is_partial(FunctionCallInfo fcinfo, float *share)
{
    const AggState *node = (AggState *)fcinfo->context;

    if (!IsA(node, AggState))
        return false;
    /* On Citus's workers, an aggregate of its own calls the function and sends the state on. */
    if (node->curpertrans != NULL && fcinfo->flinfo != &node->curpertrans->transfn)
        return true;
    if (!DO_AGGSPLIT_SKIPFINAL(node->aggsplit))
        return false;

    /* No worker knows their number, so the leader (-1) and they take 3 / (3 * 4), 3 / (4 * 5)... */
    double place = ParallelWorkerNumber + 4;

    *share = (float)(3 / (place * (place + 1)) * share_of_relations(&node->ss.ps));
    return true;
}

/* Follows a column of a node's input down to the partial aggregate that computes it; or NULL. */
static Aggref *find_partial_call(const Plan *plan, Expr *column)
{
    while (IsA(column, Var) && ((Var *)column)->varno == OUTER_VAR) {
        List *inputs = IsA(plan, Append)        ? ((Append *)plan)->appendplans
                       : IsA(plan, MergeAppend) ? ((MergeAppend *)plan)->mergeplans
                                                : NIL;

        plan = inputs != NIL ? linitial(inputs) : outerPlan(plan);
        if (plan == NULL)
            return NULL;
        column = get_tle_by_resno(plan->targetlist, ((Var *)column)->varattno)->expr;
    }
    return IsA(column, Aggref) ? (Aggref *)column : NULL;
}

/* The arguments of the call that a final function serves, whose aggregate it also gives. */
static List *call_arguments(FunctionCallInfo fcinfo, Oid *aggregate)
{
    List *arguments = NIL;
    ListCell *cell;

    if (IsA(fcinfo->context, WindowAggState)) {
        const WindowAggState *node = (WindowAggState *)fcinfo->context;
        const WindowAggregate *running =
            (WindowAggregate *)((char *)fcinfo->flinfo - offsetof(WindowAggregate, finalfn));

        Assert(running->function_oids[2] == fcinfo->flinfo->fn_oid);
        foreach (cell, node->funcs) {
            const WindowFuncExprState *call = lfirst(cell);

            if (call->wfuncno == running->wfuncno) {
                *aggregate = call->wfunc->winfnoid;
                return call->wfunc->args;
            }
        }
        return NIL;
    }

    const Aggref *call = AggGetAggref(fcinfo);

    if (call != NULL && DO_AGGSPLIT_COMBINE(call->aggsplit))
        call = find_partial_call(((PlanState *)fcinfo->context)->plan,
                                 linitial_node(TargetEntry, call->args)->expr);
    if (call == NULL)
        return NIL;
    *aggregate = call->aggfnoid;
    foreach (cell, call->args)
        if (!lfirst_node(TargetEntry, cell)->resjunk)
            arguments = lappend(arguments, lfirst_node(TargetEntry, cell)->expr);
    return arguments;
}

static void evaluate_without_row(FunctionCallInfo fcinfo, Node *argument, double *result)
{
    if (exprType(argument) != FLOAT8OID || contain_var_clause(argument) ||
        contain_subplans(argument))
        return;

    bool is_null;
    Datum value = ExecEvalExpr(ExecInitExpr((Expr *)argument, NULL),
                               ((PlanState *)fcinfo->context)->ps_ExprContext, &is_null);

    if (!is_null)
        *result = DatumGetFloat8(value);
}

void bloom_agg_requested_shape(FunctionCallInfo fcinfo, double *capacity, double *fpp)
{
    Oid aggregate = InvalidOid;
    List *arguments = AggCheckCallContext(fcinfo, NULL) ? call_arguments(fcinfo, &aggregate) : NIL;

    if (list_length(arguments) < 2)
        return;

    /* Citus's aggregates and those of users may end in the same final function. */
    const char *name = get_func_name(aggregate);

    if (strcmp(name, "bloom_agg") != 0 && strcmp(name, "counting_bloom_agg") != 0)
        return;
    evaluate_without_row(fcinfo, lsecond(arguments), capacity);
    if (list_length(arguments) > 2)
        evaluate_without_row(fcinfo, lthird(arguments), fpp);
}
