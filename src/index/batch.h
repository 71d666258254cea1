/*
 * Gathers rows in memory under each of their values, and hands them out in the tree's order. Both
 * a build and a merge of the pending list go through one. It lives in the current memory context.
 */
#ifndef PGBLOOM_INDEX_BATCH_H
#define PGBLOOM_INDEX_BATCH_H

#include "index/writer.h"

typedef struct RowBatch RowBatch;

/* One value's rows: the first, then the signed step to each of the others as a varint. */
typedef struct BatchRows {
    RowId first;
    uint8 *steps;
    uint32 size;
} BatchRows;

typedef void (*BatchReceiver)(void *argument, const IndexPiece *key, const BatchRows *rows);

/* Needs the writer's lock for as long as it is in use. */
extern RowBatch *batch_create(IndexState *state, bool logged);

/* Copies the values, and refuses a row that the index cannot hold. */
extern void batch_add(RowBatch *batch, ItemPointer tid, const Datum *values, const bool *isnull);

/* Whether more rows could take the batch past maintenance_work_mem. */
extern bool batch_is_full(const RowBatch *batch);

/* About how many leaves a drain would rewrite for just one row, which no larger batch saves. */
extern uint64 batch_lone_writes(const RowBatch *batch);

/* Passes every set to the receiver in order, adds what is packed to the tree, and ends empty. */
extern void batch_drain(RowBatch *batch, BatchReceiver receiver, void *argument);

/* The receiver that adds rows to the tree. Its argument is the batch. */
extern void batch_write(void *argument, const IndexPiece *key, const BatchRows *rows);

/* Stores the last of what has been added to the tree. */
extern void batch_flush(RowBatch *batch);

#endif
