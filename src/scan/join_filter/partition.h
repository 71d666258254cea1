/* Skipping a partition that can hold none of a join filter's keys. */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_PARTITION_H
#define PGBLOOM_SCAN_JOIN_FILTER_PARTITION_H

#include "scan/join_filter/source.h"

/* `key` is of one column of the partition. The filter must be ready. */
extern bool join_filter_excludes(JoinFilter *filter, JoinKey *key, Relation partition,
                                 AttrNumber column, ExprContext *context);

#endif
