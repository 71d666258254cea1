#include "bitmap/accumulator.h"

#include "utils/memutils.h"

#include "base/merge_stack.h"
#include "base/radix_sort.h"
#include "bitmap/builder.h"
#include "bitmap/expr.h"
#include "bitmap/ids.h"

/* Buffers and bitsets may take this many times the size of the stack ... */
#define GROWTH 4

/* ... or more, while all the accumulators in a context together take less than this. */
#define BUFFER_ALLOWANCE ((Size)1024 * 1024)
#define BITSET_ALLOWANCE ((Size)24 * 1024 * 1024)

#define MIN_BUFFER_IDS 96
#define MAX_BUFFER_IDS ((Size)8 * 1024 * 1024)

/* Below this a merge costs most for each id, so buffers grow sooner. */
#define SMALL_BUFFER_IDS 16384

/* A chunk this small costs less as ids in the buffer than as a chunk in a merge_sets. */
#define FEW_MEMBERS 24

/* After this many members, a key that gets more than a few at once is likely to fill up. */
#define MANY_SEEN 50000

#define FETCHED_PARTS 4

typedef struct KeyBitset {
    int64 key;
    uint64 *words;
    uint16 full_words; /* with BITMAP_OR, at least this many at its start are all ones */
    char status;
} KeyBitset;

#define SH_PREFIX bitsets
#define SH_ELEMENT_TYPE KeyBitset
#define SH_KEY_TYPE int64
#define SH_KEY key
/* Neighbouring keys get neighbouring slots, and every other bit of a key is mixed in. */
#define SH_HASH_KEY(table, key)                                                                    \
    ((uint32)((key) + (((key) >> 12) * UINT64CONST(0x9E3779B97F4A7C15) >> 32)))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

void bitmap_accumulator_init(BitmapAccumulator *accumulator, BitmapOp op, MemoryContext context)
{
    Assert(op != BITMAP_ANDNOT);
    accumulator->context = context;
    accumulator->ids = accumulator->first_ids;
    accumulator->id_count = 0;
    accumulator->id_capacity = lengthof(accumulator->first_ids);
    accumulator->bitsets = NULL;
    accumulator->stack = NIL;
    accumulator->op = op;
    accumulator->seen = 0;
}

/* The size of the largest set in the stack. */
static Size stack_size(const BitmapAccumulator *accumulator)
{
    return accumulator->stack == NIL ? 0 : VARSIZE(linitial(accumulator->stack));
}

static int64 set_size(const void *set)
{
    return VARSIZE(set);
}

static void *merge_sets(void *accumulator, const void *earlier, const void *later)
{
    return bitmap_combine_flat(((BitmapAccumulator *)accumulator)->op, earlier, later);
}

static const MergeStackMethods stack_methods = {set_size, merge_sets};

/* Finishes a builder, and pushes its set unless that is empty. */
static void push_builder(BitmapAccumulator *accumulator, BitmapBuilder *builder)
{
    if (builder->chunks > 0)
        merge_stack_push(&accumulator->stack, &stack_methods, accumulator,
                         bitmap_builder_finish(builder));
}

