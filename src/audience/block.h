/*
 * Arithmetic on one block of a bsi, whose planes must be loaded. A mask has a bit for each value,
 * in block->words words, and none past the last value.
 */
#ifndef PGBLOOM_BLOCK_H
#define PGBLOOM_BLOCK_H

#include "audience/bsi.h"

/* Slices 1 to BLOCK_VALUES values into `planes`, which has room for BLOCK_VALUES words. */
extern Block block_encode(const int64 *values, int count, uint64 *planes);

/* `values` has room for BLOCK_VALUES. */
extern void block_decode(const Block *block, int64 *values);

extern int64 block_value(const Block *block, int position);

extern int128 block_sum(const Block *block, const uint64 *mask);

/* Clears the bits of the values outside [lo, hi], which must overlap the block's bounds. */
extern void block_keep_between(const Block *block, int64 lo, int64 hi, uint64 *mask);

/* The least or greatest of the masked values, of which there must be one. It spoils the mask. */
extern int64 block_extreme(const Block *block, bool greatest, uint64 *mask);

/* Whether the bounds are those of the values, and the spare bits zero. */
extern bool block_is_canonical(const Block *block);

#endif
