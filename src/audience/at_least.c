/*
 * bitmap_at_least and bitmap_repeated. Rows are kept as they come, and counted in one pass at the
 * end. When they have grown large, their counts take their place, which are a few sets of greater
 * weight.
 */
#include "audience/packed_set.h"

#include "access/detoast.h"
#include "utils/memutils.h"

#include "audience/threshold.h"
#include "base/keep.h"
#include "base/radix_sort.h"
#include "bitmap/builder.h"
#include "bitmap/ids.h"

/* Kept rows may reach twice the size of the counts, or more within both of these. */
#define KEPT_ALLOWANCE ((Size)32 * 1024 * 1024)
#define CONTEXT_ALLOWANCE ((Size)1024 * 1024)

/* Limits that keep a pass's bookkeeping small. */
#define MIN_KEPT_ROWS 16
#define MAX_KEPT_ROWS 1000000
#define MAX_CALL_SITES 256

/* Single ids become sets this many at a time. */
#define MAX_WAITING_IDS (512 * 1024)

typedef struct WeightedSet {
    Datum set;
    int level; /* each member counts 2^level times */
} WeightedSet;

typedef struct AtLeastState {
    PackedState base;
    int64 k; /* 0 before the first row */
    WeightedSet *sets;
    int count;
    int capacity;
    Size size;         /* what a pass over the sets would read and allocate, ... */
    Size counted_size; /* ... and that figure after the last compaction */
    bool gave_result;
    int64 *ids; /* that are not yet in a set */
    int id_count;
    int id_capacity;
} AtLeastState;

/* Checks k, and remembers that of the first row. */
static void use_k(AtLeastState *state, int64 k)
{
    if (k < 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("k of bitmap_at_least must be 1 or more"));
    if (state->k != 0 && state->k != k)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("k of bitmap_at_least must be the same in every row"));
    state->k = k;
}

/* fcinfo may be NULL for a set that is inline. */
static void keep_set(AtLeastState *state, Datum set, int level, FunctionCallInfo fcinfo)
{
    MemoryContext caller = MemoryContextSwitchTo(state->base.header.eoh_context);

    if (state->count == state->capacity) {
        state->capacity = Max(2 * state->capacity, 4);

        Size size = state->capacity * sizeof(WeightedSet);

        state->sets = state->sets == NULL ? palloc(size) : repalloc(state->sets, size);
    }
    set = keep_copy(fcinfo, set, CurrentMemoryContext);
    state->sets[state->count++] = (WeightedSet){set, level};
    state->size += toast_raw_datum_size(set) + sizeof(ThresholdInput);
    MemoryContextSwitchTo(caller);
}

static ThresholdInput *open_sets(const AtLeastState *state, FmgrInfo *flinfo)
{
    ThresholdInput *inputs = palloc(state->count * sizeof(ThresholdInput));

    for (int i = 0; i < state->count; i++) {
        CHECK_FOR_INTERRUPTS();
        bitmap_open(&inputs[i].set, state->sets[i].set, i < MAX_CALL_SITES ? flinfo : NULL, i);
        inputs[i].level = state->sets[i].level;
    }
    return inputs;
}

