/* Membership tests, of a filter in memory and of a stored one, which is read only where needed. */
#ifndef PGBLOOM_BLOOMFILTER_PROBE_H
#define PGBLOOM_BLOOMFILTER_PROBE_H

#include "bloomfilter/filter.h"

extern bool probe_filter(Filter *filter, uint64 hash);

#endif
