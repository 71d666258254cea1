/* Sorting up to 2^32 - 1 integers in linear time. It can be cancelled. */
#ifndef PGBLOOM_RADIX_SORT_H
#define PGBLOOM_RADIX_SORT_H

#include "base/base.h"

extern bool radix_is_sorted(const int64 *values, Size count);

/* Sorts in place, with a temporary array as large. A cancel leaves the values undefined. */
extern void radix_sort(int64 *values, Size count);

/* Sorts in unsigned order, and leaves `from` as it is. Uniform hashes need little more memory. */
extern void radix_sort_hashes(const uint64 *from, uint64 *to, Size count);

#endif
