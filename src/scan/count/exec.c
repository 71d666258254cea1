/* Runs BitmapCount and BitmapRows. */
#include "scan/count/count.h"

#include "access/parallel.h"
#include "utils/memutils.h"

#include "scan/count/grouper.h"
#include "scan/join_filter/target.h"
#include "scan/node.h"

typedef struct CountState {
    CustomScanState node;
    Relation index;
    IndexState *state;
    List *arguments;
    List *keys;
    CountShared *shared;   /* or NULL */
    int64 heap_blocks;     /* read by scans that have ended */
    MemoryContext context; /* for one scan */
    CountSource *source;   /* NULL until the first row is asked for, and after the last */
    bool done;
    Grouper *grouper; /* of BitmapCount */
    int next_row;     /* of BitmapRows, in the source's batch */
    int batch_rows;
} CountState;

static const CustomScan *plan_of(const CountState *count)
{
    return (const CustomScan *)count->node.ss.ps.plan;
}

static void begin_count(CustomScanState *node, EState *estate, int flags)
{
    CountState *count = (CountState *)node;
    const CustomScan *plan = plan_of(count);
    TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
    int last = slot->tts_tupleDescriptor->natts - 1;

    count->keys = list_nth(plan->custom_private, COUNT_KEYS);
    count->arguments = ExecInitExprList(plan->custom_exprs, &node->ss.ps);
    count->index =
        scan_open_index(&node->ss, (Oid)intVal(list_nth(plan->custom_private, COUNT_INDEX)));
    count->context =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index count", ALLOCSET_SMALL_SIZES);
    /* A target that happens to equal the index's conditions is read from their column. */
    slot->tts_values[last] = BoolGetDatum(true);
    slot->tts_isnull[last] = false;
}

static void start_scan(CountState *count)
{
    ScanState *node = &count->node.ss;
    MemoryContext caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);

    if (count->state == NULL)
        count->state = index_state_create(count->index);
    MemoryContextSwitchTo(count->context);

    ConditionEvaluator evaluator = {count->state, count->arguments, node->ps.ps_ExprContext};
    IndexPredicate *predicate =
        condition_to_predicate(&evaluator, list_nth(plan_of(count)->custom_private, COUNT_PROGRAM));
    Bitmapset *columns = NULL;
    List *filters = NIL;
    ListCell *cell;

    predicate = join_target_restrict(&node->ps, count->state, predicate);

    count->done = predicate_is_constant(predicate, false);
    if (!count->done && plan_of(count)->methods == &count_scan_methods) {
        count->grouper = grouper_create(node, &evaluator);
        columns = grouper_columns(count->grouper);
        filters = grouper_filters(count->grouper);
    }
    foreach (cell, count->keys)
        columns = bms_add_member(columns, lfirst_int(cell));
    if (!count->done)
        count->source =
            source_begin(node->ss_currentRelation, count->state, node->ps.state->es_snapshot,
                         predicate, filters, columns, count->shared);
    count->next_row = count->batch_rows = 0;
    MemoryContextSwitchTo(caller);
}

/* Frees the scan's memory at once, since each partition of a table has a scan of its own. */
static void stop_scan(CountState *count)
{
    if (count->source != NULL) {
        if (count->shared != NULL)
            pg_atomic_add_fetch_u64(&count->shared->heap_blocks, count->source->scan->heap_blocks);
        else
            count->heap_blocks += count->source->scan->heap_blocks;
        visible_end(count->source->scan);
    }
    MemoryContextReset(count->context);
    count->source = NULL;
    count->grouper = NULL;
}

static pg_noinline bool next_batch(CountState *count)
{
    if (source_dictionary_bytes(count->source) > (Size)work_mem * 1024 / 2)
        source_forget_codes(count->source);
    if (!source_next_batch(count->source))
        return false;
    count->next_row = 0;
    count->batch_rows = count->source->rows.count;
    return true;
}

