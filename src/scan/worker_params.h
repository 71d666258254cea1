/*
 * Lets parallel workers use a value that is stored in a temporary table. The server sends them a
 * parameter's TOAST pointer, which only the leader can follow, so the leader reads the value first.
 */
#ifndef PGBLOOM_SCAN_WORKER_PARAMS_H
#define PGBLOOM_SCAN_WORKER_PARAMS_H

extern void worker_params_init(void);

#endif
