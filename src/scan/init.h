/* Load-time set-up of the scan folder: its settings and hooks. */
#ifndef PGBLOOM_SCAN_INIT_H
#define PGBLOOM_SCAN_INIT_H

extern void scan_init(void);

#endif