/* Fills the scan slot's keys from the next row that passes the filter. */
static inline bool next_row(CountState *count)
{
    ScanState *node = &count->node.ss;
    ExprContext *context = node->ps.ps_ExprContext;
    TupleTableSlot *slot = node->ss_ScanTupleSlot;
    ListCell *cell;

    while (count->next_row < count->batch_rows || next_batch(count)) {
        int row = count->next_row++;

        ResetExprContext(context);

        MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

        foreach (cell, count->keys) {
            const ColumnBatch *batch = count->source->batches[lfirst_int(cell)];
            bool isnull = batch->has_nulls && batch->nulls[row];

            slot->tts_isnull[foreach_current_index(cell)] = isnull;
            slot->tts_values[foreach_current_index(cell)] =
                isnull ? (Datum)0
                       : column_datum(count->source->readers[lfirst_int(cell)], batch->coded,
                                      batch->values[row]);
        }
        MemoryContextSwitchTo(caller);
        if (ExecQual(node->ps.qual, context))
            return true;
        InstrCountFiltered1(node, 1);
        CHECK_FOR_INTERRUPTS();
    }
    return false;
}

static TupleTableSlot *execute_count(CustomScanState *node)
{
    CountState *count = (CountState *)node;
    TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

    if (count->source == NULL && !count->done)
        start_scan(count);
    node->ss.ps.ps_ExprContext->ecxt_scantuple = slot;
    if (TTS_EMPTY(slot) || TTS_SHOULDFREE(slot))
        ExecStoreVirtualTuple(ExecClearTuple(slot));
    count->done = count->done ||
                  !(count->grouper ? grouper_next(count->grouper, count->source) : next_row(count));
    if (count->done) {
        stop_scan(count);
        return NULL;
    }
    return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo) : slot;
}

static void rescan_count(CustomScanState *node)
{
    stop_scan((CountState *)node);
    ((CountState *)node)->done = false;
}

static void end_count(CustomScanState *node)
{
    CountState *count = (CountState *)node;

    stop_scan(count);
    index_close(count->index, NoLock);
}

static Size estimate_shared(CustomScanState *node, ParallelContext *parallel)
{
    return sizeof(CountShared);
}

static void initialize_shared(CustomScanState *node, ParallelContext *parallel, void *memory)
{
    ((CountState *)node)->shared = memory;
    source_init_shared(memory, parallel->nworkers + 1);
}

static void reset_shared(CustomScanState *node, ParallelContext *parallel, void *memory)
{
    pg_atomic_write_u64(&((CountShared *)memory)->next_block, 0);
}

static void attach_worker(CustomScanState *node, shm_toc *contents, void *memory)
{
    ((CountState *)node)->shared = memory;
}

/* The shared memory is about to go. */
static void shut_down(CustomScanState *node)
{
    CountState *count = (CountState *)node;

    if (count->shared == NULL)
        return;
    stop_scan(count);
    count->done = true;
    count->heap_blocks += (int64)pg_atomic_read_u64(&count->shared->heap_blocks);
    count->shared = NULL;
}

static void explain_count(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    const CountState *count = (const CountState *)node;
    BoolExpr *where =
        castNode(BoolExpr, llast_node(TargetEntry, plan_of(count)->custom_scan_tlist)->expr);

    scan_explain_index(&node->ss, count->index, where->args, ancestors, explain);
    if (explain->analyze && !boolVal(list_nth(plan_of(count)->custom_private, COUNT_HAS_POLICY)))
        ExplainPropertyInteger(
            "Heap Blocks", NULL,
            count->heap_blocks + (count->source ? count->source->scan->heap_blocks : 0), explain);
}

static const CustomExecMethods exec_methods = {
    .CustomName = COUNT_SCAN_NAME,
    .BeginCustomScan = begin_count,
    .ExecCustomScan = execute_count,
    .EndCustomScan = end_count,
    .ReScanCustomScan = rescan_count,
    .EstimateDSMCustomScan = estimate_shared,
    .InitializeDSMCustomScan = initialize_shared,
    .ReInitializeDSMCustomScan = reset_shared,
    .InitializeWorkerCustomScan = attach_worker,
    .ShutdownCustomScan = shut_down,
    .ExplainCustomScan = explain_count,
};

static Node *create_state(CustomScan *plan)
{
    return scan_create_state(sizeof(CountState), &exec_methods);
}

const CustomScanMethods count_scan_methods = {.CustomName = COUNT_SCAN_NAME,
                                              .CreateCustomScanState = create_state};
const CustomScanMethods row_scan_methods = {.CustomName = ROW_SCAN_NAME,
                                            .CreateCustomScanState = create_state};
