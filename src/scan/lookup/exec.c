/*
 * The executor node of a look-up.
 *
 * The first rows are fetched as the index gives them, for the sake of LIMIT. Unless an order is
 * promised, later ones are fetched in growing batches, each in the order of the table. After every
 * batch the scan may leave the greater ids to one pass over the table.
 */
#include "scan/lookup/lookup.h"

#include "access/tableam.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/lsyscache.h"

#include "base/radix_sort.h"
#include "bitmap/members.h"
#include "bitmap/query.h"
#include "index/visible.h"
#include "planner/statistics.h"
#include "scan/lookup/cursor.h"
#include "scan/node.h"
#include "scan/page_filter.h"
#include "scan/partition.h"

#define FIRST_BATCH 1024

/* The rows after which the table is first considered. A partition may have few in all. */
#define FIRST_REVIEW 64

/* For a table that has never been analyzed. */
#define ROWS_PER_PAGE 100

/* The index gets this share of the work of a table scan before it is judged. */
#define TRIAL_SHARE (1.0 / 64)

typedef enum LookupPhase {
    PHASE_START,
    PHASE_INDEX,
    PHASE_TABLE,
    PHASE_DONE,
} LookupPhase;

typedef struct LookupScan {
    CustomScanState base;
    LookupPhase phase;
    bool ordered;
    bool index_only;

    ScanSet operand;
    ExprState *id;
    AttrNumber id_column; /* or 0 */
    List *key_columns;    /* the two sides of each other index condition */
    List *key_values;
    Bitmap set; /* the operand, opened */

    Relation index;
    LookupCursor cursor;
    double rows;        /* entries found so far */
    double next_review; /* the value of `rows` at which to consider the table again */
    double fetch_work;
    BlockNumber last_page;
    int64 *batch; /* of row ids, as block << 16 | offset */
    Size batch_limit;
    Size batch_count;
    Size batch_next;
    Size streamed; /* rows fetched before the first batch */

    PageFilter page_filter;
    PageTest page_test;
    MemberTests members;
    int64 table_scans;
    bool switches_to_table;
    IdRange table_ids; /* those that are left to the table */
} LookupScan;

static int option(const LookupScan *scan, LookupOption which)
{
    return list_nth_int(lthird(((CustomScan *)scan->base.ss.ps.plan)->custom_private), which);
}

/* Makes the scan keys, as ExecIndexBuildScanKeys would. */
static void open_cursor(LookupScan *scan)
{
    ScanState *state = &scan->base.ss;
    CustomScan *plan = (CustomScan *)state->ps.plan;
    List *columns = lsecond(plan->custom_private);
    ScanKey keys = palloc((list_length(columns) + 1) * sizeof(ScanKeyData));

    for (int i = 0; i < list_length(columns); i++) {
        OpExpr *condition = list_nth(plan->custom_exprs, i + 1);
        int column = list_nth_int(columns, i);
        int strategy;
        Oid left;
        Oid right;

        get_op_opfamily_properties(condition->opno, scan->index->rd_opfamily[column], false,
                                   &strategy, &left, &right);
        ScanKeyEntryInitialize(&keys[i], 0, (AttrNumber)(column + 1), strategy, right,
                               condition->inputcollid, condition->opfuncid, 0);
    }
    lookup_cursor_open(&scan->cursor, state->ss_currentRelation, scan->index,
                       state->ps.state->es_snapshot, option(scan, LOOKUP_COLUMN),
                       option(scan, LOOKUP_ORDER), keys, list_length(columns));
}

/* The test of the table's rows, which leaves out the ids that the index has served. */
static bool test_table_ids(void *node, const Datum *ids, const bool *nulls, int count, bool *passes)
{
    LookupScan *scan = node;

    member_tests_run(&scan->members, &scan->set, ids, count, passes);
    for (int i = 0; i < count; i++)
        passes[i] &= DatumGetInt64(ids[i]) >= scan->table_ids.first;
    return true;
}

