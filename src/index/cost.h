/* Estimates what reading the index costs, for both bitmap scans and counts. */
#ifndef PGBLOOM_INDEX_COST_H
#define PGBLOOM_INDEX_COST_H

#include "base/base.h"

#include "nodes/pathnodes.h"

typedef enum TermShape {
    TERM_VALUES,     /* =, IN, IS NULL: reads the rows that it selects */
    TERM_RANGE,      /* the same, and merges with other ranges on its column */
    TERM_COMPLEMENT, /* <>, NOT IN, IS NOT NULL: reads the rows that it rejects */
} TermShape;

typedef struct CostTerm {
    int column;
    TermShape shape;
    Node *clause;
} CostTerm;

/* What one search reads. Start it zeroed, with root and index set. */
typedef struct ReadEstimate {
    PlannerInfo *root;
    IndexOptInfo *index;
    double terms;
    double seeks;
    double values; /* each is visited once for every window */
    double pages;
    double rows; /* those stored as lists, which are read one by one */
} ReadEstimate;

extern TermShape cost_term_shape(int strategy);

/* Adds the CostTerms of one AND. An empty list reads the set of all rows. */
extern void estimate_add_terms(ReadEstimate *estimate, List *terms);

/* Adds a read of a whole column. Returns its number of distinct values. */
extern double estimate_add_column(ReadEstimate *estimate, int column);

/* The cost of one of `loops` searches, the pending list included. */
extern Cost estimate_cost(const ReadEstimate *estimate, bool in_windows, double loops);

#endif
