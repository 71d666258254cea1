#include "base/base.h"

#include "utils/guc.h"

#include "base/cache.h"
#include "base/cpu.h"
#include "base/croaring.h"
#include "index/init.h"
#include "planner/init.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void _PG_init(void)
{
    croaring_init();
    cpu_init();
    cache_init();
    planner_init();
    index_init();
    MarkGUCPrefixReserved("pgbloom");
}
