/*
 * Pruning a table's partitions by a constant set, before the planner opens them. The server prunes
 * by `key = ANY (array)`, so for a moment the table gets such a condition, of one member for each
 * partition that can hold any. The query does not imply it, and it must not reach a partition.
 */
#ifndef PGBLOOM_PLANNER_PRUNE_H
#define PGBLOOM_PLANNER_PRUNE_H

#include "base/base.h"

#include "nodes/pathnodes.h"

/* Call it as any table of the query is opened. */
extern void prune_begin(PlannerInfo *root, RelOptInfo *rel);

/* Call it as any child is opened, which is before it inherits its parent's conditions. */
extern void prune_end(PlannerInfo *root, const RelOptInfo *child);

#endif
