#include "bloomfilter/estimate.h"

#include <math.h>

#include "bloomfilter/counting.h"
#include "bloomfilter/datum.h"
#include "bloomfilter/shape.h"

/* Beyond this fill, too few bits are clear to count keys by. */
#define MAX_COUNTABLE_FILL 0.98

double bloom_estimate_rate(BloomFilter *filter)
{
    double rate = bloom_layers_rate(filter);

    rate += (1 - rate) * ldexp((double)filter->list.count, -64);
    /* Such a filter is probed twice for each integer. */
    if (filter->kind == BLOOM_KEY_INTEGER && filter->hashed == BLOOM_HASHED_BOTH)
        rate += (1 - rate) * rate;
    return rate;
}

/* A new key that older layers took for present was never added, so the count is scaled up. */
static double layer_keys(const BloomLayerHeader *head)
{
    return bloom_shape_keys(head, head->set) / (1 - head->screened / BLOOM_SCREENED_UNIT);
}

double bloom_estimate_keys_apart(BloomFilter *filter)
{
    double keys = 0;

    if (filter->list.count > 0)
        keys = (double)filter->list.count /
               Max(1 - bloom_layers_rate(filter), 1 / BLOOM_SCREENED_UNIT);
    for (int i = 0; i < filter->layer_count; i++)
        keys += layer_keys(&filter->layers[i].head);
    return keys;
}

/* Whether a layer came by a merge, and is alike with the first. */
static bool is_twin(const BloomFilter *filter, int i)
{
    return filter->layers[i].head.screened == 0 &&
           bloom_layers_alike(&filter->layers[i].head, &filter->layers[0].head);
}

static bool has_twins(const BloomFilter *filter)
{
    for (int i = 1; i < filter->layer_count; i++)
        if (is_twin(filter, i))
            return true;
    return false;
}

double bloom_estimate_keys(BloomFilter *filter)
{
    double keys = bloom_estimate_keys_apart(filter);

    if (!has_twins(filter))
        return keys;

    BloomLayer united = {.head = filter->layers[0].head};
    double apart = 0;

    bloom_layer_allocate(&united, false, CurrentMemoryContext);
    for (int i = 0; i < filter->layer_count; i++)
        if (is_twin(filter, i)) {
            bloom_layer_combine(&united, &filter->layers[i], true);
            apart += layer_keys(&filter->layers[i].head);
        }
    united.head = bloom_layer_measure(&united, &united);
    pfree(united.words);
    if (united.head.set > MAX_COUNTABLE_FILL * united.head.bits)
        return keys;
    return keys - apart + layer_keys(&united.head);
}

/* How many bits the hashes would set, found in the smaller of a list of them and the layer. */
static int64 count_positions(const BloomHashList *list, BloomLayerHeader head)
{
    Size count = list->count * head.hashes;

    if (count * sizeof(uint64) > bloom_layer_bytes(&head, false)) {
        BloomLayer layer = {.head = head};

        layer.head.limit = BLOOM_NO_LIMIT;
        bloom_layer_allocate(&layer, false, CurrentMemoryContext);
        bloom_layer_add(&layer, list->hashes, list->count);
        pfree(layer.words);
        return layer.head.set;
    }

    BloomHashList positions = {0};

    bloom_hashlist_resize(&positions, count, CurrentMemoryContext);
    for (Size i = 0; i < list->count; i++) {
        CHECK_FOR_INTERRUPTS();
        /* Hashing a word is one-to-one, and gives the uniform values that the sort is made for. */
        for (int j = 0; j < head.hashes; j++)
            positions.hashes[positions.count++] =
                bloom_hash_word(bloom_layer_position(&head, list->hashes[i], j));
    }
    bloom_hashlist_sort(&positions);
    pfree(positions.hashes);
    return (int64)positions.count;
}

int64 bloom_estimate_popcount(BloomFilter *filter)
{
    int64 set = 0;

    for (int i = 0; i < filter->layer_count; i++)
        set += filter->layers[i].head.set;
    if (filter->list.count > 0) {
        double capacity = (double)Max(filter->capacity, filter->list.count);

        set += count_positions(&filter->list, bloom_first_layer(capacity, filter->fpp));
    }
    return set;
}

/* A new plain filter that answers as a flushed counting filter does. */
static BloomFilter *from_counting(const BloomFilter *source)
{
    BloomFilter *filter = bloom_new(false);

    filter->kind = source->kind;
    filter->hashed = source->hashed;
    filter->capacity = source->capacity;
    filter->fpp = source->fpp;
    if (source->layer_count > 0)
        bloom_counting_to_bits(source->layers,
                               bloom_append_layer(filter, source->layers->head, NULL));
    return filter;
}

BloomFilter *bloom_estimate_open(Datum datum, FmgrInfo *flinfo, bool for_popcount)
{
    BloomReader *reader = palloc(sizeof(BloomReader));
    BloomFilter *filter = bloom_read(reader, datum, flinfo, 0, BLOOM_READ_HEADERS);

    if (filter->counting || (for_popcount ? filter->list.count > 0 : has_twins(filter)))
        filter = bloom_read(reader, datum, flinfo, 0, BLOOM_READ_ALL);
    return filter->counting ? from_counting(filter) : filter;
}

BloomEstimate bloom_estimate(Datum datum)
{
    BloomReader reader;
    BloomFilter *filter = bloom_read(&reader, datum, NULL, 0, BLOOM_READ_HEADERS);

    if (filter->counting)
        filter = bloom_estimate_open(datum, NULL, false);
    return (BloomEstimate){.keys = bloom_estimate_keys_apart(filter),
                           .rate = bloom_estimate_rate(filter)};
}
