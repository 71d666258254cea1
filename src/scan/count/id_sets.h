/*
 * A set of ids for each group. Each has an accumulator, but a long run of rows in one group, as in
 * a query with no GROUP BY or one by day, goes faster through one plain bitset that the groups
 * share. Everything is allocated in the current memory context, which must stay the same.
 */
#ifndef PGBLOOM_SCAN_COUNT_ID_SETS_H
#define PGBLOOM_SCAN_COUNT_ID_SETS_H

#include "bitmap/accumulator.h"

typedef struct IdSet {
    FlatBitmap *drained; /* what the bitset last gave it, or NULL */
    bool has_more;       /* in the accumulator */
    BitmapAccumulator accumulator;
} IdSet;

/* Start it zeroed, with max_chunks set. */
typedef struct IdBitset {
    uint64 max_chunks;
    uint64 credit; /* the rows so far, less those that have paid for reading the bitset out */
    IdSet *owner;  /* or NULL, and then all words are 0 */
    uint64 ids;    /* that it has been given */
    int64 first_key;
    int64 last_key;
    uint64 *words;
    uint64 allocated; /* chunks */
} IdBitset;

extern IdSet *id_set_create(void);

static inline void id_set_add(IdSet *set, int64 id)
{
    set->has_more = true;
    bitmap_accumulator_add_id(&set->accumulator, id);
}

/* Adds many ids, all within [least, greatest]. */
extern void id_set_add_run(IdSet *set, IdBitset *bitset, const int64 *ids, int count, int64 least,
                           int64 greatest);

/* Gives the bitset's ids to their set. */
extern void id_bitset_drain(IdBitset *bitset);

/* The ids, after the bitset has been drained. The result may be in the current memory context. */
extern const FlatBitmap *id_set_result(IdSet *set);

#endif
