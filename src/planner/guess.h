/* What the planner can know of a set that is not a constant. */
#ifndef PGBLOOM_PLANNER_GUESS_H
#define PGBLOOM_PLANNER_GUESS_H

#include "base/base.h"

#include "nodes/pathnodes.h"

typedef struct SetGuess {
    Const *value;   /* what the set would be now, or NULL */
    double members; /* or a filter's keys; negative if unknown */
} SetGuess;

/* For a bitmap or a filter. `may_run` lets it run a stable function, once for the statement. */
extern SetGuess guess_set(PlannerInfo *root, Node *set, bool may_run);

/* The aggregate, such as bitmap_agg, that makes a subquery's set from keys; or NULL. */
extern Aggref *guess_key_aggregate(const PlannerInfo *subquery);

#endif
