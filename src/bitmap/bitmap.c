#include "bitmap/bitmap.h"

/* A directory up to this size is fetched in one slice. */
#define SMALL_DIRECTORY_BYTES ((Size)64 * 1024)

/* Large enough to hide the cost of starting a TOAST read, and small enough for the CPU's cache. */
#define MAX_READ_AHEAD ((Size)112 * 1024)

typedef struct BitmapSlices {
    StoredWindow data;
    StoredWindow parts[BITMAP_PART_COUNT];
} BitmapSlices;

static inline Size directory_start(const Bitmap *set)
{
    Size size = set->stored.size;

    return size - (size >= STORED_DIGEST_FROM ? STORED_DIGEST_BYTES : 0) -
           bitmap_directory_offset(set->chunks, set->buckets, BITMAP_PART_COUNT);
}

static inline void point_at_directory(Bitmap *set, const char *directory)
{
#pragma GCC unroll 4
    for (int part = 0; part < BITMAP_PART_COUNT; part++)
        set->parts[part] = directory + bitmap_directory_offset(set->chunks, set->buckets, part);
}

static inline void read_header(Bitmap *set, const FlatBitmap *flat)
{
    if (unlikely(flat->version != BITMAP_FORMAT_VERSION))
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("bitmap has stored format version %d, which is not supported", flat->version),
            errhint("Install a later version of pgbloom."));
    set->count = (int64)flat->count_high << 32 | flat->count_low;
    set->chunks = flat->chunks;
    set->buckets = flat->buckets;
}

void bitmap_open(Bitmap *set, Datum datum, FmgrInfo *flinfo, int argument)
{
    ExpandedBitmap *expanded = expanded_object(datum, &expanded_bitmap_methods);

    if (expanded != NULL)
        datum = PointerGetDatum(expanded->flat(expanded));
    stored_open(&set->stored, datum, flinfo, argument);
    if (likely(set->stored.bytes != NULL)) {
        set->slices = NULL;
        read_header(set, (const FlatBitmap *)set->stored.bytes);
        point_at_directory(set, set->stored.bytes + directory_start(set));
    } else {
        set->slices = palloc0(sizeof(BitmapSlices));
        memset(set->parts, 0, sizeof(set->parts));
        read_header(set, bitmap_fetch_data(set, 0, sizeof(FlatBitmap)));
    }
}

void bitmap_expect_full_read(Bitmap *set)
{
    if (set->stored.bytes == NULL && set->stored.size <= MAX_READ_AHEAD)
        point_at_directory(set,
                           stored_read(&set->stored, &set->slices->data, 0, set->stored.size, 0) +
                               directory_start(set));
}

void bitmap_free_slices(Bitmap *set)
{
    stored_window_close(&set->slices->data);
    for (int part = 0; part < BITMAP_PART_COUNT; part++)
        stored_window_close(&set->slices->parts[part]);
    pfree(set->slices);
    set->slices = NULL;
}

FlatBitmap *bitmap_copy(Bitmap *set)
{
    FlatBitmap *copy = palloc(set->stored.size);

    stored_copy(&set->stored, copy);
    return copy;
}

/* Reads further ahead each time that a read follows on from the last one. */
static const void *read_ahead(Bitmap *set, StoredWindow *window, Size offset, Size length,
                              Size least)
{
    bool follows = offset >= window->start && offset <= window->end + CHUNK_BYTES;
    Size ahead = follows ? Min(4 * (window->end - window->start), MAX_READ_AHEAD) : 0;

    return stored_read(&set->stored, window, offset, length, Max(ahead, least));
}

const void *bitmap_fetch_data(Bitmap *set, Size offset, Size length)
{
    return read_ahead(set, &set->slices->data, offset, length, 0);
}

const void *bitmap_fetch_entry(Bitmap *set, BitmapDirectoryPart part, Size offset, Size length)
{
    Size start = directory_start(set);
    Size size = bitmap_directory_offset(set->chunks, set->buckets, BITMAP_PART_COUNT);

    if (size <= SMALL_DIRECTORY_BYTES) {
        point_at_directory(set, stored_read(&set->stored, &set->slices->parts[0], start, size, 0));
        return set->parts[part] + offset;
    }
    start += bitmap_directory_offset(set->chunks, set->buckets, part);
    return read_ahead(set, &set->slices->parts[part], start + offset, length, 1024);
}

