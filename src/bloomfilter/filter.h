/*
 * A filter in memory: layers of bits and a list of hashes, any of which may vouch for a key.
 *
 * A BloomFilter is an expanded object whose parts live in its eoh_context, or a read-only view of a
 * stored value (datum.h).
 */
#ifndef PGBLOOM_BLOOMFILTER_FILTER_H
#define PGBLOOM_BLOOMFILTER_FILTER_H

#include "base/aggstate.h"

#include "bloomfilter/format.h"
#include "bloomfilter/hashlist.h"

#define BLOOM_MIN_TAIL 16 /* hashes */
#define BLOOM_MAX_LAYERS 1024
/* A union may have up to this many times the largest fpp. */
#define BLOOM_MAX_UNION_FACTOR 10
/* Their hashes must fit one datum, to pass from a parallel worker to the leader. */
#define BLOOM_MAX_SELF_SIZED_KEYS 125000000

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
    bool partial;         /* it is one of any number of parts of an aggregate: see growth.c */
    uint16 refills;       /* how often the tail has filled up, to a maximum */
    uint32 list_limit;    /* the list was worth keeping up to this length, when last flushed */
    uint32 partial_limit; /* how many bits of its first layer a partial state may set */
    float plan_share;     /* a partial state's share of the rate, by its place in the plan; or 0 */
    double reserved;      /* the part of fpp that a merge leaves for filters still to come */
    double unmergeable;   /* if not 0, a merge of about this many keys has failed: see setops.h */
} BloomFilter;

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

/* Refuses a capacity below 1, and an fpp out of range. */
extern void bloom_check_shape(double capacity, double fpp);

/* Each gives a blank filter its shape, from a user's arguments, which it checks. */
extern void bloom_set_shape(BloomFilter *filter, double capacity, double fpp);
extern void bloom_set_self_sizing(BloomFilter *filter, double fpp);
extern void bloom_set_fixed(BloomFilter *filter, uint8 layout, int64 bits, int hashes);

/* The size of the exported form, if the list had this many hashes. */
extern Size bloom_export_size(const BloomFilter *filter, Size list_count);

/* Whether the filter stays within the size limit with another layer, its list aside. */
extern bool bloom_has_space(const BloomFilter *filter, const BloomLayerHeader *head);

/* Appends a layer with a copy of these words, or with zeros if they are NULL. */
extern BloomLayer *bloom_append_layer(BloomFilter *filter, BloomLayerHeader head,
                                      const uint64 *words);

/* The chance that the layers take an absent key for present. */
extern double bloom_layers_rate(BloomFilter *filter);

/* Errors: the size limit; a filter marked unmergeable; a merge of about this many keys in all. */
extern void bloom_refuse_size(const char *hint);
extern void bloom_check_merged(const BloomFilter *filter);
extern void bloom_refuse_merge(double keys, const char *reason);

#endif
