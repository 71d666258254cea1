#include "bitmap/adder.h"

#include "base/cpu.h"

/* It has no branch to mispredict, and uses bytes: neighbours in a word would wait for each other.
 */
CPU_CLONED(int, flip_members, (uint8 * plane, BitmapChunk array, bool subtract, uint16 *carry),
           (plane, array, subtract, carry))
{
    const uint16 *members = array.data;
    Size count = 0;

    for (int i = 0; i < array.units; i++) {
        Size member = members[i];
        uint32 byte = plane[member / 8];

        carry[count] = member;
        count += (byte >> (member % 8) & 1) ^ subtract;
        plane[member / 8] = byte ^ 1 << (member % 8);
    }
    return (int)count;
}

/* Returns whether any member carries. */
CPU_CLONED(bool, flip_words,
           (uint64 *restrict plane, const BitsetWord *words, bool subtract, uint64 *carry),
           (plane, words, subtract, carry))
{
    uint64 invert = subtract ? PG_UINT64_MAX : 0;
    uint64 any = 0;

#pragma GCC ivdep
    for (int i = 0; i < CHUNK_WORDS; i++) {
        uint64 word = words[i];

        any |= carry[i] = word & (plane[i] ^ invert);
        plane[i] ^= word;
    }
    return any != 0;
}

BitmapChunk adder_apply(uint64 *plane, BitmapChunk chunk, bool subtract, ChunkBuffer *carry)
{
    Assert(chunk.kind != CHUNK_ARRAY || chunk.units <= CHUNK_MAX_ARRAY);
    Assert(chunk.kind != CHUNK_RUNS || chunk.data != carry);

    if (chunk.kind == CHUNK_ARRAY)
        return chunk_of_array(carry->values,
                              flip_members((uint8 *)plane, chunk, subtract, carry->values));
    if (chunk.kind == CHUNK_RUNS) {
        chunk_to_words(chunk, carry->words);
        chunk = chunk_of_bitset(carry->words);
    }
    return flip_words(plane, chunk.data, subtract, carry->words) ? chunk_of_bitset(carry->words)
                                                                 : chunk_of_array(NULL, 0);
}
