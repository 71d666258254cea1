/*
 * A connection's memory of table pages that are settled: every transaction that wrote to them had
 * ended before some snapshot was taken. All later snapshots see the same rows there, for as long as
 * the page keeps its LSN. README.md shows why that is safe.
 */
#ifndef PGBLOOM_INDEX_SETTLED_H
#define PGBLOOM_INDEX_SETTLED_H

#include "index/rowset.h"

#include "storage/bufmgr.h"
#include "utils/snapshot.h"

/* Pages are remembered in runs of this many, which start at its multiples. */
#define SETTLED_RUN_BLOCKS 32

typedef struct SettledPage {
    XLogRecPtr lsn;       /* when the page was last read */
    Buffer buffer;        /* where it was then, or InvalidBuffer */
    TransactionId newest; /* of its writers; InvalidTransactionId unless `visible` is known */
    BlockRows visible;    /* the roots of the HOT chains that have a visible version */
} SettledPage;

/*
 * The entries of the run that holds a block, valid until the next call. NULL if the table's LSNs do
 * not tell of its changes, or the memory is full.
 */
extern SettledPage *settled_run(Relation heap, BlockNumber block);

/* Starts to fetch what settled_read_buffer and settled_rows will look at. */
extern void settled_prefetch(const SettledPage *entry);

/* As ReadBuffer, but it first looks where the page was before. */
extern Buffer settled_read_buffer(const SettledPage *entry, Relation heap, BlockNumber block);

/* The rows that a snapshot sees on a locked page, or NULL if the entry cannot tell. */
extern const BlockRows *settled_rows(const SettledPage *entry, Buffer buffer, Snapshot snapshot);

/*
 * Notes that a locked page was read for this many rows. If it is settled, and reading all of it is
 * likely to pay, settled_rows knows it from now on.
 */
extern void settled_learn(SettledPage *entry, Relation heap, Buffer buffer, Snapshot snapshot,
                          int rows);

#endif
