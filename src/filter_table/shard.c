#include "filter_table/shard.h"

#include <math.h>

#include "utils/timestamp.h"

#include "bloomfilter/counting.h"
#include "bloomfilter/shape.h"

/*
 * Five rows of bits, or three of larger cells, just fill half a page. Smaller shards would lose
 * more space to headers and uneven loads, and larger ones would make more writers wait.
 */
#define BITS_BYTES 640
#define CELLS_BYTES 1024

/* Writers wait for each other by the shard, so even a small table has many. */
#define MIN_ROOTS 128

/* As for the layers of a bloomfilter, the rates below the roots add up to less than fpp. */
static BloomLayerHeader layer_at(const FilterSettings *settings, int depth, int capacity)
{
    return bloom_shape_layer(capacity, settings->fpp / Max(depth * (depth + 1), 1),
                             BLOOM_BUDGET_SHARD);
}

/* The most keys whose layer fits a shard. */
static int capacity_at(const FilterSettings *settings, int depth)
{
    bool counting = settings->cells != FILTER_BITS;
    Size room = counting ? CELLS_BYTES : BITS_BYTES;
    int fits = 1;

    for (int too_many = BITS_BYTES * BITS_PER_BYTE; too_many - fits > 1;) {
        int middle = (fits + too_many) / 2;
        BloomLayerHeader head = layer_at(settings, depth, middle);

        if (bloom_layer_bytes(&head, counting) <= room)
            fits = middle;
        else
            too_many = middle;
    }
    return fits;
}

/*
 * Loads vary, so a root's mean load is some standard deviations under its capacity. With the
 * layer's own margin, one root of bits in a thousand fills up early. Where keys come and go, chance
 * has try after try at filling a root, and a table at its capacity would keep growing without a
 * wider margin.
 */
uint32 filter_shard_roots(const FilterSettings *settings)
{
    double deviations = settings->cells == FILTER_BITS ? 2 : 3;
    double deviation =
        (sqrt(deviations * deviations + 4.0 * capacity_at(settings, 0)) - deviations) / 2;
    double keys = (double)settings->capacity;

    if (settings->cells == FILTER_STAMPS)
        keys += keys / FILTER_TICKS_KEPT;

    double roots = ceil(keys / (deviation * deviation));

    return (uint32)Min(Max(roots, MIN_ROOTS), FILTER_MAX_ROOTS);
}

void filter_shard_init(FilterShard *shard, const FilterSettings *settings, int depth)
{
    BloomLayerHeader head = layer_at(settings, depth, capacity_at(settings, depth));

    Assert(bloom_layer_bytes(&head, settings->cells != FILTER_BITS) <= sizeof(shard->words));
    *shard = (FilterShard){
        .layout = head.layout, .hashes = head.hashes, .bits = head.bits, .limit = head.limit};
}

static BloomLayer stored_layer(FilterShardView *view)
{
    return (BloomLayer){filter_shard_head(&view->stored), view->stored.words};
}

static void find_live_cells(FilterShardView *view, const BloomLayer *cells)
{
    view->live = (BloomLayer){cells->head, view->live_words};
    memset(view->live_words, 0, bloom_layer_bytes(&cells->head, false));
    bloom_counting_to_bits(cells, &view->live);
}

static int age_as_count(const FilterShardView *view)
{
    return (int)Min(view->age, BLOOM_COUNTER_FULL);
}

void filter_shard_open(FilterShardView *view, const FilterSettings *settings)
{
    BloomLayer layer = stored_layer(view);

    view->cells = settings->cells;
    view->changed = false;
    if (view->cells == FILTER_BITS) {
        view->live = (BloomLayer){bloom_layer_measure(&layer, &layer), layer.words};
    } else if (view->cells == FILTER_COUNTERS) {
        find_live_cells(view, &layer);
    } else {
        uint64 words[FILTER_MAX_SHARD_WORDS];
        int64 now = GetCurrentTimestamp() / settings->tick;

        /* If the clock has been set back, keys stay for longer. */
        view->age = now > view->stored.base ? now - view->stored.base : 0;
        layer.words = memcpy(words, layer.words, bloom_layer_bytes(&layer.head, true));
        bloom_counting_lower(&layer, age_as_count(view));
        find_live_cells(view, &layer);
    }
}

/* A cell is live while its stamp is above the shard's age. */
static void stamp(FilterShardView *view, uint64 hash)
{
    BloomLayer layer = stored_layer(view);

    if (view->age > BLOOM_COUNTER_FULL - (FILTER_TICKS_KEPT + 1)) {
        bloom_counting_lower(&layer, age_as_count(view));
        view->stored.base += view->age;
        view->age = 0;
    }
    view->changed |= bloom_counting_raise(&layer, hash, (int)view->age + FILTER_TICKS_KEPT + 1);
}

bool filter_shard_add(FilterShardView *view, uint64 hash, bool present)
{
    if (present && view->cells == FILTER_BITS)
        return true;
    if (view->stored.sealed && !(present && view->cells == FILTER_COUNTERS))
        return false;
    if (!present) {
        view->changed = true;
        if (bloom_layer_add(&view->live, &hash, 1) == 0) {
            view->stored.sealed = true;
            return false;
        }
    }
    if (view->cells == FILTER_COUNTERS) {
        BloomLayer layer = stored_layer(view);

        bloom_counting_add(&layer, &(BloomHashList){.hashes = &hash, .count = 1});
        view->changed = true;
    } else if (view->cells == FILTER_STAMPS)
        stamp(view, hash);
    return true;
}

void filter_shard_remove(FilterShardView *view, uint64 hash)
{
    BloomLayer layer = stored_layer(view);

    Assert(view->cells == FILTER_COUNTERS);
    bloom_counting_remove(&layer, hash);
    find_live_cells(view, &layer);
    view->changed = true;
}
