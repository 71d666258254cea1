#include "audience/threshold.h"

#include "lib/binaryheap.h"

#include "base/radix_sort.h"
#include "bitmap/adder.h"
#include "bitmap/builder.h"

/* Up to this many members at one key, sorting them is cheaper than bitsets. */
#define FEW_IN_KEY 256

/* Up to this many in one chunk, adding each is cheaper than a bitset. */
#define FEW_IN_CHUNK 512

/* After this many members of arrays at one key, a byte for each count is cheaper than planes. */
#define MANY_IN_KEY 8192

/* The spare cache line keeps the same word of different planes from looking alike to the CPU. */
typedef uint64 Plane[CHUNK_WORDS + 8];

typedef struct Source {
    BitmapCursor cursor;
    int level;
} Source;

typedef struct Counter {
    uint64 goal;
    int top;           /* the level that an id never leaves */
    bool wants_counts; /* a builder for each level, or else one for the ids that reach the goal */
    BitmapBuilder *builders;
    Plane *planes; /* the counts at the current key, ... */
    int used;      /* ... of which this many levels are set */
    uint64 *bytes; /* a byte for each member, zero between keys */
} Counter;

/* Stops at the goal, so that it cannot overflow. */
static inline uint64 add_up_to_goal(const Counter *counter, uint64 count, int level)
{
    return count >= counter->goal ? count : count + (UINT64CONST(1) << level);
}

static void count_by_sorting(Counter *counter, int64 key, Source **sources, int count)
{
    int64 entries[FEW_IN_KEY]; /* member * THRESHOLD_MAX_LEVELS + level */
    uint16 members[FEW_IN_KEY];
    uint64 counts[FEW_IN_KEY];
    uint64 levels_seen = 0;
    int size = 0;
    int distinct = 0;

    for (int i = 0; i < count; i++) {
        int read = chunk_read(bitmap_cursor_chunk(&sources[i]->cursor), 0, 0, entries + size,
                              FEW_IN_KEY - size);

        for (; read > 0; read--, size++)
            entries[size] = entries[size] * THRESHOLD_MAX_LEVELS + sources[i]->level;
    }
    if (count > 1)
        radix_sort(entries, size);
    for (int i = 0; i < size;) {
        int64 member = entries[i] / THRESHOLD_MAX_LEVELS;
        uint64 total = 0;

        for (; i < size && entries[i] / THRESHOLD_MAX_LEVELS == member; i++)
            total = add_up_to_goal(counter, total, (int)(entries[i] % THRESHOLD_MAX_LEVELS));
        members[distinct] = member;
        levels_seen |= counts[distinct++] = Min(total, counter->goal);
    }

    for (uint64 left = counter->wants_counts ? levels_seen : 1; left != 0; left &= left - 1) {
        int level = __builtin_ctzll(left);
        uint16 chosen[FEW_IN_KEY];
        int chosen_count = 0;

        for (int i = 0; i < distinct; i++) {
            chosen[chosen_count] = members[i];
            chosen_count +=
                counter->wants_counts ? (int)(counts[i] >> level & 1) : counts[i] == counter->goal;
        }
        bitmap_builder_add(&counter->builders[level], key, chunk_of_array(chosen, chosen_count));
    }
}

/* A plane of the current key, zeroed at its first use. */
static inline uint64 *plane_at(Counter *counter, int level)
{
    for (; unlikely(counter->used <= level); counter->used++)
        memset(counter->planes[counter->used], 0, sizeof(Plane));
    return counter->planes[level];
}

static void add_chunk(Counter *counter, BitmapChunk chunk, int level)
{
    ChunkBuffer carry;

    if (chunk.kind == CHUNK_ARRAY && chunk.units > FEW_IN_CHUNK && level < counter->top) {
        chunk_to_words(chunk, carry.words);
        chunk = chunk_of_bitset(carry.words);
    }
    for (; level < counter->top && chunk.units > 0; level++)
        chunk = adder_apply(plane_at(counter, level), chunk, false, &carry);
    if (chunk.units > 0)
        chunk_words_apply(plane_at(counter, level), BITMAP_OR, chunk);
}

/* Moves the counts in the bytes to the planes, a bit of the bytes at a time. */
static void add_bytes(Counter *counter)
{
    const uint64 low_bits = UINT64CONST(0x0101010101010101);
    uint64 words[CHUNK_WORDS];
    uint8 *plane = (uint8 *)words;
    const uint64 *bytes = counter->bytes;
    uint64 seen = 0;

    for (Size i = 0; i < CHUNK_BYTES; i++)
        seen |= bytes[i];
    for (int bit = 0; bit < 8; bit++) {
        if ((seen >> bit & low_bits) == 0)
            continue;
            /* The product has the low bits of eight bytes side by side at its top. */
#pragma GCC unroll 4
        for (Size i = 0; i < CHUNK_BYTES; i++)
            plane[i] = (bytes[i] >> bit & low_bits) * UINT64CONST(0x0102040810204080) >> 56;
        add_chunk(counter, chunk_of_bitset(words), Min(bit, counter->top));
    }
    memset(counter->bytes, 0, CHUNK_SPAN);
}

static inline bool suits_bytes(const Source *source, BitmapChunk chunk)
{
    return source->level == 0 && chunk.kind == CHUNK_ARRAY;
}

