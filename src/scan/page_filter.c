#include "scan/page_filter.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

/* The keys that a run tests one at a time. */
#define TRIAL_KEYS 64

void page_filter_restart(PageFilter *filter)
{
    filter->tested = 0;
    filter->by_pages = filter->page_is_filtered = false;
    if (filter->node->ss_currentScanDesc != NULL)
        table_rescan(filter->node->ss_currentScanDesc, NULL);
}

/* Calls the test in per-tuple memory. */
static bool test_keys(const PageFilter *filter, const Datum *values, const bool *nulls, int count,
                      bool *passes)
{
    ExprContext *context = filter->node->ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    bool in_memory = filter->test(filter->node, values, nulls, count, passes);

    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
    return in_memory;
}

static inline bool passes_earlier(const PageFilter *filter, TupleTableSlot *slot)
{
    ExprContext *context = filter->node->ps.ps_ExprContext;

    context->ecxt_scantuple = slot;
    return filter->earlier == NULL || ExecQualAndReset(filter->earlier, context);
}

bool page_filter_passes(PageFilter *filter, TupleTableSlot *slot)
{
    Datum values[BLOOM_MAX_FIELDS];
    bool nulls[BLOOM_MAX_FIELDS];
    bool passes = false;

    if (!passes_earlier(filter, slot))
        return false;
    for (int i = 0; i < filter->width; i++) {
        values[i] = slot_getattr(slot, filter->columns[i], &nulls[i]);
        if (nulls[i] && !filter->is_row)
            return false;
    }
    filter->tested++;
    filter->by_pages = test_keys(filter, values, nulls, 1, &passes) && filter->tested >= TRIAL_KEYS;
    return passes;
}

/*
 * For a scan that has just returned the first row of a page. Says whether that row passes.
 *
 * This must follow heapgettup_pagemode, which returns rs_vistuples up to rs_ntuples in turn, and
 * reads them under a pin alone. heap_getnextslot counts each row for the table's statistics.
 */
static bool filter_page_as(const PageFilter *filter, HeapScanDesc scan, bool is_row)
{
    Relation table = scan->rs_base.rs_rd;
    TupleDesc columns = RelationGetDescr(table);
    Page page = BufferGetPage(scan->rs_cbuf);
    int visible = (int)scan->rs_ntuples;
    int width = is_row ? filter->width : 1;
    Datum values[MaxHeapTuplesPerPage * BLOOM_MAX_FIELDS];
    bool nulls[MaxHeapTuplesPerPage * BLOOM_MAX_FIELDS];
    OffsetNumber items[MaxHeapTuplesPerPage];
    bool passes[MaxHeapTuplesPerPage];
    int count = 0;

    Assert(visible > 0 && visible <= MaxHeapTuplesPerPage && width <= BLOOM_MAX_FIELDS);
    Assert(ScanDirectionIsForward(filter->node->ps.state->es_direction));
    Assert(ItemPointerGetOffsetNumber(&scan->rs_ctup.t_self) == scan->rs_vistuples[0]);
    for (int i = 0; i < visible; i++)
        __builtin_prefetch(PageGetItem(page, PageGetItemId(page, scan->rs_vistuples[i])));
    for (int i = 0; i < visible; i++) {
        ItemId item = PageGetItemId(page, scan->rs_vistuples[i]);
        HeapTupleData row = {.t_len = ItemIdGetLength(item),
                             .t_data = (HeapTupleHeader)PageGetItem(page, item)};
        bool is_null = false;

        for (int j = 0, at = count * width; j < width; j++, at++) {
            values[at] = heap_getattr(&row, filter->columns[j], columns, &is_null);
            nulls[at] = is_null;
        }
        items[count] = scan->rs_vistuples[i];
        count += is_row || !is_null;
    }
    if (count > 0)
        test_keys(filter, values, nulls, count, passes);

    /* The first row keeps its place, since the scan goes on from there. */
    int first = count > 0 && items[0] == scan->rs_vistuples[0];
    int kept = 1;

    for (int i = first; i < count; i++) {
        scan->rs_vistuples[kept] = items[i];
        kept += passes[i];
    }
    scan->rs_ntuples = kept;
    InstrCountFiltered1(filter->node, visible - kept);
    if (pgstat_should_count_relation(table))
        for (int i = kept; i < visible; i++)
            pgstat_count_heap_getnext(table);
    return first && passes[0];
}

/* Apart, so that its arrays are not on the stack for each row that passes. */
static pg_noinline __attribute__((flatten)) bool filter_page(const PageFilter *filter,
                                                             HeapScanDesc scan)
{
    return filter->is_row ? filter_page_as(filter, scan, true)
                          : filter_page_as(filter, scan, false);
}

bool page_filter_next(PageFilter *filter)
{
    ScanState *node = filter->node;
    TupleTableSlot *slot = node->ss_ScanTupleSlot;

    if (node->ss_currentScanDesc == NULL)
        node->ss_currentScanDesc =
            table_beginscan(node->ss_currentRelation, node->ps.state->es_snapshot, 0, NULL);

    TableScanDesc scan = node->ss_currentScanDesc;
    bool has_pages = !filter->rows_only && (scan->rs_flags & SO_ALLOW_PAGEMODE) != 0;

    while (table_scan_getnextslot(scan, node->ps.state->es_direction, slot)) {
        bool passes = true;

        if (filter->by_pages && has_pages && ((HeapScanDesc)scan)->rs_cindex == 0) {
            filter->page_is_filtered = true;
            passes = filter_page(filter, (HeapScanDesc)scan);
        }
        if (passes && (filter->page_is_filtered ? passes_earlier(filter, slot)
                                                : page_filter_passes(filter, slot)))
            return true;
        InstrCountFiltered1(node, 1);
        CHECK_FOR_INTERRUPTS();
    }
    return false;
}

void page_filter_end(PageFilter *filter)
{
    if (filter->node->ss_currentScanDesc != NULL)
        table_endscan(filter->node->ss_currentScanDesc);
}
