/* The arithmetic of sizing: from a capacity and a rate to a layer, and from a layer's fill back. */
#ifndef PGBLOOM_BLOOMFILTER_SHAPE_H
#define PGBLOOM_BLOOMFILTER_SHAPE_H

#include "bloomfilter/layer.h"

#define BLOOM_DEFAULT_FPP 0.01
#define BLOOM_DEFAULT_CAPACITY 100000
/* Below this, equal 64-bit hashes would add noticeably to the rate of a large filter. */
#define BLOOM_MIN_FPP 1e-9
#define BLOOM_MAX_FPP 0.5
/* Above this rate, the bound on a grown filter's size leaves no bits to spend on speed. */
#define BLOOM_MAX_ROOMY_FPP 0.02

/* How many bits a layer may spend to get the split-block layout, which is the faster. */
typedef enum BloomBudget {
    BLOOM_BUDGET_FIRST, /* 1.2 times the textbook's, and what the headers leave of 128 bytes */
    BLOOM_BUDGET_GROWN, /* 1.4 times */
    BLOOM_BUDGET_SHARD, /* twice: in a filter table, a key that changes one block logs less */
    BLOOM_BUDGET_TIGHT
} BloomBudget;

/*
 * An empty layer that takes `capacity` keys, and whose rate is below `fpp` when it is full. If it
 * would not fit any value, `bits` is PG_UINT32_MAX.
 */
extern BloomLayerHeader bloom_shape_layer(double capacity, double fpp, BloomBudget budget);

/* The layer that a filter of this shape starts with. */
static inline BloomLayerHeader bloom_first_layer(double capacity, double fpp)
{
    return bloom_shape_layer(capacity, fpp, BLOOM_BUDGET_FIRST);
}

/* How many distinct keys it takes to set this many of the layer's bits. */
extern double bloom_shape_keys(const BloomLayerHeader *head, uint32 set);

/* How many more distinct keys the layer is all but sure to take. */
extern double bloom_shape_room(const BloomLayerHeader *head);

/* The most that the layer's rate is likely to be at its limit. */
extern double bloom_shape_full_rate(const BloomLayerHeader *head);

#endif
