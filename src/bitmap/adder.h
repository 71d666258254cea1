/*
 * Bit-sliced counters for the members of one chunk. Plane i is a bitset of the members whose count
 * has bit i. To count a chunk, apply it to plane 0, then its carry to plane 1, and so on.
 */
#ifndef PGBLOOM_ADDER_H
#define PGBLOOM_ADDER_H

#include "bitmap/chunk.h"

/*
 * Adds one at each member of a chunk, or subtracts one. Returns the members that carry or borrow,
 * in `carry`, where the chunk may be too unless it is runs. If there are none, it has no units.
 */
extern BitmapChunk adder_apply(uint64 *plane, BitmapChunk chunk, bool subtract, ChunkBuffer *carry);

#endif
