/*
 * AND, OR, XOR and AND NOT of two chunks. This chooses among CRoaring's kernels. Most of those
 * for unlike kinds allocate their results, so such pairs are filtered or go through a bitset here.
 */
#include "bitmap/container.h"

/* Up to this many members in all, a plain loop is done before a vector kernel has started. */
#define TINY_ARRAYS 32

/* OR, or XOR, of tiny arrays. */
static int merge_tiny(BitmapChunk a, BitmapChunk b, bool keep_shared, uint16 *out)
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

/* AND, or AND NOT, of tiny arrays. Unlike a merge's, its steps do not wait for each other. */
static int filter_tiny(BitmapChunk a, BitmapChunk b, bool keep_shared, uint16 *out)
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

static BitmapChunk combine_arrays(BitmapOp op, BitmapChunk a, BitmapChunk b, ChunkBuffer *buffer)
{
    if (a.units + b.units <= TINY_ARRAYS)
        return chunk_of_array(buffer->values,
                              op == BITMAP_OR || op == BITMAP_XOR
                                  ? merge_tiny(a, b, op == BITMAP_OR, buffer->values)
                                  : filter_tiny(a, b, op == BITMAP_AND, buffer->values));

    array_container_t left = chunk_as_array_container(a);
    array_container_t right = chunk_as_array_container(b);
    array_container_t out =
        chunk_as_array_container(chunk_of_array(buffer->values, lengthof(buffer->values)));

    (op == BITMAP_AND   ? croaring.array_container_intersection
     : op == BITMAP_OR  ? croaring.array_container_union
     : op == BITMAP_XOR ? croaring.array_container_xor
                        : croaring.array_container_andnot)(&left, &right, &out);
    return chunk_of_array(buffer->values, out.cardinality);
}

/* Each operand is runs, or an array that is first turned into runs. */
static BitmapChunk combine_as_runs(BitmapOp op, BitmapChunk a, BitmapChunk b, ChunkBuffer *buffer)
{
    ChunkRun converted[CHUNK_MAX_RUNS];
    run_container_t left = chunk_as_run_container(chunk_to_runs(a, converted));
    run_container_t right = chunk_as_run_container(chunk_to_runs(b, converted));
    run_container_t out =
        chunk_as_run_container(chunk_of_runs(buffer->runs, lengthof(buffer->runs)));

    Assert(a.kind == CHUNK_RUNS || b.kind == CHUNK_RUNS);
    (op == BITMAP_AND   ? croaring.run_container_intersection
     : op == BITMAP_OR  ? croaring.run_container_union
     : op == BITMAP_XOR ? croaring.run_container_xor
                        : croaring.run_container_andnot)(&left, &right, &out);
    return chunk_of_runs(buffer->runs, out.n_runs);
}

/* Writes the members of an array that are in (or not in) a bitset, and returns how many. */
static int filter_by_bitset(BitmapChunk array, const BitsetWord *words, bool keep, uint16 *out)
{
    array_container_t left = chunk_as_array_container(array);
    bitset_container_t right = chunk_as_bitset_container(words);
    array_container_t result = chunk_as_array_container(chunk_of_array(out, array.units));

    (keep ? croaring.array_bitset_container_intersection
          : croaring.array_bitset_container_andnot)(&left, &right, &result);
    return result.cardinality;
}

static int count_in_bitset(BitmapChunk array, const BitsetWord *words)
{
    array_container_t left = chunk_as_array_container(array);
    bitset_container_t right = chunk_as_bitset_container(words);

    return croaring.array_bitset_container_intersection_cardinality(&left, &right);
}

/* Copies whole stretches of the array: those inside the runs, or those between them. */
static int filter_by_few_runs(BitmapChunk array, BitmapChunk other, bool keep, uint16 *out)
{
    const uint16 *values = array.data;
    const ChunkRun *runs = other.data;
    int count = 0;

    for (int edge = 0, at = 0; edge <= other.units; edge++) {
        bool inside = edge % 2 == 1;
        int bound = edge == other.units ? CHUNK_SPAN
                    : inside            ? chunk_run_last(runs[edge / 2]) + 1
                                        : runs[edge / 2].first;
        int length = chunk_count_below(values + at, array.units - at, 1, bound);

        if (inside == keep) {
            memmove(out + count, values + at, length * sizeof(uint16));
            count += length;
        }
        at += length;
    }
    return count;
}

