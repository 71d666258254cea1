/* Counting, finding and listing the members of one chunk. */
#include "bitmap/container.h"

#include "base/cpu.h"

int chunk_count_bitset_or_runs(BitmapChunk chunk)
{
    if (chunk.kind == CHUNK_BITSET) {
        bitset_container_t bitset = chunk_as_bitset_container(chunk.data);

        return croaring.bitset_container_compute_cardinality(&bitset);
    }

    const ChunkRun *runs = chunk.data;
    int count = 0;

    for (int i = 0; i < chunk.units / 2; i++)
        count += runs[i].last_offset + 1;
    return count;
}

/* With CRoaring's rank and select of a bitset, SQL calls take 1.6 to 3 times as long. */
CPU_CLONED(int, bitset_rank, (const BitsetWord *words, uint16 low), (words, low))
{
    int count = __builtin_popcountll(words[low / 64] << (63 - low % 64));

    for (int i = 0; i < low / 64; i++)
        count += __builtin_popcountll(words[i]);
    return count;
}

CPU_CLONED(int, bitset_select, (const BitsetWord *words, int position), (words, position))
{
    int i = 0;

    for (; __builtin_popcountll(words[i]) <= position; i++)
        position -= __builtin_popcountll(words[i]);

    uint64 word = words[i];

    for (; position > 0; position--)
        word &= word - 1;
    return 64 * i + __builtin_ctzll(word);
}

int chunk_rank(BitmapChunk chunk, uint16 low)
{
    run_container_t runs = chunk_as_run_container(chunk);

    return chunk.kind == CHUNK_ARRAY    ? chunk_count_below(chunk.data, chunk.units, 1, low + 1)
           : chunk.kind == CHUNK_BITSET ? bitset_rank(chunk.data, low)
                                        : croaring.run_container_rank(&runs, low);
}

uint16 chunk_select(BitmapChunk chunk, int position)
{
    Assert(position >= 0 && position < chunk_count(chunk));
    if (chunk.kind == CHUNK_ARRAY)
        return ((const uint16 *)chunk.data)[position];
    if (chunk.kind == CHUNK_BITSET)
        return bitset_select(chunk.data, position);

    run_container_t runs = chunk_as_run_container(chunk);
    uint32 skipped = 0;
    uint32 low = 0;

    croaring.run_container_select(&runs, &skipped, position, &low);
    return low;
}

/* chunk_read for a bitset. */
CPU_CLONED(int, bitset_read, (const BitsetWord *words, int from, int64 base, int64 *out, int limit),
           (words, from, base, out, limit))
{
    uint64 mask = PG_UINT64_MAX << (from % 64);
    int count = 0;

    for (int64 i = from / 64; i < CHUNK_WORDS && count < limit; i++, mask = PG_UINT64_MAX) {
        uint64 word = words[i] & mask;

        /* While there is room, writing too many in groups of eight makes the branch predictable. */
        if (count + 64 <= limit) {
            int64 *at = out + count;

            for (count += __builtin_popcountll(word); word != 0; at += 8)
#pragma GCC unroll 8
                for (int j = 0; j < 8; j++, word &= word - 1)
                    at[j] = base + 64 * i + __builtin_ctzll(word | UINT64CONST(1) << 63);
        }
        for (; word != 0 && count < limit; word &= word - 1)
            out[count++] = base + 64 * i + __builtin_ctzll(word);
    }
    return count;
}

int chunk_read(BitmapChunk chunk, int from, int64 base, int64 *out, int limit)
{
    const uint16 *values = chunk.data;
    int count = 0;

    if (chunk.kind == CHUNK_BITSET)
        return bitset_read(chunk.data, from, base, out, limit);
    if (chunk.kind == CHUNK_ARRAY) {
        int first = from == 0 ? 0 : chunk_count_below(values, chunk.units, 1, from);

        for (limit = Min(limit, chunk.units - first); count < limit; count++)
            out[count] = base + values[first + count];
        return count;
    }

    const ChunkRun *runs = chunk.data;
    int started = chunk_count_below(values, chunk.units / 2, 2, from);

    for (int i = Max(started - 1, 0); i < chunk.units / 2 && count < limit; i++) {
        int first = Max(from, runs[i].first);
        int length = Min(chunk_run_last(runs[i]) + 1 - first, limit - count);

#pragma GCC unroll 4
        for (int j = 0; j < length; j++)
            out[count + j] = base + first + j;
        count += Max(length, 0);
    }
    return count;
}

int chunk_read_int32(BitmapChunk chunk, int32 base, int32 *out)
{
    array_container_t array = chunk_as_array_container(chunk);
    bitset_container_t bitset = chunk_as_bitset_container(chunk.data);
    run_container_t runs = chunk_as_run_container(chunk);

    if (chunk.kind == CHUNK_ARRAY)
        return croaring.array_container_to_uint32_array(out, &array, base);
    if (chunk.kind == CHUNK_RUNS)
        return croaring.run_container_to_uint32_array(out, &runs, base);
    bitset.cardinality = chunk_count(chunk);
    return croaring.bitset_container_to_uint32_array((uint32 *)out, &bitset, base);
}
