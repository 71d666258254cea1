/* Chunks as CRoaring's container structs, which share their memory. */
#ifndef PGBLOOM_CONTAINER_H
#define PGBLOOM_CONTAINER_H

#include "base/croaring.h"
#include "bitmap/chunk.h"

StaticAssertDecl(sizeof(ChunkRun) == sizeof(rle16_t) &&
                     CHUNK_WORDS == BITSET_CONTAINER_SIZE_IN_WORDS,
                 "a chunk has the layout of a container");

static inline array_container_t chunk_as_array_container(BitmapChunk chunk)
{
    return (array_container_t){
        .cardinality = chunk.units, .capacity = chunk.units, .array = (uint16 *)chunk.data};
}

static inline bitset_container_t chunk_as_bitset_container(const void *words)
{
    return (bitset_container_t){.cardinality = BITSET_UNKNOWN_CARDINALITY,
                                .words = (uint64 *)words};
}

static inline run_container_t chunk_as_run_container(BitmapChunk chunk)
{
    return (run_container_t){
        .n_runs = chunk.units / 2, .capacity = chunk.units / 2, .runs = (rle16_t *)chunk.data};
}

#endif
