/*
 * Counting how many sets each id is in, in one pass, a key at a time.
 *
 * Counts are bit-sliced: the set at level i has the ids whose count has bit i. They matter only up
 * to a goal, so an id stays in the top level, the least whose weight reaches the goal, once it is
 * there. Results and temporary buffers are palloc'd, and not freed.
 */
#ifndef PGBLOOM_TALLY_H
#define PGBLOOM_TALLY_H

#include "bitmap/bitmap.h"

#include "port/pg_bitutils.h"

#define TALLY_MAX_LEVELS 64

/* A set whose members each count 2^level times. The level is at most the top one. */
typedef struct TallyInput {
    Bitmap set;
    int level;
} TallyInput;

static inline int tally_top_level(int64 goal)
{
    return (int)pg_ceil_log2_64(goal);
}

/* Sets levels[0] to levels[tally_top_level(goal)] to the counts. */
extern void tally_count(TallyInput *inputs, int count, int64 goal, FlatBitmap **levels);

/* The ids whose count reaches the goal. */
extern FlatBitmap *tally_reached(TallyInput *inputs, int count, int64 goal);

#endif
