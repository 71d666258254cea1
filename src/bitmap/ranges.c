#include "bitmap/ranges.h"

#include "common/int.h"

#include "bitmap/builder.h"
#include "bitmap/query.h"

/* The part of a range that lies in the chunk with this key. */
static inline Run run_in_chunk(IdRange range, int64 key)
{
    int first = key == id_key(range.first) ? (uint16)range.first : 0;
    int last = key == id_key(range.last) ? (uint16)range.last : CHUNK_SPAN - 1;

    return (Run){first, last - first};
}

FlatBitmap *bitmap_from_ranges(const IdRange *ranges, Size count)
{
    BitmapBuilder builder;
    uint64 chunks = 0;

    for (Size i = 0; i < count; i++)
        chunks += id_key(ranges[i].last) - id_key(ranges[i].first);
    bitmap_check_run_chunks(chunks);

    Run *runs = palloc(Min(count, CHUNK_SPAN / 2) * sizeof(Run));
    int pending = 0;
    int64 pending_key = 0;

    builder_start(&builder, 0);
    for (Size i = 0; i < count; i++)
        for (int64 key = id_key(ranges[i].first); key <= id_key(ranges[i].last); key++) {
            if (key != pending_key) {
                builder_add(&builder, pending_key, runs_chunk(runs, pending));
                pending_key = key;
                pending = 0;
            }
            runs[pending++] = run_in_chunk(ranges[i], key);
        }
    builder_add(&builder, pending_key, runs_chunk(runs, pending));
    pfree(runs);
    return builder_finish(&builder);
}

void bitmap_visit_ranges(Bitmap *set, void (*visit)(IdRange range, void *state), void *state)
{
    Run *buffer = palloc(Min(set->count, CHUNK_SPAN / 2) * sizeof(Run));
    BitmapCursor cursor;
    IdRange range = {0};
    bool started = false;

    for (cursor_start(&cursor, set); cursor.key != KEY_END; cursor_next(&cursor)) {
        CHECK_FOR_INTERRUPTS();

        Chunk chunk = chunk_to_runs(cursor_chunk(&cursor), buffer);
        const Run *runs = chunk.data;

        for (int i = 0; i < chunk.units / 2; i++) {
            int64 first = key_base(cursor.key) + runs[i].first;

            if (!started || first - 1 != range.last) {
                if (started)
                    visit(range, state);
                range.first = first;
            }
            range.last = first + runs[i].more;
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

    builder_start(&builder, 0);
    cursor_start(&cursor, set);
    cursor_seek(&cursor, id_key(first));
    for (; first <= last && cursor.key <= id_key(last); cursor_next(&cursor)) {
        Run inside = run_in_chunk((IdRange){first, last}, cursor.key);
        Chunk chunk = cursor_chunk(&cursor);

        if (inside.more < CHUNK_SPAN - 1)
            chunk = chunk_combine(SET_AND, chunk, runs_chunk(&inside, 1), &buffer);
        builder_add(&builder, cursor.key, chunk);
    }
    return builder_finish(&builder);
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
    Chunk carry = array_chunk(NULL, 0);
    int64 carry_key = 0;
    int within = (uint16)offset;

    builder_start(&builder, set->stored.size);
    for (cursor_start(&cursor, set); cursor.key != KEY_END; cursor_next(&cursor)) {
        int64 key = cursor.key + id_key(offset);
        Chunk chunk = cursor_chunk(&cursor);

        if (within == 0) {
            builder_add(&builder, key, chunk);
            continue;
        }
        if (carry_key != key) {
            builder_add(&builder, carry_key, carry);
            carry = array_chunk(NULL, 0);
        }

        Chunk rest = chunk_shift(chunk, within, &buffers[0]);

        builder_add(&builder, key, chunk_combine(SET_OR, carry, rest, &buffers[1]));
        carry = chunk_shift(chunk, within - CHUNK_SPAN, &buffers[2]);
        carry_key = key + 1;
    }
    builder_add(&builder, carry_key, carry);
    return builder_finish(&builder);
}
