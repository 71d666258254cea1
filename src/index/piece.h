/*
 * The rows of a piece, stored as a bitset, as a list of gaps, or packed with values. Arrays of rows
 * are sorted and free of repeats. A piece to be read must lie in an IndexPageImage, and must have
 * passed piece_is_valid.
 */
#ifndef PGBLOOM_INDEX_PIECE_H
#define PGBLOOM_INDEX_PIECE_H

#include "index/packed.h"

/* Sorted rows, for a set or, with a value for each, for packed pieces. */
typedef struct PieceRows {
    RowId *rows;
    int64 *values; /* NULL for a set */
    int count;
} PieceRows;

static inline PieceRows piece_rows_slice(PieceRows rows, int from, int to)
{
    return (PieceRows){rows.rows + from, rows.values ? rows.values + from : NULL, to - from};
}

/* Room for the rows of any one piece. */
typedef struct PieceRowsBuffer {
    RowId rows[PIECE_MAX_ROWS];
    int64 values[PACKED_MAX_PLACES];
} PieceRowsBuffer;

StaticAssertDecl(PACKED_MAX_PLACES <= PIECE_MAX_ROWS,
                 "a packed piece has no more rows than a set's");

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

    if (piece->size > PIECE_MAX_SIZE || piece->value_size > INDEX_VALUE_MAX_SIZE ||
        piece_payload_size(piece) <= 0 || piece->first_block > piece->last_block ||
        piece->last_block > MaxBlockNumber)
        return false;
    if (piece->width == PIECE_PACKED)
        return packed_is_valid(piece);
    return piece->width <= sizeof(BlockRows) &&
           (piece->width == 0 || blocks * piece->width == (uint64)piece_payload_size(piece));
}

/* How many of the rows, in whole blocks, make one piece with this value. At least one does. */
extern int piece_fit(const IndexPiece *piece, PieceRows rows);

/*
 * Stores rows after the piece's value. They are what piece_fit allows, or some of an old piece's,
 * which never take more room than it did. A set's take at most `limit` bytes.
 */
extern void piece_encode(IndexPiece *piece, PieceRows rows, int limit);

extern PieceRows piece_decode(const IndexPiece *piece, PieceRowsBuffer *buffer);

/* These take an unpacked piece's rows in the blocks [from, to), and a set that starts at `from`. */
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
