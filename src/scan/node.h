/* What the scans' executor halves share. */
#ifndef PGBLOOM_SCAN_NODE_H
#define PGBLOOM_SCAN_NODE_H

#include "base/compat.h"

#include "executor/executor.h"
#include "nodes/extensible.h"

/* A zeroed state of `size` bytes, which starts with a CustomScanState. */
extern Node *scan_create_state(Size size, const CustomExecMethods *methods);

/*
 * Gives a scan of a table that table's kind of slot, and these conditions to check last. It drops
 * the expressions that ExecInitCustomScan made, so call it before making others.
 */
extern void scan_use_table_slot(ScanState *node, List *conditions);

/*
 * Call it when the node begins, even for EXPLAIN: a cached plan has no lock on the index, and an
 * index that is not open can be dropped under a cursor.
 */
extern Relation scan_open_index(const ScanState *node, Oid index);

extern void scan_explain_index(const ScanState *node, Relation index, List *conditions,
                               List *ancestors, ExplainState *explain);

/* A scan's bitmap or filter, which is evaluated at most once between two rescans. */
typedef struct ScanSet {
    ExprState *expression;
    ExprContext *context; /* its per-tuple memory holds the set, and all else that lasts as long */
    bool evaluated;
    NullableDatum datum; /* never an expanded value, nor in a table that may go away */
    FmgrInfo call_site;  /* for opening it */
} ScanSet;

extern void scan_set_init(ScanSet *set, Node *expression, ScanState *node);

/* Sets set->datum. */
extern void scan_set_evaluate(ScanSet *set);

/* Whether evaluating the set would take no time, and raise no error. */
extern bool scan_set_is_at_hand(const ScanSet *set);

/* Call it also after the last row, since every partition of a table has a set of its own. */
extern void scan_set_reset(ScanSet *set);

static inline MemoryContext scan_set_memory(const ScanSet *set)
{
    return set->context->ecxt_per_tuple_memory;
}

#endif