/* Adds the chunks to the planes. Many arrays go by way of the bytes, which never carry. */
static void add_chunks(Counter *counter, Source **sources, int count)
{
    int64 in_arrays = 0;
    int in_bytes = 0;

    for (int i = 0; i < count && in_arrays <= MANY_IN_KEY; i++) {
        BitmapChunk chunk = bitmap_cursor_chunk(&sources[i]->cursor);

        in_arrays +=
            suits_bytes(sources[i], chunk) && chunk.units <= FEW_IN_CHUNK ? chunk.units : 0;
    }

    bool use_bytes = in_arrays > MANY_IN_KEY && counter->top > 0;

    if (use_bytes && counter->bytes == NULL)
        counter->bytes = palloc0(CHUNK_SPAN);
    for (int i = 0; i < count; i++) {
        BitmapChunk chunk = bitmap_cursor_chunk(&sources[i]->cursor);
        const uint16 *members = chunk.data;
        uint8 *bytes = (uint8 *)counter->bytes;

        if (!use_bytes || !suits_bytes(sources[i], chunk)) {
            add_chunk(counter, chunk, sources[i]->level);
            continue;
        }
#pragma GCC unroll 4
        for (int j = 0; j < chunk.units; j++)
            bytes[members[j]]++;
        if (++in_bytes % PG_UINT8_MAX == 0)
            add_bytes(counter);
    }
    if (in_bytes % PG_UINT8_MAX != 0)
        add_bytes(counter);
}

static void count_by_planes(Counter *counter, int64 key, Source **sources, int count)
{
    if (counter->planes == NULL)
        counter->planes = palloc((counter->top + 1) * sizeof(Plane));
    counter->used = 0;
    add_chunks(counter, sources, count);
    if (counter->wants_counts) {
        for (int level = 0; level < counter->used; level++)
            bitmap_builder_add(&counter->builders[level], key,
                               chunk_of_bitset(counter->planes[level]));
        return;
    }

    /* Compares with the goal from its lowest set bit up: each higher bit overrules the rest. */
    int level = __builtin_ctzll(counter->goal);
    uint64 *reached = plane_at(counter, level);

    while (++level <= counter->top)
        chunk_words_apply(reached, counter->goal >> level & 1 ? BITMAP_AND : BITMAP_OR,
                          chunk_of_bitset(plane_at(counter, level)));
    bitmap_builder_add(counter->builders, key, chunk_of_bitset(reached));
}

/* Counts the chunks that some sources have at one key, in the cheapest way. */
static void count_key(Counter *counter, int64 key, Source **sources, int count)
{
    uint64 most = 0;
    int members = 0;

    for (int i = 0; i < count; i++)
        most = add_up_to_goal(counter, most, sources[i]->level);
    if (!counter->wants_counts && most < counter->goal)
        return;
    if (count == 1) {
        bitmap_builder_add(&counter->builders[counter->wants_counts ? sources[0]->level : 0], key,
                           bitmap_cursor_chunk(&sources[0]->cursor));
        return;
    }
    for (int i = 0; i < count && members <= FEW_IN_KEY; i++)
        members += chunk_count(bitmap_cursor_chunk(&sources[i]->cursor));
    (members <= FEW_IN_KEY ? count_by_sorting : count_by_planes)(counter, key, sources, count);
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

/* Merges the inputs by key. */
static void count_sets(ThresholdInput *inputs, int count, int64 goal, bool wants_counts,
                       FlatBitmap **results)
{
    Counter counter = {
        .goal = goal, .top = threshold_top_level(goal), .wants_counts = wants_counts};
    int result_count = wants_counts ? counter.top + 1 : 1;
    Source *sources = palloc(count * sizeof(Source));
    Source **at_key = palloc(count * sizeof(Source *));
    binaryheap *heap = binaryheap_allocate(count, least_key_first, NULL);
    Size largest = 0;

    for (int i = 0; i < count; i++) {
        Assert(inputs[i].level >= 0 && inputs[i].level <= counter.top);
        sources[i].level = inputs[i].level;
        bitmap_expect_full_read(&inputs[i].set);
        bitmap_cursor_start(&sources[i].cursor, &inputs[i].set);
        if (sources[i].cursor.key != CHUNK_KEY_END)
            binaryheap_add_unordered(heap, PointerGetDatum(&sources[i]));
        largest = Max(largest, inputs[i].set.stored.size);
    }
    binaryheap_build(heap);
    counter.builders = palloc(result_count * sizeof(BitmapBuilder));
    for (int i = 0; i < result_count; i++)
        bitmap_builder_start(&counter.builders[i], largest);
    /* Sources that go on to the very next key, as most do, stay in at_key and out of the heap. */
    for (int found = 0; found > 0 || !binaryheap_empty(heap);) {
        int64 key = (found > 0 ? at_key[0] : as_source(binaryheap_first(heap)))->cursor.key;
        int staying = 0;

        CHECK_FOR_INTERRUPTS();
        while (!binaryheap_empty(heap) && as_source(binaryheap_first(heap))->cursor.key == key)
            at_key[found++] = as_source(binaryheap_remove_first(heap));
        count_key(&counter, key, at_key, found);
        for (int i = 0; i < found; i++) {
            bitmap_cursor_next(&at_key[i]->cursor);
            if (at_key[i]->cursor.key == key + 1)
                at_key[staying++] = at_key[i];
            else if (at_key[i]->cursor.key != CHUNK_KEY_END)
                binaryheap_add(heap, PointerGetDatum(at_key[i]));
        }
        found = staying;
    }
    for (int i = 0; i < result_count; i++)
        results[i] = bitmap_builder_finish(&counter.builders[i]);
}

void threshold_count(ThresholdInput *inputs, int count, int64 goal, FlatBitmap **levels)
{
    count_sets(inputs, count, goal, true, levels);
}

FlatBitmap *threshold_reached(ThresholdInput *inputs, int count, int64 goal)
{
    FlatBitmap *result = NULL;

    count_sets(inputs, count, goal, false, &result);
    return result;
}
