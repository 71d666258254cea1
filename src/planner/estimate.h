/* Row estimates. A selectivity is the share of all rows, NULLs included, that passes a test. */
#ifndef PGBLOOM_PLANNER_ESTIMATE_H
#define PGBLOOM_PLANNER_ESTIMATE_H

#include "planner/statistics.h"

/* The size of a bitmap expression. */
extern double estimate_members(PlannerInfo *root, Node *set);

/* The distinct values of a key, in all partitions if it has many; 0 if that is unknown. */
extern double estimate_distinct_keys(PlannerInfo *root, Node *key);

/* The size of the set that a key is tested against. */
extern double estimate_tested_members(PlannerInfo *root, Node *key, Node *set);

/* Opens an operand if it is a constant and not NULL; an id is opened as the set of it. */
extern bool estimate_open_constant(Bitmap *set, Node *node);

/* A column of sets against a known set (estimate_sets.c) */

typedef enum SetTest {
    SET_TEST_OVERLAPS,
    SET_TEST_CONTAINS,
    SET_TEST_CONTAINED_BY,
} SetTest;

extern Selectivity estimate_sets_selectivity(const SetStatistics *column, SetTest test,
                                             Bitmap *query);

/* A column of keys against a known set or filter (estimate_keys.c) */

extern Selectivity estimate_ids_selectivity(PlannerInfo *root, Node *id, Bitmap *set);

/* `probe` is the call of the operator, and `key_side` the position of the key in it. */
extern Selectivity estimate_keys_selectivity(PlannerInfo *root, OpExpr *probe, int key_side,
                                             Datum filter);

#endif
