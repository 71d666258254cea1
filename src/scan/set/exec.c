#include "scan/set/set_scan.h"

#include "access/tableam.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

#include "bitmap/members.h"
#include "bloomfilter/probe.h"
#include "scan/node.h"
#include "scan/page_filter.h"

typedef struct SetScan {
    CustomScanState base;
    PageFilter page_filter;
    ScanSet set;
    FunctionCallInfo call; /* of the operator */
    int set_argument;
    MemberTests members;
    BloomRowType row;
} SetScan;

/* Evaluates the set at the first key. A NULL set passes no key. */
static bool has_set(SetScan *scan, int count, bool *passes)
{
    if (!scan->set.evaluated) {
        scan_set_evaluate(&scan->set);
        scan->members = member_tests_make(PG_INT64_MIN, PG_INT64_MAX, scan_set_memory(&scan->set));
    }
    if (scan->set.datum.isnull)
        memset(passes, false, count);
    return !scan->set.datum.isnull;
}

/* The PageFilterTest for a bitmap. */
static bool test_ids(ScanState *node, const Datum *ids, const bool *nulls, int count, bool *passes)
{
    SetScan *scan = (SetScan *)node;
    Bitmap set;

    if (!has_set(scan, count, passes))
        return true;
    bitmap_open(&set, scan->set.datum.value, scan->call->flinfo, 0);
    member_tests_run(&scan->members, &set, ids, count, passes);
    return set.stored.bytes != NULL;
}

/* The PageFilterTest for a Bloom filter. */
static bool test_keys(ScanState *node, const Datum *values, const bool *nulls, int count,
                      bool *passes)
{
    SetScan *scan = (SetScan *)node;
    FunctionCallInfo call = scan->call;

    if (!has_set(scan, count, passes))
        return true;
    call->args[scan->set_argument] = scan->set.datum;
    if (count == 1 && !scan->page_filter.is_row) {
        call->args[1 - scan->set_argument] = (NullableDatum){values[0], false};
        passes[0] = DatumGetBool(FunctionCallInvoke(call));
    } else
        bloom_probe_many(call, scan->set_argument, scan->page_filter.is_row ? &scan->row : NULL,
                         values, nulls, count, passes);
    return !VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(scan->set.datum.value)) ||
           stored_peek(scan->set.datum.value, call->flinfo, 0) != NULL;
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
    MembershipTest test;
    ListCell *cell;

    if (!membership_match((Node *)clause, &test))
        elog(ERROR, "set scan has lost its condition");
    scan_use_table_slot(&node->ss, list_copy_tail(plan->plan.qual, position + 1));
    scan->page_filter = (PageFilter){
        .node = &node->ss,
        .earlier = ExecInitQual(earlier, &node->ss.ps),
        .test = test.is_filter ? test_keys : test_ids,
        .rows_only = (flags & EXEC_FLAG_BACKWARD) != 0 || may_be_volatile((Node *)earlier) ||
                     (earlier != NIL && membership_key_is_varlena(test.id))};
    foreach (cell, membership_key_parts(test.id, &scan->page_filter.is_row)) {
        Node *part = lfirst(cell);

        scan->page_filter.columns[scan->page_filter.width++] =
            scan_column_of(plan->scanrelid, part);
        if (scan->page_filter.is_row)
            bloom_key_add_field(&scan->row, exprType(part), exprCollation(part));
    }
    scan_set_init(&scan->set, test.set, &node->ss);
    scan->set_argument = test.set == lsecond(clause->args);
    fmgr_info(clause->opfuncid, function);
    fmgr_info_set_expr((Node *)clause, function);
    scan->call = palloc0(SizeForFunctionCallInfo(2));
    InitFunctionCallInfoData(*scan->call, function, 2, clause->inputcollid, NULL, NULL);
}

static TupleTableSlot *next_row(ScanState *state)
{
    SetScan *scan = (SetScan *)state;

    if (page_filter_next(&scan->page_filter))
        return state->ss_ScanTupleSlot;
    scan_set_reset(&scan->set);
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
    scan_set_reset(&((SetScan *)node)->set);
    page_filter_restart(&((SetScan *)node)->page_filter);
    ExecScanReScan(&node->ss);
}

static void end_set_scan(CustomScanState *node)
{
    page_filter_end(&((SetScan *)node)->page_filter);
}

static Size estimate_parallel(CustomScanState *node, ParallelContext *parallel)
{
    return table_parallelscan_estimate(node->ss.ss_currentRelation, node->ss.ps.state->es_snapshot);
}

static void join_parallel(CustomScanState *node, shm_toc *contents, void *shared)
{
    node->ss.ss_currentScanDesc = table_beginscan_parallel(node->ss.ss_currentRelation, shared);
}

static void start_parallel(CustomScanState *node, ParallelContext *parallel, void *shared)
{
    table_parallelscan_initialize(node->ss.ss_currentRelation, shared,
                                  node->ss.ps.state->es_snapshot);
    join_parallel(node, NULL, shared);
}

static void restart_parallel(CustomScanState *node, ParallelContext *parallel, void *shared)
{
    table_parallelscan_reinitialize(node->ss.ss_currentRelation, shared);
}

static const CustomExecMethods exec_methods = {
    .CustomName = SET_SCAN_NAME,
    .BeginCustomScan = begin_set_scan,
    .ExecCustomScan = run_set_scan,
    .EndCustomScan = end_set_scan,
    .ReScanCustomScan = rescan_set_scan,
    .EstimateDSMCustomScan = estimate_parallel,
    .InitializeDSMCustomScan = start_parallel,
    .ReInitializeDSMCustomScan = restart_parallel,
    .InitializeWorkerCustomScan = join_parallel,
};

static Node *create_set_scan(CustomScan *plan)
{
    return scan_create_state(sizeof(SetScan), &exec_methods);
}

const CustomScanMethods set_scan_methods = {SET_SCAN_NAME, create_set_scan};
