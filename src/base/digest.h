/* A fast 64-bit digest of bytes (XXH3). Stored values contain it, so it can never change. */
#ifndef PGBLOOM_DIGEST_H
#define PGBLOOM_DIGEST_H

#include <stddef.h>
#include <stdint.h>

extern uint64_t digest_bytes(const void *bytes, size_t length);
extern uint64_t digest_bytes_avx2(const void *bytes, size_t length);

#endif
