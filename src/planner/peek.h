/*
 * Looking at a set's value while a query is planned, for the sake of estimates alone. An error is
 * not raised, since the query may never need that value.
 */
#ifndef PGBLOOM_PLANNER_PEEK_H
#define PGBLOOM_PLANNER_PEEK_H

#include "base/base.h"

#include "nodes/pathnodes.h"

typedef struct PeekedRows {
    int count;
    double members; /* in all of their sets */
    Const *only;    /* the set, if there is one row and the set is small */
} PeekedRows;

/*
 * Reads a column of sets in the rows that pass their table's own conditions. False if that would
 * take long, or the user may not read every row.
 */
extern bool peek_column(PlannerInfo *root, Var *column, PeekedRows *rows);

/* As estimate_expression_value, which runs stable functions. */
extern Node *peek_expression(PlannerInfo *root, Node *expression);

/* Whether an expression has a parameter, a subquery or the like. It is a tree walker. */
extern bool peek_needs_executor(Node *node, void *unused);

/* The members of a bitmap, or the keys of a filter. It reads only headers. */
extern double peek_members(Datum set, Oid type);

#endif
