/*
 * Splitting and joining tree pages. Each step changes the parent and both siblings in one WAL
 * record, so a crash never leaves one half done. Both calls leave the writer with no current leaf.
 */
#ifndef PGBLOOM_INDEX_SPLIT_H
#define PGBLOOM_INDEX_SPLIT_H

#include "index/writer.h"

/*
 * Takes one step towards more room in the current leaf: splits it, or a full page above it. The
 * room is for writer->piece as a new item at `rank`, or else for the item before that to grow.
 */
extern void split_leaf(TreeWriter *writer, int rank, bool new_piece);

/*
 * Stores the writer's leaf. Joins it to its left sibling if both are small, and likewise the pages
 * above it. Returns the number of pages freed.
 */
extern int split_join_leaf(TreeWriter *writer);

#endif
