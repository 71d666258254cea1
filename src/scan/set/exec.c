#include "scan/set/set_scan.h"

#include "access/tableam.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "bitmap/members.h"
#include "bloomfilter/probe.h"
#include "scan/page_filter.h"

typedef struct SetScan {
    CustomScanState base;
    PageFilter page_filter;
    ExprState *expression; /* of the set */
    ExprContext *run;      /* its per-tuple memory holds what lasts for one run */
    bool evaluated;
    NullableDatum set;
    FunctionCallInfo call; /* of the operator */
    int set_argument;
    MemberTests members;
    BloomRowType row;
} SetScan;

/* Evaluates the set at the first key of a run. A NULL set passes no key. */
static bool has_set(SetScan *scan, int count, bool *passes)
{
    NullableDatum *set = &scan->set;

    if (!scan->evaluated) {
        MemoryContext caller = MemoryContextSwitchTo(scan->run->ecxt_per_tuple_memory);

        set->value = ExecEvalExpr(scan->expression, scan->run, &set->isnull);
        /* The stored form is the faster to test. A variable's value is not worth a copy. */
        if (!set->isnull && VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(set->value)))
            set->value = PointerGetDatum(PG_DETOAST_DATUM(set->value));
        scan->members = member_tests_make(PG_INT64_MIN, PG_INT64_MAX, CurrentMemoryContext);
        scan->evaluated = true;
        MemoryContextSwitchTo(caller);
    }
    if (set->isnull)
        memset(passes, false, count);
    return !set->isnull;
}

static bool test_ids(ScanState *node, const Datum *ids, const bool *nulls, int count, bool *passes)
{
    SetScan *scan = (SetScan *)node;
    Bitmap set;

    if (!has_set(scan, count, passes))
        return true;
    bitmap_open(&set, scan->set.value, scan->call->flinfo, 0);
    member_tests_run(&scan->members, &set, ids, count, passes);
    return set.stored.bytes != NULL;
}

static bool test_keys(ScanState *node, const Datum *values, const bool *nulls, int count,
                      bool *passes)
{
    SetScan *scan = (SetScan *)node;
    FunctionCallInfo call = scan->call;

    if (!has_set(scan, count, passes))
        return true;
    call->args[scan->set_argument] = scan->set;
    if (count == 1 && !scan->page_filter.is_row) {
        call->args[1 - scan->set_argument] = (NullableDatum){values[0], false};
        passes[0] = DatumGetBool(FunctionCallInvoke(call));
    } else
        bloom_probe_many(call, scan->set_argument, scan->page_filter.is_row ? &scan->row : NULL,
                         values, nulls, count, passes);
    return !VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(scan->set.value)) ||
           stored_peek(scan->set.value, call->flinfo, 0) != NULL;
}

/* A subquery is a plan by now, which does not tell. */
static bool may_be_volatile(Node *condition)
{
    return contain_volatile_functions(condition) || contain_subplans(condition);
}

