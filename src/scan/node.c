#include "scan/node.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/ruleutils.h"

#include "base/keep.h"
#include "base/stored.h"

Node *scan_create_state(Size size, const CustomExecMethods *methods)
{
    CustomScanState *state = (CustomScanState *)newNode(size, T_CustomScanState);

    state->methods = methods;
    return (Node *)state;
}

void scan_use_table_slot(ScanState *node, List *conditions)
{
    Relation table = node->ss_currentRelation;

    /* The executor has prepared for a virtual slot, which would have no system columns. */
    node->ps.subPlan = NIL;
    ExecInitScanTupleSlot(node->ps.state, node, RelationGetDescr(table),
                          table_slot_callbacks(table));
    ExecAssignScanProjectionInfo(node);
    node->ps.qual = ExecInitQual(conditions, &node->ps);
}

Relation scan_open_index(const ScanState *node, Oid index)
{
    Index table = ((Scan *)node->ps.plan)->scanrelid;

    return index_open(index, exec_rt_fetch(table, node->ps.state)->rellockmode);
}

void scan_explain_index(const ScanState *node, Relation index, List *conditions, List *ancestors,
                        ExplainState *explain)
{
    List *context = set_deparse_context_plan(explain->deparse_cxt, node->ps.plan, ancestors);
    const char *name = RelationGetRelationName(index);

    ExplainPropertyText("Index Name",
                        explain->format == EXPLAIN_FORMAT_TEXT ? quote_identifier(name) : name,
                        explain);
    if (conditions != NIL)
        ExplainPropertyText("Index Cond",
                            deparse_expression((Node *)make_ands_explicit(conditions), context,
                                               explain->verbose, false),
                            explain);
}

void scan_set_init(ScanSet *set, Node *expression, ScanState *node)
{
    *set = (ScanSet){.expression = ExecInitExpr((Expr *)expression, &node->ps),
                     .context = CreateExprContext(node->ps.state)};
}

void scan_set_evaluate(ScanSet *set)
{
    MemoryContext caller = MemoryContextSwitchTo(scan_set_memory(set));
    NullableDatum *datum = &set->datum;

    Assert(!set->evaluated);
    datum->value = ExecEvalExpr(set->expression, set->context, &datum->isnull);
    /* The stored form is faster to test, and cannot change while a cursor is reading it. */
    if (!datum->isnull && VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(datum->value)))
        datum->value = PointerGetDatum(PG_DETOAST_DATUM(datum->value));
    set->call_site = (FmgrInfo){.fn_mcxt = CurrentMemoryContext};
    /* No table can be truncated during a parallel query. */
    if (!datum->isnull && !IsInParallelMode() &&
        !keep_is_safe_in_query(set->context->ecxt_estate, datum->value)) {
        StoredValue stored;

        stored_open(&stored, datum->value, &set->call_site, 0);
        datum->value = PointerGetDatum(stored_whole(&stored));
    }
    set->evaluated = true;
    MemoryContextSwitchTo(caller);
}

bool scan_set_is_at_hand(const ScanSet *set)
{
    const Param *parameter = (Param *)set->expression->expr;

    if (!IsA(parameter, Param))
        return IsA(parameter, Const);
    return parameter->paramkind != PARAM_EXEC ||
           set->context->ecxt_param_exec_vals[parameter->paramid].execPlan == NULL;
}

void scan_set_reset(ScanSet *set)
{
    ReScanExprContext(set->context);
    set->evaluated = false;
}
