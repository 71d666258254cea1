#include "base/base.h"

#include "utils/guc.h"

#include "base/cache.h"
#include "base/cpu.h"
#include "base/croaring.h"
#include "index/init.h"
#include "planner/fuse.h"
#include "planner/hooks.h"
#include "planner/set_join/set_join.h"
#include "scan/hooks.h"
#include "scan/join_filter/join_filter.h"
#include "scan/worker_params.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void _PG_init(void)
{
    static void (*const steps[])(void) = {croaring_init,
                                          cpu_init,
                                          cache_init,
                                          fuse_init,
                                          planner_hooks_init,
                                          scan_hooks_init,
                                          worker_params_init,
                                          join_filter_planner_init,
                                          join_filter_executor_init,
                                          set_join_init,
                                          index_init};
    static Size done = 0;

    /* After an error, such as running out of memory, the server calls this again. */
    for (; done < lengthof(steps); done++)
        steps[done]();
    MarkGUCPrefixReserved("pgbloom");
}
