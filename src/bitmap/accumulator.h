/*
 * Folds any number of ids and bitmaps into one set, with AND, OR or XOR, in memory of a few times
 * the result plus a fixed allowance for each memory context.
 *
 * The set so far is the fold of three things:
 *   - a buffer of ids, sorted in bulk when it is full;
 *   - bitsets, changed in place, for the keys that get many members;
 *   - a stack of flat bitmaps, as in base/merge_stack.h.
 *
 * Everything is allocated in the accumulator's context and is freed with it.
 */
#ifndef PGBLOOM_ACCUMULATOR_H
#define PGBLOOM_ACCUMULATOR_H

#include "bitmap/bitmap.h"

/* It must not be moved or copied. */
typedef struct BitmapAccumulator {
    MemoryContext context;
    int64 *ids;
    uint32 id_count;
    uint32 id_capacity;
    struct bitsets_hash *bitsets;
    struct List *stack;
    BitmapOp op;
    uint32 seen; /* members added, until there have been many */
    int64 first_ids[6];
} BitmapAccumulator;

extern void bitmap_accumulator_init(BitmapAccumulator *accumulator, BitmapOp op,
                                    MemoryContext context);

/* Grows or empties the full buffer of ids. */
extern void bitmap_accumulator_make_room(BitmapAccumulator *accumulator);

static inline void bitmap_accumulator_add_id(BitmapAccumulator *accumulator, int64 id)
{
    Assert(accumulator->op != BITMAP_AND);
    if (unlikely(accumulator->id_count == accumulator->id_capacity))
        bitmap_accumulator_make_room(accumulator);

    int64 *slot = &accumulator->ids[accumulator->id_count++];

    *slot = id;
    __builtin_prefetch(slot + 8, 1);
}

/* Keeps no pointer into the set. */
extern void bitmap_accumulator_add(BitmapAccumulator *accumulator, Bitmap *set);

/* The set so far, `{}` if nothing was added. It stays valid until more is added. */
extern const FlatBitmap *bitmap_accumulator_result(BitmapAccumulator *accumulator);

/* The same, but a tiny set is made in the current context, so that many groups keep no results. */
extern const FlatBitmap *bitmap_accumulator_peek(BitmapAccumulator *accumulator);

/* The same, for the caller to keep. Frees the rest. */
extern FlatBitmap *bitmap_accumulator_finish(BitmapAccumulator *accumulator);

#endif
