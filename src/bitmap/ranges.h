/* Ranges of ids, and parts or shifts of a bitmap. Bounds are inclusive; results are palloc'd. */
#ifndef PGBLOOM_RANGES_H
#define PGBLOOM_RANGES_H

#include "bitmap/bitmap.h"

typedef struct IdRange {
    int64 first;
    int64 last;
} IdRange;

/* The ranges ascend, and none is empty or touches the next. */
extern FlatBitmap *bitmap_from_ranges(const IdRange *ranges, Size count);

/* Calls `visit` for each maximal range of members, in order. */
extern void bitmap_visit_ranges(Bitmap *set, void (*visit)(IdRange range, void *state),
                                void *state);

extern FlatBitmap *bitmap_clip(Bitmap *set, int64 first, int64 last);

/* Overflow is an error. */
extern FlatBitmap *bitmap_shift(Bitmap *set, int64 offset);

#endif
