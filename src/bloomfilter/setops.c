#include "bloomfilter/setops.h"

#include "utils/memutils.h"

#include "bloomfilter/counting.h"
#include "bloomfilter/estimate.h"
#include "bloomfilter/datum.h"
#include "bloomfilter/growth.h"
#include "bloomfilter/probe.h"
#include "bloomfilter/shape.h"

/* One of several layers may fill up to this share of the rate that the others leave unused. */
#define FOLD_SHARE 0.125

static void check_kinds(const BloomFilter *filter, const BloomFilter *other)
{
    if (filter->kind != other->kind && filter->kind != BLOOM_KEY_NONE &&
        other->kind != BLOOM_KEY_NONE)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("cannot combine a filter of %s keys with a filter of %s keys",
                       bloom_key_kind_name(filter->kind), bloom_key_kind_name(other->kind)),
                errhint("Build both from keys of one type, with a cast such as key::bigint."));
}

double bloom_promised_rate(BloomFilter *filter)
{
    double rate = 0;

    for (int i = 0; i < filter->layer_count; i++)
        if (!bloom_layer_is_fixed(&filter->layers[i].head))
            rate += (1 - rate) * bloom_layer_rate(&filter->layers[i]);
    return rate;
}

/*
 * ORs a layer of `other` into the emptiest that is alike, unless that would overfill it or raise
 * the rate of the whole union above both fpp and the sum of the operands' rates.
 */
static bool fold_layer(BloomFilter *filter, BloomFilter *other, BloomLayer *layer)
{
    BloomLayer *target = NULL;

    for (BloomLayer *own = filter->layers; own < filter->layers + filter->layer_count; own++)
        if (bloom_layers_alike(&own->head, &layer->head) && own->head.limit == layer->head.limit) {
            if (bloom_layer_covers(own, layer))
                return true;
            if (target == NULL || own->head.set < target->head.set ||
                bloom_layer_covers(layer, own))
                target = own;
        }
    if (target == NULL)
        return false;

    BloomLayer united = {.head = bloom_layer_measure(target, layer)};

    if (!bloom_layer_is_fixed(&united.head) && united.head.set != layer->head.set) {
        if (united.head.set > united.head.limit)
            return false;
        if (filter->layer_count > 1 || other->layer_count > 1 || filter->reserved > 0) {
            double apart =
                bloom_layer_rate(target) + (1 - bloom_layer_rate(target)) * bloom_layer_rate(layer);
            double rest =
                bloom_promised_rate(filter) + bloom_promised_rate(other) - apart + filter->reserved;

            if (bloom_layer_rate(&united) > Max(apart, FOLD_SHARE * (filter->fpp - rest)))
                return false;
        }
    }
    bloom_layer_combine(target, layer, true);
    target->head = united.head;
    return true;
}

/* Returns false if the union would pass a limit. */
static bool unite_layers(BloomFilter *filter, BloomFilter *other)
{
    for (BloomLayer *layer = other->layers; layer < other->layers + other->layer_count; layer++) {
        if (fold_layer(filter, other, layer))
            continue;
        if (filter->layer_count == BLOOM_MAX_LAYERS || !bloom_has_space(filter, &layer->head))
            return false;
        bloom_append_layer(filter, layer->head, layer->words);
    }
    /* The new bits may hold some of the list's keys, or have room for them. */
    filter->list.sorted = 0;
    return filter->layer_count == 1 ||
           bloom_promised_rate(filter) <= BLOOM_MAX_UNION_FACTOR * filter->fpp;
}

/* The union of two counting filters, which must have one shape. */
static void unite_counters(BloomFilter *filter, const BloomFilter *other)
{
    if (!bloom_layers_alike(&filter->layers->head, &other->layers->head))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("capacity and fpp must be the same in every row of a counting filter"));
    bloom_counting_merge(filter->layers, other->layers);
}

/* With those that a failed merge has left out. */
static double keys_given(BloomFilter *filter)
{
    return filter->unmergeable != 0 ? filter->unmergeable : bloom_estimate_keys(filter);
}

void bloom_union(BloomFilter *filter, BloomFilter *other)
{
    Assert(filter->counting == other->counting);
    check_kinds(filter, other);
    if (bloom_is_blank(other))
        return;
    if (bloom_is_blank(filter)) {
        bloom_copy(filter, other);
        return;
    }
    if (!filter->merging)
        bloom_flush(filter);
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
    if (bloom_is_self_sizing(filter) && filter->layer_count + other->layer_count > 0)
        filter->capacity = BLOOM_DEFAULT_CAPACITY;
    if (other->layer_count > 0) {
        double keys = bloom_estimate_keys_apart(filter) + bloom_estimate_keys_apart(other);

        if (!unite_layers(filter, other)) {
            filter->unmergeable = Max(keys, 1);
            return;
        }
    }

    BloomHashList *list = &filter->list;

    if (list->allocated - list->count < other->list.count)
        bloom_make_room(filter, other->list.count);
    copy_interruptibly(list->hashes + list->count, other->list.hashes,
                       other->list.count * sizeof(uint64));
    list->count += other->list.count;
}

static void replace(BloomFilter *filter, const BloomFilter *other)
{
    bloom_clear(filter);
    bloom_copy(filter, other);
}

/* Keeps the hashes of a filter without layers that the other filter holds. */
static void keep_common_hashes(BloomFilter *filter, BloomFilter *other)
{
    BloomHashList *list = &filter->list;
    Size kept = 0;

    Assert(filter->layer_count == 0 && list->sorted == list->count);
    for (Size i = 0; i < list->count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (bloom_probe(other, list->hashes[i]))
            list->hashes[kept++] = list->hashes[i];
    }
    list->count = list->sorted = kept;
}

static bool is_one_layer(const BloomFilter *filter)
{
    return filter->layer_count == 1 && filter->list.count == 0;
}

void bloom_intersect(BloomFilter *filter, BloomFilter *other)
{
    check_kinds(filter, other);
    bloom_flush(filter);

    /* Hashes and bits can be compared only if a key has the same single hash on both sides. */
    bool comparable = (filter->hashed | other->hashed) != BLOOM_HASHED_BOTH;

    if (comparable && filter->layer_count == 0)
        keep_common_hashes(filter, other);
    else if (comparable && other->layer_count == 0) {
        BloomFilter *common = bloom_new(false);

        bloom_copy(common, other);
        keep_common_hashes(common, filter);
        replace(filter, common);
        MemoryContextDelete(common->object.eoh_context);
    } else if (comparable && is_one_layer(filter) && is_one_layer(other) &&
               bloom_layers_alike(&filter->layers->head, &other->layers->head)) {
        bloom_layer_combine(filter->layers, other->layers, false);
        filter->layers->head = bloom_layer_measure(filter->layers, filter->layers);
    } else if (bloom_estimate_rate(other) < bloom_estimate_rate(filter))
        replace(filter, other);
}
