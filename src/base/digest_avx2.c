/* xxHash picks its vector width when it is compiled, so the AVX2 copy has a file to itself. */
#if defined(__x86_64__) && !defined(__clang__)
#pragma GCC target("avx2")
#endif

#include "base/digest.h"
#include "base/xxh.h"

uint64_t digest_bytes_avx2(const void *bytes, size_t length)
{
    return XXH3_64bits(bytes, length);
}
