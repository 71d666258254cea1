/* A node that drops rows by join filters. Its ExecProcNode is wrapped, and it is otherwise as it
 * was. */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_TARGET_H
#define PGBLOOM_SCAN_JOIN_FILTER_TARGET_H

#include "index/predicate.h"
#include "scan/join_filter/source.h"

/* Makes a node apply a filter, as an entry of the plan's JOIN_FILTER_TARGETS says. */
extern void join_target_add(PlanState *node, JoinFilter *filter, List *entry);

/*
 * For a scan of a bitmap index that is starting: its predicate, with a term for each of its join
 * filters that the index can apply. They are allocated in the current memory context.
 */
extern IndexPredicate *join_target_restrict(PlanState *node, IndexState *state,
                                            IndexPredicate *predicate);

#endif
