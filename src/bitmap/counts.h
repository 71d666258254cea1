/*
 * How many of a changing collection of bitmaps each id is in, so that one can be taken out of their
 * union again. Counts are bit-sliced: each key has a bitset for each bit of its largest count.
 * That suits only sets with many members for each key. Memory is in the context given at the start.
 */
#ifndef PGBLOOM_COUNTS_H
#define PGBLOOM_COUNTS_H

#include "bitmap/bitmap.h"

typedef struct Counts Counts;

extern Counts *counts_create(MemoryContext context);

/* The number of keys that would have members with this set added. */
extern Size counts_keys_with(const Counts *counts, Bitmap *set);

extern void counts_add(Counts *counts, Bitmap *set);

/* Returns false, and leaves the counts useless, if a member was not counted. */
extern bool counts_remove(Counts *counts, Bitmap *set);

/* The ids whose count is not zero, in the current memory context. */
extern FlatBitmap *counts_union(Counts *counts);

extern void counts_destroy(Counts *counts);

#endif
