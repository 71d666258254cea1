/* One pass over a table, for the rows whose id is in a set. */
#ifndef PGBLOOM_PLANNER_LOOKUP_TABLE_H
#define PGBLOOM_PLANNER_LOOKUP_TABLE_H

#include "bitmap/bitmap.h"

#include "access/relscan.h"
#include "executor/tuptable.h"

/* Set the first three fields and zero the rest. It can be started many times. */
typedef struct TablePass {
    Relation table;
    Snapshot snapshot;
    AttrNumber attribute;

    int64 started;
    TableScanDesc scan;
    Bitmap set;
    int64 first;
    uint64 *bits; /* the members from bits_from on, unpacked */
    int64 bits_from;
    uint64 bit_count;
} TablePass;

/*
 * Starts a pass for the members from `first` on. Few ids should lie beyond `likely_last`. It takes
 * at most work_mem, in `context`, which must last as long as the pass, and so must the set.
 */
extern void table_pass_start(TablePass *pass, Bitmap *set, int64 first, int64 likely_last,
                             MemoryContext context);
extern bool table_pass_next(TablePass *pass, TupleTableSlot *slot);
extern void table_pass_close(TablePass *pass);

/* What a pass would take, in the units of lookup.h. */
extern double table_pass_work(const TablePass *pass);

#endif
