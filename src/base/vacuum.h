/* The pause that cost-based VACUUM and ANALYZE take, which also looks for a cancel. */
#ifndef PGBLOOM_VACUUM_H
#define PGBLOOM_VACUUM_H

#include "base/base.h"

#include "commands/vacuum.h"

static inline void vacuum_pause(bool is_analyze)
{
#if PG_VERSION_NUM >= 180000
    vacuum_delay_point(is_analyze);
#else
    vacuum_delay_point();
#endif
}

#endif
