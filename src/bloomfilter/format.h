/*
 * The stored form of both filter types, which docs/bloomfilter-format.md specifies: this header,
 * the layers' headers, their words, the sorted hashes, and for a large value base's digest. The
 * exported form is the same without the length word and the digest.
 *
 * Stored values are trusted. Everything from outside goes through bloom_parse.
 */
#ifndef PGBLOOM_BLOOMFILTER_FORMAT_H
#define PGBLOOM_BLOOMFILTER_FORMAT_H

#include "bloomfilter/key.h"
#include "bloomfilter/layer.h"

#define BLOOM_FORMAT_VERSION 1
#define BLOOM_MAGIC_PLAIN 0x4642    /* "BF" */
#define BLOOM_MAGIC_COUNTING 0x4643 /* "CF" */

/* How the keys in a filter were hashed. */
#define BLOOM_HASHED_NATIVE 1
#define BLOOM_HASHED_PARQUET 2 /* by bloom_key_parquet_hash */
#define BLOOM_HASHED_BOTH 3

typedef struct BloomHeader {
    int32 varlena_length;
    uint16 magic;
    uint8 version;
    uint8 hashed;
    BloomKeyKind kind;
    double fpp;
    uint32 capacity;
    uint32 layer_count;
    uint64 list_count;
} BloomHeader;

StaticAssertDecl(sizeof(BloomHeader) == 40 && sizeof(BloomLayerHeader) == 24,
                 "the stored headers have no padding");

/* Where that layer's header starts. The words follow the last header. */
static inline Size bloom_layer_offset(Size layer)
{
    return sizeof(BloomHeader) + layer * sizeof(BloomLayerHeader);
}

/*
 * The ways in which a probe must hash a key. An imported layer does not say how wide its integers
 * were, so both are tried, whichever a value written by 0.1.0 names.
 */
static inline uint8 bloom_header_hashed(const BloomHeader *header)
{
    const BloomLayerHeader *heads = (const BloomLayerHeader *)(header + 1);

    if (header->kind == BLOOM_KEY_INTEGER)
        for (uint32 i = 0; i < header->layer_count; i++)
            if (unlikely(bloom_layer_is_imported(&heads[i])))
                return BLOOM_HASHED_BOTH;
    return header->hashed;
}

static inline const char *bloom_type_name(bool counting)
{
    return counting ? "countingbloom" : "bloomfilter";
}

#endif
