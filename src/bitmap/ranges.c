#include "bitmap/ranges.h"

#include "common/int.h"

#include "bitmap/builder.h"
#include "bitmap/query.h"

/* The part of a range that lies in the chunk with this key. */
static inline ChunkRun run_in_chunk(IdRange range, int64 key)
{
    int first = key == chunk_key_of(range.first) ? (uint16)range.first : 0;
    int last = key == chunk_key_of(range.last) ? (uint16)range.last : CHUNK_SPAN - 1;

    return (ChunkRun){first, last - first};
}

FlatBitmap *bitmap_from_ranges(const IdRange *ranges, Size count)
{
    BitmapBuilder builder;
    uint64 chunks = 0;

    for (Size i = 0; i < count; i++) {
        Assert(ranges[i].first <= ranges[i].last &&
               (i == 0 || ranges[i - 1].last < ranges[i].first - 1));
        chunks += chunk_key_of(ranges[i].last) - chunk_key_of(ranges[i].first);
    }
    bitmap_check_run_chunks(chunks);

    ChunkRun *runs = palloc(Min(count, CHUNK_SPAN / 2) * sizeof(ChunkRun));
    int pending = 0;
    int64 pending_key = 0;

    bitmap_builder_start(&builder, 0);
    for (Size i = 0; i < count; i++)
        for (int64 key = chunk_key_of(ranges[i].first); key <= chunk_key_of(ranges[i].last);
             key++) {
            if (key != pending_key) {
                bitmap_builder_add(&builder, pending_key, chunk_of_runs(runs, pending));
                pending_key = key;
                pending = 0;
            }
            runs[pending++] = run_in_chunk(ranges[i], key);
        }
    bitmap_builder_add(&builder, pending_key, chunk_of_runs(runs, pending));
    pfree(runs);
    return bitmap_builder_finish(&builder);
}

void bitmap_visit_ranges(Bitmap *set, void (*visit)(IdRange range, void *state), void *state)
{
    ChunkRun *buffer = palloc(Min(set->count, CHUNK_SPAN / 2) * sizeof(ChunkRun));
    BitmapCursor cursor;
    IdRange range = {0};
    bool started = false;

    for (bitmap_cursor_start(&cursor, set); cursor.key != CHUNK_KEY_END;
         bitmap_cursor_next(&cursor)) {
        CHECK_FOR_INTERRUPTS();

        BitmapChunk chunk = chunk_to_runs(bitmap_cursor_chunk(&cursor), buffer);
        const ChunkRun *runs = chunk.data;

        for (int i = 0; i < chunk.units / 2; i++) {
            int64 first = chunk_base_id(cursor.key) + runs[i].first;

            if (!started || first - 1 != range.last) {
                if (started)
                    visit(range, state);
                range.first = first;
            }
            range.last = first + runs[i].last_offset;
            started = true;
        }
    }
    if (started)
        visit(range, state);
    pfree(buffer);
}

FlatBitmap *bitmap_clip(Bitmap *set, int64 first, int64 last)
{
    BitmapBuilder builder;
    BitmapCursor cursor;
    ChunkBuffer buffer;

    bitmap_builder_start(&builder, 0);
    bitmap_cursor_start(&cursor, set);
    bitmap_cursor_seek(&cursor, chunk_key_of(first));
    for (; first <= last && cursor.key <= chunk_key_of(last); bitmap_cursor_next(&cursor)) {
        ChunkRun inside = run_in_chunk((IdRange){first, last}, cursor.key);
        BitmapChunk chunk = bitmap_cursor_chunk(&cursor);

        if (inside.last_offset < CHUNK_SPAN - 1)
            chunk = chunk_combine(BITMAP_AND, chunk, chunk_of_runs(&inside, 1), &buffer);
        bitmap_builder_add(&builder, cursor.key, chunk);
    }
    return bitmap_builder_finish(&builder);
}

FlatBitmap *bitmap_shift(Bitmap *set, int64 offset)
{
    int64 end = set->count == 0 ? 0 : offset < 0 ? bitmap_first(set) : bitmap_last(set);
    int64 shifted;

    if (pg_add_s64_overflow(end, offset, &shifted))
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("bigint out of range"),
                errdetail("Member " INT64_FORMAT " cannot be shifted by " INT64_FORMAT ".", end,
                          offset));

    /* Each chunk splits in two: a part for its new key, and one carried to the key after. */
    BitmapBuilder builder;
    BitmapCursor cursor;
    ChunkBuffer buffers[3];
    BitmapChunk carry = chunk_of_array(NULL, 0);
    int64 carry_key = 0;
    int within = (uint16)offset;

    bitmap_builder_start(&builder, set->stored.size);
    for (bitmap_cursor_start(&cursor, set); cursor.key != CHUNK_KEY_END;
         bitmap_cursor_next(&cursor)) {
        int64 key = cursor.key + chunk_key_of(offset);
        BitmapChunk chunk = bitmap_cursor_chunk(&cursor);

        if (within == 0) {
            bitmap_builder_add(&builder, key, chunk);
            continue;
        }
        if (carry_key != key) {
            bitmap_builder_add(&builder, carry_key, carry);
            carry = chunk_of_array(NULL, 0);
        }

        BitmapChunk rest = chunk_shift(chunk, within, &buffers[0]);

        bitmap_builder_add(&builder, key, chunk_combine(BITMAP_OR, carry, rest, &buffers[1]));
        carry = chunk_shift(chunk, within - CHUNK_SPAN, &buffers[2]);
        carry_key = key + 1;
    }
    bitmap_builder_add(&builder, carry_key, carry);
    return bitmap_builder_finish(&builder);
}
