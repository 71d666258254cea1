/*
 * A block of bit slices: up to BSI_BLOCK_VALUES integers, as one bitset, or plane, for each bit of
 * their distances from the least. It knows nothing of ids or of where it is kept: whoever stores
 * one keeps its bounds, its count and bsi_block_size bytes of planes. Nothing here allocates.
 *
 * A mask chooses values. It has a bit for each, in block->words words, and none past the last.
 */
#ifndef PGBLOOM_BSI_BLOCK_H
#define PGBLOOM_BSI_BLOCK_H

#include "bitmap/chunk.h"

#include "port/pg_bitutils.h"

#define BSI_BLOCK_VALUES 4096
#define BSI_BLOCK_WORDS (BSI_BLOCK_VALUES / 64)

typedef struct BsiBlock {
    int64 least;
    int64 greatest;
    int count;
    int words;                /* in each plane; the bits past `count` are zero */
    int width;                /* the number of planes */
    const BitsetWord *planes; /* lowest first; the functions below need them set */
} BsiBlock;

/* A block of the first of so many remaining values, without its planes. */
static inline BsiBlock bsi_block_shape(int64 least, int64 greatest, int64 remaining)
{
    int count = (int)Min(remaining, BSI_BLOCK_VALUES);
    uint64 spread = (uint64)greatest - least;

    Assert(count > 0 && least <= greatest);
    return (BsiBlock){least, greatest, count, (count + 63) / 64,
                      spread == 0 ? 0 : pg_leftmost_one_pos64(spread) + 1};
}

/* The bytes that its planes take. */
static inline Size bsi_block_size(const BsiBlock *block)
{
    return (Size)block->width * block->words * sizeof(uint64);
}

/* Slices 1 to BSI_BLOCK_VALUES values into `planes`, which has room for BSI_BLOCK_VALUES words. */
extern BsiBlock bsi_block_encode(const int64 *values, int count, uint64 *planes);

/* `values` has room for BSI_BLOCK_VALUES. */
extern void bsi_block_decode(const BsiBlock *block, int64 *values);

extern int64 bsi_block_value(const BsiBlock *block, int position);

/* The sum of the masked values. */
extern int128 bsi_block_sum(const BsiBlock *block, const uint64 *mask);

/* Clears the bits of the values outside [lo, hi], which must overlap the block's bounds. */
extern void bsi_block_keep_between(const BsiBlock *block, int64 lo, int64 hi, uint64 *mask);

/* The least or greatest of the masked values, of which there must be one. It spoils the mask. */
extern int64 bsi_block_extreme(const BsiBlock *block, bool greatest, uint64 *mask);

/* Whether the bounds are those of the values, and the spare bits zero. */
extern bool bsi_block_is_canonical(const BsiBlock *block);

#endif
