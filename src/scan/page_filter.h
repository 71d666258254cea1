/*
 * Reading the rows of a table whose key passes a test.
 *
 * The keys of a whole page are tested at once (page_rows.h).
 * That also tests keys which a sequential scan would not: those of rows that an earlier condition
 * rejects, or that a LIMIT never asks for. So a scan starts a row at a time, and switches to pages
 * once its tests have proved to be many and of the right kind, and the set is in memory.
 */
#ifndef PGBLOOM_SCAN_PAGE_FILTER_H
#define PGBLOOM_SCAN_PAGE_FILTER_H

#include "base/base.h"

#include "nodes/execnodes.h"

#include "bloomfilter/key.h"

/*
 * Each key is a value and a null flag for each of its columns. It runs in per-tuple memory, and
 * returns whether the set is in memory.
 */
typedef bool (*PageFilterTest)(ScanState *node, const Datum *values, const bool *nulls, int count,
                               bool *passes);

typedef struct PageFilter {
    ScanState *node;    /* whose ss_currentScanDesc is read into its scan slot */
    ExprState *earlier; /* the conditions that come before the test */
    PageFilterTest test;
    int width;
    AttrNumber columns[BLOOM_MAX_FIELDS];
    bool is_row;    /* otherwise the key is one column, and fails without a test if it is NULL */
    bool rows_only; /* required for a backward scan, or a table that is not a heap */

    /* Since the last restart. */
    int64 tested;
    bool by_pages;
    bool page_is_filtered;
} PageFilter;

/* Makes the next row the table's first. */
extern void page_filter_restart(PageFilter *filter);

/* Reads the next row that passes into the scan slot. False at the end of the table. */
extern bool page_filter_next(PageFilter *filter);

extern void page_filter_end(PageFilter *filter);

/* Checks the earlier conditions, and then the key. */
extern bool page_filter_passes(PageFilter *filter, TupleTableSlot *slot);

#endif