static void begin_lookup(CustomScanState *node, EState *estate, int flags)
{
    LookupScan *scan = (LookupScan *)node;
    PlanState *state = &node->ss.ps;
    CustomScan *plan = (CustomScan *)state->plan;
    MembershipTest test;
    ListCell *cell;

    scan->index = scan_open_index(&node->ss, linitial_oid(linitial(plan->custom_private)));
    scan_use_table_slot(&node->ss, plan->scan.plan.qual);
    if (!membership_match(linitial(plan->custom_exprs), &test))
        elog(ERROR, "bitmap look-up has lost its condition");
    scan_set_init(&scan->operand, test.set, &node->ss);
    scan->id = ExecInitExpr((Expr *)test.id, state);
    /* Each part once: of two states of a hashed subquery, only one would see a parameter change. */
    for_each_from (cell, plan->custom_exprs, 1) {
        List *sides = lfirst_node(OpExpr, cell)->args;

        scan->key_columns = lappend(scan->key_columns, ExecInitExpr(linitial(sides), state));
        scan->key_values = lappend(scan->key_values, ExecInitExpr(lsecond(sides), state));
    }
    scan->id_column = scan_column_of(plan->scan.scanrelid, test.id);
    scan->page_test = (PageTest){.width = 1,
                                 .columns = {(AttrNumber)option(scan, LOOKUP_ATTRIBUTE)},
                                 .rows_only = !visible_supports(node->ss.ss_currentRelation),
                                 .run = test_table_ids,
                                 .owner = scan};
    scan->page_filter.node = &node->ss;
    page_filter_add(&scan->page_filter, &scan->page_test);
    scan->ordered = option(scan, LOOKUP_ORDER) != NoMovementScanDirection;
    scan->index_only = option(scan, LOOKUP_INDEX_ONLY);
}

/* The scan key of one of the other index conditions. */
static ScanKey condition_key(const LookupScan *scan, int condition)
{
    return &scan->cursor.keys[condition + (condition >= scan->cursor.id_key)];
}

/* Checks a row that did not come from the index against the keys that the index was given. */
static bool passes_keys(LookupScan *scan, TupleTableSlot *slot)
{
    ExprContext *context = scan->base.ss.ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    bool passes = true;

    context->ecxt_scantuple = slot;
    for (int i = 0; passes && i < list_length(scan->key_columns); i++) {
        ScanKey key = condition_key(scan, i);
        bool is_null;
        Datum value = ExecEvalExpr(list_nth(scan->key_columns, i), context, &is_null);

        passes = !is_null && DatumGetBool(FunctionCall2Coll(&key->sk_func, key->sk_collation, value,
                                                            key->sk_argument));
    }
    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
    return passes;
}

/* Evaluates the set and the other keys; false if no row can match. */
static bool evaluate_keys(LookupScan *scan)
{
    ScanState *node = &scan->base.ss;
    bool is_null;
    ListCell *cell;

    if (!scan_set_is_at_hand(&scan->operand) &&
        RelationGetNumberOfBlocks(node->ss_currentRelation) == 0)
        return false;
    scan_set_evaluate(&scan->operand);
    if (scan->operand.datum.isnull)
        return false;
    bitmap_open(&scan->set, scan->operand.datum.value, &scan->operand.call_site, 0);
    if (partition_excludes_set(node->ss_currentRelation, scan->id_column, &scan->set,
                               node->ps.ps_ExprContext))
        return false;
    foreach (cell, scan->key_values) {
        Datum value = ExecEvalExpr(lfirst(cell), scan->operand.context, &is_null);

        if (is_null)
            return false;
        condition_key(scan, foreach_current_index(cell))->sk_argument = value;
    }
    return scan->set.count > 0;
}

static void start_table(LookupScan *scan)
{
    MemoryContext caller = MemoryContextSwitchTo(scan_set_memory(&scan->operand));

    Assert(!scan->ordered && scan->page_test.columns[0] > 0);
    if (scan->batch != NULL)
        pfree(scan->batch);
    /* The table's ids come in any order, so slices will not do. */
    bitmap_open_flat(&scan->set, (const FlatBitmap *)stored_whole(&scan->set.stored));
    scan->members =
        member_tests_make(scan->table_ids.first, scan->table_ids.last, CurrentMemoryContext);
    MemoryContextSwitchTo(caller);
    page_filter_restart(&scan->page_filter);
    scan->page_filter.by_pages = scan->page_test.by_pages = !scan->page_test.rows_only;
    scan->table_scans++;
    scan->phase = PHASE_TABLE;
}

static void start_scan(LookupScan *scan)
{
    if (scan->cursor.scan == NULL)
        open_cursor(scan);

    MemoryContext caller = MemoryContextSwitchTo(scan_set_memory(&scan->operand));
    bool any = evaluate_keys(scan);

    MemoryContextSwitchTo(caller);
    scan->switches_to_table = false;
    scan->rows = scan->fetch_work = 0;
    scan->next_review = FIRST_REVIEW;
    scan->batch = NULL;
    scan->batch_limit = FIRST_BATCH;
    scan->batch_count = scan->batch_next = scan->streamed = 0;
    scan->phase = any ? PHASE_INDEX : PHASE_DONE;
    if (any)
        lookup_cursor_start(&scan->cursor, &scan->set);
}

/* Of one pass over the table as it is now. */
static double work_of_table(Relation table)
{
    Form_pg_class known = table->rd_rel;
    double rows_per_page = known->relpages > 0 && known->reltuples > 0
                               ? (double)known->reltuples / known->relpages
                               : ROWS_PER_PAGE;

    return RelationGetNumberOfBlocks(table) *
           (SCAN_WORK_PAGE + rows_per_page * SCAN_WORK_TABLE_ROW);
}

