/*
 * bitmap_agg, bit_or, bit_and and bit_xor. The state is a bitmap, so a transition function is also
 * the combine function, and partial results travel like any other value.
 */
#include "bitmap/call.h"

#include "bitmap/accumulator.h"
#include "bitmap/builder.h"

typedef struct BitmapAggState {
    ExpandedBitmap expanded;
    BitmapAccumulator accumulator;
} BitmapAggState;

static const FlatBitmap *state_result(ExpandedBitmap *expanded)
{
    return bitmap_accumulator_result(&((BitmapAggState *)expanded)->accumulator);
}

static void add_argument(BitmapAggState *state, FunctionCallInfo fcinfo, int argument)
{
    BITMAP_ARGUMENT(set, argument);

    bitmap_accumulator_add(&state->accumulator, &set);
    bitmap_close(&set);
}

/* A state that starts with the set in argument 0, if there is one. */
static pg_noinline BitmapAggState *new_state(FunctionCallInfo fcinfo, BitmapOp op)
{
    BitmapAggState *state = aggstate_new(fcinfo, &expanded_bitmap_methods, sizeof(BitmapAggState));

    state->expanded.flat = state_result;
    bitmap_accumulator_init(&state->accumulator, op, state->expanded.header.eoh_context);
    if (!PG_ARGISNULL(0))
        add_argument(state, fcinfo, 0);
    return state;
}

/* An expanded bitmap, if it is the state of one of these aggregates; otherwise NULL. */
static inline BitmapAggState *as_state(ExpandedBitmap *expanded)
{
    return expanded != NULL && expanded->flat == state_result ? (BitmapAggState *)expanded : NULL;
}

/* The state that a transition function may change. */
static inline BitmapAggState *step_state(FunctionCallInfo fcinfo, BitmapOp op)
{
    BitmapAggState *state = as_state(aggstate_to_change(fcinfo, &expanded_bitmap_methods));

    return likely(state != NULL && state->accumulator.op == op) ? state : new_state(fcinfo, op);
}

BITMAP_ID_FUNCTIONS(bitmap_agg_step, 1)
{
    if (PG_ARGISNULL(1))
        return aggstate_unchanged(fcinfo);

    BitmapAggState *state = step_state(fcinfo, BITMAP_OR);

    bitmap_accumulator_add_id(&state->accumulator, id);
    return EOHPGetRWDatum(&state->expanded.header);
}

/* The transition function of bit_or, bit_and and bit_xor. */
static Datum fold_argument(FunctionCallInfo fcinfo, BitmapOp op)
{
    if (PG_ARGISNULL(1))
        return aggstate_unchanged(fcinfo);

    BitmapAggState *state = step_state(fcinfo, op);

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
    BitmapAggState *state = as_state(aggstate_get(fcinfo, &expanded_bitmap_methods));

    if (state == NULL)
        return PG_ARGISNULL(0) ? PointerGetDatum(bitmap_empty()) : PG_GETARG_DATUM(0);
    PG_RETURN_POINTER(bitmap_accumulator_peek(&state->accumulator));
}
