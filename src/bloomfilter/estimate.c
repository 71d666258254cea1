#include "bloomfilter/estimate.h"

#include <math.h>

#include "bloomfilter/format.h"
#include "bloomfilter/shape.h"

/* Beyond this fill, too few bits are clear to count keys by. */
#define MAX_COUNTABLE_FILL 0.98

double estimate_rate(Filter *filter)
{
    double rate = filter_layers_rate(filter);

    rate += (1 - rate) * ldexp((double)filter->list.count, -64);
    /* Such a filter is probed twice for each integer. */
    if (filter->kind == KEY_INTEGER && filter->hashed == (HASHED_NATIVE | HASHED_PARQUET))
        rate += (1 - rate) * rate;
    return rate;
}

/* A new key that older layers took for present was never added, so the count is scaled up. */
static double layer_keys(const LayerHeader *head)
{
    return shape_keys(head, head->set) / (1 - head->screened / SCREENED_UNIT);
}

double estimate_keys_apart(Filter *filter)
{
    double keys = 0;

    if (filter->list.count > 0)
        keys = (double)filter->list.count / Max(1 - filter_layers_rate(filter), 1 / SCREENED_UNIT);
    for (int i = 0; i < filter->layer_count; i++)
        keys += layer_keys(&filter->layers[i].head);
    return keys;
}

/* Whether a layer came by a merge, and is alike with the first. */
static bool is_twin(const Filter *filter, int i)
{
    return filter->layers[i].head.screened == 0 &&
           layers_alike(&filter->layers[i].head, &filter->layers[0].head);
}

static bool has_twins(const Filter *filter)
{
    for (int i = 1; i < filter->layer_count; i++)
        if (is_twin(filter, i))
            return true;
    return false;
}

double estimate_keys(Filter *filter)
{
    double keys = estimate_keys_apart(filter);

    if (!has_twins(filter))
        return keys;

    Layer united = {.head = filter->layers[0].head};
    double apart = 0;

    layer_allocate(&united, false, CurrentMemoryContext);
    for (int i = 0; i < filter->layer_count; i++)
        if (is_twin(filter, i)) {
            layer_combine(&united, &filter->layers[i], true);
            apart += layer_keys(&filter->layers[i].head);
        }
    united.head = layer_measure(&united, &united);
    pfree(united.words);
    if (united.head.set > MAX_COUNTABLE_FILL * united.head.bits)
        return keys;
    return keys - apart + layer_keys(&united.head);
}

/* How many bits the hashes would set, found in the smaller of a list of them and the layer. */
static int64 count_positions(const HashList *list, LayerHeader head)
{
    Size count = list->count * head.hashes;

    if (count * sizeof(uint64) > layer_bytes(&head, false)) {
        Layer layer = {.head = head};

        layer.head.limit = LIMIT_NONE;
        layer_allocate(&layer, false, CurrentMemoryContext);
        layer_add(&layer, list->hashes, list->count);
        pfree(layer.words);
        return layer.head.set;
    }

    HashList positions = {0};

    hashlist_resize(&positions, count, CurrentMemoryContext);
    for (Size i = 0; i < list->count; i++) {
        CHECK_FOR_INTERRUPTS();
        /* Hashing a word is one-to-one, and gives the uniform values that the sort is made for. */
        for (int j = 0; j < head.hashes; j++)
            positions.hashes[positions.count++] =
                key_hash_word(layer_position(&head, list->hashes[i], j));
    }
    hashlist_sort(&positions);
    pfree(positions.hashes);
    return (int64)positions.count;
}

int64 estimate_popcount(Filter *filter)
{
    int64 set = 0;

    for (int i = 0; i < filter->layer_count; i++)
        set += filter->layers[i].head.set;
    if (filter->list.count > 0) {
        double capacity = (double)Max(filter->capacity, filter->list.count);

        set +=
            count_positions(&filter->list, shape_layer(capacity, filter->fpp, ALLOW_FIRST_LAYER));
    }
    return set;
}

Filter *estimate_open(Datum datum, FmgrInfo *flinfo, bool for_popcount)
{
    FilterReader *reader = palloc(sizeof(FilterReader));
    Filter *filter = filter_read(reader, datum, flinfo, 0, READ_HEADERS);

    if (filter->counting || (for_popcount ? filter->list.count > 0 : has_twins(filter)))
        filter = filter_read(reader, datum, flinfo, 0, READ_ALL);
    return filter->counting ? filter_from_counting(filter) : filter;
}

FilterEstimate bloomfilter_estimate(Datum datum)
{
    FilterReader reader;
    Filter *filter = filter_read(&reader, datum, NULL, 0, READ_HEADERS);

    if (filter->counting)
        filter = estimate_open(datum, NULL, false);
    return (FilterEstimate){.keys = estimate_keys_apart(filter), .rate = estimate_rate(filter)};
}
