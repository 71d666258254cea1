/* What the planner's hooks and estimators remember while one statement is planned. */
#ifndef PGBLOOM_PLANNER_PLANNING_H
#define PGBLOOM_PLANNER_PLANNING_H

#include "base/context.h"

#include "nodes/pathnodes.h"

/* Its lists must be allocated in root->planner_cxt, since the join search may use other memory. */
typedef struct Planning {
    PlannerGlobal *statement;
    List *hoisted_levels; /* once.c */
    List *hoisted_sets;
    Query *unhoisted;
    List *pruning_clauses; /* prune.c */
    List *guesses;         /* guess.c */
    List *joined_levels;   /* implied.c */
    List *implied_tests;
} Planning;

extern Planning *planning_of(PlannerInfo *root);

#endif
