/*
 * Between the members of a set and their positions in it, which count from 0 in ascending order.
 * Results are palloc'd.
 */
#ifndef PGBLOOM_POSITIONS_H
#define PGBLOOM_POSITIONS_H

#include "bitmap/bitmap.h"

/* 0 to count - 1. */
extern FlatBitmap *bitmap_positions_all(int64 count);

/* The positions of those members of the set that are also in `wanted`. */
extern FlatBitmap *bitmap_positions_of(Bitmap *set, Bitmap *wanted);

/* The members at these positions, which must all exist. */
extern FlatBitmap *bitmap_members_at(Bitmap *set, const FlatBitmap *positions);

/* The number of members, without opening the set. */
static inline int64 bitmap_flat_count(const FlatBitmap *flat)
{
    return (int64)flat->count_high << 32 | flat->count_low;
}

#endif
