/*
 * A chunk is a Roaring container: the low 16 bits of the members that share their other 48 bits,
 * which are its key. A BitmapChunk only points at memory: into a stored value, or into a
 * ChunkBuffer.
 */
#ifndef PGBLOOM_CHUNK_H
#define PGBLOOM_CHUNK_H

#include "base/base.h"

#define CHUNK_SPAN 65536
#define CHUNK_WORDS 1024
#define CHUNK_BYTES (CHUNK_WORDS * sizeof(uint64))
#define CHUNK_BITSET_UNITS 4096
#define CHUNK_MAX_ARRAY 4096
#define CHUNK_MAX_RUNS 2048

typedef enum ChunkKind {
    CHUNK_ARRAY,  /* ascending uint16s */
    CHUNK_BITSET, /* CHUNK_WORDS words */
    CHUNK_RUNS,   /* ascending ChunkRuns that do not touch */
} ChunkKind;

typedef enum BitmapOp {
    BITMAP_AND,
    BITMAP_OR,
    BITMAP_XOR,
    BITMAP_ANDNOT,
} BitmapOp;

typedef struct ChunkRun {
    uint16 first;
    uint16 last_offset; /* of the last member from the first: the length less one */
} ChunkRun;

/* A stored bitset is aligned only to two bytes. */
typedef uint64 BitsetWord __attribute__((aligned(2)));

/*
 * No chunk is larger than a bitset, except on its way into chunk_canonical. One with no units is
 * empty; a bitset that is not canonical may be empty too.
 */
typedef struct BitmapChunk {
    const void *data;
    int32 units; /* the size of data, in uint16s */
    uint8 kind;
    bool canonical; /* known to be non-empty and of the smallest kind */
} BitmapChunk;

/* The slack is for vector stores that run past the end of a result. */
typedef union ChunkBuffer {
    uint64 words[CHUNK_WORDS + 16];
    uint16 values[4 * (CHUNK_WORDS + 16)];
    ChunkRun runs[2 * (CHUNK_WORDS + 16)];
} ChunkBuffer;

static inline BitmapChunk chunk_of_array(const uint16 *values, int count)
{
    return (BitmapChunk){values, count, CHUNK_ARRAY, false};
}

static inline BitmapChunk chunk_of_bitset(const BitsetWord *words)
{
    return (BitmapChunk){words, CHUNK_BITSET_UNITS, CHUNK_BITSET, false};
}

static inline BitmapChunk chunk_of_runs(const ChunkRun *runs, int count)
{
    return (BitmapChunk){runs, 2 * count, CHUNK_RUNS, false};
}

/* Sparse sets are mostly chunks of one or two members, which a call to memcpy would dwarf. */
static inline void chunk_copy_data(BitmapChunk chunk, void *to)
{
    Size size = chunk.units * sizeof(uint16);

    Assert(chunk.units > 0);
    if (chunk.units > 2)
        memcpy(to, chunk.data, size);
    else {
        memcpy(to, chunk.data, 2);
        memcpy((char *)to + size - 2, (const char *)chunk.data + size - 2, 2);
    }
}

static inline int chunk_run_last(ChunkRun run)
{
    return run.first + run.last_offset;
}

static inline bool chunk_words_test(const BitsetWord *words, uint16 low)
{
    return (words[low / 64] >> (low % 64)) & 1;
}

/* The high 48 bits, which the members of a chunk share. */
static inline int64 chunk_key_of(int64 id)
{
    return id >> 16;
}

/* The least id that has this key. */
static inline int64 chunk_base_id(int64 key)
{
    return key * CHUNK_SPAN;
}

/* How many of `count` ascending uint16s, `stride` apart, are below `target`. It has no branches. */
static inline int chunk_count_below(const uint16 *values, int count, int stride, int target)
{
    Size at = 0;

    if (count == 0)
        return 0;
    while (count > 1) {
        int half = count / 2;

        at += values[(at + half - 1) * stride] < target ? half : 0;
        count -= half;
    }
    return (int)at + (values[at * stride] < target);
}

