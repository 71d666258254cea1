/*
 * A search that keeps just the rows that a snapshot sees, and reads the table only where the
 * visibility map cannot vouch for a page. README.md shows why that is safe.
 */
#ifndef PGBLOOM_INDEX_VISIBLE_H
#define PGBLOOM_INDEX_VISIBLE_H

#include "index/search.h"

#include "utils/snapshot.h"

typedef struct VisibleScan {
    IndexSearch *search; /* its window holds the result */
    Relation heap;
    Snapshot snapshot;
    uint64 vacuums; /* the metapage's count, from before the next window is read */
    Buffer map;
    uint64 *doubtful; /* the window's blocks that need a check, as words of the map */
    uint32 allocated;
    int64 heap_blocks; /* read so far */
} VisibleScan;

/* Whether the table keeps its rows and its visibility map the way that this module reads them. */
extern bool visible_supports(Relation heap);

/* The scan lives in the current memory context. It sets options.end itself. */
extern VisibleScan *visible_begin(Relation heap, IndexState *state, Snapshot snapshot,
                                  IndexPredicate *predicate, SearchOptions options);
extern bool visible_next(VisibleScan *scan);

/* Drops the scan's pins. */
extern void visible_end(VisibleScan *scan);

#endif
