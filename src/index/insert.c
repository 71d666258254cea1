/* Inserting a row: it joins the pending list, and whoever fills the list merges it. */
#include "index/am.h"

#include "storage/predicate.h"

#include "index/merge.h"
#include "index/pending.h"

bool am_insert(Relation index, Datum *values, bool *isnull, ItemPointer tid, Relation heap,
               IndexUniqueCheck unique, bool unchanged, IndexInfo *info)
{
    const IndexOptions *options = (const IndexOptions *)index->rd_options;
    int limit = options ? options->pending_limit : INDEX_DEFAULT_PENDING_LIMIT;
    Datum plain[INDEX_MAX_KEYS];

    value_prepare_row(index, tid, values, isnull, plain);

    IndexTuple tuple = index_form_tuple(RelationGetDescr(index), plain, isnull);

    tuple->t_tid = *tid;

    uint64 length = pending_append(index, tuple);

    /* Not every caller resets its memory between rows. */
    pfree(tuple);
    value_free_row(index, values, plain);

    /* The server checked before the row was there, so a reader may have come in between. */
    CheckForSerializableConflictIn(index, NULL, InvalidBlockNumber);

    merge_if_full(index, length, limit / (BLCKSZ / 1024));
    return false;
}
