/* Adding rows to the tree: growing, cutting and making pieces. */
#ifndef PGBLOOM_INDEX_TREE_ADD_H
#define PGBLOOM_INDEX_TREE_ADD_H

#include "index/writer.h"

/* Adds sorted rows to a value's set; some may be there already. Ascending values are fastest. */
extern void tree_add_rows(TreeWriter *writer, const IndexPiece *key, const RowId *rows, int count);

#endif
