/*
 * The layer of a counting filter: a 4-bit counter wherever a plain filter of the same shape has a
 * bit, low half of a byte first. A counter that reaches 15 has lost count, and so stays there.
 */
#ifndef PGBLOOM_BLOOMFILTER_COUNTING_H
#define PGBLOOM_BLOOMFILTER_COUNTING_H

#include "bloomfilter/hashlist.h"
#include "bloomfilter/layer.h"

static inline int bloom_counter_in_byte(uint8 byte, uint32 position)
{
    return byte >> (position % 2 * 4) & 15;
}

/* Counts every hash of the list, and empties it. */
extern void bloom_counting_add(BloomLayer *layer, BloomHashList *list);

/* Does nothing if the hash tests absent. */
extern void bloom_counting_remove(BloomLayer *layer, uint64 hash);

/* Adds the counters of a layer that is alike. */
extern void bloom_counting_merge(BloomLayer *layer, const BloomLayer *other);

/* Sets a plain layer's bits where the counters are not 0. */
extern void bloom_counting_to_bits(const BloomLayer *layer, BloomLayer *plain);

#endif
