/*
 * Join filters: a hash join's build side gathers its keys, and the nodes under its probe side drop
 * the rows that cannot match. README.md has the design, and why it changes no answer.
 *
 * The plan gets one node for each filter, "Custom Scan (Join Filter)", between the Hash and its
 * input. Its custom_exprs are the build side's keys. The nodes that apply the filter, its targets,
 * stay as they are in the plan.
 */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_JOIN_FILTER_H
#define PGBLOOM_SCAN_JOIN_FILTER_JOIN_FILTER_H

#include "base/base.h"

#include "nodes/extensible.h"

#define JOIN_FILTER_NAME "Join Filter"

/* The entries of custom_private. */
enum {
    JOIN_FILTER_OPERATORS,
    JOIN_FILTER_COLLATIONS,
    JOIN_FILTER_TARGETS,
    JOIN_FILTER_GROUPINGS, /* the Aggs above them: each a plan_node_id, and keys of its input */
    JOIN_FILTER_FORCED,    /* a Boolean: it never backs off */
};

/* The entries of a target, which is a List. */
enum {
    JOIN_TARGET_NODE,     /* an Integer: its plan_node_id */
    JOIN_TARGET_RELATION, /* an Integer: its scanrelid, or 0 */
    JOIN_TARGET_KEYS,     /* expressions of its output */
    JOIN_TARGET_COLUMNS,  /* the same as columns of its table, or NIL */
    JOIN_TARGET_BY_PAGES, /* a Boolean: those may be tested before its own conditions */
    JOIN_TARGET_INDEX,    /* how a bitmap index can apply the filter (index_plan.h), or NIL */
};

extern const CustomScanMethods join_filter_methods;

extern void join_filter_planner_init(void);
extern void join_filter_executor_init(void);

#endif
