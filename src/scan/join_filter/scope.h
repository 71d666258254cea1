/* What the planner knew of a finished plan's tables and functions, which the plan no longer says.
 */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_SCOPE_H
#define PGBLOOM_SCAN_JOIN_FILTER_SCOPE_H

#include "base/base.h"

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

typedef struct ScannedRelation {
    PlannerInfo *root;
    const RelOptInfo *rel;       /* NULL if it is not known */
    const RelOptInfo *barrier;   /* the innermost security-barrier view that it is in, or NULL */
    bool has_security_condition; /* of row security, or of a barrier view that is being updated */
} ScannedRelation;

typedef struct PlanScope {
    ScannedRelation *relations; /* by position in the plan's range table */
    bool has_barrier;
    bool is_volatile; /* dropping a row early could spare a call of a volatile function */
} PlanScope;

/* `root` is the planner's state for the whole statement. */
extern PlanScope plan_scope_make(PlannerInfo *root);

/* The nodes that a node reads its rows from. */
extern List *plan_inputs(Plan *plan);

/* The position in the range table of what a node scans, or 0. */
extern Index plan_scanned_relation(const Plan *plan);

/*
 * Whether a filter from `source` may be applied at `target`. The counts of EXPLAIN ANALYZE would
 * show which keys the hidden rows of a barrier view have, so no filter goes into one from outside.
 */
extern bool plan_scope_admits(const PlanScope *scope, Plan *source, Plan *target);

#endif
