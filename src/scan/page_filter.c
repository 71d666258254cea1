#include "scan/page_filter.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

/* The keys that a run tests one at a time. */
#define TRIAL_KEYS 64

void page_filter_prepare_node(ScanState *node, List *conditions)
{
    Relation table = node->ss_currentRelation;

    /* The executor has prepared for a virtual slot, which would have no system columns. */
    node->ps.subPlan = NIL;
    ExecInitScanTupleSlot(node->ps.state, node, RelationGetDescr(table),
                          table_slot_callbacks(table));
    ExecAssignScanProjectionInfo(node);
    node->ps.qual = ExecInitQual(conditions, &node->ps);
}

void page_filter_restart(PageFilter *page_filter)
{
    page_filter->tested = 0;
    page_filter->by_pages = page_filter->page_is_sifted = false;
    if (page_filter->node->ss_currentScanDesc != NULL)
        table_rescan(page_filter->node->ss_currentScanDesc, NULL);
}

static bool test_keys(const PageFilter *page_filter, const Datum *values, const bool *nulls,
                      int count, bool *passes)
{
    ExprContext *context = page_filter->node->ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    bool in_memory = page_filter->test(page_filter->node, values, nulls, count, passes);

    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
    return in_memory;
}

static inline bool passes_earlier(const PageFilter *page_filter, TupleTableSlot *slot)
{
    ExprContext *context = page_filter->node->ps.ps_ExprContext;

    context->ecxt_scantuple = slot;
    return page_filter->earlier == NULL || ExecQualAndReset(page_filter->earlier, context);
}

bool page_filter_passes(PageFilter *page_filter, TupleTableSlot *slot)
{
    Datum values[BLOOM_MAX_FIELDS];
    bool nulls[BLOOM_MAX_FIELDS];
    bool passes = false;

    if (!passes_earlier(page_filter, slot))
        return false;
    for (int i = 0; i < page_filter->width; i++) {
        values[i] = slot_getattr(slot, page_filter->columns[i], &nulls[i]);
        if (nulls[i] && !page_filter->is_row)
            return false;
    }
    page_filter->tested++;
    page_filter->by_pages =
        test_keys(page_filter, values, nulls, 1, &passes) && page_filter->tested >= TRIAL_KEYS;
    return passes;
}

/* For a scan that has just returned the first row of a page. Says whether that row passes. */
static bool sift_page(const PageFilter *page_filter, HeapScanDesc scan, bool is_row)
{
    Relation table = scan->rs_base.rs_rd;
    TupleDesc columns = RelationGetDescr(table);
    Page page = BufferGetPage(scan->rs_cbuf);
    int visible = (int)scan->rs_ntuples;
    int width = is_row ? page_filter->width : 1;
    Datum values[MaxHeapTuplesPerPage * BLOOM_MAX_FIELDS];
    bool nulls[MaxHeapTuplesPerPage * BLOOM_MAX_FIELDS];
    OffsetNumber items[MaxHeapTuplesPerPage];
    bool passes[MaxHeapTuplesPerPage];
    int count = 0;

    for (int i = 0; i < visible; i++)
        __builtin_prefetch(PageGetItem(page, PageGetItemId(page, scan->rs_vistuples[i])));
    for (int i = 0; i < visible; i++) {
        ItemId item = PageGetItemId(page, scan->rs_vistuples[i]);
        HeapTupleData row = {.t_len = ItemIdGetLength(item),
                             .t_data = (HeapTupleHeader)PageGetItem(page, item)};
        bool is_null = false;

        for (int j = 0, at = count * width; j < width; j++, at++) {
            values[at] = heap_getattr(&row, page_filter->columns[j], columns, &is_null);
            nulls[at] = is_null;
        }
        items[count] = scan->rs_vistuples[i];
        count += is_row || !is_null;
    }
    if (count > 0)
        test_keys(page_filter, values, nulls, count, passes);

    /* The first row keeps its place, since the scan goes on from there. */
    int first = count > 0 && items[0] == scan->rs_vistuples[0];
    int kept = 1;

    for (int i = first; i < count; i++) {
        scan->rs_vistuples[kept] = items[i];
        kept += passes[i];
    }
    scan->rs_ntuples = kept;
    InstrCountFiltered1(page_filter->node, visible - kept);
    if (pgstat_should_count_relation(table))
        for (int i = kept; i < visible; i++)
            pgstat_count_heap_getnext(table);
    return first && passes[0];
}

/* Apart, so that its arrays are not on the stack for each row that passes. */
static pg_noinline __attribute__((flatten)) bool sift(const PageFilter *page_filter,
                                                      HeapScanDesc scan)
{
    return page_filter->is_row ? sift_page(page_filter, scan, true)
                               : sift_page(page_filter, scan, false);
}

bool page_filter_next(PageFilter *page_filter)
{
    ScanState *node = page_filter->node;
    TupleTableSlot *slot = node->ss_ScanTupleSlot;

    if (node->ss_currentScanDesc == NULL)
        node->ss_currentScanDesc =
            table_beginscan(node->ss_currentRelation, node->ps.state->es_snapshot, 0, NULL);

    TableScanDesc scan = node->ss_currentScanDesc;
    bool has_pages = !page_filter->only_by_rows &&
                     scan->rs_rd->rd_tableam == GetHeapamTableAmRoutine() &&
                     (scan->rs_flags & SO_ALLOW_PAGEMODE) != 0;

    while (table_scan_getnextslot(scan, node->ps.state->es_direction, slot)) {
        bool passes = true;

        if (page_filter->by_pages && has_pages && ((HeapScanDesc)scan)->rs_cindex == 0) {
            page_filter->page_is_sifted = true;
            passes = sift(page_filter, (HeapScanDesc)scan);
        }
        if (passes && (page_filter->page_is_sifted ? passes_earlier(page_filter, slot)
                                                   : page_filter_passes(page_filter, slot)))
            return true;
        InstrCountFiltered1(node, 1);
        CHECK_FOR_INTERRUPTS();
    }
    return false;
}
