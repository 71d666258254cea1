/* Inserting a row: it joins the pending list, and whoever fills the list merges it. */
#include "index/am.h"

#include "storage/predicate.h"

#include "index/pending.h"
#include "index/writer.h"

/* With the list at this many times its limit, inserts wait their turn to merge it. */
#define PENDING_OVERRUN 4

bool am_insert(Relation index, Datum *values, bool *isnull, ItemPointer tid, Relation heap,
               IndexUniqueCheck unique, bool unchanged, IndexInfo *info)
{
    Datum plain[INDEX_MAX_KEYS];

    value_prepare_row(index, tid, values, isnull, plain);

    IndexTuple tuple = index_form_tuple(RelationGetDescr(index), plain, isnull);

    tuple->t_tid = *tid;

    uint64 length = pending_append(index, tuple);
    uint64 limit = am_pending_limit(index);

    /* Not every caller resets its memory between rows. */
    pfree(tuple);
    value_free_row(index, values, plain);

    /* The server checked before the row was there, so a reader may have come in between. */
    CheckForSerializableConflictIn(index, NULL, InvalidBlockNumber);

    if (length > limit && writer_lock(index, length > PENDING_OVERRUN * limit)) {
        pending_merge(index, limit);
        writer_unlock(index);
    }
    return false;
}
