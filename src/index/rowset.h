/*
 * Sets of rows in memory: an array with one BlockRows for each block of a range, so that set
 * operations are loops over words. Also sorted arrays of RowId. The caller owns all memory.
 */
#ifndef PGBLOOM_INDEX_ROWSET_H
#define PGBLOOM_INDEX_ROWSET_H

#include "index/format.h"

#include "port/pg_bitutils.h"

#define ROWSET_BLOCK_WORDS ((MaxHeapTuplesPerPage + 63) / 64)

typedef struct BlockRows {
    uint64 words[ROWSET_BLOCK_WORDS];
} BlockRows;

/* Some words at any address, which the compiler maps to the target's vector registers. */
#define ROWSET_VECTOR_WORDS 4
typedef uint64 RowsetVector
    __attribute__((vector_size(ROWSET_VECTOR_WORDS * 8), aligned(1), may_alias));

typedef enum RowsetOperation {
    ROWSET_AND,
    ROWSET_AND_NOT,
    ROWSET_OR,
} RowsetOperation;

static inline void block_rows_add(BlockRows *rows, unsigned slot)
{
    rows->words[slot / 64] |= UINT64CONST(1) << (slot % 64);
}

static inline void block_rows_remove(BlockRows *rows, unsigned slot)
{
    rows->words[slot / 64] &= ~(UINT64CONST(1) << (slot % 64));
}

static inline bool block_rows_has(const BlockRows *rows, unsigned slot)
{
    return (rows->words[slot / 64] >> (slot % 64)) & 1;
}

static inline bool block_rows_empty(const BlockRows *rows)
{
    uint64 any = 0;

#pragma GCC unroll 8
    for (int i = 0; i < ROWSET_BLOCK_WORDS; i++)
        any |= rows->words[i];
    return any == 0;
}

static inline int block_rows_count(const BlockRows *rows)
{
    int count = 0;

#pragma GCC unroll 8
    for (int i = 0; i < ROWSET_BLOCK_WORDS; i++)
        count += __builtin_popcountll(rows->words[i]);
    return count;
}

/* The number of rows before a slot. */
static inline int block_rows_rank(const BlockRows *rows, unsigned slot)
{
    int rank = __builtin_popcountll(rows->words[slot / 64] & ((UINT64CONST(1) << slot % 64) - 1));

    for (unsigned i = 0; i < slot / 64; i++)
        rank += __builtin_popcountll(rows->words[i]);
    return rank;
}

/* Lists a block's rows in order, and returns their number. */
extern int block_rows_list(const BlockRows *rows, BlockNumber block, ItemPointer tids);

/* Zeroed room for this many blocks, and for any slot that a damaged piece may name in the last. */
extern BlockRows *rowset_allocate(MemoryContext context, uint32 blocks);

extern void rowset_combine(BlockRows *target, const BlockRows *other, uint32 blocks,
                           RowsetOperation operation);
extern uint64 rowset_count(const BlockRows *rows, uint32 blocks);

/* Sorts rows and drops repeats. Returns how many are left. */
extern int row_ids_sort(RowId *rows, int count);

/* How many of the sorted rows lie in blocks before this one. */
extern int row_ids_before(const RowId *rows, int count, BlockNumber block);

/* Writes the union of two sorted arrays, and returns its length. */
extern int row_ids_unite(const RowId *a, int a_count, const RowId *b, int b_count, RowId *result);

#endif