static void begin_set_scan(CustomScanState *node, EState *estate, int flags)
{
    SetScan *scan = (SetScan *)node;
    Scan *plan = (Scan *)node->ss.ps.plan;
    int position = linitial_int(((CustomScan *)plan)->custom_private);
    OpExpr *clause = list_nth(plan->plan.qual, position);
    List *earlier = list_truncate(list_copy(plan->plan.qual), position);
    FmgrInfo *function = palloc(sizeof(FmgrInfo));
    Membership test;
    ListCell *cell;

    if (!as_membership((Node *)clause, &test))
        elog(ERROR, "set scan has lost its condition");
    page_filter_prepare_node(&node->ss, list_copy_tail(plan->plan.qual, position + 1));
    scan->page_filter = (PageFilter){
        .node = &node->ss,
        .earlier = ExecInitQual(earlier, &node->ss.ps),
        .test = test.is_filter ? test_keys : test_ids,
        .only_by_rows = (flags & EXEC_FLAG_BACKWARD) != 0 || may_be_volatile((Node *)earlier) ||
                        (earlier != NIL && key_has_any_length(test.id))};
    foreach (cell, key_parts(test.id, &scan->page_filter.is_row)) {
        Node *part = lfirst(cell);

        scan->page_filter.columns[scan->page_filter.width++] = id_attribute(plan->scanrelid, part);
        if (scan->page_filter.is_row)
            bloom_key_add_field(&scan->row, exprType(part), exprCollation(part));
    }
    scan->expression = ExecInitExpr((Expr *)test.set, &node->ss.ps);
    scan->run = CreateExprContext(estate);
    scan->set_argument = test.set == lsecond(clause->args);
    fmgr_info(clause->opfuncid, function);
    fmgr_info_set_expr((Node *)clause, function);
    scan->call = palloc0(SizeForFunctionCallInfo(2));
    InitFunctionCallInfoData(*scan->call, function, 2, clause->inputcollid, NULL, NULL);
}

/* Frees the set at once, since every partition of a table has a scan of its own. */
static void end_run(SetScan *scan)
{
    ReScanExprContext(scan->run);
    scan->evaluated = false;
}

static TupleTableSlot *next_row(ScanState *state)
{
    SetScan *scan = (SetScan *)state;

    if (page_filter_next(&scan->page_filter))
        return state->ss_ScanTupleSlot;
    end_run(scan);
    return NULL;
}

/* Checks the new version of a row that another transaction has changed. */
static bool recheck_row(ScanState *state, TupleTableSlot *slot)
{
    return page_filter_passes(&((SetScan *)state)->page_filter, slot);
}

static TupleTableSlot *run_set_scan(CustomScanState *node)
{
    return ExecScan(&node->ss, next_row, recheck_row);
}

static void rescan_set_scan(CustomScanState *node)
{
    end_run((SetScan *)node);
    page_filter_restart(&((SetScan *)node)->page_filter);
    ExecScanReScan(&node->ss);
}

static void end_set_scan(CustomScanState *node)
{
    if (node->ss.ss_currentScanDesc != NULL)
        table_endscan(node->ss.ss_currentScanDesc);
}

static Size estimate_shared(CustomScanState *node, ParallelContext *parallel)
{
    return table_parallelscan_estimate(node->ss.ss_currentRelation, node->ss.ps.state->es_snapshot);
}

static void join_shared(CustomScanState *node, shm_toc *contents, void *shared)
{
    node->ss.ss_currentScanDesc = table_beginscan_parallel(node->ss.ss_currentRelation, shared);
}

static void start_shared(CustomScanState *node, ParallelContext *parallel, void *shared)
{
    table_parallelscan_initialize(node->ss.ss_currentRelation, shared,
                                  node->ss.ps.state->es_snapshot);
    join_shared(node, NULL, shared);
}

static void restart_shared(CustomScanState *node, ParallelContext *parallel, void *shared)
{
    table_parallelscan_reinitialize(node->ss.ss_currentRelation, shared);
}

static const CustomExecMethods exec_methods = {
    .CustomName = SET_SCAN_NAME,
    .BeginCustomScan = begin_set_scan,
    .ExecCustomScan = run_set_scan,
    .EndCustomScan = end_set_scan,
    .ReScanCustomScan = rescan_set_scan,
    .EstimateDSMCustomScan = estimate_shared,
    .InitializeDSMCustomScan = start_shared,
    .ReInitializeDSMCustomScan = restart_shared,
    .InitializeWorkerCustomScan = join_shared,
};

static Node *create_set_scan(CustomScan *plan)
{
    SetScan *scan = palloc0(sizeof(SetScan));

    NodeSetTag(scan, T_CustomScanState);
    scan->base.methods = &exec_methods;
    return (Node *)scan;
}

const CustomScanMethods set_scan_methods = {SET_SCAN_NAME, create_set_scan};
