/* Testing many integers against a plain bitset. */
#ifndef PGBLOOM_BITS_H
#define PGBLOOM_BITS_H

#include "base/base.h"

/* Bit 0 stands for `least`. An integer outside the `bit_count` bits is not found. */
extern void bits_test(const uint64 *bits, int64 least, uint64 bit_count, const int64 *values,
                      int count, bool *found);

/* 64 flags as the bits of a word. */
static inline uint64 bits_from_flags(const bool *flags)
{
    uint64 word = 0;

    for (Size i = 0; i < 8; i++) {
        uint64 bytes;

        memcpy(&bytes, flags + 8 * i, sizeof(bytes));
        /* The product has each byte's low bit in its top byte. */
        word |= bytes * UINT64CONST(0x0102040810204080) >> 56 << (8 * i);
    }
    return word;
}

#endif
