/*
 * Reading a bitmap datum: flat, toasted or expanded. Nothing is decoded, and a value that is out of
 * line is fetched only as far as it is looked at. base/stored.h says who owns the memory.
 */
#ifndef PGBLOOM_BITMAP_H
#define PGBLOOM_BITMAP_H

#include "base/aggstate.h"
#include "base/stored.h"
#include "bitmap/chunk.h"
#include "bitmap/format.h"

/* An open bitmap. It must not be moved or copied. */
typedef struct Bitmap {
    int64 count; /* of members */
    uint32 chunks;
    uint32 buckets;
    const char *parts[BITMAP_PART_COUNT]; /* NULL while a large directory is read by slices */
    struct BitmapSlices *slices;
    StoredValue stored;
} Bitmap;

/* flinfo and argument are as for stored_open. */
extern void bitmap_open(Bitmap *set, Datum datum, FmgrInfo *flinfo, int argument);

static inline void bitmap_open_argument(Bitmap *set, FunctionCallInfo fcinfo, int argument)
{
    bitmap_open(set, PG_GETARG_DATUM(argument), fcinfo->flinfo, argument);
}

static inline void bitmap_open_flat(Bitmap *set, const FlatBitmap *flat)
{
    bitmap_open(set, PointerGetDatum(flat), NULL, 0);
}

/* Says that every chunk will be read, so that a set of modest size is fetched in one slice. */
extern void bitmap_expect_full_read(Bitmap *set);

extern void bitmap_free_slices(Bitmap *set);

/* Frees temporary buffers early. Needed only where the memory context is long-lived. */
static inline void bitmap_close(Bitmap *set)
{
    stored_close(&set->stored);
    if (set->slices != NULL)
        bitmap_free_slices(set);
}

/* A palloc'd copy. */
extern FlatBitmap *bitmap_copy(Bitmap *set);

/* The start of every expanded bitmap. `flat` gives its value, in memory that the object owns. */
typedef struct ExpandedBitmap {
    ExpandedObjectHeader header;
    const FlatBitmap *(*flat)(struct ExpandedBitmap *self);
} ExpandedBitmap;

extern const ExpandedObjectMethods expanded_bitmap_methods;

/* The directory, by the position of a chunk or bucket. */

/* These read a slice of a value that is not in memory. */
extern const void *bitmap_fetch_entry(Bitmap *set, BitmapDirectoryPart part, Size offset,
                                      Size length);
extern const void *bitmap_fetch_data(Bitmap *set, Size offset, Size length);

#define BITMAP_ENTRY(set, part, type, position)                                                    \
    (*(const type *)(likely((set)->parts[part] != NULL)                                            \
                         ? (set)->parts[part] + (Size)(position) * sizeof(type)                    \
                         : bitmap_fetch_entry(set, part, (Size)(position) * sizeof(type),          \
                                              sizeof(type))))

/* The chunk at a position. Its data is valid until the next call for the same Bitmap. */
static inline BitmapChunk bitmap_chunk(Bitmap *set, uint32 position)
{
    Assert(position < set->chunks);

    uint32 start =
        position == 0 ? 0 : BITMAP_ENTRY(set, BITMAP_PART_ENDS, uint32, position - 1) >> 2;
    uint32 entry = BITMAP_ENTRY(set, BITMAP_PART_ENDS, uint32, position);
    int32 units = (int32)((entry >> 2) - start);
    Size offset = sizeof(FlatBitmap) + (Size)start * sizeof(uint16);
    const void *data = likely(set->stored.bytes != NULL)
                           ? set->stored.bytes + offset
                           : bitmap_fetch_data(set, offset, units * sizeof(uint16));

    return (BitmapChunk){data, units, entry & 3, true};
}

/* Walks the chunks in order of their keys. */

#define CHUNK_KEY_END PG_INT64_MAX

typedef struct BitmapCursor {
    Bitmap *set;
    int64 key; /* of the current chunk, or CHUNK_KEY_END */
    uint32 position;
    uint32 bucket;
    uint32 bucket_end; /* the position of the next bucket's first chunk */
    int64 bucket_key;  /* the least key of this bucket */
} BitmapCursor;

static inline BitmapBucket bitmap_bucket(Bitmap *set, uint32 bucket)
{
    return BITMAP_ENTRY(set, BITMAP_PART_BUCKETS, BitmapBucket, bucket);
}

static inline void bitmap_cursor_move_in_bucket(BitmapCursor *cursor, uint32 position)
{
    cursor->position = position;
    cursor->key =
        cursor->bucket_key + BITMAP_ENTRY(cursor->set, BITMAP_PART_KEYS, uint16, position);
}

/* Moves to a bucket's first chunk, or to the end if there is no such bucket. */
static pg_attribute_always_inline void bitmap_cursor_enter_bucket(BitmapCursor *cursor,
                                                                  uint32 bucket)
{
    Bitmap *set = cursor->set;

    cursor->bucket = bucket;
    if (bucket >= set->buckets) {
        cursor->key = CHUNK_KEY_END;
        cursor->bucket_key = 0;
        cursor->position = cursor->bucket_end = set->chunks;
        return;
    }

    BitmapBucket entry = bitmap_bucket(set, bucket);

    cursor->bucket_key = (int64)entry.high * CHUNK_SPAN;
    cursor->bucket_end =
        bucket + 1 < set->buckets ? bitmap_bucket(set, bucket + 1).first_chunk : set->chunks;
    bitmap_cursor_move_in_bucket(cursor, entry.first_chunk);
}

/* bitmap_cursor_seek by bisection, for a key beyond the current one. */
extern void bitmap_cursor_search(BitmapCursor *cursor, int64 key);

static inline void bitmap_cursor_start(BitmapCursor *cursor, Bitmap *set)
{
    cursor->set = set;
    bitmap_cursor_enter_bucket(cursor, 0);
}

static inline void bitmap_cursor_next(BitmapCursor *cursor)
{
    if (++cursor->position < cursor->bucket_end)
        cursor->key = cursor->bucket_key +
                      BITMAP_ENTRY(cursor->set, BITMAP_PART_KEYS, uint16, cursor->position);
    else
        bitmap_cursor_enter_bucket(cursor, cursor->bucket + 1);
}

/* Moves forward, if need be, to the first chunk whose key is at least `key`. */
static inline void bitmap_cursor_seek(BitmapCursor *cursor, int64 key)
{
    if (cursor->key < key) {
        bitmap_cursor_next(cursor);
        if (cursor->key < key)
            bitmap_cursor_search(cursor, key);
    }
}

static inline BitmapChunk bitmap_cursor_chunk(BitmapCursor *cursor)
{
    return bitmap_chunk(cursor->set, cursor->position);
}

/* Starts a cursor at the chunk in a position, which must exist. */
extern void bitmap_cursor_start_at(BitmapCursor *cursor, Bitmap *set, uint32 position);

/* Lists the members in ascending order. */

typedef struct MemberReader {
    BitmapCursor cursor;
    int from; /* the low 16 bits at which to go on in the current chunk */
} MemberReader;

/* Starts at the first member >= from. */
extern void member_reader_start(MemberReader *reader, Bitmap *set, int64 from);

/* Writes the next members, and returns how many: fewer than `limit` only at the end. */
extern Size member_reader_read(MemberReader *reader, int64 *out, Size limit);

#endif
