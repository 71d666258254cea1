#include "scan/page_filter.h"

#include "access/tableam.h"
#include "executor/executor.h"

#include "scan/page_rows.h"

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
 * For a scan that has just returned the first row of a page. Says whether that row passes. It is
 * not inlined, so that its arrays are not on the stack for each row that passes.
 */
static pg_noinline bool filter_page(const PageFilter *filter, TableScanDesc scan)
{
    Datum values[MaxHeapTuplesPerPage * BLOOM_MAX_FIELDS];
    bool nulls[MaxHeapTuplesPerPage * BLOOM_MAX_FIELDS];
    bool passes[MaxHeapTuplesPerPage];
    bool any_null = false;
    PageRows rows;

    Assert(ScanDirectionIsForward(filter->node->ps.state->es_direction));
    page_rows_open(&rows, scan);

    int visible = rows.count;

    for (int i = 0; i < filter->width; i++)
        any_null |= page_rows_read(&rows, filter->columns[i], filter->width, values + i, nulls + i);
    if (any_null && !filter->is_row) {
        for (int i = 0; i < visible; i++)
            passes[i] = !nulls[i];
        page_rows_keep(&rows, passes);
        page_rows_read(&rows, filter->columns[0], 1, values, nulls);
    }
    if (rows.count > 0)
        test_keys(filter, values, nulls, rows.count, passes);
    page_rows_keep(&rows, passes);

    bool first_passes = page_rows_close(&rows);

    /* The caller counts the first row. */
    InstrCountFiltered1(filter->node, visible - rows.count - !first_passes);
    return first_passes;
}

bool page_filter_next(PageFilter *filter)
{
    ScanState *node = filter->node;
    TupleTableSlot *slot = node->ss_ScanTupleSlot;

    if (node->ss_currentScanDesc == NULL)
        node->ss_currentScanDesc =
            table_beginscan(node->ss_currentRelation, node->ps.state->es_snapshot, 0, NULL);

    TableScanDesc scan = node->ss_currentScanDesc;

    while (table_scan_getnextslot(scan, node->ps.state->es_direction, slot)) {
        bool passes = true;

        if (filter->by_pages && !filter->rows_only && page_rows_are_new(scan)) {
            filter->page_is_filtered = true;
            passes = filter_page(filter, scan);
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
