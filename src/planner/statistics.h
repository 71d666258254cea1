/*
 * What ANALYZE records about a bitmap column, beside the statistics of any sortable type.
 * Frequencies and means are over the rows that are not NULL.
 *
 *     STATISTIC_KIND_MCELEM   the common members, ascending, and the share of rows that has each
 *     STATISTIC_KIND_DECHIST  quantiles of the sets' sizes, and then their mean
 *     STATISTIC_KIND_BINS     a histogram of all other members
 */
#ifndef PGBLOOM_PLANNER_STATISTICS_H
#define PGBLOOM_PLANNER_STATISTICS_H

#include "base/base.h"

#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "bitmap/ranges.h"

/*
 * From the range that pg_statistic.h leaves for private use; another layout needs another code.
 * Its values are the least id of each bin, and then the greatest of the last. Its numbers are a
 * MemberHistogram.
 */
#define STATISTIC_KIND_BINS 20717

typedef struct MemberBin {
    float4 frequency; /* the share of rows that has any one of the bin's members */
    float4 mass;      /* how many of the bin's members a row has, on average */
    float4 common;    /* how many common members lie in it; they count in neither figure */
} MemberBin;

typedef struct MemberHistogram {
    float4 mean_bytes;
    float4 distinct; /* members in the whole column */
    MemberBin bins[FLEXIBLE_ARRAY_MEMBER];
} MemberHistogram;

typedef struct SetStatistics {
    double non_null;
    double mean_size;
    const MemberHistogram *histogram;
    AttStatsSlot common;
    AttStatsSlot sizes; /* its count of numbers leaves out the mean */
    AttStatsSlot bounds;
} SetStatistics;

/*
 * Examines an expression, but leaves out its statistics unless the user may read every row. Even
 * through a leakproof operator, the row counts of EXPLAIN would give them away. Returns the number
 * of its distinct values, or 0 if that is unknown. The caller calls ReleaseVariableStats.
 */
extern double statistics_examine(PlannerInfo *root, Node *expression, VariableStatData *data);

/*
 * The statistics of a bitmap expression, in CurrentMemoryContext; false if there are none to read.
 * Members are read only as far as they bear on `query`, which may be NULL.
 */
extern bool statistics_of_sets(PlannerInfo *root, Node *expression, Bitmap *query,
                               SetStatistics *statistics);

/* The same for a plain column, without members. It is safe at any stage of planning. */
extern bool statistics_of_column(PlannerInfo *root, Node *expression, SetStatistics *statistics);

/* The table that an expression is a plain column of, if the planner has opened it; or NULL. */
extern RelOptInfo *statistics_table_of(PlannerInfo *root, Node *expression);

/* Whether the current user, not just a view's owner, may read every row of a column, or of all. */
extern bool statistics_user_may_read(Oid table, AttrNumber column);

/* The ids that a bin covers. */
extern IdRange statistics_bin_range(const SetStatistics *statistics, int bin);

/* The number of members in first <= id <= last. */
extern int64 bitmap_count_between(Bitmap *set, int64 first, int64 last);

#endif
