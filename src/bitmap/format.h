/*
 * The stored form of a bitmap, version 1; docs/bitmap-format.md describes it in full.
 *
 *     FlatBitmap | chunk data, padded to 4 bytes | directory | digest, if large
 *
 * Operations work on this form in place. It is canonical: equal sets have equal bytes.
 */
#ifndef PGBLOOM_FORMAT_H
#define PGBLOOM_FORMAT_H

#include "base/base.h"

#define BITMAP_FORMAT_VERSION 1

typedef struct FlatBitmap {
    int32 vl_len_;
    uint8 version;
    uint8 reserved;
    uint16 count_high; /* the number of members; the size limit keeps it below 2^48 */
    uint32 count_low;
    uint32 chunks;
    uint32 buckets;
} FlatBitmap;

/* The chunks whose members share their high 32 bits. Most sets have one bucket. */
typedef struct BitmapBucket {
    int32 high;
    uint32 first_chunk;
} BitmapBucket;

/* The directory has the number of members before every so many chunks. */
#define BITMAP_RANK_STRIDE 16

typedef uint64 BitmapRank __attribute__((aligned(4)));

/* The directory is these four arrays, in this order. */
typedef enum BitmapDirectoryPart {
    BITMAP_PART_BUCKETS, /* BitmapBucket */
    BITMAP_PART_RANKS, /* BitmapRank, before chunks BITMAP_RANK_STRIDE, 2 * BITMAP_RANK_STRIDE, ...
                        */
    BITMAP_PART_ENDS,  /* uint32 for each chunk: where its data ends, in uint16s, << 2 | its kind */
    BITMAP_PART_KEYS,  /* uint16 for each chunk: bits 16 to 31 of its members */
    BITMAP_PART_COUNT
} BitmapDirectoryPart;

/* Where a part starts in the directory; BITMAP_PART_COUNT gives the directory's size. */
static inline Size bitmap_directory_offset(Size chunks, Size buckets, BitmapDirectoryPart part)
{
    return (part > BITMAP_PART_BUCKETS ? buckets * sizeof(BitmapBucket) : 0) +
           (part > BITMAP_PART_RANKS && chunks > 0
                ? (chunks - 1) / BITMAP_RANK_STRIDE * sizeof(uint64)
                : 0) +
           (part > BITMAP_PART_ENDS ? chunks * sizeof(uint32) : 0) +
           (part > BITMAP_PART_KEYS ? chunks * sizeof(uint16) : 0);
}

#endif
