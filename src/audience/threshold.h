/*
 * Counting how many sets each id is in, in one pass, a key at a time.
 *
 * Counts are bit-sliced: the set at level i has the ids whose count has bit i. They matter only up
 * to a goal, so an id stays in the top level, the least whose weight reaches the goal, once it is
 * there. Results and temporary buffers are palloc'd, and not freed.
 */
#ifndef PGBLOOM_THRESHOLD_H
#define PGBLOOM_THRESHOLD_H

#include "bitmap/bitmap.h"

#include "port/pg_bitutils.h"

#define THRESHOLD_MAX_LEVELS 64

/* A set whose members each count 2^level times. The level is at most the top one. */
typedef struct ThresholdInput {
    Bitmap set;
    int level;
} ThresholdInput;

static inline int threshold_top_level(int64 goal)
{
    Assert(goal >= 1);
    return (int)pg_ceil_log2_64(goal);
}

/* Sets levels[0] to levels[threshold_top_level(goal)] to the counts. */
extern void threshold_count(ThresholdInput *inputs, int count, int64 goal, FlatBitmap **levels);

/* The ids whose count reaches the goal. */
extern FlatBitmap *threshold_reached(ThresholdInput *inputs, int count, int64 goal);

#endif
