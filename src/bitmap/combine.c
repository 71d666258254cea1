/*
 * AND, OR, XOR and AND NOT of two chunks. Like kinds go to CRoaring's kernels. Its functions for
 * unlike kinds allocate their results, so those pairs are filtered or go through a bitset here.
 */
#include "bitmap/container.h"

#include "base/cpu.h"

/* Up to this many members in all, a plain loop is done before a vector kernel has started. */
#define TINY_ARRAYS 32

static pg_attribute_always_inline uint64 apply_mask(BitOp op, uint64 word, uint64 mask)
{
    return op == SET_OR ? word | mask : op == SET_XOR ? word ^ mask : word & ~mask;
}

static pg_attribute_always_inline void apply_sparse(uint64 *words, BitOp op, Chunk chunk)
{
    if (chunk.kind == CHUNK_ARRAY) {
        const uint16 *values = chunk.data;
        int quarter = chunk.units / 4;

        /* Neighbours often share a word, and would wait for each other: take four far apart. */
        for (int i = 0; i < quarter; i++) {
#pragma GCC unroll 4
            for (int part = 0; part < 4; part++) {
                uint64 low = values[i + part * quarter];

                words[low / 64] = apply_mask(op, words[low / 64], UINT64CONST(1) << (low % 64));
            }
        }
        for (int i = 4 * quarter; i < chunk.units; i++)
            words[values[i] / 64] =
                apply_mask(op, words[values[i] / 64], UINT64CONST(1) << (values[i] % 64));
        return;
    }

    const Run *runs = chunk.data;

    for (int i = 0; i < chunk.units / 2; i++) {
        uint32 last = run_last(runs[i]);
        uint32 at = runs[i].first / 64;
        uint64 mask = PG_UINT64_MAX << (runs[i].first % 64);

        for (; at < last / 64; at++, mask = PG_UINT64_MAX)
            words[at] = apply_mask(op, words[at], mask);
        words[at] = apply_mask(op, words[at], mask & PG_UINT64_MAX >> (63 - last % 64));
    }
}

CPU_CLONED(void, words_apply_sparse, (uint64 * words, BitOp op, Chunk chunk), (words, op, chunk))
{
    if (op == SET_OR)
        apply_sparse(words, SET_OR, chunk);
    else if (op == SET_XOR)
        apply_sparse(words, SET_XOR, chunk);
    else
        apply_sparse(words, SET_ANDNOT, chunk);
}

static Chunk combine_bitsets(BitOp op, const void *a, const void *b, uint64 *words)
{
    bitset_container_t left = bitset_container(a);
    bitset_container_t right = bitset_container(b);
    bitset_container_t out = bitset_container(words);

    (op == SET_AND   ? croaring.bitset_container_and_nocard
     : op == SET_OR  ? croaring.bitset_container_or_nocard
     : op == SET_XOR ? croaring.bitset_container_xor_nocard
                     : croaring.bitset_container_andnot_nocard)(&left, &right, &out);
    return bitset_chunk(words);
}

void words_apply(uint64 *words, BitOp op, Chunk chunk)
{
    if (chunk.kind == CHUNK_BITSET)
        combine_bitsets(op, words, chunk.data, words);
    else
        words_apply_sparse(words, op, chunk);
}

/* OR, or XOR, of tiny arrays. */
static int merge_tiny(Chunk a, Chunk b, bool keep_shared, uint16 *out)
{
    const uint16 *left = a.data;
    const uint16 *right = b.data;
    Size i = 0;
    Size j = 0;
    Size count = 0;

    while (i < (Size)a.units && j < (Size)b.units) {
        uint32 x = left[i];
        uint32 y = right[j];

        out[count] = Min(x, y);
        count += (x != y) | keep_shared;
        i += x <= y;
        j += y <= x;
    }
    while (i < (Size)a.units)
        out[count++] = left[i++];
    while (j < (Size)b.units)
        out[count++] = right[j++];
    return (int)count;
}

/* AND, or AND NOT, of tiny arrays. Unlike those of a merge, its steps do not wait for each other.
 */
