/* Union and intersection. The first filter is changed; the second is settled and only read. */
#ifndef PGBLOOM_BLOOMFILTER_MERGE_H
#define PGBLOOM_BLOOMFILTER_MERGE_H

#include "bloomfilter/filter.h"

/*
 * A union that would be useless does not fail here. It marks the filter and goes on counting keys,
 * so that when merge_check fails at the end of an aggregate, it can name a capacity for all rows.
 * A marked filter lacks keys, so its copies and unions are marked too, and it cannot be stored.
 */
extern void merge_union(Filter *filter, Filter *other);
extern void merge_check(const Filter *filter);

/* The error of merge_check, with another reason, for filters of about this many keys in all. */
extern void merge_refuse(double keys, const char *reason);

/* The rate of the layers that promise one, which fixed layers do not. */
extern double merge_promised_rate(Filter *filter);

extern void merge_intersection(Filter *filter, Filter *other);

#endif
