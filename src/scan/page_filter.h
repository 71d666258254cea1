/*
 * Reading the rows of a table whose keys pass some tests.
 *
 * The keys of a whole page are tested at once (page_rows.h), first by the test that has lately
 * passed the fewest. That also tests keys which a sequential scan would not: those of rows that an
 * earlier condition rejects, or that a LIMIT never asks for. So each test starts a row at a time,
 * and switches to pages once its keys have proved to be many and of the right kind, and its set is
 * in memory.
 */
#ifndef PGBLOOM_SCAN_PAGE_FILTER_H
#define PGBLOOM_SCAN_PAGE_FILTER_H

#include "base/base.h"

#include "nodes/execnodes.h"

#include "bloomfilter/key.h"
#include "scan/page_rows.h"

typedef struct PageTest {
    ExprState *earlier; /* the conditions between the test before and this one */
    /*
     * Each key is a value and a null flag for each of its columns. It runs in per-tuple memory, and
     * returns whether the set is in memory.
     */
    bool (*run)(void *owner, const Datum *values, const bool *nulls, int count, bool *passes);
    void *owner;
    int width;
    AttrNumber columns[BLOOM_MAX_FIELDS];
    bool is_row;    /* otherwise the key is one column, and fails without a test if it is NULL */
    bool rows_only; /* required for a backward scan, or a table that is not a heap */

    /* Since the last restart. */
    int64 tested;
    bool by_pages;
    bool page_is_tested;
    double seen; /* by pages, with the older ones counting less */
    double passed;
} PageTest;

typedef struct PageFilter {
    ScanState *node; /* whose ss_currentScanDesc is read into its scan slot */
    List *tests;     /* in the order of a sequential scan */
    List *ranked;    /* the same, the most selective first */
    /* Drops further rows of each page, for a join filter. It may be NULL. */
    void (*narrow)(ScanState *node, PageRows *rows);

    /* Since the last restart. */
    bool by_pages; /* whether any test is */
    bool is_done;  /* a test may set it, if no row can pass */
    int64 pages;
} PageFilter;

static inline void page_filter_add(PageFilter *filter, PageTest *test)
{
    filter->tests = lappend(filter->tests, test);
    filter->ranked = lappend(filter->ranked, test);
}

/* Makes the next row the table's first. */
extern void page_filter_restart(PageFilter *filter);

/* Reads the next row that passes into the scan slot. False at the end of the table. */
extern bool page_filter_next(PageFilter *filter);

extern void page_filter_end(PageFilter *filter);

/* Checks each test, after the conditions that come before it. */
extern bool page_filter_passes(PageFilter *filter, TupleTableSlot *slot);

#endif
