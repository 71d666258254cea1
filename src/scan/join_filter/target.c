#include "scan/join_filter/target.h"

#include "access/tableam.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "base/context.h"
#include "scan/join_filter/index_target.h"
#include "scan/page_rows.h"
#include "scan/partition.h"
#include "scan/set/set_scan.h"

/* The share of rows that a test must drop to pay, by what it costs beside the work that it saves.
 */
#define MIN_SHARE_BY_PAGES 0.15
#define MIN_SHARE_BY_ROWS 0.4
#define MIN_SHARE_OF_HASH 0.55
#define MIN_SHARE_OF_EXPRESSION 0.95

/* A PlanState has no room for a pointer of ours, so the running targets are listed by node. */
typedef struct Listing {
    PlanState *node;
    JoinTarget *target;
    char status;
} Listing;

#define SH_PREFIX listings
#define SH_ELEMENT_TYPE Listing
#define SH_KEY_TYPE PlanState *
#define SH_KEY node
#define SH_HASH_KEY(table, key) murmurhash32((uint32)(uintptr_t)(key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static listings_hash *listings;
static JoinTarget *last_target;

static inline JoinTarget *target_of(PlanState *node)
{
    if (unlikely(last_target == NULL || last_target->node != node))
        last_target = listings_lookup(listings, node)->target;
    return last_target;
}

/* Returns whether the trial is complete. */
static inline bool count_rows(JoinTest *test, int tested, int dropped)
{
    test->filter->counts.tested += tested;
    test->filter->counts.dropped += dropped;
    test->dropped += dropped;
    return (test->tested += tested) >= JOIN_TRIAL_ROWS;
}

static inline bool is_due(const JoinTarget *target, JoinTest *test)
{
    return test->rests_until <= target->rows && join_filter_is_ready(test->filter);
}

static pg_noinline void test_page_rows(JoinTest *test, PageRows *rows)
{
    Datum values[MaxHeapTuplesPerPage];
    bool nulls[MaxHeapTuplesPerPage];
    uint64 words[MaxHeapTuplesPerPage];
    bool passes[MaxHeapTuplesPerPage];
    bool has_null[MaxHeapTuplesPerPage];
    bool any_null = false;
    int count = rows->count;

    if (test->key.width <= 0)
        pg_unreachable();
    for (int i = 0; i < test->key.width; i++) {
        if (page_rows_read(rows, list_nth_int(test->columns, i), 1, values, nulls)) {
            for (int j = 0; j < count; j++)
                has_null[j] = nulls[j] || (any_null && has_null[j]);
            any_null = true;
        }
        join_key_fold(&test->key, i, values, nulls, count, words);
    }
    join_keys_test(&test->filter->keys, words, count, passes);
    for (int j = 0; any_null && j < count; j++)
        passes[j] &= !has_null[j];
    page_rows_keep(rows, passes);
}

static pg_noinline void narrow_page(ScanState *node, PageRows *rows)
{
    JoinTarget *target = target_of(&node->ps);
    MemoryContext caller = MemoryContextSwitchTo(target->context->ecxt_per_tuple_memory);
    bool needs_review = false;
    ListCell *cell;
    int visible = rows->count;

    foreach (cell, target->tests) {
        JoinTest *test = lfirst(cell);
        int before = rows->count;

        if (test->by_pages && before > 0 && is_due(target, test)) {
            test_page_rows(test, rows);
            needs_review |= count_rows(test, before, before - rows->count);
        }
    }
    MemoryContextSwitchTo(caller);
    ResetExprContext(target->context);
    target->rows += visible;
    if (needs_review)
        join_target_review(target);
}

/* For a scan that has just returned the first row of a page. Says whether that row passes. */
static pg_noinline bool test_page(ScanState *node, TableScanDesc scan)
{
    PageRows rows;

    page_rows_open(&rows, scan);
    narrow_page(node, &rows);
    return page_rows_close(&rows);
}

/* Stands in for SeqNext, which it must follow, once that has begun the scan. */
static TupleTableSlot *next_table_row(ScanState *node)
{
    TableScanDesc scan = node->ss_currentScanDesc;

    while (table_scan_getnextslot(scan, ForwardScanDirection, node->ss_ScanTupleSlot)) {
        if (!page_rows_are_new(scan) || test_page(node, scan))
            return node->ss_ScanTupleSlot;
    }
    return NULL;
}

static bool row_passes(JoinTarget *target, TupleTableSlot *row)
{
    bool passes = true;
    bool needs_review = false;
    ListCell *cell;

    foreach (cell, target->tests) {
        JoinTest *test = lfirst(cell);
        uint64 word;

        if (passes && (!test->by_pages || target->fetches) && is_due(target, test)) {
            passes = join_key_of_row(&test->key, row, target->context, &word);
            if (passes)
                join_keys_test(&test->filter->keys, &word, 1, &passes);
            needs_review |= count_rows(test, 1, !passes);
        }
    }
    target->rows++;
    if (needs_review)
        join_target_review(target);
    return passes;
}

static bool may_be_key(void *source, Datum value)
{
    JoinTest *test = source;
    bool is_null = false;
    bool passes;
    uint64 word;

    join_key_fold(&test->key, 0, &value, &is_null, 1, &word);
    join_keys_test(&test->filter->keys, &word, 1, &passes);
    return passes;
}

static bool next_key(void *source, int64 from, int64 *next)
{
    return join_keys_next(&((JoinTest *)source)->filter->keys, from, next);
}

