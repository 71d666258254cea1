/*
 * The two halves of bitmap_index_check. Both work while others write, and on a standby, and both
 * raise index_corrupted at the first fault.
 */
#ifndef PGBLOOM_INDEX_VERIFY_H
#define PGBLOOM_INDEX_VERIFY_H

#include "index/value.h"

#include "utils/snapshot.h"

typedef struct IndexColumnSize {
    bool packed; /* then `values` counts only those that have sets */
    int64 values;
    int64 entries;
    int64 bytes;
} IndexColumnSize;

/* Checks the tree's order and links. Fills in a size for each column and the set of all rows. */
extern void verify_structure(IndexState *state, IndexColumnSize *sizes);

/* Checks that the index gives a snapshot just the rows and values that the table gives it. */
extern void verify_contents(IndexState *state, Relation heap, Snapshot snapshot);

#endif
