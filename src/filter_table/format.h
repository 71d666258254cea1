/*
 * The stored form of a filter table's rows, which README.md specifies. Anyone with the privilege
 * can write these rows, so nothing in them is trusted.
 */
#ifndef PGBLOOM_FILTER_TABLE_FORMAT_H
#define PGBLOOM_FILTER_TABLE_FORMAT_H

#include "base/base.h"

#include "datatype/timestamp.h"

#include "bloomfilter/key.h"
#include "bloomfilter/layer.h"

#define FILTER_TABLE_MAGIC 0x5446 /* "FT" */
#define FILTER_TABLE_VERSION 1

/* The number of the row that holds the settings. Shards count from 0. */
#define FILTER_SETTINGS_ROW (-1)

#define FILTER_MAX_ROOTS PG_INT32_MAX
#define FILTER_MAX_SHARD_WORDS 512

/* What a shard has for each position of its layer. These numbers are stored. */
enum {
    FILTER_BITS = 1,
    FILTER_COUNTERS = 2, /* for counting => true */
    FILTER_STAMPS = 3    /* for keep */
};

/* This struct is stored as it is. */
typedef struct FilterSettings {
    uint16 magic;
    uint8 version;
    uint8 cells;
    uint32 roots; /* the shards that the table started with */
    uint64 seed;  /* of the shards' checks; random, to tell this table's rows from another's */
    BloomKeyKind kind;
    int64 capacity;
    double fpp;
    int64 tick; /* with stamps: the microseconds in which they age by one */
    Interval keep;
} FilterSettings;

/* This struct is stored as it is, up to the last word that the layer needs. */
typedef struct FilterShard {
    uint8 layout;
    uint8 hashes;
    uint8 sealed; /* it has children, and takes no new key */
    uint8 unused;
    uint32 bits;
    uint32 limit;
    uint32 unused_word;
    int64 base; /* with stamps: the tick that they count from */
    uint64 unused_tail;
    uint64 words[FILTER_MAX_SHARD_WORDS];
} FilterShard;

static inline BloomLayerHeader filter_shard_head(const FilterShard *shard)
{
    return (BloomLayerHeader){.layout = shard->layout,
                              .hashes = shard->hashes,
                              .bits = shard->bits,
                              .limit = shard->limit};
}

/* Each gives a palloc'd value. */
extern bytea *filter_settings_encode(const FilterSettings *settings);
extern bytea *filter_shard_encode(const FilterShard *shard, const FilterSettings *settings,
                                  int64 number);

/* Each says whether the value is intact. Settings from a later release are an error. */
extern bool filter_settings_decode(FilterSettings *settings, const bytea *value);
extern bool filter_shard_decode(FilterShard *shard, const FilterSettings *settings, int64 number,
                                const bytea *value);

#endif
