/* Changing a plain bitset in place. */
#include "bitmap/container.h"

#include "base/cpu.h"

static pg_attribute_always_inline uint64 apply_mask(BitmapOp op, uint64 word, uint64 mask)
{
    return op == BITMAP_OR ? word | mask : op == BITMAP_XOR ? word ^ mask : word & ~mask;
}

static pg_attribute_always_inline void apply_array_or_runs(uint64 *words, BitmapOp op,
                                                           BitmapChunk chunk)
{
    if (chunk.kind == CHUNK_ARRAY) {
        const uint16 *values = chunk.data;
        int quarter = chunk.units / 4;

        /*
         * Neighbours often share a word, and would wait for each other: take four far apart. With
         * CRoaring's bitset_set_list, bit_or of sparse sets takes 1.6 times as long.
         */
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

    const ChunkRun *runs = chunk.data;

    for (int i = 0; i < chunk.units / 2; i++) {
        uint32 last = chunk_run_last(runs[i]);
        uint32 at = runs[i].first / 64;
        uint64 mask = PG_UINT64_MAX << (runs[i].first % 64);

        for (; at < last / 64; at++, mask = PG_UINT64_MAX)
            words[at] = apply_mask(op, words[at], mask);
        words[at] = apply_mask(op, words[at], mask & PG_UINT64_MAX >> (63 - last % 64));
    }
}

/* Gives each operation a loop of its own. */
CPU_CLONED(void, apply_specialized, (uint64 * words, BitmapOp op, BitmapChunk chunk),
           (words, op, chunk))
{
    if (op == BITMAP_OR)
        apply_array_or_runs(words, BITMAP_OR, chunk);
    else if (op == BITMAP_XOR)
        apply_array_or_runs(words, BITMAP_XOR, chunk);
    else
        apply_array_or_runs(words, BITMAP_ANDNOT, chunk);
}

BitmapChunk chunk_words_combine(BitmapOp op, const void *a, const void *b, uint64 *words)
{
    bitset_container_t left = chunk_as_bitset_container(a);
    bitset_container_t right = chunk_as_bitset_container(b);
    bitset_container_t out = chunk_as_bitset_container(words);

    (op == BITMAP_AND   ? croaring.bitset_container_and_nocard
     : op == BITMAP_OR  ? croaring.bitset_container_or_nocard
     : op == BITMAP_XOR ? croaring.bitset_container_xor_nocard
                        : croaring.bitset_container_andnot_nocard)(&left, &right, &out);
    return chunk_of_bitset(words);
}

void chunk_words_apply(uint64 *words, BitmapOp op, BitmapChunk chunk)
{
    Assert(op != BITMAP_AND || chunk.kind == CHUNK_BITSET);
    if (chunk.kind == CHUNK_BITSET)
        chunk_words_combine(op, words, chunk.data, words);
    else
        apply_specialized(words, op, chunk);
}

void chunk_to_words(BitmapChunk chunk, uint64 *words)
{
    if (chunk.kind == CHUNK_BITSET)
        memcpy(words, chunk.data, CHUNK_BYTES);
    else {
        memset(words, 0, CHUNK_BYTES);
        chunk_words_apply(words, BITMAP_OR, chunk);
    }
}
