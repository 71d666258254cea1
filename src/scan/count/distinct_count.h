/* Counts the distinct values among those of one group, in bounded memory. */
#ifndef PGBLOOM_SCAN_COUNT_DISTINCT_COUNT_H
#define PGBLOOM_SCAN_COUNT_DISTINCT_COUNT_H

#include "scan/count/count.h"

typedef struct DistinctCount DistinctCount;

/* It lives in the current memory context. */
extern DistinctCount *distinct_count_create(const Aggref *aggregate, AggregateKind kind,
                                            int kilobytes);

/* Takes a bitmap or a value, according to the kind. */
extern void distinct_count_add(DistinctCount *counter, Datum input);

/* Returns the count, and starts again. */
extern int64 distinct_count_finish(DistinctCount *counter);

#endif