static int filter_tiny(Chunk a, Chunk b, bool keep_shared, uint16 *out)
{
    static bool marked[CHUNK_SPAN]; /* all false between calls */
    const uint16 *left = a.data;
    const uint16 *right = b.data;
    Size count = 0;

    for (int j = 0; j < b.units; j++)
        marked[right[j]] = true;
    for (int i = 0; i < a.units; i++) {
        uint16 low = left[i];

        out[count] = low;
        count += marked[low] == keep_shared;
    }
    for (int j = 0; j < b.units; j++)
        marked[right[j]] = false;
    return (int)count;
}

static Chunk combine_arrays(BitOp op, Chunk a, Chunk b, ChunkBuffer *buffer)
{
    if (a.units + b.units <= TINY_ARRAYS)
        return array_chunk(buffer->values, op == SET_OR || op == SET_XOR
                                               ? merge_tiny(a, b, op == SET_OR, buffer->values)
                                               : filter_tiny(a, b, op == SET_AND, buffer->values));

    array_container_t left = array_container(a);
    array_container_t right = array_container(b);
    array_container_t out = array_container(array_chunk(buffer->values, lengthof(buffer->values)));

    (op == SET_AND   ? croaring.array_container_intersection
     : op == SET_OR  ? croaring.array_container_union
     : op == SET_XOR ? croaring.array_container_xor
                     : croaring.array_container_andnot)(&left, &right, &out);
    return array_chunk(buffer->values, out.cardinality);
}

/* Each operand is runs, or an array that is first turned into runs. */
static Chunk combine_as_runs(BitOp op, Chunk a, Chunk b, ChunkBuffer *buffer)
{
    Run converted[CHUNK_MAX_RUNS];
    run_container_t left = run_container(chunk_to_runs(a, converted));
    run_container_t right = run_container(chunk_to_runs(b, converted));
    run_container_t out = run_container(runs_chunk(buffer->runs, lengthof(buffer->runs)));

    (op == SET_AND   ? croaring.run_container_intersection
     : op == SET_OR  ? croaring.run_container_union
     : op == SET_XOR ? croaring.run_container_xor
                     : croaring.run_container_andnot)(&left, &right, &out);
    return runs_chunk(buffer->runs, out.n_runs);
}

CPU_CLONED(int, filter_by_words, (Chunk array, const Word *words, bool keep, uint16 *out),
           (array, words, keep, out))
{
    const uint16 *values = array.data;
    Size count = 0;

    for (int i = 0; i < array.units; i++) {
        uint16 low = values[i];

        out[count] = low;
        count += words_test(words, low) == keep;
    }
    return (int)count;
}

CPU_CLONED(int, count_in_words, (Chunk array, const Word *words), (array, words))
{
    const uint16 *values = array.data;
    int count = 0;

#pragma GCC unroll 4
    for (int i = 0; i < array.units; i++)
        count += words_test(words, values[i]);
    return count;
}

/* Copies whole stretches of the array: those inside the runs, or those between them. */
static int filter_by_few_runs(Chunk array, Chunk other, bool keep, uint16 *out)
{
    const uint16 *values = array.data;
    const Run *runs = other.data;
    int count = 0;

    for (int edge = 0, at = 0; edge <= other.units; edge++) {
        bool inside = edge % 2 == 1;
        int bound = edge == other.units ? CHUNK_SPAN
                    : inside            ? run_last(runs[edge / 2]) + 1
                                        : runs[edge / 2].first;
        int length = count_below(values + at, array.units - at, 1, bound);

        if (inside == keep) {
            memmove(out + count, values + at, length * sizeof(uint16));
            count += length;
        }
        at += length;
    }
    return count;
}

