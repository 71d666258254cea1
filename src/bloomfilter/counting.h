/*
 * The layer of a counting filter: a 4-bit counter wherever a plain filter of the same shape has a
 * bit, low half of a byte first. A counter that reaches 15 has lost count, and so stays there.
 */
#ifndef PGBLOOM_BLOOMFILTER_COUNTING_H
#define PGBLOOM_BLOOMFILTER_COUNTING_H

#include "bloomfilter/hashlist.h"
#include "bloomfilter/layer.h"

#define BLOOM_COUNTER_FULL 15

static inline int bloom_counter_in_byte(uint8 byte, uint32 position)
{
    return byte >> (position % 2 * 4) & 15;
}

/* Counts every hash of the list, and empties it. */
extern void bloom_counting_add(BloomLayer *layer, BloomHashList *list);

/* Does nothing if the hash tests absent. */
extern void bloom_counting_remove(BloomLayer *layer, uint64 hash);

/* Raises a hash's counters to at least `least`, and says whether any changed. */
extern bool bloom_counting_raise(BloomLayer *layer, uint64 hash, int least);

/* Takes an amount from every counter, full ones included, and stops at 0. */
extern void bloom_counting_lower(BloomLayer *layer, int amount);

/* Adds the counters of a layer that is alike. */
extern void bloom_counting_merge(BloomLayer *layer, const BloomLayer *other);

/* Sets a plain layer's bits where the counters are not 0. */
extern void bloom_counting_to_bits(const BloomLayer *layer, BloomLayer *plain);

#endif
