/*
 * Transition, combine and final functions. The state is a filter or a BloomUnion of filters.
 * There is one transition function for each key type, because Citus tells them nothing about their
 * arguments and pushes no polymorphic aggregate to its workers.
 */
#include "base/base.h"

#include "bloomfilter/agg_call.h"
#include "bloomfilter/datum.h"
#include "bloomfilter/growth.h"
#include "bloomfilter/setops.h"
#include "bloomfilter/shape.h"
#include "bloomfilter/union_agg.h"

/* A group's first state, or one that arrived flat. */
static BloomFilter *new_state(FunctionCallInfo fcinfo, bool counting)
{
    BloomFilter *state = aggstate_new(fcinfo, &bloom_methods, sizeof(BloomFilter));
    BloomReader reader;

    state->counting = counting;
    if (!PG_ARGISNULL(0))
        bloom_copy(state, bloom_read(&reader, PG_GETARG_DATUM(0), NULL, 0, BLOOM_READ_ALL));
    return state;
}

/* The state for a group's first row, whose arguments decide the shape. */
static pg_noinline BloomFilter *start_build(FunctionCallInfo fcinfo, Oid type, bool counting)
{
    BloomFilter *state = new_state(fcinfo, counting);
    double fpp = PG_NARGS() > 3 && !PG_ARGISNULL(3) ? PG_GETARG_FLOAT8(3) : BLOOM_DEFAULT_FPP;

    if (type == TEXTOID)
        bloom_agg_check_text_keys(fcinfo);
    state->partial = bloom_agg_is_partial(fcinfo, &state->plan_share);
    if (!bloom_is_blank(state))
        return state;
    if (PG_NARGS() > 2 && !PG_ARGISNULL(2))
        bloom_set_shape(state, PG_GETARG_FLOAT8(2), fpp);
    else if (!counting)
        bloom_set_self_sizing(state, fpp);
    else
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the capacity of a counting filter must not be null"));
    return state;
}

static pg_attribute_always_inline Datum build(FunctionCallInfo fcinfo, Oid type, bool counting)
{
    BloomFilter *state = aggstate_to_change(fcinfo, &bloom_methods);

    if (unlikely(state == NULL))
        state = start_build(fcinfo, type, counting);
    if (likely(!PG_ARGISNULL(1)))
        bloom_add_key(state, type, PG_GETARG_DATUM(1));
    return EOHPGetRWDatum(&state->object);
}

#define TRANSITION_FUNCTIONS(name, type)                                                           \
    PGBLOOM_FUNCTION(bloom_agg_##name)                                                             \
    {                                                                                              \
        return build(fcinfo, type, false);                                                         \
    }                                                                                              \
    PGBLOOM_FUNCTION(counting_bloom_agg_##name)                                                    \
    {                                                                                              \
        return build(fcinfo, type, true);                                                          \
    }

TRANSITION_FUNCTIONS(int2, INT2OID)
TRANSITION_FUNCTIONS(int4, INT4OID)
TRANSITION_FUNCTIONS(int8, INT8OID)
TRANSITION_FUNCTIONS(text, TEXTOID)
TRANSITION_FUNCTIONS(bytea, BYTEAOID)
TRANSITION_FUNCTIONS(uuid, UUIDOID)
TRANSITION_FUNCTIONS(numeric, NUMERICOID)
TRANSITION_FUNCTIONS(float8, FLOAT8OID)
TRANSITION_FUNCTIONS(date, DATEOID)
TRANSITION_FUNCTIONS(timestamp, TIMESTAMPOID)
TRANSITION_FUNCTIONS(timestamptz, TIMESTAMPTZOID)
TRANSITION_FUNCTIONS(inet, INETOID)
TRANSITION_FUNCTIONS(record, RECORDOID)

/* Serves both for rows of filters and for the states of other workers. */
static Datum merge_row(FunctionCallInfo fcinfo, void (*merge)(BloomFilter *, BloomFilter *))
{
    if (PG_ARGISNULL(1))
        return aggstate_unchanged(fcinfo);

    BloomReader reader;
    BloomFilter *row = bloom_read(&reader, PG_GETARG_DATUM(1), NULL, 1, BLOOM_READ_ALL);
    BloomFilter *state = aggstate_to_change(fcinfo, &bloom_methods);

    if (state == NULL)
        state = new_state(fcinfo, row->counting);
    if (PG_ARGISNULL(0))
        bloom_copy(state, row);
    else
        merge(state, row);
    return EOHPGetRWDatum(&state->object);
}

PGBLOOM_FUNCTION(counting_bloom_or_step)
{
    return merge_row(fcinfo, bloom_union);
}

PGBLOOM_FUNCTION(bloom_and_step)
{
    return merge_row(fcinfo, bloom_intersect);
}

/* bit_or's transition function, and bloom_agg's combine function. */
PGBLOOM_FUNCTION(bloom_or_step)
{
    BloomUnion *state = bloom_union_state(fcinfo);

    if (!PG_ARGISNULL(1))
        bloom_union_add(state, fcinfo, 1);
    return bloom_union_datum(state);
}

PGBLOOM_FUNCTION(bloom_or_serialize)
{
    PG_RETURN_BYTEA_P(bloom_union_serialize(bloom_union_state(fcinfo)));
}

/* The combine function reads the bytes as they are, once they are aligned. */
PGBLOOM_FUNCTION(bloom_or_deserialize)
{
    PG_RETURN_POINTER(PG_GETARG_BYTEA_P_COPY(0));
}

PGBLOOM_FUNCTION(bloom_or_combine)
{
    BloomUnion *state = bloom_union_state(fcinfo);

    if (!PG_ARGISNULL(1))
        bloom_union_combine(state, (const bytea *)PG_GETARG_POINTER(1));
    return bloom_union_datum(state);
}

/* The result of an aggregate without keys: as much of the shape as is known, or else blank. */
static Datum finish_empty(FunctionCallInfo fcinfo, bool counting, double fpp)
{
    BloomFilter *filter = bloom_new(counting);
    double capacity = 0; /* as a call that counts its own rows gives, too */

    if (fpp == 0) {
        fpp = BLOOM_DEFAULT_FPP;
        bloom_agg_requested_shape(fcinfo, &capacity, &fpp);
    }
    if (capacity != 0)
        bloom_set_shape(filter, capacity, fpp);
    else if (fpp != BLOOM_DEFAULT_FPP && !counting)
        bloom_set_shape(filter, BLOOM_DEFAULT_CAPACITY, fpp);
    return bloom_result(filter);
}

/* The state lives on in a window, so the result is always a copy. */
static Datum finish(FunctionCallInfo fcinfo, bool counting)
{
    if (PG_ARGISNULL(0))
        return finish_empty(fcinfo, counting, 0);

    BloomReader reader;
    BloomFilter *state = bloom_union_result(PG_GETARG_DATUM(0));

    if (state == NULL)
        state = bloom_read(&reader, PG_GETARG_DATUM(0), NULL, 0, BLOOM_READ_ALL);
    if (bloom_is_blank(state) || (bloom_is_self_sizing(state) && state->list.count == 0))
        return finish_empty(fcinfo, counting, state->fpp);
    if (!bloom_is_self_sizing(state))
        PG_RETURN_POINTER(bloom_flatten(state));

    BloomFilter *fitted = bloom_new(false);

    bloom_fit(fitted, state);
    return bloom_result(fitted);
}

PGBLOOM_FUNCTION(bloom_final)
{
    return finish(fcinfo, false);
}

PGBLOOM_FUNCTION(counting_bloom_final)
{
    return finish(fcinfo, true);
}
