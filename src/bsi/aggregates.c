/* bsi_agg and bsi_add_agg, which differ only in their transition functions. */
#include "base/packed_state.h"

#include "bsi/accumulator.h"
#include "bsi/io.h"

typedef struct BsiState {
    PackedState base;
    BsiAccumulator accumulator;
} BsiState;

static inline BsiAccumulator *accumulator_of(PackedState *state)
{
    BsiAccumulator *accumulator = &((BsiState *)state)->accumulator;

    accumulator->context = state->header.eoh_context;
    return accumulator;
}

static void put_sums(StringInfo out, BsiAccumulator *accumulator)
{
    Bsi map;

    bsi_open(&map, PointerGetDatum(bsi_accumulator_wrapped(accumulator)), NULL, 0);
    packed_put_bytea(out, bsi_export(&map));
}

static void take_sums(StringInfo in, BsiAccumulator *accumulator)
{
    StringInfoData field = packed_take(in);
    MemoryContext caller = MemoryContextSwitchTo(accumulator->context);

    bsi_accumulator_add_map(accumulator, bsi_import(field.data, field.len));
    MemoryContextSwitchTo(caller);
}

/* The sums, then the carries if there are any. */
static void bsi_state_pack(PackedState *state, StringInfo out)
{
    BsiAccumulator *accumulator = accumulator_of(state);

    put_sums(out, accumulator);
    if (accumulator->carries != NULL)
        put_sums(out, accumulator->carries);
}

static void bsi_state_merge(PackedState *state, StringInfo in)
{
    take_sums(in, accumulator_of(state));
    if (in->cursor < in->len)
        take_sums(in, bsi_accumulator_carries(accumulator_of(state)));
}

static const PackedStateKind bsi_state_kind = {'v', sizeof(BsiState), bsi_state_pack,
                                               bsi_state_merge};

PGBLOOM_FUNCTION(bsi_agg_step)
{
    if (PG_ARGISNULL(1) || PG_ARGISNULL(2))
        return aggstate_unchanged(fcinfo);

    PackedState *state = packed_state_to_change(fcinfo, &bsi_state_kind);

    bsi_accumulator_add(accumulator_of(state), PG_GETARG_INT64(1), PG_GETARG_INT64(2));
    return EOHPGetRWDatum(&state->header);
}

PGBLOOM_FUNCTION(bsi_add_agg_step)
{
    if (PG_ARGISNULL(1))
        return aggstate_unchanged(fcinfo);

    PackedState *state = packed_state_to_change(fcinfo, &bsi_state_kind);
    Bsi map;

    bsi_open(&map, PG_GETARG_DATUM(1), NULL, 0);
    bsi_accumulator_add_copy(accumulator_of(state), &map);
    return EOHPGetRWDatum(&state->header);
}

PGBLOOM_FUNCTION(bsi_agg_combine)
{
    return packed_state_combine(fcinfo, &bsi_state_kind);
}

PGBLOOM_FUNCTION(bsi_agg_final)
{
    PG_RETURN_POINTER(
        bsi_accumulator_result(accumulator_of(packed_state_to_read(fcinfo, &bsi_state_kind))));
}
