/* Bitmap index scans: the executor's keys become a predicate, whose rows go into a TIDBitmap. */
#include "index/am.h"

#include "pgstat.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "index/piece.h"
#include "index/search.h"

#define TID_BATCH 1024

typedef struct ScanOpaque {
    IndexState *state;
    MemoryContext context; /* for one search */
    PieceRowsBuffer buffer;
} ScanOpaque;

IndexScanDesc am_begin_scan(Relation index, int nkeys, int norderbys)
{
    IndexScanDesc scan = RelationGetIndexScan(index, nkeys, norderbys);
    ScanOpaque *opaque = palloc(sizeof(ScanOpaque));

    opaque->state = index_state_create(index);
    opaque->context =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index scan", ALLOCSET_DEFAULT_SIZES);
    scan->opaque = opaque;
    return scan;
}

void am_rescan(IndexScanDesc scan, ScanKey keys, int nkeys, ScanKey orderbys, int norderbys)
{
    if (keys && scan->numberOfKeys > 0)
        memmove(scan->keyData, keys, scan->numberOfKeys * sizeof(ScanKeyData));
}

void am_end_scan(IndexScanDesc scan)
{
    ScanOpaque *opaque = scan->opaque;

    MemoryContextDelete(opaque->context);
    pfree(opaque->state);
    pfree(opaque);
}

/* Reads a key as ExecIndexBuildScanKeys fills it in. */
static IndexPredicate *predicate_for_key(IndexState *state, ScanKey key)
{
    int column = key->sk_attno - 1;

    if (key->sk_flags & (SK_SEARCHNULL | SK_SEARCHNOTNULL))
        return predicate_null_test(column, (key->sk_flags & SK_SEARCHNULL) != 0);

    IndexComparison comparison = {
        .column = column,
        .strategy = key->sk_strategy,
        .type = OidIsValid(key->sk_subtype) ? key->sk_subtype : state->index->rd_opcintype[column],
        .quantifier = key->sk_flags & SK_SEARCHARRAY ? QUANTIFIER_ANY : QUANTIFIER_NONE};

    return predicate_comparison(state, &comparison, key->sk_argument,
                                (key->sk_flags & SK_ISNULL) != 0);
}

/* A lone term of sets needs no set operations, so its pieces are read once, whatever the table's
 * size. */
static int64 add_term(const IndexSearch *search, const IndexPredicate *term,
                      PieceRowsBuffer *buffer, TIDBitmap *bitmap)
{
    ItemPointerData tids[TID_BATCH];
    int64 total = 0;
    TermWalk walk;

    for (const PendingRow *row = search->pending; row < search->pending_end; row++) {
        row_to_tid(row->row, tids);
        tbm_add_tuples(bitmap, tids, 1, false);
        total++;
    }
    walk_begin(&walk, search->cursor, term, 0, InvalidBlockNumber);
    for (const IndexPiece *piece; (piece = walk_next(&walk)) != NULL;) {
        int count = piece_decode(piece, buffer).count;

        for (int done = 0; done < count; done += TID_BATCH) {
            int batch = Min(count - done, TID_BATCH);

            for (int i = 0; i < batch; i++)
                row_to_tid(buffer->rows[done + i], &tids[i]);
            tbm_add_tuples(bitmap, tids, batch, false);
        }
        total += count;
    }
    return total;
}

/* Adds the rows of a search that needs set operations. Returns their number. */
static int64 add_windows(IndexSearch *search, TIDBitmap *bitmap)
{
    ItemPointerData tids[ROWSET_BLOCK_WORDS * 64];
    int64 total = 0;

    while (search_next(search)) {
        for (BlockNumber block = search->from; block < search->to; block++) {
            const BlockRows *rows = &search->rows[block - search->from];

            if (!block_rows_empty(rows)) {
                int count = block_rows_list(rows, block, tids);

                tbm_add_tuples(bitmap, tids, count, false);
                total += count;
            }
        }
    }
    return total;
}

int64 am_get_bitmap(IndexScanDesc scan, TIDBitmap *bitmap)
{
    ScanOpaque *opaque = scan->opaque;
    MemoryContext caller = MemoryContextSwitchTo(opaque->context);
    IndexPredicate *predicate = predicate_constant(true);
    SearchOptions options = {.end = InvalidBlockNumber, .kilobytes = work_mem};

    pgstat_count_index_scan(scan->indexRelation);
    compat_count_search(scan);
    for (int i = 0; i < scan->numberOfKeys; i++)
        predicate_add(predicate, predicate_for_key(opaque->state, &scan->keyData[i]));

    IndexSearch *search = search_begin(opaque->state, predicate, options);
    const IndexPredicate *first = linitial(predicate->children);
    bool lone_term = list_length(predicate->children) == 1 && predicate->excluded == NIL &&
                     first->kind != PREDICATE_OR && first->packed == NULL;
    int64 total =
        lone_term ? add_term(search, first, &opaque->buffer, bitmap) : add_windows(search, bitmap);

    /* VACUUM changes the metapage, so this tells whether the snapshot has become too old. */
    page_read_meta(scan->indexRelation, scan->xs_snapshot);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(opaque->context);
    return total;
}
