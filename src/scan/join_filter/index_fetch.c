#include "scan/join_filter/index_fetch.h"

#include "access/tableam.h"
#include "utils/memutils.h"

#include "index/condition.h"
#include "scan/join_filter/index_plan.h"
#include "scan/node.h"

static void close_index(Datum argument)
{
    IndexFetch *fetch = (IndexFetch *)DatumGetPointer(argument);

    index_fetch_stop(fetch);
    index_close(fetch->index, NoLock);
}

IndexFetch *index_fetch_create(ScanState *node, List *plan, ExprContext *owner)
{
    IndexFetch *fetch = palloc0(sizeof(IndexFetch));

    fetch->node = node;
    fetch->plan = plan;
    fetch->index = scan_open_index(node, (Oid)intVal(list_nth(plan, JOIN_INDEX_OID)));
    fetch->state = index_state_create(fetch->index);
    fetch->arguments = ExecInitExprList(list_nth(plan, JOIN_INDEX_ARGUMENTS), NULL);
    fetch->context =
        AllocSetContextCreate(CurrentMemoryContext, "pgbloom index fetch", ALLOCSET_DEFAULT_SIZES);
    RegisterExprContextCallback(owner, close_index, PointerGetDatum(fetch));
    return fetch;
}

IndexPredicate *index_fetch_conditions(const IndexFetch *fetch)
{
    ConditionEvaluator evaluator = {fetch->state, fetch->arguments, fetch->node->ps.ps_ExprContext};

    return condition_to_predicate(&evaluator, list_nth(fetch->plan, JOIN_INDEX_PROGRAM));
}

void index_fetch_start(IndexFetch *fetch, IndexPredicate *predicate, CountShared *shared)
{
    Relation table = fetch->node->ss_currentRelation;

    Assert(fetch->source == NULL && CurrentMemoryContext == fetch->context);
    fetch->table = table_index_fetch_begin(table);
    fetch->source = source_begin(table, fetch->state, fetch->node->ps.state->es_snapshot, predicate,
                                 NIL, NULL, shared);
    fetch->next_block = InvalidBlockNumber;
    fetch->count = fetch->next = 0;
}

/* Lists the rows of the next block that has any. */
static bool next_block(IndexFetch *fetch)
{
    const IndexSearch *search = fetch->source->scan->search;

    for (fetch->count = fetch->next = 0; fetch->count == 0; fetch->next_block++) {
        if (fetch->next_block >= search->to) {
            MemoryContext caller = MemoryContextSwitchTo(fetch->context);
            bool found = source_next_window(fetch->source);

            MemoryContextSwitchTo(caller);
            if (!found)
                return false;
            fetch->next_block = search->from;
        }
        fetch->count = block_rows_list(&search->rows[fetch->next_block - search->from],
                                       fetch->next_block, fetch->tids);
    }
    return true;
}

/* The conditions that a bitmap scan leaves to its own indexes. */
static bool passes_index_conditions(ScanState *node)
{
    ExprContext *context = node->ps.ps_ExprContext;

    context->ecxt_scantuple = node->ss_ScanTupleSlot;
    return !IsA(node, BitmapHeapScanState) ||
           ExecQualAndReset(((BitmapHeapScanState *)node)->bitmapqualorig, context);
}

bool index_fetch_next(IndexFetch *fetch)
{
    ScanState *node = fetch->node;
    bool call_again = false;

    while (fetch->source != NULL && (fetch->next < fetch->count || next_block(fetch))) {
        CHECK_FOR_INTERRUPTS();
        if (table_index_fetch_tuple(fetch->table, &fetch->tids[fetch->next++],
                                    node->ps.state->es_snapshot, node->ss_ScanTupleSlot,
                                    &call_again, NULL) &&
            passes_index_conditions(node))
            return true;
    }
    /* Each partition of a table has a search of its own. */
    index_fetch_stop(fetch);
    return false;
}

void index_fetch_stop(IndexFetch *fetch)
{
    if (fetch->source != NULL) {
        visible_end(fetch->source->scan);
        table_index_fetch_end(fetch->table);
    }
    fetch->source = NULL;
    MemoryContextReset(fetch->context);
}
