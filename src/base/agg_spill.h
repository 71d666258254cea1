/*
 * Bytes that the groups of an aggregate set aside and seldom read again. They share one spill,
 * which moves to a temporary file before it takes work_mem, and ends with its memory context.
 */
#ifndef PGBLOOM_AGG_SPILL_H
#define PGBLOOM_AGG_SPILL_H

#include "base/base.h"

typedef struct AggSpill AggSpill;

/* The context's spill, which the first call makes. */
extern AggSpill *agg_spill_of(MemoryContext context);

/* Appends bytes, and returns their offset. */
extern uint64 agg_spill_write(AggSpill *spill, const void *bytes, Size length);

extern void agg_spill_read(AggSpill *spill, uint64 offset, void *bytes, Size length);

#endif
