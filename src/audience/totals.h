/*
 * Adds up any number of (id, value) pairs and maps into one bsi.
 *
 * The total is that of a buffer of pairs, and of a stack of maps, as in base/merge_stack.h. Sums
 * wrap around, and the carries are added up on the side: whether there is an overflow then depends
 * on each id's whole sum, and not on the order of rows or on the plan.
 */
#ifndef PGBLOOM_TOTALS_H
#define PGBLOOM_TOTALS_H

#include "audience/bsi.h"

typedef struct Pair {
    int64 id;
    int64 value;
} Pair;

/* Start with `context` set and the rest zero. All memory is freed with that context. */
typedef struct Totals {
    MemoryContext context;
    Pair *pairs;
    uint32 count;
    uint32 capacity;
    struct List *stack;
    struct Totals *carries; /* in units of 2^64; NULL until there is one */
} Totals;

extern void totals_make_room(Totals *totals);

static inline void totals_add(Totals *totals, int64 id, int64 value)
{
    if (unlikely(totals->count == totals->capacity))
        totals_make_room(totals);
    totals->pairs[totals->count++] = (Pair){id, value};
}

/* Takes over a map that was allocated in the totals' context. */
extern void totals_add_map(Totals *totals, FlatBsi *map);

extern Totals *totals_carries(Totals *totals);

/* The sums so far, without their carries. The result is valid until more is added. */
extern const FlatBsi *totals_wrapped(Totals *totals);

/* The same, but a sum that does not fit a bigint is an error. */
extern const FlatBsi *totals_result(Totals *totals);

#endif
