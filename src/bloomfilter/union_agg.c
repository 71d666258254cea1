#include "bloomfilter/union_agg.h"

#include <math.h>

#include "access/detoast.h"
#include "nodes/execnodes.h"
#include "utils/memutils.h"

#include "base/agg_spill.h"
#include "base/keep.h"
#include "bloomfilter/estimate.h"
#include "bloomfilter/datum.h"
#include "bloomfilter/growth.h"
#include "bloomfilter/setops.h"

/* The share by which rounding may move a sum of rates. */
#define ROUNDING 1e-9

/*
 * A longer list of hashes is merged and spilled as if it were one row. One that has passed its
 * capacity is kept, since it will size its own layer.
 */
#define MAX_LOSSLESS_HASHES ((Size)2 * 1024 * 1024)

/* Where a row is in the spill. Before its bytes comes the RowLink of the row before it. */
typedef struct RowLink {
    uint64 offset;
    Size size; /* 0 if there is no row */
} RowLink;

struct BloomUnion {
    ExpandedObjectHeader object;
    BloomFilter merged;   /* the spilled rows; once `complete`, all rows */
    BloomFilter lossless; /* the other rows: lists of hashes, and fixed layers */
    double rate_sum;      /* of the spilled rows */
    RowLink last;
    Size spilled_bytes;
    bool complete;
    bool of_parts;    /* the rows are the partial states of a bloom_agg */
    bool single_pass; /* side by side, the rows would pass the size limit, so none is spilled */
};

/* A serialized state: this, then merged, lossless and the spilled rows, each aligned. */
typedef struct UnionHeader {
    int32 varlena_length;
    bool single_pass;
    double rate_sum;
    double unmergeable[2];
} UnionHeader;

/* Makes `merged` hold every row, from now on. */
static void merge_in_lossless(BloomUnion *state)
{
    if (state->complete)
        return;
    bloom_flush(&state->lossless);
    bloom_union(&state->merged, &state->lossless);
    bloom_drain_list(&state->merged);
    state->complete = true;
}

static void give_up_second_pass(BloomUnion *state)
{
    merge_in_lossless(state);
    bloom_clear(&state->lossless);
    state->last.size = 0;
    state->single_pass = true;
}

/* Whether this many more bytes can be spilled. */
static bool can_spill(BloomUnion *state, Size bytes)
{
    Size lossless_bytes = bloom_export_size(&state->lossless, state->lossless.list.count);

    if (!state->single_pass && lossless_bytes + state->spilled_bytes + bytes > MAX_EXPORT_BYTES)
        give_up_second_pass(state);
    return !state->single_pass;
}

/* Saves a row, or its TOAST pointer, for a second pass. */
static void spill_row(BloomUnion *state, struct varlena *row)
{
    if (state->single_pass)
        return;
    if (VARATT_IS_EXTERNAL(row) && !VARATT_IS_EXTERNAL_ONDISK(row))
        row = detoast_external_attr(row);

    Size size = VARSIZE_ANY(row);

    if (!can_spill(state, size))
        return;

    AggSpill *spill = agg_spill_of(state->object.eoh_context);
    RowLink link = {agg_spill_write(spill, &state->last, sizeof(RowLink)), size};

    agg_spill_write(spill, row, size);
    state->last = link;
    state->spilled_bytes += size;
}

/* Adds a row whose merge costs no rate. */
static void add_lossless(BloomUnion *state, BloomFilter *row)
{
    BloomFilter *lossless = &state->lossless;

    if (can_spill(state, bloom_export_size(row, row->list.count)))
        bloom_union(lossless, row);
    if (state->complete)
        bloom_union(&state->merged, row);
    if (lossless->list.sorted <= MAX_LOSSLESS_HASHES ||
        lossless->list.sorted > lossless->capacity || lossless->unmergeable != 0)
        return;

    struct varlena *flat = bloom_flatten(lossless);

    bloom_union(&state->merged, lossless);
    bloom_drain_list(&state->merged);
    bloom_clear(lossless);
    spill_row(state, flat);
    pfree(flat);
}

/* Reads a spilled row into a buffer, and returns the link to the row before it. */
static RowLink read_row(const BloomUnion *state, RowLink link, void *row)
{
    AggSpill *spill = agg_spill_of(state->object.eoh_context);
    RowLink previous;

    agg_spill_read(spill, link.offset, &previous, sizeof(RowLink));
    if (row != NULL)
        agg_spill_read(spill, link.offset + sizeof(RowLink), row, link.size);
    return previous;
}