static Size expanded_size(ExpandedObjectHeader *header)
{
    ExpandedBitmap *expanded = (ExpandedBitmap *)header;

    return VARSIZE(expanded->flat(expanded));
}

static void expanded_flatten(ExpandedObjectHeader *header, void *result, Size size)
{
    ExpandedBitmap *expanded = (ExpandedBitmap *)header;

    copy_interruptibly(result, expanded->flat(expanded), size);
}

const ExpandedObjectMethods expanded_bitmap_methods = {expanded_size, expanded_flatten};

/* Sets `low` to the first `at` in [low, high) for which `is_before` is false. */
#define BISECT(low, high, is_before)                                                               \
    for (uint32 end = (high); (low) < end;) {                                                      \
        uint32 at = (low) + (end - (low)) / 2;                                                     \
        if (is_before)                                                                             \
            (low) = at + 1;                                                                        \
        else                                                                                       \
            end = at;                                                                              \
    }

void bitmap_cursor_search(BitmapCursor *cursor, int64 key)
{
    Bitmap *set = cursor->set;

    Assert(cursor->key < key);
    if (key >= cursor->bucket_key + CHUNK_SPAN) {
        uint32 bucket = cursor->bucket + 1;

        BISECT(bucket, set->buckets, bitmap_bucket(set, at).high < key >> 16);
        bitmap_cursor_enter_bucket(cursor, bucket);
        if (cursor->key >= key)
            return;
    }

    /* Keys are distinct, so the chunk is no further on than it would be with no gaps. */
    int low_key = (int)(key - cursor->bucket_key);
    uint32 end_position = Min(cursor->position + (key - cursor->key), cursor->bucket_end);
    uint32 position = cursor->position;

    if (BITMAP_ENTRY(set, BITMAP_PART_KEYS, uint16, end_position - 1) < low_key)
        position = end_position;
    else if (set->parts[BITMAP_PART_KEYS] != NULL)
        position += chunk_count_below((const uint16 *)set->parts[BITMAP_PART_KEYS] + position,
                                      (int)(end_position - position), 1, low_key);
    else
        BISECT(position, end_position, BITMAP_ENTRY(set, BITMAP_PART_KEYS, uint16, at) < low_key);

    if (position < cursor->bucket_end)
        bitmap_cursor_move_in_bucket(cursor, position);
    else
        bitmap_cursor_enter_bucket(cursor, cursor->bucket + 1);
}

void bitmap_cursor_start_at(BitmapCursor *cursor, Bitmap *set, uint32 position)
{
    uint32 next_bucket = 1;

    Assert(position < set->chunks);
    BISECT(next_bucket, set->buckets, bitmap_bucket(set, at).first_chunk <= position);
    cursor->set = set;
    bitmap_cursor_enter_bucket(cursor, next_bucket - 1);
    bitmap_cursor_move_in_bucket(cursor, position);
}

void member_reader_start(MemberReader *reader, Bitmap *set, int64 from)
{
    bitmap_cursor_start(&reader->cursor, set);
    bitmap_cursor_seek(&reader->cursor, chunk_key_of(from));
    reader->from = reader->cursor.key == chunk_key_of(from) ? (uint16)from : 0;
}

Size member_reader_read(MemberReader *reader, int64 *out, Size limit)
{
    BitmapCursor *cursor = &reader->cursor;
    Size count = 0;

    while (count < limit && cursor->key != CHUNK_KEY_END) {
        CHECK_FOR_INTERRUPTS();

        BitmapChunk chunk = bitmap_cursor_chunk(cursor);

        /* Scattered members each have a chunk, and a call would cost more than the rest. */
        if (chunk.units == 1 && reader->from == 0) {
            out[count++] = chunk_base_id(cursor->key) + *(const uint16 *)chunk.data;
            bitmap_cursor_next(cursor);
            continue;
        }

        int wanted = (int)Min(limit - count, CHUNK_SPAN);
        int read = chunk_read(chunk, reader->from, chunk_base_id(cursor->key), out + count, wanted);

        count += read;
        reader->from = read == wanted ? (uint16)(out[count - 1] + 1) : 0;
        if (reader->from == 0)
            bitmap_cursor_next(cursor);
    }
    return count;
}
