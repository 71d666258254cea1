#include "bloomfilter/filter.h"

#include <math.h>

#include "port/pg_bitutils.h"
#include "utils/float.h"
#include "utils/memutils.h"

#include "bloomfilter/counting.h"
#include "bloomfilter/format.h"
#include "bloomfilter/shape.h"

/* The tail starts small, for the sake of many groups, and lengthens as it keeps filling up. */
#define MIN_TAIL 16
#define MAX_REFILLS 255
#define TAIL_PER_REFILL 4

/* Smaller grown layers would be mostly header. */
#define MIN_GROWN_CAPACITY 128
/* A merge with less than this to spare of its rate keeps hashes rather than start a layer. */
#define MIN_LAYER_FPP 1e-15

Filter *filter_new(bool counting)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "Bloom filter", ALLOCSET_SMALL_SIZES);
    Filter *filter = MemoryContextAllocZero(context, sizeof(Filter));

    EOH_init_header(&filter->object, &filter_methods, context);
    filter->counting = counting;
    return filter;
}

static void refuse_size(const char *hint)
{
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("the filter would exceed %zu MB", MAX_EXPORT_BYTES / 1000000),
            errhint("%s, or split the keys by hash among several filters.", hint));
}

bool filter_has_space(const Filter *filter, const LayerHeader *head)
{
    return format_export_size(filter, 0) + sizeof(LayerHeader) +
               layer_bytes(head, filter->counting) <=
           MAX_EXPORT_BYTES;
}

Layer *filter_append_layer(Filter *filter, LayerHeader head, const uint64 *words)
{
    MemoryContext context = filter->object.eoh_context;
    Size array_bytes = (filter->layer_count + 1) * sizeof(Layer);
    Layer layer = {.head = head};

    if (!filter_has_space(filter, &head))
        refuse_size("Use fewer bits");
    filter->layers = filter->layers == NULL ? MemoryContextAlloc(context, array_bytes)
                                            : repalloc(filter->layers, array_bytes);
    if (words == NULL)
        layer_allocate(&layer, filter->counting, context);
    else {
        layer.words = MemoryContextAlloc(context, layer_bytes(&head, filter->counting));
        copy_interruptibly(layer.words, words, layer_bytes(&head, filter->counting));
    }
    filter->layers[filter->layer_count] = layer;
    return &filter->layers[filter->layer_count++];
}

void filter_copy(Filter *filter, const Filter *source)
{
    const HashList *list = &source->list;

    filter->kind = source->kind;
    filter->hashed = source->hashed;
    filter->capacity = source->capacity;
    filter->fpp = source->fpp;
    filter->refills = source->refills;
    filter->list_limit = source->list_limit;
    filter->unmergeable = source->unmergeable;
    for (int i = 0; i < source->layer_count; i++)
        filter_append_layer(filter, source->layers[i].head, source->layers[i].words);
    if (list->count > 0) {
        /* The spare room is the source's, so that a chain of copies settles as often as it would.
         */
        hashlist_resize(&filter->list,
                        list->allocated > 0 ? list->allocated : list->count + MIN_TAIL,
                        filter->object.eoh_context);
        copy_interruptibly(filter->list.hashes, list->hashes, list->count * sizeof(uint64));
        filter->list.count = list->count;
        filter->list.sorted = list->sorted;
    }
}

void filter_clear(Filter *filter)
{
    for (int i = 0; i < filter->layer_count; i++)
        pfree(filter->layers[i].words);
    if (filter->list.hashes != NULL)
        pfree(filter->list.hashes);
    filter->list = (HashList){0};
    filter->list_limit = 0;
    filter->layer_count = 0;
    filter->kind = KEY_NONE;
    filter->hashed = 0;
    filter->capacity = 0;
    filter->fpp = 0;
    filter->unmergeable = 0;
}

static void check_fpp(double fpp)
{
    if (!(fpp >= MIN_FPP && fpp <= MAX_FPP))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("fpp must be between %g and %g, not %s", MIN_FPP, MAX_FPP,
                       float8out_internal(fpp)),
                errhint("It is a fraction: 0.01 means 1%% false positives."));
}

void filter_set_self_sizing(Filter *filter, double fpp)
{
    check_fpp(fpp);
    filter->fpp = fpp;
}

