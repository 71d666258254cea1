/* Recognises the aggregates that the count scan computes. */
#ifndef PGBLOOM_SCAN_COUNT_KIND_H
#define PGBLOOM_SCAN_COUNT_KIND_H

#include "scan/count/count.h"

/* AGGREGATE_NONE if the scan cannot compute it. */
extern AggregateKind aggregate_kind(const Aggref *aggregate);

/* NULL for count(*). */
static inline Expr *aggregate_argument(const Aggref *aggregate)
{
    return aggregate->args == NIL ? NULL : linitial_node(TargetEntry, aggregate->args)->expr;
}

#endif
