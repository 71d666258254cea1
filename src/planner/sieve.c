#include "planner/sieve.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

void sieve_prepare_node(ScanState *node, List *conditions)
{
    Relation table = node->ss_currentRelation;

    /* The executor has prepared for a virtual slot, which would have no system columns. */
    node->ps.subPlan = NIL;
    ExecInitScanTupleSlot(node->ps.state, node, RelationGetDescr(table),
                          table_slot_callbacks(table));
    ExecAssignScanProjectionInfo(node);
    node->ps.qual = ExecInitQual(conditions, &node->ps);
}

static void test_keys(const Sieve *sieve, const Datum *values, const bool *nulls, int count,
                      bool *passes)
{
    ExprContext *context = sieve->node->ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

    if (count > 0)
        sieve->test(sieve->node, values, nulls, count, passes);
    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
}

bool sieve_passes(const Sieve *sieve, TupleTableSlot *slot)
{
    Datum values[MAX_ROW_FIELDS];
    bool nulls[MAX_ROW_FIELDS] = {false};
    bool passes = false;

    for (int i = 0; i < sieve->width; i++)
        values[i] = slot_getattr(slot, sieve->columns[i], &nulls[i]);
    test_keys(sieve, values, nulls, sieve->is_row || !nulls[0], &passes);
    return passes;
}

/* For a scan that has just returned the first row of a page. Says whether that row passes. */
static bool sift_page(const Sieve *sieve, HeapScanDesc scan, bool is_row)
{
    Relation table = scan->rs_base.rs_rd;
    TupleDesc columns = RelationGetDescr(table);
    Page page = BufferGetPage(scan->rs_cbuf);
    int visible = (int)scan->rs_ntuples;
    int width = is_row ? sieve->width : 1;
    Datum values[MaxHeapTuplesPerPage * MAX_ROW_FIELDS];
    bool nulls[MaxHeapTuplesPerPage * MAX_ROW_FIELDS];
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
            values[at] = heap_getattr(&row, sieve->columns[j], columns, &is_null);
            nulls[at] = is_null;
        }
        items[count] = scan->rs_vistuples[i];
        count += is_row || !is_null;
    }
    test_keys(sieve, values, nulls, count, passes);

    /* The first row keeps its place, since the scan goes on from there. */
    int first = count > 0 && items[0] == scan->rs_vistuples[0];
    int kept = 1;

    for (int i = first; i < count; i++) {
        scan->rs_vistuples[kept] = items[i];
        kept += passes[i];
    }
    scan->rs_ntuples = kept;
    InstrCountFiltered1(sieve->node, visible - kept);
    if (pgstat_should_count_relation(table))
        for (int i = kept; i < visible; i++)
            pgstat_count_heap_getnext(table);
    return first && passes[0];
}

/* Apart, so that its arrays are not on the stack for each row that passes. */
static pg_noinline __attribute__((flatten)) bool sift(const Sieve *sieve, HeapScanDesc scan)
{
    return sieve->is_row ? sift_page(sieve, scan, true) : sift_page(sieve, scan, false);
}

bool sieve_next(const Sieve *sieve)
{
    TableScanDesc scan = sieve->node->ss_currentScanDesc;
    TupleTableSlot *slot = sieve->node->ss_ScanTupleSlot;
    ScanDirection direction =
        sieve->may_go_back ? sieve->node->ps.state->es_direction : ForwardScanDirection;
    bool by_page = !sieve->may_go_back && scan->rs_rd->rd_tableam == GetHeapamTableAmRoutine() &&
                   (scan->rs_flags & SO_ALLOW_PAGEMODE) != 0;

    while (table_scan_getnextslot(scan, direction, slot)) {
        HeapScanDesc heap = (HeapScanDesc)scan;

        if (by_page ? heap->rs_cindex > 0 || sift(sieve, heap) : sieve_passes(sieve, slot))
            return true;
        InstrCountFiltered1(sieve->node, 1);
        CHECK_FOR_INTERRUPTS();
    }
    return false;
}
