#include "scan/page_filter.h"

#include "access/tableam.h"
#include "executor/executor.h"

/* The keys that a run tests one at a time. */
#define TRIAL_KEYS 64

#define PAGES_PER_RANKING 16

void page_filter_restart(PageFilter *filter)
{
    ListCell *cell;

    foreach (cell, filter->tests) {
        PageTest *test = lfirst(cell);

        test->tested = 0;
        test->by_pages = test->page_is_tested = false;
    }
    filter->by_pages = filter->is_done = false;
    if (filter->node->ss_currentScanDesc != NULL)
        table_rescan(filter->node->ss_currentScanDesc, NULL);
}

/* Calls the test in per-tuple memory. */
static bool test_keys(const PageFilter *filter, const PageTest *test, const Datum *values,
                      const bool *nulls, int count, bool *passes)
{
    ExprContext *context = filter->node->ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    bool in_memory = test->run(test->owner, values, nulls, count, passes);

    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
    return in_memory;
}

static pg_noinline bool test_row(PageFilter *filter, PageTest *test, TupleTableSlot *slot)
{
    Datum values[BLOOM_MAX_FIELDS];
    bool nulls[BLOOM_MAX_FIELDS];
    bool passes = false;

    for (int i = 0; i < test->width; i++) {
        values[i] = slot_getattr(slot, test->columns[i], &nulls[i]);
        if (nulls[i] && !test->is_row)
            return false;
    }
    test->tested++;
    test->by_pages = test_keys(filter, test, values, nulls, 1, &passes) &&
                     test->tested >= TRIAL_KEYS && !test->rows_only;
    filter->by_pages |= test->by_pages;
    return passes;
}

bool page_filter_passes(PageFilter *filter, TupleTableSlot *slot)
{
    ExprContext *context = filter->node->ps.ps_ExprContext;
    ListCell *cell;

    context->ecxt_scantuple = slot;
    foreach (cell, filter->tests) {
        PageTest *test = lfirst(cell);

        if ((test->earlier != NULL && !ExecQualAndReset(test->earlier, context)) ||
            (!test->page_is_tested && !test_row(filter, test, slot)))
            return false;
    }
    return true;
}

static void test_page(const PageFilter *filter, PageTest *test, PageRows *rows)
{
    Datum values[MaxHeapTuplesPerPage * BLOOM_MAX_FIELDS];
    bool nulls[MaxHeapTuplesPerPage * BLOOM_MAX_FIELDS];
    bool passes[MaxHeapTuplesPerPage];
    bool any_null = false;

    test->seen += rows->count;
    for (int i = 0; i < test->width; i++)
        any_null |= page_rows_read(rows, test->columns[i], test->width, values + i, nulls + i);
    if (any_null && !test->is_row) {
        for (int i = 0; i < rows->count; i++)
            passes[i] = !nulls[i];
        page_rows_keep(rows, passes);
        page_rows_read(rows, test->columns[0], 1, values, nulls);
    }
    if (rows->count > 0)
        test_keys(filter, test, values, nulls, rows->count, passes);
    page_rows_keep(rows, passes);
    test->passed += rows->count;
}

static int compare_shares(const ListCell *a, const ListCell *b)
{
    const PageTest *first = lfirst(a);
    const PageTest *second = lfirst(b);
    double difference =
        (first->passed + 1) / (first->seen + 1) - (second->passed + 1) / (second->seen + 1);

    return (difference > 0) - (difference < 0);
}

/* Tables are often clustered, so old counts fade. */
static void rank_tests(PageFilter *filter)
{
    ListCell *cell;

    list_sort(filter->ranked, compare_shares);
    foreach (cell, filter->ranked) {
        ((PageTest *)lfirst(cell))->seen /= 2;
        ((PageTest *)lfirst(cell))->passed /= 2;
    }
}

/*
 * For a scan that has just returned the first row of a page. Says whether that row passes. It is
 * not inlined, so that its arrays are not on the stack for each row that passes.
 */
static pg_noinline bool filter_page(PageFilter *filter, TableScanDesc scan)
{
    PageRows rows;
    ListCell *cell;

    Assert(ScanDirectionIsForward(filter->node->ps.state->es_direction));
    page_rows_open(&rows, scan);

    int visible = rows.count;

    foreach (cell, filter->ranked) {
        PageTest *test = lfirst(cell);

        test->page_is_tested = test->by_pages;
        if (test->by_pages && rows.count > 0)
            test_page(filter, test, &rows);
    }

    int rejected = visible - rows.count;

    if (filter->narrow != NULL)
        filter->narrow(filter->node, &rows);
    if (filter->pages++ % PAGES_PER_RANKING == 0)
        rank_tests(filter);

    bool first_passes = page_rows_close(&rows);

    /* The caller counts the first row. */
    InstrCountFiltered1(filter->node, rejected - !first_passes);
    return first_passes;
}

bool page_filter_next(PageFilter *filter)
{
    ScanState *node = filter->node;
    TupleTableSlot *slot = node->ss_ScanTupleSlot;

    if (node->ss_currentScanDesc == NULL && !filter->is_done)
        node->ss_currentScanDesc =
            table_beginscan(node->ss_currentRelation, node->ps.state->es_snapshot, 0, NULL);

    TableScanDesc scan = node->ss_currentScanDesc;

    while (!filter->is_done && table_scan_getnextslot(scan, node->ps.state->es_direction, slot)) {
        if ((!(filter->by_pages || filter->narrow != NULL) || !page_rows_are_new(scan) ||
             filter_page(filter, scan)) &&
            page_filter_passes(filter, slot))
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