/* Replaces the kept sets by their counts: one set for each level. */
static void compact(AtLeastState *state)
{
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap_at_least", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    FlatBitmap *levels[THRESHOLD_MAX_LEVELS];

    threshold_count(open_sets(state, NULL), state->count, state->k, levels);
    while (state->count > 0)
        pfree(DatumGetPointer(state->sets[--state->count].set));
    state->size = 0;
    for (int level = 0; level <= threshold_top_level(state->k); level++)
        if (levels[level]->chunks > 0)
            keep_set(state, PointerGetDatum(levels[level]), level, NULL);
    state->counted_size = state->size;
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

/* Keeps a set, and compacts if too much is kept. */
static void add_set(AtLeastState *state, Datum set, int level, FunctionCallInfo fcinfo)
{
    keep_set(state, set, level, fcinfo);
    if (state->count >= MAX_KEPT_ROWS ||
        (state->size > 3 * state->counted_size &&
         (state->size > KEPT_ALLOWANCE ||
          (state->count >= MIN_KEPT_ROWS &&
           MemoryContextMemAllocated(state->base.header.eoh_context, false) > CONTEXT_ALLOWANCE))))
        compact(state);
}

/* Makes a set for each binary digit of how often the waiting ids occur. */
static void add_waiting_ids(AtLeastState *state)
{
    int count = state->id_count;
    int64 *ids = state->ids;
    int64 *chosen = palloc(count * sizeof(int64));
    int64 most = 1;

    radix_sort(ids, count);
    state->id_count = 0;
    for (int level = 0; count > 0 && most >> level != 0; level++) {
        Size found = 0;

        for (int i = 0, end; i < count; i = end) {
            for (end = i + 1; end < count && ids[end] == ids[i];)
                end++;

            int64 times = Min(end - i, state->k);

            most = Max(most, times);
            chosen[found] = ids[i];
            found += times >> level & 1;
        }

        FlatBitmap *set = bitmap_from_ids(chosen, found, BITMAP_OR);

        add_set(state, PointerGetDatum(set), level, NULL);
        pfree(set);
    }
    pfree(chosen);
}

/* k, then the level and the members of each set. */
static void at_least_pack(PackedState *base, StringInfo out)
{
    AtLeastState *state = (AtLeastState *)base;

    add_waiting_ids(state);
    if (state->count > threshold_top_level(state->k) + 1)
        compact(state);
    packed_put_number(out, state->k);
    for (int i = 0; i < state->count; i++) {
        packed_put_number(out, state->sets[i].level);
        packed_put_bitmap(out, state->sets[i].set);
    }
}

static void at_least_merge(PackedState *base, StringInfo in)
{
    AtLeastState *state = (AtLeastState *)base;

    use_k(state, packed_take_number(in));
    while (in->cursor < in->len) {
        int64 level = packed_take_number(in);
        FlatBitmap *set = packed_take_bitmap(in);

        CHECK_FOR_INTERRUPTS();
        packed_require(level >= 0 && level <= threshold_top_level(state->k));
        add_set(state, PointerGetDatum(set), (int)level, NULL);
        pfree(set);
    }
}

static const PackedStateKind at_least_state_kind = {'k', sizeof(AtLeastState), at_least_pack,
                                                    at_least_merge};

PGBLOOM_FUNCTION(bitmap_at_least_step)
{
    AtLeastState *state = packed_state_to_change(fcinfo, &at_least_state_kind);

    use_k(state, PG_ARGISNULL(2) ? 0 : PG_GETARG_INT64(2));
    if (!PG_ARGISNULL(1))
        add_set(state, PG_GETARG_DATUM(1), 0, fcinfo);
    return EOHPGetRWDatum(&state->base.header);
}

PGBLOOM_FUNCTION(bitmap_repeated_step)
{
    AtLeastState *state = packed_state_to_change(fcinfo, &at_least_state_kind);

    use_k(state, PG_ARGISNULL(2) ? 0 : PG_GETARG_INT64(2));
    if (state->id_count == MAX_WAITING_IDS)
        add_waiting_ids(state);
    if (state->id_count == state->id_capacity) {
        state->id_capacity = Max(2 * state->id_capacity, 8);

        Size size = state->id_capacity * sizeof(int64);

        state->ids = state->ids != NULL ? repalloc(state->ids, size)
                                        : MemoryContextAlloc(state->base.header.eoh_context, size);
    }
    if (!PG_ARGISNULL(1))
        state->ids[state->id_count++] = PG_GETARG_INT64(1);
    return EOHPGetRWDatum(&state->base.header);
}

PGBLOOM_FUNCTION(bitmap_at_least_combine)
{
    return packed_state_combine(fcinfo, &at_least_state_kind);
}

PGBLOOM_FUNCTION(bitmap_at_least_final)
{
    AtLeastState *state = packed_state_to_read(fcinfo, &at_least_state_kind);

    add_waiting_ids(state);
    if (state->count == 0)
        return PointerGetDatum(bitmap_empty());
    /* A window asks after every row, and must not count the same rows again each time. */
    if (state->gave_result && state->size > 2 * state->counted_size)
        compact(state);
    state->gave_result = true;
    return PointerGetDatum(
        threshold_reached(open_sets(state, fcinfo->flinfo), state->count, state->k));
}
