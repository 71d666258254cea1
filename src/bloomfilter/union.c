#include "bloomfilter/union.h"

#include <math.h>

#include "access/detoast.h"
#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/spool.h"
#include "bloomfilter/estimate.h"
#include "bloomfilter/format.h"
#include "bloomfilter/merge.h"

/* The share by which rounding may move a sum of rates. */
#define ROUNDING 1e-9

/*
 * A longer list of hashes is merged and spooled as if it were one row. One that has passed its
 * capacity is kept, since it will size its own layer.
 */
#define MAX_LIGHT_HASHES ((Size)2 * 1024 * 1024)

/* Where a row is in the spool. Before its bytes comes the RowLink of the row before it. */
typedef struct RowLink {
    uint64 offset;
    Size size; /* 0 if there is no row */
} RowLink;

struct Union {
    ExpandedObjectHeader object;
    Filter merged; /* the spooled rows; once `whole`, all rows */
    Filter light;  /* the other rows, which merge without loss: lists of hashes and fixed layers */
    double rate_sum;
    RowLink last;
    Size spooled_bytes;
    bool whole;
    bool forgetful; /* side by side, the rows would pass the size limit, so none is set aside */
};

/* The start of a serialized state. Then come merged, light and the spooled rows, each aligned. */
typedef struct UnionHeader {
    int32 varlena_length;
    bool forgetful;
    double rate_sum;
    double unmergeable[2];
} UnionHeader;

static void catch_up(Union *state)
{
    if (state->whole)
        return;
    filter_settle(&state->light);
    merge_union(&state->merged, &state->light);
    filter_pour(&state->merged);
    state->whole = true;
}

static void forget(Union *state)
{
    catch_up(state);
    filter_clear(&state->light);
    state->last.size = 0;
    state->forgetful = true;
}

/* Whether this many more bytes can be set aside. */
static bool has_space(Union *state, Size bytes)
{
    Size light_bytes = format_export_size(&state->light, state->light.list.count);

    if (!state->forgetful && light_bytes + state->spooled_bytes + bytes > MAX_EXPORT_BYTES)
        forget(state);
    return !state->forgetful;
}

static void set_aside(Union *state, struct varlena *row)
{
    if (state->forgetful)
        return;
    if (VARATT_IS_EXTERNAL(row) && !VARATT_IS_EXTERNAL_ONDISK(row))
        row = detoast_external_attr(row);

    Size size = VARSIZE_ANY(row);

    if (!has_space(state, size))
        return;

    Spool *spool = spool_of(state->object.eoh_context);
    RowLink link = {spool_write(spool, &state->last, sizeof(RowLink)), size};

    spool_write(spool, row, size);
    state->last = link;
    state->spooled_bytes += size;
}

static void add_light(Union *state, Filter *row)
{
    Filter *light = &state->light;

    if (has_space(state, format_export_size(row, row->list.count)))
        merge_union(light, row);
    if (state->whole)
        merge_union(&state->merged, row);
    if (light->list.sorted <= MAX_LIGHT_HASHES || light->list.sorted > light->capacity ||
        light->unmergeable != 0)
        return;

    struct varlena *flat = format_flatten(light);

    merge_union(&state->merged, light);
    filter_pour(&state->merged);
    filter_clear(light);
    set_aside(state, flat);
    pfree(flat);
}

/* Reads a spooled row into a buffer, and returns the link to the row before it. */
static RowLink read_row(const Union *state, RowLink link, void *row)
{
    Spool *spool = spool_of(state->object.eoh_context);
    RowLink previous;

    spool_read(spool, link.offset, &previous, sizeof(RowLink));
    if (row != NULL)
        spool_read(spool, link.offset + sizeof(RowLink), row, link.size);
    return previous;
}

/* A function that writes may return a value from a table that its next call truncates or drops. */
static bool query_has_written(void)
{
    return !ActiveSnapshotSet() || GetCurrentCommandId(false) > GetActiveSnapshot()->curcid;
}

void union_add(Union *state, Datum datum)
{
    struct varlena *raw = (struct varlena *)DatumGetPointer(datum);

    if (VARATT_IS_EXTERNAL_ONDISK(raw) && query_has_written())
        raw = detoast_external_attr(raw);

    FilterReader reader;
    Filter *row = filter_read(&reader, PointerGetDatum(raw), NULL, 0, READ_ALL);

    if (row->fpp == 0 || (row->layer_count == 0 && !VARATT_IS_EXTERNAL_ONDISK(raw))) {
        add_light(state, row);
        return;
    }
    state->rate_sum += merge_promised_rate(row);
    merge_union(&state->merged, row);
    set_aside(state, raw);
}

/* Merges the rows so that each leaves what those after it will need of the reserved rate. */
static void merge_again(Union *state, double reserved)
{
    Filter *again = filter_new(false);
    MemoryContext scratch =
        AllocSetContextCreate(again->object.eoh_context, "merged row", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);

    again->capacity = state->merged.capacity;
    again->fpp = state->merged.fpp;
    again->merging = true;
    again->reserved = reserved;
    for (RowLink link = state->last; link.size > 0; MemoryContextReset(scratch)) {
        void *bytes = palloc(link.size);
        FilterReader reader;

        link = read_row(state, link, bytes);

        Filter *row = filter_read(&reader, PointerGetDatum(bytes), NULL, 0, READ_ALL);

        again->reserved = Max(again->reserved - merge_promised_rate(row), 0);
        merge_union(again, row);
    }
    filter_settle(&state->light);
    merge_union(again, &state->light);
    again->reserved = 0;
    filter_pour(again);
    filter_clear(&state->merged);
    filter_copy(&state->merged, again);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(again->object.eoh_context);
}

