/*
 * The union of many filters, as the state of an aggregate.
 *
 * Its rate must be at most the larger of fpp and the sum of the rows' rates. Merging a row at a
 * time cannot promise that: early rows may share one layer and use up fpp, and bits cannot be taken
 * apart when later rows need some of it. So the rows are also spilled, and if the rate turns out
 * too high they are merged again, now that their sum is known. A row that is stored out of line is
 * spilled as its TOAST pointer, where base/keep.h allows.
 *
 * A BloomUnion is an expanded object of type bloomfilter, whose parts live in its eoh_context.
 */
#ifndef PGBLOOM_BLOOMFILTER_UNION_AGG_H
#define PGBLOOM_BLOOMFILTER_UNION_AGG_H

#include "bloomfilter/filter.h"

typedef struct BloomUnion BloomUnion;

/* The state in argument 0 of a transition function, or a new one that holds that argument. */
extern BloomUnion *bloom_union_state(FunctionCallInfo fcinfo);
extern Datum bloom_union_datum(BloomUnion *state);

/* Adds the filter in that argument of a transition function. */
extern void bloom_union_add(BloomUnion *state, FunctionCallInfo fcinfo, int argument);

/*
 * A partial aggregate's state as a palloc'd value, and its union with another. The value has TOAST
 * pointers in it, so it must never come from a user.
 */
extern bytea *bloom_union_serialize(BloomUnion *state);
extern void bloom_union_combine(BloomUnion *state, const bytea *serialized);

/* The flushed result if the datum is a BloomUnion, or else NULL. A useless union is an error. */
extern BloomFilter *bloom_union_result(Datum datum);

#endif
