/*
 * Keeps nested loops possible over a table of several parts. Where one part has an index for a
 * join's condition, the server gives that condition to a path of each other part. It cannot give it
 * to a custom path, so every part must keep a path without any, however dear.
 */
#ifndef PGBLOOM_SCAN_APPEND_H
#define PGBLOOM_SCAN_APPEND_H

#include "base/base.h"

#include "nodes/pathnodes.h"

/* Puts paths among those of a part, and drops none for its cost. */
extern void append_keep_paths(RelOptInfo *rel, List *paths);

/* For a part that has parts of its own: keeps an Append of their plain paths. */
extern void append_keep_plain(PlannerInfo *root, RelOptInfo *rel);

#endif
