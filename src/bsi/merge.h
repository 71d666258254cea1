/* Making one map from others, in one pass. Results are palloc'd. */
#ifndef PGBLOOM_BSI_MERGE_H
#define PGBLOOM_BSI_MERGE_H

#include "bsi/bsi.h"

/* Each map takes a buffer of 64 kB. */
#define BSI_MAX_MERGED 32

/* Is told that an id's sum has wrapped around, and so is short by carry * 2^64. */
typedef void (*BsiCarryHandler)(void *owner, int64 id, int carry);

/*
 * The ids of all the maps, with their values added. If there is no handler, an id gets the value
 * of the last map that has it instead.
 */
extern FlatBsi *bsi_merge(Bsi *maps, int count, BsiCarryHandler handler, void *owner);

/* A handler that raises an error. */
extern void bsi_refuse_carry(void *owner, int64 id, int carry);

#endif
