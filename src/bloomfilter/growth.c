#include "bloomfilter/growth.h"

#include <math.h>

#include "port/pg_bitutils.h"

#include "bloomfilter/counting.h"
#include "bloomfilter/shape.h"

/* The tail starts small, for the sake of many groups, and lengthens as it keeps filling up. */
#define MAX_REFILLS 255
#define TAIL_PER_REFILL 4

/* Smaller grown layers would be mostly header. */
#define MIN_GROWN_CAPACITY 128
/* A merge with less than this to spare of its rate keeps hashes rather than start a layer. */
#define MIN_LAYER_FPP 1e-15
/* A part with less of both is only a list, since too many such layers could end up in a filter. */
#define MIN_PARTIAL_LAYER_CAPACITY 1000000
#define MIN_PARTIAL_LAYER_SHARE 0.02

void bloom_adopt_kind(BloomFilter *filter, BloomKeyKind kind)
{
    if (filter->kind != BLOOM_KEY_NONE)
        bloom_key_kind_mismatch(filter->kind, kind);
    if (bloom_is_blank(filter))
        bloom_set_shape(filter, BLOOM_DEFAULT_CAPACITY, BLOOM_DEFAULT_FPP);
    filter->kind = kind;
    filter->hashed = BLOOM_HASHED_NATIVE;
}

/* Integers go on being hashed Parquet's way. Text cannot, since padded keys must match. */
uint64 bloom_imported_hash(BloomFilter *filter, Oid type, Datum value, BloomKey key)
{
    uint64 hash = bloom_key_parquet_hash(type, value, key);

    if (key.kind == BLOOM_KEY_INTEGER)
        return hash;
    if (hash != key.hash)
        filter->hashed |= BLOOM_HASHED_NATIVE;
    return key.hash;
}

/* The longest list that takes no more space than this layer. */
static Size break_even_hashes(const BloomLayerHeader *head)
{
    return (sizeof(*head) + bloom_layer_bytes(head, false)) / sizeof(uint64);
}

/* The layer that takes new keys, if any does. */
static BloomLayer *open_layer(BloomFilter *filter)
{
    if (filter->layer_count == 0)
        return NULL;

    BloomLayer *last = &filter->layers[filter->layer_count - 1];

    if (bloom_layer_is_fixed(&last->head))
        return filter->fpp == 0 ? last : NULL;
    if (!bloom_layer_has_room(&last->head))
        return NULL;
    if (filter->merging && (filter->layer_count > 1 || filter->reserved > 0)) {
        double rate = bloom_shape_full_rate(&last->head) + filter->reserved;

        for (BloomLayer *layer = filter->layers; layer < last; layer++)
            rate += bloom_layer_rate(layer);
        if (rate > filter->fpp)
            return NULL;
    }
    return last;
}

/*
 * The layer to add next, if there can be one. Each doubles the filter's capacity, and the i-th has
 * the rate fpp / (i (i + 1)), so that all of them together add less than fpp. A merge has its
 * hashes at hand, so its layer takes them all.
 */
static bool next_layer(BloomFilter *filter, BloomLayerHeader *head)
{
    double i = filter->layer_count;
    double least = filter->merging ? (double)filter->list.count : 0;

    if (bloom_is_self_sizing(filter) || i == BLOOM_MAX_LAYERS)
        return false;
    if (i == 0 && filter->reserved == 0) {
        *head = bloom_first_layer(Max(filter->capacity, least), filter->fpp);
        return bloom_has_space(filter, head);
    }

    double rate = bloom_layers_rate(filter);
    double fpp = filter->fpp / Max(i * (i + 1), 1);
    double capacity = filter->capacity;

    if (filter->merging)
        fpp = Min(fpp, (filter->fpp - filter->reserved - rate) / 2);
    if (fpp < MIN_LAYER_FPP)
        return false;
    for (const BloomLayer *layer = filter->layers; layer < filter->layers + filter->layer_count;
         layer++)
        if (!bloom_layer_is_fixed(&layer->head))
            capacity += bloom_shape_keys(&layer->head, layer->head.set);
    for (int64 keys = (int64)Max(Max(capacity, least), MIN_GROWN_CAPACITY);
         keys >= MIN_GROWN_CAPACITY; keys /= 2) {
        *head = bloom_shape_layer((double)keys, fpp,
                                  filter->fpp <= BLOOM_MAX_ROOMY_FPP ? BLOOM_BUDGET_GROWN
                                                                     : BLOOM_BUDGET_TIGHT);
        head->screened = (uint16)Min(rate * BLOOM_SCREENED_UNIT, PG_UINT16_MAX);
        if (bloom_has_space(filter, head))
            return true;
    }
    return false;
}

