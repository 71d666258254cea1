/*
 * Merging the pending list into the tree. A row leaves the list only after every one of its values
 * is in the tree. Both calls take the writer's lock.
 */
#ifndef PGBLOOM_INDEX_MERGE_H
#define PGBLOOM_INDEX_MERGE_H

#include "base/base.h"

#include "utils/relcache.h"

/* For an insert that has made the list `length` pages long. Merges what it has time for. */
extern void merge_if_full(Relation index, uint64 length, uint64 limit);

/* Merges every row that is in the list now. */
extern void merge_all(Relation index);

#endif
