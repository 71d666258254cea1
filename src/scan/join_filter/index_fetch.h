/*
 * Gives a sequential or bitmap scan just the rows that a bitmap index finds for it. The scan still
 * checks its own conditions.
 */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_INDEX_FETCH_H
#define PGBLOOM_SCAN_JOIN_FILTER_INDEX_FETCH_H

#include "scan/count/source.h"

#include "nodes/execnodes.h"

typedef struct IndexFetch {
    ScanState *node;
    List *plan; /* a JOIN_TARGET_INDEX */
    Relation index;
    IndexState *state;
    List *arguments;
    MemoryContext context; /* for one scan */

    CountSource *source; /* NULL unless it is between its start and its last row */
    struct IndexFetchTableData *table;
    BlockNumber next_block;
    ItemPointerData tids[MaxHeapTuplesPerPage];
    int count;
    int next;
} IndexFetch;

/* Opens the index, until `owner` is shut down. */
extern IndexFetch *index_fetch_create(ScanState *node, List *plan, ExprContext *owner);

/* The scan's own conditions, in the current memory context. */
extern IndexPredicate *index_fetch_conditions(const IndexFetch *fetch);

/* The predicate must be in fetch->context. `shared` is NULL unless the scan is parallel. */
extern void index_fetch_start(IndexFetch *fetch, IndexPredicate *predicate, CountShared *shared);

/* Puts the next row in the scan's slot. False at the end. */
extern bool index_fetch_next(IndexFetch *fetch);

extern void index_fetch_stop(IndexFetch *fetch);

#endif
