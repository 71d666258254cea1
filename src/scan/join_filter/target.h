/* A node that drops rows by join filters. Its ExecProcNode is wrapped, and it is otherwise as it
 * was. */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_TARGET_H
#define PGBLOOM_SCAN_JOIN_FILTER_TARGET_H

#include "scan/join_filter/source.h"

/* Makes a node apply a filter, as an entry of the plan's JOIN_FILTER_TARGETS says. */
extern void join_target_add(PlanState *node, JoinFilter *filter, List *entry);

#endif
