/*
 * Combining many palloc'd values at a cost of n log n: a List of them, each under half the weight
 * of the one before it. A value is merged with those that are not much heavier as it is added.
 */
#ifndef PGBLOOM_MERGE_STACK_H
#define PGBLOOM_MERGE_STACK_H

#include "base/base.h"

#include "nodes/pg_list.h"

typedef struct MergeStackMethods {
    int64 (*weigh)(const void *value);
    void *(*merge)(void *owner, const void *earlier, const void *later); /* gives a new value */
} MergeStackMethods;

/* Takes the value over. */
extern void merge_stack_push(List **stack, const MergeStackMethods *methods, void *owner,
                             void *value);

/* Merges all the values into one. */
extern void merge_stack_collapse(List **stack, const MergeStackMethods *methods, void *owner);

/* Removes the last value, and returns it. */
extern void *merge_stack_pop(List **stack);

#endif
