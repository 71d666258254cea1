/* Questions about bitmaps. Each reads no more of a stored value than it needs. */
#ifndef PGBLOOM_QUERY_H
#define PGBLOOM_QUERY_H

#include "bitmap/bitmap.h"

extern bool bitmap_has(Bitmap *set, int64 id);

/* The number of members <= id. */
extern int64 bitmap_rank(Bitmap *set, int64 id);

/* The member at a position, from 0 to count - 1. */
extern int64 bitmap_select(Bitmap *set, int64 position);

/* The set must not be empty. */
extern int64 bitmap_first(Bitmap *set);
extern int64 bitmap_last(Bitmap *set);

/* Raises numeric_value_out_of_range, naming `target`, if a member is outside these bounds. */
extern void bitmap_require_range(Bitmap *set, int64 least, int64 greatest, const char *target);

extern bool bitmap_is_subset(Bitmap *part, Bitmap *whole);
extern bool bitmap_equal(Bitmap *a, Bitmap *b);

/* Orders sets as their sorted arrays are ordered: -1, 0 or 1. */
extern int bitmap_compare(Bitmap *a, Bitmap *b);

/* A hash of the members: the digest of their version 1 stored form, on every platform. */
extern uint64 bitmap_digest(Bitmap *set);

#endif
