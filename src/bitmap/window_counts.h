/*
 * How many of a changing collection of bitmaps each id is in, so that one can be taken out of their
 * union again. Counts are bit-sliced: each key has a bitset for each bit of its largest count.
 * That suits only sets with many members for each key. Memory is in the context given at the start.
 */
#ifndef PGBLOOM_WINDOW_COUNTS_H
#define PGBLOOM_WINDOW_COUNTS_H

#include "bitmap/bitmap.h"

typedef struct WindowCounts WindowCounts;

extern WindowCounts *window_counts_create(MemoryContext context);

/* The number of keys that would have members with this set added. */
extern Size window_counts_keys_with(const WindowCounts *counts, Bitmap *set);

extern void window_counts_add(WindowCounts *counts, Bitmap *set);

/* Returns false, and leaves the counts useless, if a member was not counted. */
extern bool window_counts_remove(WindowCounts *counts, Bitmap *set);

/* The ids whose count is not zero, in the current memory context. */
extern FlatBitmap *window_counts_union(WindowCounts *counts);

extern void window_counts_destroy(WindowCounts *counts);

#endif
