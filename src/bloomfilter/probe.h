/* Membership tests, of a filter in memory and of a stored one, which is read only where needed. */
#ifndef PGBLOOM_BLOOMFILTER_PROBE_H
#define PGBLOOM_BLOOMFILTER_PROBE_H

#include "bloomfilter/filter.h"

/* Whether a filter in memory may hold the hash. It may flush the filter. */
extern bool bloom_probe(BloomFilter *filter, uint64 hash);

/*
 * Tests keys as a call of bloom_contains or bloom_contained would, which has the filter in that
 * argument. With `row`, each key is that many values and null flags. Otherwise it is one, not NULL.
 */
extern void bloom_probe_many(FunctionCallInfo fcinfo, int filter_argument, const BloomRowType *row,
                             const Datum *values, const bool *nulls, int count, bool *present);

#endif
