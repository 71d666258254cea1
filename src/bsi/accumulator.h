/*
 * Adds up any number of (id, value) pairs and maps into one bsi.
 *
 * The total is that of a buffer of pairs, and of a list of maps that are merged many at once. Sums
 * wrap around, and the carries are added up on the side: whether there is an overflow then depends
 * on each id's whole sum, and not on the order of rows or on the plan.
 */
#ifndef PGBLOOM_BSI_ACCUMULATOR_H
#define PGBLOOM_BSI_ACCUMULATOR_H

#include "bsi/bsi.h"

typedef struct BsiPair {
    int64 id;
    int64 value;
} BsiPair;

/* Start with `context` set and the rest zero. All memory is freed with that context. */
typedef struct BsiAccumulator {
    MemoryContext context;
    BsiPair *pairs;
    uint32 count;
    uint32 capacity;
    struct List *maps;
    struct BsiAccumulator *carries; /* in units of 2^64; NULL until there is one */
} BsiAccumulator;

/* Grows a full buffer, or empties it. */
extern void bsi_accumulator_make_room(BsiAccumulator *accumulator);

static inline void bsi_accumulator_add(BsiAccumulator *accumulator, int64 id, int64 value)
{
    if (unlikely(accumulator->count == accumulator->capacity))
        bsi_accumulator_make_room(accumulator);
    accumulator->pairs[accumulator->count++] = (BsiPair){id, value};
}

/* Takes over a map that was allocated in the accumulator's context. */
extern void bsi_accumulator_add_map(BsiAccumulator *accumulator, FlatBsi *map);

/* Keeps no pointer into the map. */
extern void bsi_accumulator_add_copy(BsiAccumulator *accumulator, Bsi *map);

/* The accumulator of the carries, which it creates if need be. */
extern BsiAccumulator *bsi_accumulator_carries(BsiAccumulator *accumulator);

/* The sums so far, without their carries. The result is valid until more is added. */
extern const FlatBsi *bsi_accumulator_wrapped(BsiAccumulator *accumulator);

/* The same, but a sum that does not fit a bigint is an error. */
extern const FlatBsi *bsi_accumulator_result(BsiAccumulator *accumulator);

#endif
