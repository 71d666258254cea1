/*
 * A filter that starts late or rests drops only some rows of a group. The join would drop that
 * group, but its wrong totals could raise an error first, such as a division by zero. So an Agg
 * above a target tests each group's key, before its HAVING and its output are worked out.
 */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_GROUPING_H
#define PGBLOOM_SCAN_JOIN_FILTER_GROUPING_H

#include "scan/join_filter/source.h"

/* The keys are grouping columns of the node's input. */
extern void join_grouping_add(AggState *node, JoinFilter *filter, List *keys);

#endif
