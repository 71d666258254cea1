/*
 * A condition on the index's columns, with its constants known. A filter is the set of rows for
 * which the condition is true, so it has two truth values and NULLs are settled as it is built.
 * Everything is allocated in the current memory context, and never freed piecemeal.
 */
#ifndef PGBLOOM_INDEX_FILTER_H
#define PGBLOOM_INDEX_FILTER_H

#include "index/order.h"

#include "access/itup.h"

/* For IS NOT DISTINCT FROM, which is no operator. */
#define NOT_DISTINCT_STRATEGY (INDEX_STRATEGIES + 1)

typedef enum FilterKind {
    FILTER_AND,
    FILTER_OR,
    /* The rest are terms: each names some values of one column. */
    FILTER_VALUES,
    FILTER_RANGE,
    FILTER_NULL,
    FILTER_COLUMN, /* every value, and NULL */
} FilterKind;

typedef enum Quantifier {
    ONE_VALUE,
    ANY_ELEMENT,
    ALL_ELEMENTS,
} Quantifier;

/* "column OP argument", with the argument an array unless the quantifier is ONE_VALUE. */
typedef struct Comparison {
    int column;
    int strategy;
    Oid type; /* the operator's right-hand type */
    Quantifier quantifier;
} Comparison;

typedef struct Bound {
    int strategy;
    Datum value;
    Comparer *comparer;
} Bound;

typedef struct RowFilter {
    FilterKind kind;
    List *children; /* AND: none means all rows. OR: none means no row. */
    List *excluded; /* AND: filters whose rows are taken out */
    int column;
    Comparer *comparer; /* VALUES: */
    Datum *values;      /* sorted and distinct */
    int nvalues;
    List *bounds;           /* RANGE */
    BlockNumber next_block; /* kept by a search: no row lies between its place and this block */
} RowFilter;

extern RowFilter *rowfilter_create(FilterKind kind, int column);

/* Adds a child to an AND or an OR, merging what can be merged. */
extern void rowfilter_add(RowFilter *parent, RowFilter *child);

extern RowFilter *rowfilter_constant(bool truth);
extern bool rowfilter_is_constant(const RowFilter *filter, bool truth);
extern RowFilter *rowfilter_complement(RowFilter *filter);

/* The rows for which "column IS NULL" has this truth value. */
extern RowFilter *rowfilter_null_test(int column, bool truth);

/* The rows for which a comparison is true. */
extern RowFilter *rowfilter_comparison(IndexState *state, const Comparison *comparison,
                                       Datum argument, bool isnull);

extern bool rowfilter_bound_holds(const Bound *bound, Datum value);

/* Whether a row of the pending list passes. */
extern bool rowfilter_matches(IndexState *state, const RowFilter *filter, IndexTuple tuple);

#endif
