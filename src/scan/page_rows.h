/*
 * The visible rows of the page that a heap scan is on, to be tested a column at a time. Rows that
 * fail are removed from the scan's own list. So they never reach a slot or an expression, which is
 * most of the work of a sequential scan, and the cache misses of their tests overlap.
 *
 * This must follow heapgettup_pagemode, which returns rs_vistuples up to rs_ntuples in turn, and
 * reads them under a pin alone. heap_getnextslot counts each row for the table's statistics.
 */
#ifndef PGBLOOM_SCAN_PAGE_ROWS_H
#define PGBLOOM_SCAN_PAGE_ROWS_H

#include "base/base.h"

#include "access/heapam.h"

typedef struct PageRows {
    HeapScanDesc scan;
    int count; /* of the rows that are left */
    OffsetNumber items[MaxHeapTuplesPerPage];
    HeapTupleHeader tuples[MaxHeapTuplesPerPage];
} PageRows;

/* Whether a forward scan of a heap has just returned the first row of a page that it has listed. */
static inline bool page_rows_are_new(TableScanDesc scan)
{
    return (scan->rs_flags & SO_ALLOW_PAGEMODE) != 0 && ((HeapScanDesc)scan)->rs_cindex == 0;
}

extern void page_rows_open(PageRows *rows, TableScanDesc scan);

/* Reads a column of the rows that are left, into every `stride`th entry. Says if any is NULL. */
extern bool page_rows_read(const PageRows *rows, AttrNumber column, int stride, Datum *values,
                           bool *nulls);

/* Keeps the rows that pass. */
extern void page_rows_keep(PageRows *rows, const bool *passes);

/* Makes the scan return only the rows that are left. Says whether its current row is one. */
extern bool page_rows_close(PageRows *rows);

#endif
