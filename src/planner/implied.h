/*
 * A pre-filter, such as `f.key <@ (SELECT bitmap_agg(key) FROM d WHERE ...)`, removes rows that the
 * join to d would have removed. The server takes the two to be independent, and so shrinks the
 * join's estimate twice. This takes the pre-filter's part out again.
 */
#ifndef PGBLOOM_PLANNER_IMPLIED_H
#define PGBLOOM_PLANNER_IMPLIED_H

#include "base/base.h"

#include "nodes/pathnodes.h"

/* Call it after each pair of inputs has given a join its paths. */
extern void implied_correct_join(PlannerInfo *root, RelOptInfo *join, const RelOptInfo *outer,
                                 const RelOptInfo *inner);

#endif
