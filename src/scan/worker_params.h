/*
 * Adjusts the parameters that go to parallel workers. For a value that is stored in a temporary
 * table, the server sends a TOAST pointer that only the leader can follow, so the leader reads the
 * value first. A hoisted set (planner/once.h) is not sent, so that it is worked out only on demand.
 */
#ifndef PGBLOOM_SCAN_WORKER_PARAMS_H
#define PGBLOOM_SCAN_WORKER_PARAMS_H

extern void worker_params_init(void);

#endif
