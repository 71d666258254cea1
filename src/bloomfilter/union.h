/*
 * The union of many filters, as the state of an aggregate.
 *
 * Its rate must be at most the larger of fpp and the sum of the rows' rates. Merging a row at a
 * time cannot promise that: early rows may share one layer and use up fpp, and bits cannot be taken
 * apart when later rows need some of it. So the rows are also set aside, and if the rate turns out
 * too high they are merged again, now that their sum is known. A row that is stored out of line is
 * set aside as its TOAST pointer, unless the query has written and its table may not last.
 *
 * A Union is an expanded object of type bloomfilter, whose parts live in its eoh_context.
 */
#ifndef PGBLOOM_BLOOMFILTER_UNION_H
#define PGBLOOM_BLOOMFILTER_UNION_H

#include "bloomfilter/filter.h"

typedef struct Union Union;

/* The state in argument 0 of a transition function, or a new one that holds that argument. */
extern Union *union_state(FunctionCallInfo fcinfo);
extern Datum union_datum(Union *state);

extern void union_add(Union *state, Datum datum);

/*
 * A partial aggregate's state as a palloc'd value, and its union with another. The value has TOAST
 * pointers in it, so it must never come from a user.
 */
extern bytea *union_serialize(Union *state);
extern void union_combine(Union *state, const bytea *serialized);

/* If the datum is a Union, its settled filter, or the error of merge_check; otherwise NULL. */
extern Filter *union_result(Datum datum);

#endif
