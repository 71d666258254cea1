#include "bloomfilter/merge.h"

#include <math.h>

#include "utils/memutils.h"

#include "bloomfilter/counting.h"
#include "bloomfilter/estimate.h"
#include "bloomfilter/format.h"
#include "bloomfilter/probe.h"
#include "bloomfilter/shape.h"

/* A union may have up to this many times the largest fpp. */
#define USELESS_FACTOR 10
/* One of several layers may fill up to this share of the rate that the others leave unused. */
#define FOLD_SHARE 0.125

static void check_kinds(const Filter *filter, const Filter *other)
{
    if (filter->kind != other->kind && filter->kind != KEY_NONE && other->kind != KEY_NONE)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("cannot combine a filter of %s keys with a filter of %s keys",
                       key_kind_name(filter->kind), key_kind_name(other->kind)),
                errhint("Build both from keys of one type, with a cast such as key::bigint."));
}

void merge_refuse(double keys, const char *reason)
{
    /* Two digits, and enough that the keys fill at most 90% of it. */
    double needed = Max(keys / 0.88, 10);
    double unit = pow(10, floor(log10(needed)) - 1);

    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("these filters cannot be merged into a useful one"),
            errdetail_internal("%s", reason),
            errhint("Build each of them with one shared capacity for all their keys, as in "
                    "bloom_agg(key, %.0f).",
                    ceil(needed / unit) * unit));
}

void merge_check(const Filter *filter)
{
    if (unlikely(filter->unmergeable != 0))
        merge_refuse(filter->unmergeable,
                     psprintf("The result would have more than %d times their false-positive rate, "
                              "%d layers or %zu MB.",
                              USELESS_FACTOR, MAX_LAYERS, MAX_EXPORT_BYTES / 1000000));
}

double merge_promised_rate(Filter *filter)
{
    double rate = 0;

    for (int i = 0; i < filter->layer_count; i++)
        if (!layer_is_fixed(&filter->layers[i].head))
            rate += (1 - rate) * layer_rate(&filter->layers[i]);
    return rate;
}

/*
 * ORs a layer of `other` into the emptiest that is alike, unless that would overfill it or raise
 * the rate of the whole union above both fpp and the sum of the operands' rates.
 */
static bool fold_layer(Filter *filter, Filter *other, Layer *layer)
{
    Layer *target = NULL;

    for (Layer *own = filter->layers; own < filter->layers + filter->layer_count; own++)
        if (layers_alike(&own->head, &layer->head) && own->head.limit == layer->head.limit) {
            if (layer_covers(own, layer))
                return true;
            if (target == NULL || own->head.set < target->head.set || layer_covers(layer, own))
                target = own;
        }
    if (target == NULL)
        return false;

    Layer united = {.head = layer_measure(target, layer)};

    if (!layer_is_fixed(&united.head) && united.head.set != layer->head.set) {
        if (united.head.set > united.head.limit)
            return false;
        if (filter->layer_count > 1 || other->layer_count > 1 || filter->reserved > 0) {
            double apart = layer_rate(target) + (1 - layer_rate(target)) * layer_rate(layer);
            double rest =
                merge_promised_rate(filter) + merge_promised_rate(other) - apart + filter->reserved;

            if (layer_rate(&united) > Max(apart, FOLD_SHARE * (filter->fpp - rest)))
                return false;
        }
    }
    layer_combine(target, layer, true);
    target->head = united.head;
    return true;
}

/* Returns false if the union would pass a limit. */
static bool unite_layers(Filter *filter, Filter *other)
{
    for (Layer *layer = other->layers; layer < other->layers + other->layer_count; layer++) {
        if (fold_layer(filter, other, layer))
            continue;
        if (filter->layer_count == MAX_LAYERS || !filter_has_space(filter, &layer->head))
            return false;
        filter_append_layer(filter, layer->head, layer->words);
    }
    /* The new bits may hold some of the list's keys, or have room for them. */
    filter->list.sorted = 0;
    return filter->layer_count == 1 || merge_promised_rate(filter) <= USELESS_FACTOR * filter->fpp;
}

static void unite_counters(Filter *filter, const Filter *other)
{
    if (!layers_alike(&filter->layers->head, &other->layers->head))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("capacity and fpp must be the same in every row of a counting filter"));
    counting_merge(filter->layers, other->layers);
}

/* With those that a failed merge has left out. */
static double keys_given(Filter *filter)
{
    return filter->unmergeable != 0 ? filter->unmergeable : estimate_keys(filter);
}

void merge_union(Filter *filter, Filter *other)
{
    check_kinds(filter, other);
    if (filter_is_blank(other))
        return;
    if (filter_is_blank(filter)) {
        filter_copy(filter, other);
        return;
    }
    if (!filter->merging)
        filter_settle(filter);
    filter->merging = true;
    filter->kind |= other->kind;
    filter->hashed |= other->hashed;
    filter->capacity = Max(filter->capacity, other->capacity);
    filter->fpp = Max(filter->fpp, other->fpp);
    if (filter->unmergeable != 0 || other->unmergeable != 0) {
        filter->unmergeable = keys_given(filter) + keys_given(other);
        return;
    }
    if (filter->counting) {
        unite_counters(filter, other);
        return;
    }
    /* A self-sizing list that meets bits can no longer size the whole. */
    if (filter_is_self_sizing(filter) && filter->layer_count + other->layer_count > 0)
        filter->capacity = DEFAULT_CAPACITY;
    if (other->layer_count > 0) {
        double keys = estimate_keys_apart(filter) + estimate_keys_apart(other);

        if (!unite_layers(filter, other)) {
            filter->unmergeable = Max(keys, 1);
            return;
        }
    }

    HashList *list = &filter->list;

    if (list->allocated - list->count < other->list.count)
        filter_make_room(filter, other->list.count);
    copy_interruptibly(list->hashes + list->count, other->list.hashes,
                       other->list.count * sizeof(uint64));
    list->count += other->list.count;
}

static void replace(Filter *filter, const Filter *other)
{
    filter_clear(filter);
    filter_copy(filter, other);
}

/* Keeps the hashes of a filter without layers that the other filter holds. */
static void keep_common_hashes(Filter *filter, Filter *other)
{
    HashList *list = &filter->list;
    Size kept = 0;

    for (Size i = 0; i < list->count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (probe_filter(other, list->hashes[i]))
            list->hashes[kept++] = list->hashes[i];
    }
    list->count = list->sorted = kept;
}

static bool is_one_layer(const Filter *filter)
{
    return filter->layer_count == 1 && filter->list.count == 0;
}

void merge_intersection(Filter *filter, Filter *other)
{
    check_kinds(filter, other);
    filter_settle(filter);

    /* Hashes and bits can be compared only if a key has the same single hash on both sides. */
    bool comparable = (filter->hashed | other->hashed) != (HASHED_NATIVE | HASHED_PARQUET);

    if (comparable && filter->layer_count == 0)
        keep_common_hashes(filter, other);
    else if (comparable && other->layer_count == 0) {
        Filter *common = filter_new(false);

        filter_copy(common, other);
        keep_common_hashes(common, filter);
        replace(filter, common);
        MemoryContextDelete(common->object.eoh_context);
    } else if (comparable && is_one_layer(filter) && is_one_layer(other) &&
               layers_alike(&filter->layers->head, &other->layers->head)) {
        layer_combine(filter->layers, other->layers, false);
        filter->layers->head = layer_measure(filter->layers, filter->layers);
    } else if (estimate_rate(other) < estimate_rate(filter))
        replace(filter, other);
}
