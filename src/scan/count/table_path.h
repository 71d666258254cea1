/* The path and the plan of the count scan for one table. */
#ifndef PGBLOOM_SCAN_COUNT_TABLE_PATH_H
#define PGBLOOM_SCAN_COUNT_TABLE_PATH_H

#include "scan/count/count.h"

/* What a scan is to put out. */
typedef struct CountRequest {
    PathTarget *target;
    bool grouped;     /* otherwise it puts out each row */
    List *aggregates; /* the Aggrefs that the target's last columns stand for */
    List *kinds;      /* the AggregateKind of each */
    bool parallel_safe;
} CountRequest;

typedef struct CountPaths {
    Path *whole;   /* NULL if no index of the table can serve */
    Path *partial; /* the same for parallel workers, or NULL */
} CountPaths;

extern CountPaths count_table_paths(PlannerInfo *root, RelOptInfo *table,
                                    const CountRequest *request);

#endif
