/*
 * A filter in memory: layers of bits and a list of hashes, any of which may vouch for a key.
 *
 * New hashes go to the list's tail. Flushing moves them into the newest layer while that has room,
 * and otherwise keeps them until they take more space than another layer would. That one rule gives
 * small sparse filters, growth and, with no capacity yet, self-sizing.
 *
 * A BloomFilter is an expanded object whose parts live in its eoh_context, or a read-only view of a
 * stored value (format.h). Flushing changes the form but not the keys, so readers may flush too.
 */
#ifndef PGBLOOM_BLOOMFILTER_FILTER_H
#define PGBLOOM_BLOOMFILTER_FILTER_H

#include "base/aggstate.h"

#include "bloomfilter/hashlist.h"
#include "bloomfilter/key.h"
#include "bloomfilter/layer.h"

#define BLOOM_MAX_LAYERS 1024
/* Their hashes must fit one datum, to pass from a parallel worker to the leader. */
#define BLOOM_MAX_SELF_SIZED_KEYS 125000000

/* How the keys in a filter were hashed. These bits are stored. */
#define BLOOM_HASHED_NATIVE 1
#define BLOOM_HASHED_PARQUET 2 /* by bloom_key_parquet_hash */
#define BLOOM_HASHED_BOTH 3

typedef struct BloomFilter {
    ExpandedObjectHeader object;
    BloomHashList list;
    BloomKeyKind kind;
    BloomLayer *layers;
    int layer_count;
    uint32 capacity; /* 0 if blank, self-sizing, or made only of fixed layers */
    double fpp;      /* 0 if blank or made only of fixed layers */
    uint8 hashed;
    bool counting;
    bool merging;         /* the tail came from a merge, and so may not raise the rate past fpp */
    bool partial;         /* it is one of any number of parts of an aggregate: see drain_partial */
    uint16 refills;       /* how often the tail has filled up, to a maximum */
    uint32 list_limit;    /* the list was worth keeping up to this length, when last flushed */
    uint32 partial_limit; /* how many bits of its first layer a partial state may set */
    double reserved;      /* the part of fpp that a merge leaves for filters still to come */
    double unmergeable;   /* if not 0, a merge of about this many keys has failed: see setops.h */
} BloomFilter;

/* A blank filter with its own memory context, under the current one. */
extern BloomFilter *bloom_new(bool counting);

/* Makes a blank filter equal to another. */
extern void bloom_copy(BloomFilter *filter, const BloomFilter *source);

/* Makes a filter blank, and frees what it held. */
extern void bloom_clear(BloomFilter *filter);

static inline bool bloom_is_blank(const BloomFilter *filter)
{
    return filter->fpp == 0 && filter->layer_count == 0;
}

static inline bool bloom_is_self_sizing(const BloomFilter *filter)
{
    return filter->capacity == 0 && filter->fpp > 0;
}

/* Each gives a blank filter its shape, from a user's arguments, which it checks. */
extern void bloom_set_shape(BloomFilter *filter, double capacity, double fpp);
extern void bloom_set_self_sizing(BloomFilter *filter, double fpp);
extern void bloom_set_fixed(BloomFilter *filter, uint8 layout, int64 bits, int hashes);

/* Whether the filter stays within the size limit with another layer, its list aside. */
extern bool bloom_has_space(const BloomFilter *filter, const BloomLayerHeader *head);

/* Appends a layer with a copy of these words, or with zeros if they are NULL. */
extern BloomLayer *bloom_append_layer(BloomFilter *filter, BloomLayerHeader head,
                                      const uint64 *words);

/* Makes room in the list for this many more hashes, flushing it first if that is due. */
extern void bloom_make_room(BloomFilter *filter, Size more);

extern void bloom_adopt_kind(BloomFilter *filter, BloomKeyKind kind);
extern uint64 bloom_imported_hash(BloomFilter *filter, Oid type, Datum value, BloomKey key);

/* Adds a key of a type from bloom_key_type. */
static pg_attribute_always_inline void bloom_add_key(BloomFilter *filter, Oid type, Datum value)
{
    BloomKey key = bloom_key_from_datum(type, value);

    if (unlikely(key.kind != filter->kind))
        bloom_adopt_kind(filter, key.kind);
    if (unlikely(filter->hashed != BLOOM_HASHED_NATIVE))
        key.hash = bloom_imported_hash(filter, type, value, key);
    if (unlikely(filter->list.count == filter->list.allocated))
        bloom_make_room(filter, 1);
    filter->list.hashes[filter->list.count++] = key.hash;
}

/* Empties the list's tail. */
extern void bloom_flush(BloomFilter *filter);

/* Flushes a plain filter even if its list has no tail, for when there is more rate to spend. */
extern void bloom_drain_list(BloomFilter *filter);

/* Makes a blank filter hold the keys of a self-sizing one, with just the capacity for them. */
extern void bloom_fit(BloomFilter *filter, BloomFilter *source);

/* A new plain filter that answers as a flushed counting filter does. */
extern BloomFilter *bloom_from_counting(const BloomFilter *source);

/* The chance that the layers take an absent key for present. */
extern double bloom_layers_rate(BloomFilter *filter);

#endif