static bool is_excluded_partition(JoinTarget *target)
{
    ListCell *cell;

    foreach (cell, target->tests) {
        JoinTest *test = lfirst(cell);
        JoinFilter *filter = test->filter;

        if (list_length(test->columns) != 1 || !join_filter_is_ready(filter))
            continue;
        if (test->checked_build != filter->builds) {
            PartitionKeys keys = {test,
                                  linitial_oid(join_filter_private(filter, JOIN_FILTER_OPERATORS)),
                                  test->key.columns[0].collation, may_be_key,
                                  filter->keys.of_integers ? next_key : NULL};

            test->checked_build = filter->builds;
            test->excludes_partition =
                partition_excludes(((ScanState *)target->node)->ss_currentRelation,
                                   linitial_int(test->columns), &keys, target->context);
            filter->counts.skipped_partitions += test->excludes_partition;
        }
        if (test->excludes_partition)
            return true;
    }
    return false;
}

static TupleTableSlot *next_fetched_row(ScanState *node)
{
    return index_fetch_next(target_of(&node->ps)->fetch) ? node->ss_ScanTupleSlot : NULL;
}

static pg_noinline TupleTableSlot *next_tested_row(JoinTarget *target)
{
    PlanState *node = target->node;
    ScanState *scan = (ScanState *)node;

    Assert(ScanDirectionIsForward(node->state->es_direction));
    if (target->is_partition && is_excluded_partition(target))
        return NULL;
    if (target->fetch != NULL && !target->has_started)
        index_target_start(target);
    if (target->has_page_tests && !target->fetches && scan->ss_currentScanDesc == NULL)
        scan->ss_currentScanDesc =
            table_beginscan(scan->ss_currentRelation, node->state->es_snapshot, 0, NULL);
    for (;;) {
        TupleTableSlot *row = target->fetches          ? ExecScan(scan, next_fetched_row, NULL)
                              : target->has_page_tests ? ExecScan(scan, next_table_row, NULL)
                                                       : target->next_row(node);

        if (!(target->has_row_tests || target->fetches) || TupIsNull(row) ||
            row_passes(target, row))
            return row;
    }
}

static TupleTableSlot *next_row(PlanState *node)
{
    JoinTarget *target = target_of(node);

    if (target->rows >= target->rests_until || target->fetches)
        return next_tested_row(target);
    target->rows++;
    return target->next_row(node);
}

IndexPredicate *join_target_restrict(PlanState *node, IndexState *state, IndexPredicate *predicate)
{
    return node->ExecProcNodeReal == next_row
               ? index_target_add_terms(target_of(node), state, predicate)
               : predicate;
}

static void forget_targets(void *targets)
{
    ListCell *cell;

    foreach (cell, *(List **)targets)
        listings_delete(listings, ((JoinTarget *)lfirst(cell))->node);
    last_target = NULL;
}

static JoinTarget *make_target(PlanState *node)
{
    List **targets = context_attachment(node->state->es_query_cxt, forget_targets, sizeof(List *));
    JoinTarget *target = palloc0(sizeof(JoinTarget));
    bool found;

    *target = (JoinTarget){.node = node,
                           .next_row = node->ExecProcNodeReal,
                           .context = CreateExprContext(node->state)};
    if (listings == NULL)
        listings = listings_create(TopMemoryContext, 16, NULL);
    *targets = lappend(*targets, target);
    listings_insert(listings, node, &found)->target = target;
    ExecSetExecProcNode(node, next_row);
    return target;
}

void join_target_add(PlanState *node, JoinFilter *filter, List *entry)
{
    JoinTarget *target = node->ExecProcNodeReal == next_row ? target_of(node) : make_target(node);
    JoinTest *test = palloc0(sizeof(JoinTest));

    test->filter = filter;
    test->entry = entry;
    test->columns = list_nth(entry, JOIN_TARGET_COLUMNS);
    test->next_rest = JOIN_FIRST_REST;
    join_key_init(&test->key, join_filter_private(filter, JOIN_FILTER_OPERATORS),
                  join_filter_private(filter, JOIN_FILTER_COLLATIONS),
                  list_nth(entry, JOIN_TARGET_KEYS), false);

    Relation table = test->columns != NIL ? ((ScanState *)node)->ss_currentRelation : NULL;

    /* The join may read the first page before it builds, so a forced filter would miss that. */
    test->by_pages = boolVal(list_nth(entry, JOIN_TARGET_BY_PAGES)) && table != NULL &&
                     table->rd_tableam == GetHeapamTableAmRoutine() &&
                     !(join_test_is_forced(test) && RelationGetNumberOfBlocks(table) <= 1);
    test->min_share = test->by_pages ? MIN_SHARE_BY_PAGES : MIN_SHARE_BY_ROWS;
    for (int i = 0; i < test->key.width; i++)
        if (test->key.columns[i].expression != NULL) {
            test->min_share = MIN_SHARE_OF_EXPRESSION;
            test->next_rest = JOIN_LONGEST_REST;
        } else if (test->key.columns[i].form >= JOIN_KEY_BYTES)
            test->min_share = Max(test->min_share, MIN_SHARE_OF_HASH);
    if (join_test_is_forced(test))
        test->min_share = 0;
    target->tests = lappend(target->tests, test);
    if (test->by_pages && set_scan_is_plan(node->plan))
        set_scan_page_filter(node)->narrow = narrow_page;
    else
        target->has_page_tests |= test->by_pages;
    target->has_row_tests |= !test->by_pages;
    target->is_partition |= table != NULL && table->rd_rel->relispartition;
    if (list_nth(entry, JOIN_TARGET_INDEX) == NIL)
        return;
    /* Keeps the join from starting the scan before it builds, just to see whether there is a row.
     */
    filter->join->hj_OuterNotEmpty = true;
    if (target->fetch == NULL && !IsA(node, CustomScanState)) {
        target->fetch = index_fetch_create((ScanState *)node, list_nth(entry, JOIN_TARGET_INDEX),
                                           target->context);
        target->fetch_test = test;
    }
}