/* Moves the bitsets into the stack, which becomes a single set. */
static void merge_bitsets(BitmapAccumulator *accumulator)
{
    bitsets_hash *bitsets = accumulator->bitsets;
    int64 *keys = palloc((bitsets->members + 1) * sizeof(int64));
    Size count = 0;
    bitsets_iterator iterator;

    bitsets_start_iterate(bitsets, &iterator);
    for (KeyBitset *entry; (entry = bitsets_iterate(bitsets, &iterator)) != NULL;)
        keys[count++] = entry->key;
    radix_sort(keys, count);
    keys[count] = CHUNK_KEY_END;
    merge_stack_collapse(&accumulator->stack, &stack_methods, accumulator);

    FlatBitmap *flat =
        accumulator->stack == NIL ? bitmap_empty() : merge_stack_pop(&accumulator->stack);
    Bitmap rest;
    BitmapCursor cursor;
    BitmapBuilder builder;

    bitmap_open_flat(&rest, flat);
    bitmap_cursor_start(&cursor, &rest);
    bitmap_builder_start(&builder, VARSIZE(flat) + count * CHUNK_BYTES);
    for (Size i = 0;; i++) {
        for (; cursor.key < keys[i]; bitmap_cursor_next(&cursor))
            bitmap_builder_add(&builder, cursor.key, bitmap_cursor_chunk(&cursor));
        if (i == count)
            break;

        uint64 *words = bitsets_lookup(bitsets, keys[i])->words;

        if (cursor.key == keys[i]) {
            chunk_words_apply(words, accumulator->op, bitmap_cursor_chunk(&cursor));
            bitmap_cursor_next(&cursor);
        }
        bitmap_builder_add(&builder, keys[i], chunk_of_bitset(words));
        pfree(words);
    }
    pfree(flat);
    pfree(keys);
    bitsets_destroy(bitsets);
    accumulator->bitsets = NULL;
    accumulator->stack = list_make1(bitmap_builder_finish(&builder));
}

static inline KeyBitset *find_bitset(const BitmapAccumulator *accumulator, int64 key)
{
    return accumulator->bitsets ? bitsets_lookup(accumulator->bitsets, key) : NULL;
}

static bool should_have_bitset(const BitmapAccumulator *accumulator, BitmapChunk chunk)
{
    return chunk.units * GROWTH >= CHUNK_BITSET_UNITS ||
           (chunk.units > FEW_MEMBERS && accumulator->seen >= MANY_SEEN &&
            MemoryContextMemAllocated(accumulator->context, false) < BITSET_ALLOWANCE);
}

/*
 * The bitsets do not fit the CPU's cache, and waiting for one takes longer than an array's bits do.
 * So the next key's is fetched meanwhile, in parts that the CPU can have on their way at once.
 */
static void apply_fetching_next(const BitmapAccumulator *accumulator, const KeyBitset *entry,
                                BitmapChunk chunk)
{
    const KeyBitset *next = chunk.kind == CHUNK_ARRAY && chunk.units >= CHUNK_BYTES / 64
                                ? find_bitset(accumulator, entry->key + 1)
                                : NULL;

    if (next == NULL) {
        chunk_words_apply(entry->words, accumulator->op, chunk);
        return;
    }
    for (int part = 0, done = 0; part < FETCHED_PARTS; part++) {
        const uint64 *words = next->words + (Size)part * (CHUNK_WORDS / FETCHED_PARTS);
        int end = chunk.units * (part + 1) / FETCHED_PARTS;

#pragma GCC unroll 8
        for (int i = 0; i < CHUNK_WORDS / FETCHED_PARTS; i += 8)
            __builtin_prefetch(words + i);
        chunk_words_apply(entry->words, accumulator->op,
                          chunk_of_array((const uint16 *)chunk.data + done, end - done));
        done = end;
    }
}

/* Folds a chunk into its key's bitset, if there is one or should be. Returns whether it did. */
static inline bool add_to_bitset(BitmapAccumulator *accumulator, int64 key, BitmapChunk chunk)
{
    KeyBitset *entry = find_bitset(accumulator, key);
    bool found;

    if (entry != NULL) {
        /* The union of many sets often fills a key, and then has nothing more to gain there. */
        while (accumulator->op == BITMAP_OR && entry->full_words < CHUNK_WORDS &&
               entry->words[entry->full_words] == PG_UINT64_MAX)
            entry->full_words++;
        if (entry->full_words < CHUNK_WORDS)
            apply_fetching_next(accumulator, entry, chunk);
        return true;
    }
    if (!should_have_bitset(accumulator, chunk))
        return false;
    if (accumulator->bitsets == NULL)
        accumulator->bitsets = bitsets_create(accumulator->context, 8, NULL);

    uint64 *words = palloc(CHUNK_BYTES);

    chunk_to_words(chunk, words);
    entry = bitsets_insert(accumulator->bitsets, key, &found);
    entry->words = words;
    entry->full_words = 0;
    return true;
}

