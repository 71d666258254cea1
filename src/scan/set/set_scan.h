/*
 * The set scan: a custom scan that reads a whole table for the rows of `key <@ set`, where the set
 * is a bitmap or a Bloom filter. It works the set out once, and tests a page at a time
 * (page_filter.h). Its plan's conditions are those of a sequential scan, and its custom_private is
 * the test's position among them.
 *
 *     set_path.c  where the planner may use it, and at what cost
 *     set_scan.c  the executor node
 */
#ifndef PGBLOOM_SCAN_SET_SET_SCAN_H
#define PGBLOOM_SCAN_SET_SET_SCAN_H

#include "scan/paths.h"

#include "nodes/extensible.h"

#define SET_SCAN_NAME "Set Scan"

extern const CustomScanMethods set_scan_methods;

/* The expressions that a key is made of: its fields if it is a ROW(...), or else itself. */
extern List *key_parts(Node *key, bool *is_row);

/* Such a key can be dear to read, so it is not tested for a row that another condition spares. */
extern bool key_has_any_length(Node *key);

/* `clauses` are the table's own and those of `parameters`, which is NULL if it needs no other. */
extern void set_scan_add_paths(PlannerInfo *root, RelOptInfo *rel, ParamPathInfo *parameters,
                               List *clauses);

#endif
