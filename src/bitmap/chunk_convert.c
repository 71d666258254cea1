/* Turning a chunk of one kind into another, and choosing the kind that is stored. */
#include "bitmap/chunk.h"

#include "base/cpu.h"

/* Loops of a fixed length are what the compiler turns into vector code. */
#define VECTOR_STEP 32

CPU_CLONED(int, array_run_count, (const uint16 *values, int count), (values, count))
{
    int runs = 1;

    for (; count > VECTOR_STEP; count -= VECTOR_STEP, values += VECTOR_STEP) {
        uint16 gaps = 0;

        for (int i = 0; i < VECTOR_STEP; i++)
            gaps += (uint16)(values[i + 1] - values[i]) != 1;
        runs += gaps;
    }
    for (int i = 1; i < count; i++)
        runs += values[i] - values[i - 1] != 1;
    return runs;
}

/* Stops counting at `enough`. */
CPU_CLONED(int, bitset_run_count, (const BitsetWord *words, int enough), (words, enough))
{
    uint64 carry = 0;
    int runs = 0;

    for (int i = 0; i < CHUNK_WORDS && runs < enough; i++) {
        runs += __builtin_popcountll(words[i] & ~(words[i] << 1 | carry));
        carry = words[i] >> 63;
    }
    return runs;
}

/*
 * Writes `step` positions for each word whether it has them or not, which is faster than a branch
 * that cannot be predicted. The extra ones are overwritten, or land in the buffer's slack.
 */
static pg_attribute_always_inline void extract_in_steps(const BitsetWord *words, uint16 *out,
                                                        int step)
{
    for (int i = 0; i < CHUNK_WORDS; i++) {
        uint64 word = words[i];
        uint16 *next = out + __builtin_popcountll(word);

        do {
#pragma GCC unroll 8
            for (int j = 0; j < step; j++, word &= word - 1)
                *out++ = 64 * i + __builtin_ctzll(word | UINT64CONST(1) << 63);
        } while (word != 0);
        out = next;
    }
}

CPU_CLONED(void, bitset_to_array, (const BitsetWord *words, int count, uint16 *out),
           (words, count, out))
{
    if (count < CHUNK_WORDS / 2)
        extract_in_steps(words, out, 2);
    else if (count < 2 * CHUNK_WORDS)
        extract_in_steps(words, out, 4);
    else
        extract_in_steps(words, out, 7);
}

/* A bitset or runs of `count` members, as an array. */
static BitmapChunk to_array(BitmapChunk chunk, int count, uint16 *out)
{
    const ChunkRun *runs = chunk.data;
    uint16 *next = out;

    if (chunk.kind == CHUNK_BITSET)
        bitset_to_array(chunk.data, count, out);
    else
        for (int i = 0; i < chunk.units / 2; i++)
            for (int low = runs[i].first, last = chunk_run_last(runs[i]); low <= last; low++)
                *next++ = low;
    return chunk_of_array(out, count);
}

CPU_CLONED(int, bitset_to_runs, (const BitsetWord *words, ChunkRun *runs), (words, runs))
{
    /* Where a bit differs from the one before, a run starts or has just ended. */
    uint16 *edges = (uint16 *)runs;
    uint64 carry = 0;
    int count = 0;

    for (int i = 0; i < CHUNK_WORDS; i++) {
        for (uint64 word = words[i] ^ (words[i] << 1 | carry); word != 0; word &= word - 1)
            edges[count++] = 64 * i + __builtin_ctzll(word);
        carry = words[i] >> 63;
    }
    if (carry)
        edges[count++] = 0; /* CHUNK_SPAN, modulo 2^16 */
    for (int i = 0; i < count; i += 2)
        edges[i + 1] -= edges[i] + 1;
    return count / 2;
}

BitmapChunk chunk_to_runs(BitmapChunk chunk, ChunkRun *runs)
{
    const uint16 *values = chunk.data;
    int count = 0;

    if (chunk.kind == CHUNK_RUNS)
        return chunk;
    if (chunk.kind == CHUNK_BITSET)
        return chunk_of_runs(runs, bitset_to_runs(chunk.data, runs));
    for (int first = 0, end; first < chunk.units; first = end) {
        for (end = first + 1; end < chunk.units && values[end] == values[end - 1] + 1;)
            end++;
        runs[count++] = (ChunkRun){values[first], end - first - 1};
    }
    return chunk_of_runs(runs, count);
}

BitmapChunk chunk_canonical(BitmapChunk chunk, ChunkBuffer *buffer, int *count)
{
    *count = chunk_count(chunk);
    if (*count == 0)
        return chunk_of_array(NULL, 0);
    if (chunk.canonical)
        return chunk;

    /* With this many runs or more, an array or a bitset is no larger. */
    int too_many = (Min(*count, CHUNK_BITSET_UNITS) + 1) / 2;
    int runs = chunk.kind == CHUNK_RUNS    ? chunk.units / 2
               : chunk.kind == CHUNK_ARRAY ? array_run_count(chunk.data, chunk.units)
                                           : bitset_run_count(chunk.data, too_many);

    if (runs < too_many)
        chunk = chunk_to_runs(chunk, buffer->runs);
    else if (*count <= CHUNK_MAX_ARRAY && chunk.kind != CHUNK_ARRAY)
        chunk = to_array(chunk, *count, buffer->values);
    else if (*count > CHUNK_MAX_ARRAY && chunk.kind != CHUNK_BITSET) {
        chunk_to_words(chunk, buffer->words);
        chunk = chunk_of_bitset(buffer->words);
    }
    chunk.canonical = true;
    return chunk;
}

static inline uint64 word_or_zero(const BitsetWord *words, int i)
{
    return i >= 0 && i < CHUNK_WORDS ? words[i] : 0;
}

BitmapChunk chunk_shift(BitmapChunk chunk, int offset, ChunkBuffer *buffer)
{
    int count = 0;

    if (chunk.kind == CHUNK_ARRAY) {
        const uint16 *values = chunk.data;
        int end = chunk_count_below(values, chunk.units, 1, CHUNK_SPAN - offset);

        for (int i = chunk_count_below(values, chunk.units, 1, -offset); i < end; i++)
            buffer->values[count++] = values[i] + offset;
        return chunk_of_array(buffer->values, count);
    }
    if (chunk.kind == CHUNK_RUNS) {
        const ChunkRun *runs = chunk.data;

        for (int i = 0; i < chunk.units / 2; i++) {
            int first = Max(runs[i].first + offset, 0);
            int last = Min(chunk_run_last(runs[i]) + offset, CHUNK_SPAN - 1);

            if (first <= last)
                buffer->runs[count++] = (ChunkRun){first, last - first};
        }
        return chunk_of_runs(buffer->runs, count);
    }

    int whole = offset >> 6;
    int bits = offset & 63;

    for (int i = 0; i < CHUNK_WORDS; i++)
        buffer->words[i] = word_or_zero(chunk.data, i - whole) << bits |
                           word_or_zero(chunk.data, i - whole - 1) >> 1 >> (63 - bits);
    return chunk_of_bitset(buffer->words);
}