/* Bitsets that have filled up into runs are far larger than their share of the result. */
static void limit_bitsets(BitmapAccumulator *accumulator)
{
    Size limit = Min(GROWTH * stack_size(accumulator), MAX_EXPORT_BYTES);

    if (accumulator->bitsets != NULL && accumulator->bitsets->members * CHUNK_BYTES > limit &&
        MemoryContextMemAllocated(accumulator->context, false) > 2 * BITSET_ALLOWANCE)
        merge_bitsets(accumulator);
}

static void count_seen(BitmapAccumulator *accumulator, int64 count)
{
    accumulator->seen = Min(accumulator->seen + count, MANY_SEEN);
}

/* Sets the bits of the ids whose key has a bitset, and returns the number of the others. */
static Size apply_ids_to_bitsets(const BitmapAccumulator *accumulator, int64 *ids, Size count)
{
    enum {
        PREFETCHED = 64
    };
    uint64 *words[PREFETCHED];
    uint64 bits[PREFETCHED];
    Size kept = 0;

    /* The bitsets do not fit the CPU's cache, so words are fetched a batch ahead. */
    for (Size i = 0; i < count;) {
        int found = 0;

        CHECK_FOR_INTERRUPTS();
        for (Size end = Min(i + PREFETCHED, count); i < end; i++) {
            const KeyBitset *bitset = find_bitset(accumulator, chunk_key_of(ids[i]));

            if (bitset == NULL) {
                ids[kept++] = ids[i];
                continue;
            }
            words[found] = bitset->words + (uint16)ids[i] / 64;
            __builtin_prefetch(words[found], 1);
            bits[found++] = UINT64CONST(1) << (ids[i] & 63);
        }
        for (int j = 0; j < found; j++)
            *words[j] = accumulator->op == BITMAP_OR ? *words[j] | bits[j] : *words[j] ^ bits[j];
    }
    return kept;
}

/* Empties the buffer of ids into the stack and, if more will come, into bitsets. */
static void flush_ids(BitmapAccumulator *accumulator, bool more_will_come)
{
    int64 *ids = accumulator->ids;
    Size count = accumulator->id_count;
    BitmapBuilder builder;
    ChunkBuffer buffer;

    count_seen(accumulator, (int64)count);
    if (radix_is_sorted(ids, count))
        more_will_come = false; /* for these keys, anyway */
    else {
        if (accumulator->bitsets != NULL)
            count = apply_ids_to_bitsets(accumulator, ids, count);
        radix_sort(ids, count);
    }
    bitmap_builder_start(&builder, 0);
    for (Size at = 0, used; at < count; at += used) {
        BitmapChunk chunk = chunk_from_ids(ids + at, count - at, accumulator->op, &buffer, &used);

        if (!more_will_come || !add_to_bitset(accumulator, chunk_key_of(ids[at]), chunk))
            bitmap_builder_add(&builder, chunk_key_of(ids[at]), chunk);
    }
    accumulator->id_count = 0;
    push_builder(accumulator, &builder);
}

static bool buffer_may_grow(const BitmapAccumulator *accumulator)
{
    Size capacity = accumulator->id_capacity;
    Size growth = capacity < SMALL_BUFFER_IDS ? 3 * GROWTH : GROWTH;

    return capacity < MIN_BUFFER_IDS ||
           (capacity < MAX_BUFFER_IDS &&
            2 * capacity * sizeof(int64) <= growth * stack_size(accumulator)) ||
           MemoryContextMemAllocated(accumulator->context, false) < BUFFER_ALLOWANCE;
}

