/* bsi_agg and bsi_add. */
#include "audience/state.h"

#include "audience/bsi_io.h"
#include "audience/totals.h"

typedef struct BsiState {
    AudienceState base;
    Totals totals;
} BsiState;

static inline Totals *totals_of(AudienceState *state)
{
    Totals *totals = &((BsiState *)state)->totals;

    totals->context = state->header.eoh_context;
    return totals;
}

static void put_totals(StringInfo out, Totals *totals)
{
    Bsi map;

    bsi_open(&map, PointerGetDatum(totals_wrapped(totals)), NULL, 0);

    bytea *bytes = bsi_export(&map);

    state_put(out, VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);
    pfree(bytes);
}

static void take_totals(Span *in, Totals *totals)
{
    Span field = state_take(in);
    MemoryContext caller = MemoryContextSwitchTo(totals->context);

    totals_add_map(totals, bsi_import(field.bytes, field.length));
    MemoryContextSwitchTo(caller);
}

/* The sums, then the carries if there are any. */
static void bsi_state_pack(AudienceState *state, StringInfo out)
{
    Totals *totals = totals_of(state);

    put_totals(out, totals);
    if (totals->carries != NULL)
        put_totals(out, totals->carries);
}

static void bsi_state_merge(AudienceState *state, Span *in)
{
    take_totals(in, totals_of(state));
    if (in->length > 0)
        take_totals(in, totals_carries(totals_of(state)));
}

static Datum bsi_state_result(AudienceState *state, FmgrInfo *flinfo)
{
    return PointerGetDatum(totals_result(totals_of(state)));
}

const StateKind bsi_state_kind = {'v', sizeof(BsiState), bsi_state_pack, bsi_state_merge,
                                  bsi_state_result};

PGBLOOM_FUNCTION(bsi_agg_step)
{
    if (PG_ARGISNULL(1) || PG_ARGISNULL(2))
        return aggstate_unchanged(fcinfo);

    AudienceState *state = state_to_change(fcinfo, &bsi_state_kind);

    totals_add(totals_of(state), PG_GETARG_INT64(1), PG_GETARG_INT64(2));
    return EOHPGetRWDatum(&state->header);
}

PGBLOOM_FUNCTION(bsi_agg_combine)
{
    return state_combine(fcinfo, &bsi_state_kind);
}

PGBLOOM_FUNCTION(bsi_agg_final)
{
    return state_final(fcinfo, &bsi_state_kind);
}

PGBLOOM_FUNCTION(bsi_add)
{
    Totals totals = {.context = CurrentMemoryContext};

    totals_add_map(&totals, (FlatBsi *)PG_DETOAST_DATUM_COPY(PG_GETARG_DATUM(0)));
    totals_add_map(&totals, (FlatBsi *)PG_DETOAST_DATUM_COPY(PG_GETARG_DATUM(1)));
    PG_RETURN_POINTER(totals_result(&totals));
}