/* The members of an array that are in (or not in) a bitset or runs. */
static BitmapChunk filter_array(BitmapChunk array, BitmapChunk other, bool keep,
                                ChunkBuffer *buffer)
{
    const uint16 *values = array.data;
    uint64 words[CHUNK_WORDS];
    int count = 0;

    if (other.kind == CHUNK_BITSET)
        count = filter_by_bitset(array, other.data, keep, buffer->values);
    else if (other.units <= 2 + array.units / 16)
        count = filter_by_few_runs(array, other, keep, buffer->values);
    else if (array.units > 16 + other.units / 8) {
        chunk_to_words(other, words);
        count = filter_by_bitset(array, words, keep, buffer->values);
    } else
        for (int i = 0; i < array.units; i++) {
            buffer->values[count] = values[i];
            count += chunk_contains(other, values[i]) == keep;
        }
    return chunk_of_array(buffer->values, count);
}

/* Whether it is one run of all 65,536 members. */
static inline bool is_full(BitmapChunk chunk)
{
    return chunk.kind == CHUNK_RUNS &&
           ((const ChunkRun *)chunk.data)->last_offset == CHUNK_SPAN - 1;
}

/* The gaps of an array of fewer than CHUNK_MAX_RUNS members. */
static BitmapChunk complement_array(BitmapChunk array, ChunkRun *runs)
{
    const uint16 *values = array.data;
    int count = 0;
    int next = 0;

    Assert(array.units < CHUNK_MAX_RUNS);
    for (int i = 0; i < array.units; next = values[i++] + 1) {
        runs[count] = (ChunkRun){next, values[i] - next - 1};
        count += values[i] > next;
    }
    runs[count] = (ChunkRun){next, CHUNK_SPAN - next - 1};
    return chunk_of_runs(runs, count + (next < CHUNK_SPAN));
}

static inline int max_run_count(BitmapChunk chunk)
{
    return chunk.kind == CHUNK_RUNS ? chunk.units / 2 : chunk.units;
}

BitmapChunk chunk_combine(BitmapOp op, BitmapChunk a, BitmapChunk b, ChunkBuffer *buffer)
{
    bool only_shrinks = op == BITMAP_AND || op == BITMAP_ANDNOT;

    if (a.units == 0)
        return only_shrinks ? a : b;
    if (b.units == 0)
        return op == BITMAP_AND ? b : a;
    if (is_full(a) || is_full(b)) {
        /* Most chunks of a long range are. */
        BitmapChunk full = is_full(b) ? b : a;
        BitmapChunk other = is_full(b) ? a : b;

        if (op == BITMAP_AND || op == BITMAP_OR)
            return op == BITMAP_AND ? other : full;
        if (op == BITMAP_ANDNOT && is_full(b))
            return chunk_of_array(NULL, 0);
        if (other.kind == CHUNK_ARRAY && other.units < CHUNK_MAX_RUNS)
            return complement_array(other, buffer->runs);
    }
    if (a.kind == CHUNK_ARRAY && b.kind == CHUNK_ARRAY) {
        if (only_shrinks || a.units + b.units <= CHUNK_MAX_ARRAY)
            return combine_arrays(op, a, b, buffer);
    } else if (a.kind == CHUNK_ARRAY && only_shrinks)
        return filter_array(a, b, op == BITMAP_AND, buffer);
    else if (b.kind == CHUNK_ARRAY && op == BITMAP_AND)
        return filter_array(b, a, true, buffer);
    else if (a.kind == CHUNK_BITSET && b.kind == CHUNK_BITSET)
        return chunk_words_combine(op, a.data, b.data, buffer->words);
    else if (max_run_count(a) + max_run_count(b) <= CHUNK_MAX_RUNS)
        return combine_as_runs(op, a, b, buffer);

    uint64 other[CHUNK_WORDS];

    chunk_to_words(a, buffer->words);
    if (op == BITMAP_AND && b.kind == CHUNK_RUNS) {
        chunk_to_words(b, other);
        b = chunk_of_bitset(other);
    }
    chunk_words_apply(buffer->words, op, b);
    return chunk_of_bitset(buffer->words);
}

int chunk_and_count(BitmapChunk a, BitmapChunk b)
{
    ChunkBuffer buffer;

    if (a.kind == CHUNK_BITSET && b.kind == CHUNK_BITSET) {
        bitset_container_t left = chunk_as_bitset_container(a.data);
        bitset_container_t right = chunk_as_bitset_container(b.data);

        return croaring.bitset_container_and_justcard(&left, &right);
    }
    if (a.kind == CHUNK_ARRAY && b.kind == CHUNK_BITSET)
        return count_in_bitset(a, b.data);
    if (a.kind == CHUNK_BITSET && b.kind == CHUNK_ARRAY)
        return count_in_bitset(b, a.data);
    return chunk_count(chunk_combine(BITMAP_AND, a, b, &buffer));
}
