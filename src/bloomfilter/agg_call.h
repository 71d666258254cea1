/* What the plan says about the call of bloom_agg or counting_bloom_agg that is running. */
#ifndef PGBLOOM_BLOOMFILTER_AGG_CALL_H
#define PGBLOOM_BLOOMFILTER_AGG_CALL_H

#include "base/base.h"

/* For a transition function: refuses keys such as citext, which an implicit cast has made text. */
extern void bloom_agg_check_text_keys(FunctionCallInfo fcinfo);

/*
 * For a transition function: whether its state will be combined with others. If so, and the plan
 * shows them, it also sets a share. The shares of all those states add up to less than 1.
 */
extern bool bloom_agg_is_partial(FunctionCallInfo fcinfo, float *share);

/*
 * For a final function that has seen no row: evaluates the call's capacity and fpp. Each is left as
 * it is if the call lacks it, if it is NULL, or if it depends on a row.
 */
extern void bloom_agg_requested_shape(FunctionCallInfo fcinfo, double *capacity, double *fpp);

#endif
