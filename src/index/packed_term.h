/* A term of a predicate, tested on the rows of its column that are in packed pieces. */
#ifndef PGBLOOM_INDEX_PACKED_TERM_H
#define PGBLOOM_INDEX_PACKED_TERM_H

#include "index/predicate.h"
#include "index/rowset.h"
#include "index/tree.h"

typedef struct PackedTerm PackedTerm;

/* Turns the term's values into integers. It lives in the current memory context. */
extern PackedTerm *packed_term_create(IndexState *state, const IndexPredicate *predicate,
                                      ColumnForm form);

/*
 * Adds the term's rows in the blocks [from, to) to a set whose first block is `from`. Given a set
 * `wanted` of the same blocks, it may leave out other rows. Calls move forward through the table.
 * Returns a block before which there is no further row.
 */
extern BlockNumber packed_term_add(PackedTerm *term, TreeCursor *cursor, BlockNumber from,
                                   BlockNumber to, const BlockRows *wanted, BlockRows *set);

/* The share that passed of the values that it has had to test one by one, or 0. */
extern double packed_term_share(const PackedTerm *term);

#endif
