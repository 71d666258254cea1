/* Writing portable Roaring. Our chunks are its containers; only the directory differs. */
#include "bitmap/portable.h"

#include "port/pg_bswap.h"

#include "bitmap/query.h"

static inline char *write16(char *at, uint16 value)
{
    return (char *)memcpy(at, &value, sizeof(value)) + sizeof(value);
}

static inline char *write32(char *at, uint32 value)
{
    return (char *)memcpy(at, &value, sizeof(value)) + sizeof(value);
}

/* The chunks at consecutive positions. */
typedef struct ChunkPositions {
    uint32 first;
    uint32 end;
} ChunkPositions;

static inline uint32 count_run_chunks(Bitmap *set, ChunkPositions chunks)
{
    uint32 count = 0;

    for (uint32 position = chunks.first; position < chunks.end; position++)
        count += (BITMAP_ENTRY(set, BITMAP_PART_ENDS, uint32, position) & 3) == CHUNK_RUNS;
    return count;
}

/* Writes the chunks of two stretches, one after the other, as one 32-bit bitmap. Returns its end.
 */
static char *write_roaring32(char *out, Bitmap *set, ChunkPositions low, ChunkPositions high)
{
    Size low_chunks = low.end - low.first;
    PortableLayout layout =
        portable_layout(low_chunks + high.end - high.first,
                        count_run_chunks(set, low) + count_run_chunks(set, high));
    char *data = out + layout.data;

    if (layout.has_runs)
        memset(write16(write16(out, PORTABLE_COOKIE_RUNS), layout.chunks - 1), 0,
               layout.descriptions - 4);
    else
        write32(write32(out, PORTABLE_COOKIE_NO_RUNS), layout.chunks);
    for (Size i = 0; i < layout.chunks; i++) {
        CHECK_FOR_INTERRUPTS();

        uint32 position = i < low_chunks ? low.first + i : high.first + (i - low_chunks);
        uint16 key = BITMAP_ENTRY(set, BITMAP_PART_KEYS, uint16, position);
        BitmapChunk chunk = bitmap_chunk(set, position);

        write16(write16(out + layout.descriptions + 4 * i, key), chunk_count(chunk) - 1);
        if (layout.has_offsets)
            write32(out + layout.data - 4 * (layout.chunks - i), data - out);
        if (chunk.kind == CHUNK_RUNS) {
            ((uint8 *)out)[4 + i / 8] |= 1 << (i % 8);
            data = write16(data, chunk.units / 2);
        }
        chunk_copy_data(chunk, data);
        data += chunk.units * sizeof(uint16);
    }
    return data;
}

/* Writes the buckets from the cursor's to the one that has `end_key`. */
static char *write_buckets(char *out, BitmapCursor cursor, int64 end_key, bool swapped)
{
    for (; cursor.key < end_key; bitmap_cursor_enter_bucket(&cursor, cursor.bucket + 1)) {
        uint32 high = (uint32)(cursor.key >> 16);

        out = write_roaring32(write32(out, swapped ? pg_bswap32(high) : high), cursor.set,
                              (ChunkPositions){cursor.position, cursor.bucket_end},
                              (ChunkPositions){0});
    }
    return out;
}

bytea *portable_export(Bitmap *set, PortableFormat format)
{
    if (format == PORTABLE_32)
        bitmap_require_range(set, 0, PG_UINT32_MAX, "the 32-bit Roaring format");
    else if (format == PORTABLE_32_SIGNED)
        bitmap_require_range(set, PG_INT32_MIN, PG_INT32_MAX, "the signed 32-bit Roaring format");

    /* Beyond our own directory, a bucket takes at most 4 more bytes, and a chunk 5. */
    bytea *result = palloc(set->stored.size + 4 * (Size)set->buckets + 5 * (Size)set->chunks);
    char *out = VARDATA(result);
    BitmapCursor negative;

    /* Both formats sort members as unsigned, so the negative ones come last. */
    bitmap_cursor_start(&negative, set);

    BitmapCursor rest = negative;

    bitmap_cursor_seek(&rest, 0);
    if (format == PORTABLE_64 || format == PORTABLE_64_SWAPPED) {
        bool swapped = format == PORTABLE_64_SWAPPED;

        out = write32(write32(out, set->buckets), 0);
        out = write_buckets(write_buckets(out, rest, CHUNK_KEY_END, swapped), negative, 0, swapped);
    } else
        out = write_roaring32(out, set, (ChunkPositions){rest.position, set->chunks},
                              (ChunkPositions){0, rest.position});
    SET_VARSIZE(result, out - (char *)result);
    return result;
}
