#include "scan/set/set_scan.h"

#include "access/tableam.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/lsyscache.h"

#include "bitmap/members.h"
#include "bloomfilter/probe.h"
#include "scan/node.h"
#include "scan/page_filter.h"
#include "scan/partition.h"
#include "scan/set/memo.h"

typedef struct KeyTest {
    PageTest page_test; /* first, so that the filter's list is of these */
    PageFilter *page_filter;
    ScanSet set;
    FunctionCallInfo call; /* of the operator */
    int set_argument;
    MemberTests members;
    BloomRowType row;
    ProbeMemo memo;
    bool key_is_by_value;
    bool may_end_scan; /* by its partition's bounds */
} KeyTest;

typedef struct SetScan {
    CustomScanState base;
    PageFilter page_filter;
    bool has_started;
} SetScan;

/* Evaluates the set at the first key, and ends the scan if no row of the table can pass. */
static bool has_set(KeyTest *test)
{
    ScanState *node = test->page_filter->node;

    if (test->set.evaluated)
        return !test->set.datum.isnull;
    scan_set_evaluate(&test->set);
    test->memo = (ProbeMemo){0};
    test->members = member_tests_make(PG_INT64_MIN, PG_INT64_MAX, scan_set_memory(&test->set));
    if (!test->set.datum.isnull && test->may_end_scan) {
        MemoryContext caller = MemoryContextSwitchTo(scan_set_memory(&test->set));
        Bitmap set;

        bitmap_open(&set, test->set.datum.value, test->call->flinfo, 0);
        MemoryContextSwitchTo(caller);
        test->page_filter->is_done |= partition_excludes_set(
            node->ss_currentRelation, test->page_test.columns[0], &set, node->ps.ps_ExprContext);
    }
    return !test->set.datum.isnull;
}

/* The test by a bitmap. */
static bool test_ids(void *owner, const Datum *ids, const bool *nulls, int count, bool *passes)
{
    KeyTest *test = owner;
    Bitmap set;

    if (!has_set(test)) {
        memset(passes, false, count);
        return true;
    }
    bitmap_open(&set, test->set.datum.value, test->call->flinfo, 0);
    member_tests_run(&test->members, &set, ids, count, passes);
    return set.stored.bytes != NULL;
}

/* The test by a Bloom filter. */
static bool test_keys(void *owner, const Datum *values, const bool *nulls, int count, bool *passes)
{
    KeyTest *test = owner;
    FunctionCallInfo call = test->call;

    if (!has_set(test)) {
        memset(passes, false, count);
        return true;
    }
    call->args[test->set_argument] = test->set.datum;
    if (test->key_is_by_value && test->page_test.by_pages)
        probe_memo_run(&test->memo, scan_set_memory(&test->set), call, test->set_argument, values,
                       count, passes);
    else if (count == 1 && !test->page_test.is_row) {
        call->args[1 - test->set_argument] = (NullableDatum){values[0], false};
        passes[0] = DatumGetBool(FunctionCallInvoke(call));
    } else
        bloom_probe_many(call, test->set_argument, test->page_test.is_row ? &test->row : NULL,
                         values, nulls, count, passes);
    return !VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(test->set.datum.value)) ||
           stored_peek(test->set.datum.value, call->flinfo, 0) != NULL;
}

/* A subquery is a plan by now, which does not tell. */
static bool may_be_volatile(Node *condition)
{
    return contain_volatile_functions(condition) || contain_subplans(condition);
}

/* `before` are all the conditions ahead of the clause, and `earlier` those since the last test. */
static void add_test(SetScan *scan, OpExpr *clause, List *before, List *earlier, int flags)
{
    ScanState *node = &scan->base.ss;
    KeyTest *test = palloc0(sizeof(KeyTest));
    PageTest *page_test = &test->page_test;
    FmgrInfo *function = palloc(sizeof(FmgrInfo));
    bool sees_every_row = may_be_volatile((Node *)before);
    MembershipTest match;
    ListCell *cell;

    if (!membership_match((Node *)clause, &match))
        elog(ERROR, "set scan has lost its condition");
    *page_test = (PageTest){.earlier = ExecInitQual(earlier, &node->ps),
                            .run = match.is_filter ? test_keys : test_ids,
                            .owner = test,
                            .rows_only = (flags & EXEC_FLAG_BACKWARD) != 0 || sees_every_row ||
                                         (before != NIL && membership_key_is_varlena(match.id))};
    foreach (cell, membership_key_parts(match.id, &page_test->is_row)) {
        Node *part = lfirst(cell);

        page_test->columns[page_test->width++] =
            scan_column_of(((Scan *)node->ps.plan)->scanrelid, part);
        if (page_test->is_row)
            bloom_key_add_field(&test->row, exprType(part), exprCollation(part));
    }
    test->key_is_by_value = get_typbyval(exprType(match.id));
    test->page_filter = &scan->page_filter;
    test->may_end_scan = !match.is_filter && node->ss_currentRelation->rd_rel->relispartition;
    scan_set_init(&test->set, match.set, node);
    test->set_argument = match.set == lsecond(clause->args);
    fmgr_info(clause->opfuncid, function);
    fmgr_info_set_expr((Node *)clause, function);
    test->call = palloc0(SizeForFunctionCallInfo(2));
    InitFunctionCallInfoData(*test->call, function, 2, clause->inputcollid, NULL, NULL);
    page_filter_add(&scan->page_filter, page_test);
}

static void begin_set_scan(CustomScanState *node, EState *estate, int flags)
{
    SetScan *scan = (SetScan *)node;
    List *conditions = node->ss.ps.plan->qual;
    List *positions = ((CustomScan *)node->ss.ps.plan)->custom_private;
    int next = 0;
    ListCell *cell;

    scan_use_table_slot(&node->ss, list_copy_tail(conditions, llast_int(positions) + 1));
    scan->page_filter.node = &node->ss;
    foreach (cell, positions) {
        List *before = list_truncate(list_copy(conditions), lfirst_int(cell));

        add_test(scan, list_nth(conditions, lfirst_int(cell)), before, list_copy_tail(before, next),
                 flags);
        next = lfirst_int(cell) + 1;
    }
}

PageFilter *set_scan_page_filter(PlanState *node)
{
    Assert(set_scan_is_plan(node->plan));
    return &((SetScan *)node)->page_filter;
}

static void reset_sets(SetScan *scan)
{
    ListCell *cell;

    foreach (cell, scan->page_filter.tests)
        scan_set_reset(&((KeyTest *)lfirst(cell))->set);
}

/* A set that another partition has worked out may rule this one out before a page is read. */
static void start_scan(SetScan *scan)
{
    ListCell *cell;

    scan->has_started = true;
    foreach (cell, scan->page_filter.tests) {
        KeyTest *test = lfirst(cell);

        if (test->may_end_scan && scan_set_is_at_hand(&test->set))
            has_set(test);
    }
}

static TupleTableSlot *next_row(ScanState *state)
{
    SetScan *scan = (SetScan *)state;

    if (!scan->has_started)
        start_scan(scan);
    if (page_filter_next(&scan->page_filter))
        return state->ss_ScanTupleSlot;
    reset_sets(scan);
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
    reset_sets((SetScan *)node);
    ((SetScan *)node)->has_started = false;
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
