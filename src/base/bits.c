#include "base/bits.h"

#include "base/cpu.h"

CPU_CLONED(void, test_all,
           (const uint64 *bits, uint64 least, uint64 bit_count, const int64 *values, int count,
            bool *restrict found),
           (bits, least, bit_count, values, count, found))
{
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        uint64 bit = (uint64)values[i] - least;
        uint64 nearest = Min(bit, bit_count - 1);

        found[i] = bits[nearest / 64] >> (nearest % 64) & (bit == nearest);
    }
}

void bits_test(const uint64 *bits, int64 least, uint64 bit_count, const int64 *values, int count,
               bool *found)
{
    Assert(bit_count > 0);
    test_all(bits, least, bit_count, values, count, found);
}
