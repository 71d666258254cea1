/*
 * Combining many palloc'd values at a cost of n log n: a List of them, each under half the weight
 * of the one before it. A value is merged with those that are not much heavier as it is added.
 */
#ifndef PGBLOOM_PILE_H
#define PGBLOOM_PILE_H

#include "base/base.h"

#include "nodes/pg_list.h"

typedef struct PileMethods {
    int64 (*weigh)(const void *value);
    void *(*merge)(void *owner, const void *earlier, const void *later); /* gives a new value */
} PileMethods;

/* Takes the value over. */
extern void pile_add(List **pile, const PileMethods *methods, void *owner, void *value);

/* Merges all the values into one. */
extern void pile_collapse(List **pile, const PileMethods *methods, void *owner);

/* Removes the last value, and returns it. */
extern void *pile_take(List **pile);

#endif
