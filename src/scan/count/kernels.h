/*
 * One aggregate's state for each group, and the loops that add a batch to them. States live in the
 * memory context that is current while they are added to.
 */
#ifndef PGBLOOM_SCAN_COUNT_KERNELS_H
#define PGBLOOM_SCAN_COUNT_KERNELS_H

#include "scan/count/count.h"
#include "scan/count/groups.h"
#include "scan/count/id_sets.h"
#include "scan/count/source.h"
#include "scan/count/sums.h"

typedef struct KernelState {
    union {
        int128 sum;
        int64 extreme; /* the least value, or the least of the values' complements for a max */
    };
    int64 count;             /* of the rows that it took */
    union {                  /* each starts as NULL */
        MixedSum *mixed_sum; /* of the numerics that came as codes */
        Numeric mixed_extreme;
        IdSet *set;
    };
} KernelState;

typedef struct Kernel {
    AggregateKind kind;  /* AGGREGATE_COUNT unless it reads a column */
    int column;          /* or -1 */
    CountFilter *filter; /* or NULL */
    KernelState *states;
    uint32 capacity;
    IdBitset bitset;
} Kernel;

/* Forgets the states, whose memory is the caller's to free. */
extern void kernel_reset(Kernel *kernel, Size bitset_bytes);

/* Makes sure that this many groups have a state. */
extern void kernel_reserve(Kernel *kernel, uint32 groups);

/* Adds the source's batch. */
extern void kernel_add(Kernel *kernel, const CountSource *source, const GroupNumbers *groups);

/* The partial state of a group whose count is not 0. Drain the kernel's bitset first. */
extern Datum kernel_result(const Kernel *kernel, const CountSource *source, uint32 group);

#endif
