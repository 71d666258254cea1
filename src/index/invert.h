/* Finds the value of each of some rows from the sets of their column's values. */
#ifndef PGBLOOM_INDEX_INVERT_H
#define PGBLOOM_INDEX_INVERT_H

#include "index/search.h"

/* The answer for the rows in the blocks [from, to). */
typedef struct Inversion {
    BlockNumber from;
    BlockNumber to;
    uint32 *ranks;   /* for each word of the set, the number of rows before it */
    uint32 *entries; /* for each row, its place in `values`; 0 if it is NULL or in no set */
    Datum *values;   /* from 1 */
    uint32 nvalues;  /* the first included */

    IndexSearch *search;
    int column;
    Size bytes;            /* the most that it may take */
    uint32 max_rows;       /* goes down if their values turn out to take too much */
    Size capacity;         /* of `values` */
    MemoryContext context; /* has the arrays, and is reset for each answer */
} Inversion;

extern void invert_init(Inversion *inversion, IndexSearch *search, int column, int kilobytes);

/* Answers for the blocks [from, to) of one of the window's sets, and for as many more as fit. */
extern void invert_rows(Inversion *inversion, const BlockRows *set, BlockNumber from,
                        BlockNumber to);

/* The entries of the rows from a block on. */
static inline const uint32 *invert_entries(const Inversion *inversion, BlockNumber block)
{
    Assert(block >= inversion->from && block < inversion->to);
    return inversion->entries +
           inversion->ranks[(Size)(block - inversion->from) * ROWSET_BLOCK_WORDS];
}

#endif
