#include "base/cpu.h"

#include "base/digest.h"
#include "base/xxh.h"

uint64_t digest_bytes(const void *bytes, size_t length)
{
    return cpu_use_avx2 ? digest_bytes_avx2(bytes, length) : XXH3_64bits(bytes, length);
}
