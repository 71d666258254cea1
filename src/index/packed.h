/*
 * A packed piece: one column's integers for a run of blocks, in as few bits as their spread needs.
 * README.md has the format. A piece to be read must lie in an IndexPageImage, and must have passed
 * packed_is_valid.
 */
#ifndef PGBLOOM_INDEX_PACKED_H
#define PGBLOOM_INDEX_PACKED_H

#include "index/integer_set.h"
#include "index/rowset.h"

typedef struct PackedPiece {
    IndexPiece header;
    int64 least;
    int64 greatest;
    uint16 rows;                        /* places that have a value */
    uint16 ends[FLEXIBLE_ARRAY_MEMBER]; /* of each block's places; the codes follow */
} PackedPiece;

#define PACKED_MAX_PLACES 4096

static inline const PackedPiece *packed_piece(const IndexPiece *piece)
{
    Assert(piece->width == PIECE_PACKED);
    return (const PackedPiece *)piece;
}

/* Whether a piece of at most PIECE_MAX_SIZE agrees with itself, so that reading stays in bounds. */
extern bool packed_is_valid(const IndexPiece *piece);

/* As for the functions of piece.h, which call these. No value is PG_INT64_MIN. */
extern int packed_fit(const RowId *rows, const int64 *values, int count);
extern void packed_encode(IndexPiece *piece, const RowId *rows, const int64 *values, int count);
extern int packed_decode(const IndexPiece *piece, RowId *rows, int64 *values);

/* The rest take blocks [from, to) that the piece covers, and sets whose first block is `from`. */

/* Adds the rows whose value lies in [least, greatest]. */
extern void packed_add_between(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                               int64 least, int64 greatest, BlockRows *set);

/* Whether that takes vector code, and so is cheaper than to read even a few of the values. */
extern bool packed_compares_quickly(const IndexPiece *piece);

typedef struct PackedCounts {
    int tested;
    int passed;
} PackedCounts;

/*
 * Adds the rows of `wanted`, or any if that is NULL, whose value is in a bitset. Returns false, and
 * does nothing, where it would be quicker to list the rows.
 */
extern bool packed_add_in_bitset(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                                 IntegerBits bitset, const BlockRows *wanted, BlockRows *set,
                                 PackedCounts *counts);

/*
 * Lists the values of the rows of `wanted`, or of all if that is NULL, with each row as a bit of a
 * set. Returns their number, at most PACKED_MAX_PLACES. `bits` needs room for 8 more.
 */
extern int packed_list(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                       const BlockRows *wanted, uint32 *bits, int64 *values);

/*
 * Writes a value for each row of the set, and returns their number. Where the piece has none, it
 * sets the row's entry of `absent`, and *any_absent.
 */
extern int packed_read(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                       const BlockRows *set, int64 *values, bool *absent, bool *any_absent);

#endif
