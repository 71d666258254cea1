/* Visits the pieces of one term that overlap a range of the table's blocks. */
#ifndef PGBLOOM_INDEX_WALK_H
#define PGBLOOM_INDEX_WALK_H

#include "index/predicate.h"
#include "index/tree.h"

typedef struct TermWalk {
    TreeCursor *cursor;
    const IndexPredicate *term;
    BlockNumber from;
    BlockNumber to;
    const IndexPiece *piece; /* the one last returned */
    BlockNumber piece_from;  /* take its rows in the blocks [piece_from, to) */
    int value;               /* the entry of term->values that is being read */
    bool direct;             /* an entry matches at most one of the tree's values */
    BlockNumber next_block;  /* at the end: the term has no row in [to, next_block) */
    uint64 pieces;
} TermWalk;

/* The walk uses the cursor until walk_next returns NULL, and then releases it. */
extern void walk_begin(TermWalk *walk, TreeCursor *cursor, const IndexPredicate *term,
                       BlockNumber from, BlockNumber to);
extern const IndexPiece *walk_next(TermWalk *walk);

/* Whether more than this many values have sets within a term's bounds. */
extern bool walk_range_exceeds(TreeCursor *cursor, const IndexPredicate *term, int values);

#endif
