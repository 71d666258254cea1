/*
 * The set scan: a custom scan that reads a whole table for the rows of `key <@ set`, where the set
 * is a bitmap or a Bloom filter. It evaluates each set once, and tests a page at a time
 * (page_filter.h). Its plan's conditions are those of a sequential scan, and its custom_private is
 * the positions of the tests among them.
 */
#ifndef PGBLOOM_SCAN_SET_SET_SCAN_H
#define PGBLOOM_SCAN_SET_SET_SCAN_H

#include "scan/page_filter.h"
#include "scan/paths.h"

#define SET_SCAN_NAME "Set Scan"

extern const CustomScanMethods set_scan_methods;

static inline bool set_scan_is_plan(const Plan *plan)
{
    return IsA(plan, CustomScan) && ((const CustomScan *)plan)->methods == &set_scan_methods;
}

extern PageFilter *set_scan_page_filter(PlanState *node);

/* `clauses` are the table's own and those of `parameters`, which is NULL if it needs no other. */
extern void set_scan_add_paths(PlannerInfo *root, RelOptInfo *rel, ParamPathInfo *parameters,
                               List *clauses);

#endif
