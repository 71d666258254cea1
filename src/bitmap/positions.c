/* Each direction has two methods: member by member for a few, and word by word for many. */
#include "bitmap/positions.h"

#include "base/cpu.h"
#include "bitmap/accumulator.h"
#include "bitmap/builder.h"
#include "bitmap/query.h"
#include "bitmap/ranges.h"

/* "A few" is less than one in so many members of the set. */
#define FEW_RATIO 2048

/* Up to this many members of a chunk, a search for each is cheaper than bitsets. */
#define FEW_IN_CHUNK 128

#define BATCH 256

/* A cursor that knows the positions of its chunk's members: start to end - 1. */
typedef struct RankCursor {
    BitmapCursor cursor;
    int64 start;
    int64 end;
} RankCursor;

/* Notes the positions of the chunk that the cursor has just reached. */
static inline void rank_cursor_arrive(RankCursor *ranked, int64 start)
{
    ranked->start = start;
    ranked->end = ranked->cursor.key == CHUNK_KEY_END
                      ? start
                      : start + chunk_count(bitmap_cursor_chunk(&ranked->cursor));
}

static void rank_cursor_start(RankCursor *ranked, Bitmap *set)
{
    bitmap_cursor_start(&ranked->cursor, set);
    rank_cursor_arrive(ranked, 0);
}

static inline void rank_cursor_next(RankCursor *ranked)
{
    bitmap_cursor_next(&ranked->cursor);
    rank_cursor_arrive(ranked, ranked->end);
}

/* Moves forward to the first chunk whose key is at least `key`. */
static inline void rank_cursor_to_key(RankCursor *ranked, int64 key)
{
    for (int steps = 0; ranked->cursor.key < key; steps++) {
        if (steps == BITMAP_RANK_STRIDE / 2) {
            bitmap_cursor_seek(&ranked->cursor, key);
            rank_cursor_arrive(ranked, bitmap_rank(ranked->cursor.set, chunk_base_id(key) - 1));
        } else
            rank_cursor_next(ranked);
    }
}

/* Moves forward to the chunk that has a position. */
static void rank_cursor_to_position(RankCursor *ranked, int64 position)
{
    Assert(position >= 0 && position < ranked->cursor.set->count);
    for (int steps = 0; ranked->end <= position; steps++) {
        if (steps == BITMAP_RANK_STRIDE)
            rank_cursor_to_key(ranked, chunk_key_of(bitmap_select(ranked->cursor.set, position)));
        else
            rank_cursor_next(ranked);
    }
}

/* A bit for each position of two neighbouring keys, which is room for any one chunk's members. */
typedef struct PositionBits {
    int64 key;
    uint64 words[2 * CHUNK_WORDS + 1];
} PositionBits;

/* The bits of `word` that `mask` selects, moved together. */
static pg_attribute_always_inline uint64 gather_bits(uint64 word, uint64 mask, bool has_bmi2)
{
    uint64 result = 0;

#ifdef CPU_X86
    if (has_bmi2) {
        __asm__("pextq %2, %1, %0" : "=r"(result) : "r"(word), "r"(mask));
        return result;
    }
#endif
    if (mask == PG_UINT64_MAX)
        return word;
    for (word &= mask; word != 0; word &= word - 1)
        result |= UINT64CONST(1) << __builtin_popcountll(mask & ((word & -word) - 1));
    return result;
}

/* The reverse. */
static pg_attribute_always_inline uint64 scatter_bits(uint64 bits, uint64 mask, bool has_bmi2)
{
    uint64 result = 0;

#ifdef CPU_X86
    if (has_bmi2) {
        __asm__("pdepq %2, %1, %0" : "=r"(result) : "r"(bits), "r"(mask));
        return result;
    }
#endif
    if (mask == PG_UINT64_MAX)
        return bits;
    for (; bits != 0 && mask != 0; bits >>= 1, mask &= mask - 1)
        result |= mask & -mask & -(bits & 1);
    return result;
}

/* Writes a bit for each member, from bit `at` of `out`, past which `out` is still zero. */
CPU_CLONED(void, gather_chunk,
           (const BitsetWord *members, const BitsetWord *wanted, uint64 *out, Size at),
           (members, wanted, out, at))
{
    bool has_bmi2 = cpu_use_avx2;
    uint64 current = out[at / 64];

    for (int i = 0; i < CHUNK_WORDS; i++) {
        uint64 bits = gather_bits(wanted[i], members[i], has_bmi2);
        Size next = at + __builtin_popcountll(members[i]);

        out[at / 64] = current |= bits << (at % 64);
        current = next / 64 != at / 64 ? bits >> 1 >> (63 - at % 64) : current;
        at = next;
    }
    out[at / 64] = current;
}

