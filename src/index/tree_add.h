/* Adding rows to the tree: growing, cutting and making pieces. */
#ifndef PGBLOOM_INDEX_TREE_ADD_H
#define PGBLOOM_INDEX_TREE_ADD_H

#include "index/writer.h"

/*
 * Adds rows to a value's set, or to a column's packed pieces; some may be there already. Ascending
 * keys are fastest.
 */
extern void tree_add_rows(TreeWriter *writer, const IndexPiece *key, PieceRows rows);

#endif
