/* Runs the count scan. */
#include "scan/count/count.h"

#include "pgstat.h"
#include "utils/memutils.h"

#include "index/condition.h"
#include "index/pending.h"
#include "index/piece.h"
#include "index/visible.h"
#include "scan/node.h"

typedef struct CountState {
    CustomScanState node;
    Relation index;
    IndexState *state;
    List *arguments;
    int group_column;
    MemoryContext context; /* for one scan */
    VisibleScan *scan;     /* NULL until the first row is asked for */
    bool done;
    int64 heap_blocks; /* read by earlier scans */

    /* Grouping: within each window, first the pending rows are put out, and then the pieces. */
    IndexPredicate *group_term;
    bool in_window;
    int next_pending;
    TermWalk walk;
} CountState;

static List *private_list(const CountState *count)
{
    return ((const CustomScan *)count->node.ss.ps.plan)->custom_private;
}

static void begin_count(CustomScanState *node, EState *estate, int flags)
{
    CountState *count = (CountState *)node;

    count->group_column = intVal(list_nth(private_list(count), COUNT_GROUP_COLUMN));
    count->arguments =
        ExecInitExprList(((CustomScan *)node->ss.ps.plan)->custom_exprs, &node->ss.ps);
    count->index =
        scan_open_index(&node->ss, (Oid)intVal(list_nth(private_list(count), COUNT_INDEX)));
    if (flags & EXEC_FLAG_EXPLAIN_ONLY)
        return;
    count->state = index_state_create(count->index);
    count->context =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index count", ALLOCSET_DEFAULT_SIZES);
    if (count->group_column >= 0)
        count->group_term = predicate_create(PREDICATE_COLUMN, count->group_column);
}

static void start_scan(CountState *count)
{
    ScanState *node = &count->node.ss;
    MemoryContext caller = MemoryContextSwitchTo(count->context);
    ConditionEvaluator evaluator = {count->state, count->arguments, node->ps.ps_ExprContext};
    IndexPredicate *predicate =
        condition_to_predicate(&evaluator, list_nth(private_list(count), COUNT_PROGRAM));
    SearchOptions options = {.kilobytes = work_mem, .keep_tuples = count->group_column >= 0};

    pgstat_count_index_scan(count->state->index);
    count->scan = visible_begin(node->ss_currentRelation, count->state, node->ps.state->es_snapshot,
                                predicate, options);
    MemoryContextSwitchTo(caller);
}

static void stop_scan(CountState *count)
{
    if (count->scan) {
        count->heap_blocks += count->scan->heap_blocks;
        visible_end(count->scan);
        MemoryContextReset(count->context);
    }
    count->scan = NULL;
    count->done = count->in_window = false;
}

static int64 count_everything(CountState *count)
{
    const IndexSearch *search = count->scan->search;
    int64 rows = 0;

    while (visible_next(count->scan))
        rows += (int64)rowset_count(search->rows, search->to - search->from);
    count->done = true;
    return rows;
}

/* The group of the window's next matching row in the pending list. */
static bool next_pending_row(CountState *count, Datum *value, bool *isnull)
{
    const IndexSearch *search = count->scan->search;

    while (count->next_pending < search->npending) {
        const PendingRow *row = &search->pending[count->next_pending++];

        if (search_take_pending(search, row)) {
            *value = pending_value(count->state, row->tuple, count->group_column, isnull);
            return true;
        }
    }
    return false;
}

/* Counts the window's rows in the next piece that has any. Returns 0 after the last. */
static int64 next_piece(CountState *count, Datum *value, bool *isnull)
{
    IndexSearch *search = count->scan->search;
    TermWalk *walk = &count->walk;

    for (const IndexPiece *piece; (piece = walk_next(walk)) != NULL;) {
        uint32 rows = piece_count_in_set(piece, walk->piece_from, search->to,
                                         &search->rows[walk->piece_from - search->from]);

        if (rows > 0) {
            *isnull = piece->value_size == 0;
            *value = *isnull ? (Datum)0 : piece_value(count->state, piece);
            return rows;
        }
    }
    search_note_walk(search, walk);
    return 0;
}

/* Counts some rows of some group. Returns 0 at the end. */
static int64 count_next_group(CountState *count, Datum *value, bool *isnull)
{
    const IndexSearch *search = count->scan->search;

    for (;;) {
        if (count->in_window) {
            int64 rows =
                next_pending_row(count, value, isnull) ? 1 : next_piece(count, value, isnull);

            if (rows > 0)
                return rows;
        }
        if (!visible_next(count->scan)) {
            count->done = true;
            return 0;
        }
        count->in_window = rowset_count(search->rows, search->to - search->from) > 0;
        count->next_pending = 0;
        walk_begin(&count->walk, search->cursor, count->group_term, search->from, search->to);
    }
}

static TupleTableSlot *execute_count(CustomScanState *node)
{
    CountState *count = (CountState *)node;
    TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
    ExprContext *expressions = node->ss.ps.ps_ExprContext;
    int columns = slot->tts_tupleDescriptor->natts;
    bool grouped = count->group_column >= 0;

    if (count->done)
        return NULL;
    ExecClearTuple(slot);
    ResetExprContext(expressions);
    if (count->scan == NULL)
        start_scan(count);

    MemoryContext caller = MemoryContextSwitchTo(expressions->ecxt_per_tuple_memory);
    int64 rows = grouped ? count_next_group(count, &slot->tts_values[0], &slot->tts_isnull[0])
                         : count_everything(count);

    MemoryContextSwitchTo(caller);
    if (grouped && rows == 0)
        return NULL;
    pgstat_count_index_tuples(count->state->index, rows);
    for (int i = grouped ? 1 : 0; i < columns; i++) {
        slot->tts_values[i] = Int64GetDatum(rows);
        slot->tts_isnull[i] = i == columns - 1;
    }
    expressions->ecxt_scantuple = ExecStoreVirtualTuple(slot);
    return ExecProject(node->ss.ps.ps_ProjInfo);
}

static void rescan_count(CustomScanState *node)
{
    stop_scan((CountState *)node);
}

static void end_count(CustomScanState *node)
{
    CountState *count = (CountState *)node;

    stop_scan(count);
    index_close(count->index, NoLock);
}

static void explain_count(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    const CountState *count = (const CountState *)node;
    CustomScan *plan = (CustomScan *)node->ss.ps.plan;
    BoolExpr *where = castNode(BoolExpr, llast_node(TargetEntry, plan->custom_scan_tlist)->expr);

    scan_explain_index(&node->ss, count->index, where->args, ancestors, explain);
    if (explain->analyze)
        ExplainPropertyInteger("Heap Blocks", NULL,
                               count->heap_blocks + (count->scan ? count->scan->heap_blocks : 0),
                               explain);
}

static const CustomExecMethods exec_methods = {
    .CustomName = COUNT_SCAN_NAME,
    .BeginCustomScan = begin_count,
    .ExecCustomScan = execute_count,
    .EndCustomScan = end_count,
    .ReScanCustomScan = rescan_count,
    .ExplainCustomScan = explain_count,
};

static Node *create_state(CustomScan *plan)
{
    return scan_create_state(sizeof(CountState), &exec_methods);
}

const CustomScanMethods count_scan_methods = {.CustomName = COUNT_SCAN_NAME,
                                              .CreateCustomScanState = create_state};
