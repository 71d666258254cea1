/*
 * bitmap_agg, bit_or, bit_and and bit_xor. The state is a bitmap, so a transition function is also
 * the combine function, and partial results travel like any other value.
 */
#include "bitmap/call.h"

#include "bitmap/accumulator.h"
#include "bitmap/builder.h"

typedef struct State {
    ExpandedBitmap expanded;
    BitmapAccumulator accumulator;
} State;

static const FlatBitmap *state_flat(ExpandedBitmap *expanded)
{
    return bitmap_accumulator_result(&((State *)expanded)->accumulator);
}

static void add_argument(State *state, FunctionCallInfo fcinfo, int argument)
{
    BITMAP_ARGUMENT(set, argument);

    bitmap_accumulator_add(&state->accumulator, &set);
    bitmap_close(&set);
}

static pg_noinline State *new_state(FunctionCallInfo fcinfo, BitmapOp op)
{
    State *state = aggstate_new(fcinfo, &expanded_bitmap_methods, sizeof(State));

    state->expanded.flat = state_flat;
    bitmap_accumulator_init(&state->accumulator, op, state->expanded.header.eoh_context);
    if (!PG_ARGISNULL(0))
        add_argument(state, fcinfo, 0);
    return state;
}

static inline State *current_state(FunctionCallInfo fcinfo)
{
    State *state = aggstate_get(fcinfo, &expanded_bitmap_methods);

    return state != NULL && state->expanded.flat == state_flat ? state : NULL;
}

static inline State *state_to_change(FunctionCallInfo fcinfo, BitmapOp op)
{
    State *state = current_state(fcinfo);

    return likely(state != NULL && state->accumulator.op == op) ? state : new_state(fcinfo, op);
}

static inline Datum unchanged_state(FunctionCallInfo fcinfo)
{
    fcinfo->isnull = PG_ARGISNULL(0);
    return PG_GETARG_DATUM(0);
}

BITMAP_ID_FUNCTIONS(bitmap_agg_step, 1)
{
    if (PG_ARGISNULL(1))
        return unchanged_state(fcinfo);

    State *state = state_to_change(fcinfo, BITMAP_OR);

    bitmap_accumulator_add_id(&state->accumulator, id);
    return EOHPGetRWDatum(&state->expanded.header);
}

static Datum fold_argument(FunctionCallInfo fcinfo, BitmapOp op)
{
    if (PG_ARGISNULL(1))
        return unchanged_state(fcinfo);

    State *state = state_to_change(fcinfo, op);

    add_argument(state, fcinfo, 1);
    return EOHPGetRWDatum(&state->expanded.header);
}

PGBLOOM_FUNCTION(bitmap_or_step)
{
    return fold_argument(fcinfo, BITMAP_OR);
}

PGBLOOM_FUNCTION(bitmap_and_step)
{
    return fold_argument(fcinfo, BITMAP_AND);
}

PGBLOOM_FUNCTION(bitmap_xor_step)
{
    return fold_argument(fcinfo, BITMAP_XOR);
}

/* bit_and declares it strict, and so gives NULL over no rows. */
PGBLOOM_FUNCTION(bitmap_agg_final)
{
    State *state = current_state(fcinfo);

    if (state == NULL)
        return PG_ARGISNULL(0) ? PointerGetDatum(bitmap_empty()) : PG_GETARG_DATUM(0);
    PG_RETURN_POINTER(bitmap_accumulator_peek(&state->accumulator));
}
