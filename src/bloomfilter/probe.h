/* Membership tests, of a filter in memory and of a stored one, which is read only where needed. */
#ifndef PGBLOOM_BLOOMFILTER_PROBE_H
#define PGBLOOM_BLOOMFILTER_PROBE_H

#include "bloomfilter/filter.h"

extern bool probe_filter(Filter *filter, uint64 hash);

/*
 * Tests keys, none of them NULL, as a call of bloom_contains or bloom_contained would. The call has
 * the filter in that argument, and its other one is overwritten.
 */
extern void probe_many(FunctionCallInfo fcinfo, int filter_argument, const Datum *keys, int count,
                       bool *present);

#endif