void bloom_union_add(BloomUnion *state, FunctionCallInfo fcinfo, int argument)
{
    struct varlena *raw = (struct varlena *)PG_GETARG_POINTER(argument);

    state->of_parts = IsA(fcinfo->context, AggState) &&
                      DO_AGGSPLIT_COMBINE(((AggState *)fcinfo->context)->aggsplit);
    if (VARATT_IS_EXTERNAL_ONDISK(raw))
        raw = (struct varlena *)DatumGetPointer(keep_fetch(fcinfo, PointerGetDatum(raw)));

    BloomReader reader;
    BloomFilter *row = bloom_read(&reader, PointerGetDatum(raw), NULL, 0, BLOOM_READ_ALL);

    if (row->fpp == 0 || (row->layer_count == 0 && !VARATT_IS_EXTERNAL_ONDISK(raw))) {
        add_lossless(state, row);
        return;
    }
    state->rate_sum += bloom_promised_rate(row);
    bloom_union(&state->merged, row);
    spill_row(state, raw);
}

/* Merges the rows so that each leaves what those after it will need of the reserved rate. */
static void merge_again(BloomUnion *state, double reserved)
{
    BloomFilter *again = bloom_new(false);
    MemoryContext scratch =
        AllocSetContextCreate(again->object.eoh_context, "merged row", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);

    Assert(!state->single_pass);
    again->capacity = state->merged.capacity;
    again->fpp = state->merged.fpp;
    again->merging = true;
    again->reserved = reserved;
    for (RowLink link = state->last; link.size > 0; MemoryContextReset(scratch)) {
        void *bytes = palloc(link.size);
        BloomReader reader;

        link = read_row(state, link, bytes);

        BloomFilter *row = bloom_read(&reader, PointerGetDatum(bytes), NULL, 0, BLOOM_READ_ALL);

        again->reserved = Max(again->reserved - bloom_promised_rate(row), 0);
        bloom_union(again, row);
    }
    bloom_flush(&state->lossless);
    bloom_union(again, &state->lossless);
    again->reserved = 0;
    bloom_drain_list(again);
    bloom_clear(&state->merged);
    bloom_copy(&state->merged, again);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(again->object.eoh_context);
}

/* Whether the rate is at most the larger of fpp and the sum of the rows' rates. */
static bool rate_holds(BloomUnion *state)
{
    BloomFilter *merged = &state->merged;

    /* Past its capacity, bloom_agg promises only twice fpp, which needs no second pass. */
    double allowed = merged->fpp * (state->of_parts && state->single_pass ? 2 : 1);

    if (merged->unmergeable != 0)
        return false;
    bloom_flush(merged);
    return merged->layer_count <= 1 ||
           bloom_promised_rate(merged) <= Max(allowed, state->rate_sum * (1 + ROUNDING));
}

/* Whether the rows were all lists, and have outgrown one layer, but would fit one list. */
static bool could_be_one_layer(BloomUnion *state)
{
    BloomFilter *merged = &state->merged;

    return !state->single_pass && state->rate_sum == 0 && state->last.size > 0 &&
           merged->unmergeable == 0 && merged->layer_count + (merged->list.count > 0) > 1 &&
           bloom_estimate_keys_apart(merged) * sizeof(uint64) < 0.8 * MAX_EXPORT_BYTES;
}

/* The union of all rows so far, merged a second time if its rate needs that. */
static BloomFilter *final_filter(BloomUnion *state)
{
    BloomFilter *merged = &state->merged;

    /* Self-sizing states stay lists, and are too large to copy without need. */
    if (bloom_is_blank(merged) && bloom_is_self_sizing(&state->lossless)) {
        bloom_flush(&state->lossless);
        return &state->lossless;
    }
    /* Only once, since a window asks again after every row. */
    if (!state->complete) {
        merge_in_lossless(state);
        if (could_be_one_layer(state))
            merge_again(state, INFINITY);
    }
    if (!rate_holds(state)) {
        if (!state->single_pass)
            merge_again(state, state->rate_sum);
        else if (merged->unmergeable == 0)
            bloom_refuse_merge(
                bloom_estimate_keys(merged),
                psprintf("They pass their capacity, and take more than the %zu MB that can "
                         "be merged again to keep their false-positive rate.",
                         MAX_EXPORT_BYTES / 1000000));
        bloom_check_merged(merged);
    }
    return merged;
}

