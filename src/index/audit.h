/*
 * The two halves of bitmap_index_check. Both work while others write, and on a standby, and both
 * raise index_corrupted at the first fault.
 */
#ifndef PGBLOOM_INDEX_AUDIT_H
#define PGBLOOM_INDEX_AUDIT_H

#include "index/value.h"

#include "utils/snapshot.h"

typedef struct AuditColumnSize {
    int64 values;
    int64 entries;
    int64 bytes;
} AuditColumnSize;

/* Checks the tree's order and links. Fills in a size for each column and the set of all rows. */
extern void audit_structure(IndexState *state, AuditColumnSize *sizes);

/* Checks that the index gives a snapshot just the rows and values that the table gives it. */
extern void audit_contents(IndexState *state, Relation heap, Snapshot snapshot);

#endif