static bool keeps_promise(Union *state)
{
    Filter *merged = &state->merged;

    if (merged->unmergeable != 0)
        return false;
    filter_settle(merged);
    return merged->layer_count <= 1 ||
           merge_promised_rate(merged) <= Max(merged->fpp, state->rate_sum * (1 + ROUNDING));
}

/* Whether the rows were all lists, and have outgrown one layer, but would fit one list. */
static bool may_resize(Union *state)
{
    Filter *merged = &state->merged;

    return !state->forgetful && state->rate_sum == 0 && state->last.size > 0 &&
           merged->unmergeable == 0 && merged->layer_count + (merged->list.count > 0) > 1 &&
           estimate_keys_apart(merged) * sizeof(uint64) < 0.8 * MAX_EXPORT_BYTES;
}

static Filter *resolve(Union *state)
{
    Filter *merged = &state->merged;

    /* Self-sizing states stay lists, and are too large to copy without need. */
    if (filter_is_blank(merged) && filter_is_self_sizing(&state->light)) {
        filter_settle(&state->light);
        return &state->light;
    }
    /* Only once, since a window asks again after every row. */
    if (!state->whole) {
        catch_up(state);
        if (may_resize(state))
            merge_again(state, INFINITY);
    }
    if (!keeps_promise(state)) {
        if (!state->forgetful)
            merge_again(state, state->rate_sum);
        else if (merged->unmergeable == 0)
            merge_refuse(
                estimate_keys(merged),
                psprintf("They pass their capacity, and take more than the %zu MB that can "
                         "be merged again to keep their false-positive rate.",
                         MAX_EXPORT_BYTES / 1000000));
        merge_check(merged);
    }
    return merged;
}

static Size flat_size(ExpandedObjectHeader *object)
{
    MemoryContext caller = MemoryContextSwitchTo(object->eoh_context);
    Filter *filter = resolve((Union *)object);

    MemoryContextSwitchTo(caller);
    return EOH_get_flat_size(&filter->object);
}

static void flatten_into(ExpandedObjectHeader *object, void *result, Size allocated)
{
    Union *state = (Union *)object;

    EOH_flatten_into(state->whole ? &state->merged.object : &state->light.object, result,
                     allocated);
}

static const ExpandedObjectMethods union_methods = {flat_size, flatten_into};

Filter *union_result(Datum datum)
{
    Union *state = expanded_object(datum, &union_methods);

    return state != NULL ? resolve(state) : NULL;
}

Union *union_state(FunctionCallInfo fcinfo)
{
    Union *state = aggstate_get(fcinfo, &union_methods);

    if (likely(state != NULL && VARATT_IS_EXTERNAL_EXPANDED_RW(PG_GETARG_POINTER(0))))
        return state;
    state = aggstate_new(fcinfo, &union_methods, sizeof(Union));
    EOH_init_header(&state->merged.object, &filter_methods, state->object.eoh_context);
    EOH_init_header(&state->light.object, &filter_methods, state->object.eoh_context);
    state->merged.merging = state->light.merging = true;
    state->light.reserved = INFINITY;
    if (!PG_ARGISNULL(0))
        union_add(state, PG_GETARG_DATUM(0));
    return state;
}

Datum union_datum(Union *state)
{
    return EOHPGetRWDatum(&state->object);
}

/* Where merging has cost no rate, its result can stand for the rows, and may be far smaller. */
static void condense(Union *state)
{
    Filter *merged = &state->merged;

    if (state->forgetful || merged->unmergeable != 0 ||
        state->spooled_bytes <= EOH_get_flat_size(&merged->object) ||
        merge_promised_rate(merged) > state->rate_sum)
        return;
    state->last.size = state->spooled_bytes = 0;
    set_aside(state, format_flatten(merged));
}

bytea *union_serialize(Union *state)
{
    condense(state);

    Filter *parts[] = {&state->merged, &state->light};
    UnionHeader header = {.forgetful = state->forgetful, .rate_sum = state->rate_sum};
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

void union_combine(Union *state, const bytea *serialized)
{
    const UnionHeader *header = (const UnionHeader *)serialized;
    const char *at = (const char *)(header + 1);
    FilterReader parts[lengthof(header->unmergeable)];

    for (Size i = 0; i < lengthof(parts); i++, at += MAXALIGN(VARSIZE(at)))
        filter_read(&parts[i], PointerGetDatum(at), NULL, 0, READ_ALL)->unmergeable =
            header->unmergeable[i];
    if (header->forgetful)
        forget(state);
    state->rate_sum += header->rate_sum;
    merge_union(&state->merged, &parts[0].view);
    add_light(state, &parts[1].view);
    for (; at < (const char *)serialized + VARSIZE(serialized); at += MAXALIGN(VARSIZE_ANY(at)))
        set_aside(state, (struct varlena *)at);
}
