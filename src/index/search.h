/*
 * Finds the rows that pass a predicate, one window of the table's blocks after another. It finds
 * every such row that was in the index when it began, and it may find rows that are dead or were
 * added later; no snapshot taken before it began can see those.
 */
#ifndef PGBLOOM_INDEX_SEARCH_H
#define PGBLOOM_INDEX_SEARCH_H

#include "index/rowset.h"
#include "index/walk.h"

typedef struct PendingRow {
    RowId row;
    bool matches;
    IndexTuple tuple; /* if it matches and tuples are kept */
} PendingRow;

typedef struct IndexSearch {
    /* The window: rows[0] is for the block `from`. */
    BlockNumber from;
    BlockNumber to;
    BlockRows *rows;
    PendingRow *pending; /* those that lie in the window, ascending */
    int npending;

    IndexState *state;
    IndexPredicate *predicate;
    TreeCursor *cursor;
    MemoryContext context;
    BlockNumber end;
    const PendingRow *pending_end;
    BlockRows **sets; /* the result, then scratch space for each level of the predicate */
    int nsets;
    uint32 allocated; /* blocks in each set */
    uint32 window;    /* blocks in the next window */
    uint32 max_window;
    ColumnForm forms[INDEX_MAX_KEYS];
    int kilobytes;
    uint64 seek_work; /* spent on finding pieces in this window, as opposed to reading them */
    uint64 column_passes;
} IndexSearch;

typedef struct SearchOptions {
    BlockNumber end; /* rows from this block on are left out */
    int kilobytes;   /* for the sets */
    bool keep_tuples;
} SearchOptions;

/* Reads the pending list. The search lives in the current memory context, and owns the predicate.
 */
extern IndexSearch *search_begin(IndexState *state, IndexPredicate *predicate,
                                 SearchOptions options);

/* Moves to the next window that may have rows. Returns false at the end. */
extern bool search_next(IndexSearch *search);

/*
 * Makes the windows to come cover the blocks [from, end), for one of several processes that share
 * a table. It only moves forward: `from` is not before the last window's end.
 */
extern void search_limit(IndexSearch *search, BlockNumber from, BlockNumber end);

/* Readies a further predicate for search_filter. The search owns it. */
extern void search_add_filter(IndexSearch *search, IndexPredicate *filter);

/*
 * Writes those of the window's rows that also pass the filter to `result`, which has a BlockRows
 * for each of its blocks. The search must keep tuples.
 */
extern void search_filter(IndexSearch *search, IndexPredicate *filter, BlockRows *result);

/* The window's first pending row that is not before this block, or the end of those. */
extern const PendingRow *search_pending_from(const IndexSearch *search, BlockNumber block);

/*
 * If the window has this pending row, takes it out and returns true. Whoever reads a pending row's
 * values from its tuple does so, or it could find the row again in the tree.
 */
extern bool search_take_pending(const IndexSearch *search, const PendingRow *row);

/* Reports a finished walk over the window, so that windows grow if walks are costly. */
extern void search_note_walk(IndexSearch *search, const TermWalk *walk);

/* The most blocks that a window can have with this much memory. */
extern uint32 search_max_window(int kilobytes, int nsets);

#endif