/* The 64 bits from bit `at`. It reads the next word too. */
static inline uint64 bits_at(const uint64 *words, Size at)
{
    return words[at / 64] >> (at % 64) | words[at / 64 + 1] << 1 << (63 - at % 64);
}

/* The reverse of gather_chunk: the members whose bits, from bit `at`, are set. */
CPU_CLONED(BitmapChunk, scatter_chunk,
           (const BitsetWord *members, const uint64 *bits, Size at, uint64 *out),
           (members, bits, at, out))
{
    bool has_bmi2 = cpu_use_avx2;

    for (int i = 0; i < CHUNK_WORDS; i++) {
        uint64 mask = members[i];

        out[i] = scatter_bits(bits_at(bits, at), mask, has_bmi2);
        at += __builtin_popcountll(mask);
    }
    return chunk_of_bitset(out);
}

static const BitsetWord *as_words(BitmapChunk chunk, uint64 *spare)
{
    if (chunk.kind == CHUNK_BITSET)
        return chunk.data;
    chunk_to_words(chunk, spare);
    return spare;
}

FlatBitmap *bitmap_positions_all(int64 count)
{
    return bitmap_from_ranges(&(IdRange){0, count - 1}, count > 0);
}

static FlatBitmap *positions_of_few(Bitmap *set, Bitmap *wanted)
{
    BitmapAccumulator positions;
    MemberReader reader;
    int64 ids[BATCH];
    RankCursor ranked;

    bitmap_accumulator_init(&positions, BITMAP_OR, CurrentMemoryContext);
    rank_cursor_start(&ranked, set);
    member_reader_start(&reader, wanted, PG_INT64_MIN);
    for (Size count; (count = member_reader_read(&reader, ids, BATCH)) > 0;)
        for (Size i = 0; i < count; i++) {
            rank_cursor_to_key(&ranked, chunk_key_of(ids[i]));
            if (ranked.cursor.key != chunk_key_of(ids[i]))
                continue;

            BitmapChunk chunk = bitmap_cursor_chunk(&ranked.cursor);

            if (chunk_contains(chunk, (uint16)ids[i]))
                bitmap_accumulator_add_id(&positions,
                                          ranked.start + chunk_rank(chunk, (uint16)ids[i]) - 1);
        }
    return bitmap_accumulator_finish(&positions);
}

/* Writes out the first of the two keys, and moves on by one. */
static void position_bits_write(PositionBits *marks, BitmapBuilder *builder)
{
    bitmap_builder_add(builder, marks->key++, chunk_of_bitset(marks->words));
    memcpy(marks->words, marks->words + CHUNK_WORDS, CHUNK_BYTES);
    memset(marks->words + CHUNK_WORDS, 0, CHUNK_BYTES);
}

/* Sets bit at + i for each ith member that is wanted. */
static void mark_positions(BitmapChunk members, BitmapChunk wanted, uint64 *words, Size at)
{
    ChunkBuffer buffers[2];

    if (members.kind != CHUNK_ARRAY ||
        Min(members.units, wanted.kind == CHUNK_ARRAY ? wanted.units : CHUNK_SPAN) > FEW_IN_CHUNK) {
        gather_chunk(as_words(members, buffers[0].words), as_words(wanted, buffers[1].words), words,
                     at);
        return;
    }

    BitmapChunk common = chunk_combine(BITMAP_AND, members, wanted, buffers);

    for (int i = 0; i < common.units; i++) {
        Size bit = at + chunk_count_below(members.data, members.units, 1,
                                          ((const uint16 *)common.data)[i]);

        words[bit / 64] |= UINT64CONST(1) << (bit % 64);
    }
}

FlatBitmap *bitmap_positions_of(Bitmap *set, Bitmap *wanted)
{
    if (wanted->count < set->count / FEW_RATIO || wanted->count <= FEW_IN_CHUNK)
        return positions_of_few(set, wanted);

    BitmapBuilder builder;
    BitmapCursor cursor;
    PositionBits marks = {0};
    RankCursor ranked;

    bitmap_builder_start(&builder, Min(set->count / 8, 2 * wanted->count) + 4096);
    rank_cursor_start(&ranked, set);
    for (bitmap_cursor_start(&cursor, wanted);
         cursor.key != CHUNK_KEY_END && ranked.cursor.key != CHUNK_KEY_END;) {
        CHECK_FOR_INTERRUPTS();
        rank_cursor_to_key(&ranked, cursor.key);
        if (ranked.cursor.key != cursor.key) {
            bitmap_cursor_seek(&cursor, ranked.cursor.key);
            continue;
        }
        for (int i = 0; i < 2 && marks.key < chunk_key_of(ranked.start); i++)
            position_bits_write(&marks, &builder);
        marks.key = chunk_key_of(ranked.start);
        mark_positions(bitmap_cursor_chunk(&ranked.cursor), bitmap_cursor_chunk(&cursor),
                       marks.words, (uint16)ranked.start);
        bitmap_cursor_next(&cursor);
    }
    position_bits_write(&marks, &builder);
    position_bits_write(&marks, &builder);
    return bitmap_builder_finish(&builder);
}