/* Drops the hashes from `start` on that the layers from `first` to before `end` already hold. */
static void drop_held_hashes(BloomHashList *list, Size start, const BloomLayer *first,
                             const BloomLayer *end)
{
    for (const BloomLayer *layer = first; layer < end && list->count > start; layer++) {
        Size sorted = list->sorted;

        /* A cancel halfway leaves every hash that is needed, but no order. */
        list->sorted = Min(sorted, start);
        if (sorted > start) {
            Size tail = list->count - sorted;
            Size kept =
                start + bloom_layer_drop_present(layer, list->hashes + start, sorted - start);

            memmove(list->hashes + kept, list->hashes + sorted, tail * sizeof(uint64));
            list->count = kept + tail;
            list->sorted = sorted = kept;
        }
        list->count =
            sorted + bloom_layer_drop_present(layer, list->hashes + sorted, list->count - sorted);
    }
}

/*
 * Adds hashes until the layer is full, and says whether all went in. A hash's top bits choose its
 * block, so if only some of a sorted list will fit, they must be taken from all over it.
 */
static bool fill_layer(BloomLayer *layer, BloomHashList *list)
{
    const BloomLayerHeader *head = &layer->head;

    if (bloom_layer_is_fixed(head) || list->count <= (head->limit - head->set) / head->hashes ||
        (double)list->count <= bloom_shape_room(head))
        return bloom_layer_add(layer, list->hashes, list->count) == list->count;
    /* A tail of sorted runs could have the period of the indexes below. */
    bloom_hashlist_sort(list);

    const uint64 *hashes = list->hashes;
    Size count = list->count;

    /* Counting with the bits reversed visits each index once, and evenly however soon it stops. */
    Size top_bit = pg_nextpower2_64(count) / 2;
    uint64 batch[256];

    for (Size done = 0, i = 0; done < count;) {
        Size size = 0;

        while (size < lengthof(batch) && done + size < count) {
            Size bit = top_bit;

            if (i < count)
                batch[size++] = hashes[i];
            for (; (i & bit) != 0; bit /= 2)
                i ^= bit;
            i |= bit;
        }
        if (bloom_layer_add(layer, batch, size) < size)
            return false;
        done += size;
    }
    return true;
}

static void check_list_size(const BloomFilter *filter)
{
    if (!bloom_is_self_sizing(filter)) {
        if (bloom_export_size(filter, filter->list.count) > MAX_EXPORT_BYTES)
            bloom_refuse_size("Build it with a capacity for all its keys");
    } else if (filter->list.count > BLOOM_MAX_SELF_SIZED_KEYS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a filter can size itself for at most %d keys", BLOOM_MAX_SELF_SIZED_KEYS),
                errhint("Give bloom_agg a capacity."));
}

void bloom_drain_list(BloomFilter *filter)
{
    BloomHashList *list = &filter->list;

    Assert(!filter->counting);
    if (list->count == 0)
        return;

    BloomLayer *open = open_layer(filter);
    BloomLayerHeader head;

    drop_held_hashes(list, list->sorted, filter->layers,
                     open != NULL ? open : filter->layers + filter->layer_count);
    for (;;) {
        if (open != NULL) {
            if (fill_layer(open, list)) {
                list->count = list->sorted = filter->list_limit = 0;
                return;
            }
            drop_held_hashes(list, 0, open, open + 1);
        }
        bloom_hashlist_sort(list);

        bool can_grow = next_layer(filter, &head);

        filter->list_limit = can_grow ? break_even_hashes(&head) : PG_UINT32_MAX;
        if (!can_grow || list->count <= filter->list_limit)
            break;
        open = bloom_append_layer(filter, head, NULL);
    }
    check_list_size(filter);
}

/*
 * Gives a partial state the first layer of its shape, once that is smaller than its list. The
 * layer's share of the rate is the plan's, or its share of the size limit if that is more.
 */
