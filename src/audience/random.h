/*
 * Seeded samples and splits. Users store what these return and expect it again from the same seed,
 * so the draws can never change. Results are palloc'd.
 */
#ifndef PGBLOOM_RANDOM_H
#define PGBLOOM_RANDOM_H

#include "bitmap/bitmap.h"

#define BITMAP_SPLIT_MAX_PARTS 10000

/* n members, each set of n as likely as any other; all of them if there are no more. */
extern FlatBitmap *bitmap_sample(Bitmap *set, int64 n, uint64 seed);

/* Sets parts[0] to parts[count - 1]. Weights that give no proportions are an error. */
extern void bitmap_split(Bitmap *set, const double *weights, int count, uint64 seed,
                         FlatBitmap **parts);

#endif
