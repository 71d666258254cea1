/* The planner hooks that offer the scans, and the scans' switches. */
#ifndef PGBLOOM_SCAN_HOOKS_H
#define PGBLOOM_SCAN_HOOKS_H

extern void scan_hooks_init(void);

#endif