static Size flat_size(ExpandedObjectHeader *object)
{
    MemoryContext caller = MemoryContextSwitchTo(object->eoh_context);
    BloomFilter *filter = final_filter((BloomUnion *)object);

    MemoryContextSwitchTo(caller);
    return EOH_get_flat_size(&filter->object);
}

static void flatten_into(ExpandedObjectHeader *object, void *result, Size allocated)
{
    BloomUnion *state = (BloomUnion *)object;

    EOH_flatten_into(state->complete ? &state->merged.object : &state->lossless.object, result,
                     allocated);
}

static const ExpandedObjectMethods union_methods = {flat_size, flatten_into};

BloomFilter *bloom_union_result(Datum datum)
{
    BloomUnion *state = expanded_object(datum, &union_methods);

    return state != NULL ? final_filter(state) : NULL;
}

BloomUnion *bloom_union_state(FunctionCallInfo fcinfo)
{
    BloomUnion *state = aggstate_to_change(fcinfo, &union_methods);

    if (likely(state != NULL))
        return state;
    state = aggstate_new(fcinfo, &union_methods, sizeof(BloomUnion));
    EOH_init_header(&state->merged.object, &bloom_methods, state->object.eoh_context);
    EOH_init_header(&state->lossless.object, &bloom_methods, state->object.eoh_context);
    state->merged.merging = state->lossless.merging = true;
    state->lossless.reserved = INFINITY;
    if (!PG_ARGISNULL(0))
        bloom_union_add(state, fcinfo, 0);
    return state;
}

Datum bloom_union_datum(BloomUnion *state)
{
    return EOHPGetRWDatum(&state->object);
}

/* Where merging has cost no rate, its result can stand for the rows, and may be far smaller. */
static void condense(BloomUnion *state)
{
    BloomFilter *merged = &state->merged;

    if (state->single_pass || merged->unmergeable != 0 ||
        state->spilled_bytes <= EOH_get_flat_size(&merged->object) ||
        bloom_promised_rate(merged) > state->rate_sum)
        return;
    state->last.size = state->spilled_bytes = 0;
    spill_row(state, bloom_flatten(merged));
}

bytea *bloom_union_serialize(BloomUnion *state)
{
    condense(state);

    BloomFilter *parts[] = {&state->merged, &state->lossless};
    UnionHeader header = {.single_pass = state->single_pass, .rate_sum = state->rate_sum};
    Size sizes[lengthof(parts)];
    Size size = sizeof(header);

    for (Size i = 0; i < lengthof(parts); i++) {
        /* A marked filter cannot be stored, but the mark must wait for the other states' keys. */
        header.unmergeable[i] = parts[i]->unmergeable;
        parts[i]->unmergeable = 0;
        sizes[i] = EOH_get_flat_size(&parts[i]->object);
        parts[i]->unmergeable = header.unmergeable[i];
        size += MAXALIGN(sizes[i]);
    }
    for (RowLink link = state->last; link.size > 0; link = read_row(state, link, NULL))
        size += MAXALIGN(link.size);

    char *result = palloc0(size);
    char *at = result + sizeof(header);

    memcpy(result, &header, sizeof(header));
    SET_VARSIZE(result, size);
    for (Size i = 0; i < lengthof(parts); at += MAXALIGN(sizes[i++]))
        EOH_flatten_into(&parts[i]->object, at, sizes[i]);
    for (RowLink link = state->last; link.size > 0; at += MAXALIGN(VARSIZE_ANY(at)))
        link = read_row(state, link, at);
    return (bytea *)result;
}

void bloom_union_combine(BloomUnion *state, const bytea *serialized)
{
    const UnionHeader *header = (const UnionHeader *)serialized;
    const char *at = (const char *)(header + 1);
    BloomReader parts[lengthof(header->unmergeable)];

    for (Size i = 0; i < lengthof(parts); i++, at += MAXALIGN(VARSIZE(at)))
        bloom_read(&parts[i], PointerGetDatum(at), NULL, 0, BLOOM_READ_ALL)->unmergeable =
            header->unmergeable[i];
    if (header->single_pass)
        give_up_second_pass(state);
    state->rate_sum += header->rate_sum;
    bloom_union(&state->merged, &parts[0].view);
    add_lossless(state, &parts[1].view);
    for (; at < (const char *)serialized + VARSIZE(serialized); at += MAXALIGN(VARSIZE_ANY(at)))
        spill_row(state, (struct varlena *)at);
}