void filter_set_shape(Filter *filter, double capacity, double fpp)
{
    if (!(capacity >= 1))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("capacity must be at least 1, not %s", float8out_internal(capacity)));
    check_fpp(fpp);
    capacity = Min(ceil(capacity), PG_UINT32_MAX);

    LayerHeader head = shape_layer(capacity, fpp, ALLOW_FIRST_LAYER);

    if (!filter_has_space(filter, &head))
        refuse_size("Use a smaller capacity or a larger fpp");
    if (filter->counting)
        filter_append_layer(filter, head, NULL);
    filter->capacity = (uint32)capacity;
    filter->fpp = fpp;
}

void filter_set_fixed(Filter *filter, uint8 layout, int64 bits, int hashes)
{
    if (bits < 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("bits must be at least 1, not %lld", (long long)bits));
    if (hashes < 1 || hashes > MAX_HASHES)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("hashes must be between 1 and %d, not %d", MAX_HASHES, hashes));
    filter_append_layer(filter,
                        (LayerHeader){.layout = layout,
                                      .hashes = hashes,
                                      .bits = (uint32)Min(bits, PG_UINT32_MAX),
                                      .limit = LIMIT_NONE},
                        NULL);
}

void filter_adopt_kind(Filter *filter, KeyKind kind)
{
    if (filter->kind != KEY_NONE)
        key_kind_mismatch(filter->kind, kind);
    if (filter_is_blank(filter))
        filter_set_shape(filter, DEFAULT_CAPACITY, DEFAULT_FPP);
    filter->kind = kind;
    filter->hashed = HASHED_NATIVE;
}

/* Integers go on being hashed Parquet's way. Text cannot, since padded keys must match. */
uint64 filter_imported_hash(Filter *filter, Oid type, Datum value, Key key)
{
    uint64 hash = key_parquet_hash(type, value, key);

    if (key.kind == KEY_INTEGER)
        return hash;
    if (hash != key.hash)
        filter->hashed |= HASHED_NATIVE;
    return key.hash;
}

double filter_layers_rate(Filter *filter)
{
    double rate = 0;

    for (int i = 0; i < filter->layer_count; i++)
        rate += (1 - rate) * layer_rate(&filter->layers[i]);
    return rate;
}

