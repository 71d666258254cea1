#include "bitmap/counts.h"

#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "base/cpu.h"
#include "bitmap/builder.h"

typedef struct KeyCounts {
    int64 key;
    int64 chunks; /* how many of the bitmaps have this key */
    List *planes; /* bitsets, from the lowest bit of the counts */
} KeyCounts;

struct Counts {
    MemoryContext context;
    KeyCounts *keys; /* ascending */
    Size key_count;
};

Counts *counts_create(MemoryContext context)
{
    Counts *counts = MemoryContextAllocZero(context, sizeof(Counts));

    counts->context = AllocSetContextCreate(context, "pgbloom counts", ALLOCSET_DEFAULT_SIZES);
    counts->keys = MemoryContextAlloc(counts->context, 0);
    return counts;
}

void counts_destroy(Counts *counts)
{
    MemoryContextDelete(counts->context);
    pfree(counts);
}

/* Flips the bits of some members, and keeps in `out` those that carry: whose bit was `carries`. */
CPU_CLONED(int, flip_values, (uint64 * plane, BitmapChunk array, bool carries, uint16 *out),
           (plane, array, carries, out))
{
    const uint16 *values = array.data;
    Size count = 0;

    /* Bytes, because neighbours that share a word would wait for each other. */
    uint8 *bytes = (uint8 *)plane;
    int step = array.units > 256 ? 2 : 1;

    for (int i = 0; i < array.units; i += step)
        __builtin_prefetch(&bytes[values[i] / 8], 1);
    for (int i = 0; i < array.units; i++) {
        uint16 low = values[i];
        uint8 byte = bytes[low / 8];

        out[count] = low;
        count += (byte >> (low % 8) & 1) == carries;
        bytes[low / 8] = byte ^ 1 << (low % 8);
    }
    return (int)count;
}

/* The same for a bitset, in place. Returns whether any member carries. */
CPU_CLONED(bool, flip_words, (uint64 *restrict plane, uint64 *restrict words, bool carries),
           (plane, words, carries))
{
    uint64 invert = carries ? 0 : PG_UINT64_MAX;
    uint64 any = 0;

    for (int i = 0; i < CHUNK_WORDS; i++) {
        uint64 carry = words[i] & (plane[i] ^ invert);

        plane[i] ^= words[i];
        any |= words[i] = carry;
    }
    return any != 0;
}

static bool count_chunk(KeyCounts *entry, BitmapChunk chunk, bool adding)
{
    ChunkBuffer carry;

    if (chunk.kind != CHUNK_ARRAY)
        chunk_to_words(chunk, carry.words);
    for (int level = 0; chunk.units > 0; level++) {
        if (level == list_length(entry->planes)) {
            if (!adding)
                return false;
            entry->planes = lappend(entry->planes, palloc0(CHUNK_BYTES));
        }

        uint64 *plane = list_nth(entry->planes, level);

        if (chunk.kind == CHUNK_ARRAY)
            chunk = chunk_of_array(carry.values, flip_values(plane, chunk, adding, carry.values));
        else if (!flip_words(plane, carry.words, adding))
            break;
    }
    entry->chunks += adding ? 1 : -1;
    return true;
}

Size counts_keys_with(const Counts *counts, Bitmap *set)
{
    Size keys = counts->key_count + set->chunks;
    BitmapCursor cursor;

    bitmap_cursor_start(&cursor, set);
    for (Size i = 0; i < counts->key_count; i++) {
        bitmap_cursor_seek(&cursor, counts->keys[i].key);
        keys -= cursor.key == counts->keys[i].key;
    }
    return keys;
}

static bool count_set(Counts *counts, Bitmap *set, bool adding)
{
    MemoryContext caller = MemoryContextSwitchTo(counts->context);
    KeyCounts *keys = palloc((counts->key_count + set->chunks) * sizeof(KeyCounts));
    Size kept = 0;
    bool counted = true;
    BitmapCursor cursor;

    bitmap_cursor_start(&cursor, set);
    for (Size i = 0; i < counts->key_count || cursor.key != CHUNK_KEY_END;) {
        CHECK_FOR_INTERRUPTS();

        bool known = i < counts->key_count && counts->keys[i].key <= cursor.key;
        KeyCounts entry = known ? counts->keys[i++] : (KeyCounts){.key = cursor.key};

        if (entry.key == cursor.key) {
            counted &= count_chunk(&entry, bitmap_cursor_chunk(&cursor), adding);
            bitmap_cursor_next(&cursor);
        }
        if (entry.chunks > 0)
            keys[kept++] = entry;
        else
            list_free_deep(entry.planes);
    }
    pfree(counts->keys);
    counts->keys = keys;
    counts->key_count = kept;
    MemoryContextSwitchTo(caller);
    return counted;
}

void counts_add(Counts *counts, Bitmap *set)
{
    count_set(counts, set, true);
}

bool counts_remove(Counts *counts, Bitmap *set)
{
    return count_set(counts, set, false);
}

FlatBitmap *counts_union(Counts *counts)
{
    BitmapBuilder builder;
    ChunkBuffer buffer;

    bitmap_builder_start(&builder, counts->key_count * (CHUNK_BYTES + 16));
    for (Size i = 0; i < counts->key_count; i++) {
        List *planes = counts->keys[i].planes;
        BitmapChunk any = chunk_of_bitset(linitial(planes));

        if (list_length(planes) > 1)
            any = chunk_combine(BITMAP_OR, any, chunk_of_bitset(lsecond(planes)), &buffer);
        for (int level = 2; level < list_length(planes); level++)
            chunk_words_apply(buffer.words, BITMAP_OR, chunk_of_bitset(list_nth(planes, level)));
        bitmap_builder_add(&builder, counts->keys[i].key, any);
    }
    return bitmap_builder_finish(&builder);
}
