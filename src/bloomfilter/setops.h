/* Union and intersection. The first filter is changed; the second is flushed and only read. */
#ifndef PGBLOOM_BLOOMFILTER_SETOPS_H
#define PGBLOOM_BLOOMFILTER_SETOPS_H

#include "bloomfilter/filter.h"

/*
 * A union that would be useless does not fail here. It marks the filter and goes on counting keys,
 * so that when bloom_check_merged fails at the end of an aggregate, it can name a capacity for all
 * rows. A marked filter lacks keys, so its copies and unions are marked too, and it cannot be
 * stored.
 */
extern void bloom_union(BloomFilter *filter, BloomFilter *other);

/* The rate of the layers that promise one, which fixed layers do not. */
extern double bloom_promised_rate(BloomFilter *filter);

/* Where the two cannot be compared bit by bit, the result is the one with the lower rate. */
extern void bloom_intersect(BloomFilter *filter, BloomFilter *other);

#endif
