/* The planner hooks that rewrite a query's sets and correct its estimates. */
#ifndef PGBLOOM_PLANNER_HOOKS_H
#define PGBLOOM_PLANNER_HOOKS_H

extern void planner_hooks_init(void);

#endif
