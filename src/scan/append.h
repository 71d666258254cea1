/*
 * Keeps nested loops possible over a table with children. Where one child has an index for a join's
 * condition, the server gives that condition to a path of each other child. reparameterize_path
 * cannot give it to a custom path, so every child must keep a plain path, whatever it costs.
 */
#ifndef PGBLOOM_SCAN_APPEND_H
#define PGBLOOM_SCAN_APPEND_H

#include "base/base.h"

#include "nodes/pathnodes.h"

/* Puts paths among those of a child, and drops none for its cost. */
extern void append_keep_paths(RelOptInfo *rel, List *paths);

/* For a child that has children of its own: keeps an Append of their plain paths. */
extern void append_keep_plain(PlannerInfo *root, RelOptInfo *rel);

#endif