/* The members of an array that are in (or not in) a bitset or runs. */
static Chunk filter_array(Chunk array, Chunk other, bool keep, ChunkBuffer *buffer)
{
    const uint16 *values = array.data;
    uint64 words[CHUNK_WORDS];
    int count = 0;

    if (other.kind == CHUNK_BITSET)
        count = filter_by_words(array, other.data, keep, buffer->values);
    else if (other.units <= 2 + array.units / 16)
        count = filter_by_few_runs(array, other, keep, buffer->values);
    else if (array.units > 16 + other.units / 8) {
        chunk_to_words(other, words);
        count = filter_by_words(array, words, keep, buffer->values);
    } else
        for (int i = 0; i < array.units; i++) {
            buffer->values[count] = values[i];
            count += chunk_contains(other, values[i]) == keep;
        }
    return array_chunk(buffer->values, count);
}

static inline bool is_full(Chunk chunk)
{
    return chunk.kind == CHUNK_RUNS && ((const Run *)chunk.data)->more == CHUNK_SPAN - 1;
}

/* The gaps of an array of fewer than CHUNK_MAX_RUNS members. */
static Chunk complement_array(Chunk array, Run *runs)
{
    const uint16 *values = array.data;
    int count = 0;
    int next = 0;

    for (int i = 0; i < array.units; next = values[i++] + 1) {
        runs[count] = (Run){next, values[i] - next - 1};
        count += values[i] > next;
    }
    runs[count] = (Run){next, CHUNK_SPAN - next - 1};
    return runs_chunk(runs, count + (next < CHUNK_SPAN));
}

static inline int most_runs(Chunk chunk)
{
    return chunk.kind == CHUNK_RUNS ? chunk.units / 2 : chunk.units;
}

Chunk chunk_combine(BitOp op, Chunk a, Chunk b, ChunkBuffer *buffer)
{
    bool only_shrinks = op == SET_AND || op == SET_ANDNOT;

    if (a.units == 0)
        return only_shrinks ? a : b;
    if (b.units == 0)
        return op == SET_AND ? b : a;
    if (is_full(a) || is_full(b)) {
        /* Most chunks of a long range are. */
        Chunk full = is_full(b) ? b : a;
        Chunk other = is_full(b) ? a : b;

        if (op == SET_AND || op == SET_OR)
            return op == SET_AND ? other : full;
        if (op == SET_ANDNOT && is_full(b))
            return array_chunk(NULL, 0);
        if (other.kind == CHUNK_ARRAY && other.units < CHUNK_MAX_RUNS)
            return complement_array(other, buffer->runs);
    }
    if (a.kind == CHUNK_ARRAY && b.kind == CHUNK_ARRAY) {
        if (only_shrinks || a.units + b.units <= CHUNK_MAX_ARRAY)
            return combine_arrays(op, a, b, buffer);
    } else if (a.kind == CHUNK_ARRAY && only_shrinks)
        return filter_array(a, b, op == SET_AND, buffer);
    else if (b.kind == CHUNK_ARRAY && op == SET_AND)
        return filter_array(b, a, true, buffer);
    else if (a.kind == CHUNK_BITSET && b.kind == CHUNK_BITSET)
        return combine_bitsets(op, a.data, b.data, buffer->words);
    else if (most_runs(a) + most_runs(b) <= CHUNK_MAX_RUNS)
        return combine_as_runs(op, a, b, buffer);

    uint64 other[CHUNK_WORDS];

    chunk_to_words(a, buffer->words);
    if (op == SET_AND && b.kind == CHUNK_RUNS) {
        chunk_to_words(b, other);
        b = bitset_chunk(other);
    }
    words_apply(buffer->words, op, b);
    return bitset_chunk(buffer->words);
}

int chunk_and_count(Chunk a, Chunk b)
{
    ChunkBuffer buffer;

    if (a.kind == CHUNK_BITSET && b.kind == CHUNK_BITSET) {
        bitset_container_t left = bitset_container(a.data);
        bitset_container_t right = bitset_container(b.data);

        return croaring.bitset_container_and_justcard(&left, &right);
    }
    if (a.kind == CHUNK_ARRAY && b.kind == CHUNK_BITSET)
        return count_in_words(a, b.data);
    if (a.kind == CHUNK_BITSET && b.kind == CHUNK_ARRAY)
        return count_in_words(b, a.data);
    return chunk_count(chunk_combine(SET_AND, a, b, &buffer));
}
