/*
 * The first stages of the count scan: from its conditions to the visible rows of a window, and from
 * those to columns in batches. Parallel workers share the table's blocks here.
 */
#ifndef PGBLOOM_SCAN_COUNT_SOURCE_H
#define PGBLOOM_SCAN_COUNT_SOURCE_H

#include "index/column.h"
#include "index/condition.h"
#include "index/visible.h"

#include "port/atomics.h"

/* In memory that the processes of a parallel scan share. */
typedef struct CountShared {
    pg_atomic_uint64 next_block;
    pg_atomic_uint64 heap_blocks;
    int processes;
} CountShared;

static inline void source_init_shared(CountShared *shared, int processes)
{
    pg_atomic_init_u64(&shared->next_block, 0);
    pg_atomic_init_u64(&shared->heap_blocks, 0);
    shared->processes = processes;
}

/* A further condition, which some of the source's rows pass. */
typedef struct CountFilter {
    const List *program;
    ConditionEvaluator evaluator;
    IndexPredicate *predicate; /* NULL until a row is found, since its arguments may fail */
    BlockRows *rows;           /* those of the window that pass */
    uint32 allocated;
} CountFilter;

typedef struct CountSource {
    VisibleScan *scan;
    CountShared *shared; /* or NULL */
    BlockNumber end;
    bool has_claim;
    List *filters;
    uint64 window_rows;

    ColumnRows rows; /* the batch */
    Bitmapset *columns;
    ColumnReader *readers[INDEX_MAX_KEYS];
    const ColumnBatch *batches[INDEX_MAX_KEYS];
} CountSource;

/* It takes half of work_mem apart from dictionaries, and lives in the current memory context. */
extern CountSource *source_begin(Relation heap, IndexState *state, Snapshot snapshot,
                                 IndexPredicate *predicate, List *filters, Bitmapset *columns,
                                 CountShared *shared);

/* Moves to the next window that has rows. Returns false at the end. */
extern bool source_next_window(CountSource *source);

/* Says that no more batches are wanted from this window. */
static inline void source_end_window(CountSource *source)
{
    source->window_rows = 0;
}

/* Moves to the next batch, in this window or a later one, and reads its columns. */
extern bool source_next_batch(CountSource *source);

/* Lists the places in the batch of the rows that pass a filter, and returns their number. */
extern int source_select(const CountSource *source, const CountFilter *filter, uint16 *places);

extern Size source_dictionary_bytes(const CountSource *source);

/* Frees the dictionaries, and so makes all codes meaningless. */
extern void source_forget_codes(CountSource *source);

#endif
