/* What a filter's bits say about it. */
#ifndef PGBLOOM_BLOOMFILTER_ESTIMATE_H
#define PGBLOOM_BLOOMFILTER_ESTIMATE_H

#include "bloomfilter/filter.h"

typedef struct BloomEstimate {
    double keys; /* distinct keys held */
    double rate; /* the chance that another key tests present */
} BloomEstimate;

/*
 * For the planner: the estimates of a bloomfilter or countingbloom datum, which may be toasted or
 * expanded. Of a bloomfilter it reads only the headers. It allocates in CurrentMemoryContext.
 */
extern BloomEstimate bloom_estimate(Datum datum);

/* The rest take a plain filter, not a counting one. */
/* The chance that an absent key tests present. */
extern double bloom_estimate_rate(BloomFilter *filter);

/* From the headers alone, counting twice a key that two merged layers hold. */
extern double bloom_estimate_keys_apart(BloomFilter *filter);

/* The same, but it reads the words of merged layers that are alike, to count their keys once. */
extern double bloom_estimate_keys(BloomFilter *filter);

/* The bits that are set, and those that the listed hashes of a sparse filter stand for. */
extern int64 bloom_estimate_popcount(BloomFilter *filter);

/*
 * The plain filter that answers as this datum does, read deeply enough for the functions above.
 * It lives in CurrentMemoryContext.
 */
extern BloomFilter *bloom_estimate_open(Datum datum, FmgrInfo *flinfo, bool for_popcount);

#endif
