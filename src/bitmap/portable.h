/*
 * The portable Roaring formats (github.com/RoaringBitmap/RoaringFormatSpec), in which bitmaps enter
 * and leave the database. Results are palloc'd.
 */
#ifndef PGBLOOM_PORTABLE_H
#define PGBLOOM_PORTABLE_H

#include "bitmap/bitmap.h"
#include "bitmap/builder.h"

typedef enum PortableFormat {
    PORTABLE_EITHER,    /* 64-bit, or else 32-bit with members below 2^31, whose sign is moot */
    PORTABLE_32,        /* members 0 to 2^32 - 1 */
    PORTABLE_32_SIGNED, /* members -2^31 to 2^31 - 1 */
    PORTABLE_64,
    PORTABLE_64_SWAPPED, /* for export only: with big-endian high words */
} PortableFormat;

/* Checks every byte. Anything amiss is an invalid_binary_representation error. */
extern FlatBitmap *portable_import(const char *bytes, Size length, PortableFormat format);

/*
 * Adds the 32-bit bitmap that starts at *at, under a high word, and moves past it. Returns what is
 * wrong with its structure, or NULL. A fault within a container is an error.
 */
extern const char *portable_add_32(BitmapBuilder *builder, int32 high, const char **at,
                                   const char *end);

#define PORTABLE_TRUNCATED "The bytes end before the bitmap does."
#define PORTABLE_TRAILING "There are bytes after the end of the bitmap."
#define PORTABLE_UNORDERED "High words are not in ascending order."

/* A member that does not fit the format is an error. */
extern bytea *portable_export(Bitmap *set, PortableFormat format);

/* The layout of one 32-bit bitmap, which is also one bucket of the 64-bit format. */

#define PORTABLE_COOKIE_NO_RUNS 12346
#define PORTABLE_COOKIE_RUNS 12347

typedef struct PortableLayout {
    uint32 chunks;
    bool has_runs;     /* if so, a bit for each chunk follows the cookie */
    bool has_offsets;  /* if so, they follow the descriptions */
    Size descriptions; /* where a uint16 key and a uint16 count - 1 for each chunk start */
    Size data;
} PortableLayout;

static inline PortableLayout portable_layout(uint32 chunks, bool has_runs)
{
    bool has_offsets = !has_runs || chunks >= 4;
    Size descriptions = has_runs ? 4 + ((Size)chunks + 7) / 8 : 8;

    return (PortableLayout){chunks, has_runs, has_offsets, descriptions,
                            descriptions + (Size)chunks * (has_offsets ? 8 : 4)};
}

#endif