/* Judges by the work that the members so far have taken whether the rest would take too much. */
static void consider_table(LookupScan *scan)
{
    LookupCursor *cursor = &scan->cursor;
    double work = cursor->work + scan->fetch_work;

    scan->next_review = 2 * scan->rows;
    if (scan->page_test.columns[0] == 0 || scan->switches_to_table || cursor->count == 0)
        return;

    double table_work = work_of_table(scan->base.ss.ss_currentRelation);
    int64 least;
    int64 greatest;

    if (work < table_work * TRIAL_SHARE)
        return;
    lookup_cursor_bounds(cursor, &least, &greatest);

    double done =
        Max((double)bitmap_count_between(&scan->set, least, lookup_cursor_current(cursor)), 1);
    double left =
        (double)bitmap_count_between(&scan->set, lookup_cursor_current(cursor), greatest) - 1;
    double rows_per_member = scan->rows / done;

    /* The first ids may have far more rows than the rest. */
    if (work < table_work / 2)
        rows_per_member = Min(rows_per_member, option(scan, LOOKUP_ROWS_PER_ID));
    if (left > 0 && work / scan->rows * rows_per_member * left > table_work) {
        scan->switches_to_table = true;
        scan->table_ids = (IdRange){lookup_cursor_current(cursor) + 1, greatest};
        lookup_cursor_stop_after_current(cursor);
    }
}

/* Takes the entry's row from the index if its page is all-visible. It must follow IndexOnlyNext. */
static bool read_from_index(LookupScan *scan, TupleTableSlot *slot)
{
    IndexScanDesc entries = scan->cursor.scan;
    BlockNumber block = ItemPointerGetBlockNumber(&entries->xs_heaptid);

    if (!lookup_cursor_all_visible(&scan->cursor))
        return false;
    PredicateLockPage(entries->heapRelation, block, entries->xs_snapshot);
    ExecClearTuple(slot);
    memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
    for (int i = 0; i < entries->xs_itupdesc->natts; i++) {
        int at = scan->index->rd_index->indkey.values[i] - 1;

        if (at >= 0 && TupleDescAttr(entries->xs_itupdesc, i)->atttypid ==
                           TupleDescAttr(slot->tts_tupleDescriptor, at)->atttypid)
            slot->tts_values[at] =
                index_getattr(entries->xs_itup, i + 1, entries->xs_itupdesc, &slot->tts_isnull[at]);
    }
    slot->tts_tid = entries->xs_heaptid;
    slot->tts_tableOid = RelationGetRelid(entries->heapRelation);
    ExecStoreVirtualTuple(slot);
    return true;
}

/* Lets the next batch be larger, within work_mem: sorting it takes as much memory again. */
static void grow_batch(LookupScan *scan)
{
    Size most = Min((Size)work_mem * 1024 / 2, MaxAllocSize) / sizeof(int64);

    scan->batch_limit = Min(4 * scan->batch_limit, most);
}

/* Collects the next row ids, in the order of the table. False if there are none. */
static bool fill_batch(LookupScan *scan)
{
    ItemPointer row = &scan->cursor.scan->xs_heaptid;
    Size count = 0;

    if (scan->cursor.count == 0)
        return false;
    consider_table(scan);
    grow_batch(scan);
    if (scan->batch != NULL)
        pfree(scan->batch);
    scan->batch =
        MemoryContextAlloc(scan_set_memory(&scan->operand), scan->batch_limit * sizeof(int64));
    while (count < scan->batch_limit && lookup_cursor_next(&scan->cursor))
        scan->batch[count++] =
            (int64)ItemPointerGetBlockNumber(row) << 16 | ItemPointerGetOffsetNumber(row);
    radix_sort(scan->batch, count);
    for (Size i = 0; i < count; i++)
        scan->fetch_work +=
            SCAN_WORK_FETCH +
            (i == 0 || scan->batch[i] >> 16 != scan->batch[i - 1] >> 16 ? SCAN_WORK_PAGE : 0);
    scan->rows += (double)count;
    scan->batch_count = count;
    scan->batch_next = 0;
    return count > 0;
}

/* A row id may be reused while it waits here, but then by a row that the snapshot cannot see. */
static bool next_from_batch(LookupScan *scan, TupleTableSlot *slot)
{
    IndexScanDesc entries = scan->cursor.scan;

    while (scan->batch_next < scan->batch_count || fill_batch(scan)) {
        int64 row_id = scan->batch[scan->batch_next++];
        ItemPointerData row;
        bool again = false;

        CHECK_FOR_INTERRUPTS();
        ItemPointerSet(&row, (BlockNumber)(row_id >> 16), (OffsetNumber)row_id);
        if (table_index_fetch_tuple(entries->xs_heapfetch, &row, entries->xs_snapshot, slot, &again,
                                    NULL)) {
            pgstat_count_heap_fetch(scan->index);
            return true;
        }
    }
    return false;
}

