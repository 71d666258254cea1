/*
 * Reading the rows of a table whose key passes a test.
 *
 * The keys of a whole page are tested at once, and the rows that fail are struck from the heap
 * scan's list of that page's visible rows. So they never reach a slot or an expression, which is
 * most of the work of a sequential scan, and the cache misses of their tests overlap.
 */
#ifndef PGBLOOM_PLANNER_SIEVE_H
#define PGBLOOM_PLANNER_SIEVE_H

#include "base/base.h"

#include "nodes/execnodes.h"

#include "bloomfilter/key.h"

/* Each key is a value and a null flag for each of its columns. It runs in per-tuple memory. */
typedef void (*KeyTest)(ScanState *node, const Datum *values, const bool *nulls, int count,
                        bool *passes);

typedef struct Sieve {
    ScanState *node; /* whose ss_currentScanDesc is read into its scan slot */
    int width;
    AttrNumber columns[MAX_ROW_FIELDS];
    bool is_row; /* otherwise the key is one column, and fails without a test if it is NULL */
    KeyTest test;
    bool may_go_back; /* then rows are tested one at a time, as are those that are not in a heap */
} Sieve;

/* Gives a custom scan of a table that table's kind of slot, and these conditions to check. */
extern void sieve_prepare_node(ScanState *node, List *conditions);

/* False at the end of the table. */
extern bool sieve_next(const Sieve *sieve);

extern bool sieve_passes(const Sieve *sieve, TupleTableSlot *slot);

#endif