static FlatBitmap *members_at_few(Bitmap *set, Bitmap *positions)
{
    BitmapAccumulator members;
    MemberReader reader;
    int64 batch[BATCH];
    RankCursor ranked;

    bitmap_accumulator_init(&members, BITMAP_OR, CurrentMemoryContext);
    rank_cursor_start(&ranked, set);
    member_reader_start(&reader, positions, 0);
    for (Size count; (count = member_reader_read(&reader, batch, BATCH)) > 0;)
        for (Size i = 0; i < count; i++) {
            rank_cursor_to_position(&ranked, batch[i]);
            bitmap_accumulator_add_id(&members,
                                      chunk_base_id(ranked.cursor.key) +
                                          chunk_select(bitmap_cursor_chunk(&ranked.cursor),
                                                       (int)(batch[i] - ranked.start)));
        }
    return bitmap_accumulator_finish(&members);
}

static void read_key(BitmapCursor *positions, int64 key, uint64 *words)
{
    bitmap_cursor_seek(positions, key);
    chunk_to_words(positions->key == key ? bitmap_cursor_chunk(positions) : chunk_of_array(NULL, 0),
                   words);
}

/* Loads the positions of a key and of the next. */
static void position_bits_read(PositionBits *marks, BitmapCursor *positions, int64 key)
{
    if (key == marks->key + 1)
        memcpy(marks->words, marks->words + CHUNK_WORDS, CHUNK_BYTES);
    else
        read_key(positions, key, marks->words);
    read_key(positions, key + 1, marks->words + CHUNK_WORDS);
    marks->key = key;
}

/* Each ith member for which bit at + i is set. */
static BitmapChunk pick_members(BitmapChunk members, const uint64 *bits, Size at,
                                ChunkBuffer *buffer)
{
    const uint16 *values = members.data;
    int count = 0;

    if (members.kind != CHUNK_ARRAY)
        return scatter_chunk(as_words(members, buffer->words), bits, at, buffer->words);
    for (int first = 0; first < members.units; first += 64) {
        uint64 word = bits_at(bits, at + first);

        if (members.units - first < 64)
            word &= (UINT64CONST(1) << (members.units - first)) - 1;
        for (; word != 0; word &= word - 1)
            buffer->values[count++] = values[first + __builtin_ctzll(word)];
    }
    return chunk_of_array(buffer->values, count);
}

FlatBitmap *bitmap_members_at(Bitmap *set, const FlatBitmap *positions)
{
    Bitmap open;

    bitmap_open_flat(&open, positions);
    if (open.count == set->count)
        return bitmap_copy(set);
    if (open.count < set->count / FEW_RATIO || open.count <= FEW_IN_CHUNK / 8)
        return members_at_few(set, &open);

    BitmapBuilder builder;
    BitmapCursor cursor;
    ChunkBuffer buffer;
    PositionBits marks = {.key = -2};
    RankCursor ranked;

    bitmap_builder_start(&builder, Max(set->stored.size, open.stored.size));
    bitmap_cursor_start(&cursor, &open);
    for (rank_cursor_start(&ranked, set); ranked.cursor.key != CHUNK_KEY_END;
         rank_cursor_next(&ranked)) {
        CHECK_FOR_INTERRUPTS();
        if (marks.key != chunk_key_of(ranked.start)) {
            if (cursor.key == CHUNK_KEY_END)
                break;
            if (cursor.key > chunk_key_of(ranked.start) + 1)
                rank_cursor_to_position(&ranked, chunk_base_id(cursor.key));
            position_bits_read(&marks, &cursor, chunk_key_of(ranked.start));
        }
        bitmap_builder_add(&builder, ranked.cursor.key,
                           pick_members(bitmap_cursor_chunk(&ranked.cursor), marks.words,
                                        (uint16)ranked.start, &buffer));
    }
    return bitmap_builder_finish(&builder);
}
