/*
 * One array of bits, in either layout, and the loops over it. A layer of a counting filter has a
 * 4-bit counter in place of each bit; counting.h has its loops. The caller owns the memory.
 */
#ifndef PGBLOOM_BLOOMFILTER_LAYER_H
#define PGBLOOM_BLOOMFILTER_LAYER_H

#include "base/base.h"

#include "base/cpu.h"

/* These numbers are stored. */
enum {
    BLOOM_SPLIT_BLOCK = 1,
    BLOOM_CLASSIC = 2
};

#define BLOOM_BLOCK_WORDS 8
#define BLOOM_BLOCK_BYTES 32
#define BLOOM_BLOCK_BITS 256
#define BLOOM_MAX_HASHES 64
/* Keys whose cache misses overlap. */
#define BLOOM_BATCH 64

#define BLOOM_NO_LIMIT PG_UINT32_MAX
#define BLOOM_WEIGHT_STALE PG_UINT64_MAX
#define BLOOM_SCREENED_UNIT 65536.0

/* This struct is stored as it is. */
typedef struct BloomLayerHeader {
    uint8 layout;
    uint8 hashes;
    uint16 screened; /* the share of new keys that older layers mistook for their own */
    uint32 bits;
    uint32 set;    /* bits that are 1 */
    uint32 limit;  /* the layer takes no key that could bring `set` above this */
    uint64 weight; /* split-block: the sum over blocks of the product of their words' popcounts */
} BloomLayerHeader;

typedef struct BloomLayer {
    BloomLayerHeader head;
    uint64 *words;
} BloomLayer;

static inline Size bloom_layer_bytes(const BloomLayerHeader *head, bool counting)
{
    return ((Size)head->bits * (counting ? 4 : 1) + 63) / 64 * sizeof(uint64);
}

/* A fixed layer takes any number of keys, and promises no rate. */
static inline bool bloom_layer_is_fixed(const BloomLayerHeader *head)
{
    return head->limit == BLOOM_NO_LIMIT;
}

/* Only Parquet's layers are both fixed and split-block. */
static inline bool bloom_layer_is_imported(const BloomLayerHeader *head)
{
    return bloom_layer_is_fixed(head) && head->layout == BLOOM_SPLIT_BLOCK;
}

static inline bool bloom_layer_has_room(const BloomLayerHeader *head)
{
    return (uint64)head->set + head->hashes <= head->limit;
}

/* Whether a key has the same bits in both. */
static inline bool bloom_layers_alike(const BloomLayerHeader *a, const BloomLayerHeader *b)
{
    return a->layout == b->layout && a->hashes == b->hashes && a->bits == b->bits;
}

/* The split-block layout is Parquet's: one bit in each 32-bit word of one block. */
typedef uint32 BloomBlock __attribute__((vector_size(BLOOM_BLOCK_BYTES), aligned(4), may_alias));
typedef uint64 BloomBlockLanes
    __attribute__((vector_size(BLOOM_BLOCK_BYTES), aligned(4), may_alias));

static const BloomBlock bloom_block_salts = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                             0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};

/* A macro, because how a function returns a vector depends on the target. */
#define BLOOM_BLOCK_MASK(hash)                                                                     \
    ((BloomBlock){1, 1, 1, 1, 1, 1, 1, 1} << ((bloom_block_salts * (uint32)(hash)) >> 27))

static inline Size bloom_block_number(uint32 bits, uint64 hash)
{
    return ((hash >> 32) * (bits / BLOOM_BLOCK_BITS)) >> 32;
}

static pg_attribute_always_inline bool bloom_block_contains(const void *block, uint64 hash)
{
    BloomBlockLanes missing =
        (BloomBlockLanes)(BLOOM_BLOCK_MASK(hash) & ~*(const BloomBlock *)block);

    return (missing[0] | missing[1] | missing[2] | missing[3]) == 0;
}

/*
 * Each classic position comes from its own SplitMix64 output. Double hashing would be cheaper, but
 * its rate has a floor that tiny filters reach.
 */
static inline uint32 bloom_classic_position(uint32 bits, uint64 hash, int i)
{
    uint64 z = hash + (uint64)(i + 1) * UINT64CONST(0x9e3779b97f4a7c15);

    z = (z ^ (z >> 30)) * UINT64CONST(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64CONST(0x94d049bb133111eb);
    return (uint32)(((unsigned __int128)(z ^ (z >> 31)) * bits) >> 64);
}

/* The i-th of a key's bits, in either layout. */
static inline uint32 bloom_layer_position(const BloomLayerHeader *head, uint64 hash, int i)
{
    if (head->layout == BLOOM_CLASSIC)
        return bloom_classic_position(head->bits, hash, i);
    return (uint32)bloom_block_number(head->bits, hash) * BLOOM_BLOCK_BITS + 32 * i +
           (((uint32)hash * bloom_block_salts[i]) >> 27);
}

/* Zeroed words, in the given context. */
extern void bloom_layer_allocate(BloomLayer *layer, bool counting, MemoryContext context);

/* Adds hashes in order until the layer is full, and returns how many it took. */
extern Size bloom_layer_add(BloomLayer *layer, const uint64 *hashes, Size count);

/* Bit i of the result says whether hash i tests present. There are 1 to BLOOM_BATCH hashes. */
extern uint64 bloom_layer_test(const BloomLayer *layer, const uint64 *hashes, Size count);

/* Drops the hashes that test present, keeps the order, and returns the new count. */
extern Size bloom_layer_drop_present(const BloomLayer *layer, uint64 *hashes, Size count);

/* The header that a | b would have, for layers that are alike; a's own, if b is a. */
extern BloomLayerHeader bloom_layer_measure(const BloomLayer *a, const BloomLayer *b);

/* Brings the weight up to date, and returns the chance that an absent key tests present. */
extern double bloom_layer_rate(BloomLayer *layer);

/* Whether the layer has every bit of another that is alike. */
extern bool bloom_layer_covers(const BloomLayer *layer, const BloomLayer *other);

/* ORs or ANDs a layer that is alike into this one, whose header the caller must then renew. */
extern void bloom_layer_combine(BloomLayer *layer, const BloomLayer *other, bool unite);

#endif
