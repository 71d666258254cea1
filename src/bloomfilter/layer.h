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
    LAYOUT_SPLIT_BLOCK = 1,
    LAYOUT_CLASSIC = 2
};

#define BLOCK_WORDS 8
#define BLOCK_BYTES 32
#define BLOCK_BITS 256
#define MAX_HASHES 64
/* Keys whose cache misses overlap. */
#define LAYER_BATCH 64

#define LIMIT_NONE PG_UINT32_MAX
#define WEIGHT_STALE PG_UINT64_MAX
#define SCREENED_UNIT 65536.0

/* This struct is stored as it is. */
typedef struct LayerHeader {
    uint8 layout;
    uint8 hashes;
    uint16 screened; /* the share of new keys that older layers mistook for their own */
    uint32 bits;
    uint32 set;    /* bits that are 1 */
    uint32 limit;  /* the layer takes no key that could bring `set` above this */
    uint64 weight; /* split-block: the sum over blocks of the product of their words' popcounts */
} LayerHeader;

typedef struct Layer {
    LayerHeader head;
    uint64 *words;
} Layer;

static inline Size layer_bytes(const LayerHeader *head, bool counting)
{
    return ((Size)head->bits * (counting ? 4 : 1) + 63) / 64 * sizeof(uint64);
}

static inline bool layer_is_fixed(const LayerHeader *head)
{
    return head->limit == LIMIT_NONE;
}

static inline bool layer_has_room(const LayerHeader *head)
{
    return (uint64)head->set + head->hashes <= head->limit;
}

static inline bool layers_alike(const LayerHeader *a, const LayerHeader *b)
{
    return a->layout == b->layout && a->hashes == b->hashes && a->bits == b->bits;
}

/* The split-block layout is Parquet's: one bit in each 32-bit word of one block. */
typedef uint32 SplitBlock __attribute__((vector_size(BLOCK_BYTES), aligned(4), may_alias));
typedef uint64 BlockLanes __attribute__((vector_size(BLOCK_BYTES), aligned(4), may_alias));

static const SplitBlock block_salts = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                       0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};

/* A macro, because how a function returns a vector depends on the target. */
#define BLOCK_MASK(hash)                                                                           \
    ((SplitBlock){1, 1, 1, 1, 1, 1, 1, 1} << ((block_salts * (uint32)(hash)) >> 27))

static inline Size block_number(uint32 bits, uint64 hash)
{
    return ((hash >> 32) * (bits / BLOCK_BITS)) >> 32;
}

static pg_attribute_always_inline bool block_contains(const void *block, uint64 hash)
{
    BlockLanes missing = (BlockLanes)(BLOCK_MASK(hash) & ~*(const SplitBlock *)block);

    return (missing[0] | missing[1] | missing[2] | missing[3]) == 0;
}

/*
 * Each classic position comes from its own SplitMix64 output. Double hashing would be cheaper, but
 * its rate has a floor that tiny filters reach.
 */
static inline uint32 classic_position(uint32 bits, uint64 hash, int i)
{
    uint64 z = hash + (uint64)(i + 1) * UINT64CONST(0x9e3779b97f4a7c15);

    z = (z ^ (z >> 30)) * UINT64CONST(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64CONST(0x94d049bb133111eb);
    return (uint32)(((unsigned __int128)(z ^ (z >> 31)) * bits) >> 64);
}

/* The i-th of a key's bits, in either layout. */
static inline uint32 layer_position(const LayerHeader *head, uint64 hash, int i)
{
    if (head->layout == LAYOUT_CLASSIC)
        return classic_position(head->bits, hash, i);
    return (uint32)block_number(head->bits, hash) * BLOCK_BITS + 32 * i +
           (((uint32)hash * block_salts[i]) >> 27);
}

/* Zeroed words, in the given context. */
extern void layer_allocate(Layer *layer, bool counting, MemoryContext context);

/* Adds hashes in order until the layer is full, and returns how many it took. */
extern Size layer_add(Layer *layer, const uint64 *hashes, Size count);

/* Bit i of the result says whether hash i tests present. There are 1 to LAYER_BATCH hashes. */
extern uint64 layer_test(const Layer *layer, const uint64 *hashes, Size count);

/* Drops the hashes that test present (or absent), keeps the order, and returns the new count. */
extern Size layer_screen(const Layer *layer, uint64 *hashes, Size count, bool drop_present);

/* The header that a | b would have, for layers that are alike; a's own, if b is a. */
extern LayerHeader layer_measure(const Layer *a, const Layer *b);

/* Brings the weight up to date, and returns the chance that an absent key tests present. */
extern double layer_rate(Layer *layer);

extern bool layer_covers(const Layer *layer, const Layer *other);

/* ORs or ANDs a layer that is alike into this one, whose header the caller must then renew. */
extern void layer_combine(Layer *layer, const Layer *other, bool unite);

#endif
