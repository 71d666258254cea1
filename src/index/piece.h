/*
 * The rows of a piece, stored as a bitset or as a list of gaps. Arrays of rows are sorted and free
 * of repeats. A piece to be read must lie in an IndexPageImage, and must have passed
 * piece_is_valid.
 */
#ifndef PGBLOOM_INDEX_PIECE_H
#define PGBLOOM_INDEX_PIECE_H

#include "index/rowset.h"

static inline int piece_payload_start(const IndexPiece *piece)
{
    return (int)SHORTALIGN(sizeof(IndexPiece) + piece->value_size);
}

static inline int piece_payload_size(const IndexPiece *piece)
{
    return piece->size - piece_payload_start(piece);
}

/* The most bytes of rows that a piece with this value may hold. */
static inline int piece_payload_limit(const IndexPiece *piece)
{
    return Max(PIECE_SIZE - piece_payload_start(piece), PIECE_MIN_PAYLOAD);
}

/* Whether the header of a leaf's piece agrees with itself, so that reading stays in bounds. */
static inline bool piece_is_valid(const IndexPiece *piece)
{
    uint64 blocks = (uint64)piece->last_block - piece->first_block + 1;

    return piece->size <= PIECE_MAX_SIZE && piece->value_size <= INDEX_VALUE_MAX_SIZE &&
           piece_payload_size(piece) > 0 && piece->first_block <= piece->last_block &&
           piece->last_block <= MaxBlockNumber && piece->width <= sizeof(BlockRows) &&
           (piece->width == 0 || blocks * piece->width == (uint64)piece_payload_size(piece));
}

/* How many of the rows, in whole blocks, make one piece with this value. At least one does. */
extern int piece_fit(const IndexPiece *piece, const RowId *rows, int count);

/* Stores rows after the piece's value. They must fit `limit` bytes in one of the two forms. */
extern void piece_encode(IndexPiece *piece, const RowId *rows, int count, int limit);

/* Lists the rows, at most PIECE_MAX_ROWS, and returns their number. */
extern int piece_decode(const IndexPiece *piece, RowId *rows);

/* These take the piece's rows in the blocks [from, to), and a set whose first block is `from`. */
extern void piece_add_to_set(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                             BlockRows *set);
extern uint32 piece_count_in_set(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                                 const BlockRows *set);

/* For each row of `set`, in order, an entry. */
typedef struct RowMarks {
    const BlockRows *set;
    const uint32 *ranks; /* for each word of the set, the entry of its first row */
    uint32 *entries;
    uint32 mark;
} RowMarks;

/* Writes the mark to the entries of the piece's rows. Returns whether the set has any. */
extern bool piece_mark_rows(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                            const RowMarks *marks);

#endif
