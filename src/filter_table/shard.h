/* One shard in memory: its size, and testing, adding and removing keys, for each kind of cell. */
#ifndef PGBLOOM_FILTER_TABLE_SHARD_H
#define PGBLOOM_FILTER_TABLE_SHARD_H

#include "filter_table/format.h"

/* A key is remembered for the rest of the tick in which it was added, and this many more. */
#define FILTER_TICKS_KEPT 8

/* A shard as of one moment. It must not be moved. */
typedef struct FilterShardView {
    FilterShard stored;
    uint8 cells;
    bool changed;    /* `stored` differs from what was read */
    int64 age;       /* with stamps: the ticks since their base */
    BloomLayer live; /* a bit for each cell that now vouches for a key */
    uint64 live_words[FILTER_MAX_SHARD_WORDS / 4];
} FilterShardView;

/* How many shards a new table needs for its capacity. */
extern uint32 filter_shard_roots(const FilterSettings *settings);

/* An empty shard that has `depth` ancestors. */
extern void filter_shard_init(FilterShard *shard, const FilterSettings *settings, int depth);

/* Sets up the rest of a view whose `stored` has been filled in. */
extern void filter_shard_open(FilterShardView *view, const FilterSettings *settings);

static inline bool filter_shard_contains(const FilterShardView *view, uint64 hash)
{
    return bloom_layer_test(&view->live, &hash, 1) != 0;
}

/*
 * Adds a key, for which filter_shard_contains gave `present`. Returns false if the key belongs in a
 * child; the shard is then sealed.
 */
extern bool filter_shard_add(FilterShardView *view, uint64 hash, bool present);

/* Undoes one add of a key that is present in a shard of counters. */
extern void filter_shard_remove(FilterShardView *view, uint64 hash);

#endif
