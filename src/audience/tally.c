#include "audience/tally.h"

#include "lib/binaryheap.h"

#include "base/cpu.h"
#include "bitmap/builder.h"
#include "bitmap/ids.h"

/* Up to this many members at one key, sorting them is cheaper than bitsets. */
#define FEW_IN_KEY 256

/* Up to this many in one chunk, adding each is cheaper than a bitset. */
#define FEW_IN_CHUNK 512

/* The spare cache line keeps the same word of different planes from looking alike to the CPU. */
typedef uint64 Plane[CHUNK_WORDS + 8];

typedef struct Source {
    BitmapCursor cursor;
    int level;
} Source;

typedef struct Tally {
    uint64 goal;
    int top;
    bool wants_counts; /* a builder for each level, or else one for the ids that reach the goal */
    BitmapBuilder *builders;
    Plane *planes; /* the counts at the current key, ... */
    int used;      /* ... of which this many levels are set */
} Tally;

static inline uint64 add_up_to_goal(const Tally *tally, uint64 count, int level)
{
    return count >= tally->goal ? count : count + (UINT64CONST(1) << level);
}

static void count_by_sorting(Tally *tally, int64 key, Source **sources, int count)
{
    int64 entries[FEW_IN_KEY]; /* member * TALLY_MAX_LEVELS + level */
    uint16 members[FEW_IN_KEY];
    uint64 counts[FEW_IN_KEY];
    uint64 levels_seen = 0;
    int size = 0;
    int distinct = 0;

    for (int i = 0; i < count; i++) {
        int read =
            chunk_read(bitmap_cursor_chunk(&sources[i]->cursor), 0, 0, entries + size, FEW_IN_KEY);

        for (; read > 0; read--, size++)
            entries[size] = entries[size] * TALLY_MAX_LEVELS + sources[i]->level;
    }
    if (count > 1)
        ids_sort(entries, size);
    for (int i = 0; i < size;) {
        int64 member = entries[i] / TALLY_MAX_LEVELS;
        uint64 total = 0;

        for (; i < size && entries[i] / TALLY_MAX_LEVELS == member; i++)
            total = add_up_to_goal(tally, total, (int)(entries[i] % TALLY_MAX_LEVELS));
        members[distinct] = member;
        levels_seen |= counts[distinct++] = Min(total, tally->goal);
    }

    for (uint64 left = tally->wants_counts ? levels_seen : 1; left != 0; left &= left - 1) {
        int level = __builtin_ctzll(left);
        uint16 chosen[FEW_IN_KEY];
        int chosen_count = 0;

        for (int i = 0; i < distinct; i++) {
            chosen[chosen_count] = members[i];
            chosen_count +=
                tally->wants_counts ? (int)(counts[i] >> level & 1) : counts[i] == tally->goal;
        }
        bitmap_builder_add(&tally->builders[level], key, chunk_of_array(chosen, chosen_count));
    }
}

static inline uint64 *plane_at(Tally *tally, int level)
{
    for (; unlikely(tally->used <= level); tally->used++)
        memset(tally->planes[tally->used], 0, sizeof(Plane));
    return tally->planes[level];
}

/* A half adder; `carry` may be `addend`. Returns whether anything is carried. */
CPU_CLONED(bool, add_plane, (uint64 *restrict plane, const BitsetWord *addend, uint64 *carry),
           (plane, addend, carry))
{
    uint64 any = 0;

#pragma GCC ivdep
    for (int i = 0; i < CHUNK_WORDS; i++) {
        uint64 word = addend[i];

        any |= carry[i] = plane[i] & word;
        plane[i] ^= word;
    }
    return any != 0;
}

/* Adds a level at a time, and keeps the members that carry, with no branch to mispredict. */
CPU_CLONED(void, add_members, (Tally * tally, BitmapChunk array, int level), (tally, array, level))
{
    uint16 carried[FEW_IN_CHUNK];

    for (; level < tally->top && array.units > 0; level++) {
        uint64 *plane = plane_at(tally, level);
        const uint16 *members = array.data;
        Size count = 0;

        for (int i = 0; i < array.units; i++) {
            uint64 member = members[i];
            uint64 word = plane[member / 64];

            plane[member / 64] = word ^ UINT64CONST(1) << (member % 64);
            carried[count] = member;
            count += word >> (member % 64) & 1;
        }
        array = chunk_of_array(carried, (int)count);
    }
    if (array.units > 0)
        chunk_words_apply(plane_at(tally, level), BITMAP_OR, array);
}

