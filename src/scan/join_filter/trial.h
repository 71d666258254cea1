/* A target's state, and the trials by which it finds out which of its filters pay. */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_TRIAL_H
#define PGBLOOM_SCAN_JOIN_FILTER_TRIAL_H

#include "scan/join_filter/index_fetch.h"
#include "scan/join_filter/join_filter.h"
#include "scan/join_filter/source.h"

/* A test is judged after this many rows. If it does not pay, it rests for a multiple of them. */
#define JOIN_TRIAL_ROWS 1024
#define JOIN_FIRST_REST 8
#define JOIN_LONGEST_REST 128

/* The `rests_until` of a test that an index is applying. */
#define JOIN_TEST_IN_INDEX PG_INT64_MAX

/* One filter at one node. */
typedef struct JoinTest {
    JoinFilter *filter;
    List *entry; /* of JOIN_FILTER_TARGETS */
    JoinKey key;
    List *columns; /* of the table, or NIL */
    bool by_pages;
    double min_share;
    uint64 checked_build; /* the filter's `builds` when `excludes_partition` was worked out */
    bool excludes_partition;

    int64 rests_until; /* a value of JoinTarget.rows */
    int next_rest;     /* in trials */
    int tested;        /* in this trial */
    int dropped;
    double share; /* dropped in the last trial */
} JoinTest;

typedef struct JoinTarget {
    PlanState *node;
    ExecProcNodeMtd next_row; /* the node's own */
    ExprContext *context;
    List *tests; /* the most selective first */
    bool has_page_tests;
    bool has_row_tests;
    bool is_partition;
    IndexFetch *fetch;    /* for a scan that may fetch its rows by an index, or NULL */
    JoinTest *fetch_test; /* whose entry planned that */
    bool has_started;
    bool fetches;
    int64 rows;        /* seen so far */
    int64 rests_until; /* the earliest of its tests' */
} JoinTarget;

static inline bool join_test_is_forced(const JoinTest *test)
{
    return boolVal(join_filter_private(test->filter, JOIN_FILTER_FORCED));
}

/* Ends the trials that are complete, and puts the most selective tests first. */
extern void join_target_review(JoinTarget *target);

#endif
