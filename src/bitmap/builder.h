/*
 * Writing a flat bitmap, chunk by chunk in ascending order of key. This is the only writer, so it
 * is where the form becomes canonical and the size limit is enforced.
 *
 * Memory, the result's included, comes from the context that was current at builder_start.
 */
#ifndef PGBLOOM_BUILDER_H
#define PGBLOOM_BUILDER_H

#include "bitmap/chunk.h"
#include "bitmap/format.h"

/* A growing array that starts inside the builder, so that a small set costs one allocation. */
typedef struct BitmapBuilderPart {
    char *bytes;
    Size size;
    Size capacity;
    uint64 small[32];
} BitmapBuilderPart;

/* It must not be moved or copied. */
typedef struct BitmapBuilder {
    MemoryContext context;
    int64 count;
    uint32 chunks;
    uint32 run_chunks;
    int64 high; /* of the last bucket */
    Size expected_size;
    BitmapBuilderPart data; /* with room for the header */
    BitmapBuilderPart parts[BITMAP_PART_COUNT];
} BitmapBuilder;

/* expected_size is a guess at the result's size in bytes, or 0. Too large costs little. */
extern void bitmap_builder_start(BitmapBuilder *builder, Size expected_size);

/* The chunk may be empty, of any kind, and an array or runs of any length. */
extern void bitmap_builder_add(BitmapBuilder *builder, int64 key, BitmapChunk chunk);

/* The bytes written so far. */
static inline Size bitmap_builder_size(const BitmapBuilder *builder)
{
    Size size = builder->data.size;

    for (int part = 0; part < BITMAP_PART_COUNT; part++)
        size += builder->parts[part].size;
    return size;
}

extern FlatBitmap *bitmap_builder_finish(BitmapBuilder *builder);

extern FlatBitmap *bitmap_empty(void);

/* Raises the size limit's error if this many chunks, all runs, could never fit. */
extern void bitmap_check_run_chunks(uint64 chunks);

#endif
