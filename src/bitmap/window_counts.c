#include "bitmap/window_counts.h"

#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "bitmap/adder.h"
#include "bitmap/builder.h"

typedef struct KeyCounts {
    int64 key;
    int64 chunks; /* how many of the bitmaps have this key */
    List *planes; /* bitsets, from the lowest bit of the counts */
} KeyCounts;

struct WindowCounts {
    MemoryContext context;
    KeyCounts *keys; /* ascending */
    Size key_count;
};

WindowCounts *window_counts_create(MemoryContext context)
{
    WindowCounts *counts = MemoryContextAllocZero(context, sizeof(WindowCounts));

    counts->context = AllocSetContextCreate(context, "pgbloom counts", ALLOCSET_DEFAULT_SIZES);
    counts->keys = MemoryContextAlloc(counts->context, 0);
    return counts;
}

void window_counts_destroy(WindowCounts *counts)
{
    MemoryContextDelete(counts->context);
    pfree(counts);
}

/* A frame's planes are too many to stay in the CPU's cache. */
static inline void prefetch_members(const uint64 *plane, BitmapChunk array)
{
    const uint16 *members = array.data;
    int step = array.units > 256 ? 2 : 1;

    for (int i = 0; i < array.units; i += step)
        __builtin_prefetch(&plane[members[i] / 64], 1);
}

/* Returns false if a count would go below zero. */
static bool count_chunk(KeyCounts *entry, BitmapChunk chunk, bool adding)
{
    ChunkBuffer carry;

    for (int level = 0; chunk.units > 0; level++) {
        if (level == list_length(entry->planes)) {
            if (!adding)
                return false;
            entry->planes = lappend(entry->planes, palloc0(CHUNK_BYTES));
        }

        uint64 *plane = list_nth(entry->planes, level);

        if (chunk.kind == CHUNK_ARRAY)
            prefetch_members(plane, chunk);
        chunk = adder_apply(plane, chunk, !adding, &carry);
    }
    entry->chunks += adding ? 1 : -1;
    return true;
}

Size window_counts_keys_with(const WindowCounts *counts, Bitmap *set)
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

/* Adds or removes a set, and drops the keys that no set has any longer. */
static bool count_set(WindowCounts *counts, Bitmap *set, bool adding)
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

void window_counts_add(WindowCounts *counts, Bitmap *set)
{
    count_set(counts, set, true);
}

bool window_counts_remove(WindowCounts *counts, Bitmap *set)
{
    return count_set(counts, set, false);
}

FlatBitmap *window_counts_union(WindowCounts *counts)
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
