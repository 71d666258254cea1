/* The 64-bit integers that stand for a column's values, in the same order, one for each. */
#ifndef PGBLOOM_INDEX_INTEGER_H
#define PGBLOOM_INDEX_INTEGER_H

#include "base/base.h"

#include "utils/relcache.h"

typedef enum IntegerKind {
    INTEGER_NONE,    /* the type has no such integers */
    INTEGER_PLAIN,   /* the Datum, sign-extended: booleans, integers, dates, times, timestamps */
    INTEGER_DECIMAL, /* a numeric with `scale` digits after its point, times 10^scale */
    INTEGER_FLOAT,   /* a float's bits, rearranged: -0 and 0 differ, and so may two NaNs */
} IntegerKind;

typedef struct IntegerMapping {
    IntegerKind kind;
    int length; /* of the type, as in pg_type */
    int scale;
    /* The integers of ordinary values. Infinite times and NaNs lie outside. */
    int64 lowest;
    int64 highest;
} IntegerMapping;

/* The largest scale, and the most digits, of an INTEGER_DECIMAL. */
#define INTEGER_MAX_DIGITS 18

/* The scale is that of the column's type, or 0 if it has none. */
extern IntegerMapping integer_mapping(Relation index, int column);

/* Takes a detoasted value. Returns false if it has no integer, which only a numeric can lack. */
extern bool integer_from_datum(const IntegerMapping *mapping, Datum value, int64 *integer);

/* Makes a numeric in the current memory context. */
extern Datum integer_to_datum(const IntegerMapping *mapping, int64 integer);

/* The digits after the point of a detoasted numeric, or -1 if it is NaN or infinite. */
extern int integer_scale_of(Datum numeric);

#endif
