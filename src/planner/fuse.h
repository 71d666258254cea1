/* The planner's rewriting of nested set operators into one call. */
#ifndef PGBLOOM_PLANNER_FUSE_H
#define PGBLOOM_PLANNER_FUSE_H

/* Defines the switch. */
extern void fuse_init(void);

#endif
