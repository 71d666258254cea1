/*
 * The count scan, which answers from a bitmap index alone. README.md describes its plans.
 *
 * "BitmapRows" puts out rows, as an index-only scan does. "BitmapCount" stands where a partial
 * aggregate would: it puts out groups with partial states, and a Finalize Aggregate combines them.
 * The scan tuple of both is the key columns, a column for each aggregate, and the clauses that the
 * index decides, which are there only for EXPLAIN to show. The plan's filter and its targets are
 * expressions of that tuple, so a count evaluates them once for each group.
 *
 * "BitmapDistinct" stands above the Finalize Aggregate, and finishes each count(DISTINCT).
 */
#ifndef PGBLOOM_SCAN_COUNT_COUNT_H
#define PGBLOOM_SCAN_COUNT_COUNT_H

#include "scan/paths.h"

#define COUNT_SCAN_NAME "BitmapCount"
#define ROW_SCAN_NAME "BitmapRows"
#define DISTINCT_SCAN_NAME "BitmapDistinct"

/* The entries of a scan's custom_private. All arguments are in custom_exprs. */
enum {
    COUNT_INDEX,
    COUNT_HAS_POLICY, /* whether the query is under row security */
    COUNT_PROGRAM,
    COUNT_KEYS,       /* an integer list of index columns */
    COUNT_AGGREGATES, /* a list with these entries for each: */
};

enum {
    AGGREGATE_KIND,
    AGGREGATE_COLUMN,         /* the index column that it reads, or -1 */
    AGGREGATE_ARGUMENT,       /* or else an expression of the keys, or -1 */
    AGGREGATE_FILTER,         /* an expression of the keys, or -1 */
    AGGREGATE_FILTER_PROGRAM, /* or else a program, or NIL */
};

/* The entries of BitmapDistinct's custom_private. */
enum {
    DISTINCT_KINDS, /* an integer list, with the AggregateKind of each column of its child */
    DISTINCT_IS_GROUPED,
};

/* What an aggregate computes, and the form of its partial state. */
typedef enum AggregateKind {
    AGGREGATE_NONE,
    AGGREGATE_COUNT,
    AGGREGATE_SUM_INT,     /* sum of smallint or integer */
    AGGREGATE_AVG_INT,     /* avg of those */
    AGGREGATE_SUM_BIGINT,  /* sum or avg */
    AGGREGATE_SUM_NUMERIC, /* sum or avg */
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_VALUE, /* a min or max of any other type: each value is its own state */
    AGGREGATE_SET,   /* bitmap_agg */
    /* These put out their input for BitmapDistinct, in rows of their own. */
    AGGREGATE_DISTINCT_SETS,
    AGGREGATE_DISTINCT_VALUES,
} AggregateKind;

static inline bool aggregate_is_distinct(AggregateKind kind)
{
    return kind == AGGREGATE_DISTINCT_SETS || kind == AGGREGATE_DISTINCT_VALUES;
}

extern const CustomScanMethods count_scan_methods;
extern const CustomScanMethods row_scan_methods;
extern const CustomScanMethods distinct_scan_methods;

/* Adds paths to a plain table of which the query needs only indexed columns. */
extern void count_scan_add_row_paths(PlannerInfo *root, RelOptInfo *table);

/* Each adds paths to `output` if the scan can group the rows of `input`. */
extern void count_scan_add_group_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
                                       Node *having);
extern void count_scan_add_distinct_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output);

#endif
