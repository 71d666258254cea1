/*
 * A condition on the index's columns, with its constants known. A predicate is the set of rows for
 * which the condition is true, so it has two truth values and NULLs are dealt with as it is built.
 * Everything is allocated in the current memory context, and never freed piecemeal.
 */
#ifndef PGBLOOM_INDEX_PREDICATE_H
#define PGBLOOM_INDEX_PREDICATE_H

#include "index/integer_set.h"
#include "index/value.h"

#include "access/itup.h"

/* For IS NOT DISTINCT FROM and for "argument = ANY (column)", which are no operators. */
#define INDEX_NOT_DISTINCT_STRATEGY (INDEX_STRATEGIES + 1)
#define INDEX_ELEMENT_STRATEGY (INDEX_STRATEGIES + 2)

typedef enum PredicateKind {
    PREDICATE_AND,
    PREDICATE_OR,
    /* The rest are terms: each names some values of one column. */
    PREDICATE_VALUES,
    PREDICATE_RANGE,
    PREDICATE_MEMBER, /* the values of a range that are in a set */
    PREDICATE_NULL,
    PREDICATE_COLUMN, /* every value, and NULL */
} PredicateKind;

typedef enum PredicateQuantifier {
    QUANTIFIER_NONE,
    QUANTIFIER_ANY,
    QUANTIFIER_ALL,
} PredicateQuantifier;

/* "column OP argument", with the argument an array unless the quantifier is QUANTIFIER_NONE. */
typedef struct IndexComparison {
    int column;
    int strategy; /* below zero, the rows for which the opposite number's is false */
    Oid type;     /* the operator's right-hand type */
    PredicateQuantifier quantifier;
} IndexComparison;

typedef struct PredicateBound {
    int strategy;
    Datum value;
    ValueComparer *comparer;
} PredicateBound;

typedef struct IndexPredicate {
    PredicateKind kind;
    List *children; /* AND: none means all rows. OR: none means no row. */
    List *excluded; /* AND: predicates whose rows are taken out */
    int column;
    ValueComparer *comparer; /* VALUES: */
    Datum *values;           /* sorted and distinct */
    int nvalues;
    List *bounds;        /* RANGE, MEMBER */
    IntegerSet *members; /* MEMBER */

    /* Kept by a search. */
    BlockNumber next_block;     /* no row lies between its place and this block */
    BlockNumber next_set_block; /* the same for a term's rows that are not packed */
    struct PackedTerm *packed;
} IndexPredicate;

extern IndexPredicate *predicate_create(PredicateKind kind, int column);

/* Adds a child to an AND or an OR, merging what can be merged. */
extern void predicate_add(IndexPredicate *parent, IndexPredicate *child);

extern IndexPredicate *predicate_constant(bool truth);
extern bool predicate_is_constant(const IndexPredicate *predicate, bool truth);
/* All other rows, those where the condition is NULL included. */
extern IndexPredicate *predicate_complement(IndexPredicate *predicate);

/* The rows for which "column IS NULL" has this truth value. */
extern IndexPredicate *predicate_null_test(int column, bool truth);

/* Makes it the comparison that is true where it was false. */
extern void predicate_negate(IndexComparison *comparison);

/* The rows whose value is in a set. The column's integers must be of the kind INTEGER_PLAIN. */
extern IndexPredicate *predicate_members(IndexState *state, int column, IntegerSet *set);

/* The rows for which a comparison is true. */
extern IndexPredicate *predicate_comparison(IndexState *state, const IndexComparison *comparison,
                                            Datum argument, bool isnull);

extern bool predicate_bound_holds(const PredicateBound *bound, Datum value);

/* Whether a value is in a MEMBER term's set. */
extern bool predicate_has_member(const IndexPredicate *term, Datum value);

/* Whether a row of the pending list passes. */
extern bool predicate_matches(IndexState *state, const IndexPredicate *predicate, IndexTuple tuple);

#endif