void bitmap_accumulator_make_room(BitmapAccumulator *accumulator)
{
    MemoryContext caller = MemoryContextSwitchTo(accumulator->context);

    if (!buffer_may_grow(accumulator)) {
        flush_ids(accumulator, true);
        limit_bitsets(accumulator);
    } else if (accumulator->ids == accumulator->first_ids) {
        accumulator->id_capacity = 16;
        accumulator->ids = memcpy(palloc(accumulator->id_capacity * sizeof(int64)),
                                  accumulator->first_ids, sizeof(accumulator->first_ids));
    } else {
        accumulator->id_capacity *= 2;
        accumulator->ids = repalloc(accumulator->ids, accumulator->id_capacity * sizeof(int64));
    }
    MemoryContextSwitchTo(caller);
}

static void intersect(BitmapAccumulator *accumulator, Bitmap *set)
{
    Bitmap so_far;

    if (accumulator->stack == NIL) {
        accumulator->stack = list_make1(bitmap_copy(set));
        return;
    }

    FlatBitmap *flat = linitial(accumulator->stack);

    bitmap_open_flat(&so_far, flat);
    linitial(accumulator->stack) = bitmap_combine(BITMAP_AND, &so_far, set);
    pfree(flat);
}

/* Sends each chunk to a bitset, the buffer of ids or the stack, whichever costs least. */
static void add_chunks(BitmapAccumulator *accumulator, Bitmap *set)
{
    BitmapBuilder builder;
    BitmapCursor cursor;

    count_seen(accumulator, set->count);
    bitmap_expect_full_read(set);
    bitmap_builder_start(&builder, 0);
    for (bitmap_cursor_start(&cursor, set); cursor.key != CHUNK_KEY_END;
         bitmap_cursor_next(&cursor)) {
        CHECK_FOR_INTERRUPTS();

        BitmapChunk chunk = bitmap_cursor_chunk(&cursor);
        const uint16 *values = chunk.data;

        if (add_to_bitset(accumulator, cursor.key, chunk))
            continue;
        if (chunk.kind == CHUNK_ARRAY && chunk.units <= FEW_MEMBERS)
            for (int i = 0; i < chunk.units; i++)
                bitmap_accumulator_add_id(accumulator, chunk_base_id(cursor.key) + values[i]);
        else
            bitmap_builder_add(&builder, cursor.key, chunk);
    }
    push_builder(accumulator, &builder);
    limit_bitsets(accumulator);
}

void bitmap_accumulator_add(BitmapAccumulator *accumulator, Bitmap *set)
{
    MemoryContext caller = MemoryContextSwitchTo(accumulator->context);

    if (accumulator->op == BITMAP_AND)
        intersect(accumulator, set);
    else
        add_chunks(accumulator, set);
    MemoryContextSwitchTo(caller);
}

const FlatBitmap *bitmap_accumulator_result(BitmapAccumulator *accumulator)
{
    MemoryContext caller = MemoryContextSwitchTo(accumulator->context);

    if (accumulator->id_count > 0)
        flush_ids(accumulator, false);
    if (accumulator->bitsets != NULL)
        merge_bitsets(accumulator);
    merge_stack_collapse(&accumulator->stack, &stack_methods, accumulator);
    if (accumulator->stack == NIL)
        accumulator->stack = list_make1(bitmap_empty());
    MemoryContextSwitchTo(caller);
    return linitial(accumulator->stack);
}

const FlatBitmap *bitmap_accumulator_peek(BitmapAccumulator *accumulator)
{
    if (accumulator->stack == NIL && accumulator->bitsets == NULL &&
        accumulator->id_count <= MIN_BUFFER_IDS)
        return bitmap_from_ids(accumulator->ids, accumulator->id_count, accumulator->op);
    return bitmap_accumulator_result(accumulator);
}

FlatBitmap *bitmap_accumulator_finish(BitmapAccumulator *accumulator)
{
    bitmap_accumulator_result(accumulator);
    if (accumulator->ids != accumulator->first_ids)
        pfree(accumulator->ids);
    return merge_stack_pop(&accumulator->stack);
}
