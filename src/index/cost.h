/* Estimates what reading the index costs, for both bitmap scans and counts. */
#ifndef PGBLOOM_INDEX_COST_H
#define PGBLOOM_INDEX_COST_H

#include "base/base.h"

#include "nodes/pathnodes.h"

typedef enum CostTermShape {
    COST_TERM_VALUES,     /* =, IN, IS NULL: reads the rows that it selects */
    COST_TERM_RANGE,      /* the same, and merges with other ranges on its column */
    COST_TERM_COMPLEMENT, /* <>, NOT IN, IS NOT NULL: reads the rows that it rejects */
    COST_TERM_MEMBER,     /* <@ and its negation: tests every value, unless the set is small */
} CostTermShape;

typedef struct CostTerm {
    int column;
    CostTermShape shape;
    Node *clause;
} CostTerm;

/* What one search reads. Start it zeroed, with root and index set. */
typedef struct IndexReadEstimate {
    PlannerInfo *root;
    IndexOptInfo *index;
    double terms;
    double seeks;
    double values;       /* each is visited once for every window */
    double range_values; /* the most that ranges may have to pass over in each further window */
    double pages;
    double rows;       /* those stored as lists, which are read one by one */
    double operations; /* on packed pieces */
} IndexReadEstimate;

extern CostTermShape cost_term_shape(int strategy);

/* Adds the CostTerms of one AND. An empty list reads the set of all rows. */
extern void cost_add_terms(IndexReadEstimate *estimate, List *terms);

/* Adds what column_read takes, besides the work for each row. Returns its number of distinct
 * values. */
extern double cost_add_column(IndexReadEstimate *estimate, int column);

/*
 * The cost of one of `loops` searches, the pending list included, for all of its processes
 * together. Its windows have `kilobytes` of memory, which is 0 if it needs none.
 */
extern Cost cost_of_search(const IndexReadEstimate *estimate, int kilobytes, int workers,
                           double loops);

#endif
