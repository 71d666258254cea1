/* Giving freed memory back to the system. glibc keeps it, for the process to use again. */
#ifndef PGBLOOM_TRIM_H
#define PGBLOOM_TRIM_H

#include "base/base.h"

/* Counts bytes of stored values that a query has worked on, and so may have freed as much. */
extern void trim_note_use(Size bytes);

extern void trim_now(void);

/* Trims a moment from now, if much has been used and the connection is idle by then. */
extern void trim_when_idle(void);

#endif