static void add_chunk(Tally *tally, BitmapChunk chunk, int level)
{
    Plane carry;

    if (chunk.kind == CHUNK_ARRAY && chunk.units <= FEW_IN_CHUNK) {
        add_members(tally, chunk, level);
        return;
    }
    if (chunk.kind != CHUNK_BITSET && level < tally->top) {
        chunk_to_words(chunk, carry);
        chunk = chunk_of_bitset(carry);
    }
    for (; level < tally->top; level++, chunk = chunk_of_bitset(carry))
        if (!add_plane(plane_at(tally, level), chunk.data, carry))
            return;
    chunk_words_apply(plane_at(tally, level), BITMAP_OR, chunk);
}

static void count_by_planes(Tally *tally, int64 key, Source **sources, int count)
{
    if (tally->planes == NULL)
        tally->planes = palloc((tally->top + 1) * sizeof(Plane));
    tally->used = 0;
    for (int i = 0; i < count; i++)
        add_chunk(tally, bitmap_cursor_chunk(&sources[i]->cursor), sources[i]->level);
    if (tally->wants_counts) {
        for (int level = 0; level < tally->used; level++)
            bitmap_builder_add(&tally->builders[level], key, chunk_of_bitset(tally->planes[level]));
        return;
    }

    /* Compares with the goal from its lowest set bit up: each higher bit overrules the rest. */
    int level = __builtin_ctzll(tally->goal);
    uint64 *reached = plane_at(tally, level);

    while (++level <= tally->top)
        chunk_words_apply(reached, tally->goal >> level & 1 ? BITMAP_AND : BITMAP_OR,
                          chunk_of_bitset(plane_at(tally, level)));
    bitmap_builder_add(tally->builders, key, chunk_of_bitset(reached));
}

static void count_key(Tally *tally, int64 key, Source **sources, int count)
{
    uint64 most = 0;
    int members = 0;

    for (int i = 0; i < count; i++)
        most = add_up_to_goal(tally, most, sources[i]->level);
    if (!tally->wants_counts && most < tally->goal)
        return;
    if (count == 1) {
        bitmap_builder_add(&tally->builders[tally->wants_counts ? sources[0]->level : 0], key,
                           bitmap_cursor_chunk(&sources[0]->cursor));
        return;
    }
    for (int i = 0; i < count && members <= FEW_IN_KEY; i++)
        members += chunk_count(bitmap_cursor_chunk(&sources[i]->cursor));
    (members <= FEW_IN_KEY ? count_by_sorting : count_by_planes)(tally, key, sources, count);
}

static inline Source *as_source(Datum datum)
{
    return (Source *)DatumGetPointer(datum);
}

static int least_key_first(Datum a, Datum b, void *unused)
{
    int64 left = as_source(a)->cursor.key;
    int64 right = as_source(b)->cursor.key;

    return (left < right) - (left > right);
}

static void run(TallyInput *inputs, int count, int64 goal, bool wants_counts, FlatBitmap **results)
{
    Tally tally = {.goal = goal, .top = tally_top_level(goal), .wants_counts = wants_counts};
    int result_count = wants_counts ? tally.top + 1 : 1;
    Source *sources = palloc(count * sizeof(Source));
    Source **at_key = palloc(count * sizeof(Source *));
    binaryheap *heap = binaryheap_allocate(count, least_key_first, NULL);
    Size largest = 0;

    for (int i = 0; i < count; i++) {
        sources[i].level = inputs[i].level;
        bitmap_cursor_start(&sources[i].cursor, &inputs[i].set);
        if (sources[i].cursor.key != CHUNK_KEY_END)
            binaryheap_add_unordered(heap, PointerGetDatum(&sources[i]));
        largest = Max(largest, inputs[i].set.stored.size);
    }
    binaryheap_build(heap);
    tally.builders = palloc(result_count * sizeof(BitmapBuilder));
    for (int i = 0; i < result_count; i++)
        bitmap_builder_start(&tally.builders[i], largest);
    while (!binaryheap_empty(heap)) {
        int64 key = as_source(binaryheap_first(heap))->cursor.key;
        int found = 0;

        CHECK_FOR_INTERRUPTS();
        while (!binaryheap_empty(heap) && as_source(binaryheap_first(heap))->cursor.key == key)
            at_key[found++] = as_source(binaryheap_remove_first(heap));
        count_key(&tally, key, at_key, found);
        for (int i = 0; i < found; i++) {
            bitmap_cursor_next(&at_key[i]->cursor);
            if (at_key[i]->cursor.key != CHUNK_KEY_END)
                binaryheap_add(heap, PointerGetDatum(at_key[i]));
        }
    }
    for (int i = 0; i < result_count; i++)
        results[i] = bitmap_builder_finish(&tally.builders[i]);
}

void tally_count(TallyInput *inputs, int count, int64 goal, FlatBitmap **levels)
{
    run(inputs, count, goal, true, levels);
}

FlatBitmap *tally_reached(TallyInput *inputs, int count, int64 goal)
{
    FlatBitmap *result = NULL;

    run(inputs, count, goal, false, &result);
    return result;
}
