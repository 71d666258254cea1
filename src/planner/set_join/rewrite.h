/* Finds the joins of a statement that only filter, and turns them into tests against sets. */
#ifndef PGBLOOM_PLANNER_SET_JOIN_REWRITE_H
#define PGBLOOM_PLANNER_SET_JOIN_REWRITE_H

#include "base/base.h"

#include "nodes/parsenodes.h"

/* Changes the statement in place, at every level. Returns whether it found any such join. */
extern bool set_join_rewrite(Query *statement);

#endif
