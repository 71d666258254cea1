/* A set of integers that a column's values can be tested against. */
#ifndef PGBLOOM_INDEX_INTEGER_SET_H
#define PGBLOOM_INDEX_INTEGER_SET_H

#include "base/base.h"

/* A bitmap with at most this many members has them listed. */
#define INTEGER_SET_MAX_LISTED 4096

/* A bit for each integer from `least` to `greatest`. */
typedef struct IntegerBits {
    const uint64 *words;
    int64 least;
    int64 greatest;
} IntegerBits;

/* A caller with a set of its own puts this first in a larger struct. */
typedef struct IntegerSet {
    /* No member lies outside these. The set is empty if least > greatest. */
    int64 least;
    int64 greatest;
    /* Takes any integers. It may be called in a short-lived memory context. */
    void (*test)(struct IntegerSet *set, const int64 *values, int count, bool *found);
    /* All the members, if `words` is not NULL. A call of `test` may fill this in. */
    IntegerBits bits;
    /* Hears of the integers that were tested against `bits`, without `test`. It may be NULL. */
    void (*note_tests)(struct IntegerSet *set, int tested, int passed);
    /* The members, ascending, if there are few enough to look each one up; or else NULL. */
    const int64 *members;
    int nmembers;
} IntegerSet;

/* Lives in the current memory context, and needs the Datum for as long. */
extern IntegerSet *integer_set_of_bitmap(Datum bitmap);

#endif
