/* Load-time set-up of the planner folder: its settings and hooks. */
#ifndef PGBLOOM_PLANNER_INIT_H
#define PGBLOOM_PLANNER_INIT_H

extern void planner_init(void);

#endif
