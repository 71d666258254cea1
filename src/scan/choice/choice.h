/*
 * The set choice: a custom scan with two plans for one table, which runs one of them once it sees
 * the set. A small set gets a look-up, sorted if need be. A large one gets the rival: a scan of
 * another index, which is selective or has the order that a LIMIT needs.
 *
 * Its custom_exprs is the set, and its custom_private the most members that get the look-up.
 */
#ifndef PGBLOOM_SCAN_CHOICE_CHOICE_H
#define PGBLOOM_SCAN_CHOICE_CHOICE_H

#include "scan/lookup/lookup.h"

#define CHOICE_NAME "Set Choice"

extern const CustomScanMethods choice_scan_methods;

/* Copies of a table's index paths, which add_path cannot free. */
extern List *choice_rivals(const RelOptInfo *rel);

extern void choice_add_paths(PlannerInfo *root, RelOptInfo *rel, const LookupOffer *lookup,
                             List *rivals);

#endif
