/*
 * Bloom filters of a packed column's values, one for each segment of the table, so that a look-up
 * of a few values reads only some segments. A filter is kept in the tree as the set of its bits.
 */
#ifndef PGBLOOM_INDEX_VALUE_FILTER_H
#define PGBLOOM_INDEX_VALUE_FILTER_H

#include "index/writer.h"

/* The rows that a filter is sized for. */
#define FILTER_SEGMENT_ROWS 65536

/* More values than this pass too many filters for those to be worth reading. */
#define FILTER_MAX_VALUES 32

/* Adds the values of sorted rows. */
extern void value_filter_add(TreeWriter *writer, int column, ColumnForm form, const RowId *rows,
                             const int64 *values, int count);

/*
 * The first block from `from` on whose segment may have one of the values, or InvalidBlockNumber.
 * Sets *end to the end of that segment.
 */
extern BlockNumber value_filter_next(IndexState *state, int column, ColumnForm form,
                                     const int64 *values, int count, BlockNumber from,
                                     BlockNumber *end);

/* Whether the filters have all the values of a packed piece. */
extern bool value_filter_has_all(IndexState *state, int column, ColumnForm form, PieceRows rows);

#endif
