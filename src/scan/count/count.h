/*
 * The count scan, "Custom Scan (BitmapCount)". It stands where a partial aggregate would: it puts
 * out partial counts, each with its group's value, and an ordinary Finalize Aggregate adds them up.
 *
 * Its scan tuple is the group's value if there is one, a column for each count in the query, and
 * the WHERE clause, which is there only for EXPLAIN to show.
 */
#ifndef PGBLOOM_SCAN_COUNT_COUNT_H
#define PGBLOOM_SCAN_COUNT_COUNT_H

#include "scan/paths.h"

#define COUNT_SCAN_NAME "BitmapCount"

/* The entries of custom_private. The program's arguments are in custom_exprs. */
enum {
    COUNT_INDEX,
    COUNT_GROUP_COLUMN, /* or -1 */
    COUNT_PROGRAM,
};

extern const CustomScanMethods count_scan_methods;

/* Adds paths to `grouped` if the query only counts the rows of `input`. */
extern void count_scan_add_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *grouped,
                                 Node *having);

#endif