static void start_partial_layer(BloomFilter *filter)
{
    BloomLayerHeader head = bloom_first_layer(filter->capacity, filter->fpp);
    double size_share = (double)bloom_layer_bytes(&head, false) / (double)MAX_EXPORT_BYTES;
    double allowed = filter->fpp / 2 * Max(filter->plan_share, size_share);

    if (filter->list.count <= break_even_hashes(&head))
        return;
    bloom_append_layer(filter, head, NULL);
    for (double rate; head.limit > 0 && (rate = bloom_shape_full_rate(&head)) > allowed;)
        head.limit = (uint32)(0.99 * head.limit * pow(allowed / rate, 1.0 / head.hashes));
    filter->partial_limit = head.limit;
}

/* Moves hashes into a layer until it has `limit` bits set. */
static void fill_layer_to(BloomLayer *layer, BloomHashList *list, uint32 limit)
{
    BloomLayer limited = *layer;

    limited.head.limit = limit;
    if (!bloom_layer_has_room(&limited.head)) {
        drop_held_hashes(list, list->sorted, layer, layer + 1);
        return;
    }
    if (fill_layer(&limited, list))
        list->count = list->sorted = 0;
    limited.head.limit = layer->head.limit;
    *layer = limited;
    drop_held_hashes(list, 0, layer, layer + 1);
}

/*
 * Flushes a partial state. If all parts together pass the capacity, their layers end up side by
 * side and their rates add up, while lists cost no rate. So a part fills its layer only to its
 * share of the rate, and lists the other hashes.
 */
static void drain_partial(BloomFilter *filter)
{
    BloomHashList *list = &filter->list;

    if (filter->layer_count == 0 && (filter->capacity >= MIN_PARTIAL_LAYER_CAPACITY ||
                                     filter->plan_share >= MIN_PARTIAL_LAYER_SHARE)) {
        bloom_hashlist_sort(list);
        start_partial_layer(filter);
    }
    if (filter->partial_limit > 0)
        fill_layer_to(filter->layers, list, filter->partial_limit);
    bloom_hashlist_sort(list);
    if (bloom_export_size(filter, list->count) <= MAX_EXPORT_BYTES)
        return;

    /* Only a few layers for so long a list fit a filter, so each can have a sixteenth of fpp. */
    BloomLayerHeader head =
        bloom_shape_layer((double)list->count, filter->fpp / 16, BLOOM_BUDGET_GROWN);

    if (bloom_has_space(filter, &head))
        fill_layer_to(bloom_append_layer(filter, head, NULL), list, head.limit);
    else
        bloom_drain_list(filter);
}

void bloom_flush(BloomFilter *filter)
{
    if (filter->list.count == filter->list.sorted)
        check_list_size(filter);
    else if (filter->counting)
        bloom_counting_add(filter->layers, &filter->list);
    else if (filter->partial && !bloom_is_self_sizing(filter))
        drain_partial(filter);
    else
        bloom_drain_list(filter);
}

void bloom_make_room(BloomFilter *filter, Size more)
{
    BloomHashList *list = &filter->list;

    bloom_flush(filter);
    filter->refills = Min(filter->refills + 1, MAX_REFILLS);

    /* With the copy that sorting needs, a tail of 3/7 keeps memory under 16 bytes a key. */
    Size tail = Max(list->count * 3 / 7,
                    (Size)BLOOM_MIN_TAIL + (Size)TAIL_PER_REFILL * (filter->refills - 1));

    bloom_hashlist_resize(list, list->count + Max(tail, more), filter->object.eoh_context);
}

void bloom_fit(BloomFilter *filter, BloomFilter *source)
{
    Assert(bloom_is_self_sizing(source) && source->layer_count == 0);
    bloom_flush(source);

    const BloomHashList *list = &source->list;

    bloom_set_shape(filter, (double)Max(list->count, 1), source->fpp);
    filter->kind = source->kind;
    filter->hashed = source->hashed;

    BloomLayerHeader head = bloom_first_layer(filter->capacity, filter->fpp);
    Size done = 0;

    if (list->count > break_even_hashes(&head))
        done = bloom_layer_add(bloom_append_layer(filter, head, NULL), list->hashes, list->count);
    if (done < list->count) {
        bloom_make_room(filter, list->count - done);
        memcpy(filter->list.hashes, list->hashes + done, (list->count - done) * sizeof(uint64));
        filter->list.count = list->count - done;
    }
}
