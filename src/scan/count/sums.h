/* Exact sums, and the server's forms for the partial states of sum and avg. */
#ifndef PGBLOOM_SCAN_COUNT_SUMS_H
#define PGBLOOM_SCAN_COUNT_SUMS_H

#include "scan/count/count.h"

#include "utils/numeric.h"

/* A sum of numerics of any scales. */
typedef struct MixedSum MixedSum;

/* Adds a detoasted numeric. A NULL sum is made first, in the current memory context. */
extern MixedSum *mixed_sum_add(MixedSum *sum, Datum value);

/* The sum of `count` values: those of `mixed`, which may be NULL, and others that add up to
 * `sum` / 10^scale. */
extern Numeric sums_total(int64 count, int128 sum, int scale, const MixedSum *mixed);

/* The partial state of AGGREGATE_SUM_INT or AGGREGATE_AVG_INT. */
extern Datum sums_integer_state(AggregateKind kind, int64 count, int128 sum);

/* The partial state of AGGREGATE_SUM_BIGINT or AGGREGATE_SUM_NUMERIC. */
extern Datum sums_numeric_state(AggregateKind kind, int64 count, Numeric sum);

#endif
