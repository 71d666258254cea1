/*
 * Working a set out once for the query. A set that does not depend on the row is replaced by the
 * parameter of an InitPlan, whose only node is a Set Value: a custom scan that returns its target
 * list once, with the value in memory.
 */
#ifndef PGBLOOM_PLANNER_ONCE_H
#define PGBLOOM_PLANNER_ONCE_H

#include "base/base.h"

#include "nodes/extensible.h"
#include "nodes/pathnodes.h"

/* A constant of more bytes than this is too large to copy or to examine for each partition. */
#define ONCE_SMALL_BYTES 8192

extern const CustomScanMethods once_methods;

/* Changes a query level in place, at its first call. `is_late` if its sort keys are made. */
extern void once_hoist_sets(PlannerInfo *root, bool is_late);

/* Gives the top level its own expressions back, since Citus makes SQL of the planned query. */
extern void once_restore_query(PlannerInfo *root);

/* The query level of the scalar subquery that an expression is the parameter of, or NULL. */
extern PlannerInfo *once_subquery_of(PlannerInfo *root, Node *expression);

/* What a hoisted set was before; any other expression is returned as it is. */
extern Node *once_original(PlannerInfo *root, Node *set);

/* The expression of a Set Value, or NULL for another plan. */
static inline Node *once_expression(const Plan *plan)
{
    return IsA(plan, CustomScan) && ((const CustomScan *)plan)->methods == &once_methods
               ? (Node *)linitial_node(TargetEntry, plan->targetlist)->expr
               : NULL;
}

#endif