static bool next_from_index(LookupScan *scan, TupleTableSlot *slot)
{
    /* Rows that the index answers for need no batch, so only fetches count towards the first. */
    while (scan->ordered || scan->streamed < FIRST_BATCH ||
           (scan->batch_count == 0 && (double)scan->streamed < scan->rows / 4)) {
        if (!lookup_cursor_next(&scan->cursor))
            return false;
        if (++scan->rows >= scan->next_review)
            consider_table(scan);
        if (scan->index_only && read_from_index(scan, slot))
            return true;
        scan->streamed++;

        BlockNumber page = ItemPointerGetBlockNumber(&scan->cursor.scan->xs_heaptid);

        scan->fetch_work += SCAN_WORK_FETCH + (page != scan->last_page ? SCAN_WORK_PAGE : 0);
        scan->last_page = page;
        if (index_fetch_heap(scan->cursor.scan, slot))
            return true;
    }
    return next_from_batch(scan, slot);
}

static void stop_scan(LookupScan *scan, LookupPhase next)
{
    scan_set_reset(&scan->operand);
    scan->phase = next;
}

static TupleTableSlot *next_row(ScanState *state)
{
    LookupScan *scan = (LookupScan *)state;
    TupleTableSlot *slot = state->ss_ScanTupleSlot;

    if (scan->phase == PHASE_START)
        start_scan(scan);
    if (scan->phase == PHASE_INDEX) {
        bool found = next_from_index(scan, slot);

        lookup_cursor_unpin(&scan->cursor, scan->index_only);
        if (found)
            return slot;
        if (scan->switches_to_table)
            start_table(scan);
    }
    while (scan->phase == PHASE_TABLE && page_filter_next(&scan->page_filter)) {
        if (scan->key_columns == NIL || passes_keys(scan, slot))
            return slot;
        InstrCountFiltered1(state, 1);
        CHECK_FOR_INTERRUPTS();
    }
    stop_scan(scan, PHASE_DONE);
    return ExecClearTuple(slot);
}

/* Checks the new version of a row that another transaction has changed. */
static bool recheck_row(ScanState *state, TupleTableSlot *slot)
{
    LookupScan *scan = (LookupScan *)state;
    ExprContext *context = state->ps.ps_ExprContext;
    bool is_null;

    context->ecxt_scantuple = slot;

    int64 id = datum_integer(ExecEvalExprSwitchContext(scan->id, context, &is_null),
                             get_typlen(exprType((Node *)scan->id->expr)));

    stop_scan(scan, PHASE_START);
    start_scan(scan);
    return scan->phase == PHASE_INDEX && !is_null && bitmap_has(&scan->set, id) &&
           passes_keys(scan, slot);
}

static TupleTableSlot *run_lookup(CustomScanState *node)
{
    return ExecScan(&node->ss, next_row, recheck_row);
}

static void rescan_lookup(CustomScanState *node)
{
    stop_scan((LookupScan *)node, PHASE_START);
    ExecScanReScan(&node->ss);
}

static void end_lookup(CustomScanState *node)
{
    LookupScan *scan = (LookupScan *)node;

    page_filter_end(&scan->page_filter);
    lookup_cursor_close(&scan->cursor);
    index_close(scan->index, NoLock);
}

static void explain_lookup(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    LookupScan *scan = (LookupScan *)node;
    CustomScan *plan = (CustomScan *)node->ss.ps.plan;

    scan_explain_index(&node->ss, scan->index, plan->custom_exprs, ancestors, explain);
    if (scan->ordered)
        ExplainPropertyText(
            "Scan Direction",
            option(scan, LOOKUP_ORDER) == ForwardScanDirection ? "Forward" : "Backward", explain);
    if (scan->index_only)
        ExplainPropertyBool("Index Only", true, explain);
    if (scan->table_scans > 0)
        ExplainPropertyInteger("Table Scans", NULL, scan->table_scans, explain);
}

static const CustomExecMethods exec_methods = {
    .CustomName = LOOKUP_NAME,
    .BeginCustomScan = begin_lookup,
    .ExecCustomScan = run_lookup,
    .EndCustomScan = end_lookup,
    .ReScanCustomScan = rescan_lookup,
    .ExplainCustomScan = explain_lookup,
};

static Node *create_lookup(CustomScan *plan)
{
    return scan_create_state(sizeof(LookupScan), &exec_methods);
}

const CustomScanMethods lookup_scan_methods = {LOOKUP_NAME, create_lookup};