/* The layer that takes new keys, if any does. */
static Layer *open_layer(Filter *filter)
{
    if (filter->layer_count == 0)
        return NULL;

    Layer *last = &filter->layers[filter->layer_count - 1];

    if (layer_is_fixed(&last->head))
        return filter->fpp == 0 ? last : NULL;
    if (!layer_has_room(&last->head))
        return NULL;
    if (filter->merging && (filter->layer_count > 1 || filter->reserved > 0)) {
        double rate = shape_full_rate(&last->head) + filter->reserved;

        for (Layer *layer = filter->layers; layer < last; layer++)
            rate += layer_rate(layer);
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
static bool next_layer(Filter *filter, LayerHeader *head)
{
    double i = filter->layer_count;
    double least = filter->merging ? (double)filter->list.count : 0;

    if (filter_is_self_sizing(filter) || i == MAX_LAYERS)
        return false;
    if (i == 0 && filter->reserved == 0) {
        *head = shape_layer(Max(filter->capacity, least), filter->fpp, ALLOW_FIRST_LAYER);
        return filter_has_space(filter, head);
    }

    double rate = filter_layers_rate(filter);
    double fpp = filter->fpp / Max(i * (i + 1), 1);
    double capacity = filter->capacity;

    if (filter->merging)
        fpp = Min(fpp, (filter->fpp - filter->reserved - rate) / 2);
    if (fpp < MIN_LAYER_FPP)
        return false;
    for (const Layer *layer = filter->layers; layer < filter->layers + filter->layer_count; layer++)
        if (!layer_is_fixed(&layer->head))
            capacity += shape_keys(&layer->head, layer->head.set);
    for (int64 keys = (int64)Max(Max(capacity, least), MIN_GROWN_CAPACITY);
         keys >= MIN_GROWN_CAPACITY; keys /= 2) {
        *head =
            shape_layer((double)keys, fpp, filter->fpp <= MAX_ROOMY_FPP ? ALLOW_MORE : ALLOW_NONE);
        head->screened = (uint16)Min(rate * SCREENED_UNIT, PG_UINT16_MAX);
        if (filter_has_space(filter, head))
            return true;
    }
    return false;
}

/* Drops the hashes from `start` on that the layers from `first` to before `end` already hold. */
static void screen_list(HashList *list, Size start, const Layer *first, const Layer *end)
{
    for (const Layer *layer = first; layer < end && list->count > start; layer++) {
        Size sorted = list->sorted;

        /* A cancel halfway leaves every hash that is needed, but no order. */
        list->sorted = Min(sorted, start);
        if (sorted > start) {
            Size tail = list->count - sorted;
            Size kept = start + layer_screen(layer, list->hashes + start, sorted - start, true);

            memmove(list->hashes + kept, list->hashes + sorted, tail * sizeof(uint64));
            list->count = kept + tail;
            list->sorted = sorted = kept;
        }
        list->count =
            sorted + layer_screen(layer, list->hashes + sorted, list->count - sorted, true);
    }
}

/*
 * Adds hashes until the layer is full, and says whether all went in. A hash's top bits choose its
 * block, so if only some of a sorted list will fit, they must be taken from all over it.
 */
static bool pour(Layer *layer, HashList *list)
{
    const LayerHeader *head = &layer->head;

    if (layer_is_fixed(head) || list->count <= (head->limit - head->set) / head->hashes ||
        (double)list->count <= shape_room(head))
        return layer_add(layer, list->hashes, list->count) == list->count;
    /* A tail of sorted runs could have the period of the indexes below. */
    hashlist_sort(list);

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
        if (layer_add(layer, batch, size) < size)
            return false;
        done += size;
    }
    return true;
}

static void check_list_size(const Filter *filter)
{
    if (!filter_is_self_sizing(filter)) {
        if (format_export_size(filter, filter->list.count) > MAX_EXPORT_BYTES)
            refuse_size("Build it with a capacity for all its keys");
    } else if (filter->list.count > MAX_SELF_SIZED_KEYS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a filter can size itself for at most %d keys", MAX_SELF_SIZED_KEYS),
                errhint("Give bloom_agg a capacity."));
}

void filter_pour(Filter *filter)
{
    HashList *list = &filter->list;

    if (list->count == 0)
        return;

    Layer *open = open_layer(filter);
    LayerHeader head;

    screen_list(list, list->sorted, filter->layers,
                open != NULL ? open : filter->layers + filter->layer_count);
    for (;;) {
        if (open != NULL) {
            if (pour(open, list)) {
                list->count = list->sorted = filter->list_limit = 0;
                return;
            }
            screen_list(list, 0, open, open + 1);
        }
        hashlist_sort(list);
        filter->list_limit = next_layer(filter, &head)
                                 ? (sizeof(head) + layer_bytes(&head, false)) / sizeof(uint64)
                                 : PG_UINT32_MAX;
        if (list->count <= filter->list_limit)
            break;
        open = filter_append_layer(filter, head, NULL);
    }
    check_list_size(filter);
}

void filter_settle(Filter *filter)
{
    if (filter->list.count == filter->list.sorted)
        check_list_size(filter);
    else if (filter->counting)
        counting_add(filter->layers, &filter->list);
    else
        filter_pour(filter);
}

void filter_make_room(Filter *filter, Size more)
{
    HashList *list = &filter->list;

    filter_settle(filter);
    filter->refills = Min(filter->refills + 1, MAX_REFILLS);

    /* With the copy that sorting needs, a tail of 3/7 keeps memory under 16 bytes a key. */
    Size tail =
        Max(list->count * 3 / 7, (Size)MIN_TAIL + (Size)TAIL_PER_REFILL * (filter->refills - 1));

    hashlist_resize(list, list->count + Max(tail, more), filter->object.eoh_context);
}

void filter_fit(Filter *filter, Filter *source)
{
    filter_settle(source);

    const HashList *list = &source->list;

    filter_set_shape(filter, (double)Max(list->count, 1), source->fpp);
    filter->kind = source->kind;
    filter->hashed = source->hashed;

    LayerHeader head = shape_layer(filter->capacity, filter->fpp, ALLOW_FIRST_LAYER);
    Size done = 0;

    if (list->count * sizeof(uint64) > sizeof(head) + layer_bytes(&head, false))
        done = layer_add(filter_append_layer(filter, head, NULL), list->hashes, list->count);
    if (done < list->count) {
        filter_make_room(filter, list->count - done);
        memcpy(filter->list.hashes, list->hashes + done, (list->count - done) * sizeof(uint64));
        filter->list.count = list->count - done;
    }
}

Filter *filter_from_counting(const Filter *source)
{
    Filter *filter = filter_new(false);

    filter->kind = source->kind;
    filter->hashed = source->hashed;
    filter->capacity = source->capacity;
    filter->fpp = source->fpp;
    if (source->layer_count > 0)
        counting_to_bits(source->layers, filter_append_layer(filter, source->layers->head, NULL));
    return filter;
}