static inline bool chunk_array_contains(const uint16 *values, int count, uint16 low)
{
    enum {
        WINDOW = 48
    };

    /*
     * A binary search waits for memory at each step. Where members are spread evenly, the place of
     * one can be guessed to within a window that a few vector comparisons cover.
     */
    if (count >= WINDOW) {
        const uint16 *window =
            values + Max(0, Min((count * low >> 16) - WINDOW / 2, count - WINDOW));
        uint16 found = 0;

        for (int i = 0; i < WINDOW; i++)
            found |= window[i] == low;
        if ((window[0] <= low || window == values) &&
            (low <= window[WINDOW - 1] || window + WINDOW == values + count))
            return found;
    }

    int at = chunk_count_below(values, count, 1, low + 1);

    return values[at - (at > 0)] == low;
}

/* The chunk must have units. */
static inline bool chunk_contains(BitmapChunk chunk, uint16 low)
{
    const uint16 *values = chunk.data;

    Assert(chunk.units > 0);
    if (chunk.kind == CHUNK_BITSET)
        return chunk_words_test(chunk.data, low);
    if (chunk.kind == CHUNK_ARRAY)
        return chunk_array_contains(values, chunk.units, low);

    int started = chunk_count_below(values, chunk.units / 2, 2, low + 1);

    return started > 0 && low <= chunk_run_last(((const ChunkRun *)chunk.data)[started - 1]);
}

/* Members and positions (chunk.c) */

extern int chunk_count_bitset_or_runs(BitmapChunk chunk);

static inline int chunk_count(BitmapChunk chunk)
{
    return chunk.kind == CHUNK_ARRAY ? chunk.units : chunk_count_bitset_or_runs(chunk);
}

/* The number of members <= low. */
extern int chunk_rank(BitmapChunk chunk, uint16 low);

/* The member at a position, from 0, which must exist. */
extern uint16 chunk_select(BitmapChunk chunk, int position);

/*
 * Writes base + member for up to `limit` members >= from, and returns how many. It may write junk
 * after them, within the limit.
 */
extern int chunk_read(BitmapChunk chunk, int from, int64 base, int64 *out, int limit);

/* Writes base + member for every member, and returns how many. */
extern int chunk_read_int32(BitmapChunk chunk, int32 base, int32 *out);

/* Changes of kind (chunk_convert.c) */

/* The one form that is stored: the smallest, with ties going to an array, and then to a bitset. */
extern BitmapChunk chunk_canonical(BitmapChunk chunk, ChunkBuffer *buffer, int *count);

/* The runs of a chunk. `runs` needs room for them: at most CHUNK_SPAN / 2. */
extern BitmapChunk chunk_to_runs(BitmapChunk chunk, ChunkRun *runs);

/* The members plus `offset`, less those that leave the range of a chunk. */
extern BitmapChunk chunk_shift(BitmapChunk chunk, int offset, ChunkBuffer *buffer);

/* Set operations (chunk_combine.c) */

/* The result may point into either operand, or into `buffer`, which they must not. */
extern BitmapChunk chunk_combine(BitmapOp op, BitmapChunk a, BitmapChunk b, ChunkBuffer *buffer);

/* The number of members in both. */
extern int chunk_and_count(BitmapChunk a, BitmapChunk b);

/* Plain bitsets of CHUNK_WORDS words (chunk_words.c) */

extern void chunk_to_words(BitmapChunk chunk, uint64 *words);

/* words = a op b, where `words` may be `a`. */
extern BitmapChunk chunk_words_combine(BitmapOp op, const void *a, const void *b, uint64 *words);

/* words = words op chunk, in place. BITMAP_AND takes only a bitset. */
extern void chunk_words_apply(uint64 *words, BitmapOp op, BitmapChunk chunk);

#endif
