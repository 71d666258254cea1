#include "bloomfilter/filter.h"

#include <math.h>

#include "utils/float.h"

#include "bloomfilter/shape.h"

void bloom_refuse_size(const char *hint)
{
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("the filter would exceed %zu MB", MAX_EXPORT_BYTES / 1000000),
            errhint("%s, or split the keys by hash among several filters.", hint));
}

void bloom_refuse_merge(double keys, const char *reason)
{
    /* Two digits, and enough that the keys fill at most 90% of it. */
    double needed = Max(keys / 0.88, 10);
    double unit = pow(10, floor(log10(needed)) - 1);

    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("these filters cannot be merged into a useful one"),
            errdetail_internal("%s", reason),
            errhint("Build each of them with one shared capacity for all their keys, as in "
                    "bloom_agg(key, %.0f). To add batch after batch, use a filter table: see "
                    "bloom_table_create.",
                    ceil(needed / unit) * unit));
}

void bloom_check_merged(const BloomFilter *filter)
{
    if (unlikely(filter->unmergeable != 0))
        bloom_refuse_merge(
            filter->unmergeable,
            psprintf("The result would have more than %d times their false-positive rate, "
                     "%d layers or %zu MB.",
                     BLOOM_MAX_UNION_FACTOR, BLOOM_MAX_LAYERS, MAX_EXPORT_BYTES / 1000000));
}

Size bloom_export_size(const BloomFilter *filter, Size list_count)
{
    Size size = bloom_layer_offset(filter->layer_count) - VARHDRSZ + list_count * sizeof(uint64);

    for (int i = 0; i < filter->layer_count; i++)
        size += bloom_layer_bytes(&filter->layers[i].head, filter->counting);
    return size;
}

bool bloom_has_space(const BloomFilter *filter, const BloomLayerHeader *head)
{
    return bloom_export_size(filter, 0) + sizeof(BloomLayerHeader) +
               bloom_layer_bytes(head, filter->counting) <=
           MAX_EXPORT_BYTES;
}

BloomLayer *bloom_append_layer(BloomFilter *filter, BloomLayerHeader head, const uint64 *words)
{
    MemoryContext context = filter->object.eoh_context;
    Size array_bytes = (filter->layer_count + 1) * sizeof(BloomLayer);
    BloomLayer layer = {.head = head};

    Assert(filter->layer_count < BLOOM_MAX_LAYERS);
    if (!bloom_has_space(filter, &head))
        bloom_refuse_size("Use fewer bits");
    filter->layers = filter->layers == NULL ? MemoryContextAlloc(context, array_bytes)
                                            : repalloc(filter->layers, array_bytes);
    if (words == NULL)
        bloom_layer_allocate(&layer, filter->counting, context);
    else {
        layer.words = MemoryContextAlloc(context, bloom_layer_bytes(&head, filter->counting));
        copy_interruptibly(layer.words, words, bloom_layer_bytes(&head, filter->counting));
    }
    filter->layers[filter->layer_count] = layer;
    return &filter->layers[filter->layer_count++];
}

void bloom_copy(BloomFilter *filter, const BloomFilter *source)
{
    const BloomHashList *list = &source->list;

    Assert(bloom_is_blank(filter) && filter->counting == source->counting);
    filter->kind = source->kind;
    filter->hashed = source->hashed;
    filter->capacity = source->capacity;
    filter->fpp = source->fpp;
    filter->refills = source->refills;
    filter->list_limit = source->list_limit;
    filter->unmergeable = source->unmergeable;
    for (int i = 0; i < source->layer_count; i++)
        bloom_append_layer(filter, source->layers[i].head, source->layers[i].words);
    if (list->count > 0) {
        /* With the source's spare room, a chain of copies flushes as often as it would. */
        bloom_hashlist_resize(&filter->list,
                              list->allocated > 0 ? list->allocated : list->count + BLOOM_MIN_TAIL,
                              filter->object.eoh_context);
        copy_interruptibly(filter->list.hashes, list->hashes, list->count * sizeof(uint64));
        filter->list.count = list->count;
        filter->list.sorted = list->sorted;
    }
}

void bloom_clear(BloomFilter *filter)
{
    for (int i = 0; i < filter->layer_count; i++)
        pfree(filter->layers[i].words);
    if (filter->list.hashes != NULL)
        pfree(filter->list.hashes);
    filter->list = (BloomHashList){0};
    filter->list_limit = 0;
    filter->layer_count = 0;
    filter->kind = BLOOM_KEY_NONE;
    filter->hashed = 0;
    filter->capacity = 0;
    filter->fpp = 0;
    filter->unmergeable = 0;
}

static void check_fpp(double fpp)
{
    if (!(fpp >= BLOOM_MIN_FPP && fpp <= BLOOM_MAX_FPP))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("fpp must be between %g and %g, not %s", BLOOM_MIN_FPP, BLOOM_MAX_FPP,
                       float8out_internal(fpp)),
                errhint("It is a fraction: 0.01 means 1%% false positives."));
}

void bloom_set_self_sizing(BloomFilter *filter, double fpp)
{
    check_fpp(fpp);
    filter->fpp = fpp;
}

void bloom_check_shape(double capacity, double fpp)
{
    if (!(capacity >= 1))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("capacity must be at least 1, not %s", float8out_internal(capacity)));
    check_fpp(fpp);
}

void bloom_set_shape(BloomFilter *filter, double capacity, double fpp)
{
    Assert(bloom_is_blank(filter));
    bloom_check_shape(capacity, fpp);
    capacity = Min(ceil(capacity), PG_UINT32_MAX);

    BloomLayerHeader head = bloom_first_layer(capacity, fpp);

    if (!bloom_has_space(filter, &head))
        bloom_refuse_size("Use a smaller capacity or a larger fpp");
    if (filter->counting)
        bloom_append_layer(filter, head, NULL);
    filter->capacity = (uint32)capacity;
    filter->fpp = fpp;
}

void bloom_set_fixed(BloomFilter *filter, uint8 layout, int64 bits, int hashes)
{
    if (bits < 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("bits must be at least 1, not %lld", (long long)bits));
    if (hashes < 1 || hashes > BLOOM_MAX_HASHES)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("hashes must be between 1 and %d, not %d", BLOOM_MAX_HASHES, hashes));
    bloom_append_layer(filter,
                       (BloomLayerHeader){.layout = layout,
                                          .hashes = hashes,
                                          .bits = (uint32)Min(bits, PG_UINT32_MAX),
                                          .limit = BLOOM_NO_LIMIT},
                       NULL);
}

double bloom_layers_rate(BloomFilter *filter)
{
    double rate = 0;

    for (int i = 0; i < filter->layer_count; i++)
        rate += (1 - rate) * bloom_layer_rate(&filter->layers[i]);
    return rate;
}
