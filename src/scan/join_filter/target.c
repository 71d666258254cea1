#include "scan/join_filter/target.h"

#include "access/tableam.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "base/context.h"
#include "scan/join_filter/join_filter.h"
#include "scan/page_rows.h"
#include "scan/partition.h"

/* A test is judged after this many rows. If it does not pay, it rests for a multiple of them. */
#define TRIAL_ROWS 1024
#define FIRST_REST 8
#define LONGEST_REST 128

/* The share of rows that a test must drop to pay, by what it costs beside the work that it saves.
 */
#define MIN_SHARE_BY_PAGES 0.15
#define MIN_SHARE_BY_ROWS 0.4
#define MIN_SHARE_OF_EXPRESSION 0.9

/* One filter at one node. */
typedef struct Test {
    JoinFilter *filter;
    JoinKey key;
    List *columns; /* of the table, or NIL */
    bool by_pages;
    double min_share;
    uint64 checked_build; /* the filter's `builds` when `excludes_partition` was worked out */
    bool excludes_partition;

    int64 rests_until; /* a value of Target.rows */
    int next_rest;     /* in trials */
    int tested;        /* in this trial */
    int dropped;
    double share; /* dropped in the last trial */
} Test;

typedef struct Target {
    PlanState *node;
    ExecProcNodeMtd next_row; /* the node's own */
    ExprContext *context;
    List *tests; /* the most selective first */
    bool has_page_tests;
    bool has_row_tests;
    bool is_partition;
    int64 rows;        /* seen so far */
    int64 rests_until; /* the earliest of its tests' */
} Target;

/* A PlanState has no room for a pointer of ours, so the running targets are listed by node. */
typedef struct Listing {
    PlanState *node;
    Target *target;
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
static Target *last_target;

static inline Target *target_of(PlanState *node)
{
    if (unlikely(last_target == NULL || last_target->node != node))
        last_target = listings_lookup(listings, node)->target;
    return last_target;
}

static int compare_shares(const ListCell *a, const ListCell *b)
{
    double difference = ((Test *)lfirst(b))->share - ((Test *)lfirst(a))->share;

    return (difference > 0) - (difference < 0);
}

/* Ends the trials that are complete. Tables are often clustered, so no test rests for good. */
static pg_noinline void review(Target *target)
{
    ListCell *cell;

    target->rests_until = PG_INT64_MAX;
    foreach (cell, target->tests) {
        Test *test = lfirst(cell);

        if (test->tested >= TRIAL_ROWS) {
            test->share = (double)test->dropped / test->tested;
            test->tested = test->dropped = 0;
            if (test->share >= test->min_share)
                test->next_rest = FIRST_REST;
            else {
                test->rests_until = target->rows + (int64)test->next_rest * TRIAL_ROWS;
                test->next_rest = Min(2 * test->next_rest, LONGEST_REST);
            }
        }
        target->rests_until = Min(target->rests_until, test->rests_until);
    }
    list_sort(target->tests, compare_shares);
}

/* Returns whether the trial is complete. */
static inline bool count_rows(Test *test, int tested, int dropped)
{
    test->filter->counts.tested += tested;
    test->filter->counts.dropped += dropped;
    test->dropped += dropped;
    return (test->tested += tested) >= TRIAL_ROWS;
}

static inline bool is_due(const Target *target, Test *test)
{
    return test->rests_until <= target->rows && join_filter_is_ready(test->filter);
}

static void test_page_rows(Test *test, PageRows *rows)
{
    Datum values[MaxHeapTuplesPerPage];
    bool nulls[MaxHeapTuplesPerPage];
    uint64 words[MaxHeapTuplesPerPage];
    bool passes[MaxHeapTuplesPerPage];
    bool has_null[MaxHeapTuplesPerPage];
    bool any_null = false;
    int count = rows->count;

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

/* For a scan that has just returned the first row of a page. Says whether that row passes. */
static pg_noinline bool test_page(Target *target, TableScanDesc scan)
{
    MemoryContext caller = MemoryContextSwitchTo(target->context->ecxt_per_tuple_memory);
    bool needs_review = false;
    PageRows rows;
    ListCell *cell;

    page_rows_open(&rows, scan);

    int visible = rows.count;

    foreach (cell, target->tests) {
        Test *test = lfirst(cell);
        int before = rows.count;

        if (test->by_pages && before > 0 && is_due(target, test)) {
            test_page_rows(test, &rows);
            needs_review |= count_rows(test, before, before - rows.count);
        }
    }
    MemoryContextSwitchTo(caller);
    ResetExprContext(target->context);
    target->rows += visible;
    if (needs_review)
        review(target);
    return page_rows_close(&rows);
}

/* Stands in for SeqNext, which it must follow, once that has begun the scan. */
static TupleTableSlot *next_table_row(ScanState *node)
{
    TableScanDesc scan = node->ss_currentScanDesc;

    while (table_scan_getnextslot(scan, ForwardScanDirection, node->ss_ScanTupleSlot)) {
        if (!page_rows_are_new(scan) || test_page(target_of(&node->ps), scan))
            return node->ss_ScanTupleSlot;
    }
    return NULL;
}

static bool row_passes(Target *target, TupleTableSlot *row)
{
    bool passes = true;
    bool needs_review = false;
    ListCell *cell;

    foreach (cell, target->tests) {
        Test *test = lfirst(cell);
        uint64 word;

        if (passes && !test->by_pages && is_due(target, test)) {
            passes = join_key_of_row(&test->key, row, target->context, &word);
            if (passes)
                join_keys_test(&test->filter->keys, &word, 1, &passes);
            needs_review |= count_rows(test, 1, !passes);
        }
    }
    target->rows++;
    if (needs_review)
        review(target);
    return passes;
}

static bool may_be_key(void *source, Datum value)
{
    Test *test = source;
    bool is_null = false;
    bool passes;
    uint64 word;

    join_key_fold(&test->key, 0, &value, &is_null, 1, &word);
    join_keys_test(&test->filter->keys, &word, 1, &passes);
    return passes;
}

static bool next_key(void *source, int64 from, int64 *next)
{
    return join_keys_next(&((Test *)source)->filter->keys, from, next);
}

static bool is_excluded_partition(Target *target)
{
    ListCell *cell;

    foreach (cell, target->tests) {
        Test *test = lfirst(cell);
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

static pg_noinline TupleTableSlot *next_tested_row(Target *target)
{
    PlanState *node = target->node;
    ScanState *scan = (ScanState *)node;

    Assert(ScanDirectionIsForward(node->state->es_direction));
    if (target->is_partition && is_excluded_partition(target))
        return NULL;
    if (target->has_page_tests && scan->ss_currentScanDesc == NULL)
        scan->ss_currentScanDesc =
            table_beginscan(scan->ss_currentRelation, node->state->es_snapshot, 0, NULL);
    for (;;) {
        TupleTableSlot *row =
            target->has_page_tests ? ExecScan(scan, next_table_row, NULL) : target->next_row(node);

        if (!target->has_row_tests || TupIsNull(row) || row_passes(target, row))
            return row;
    }
}

static TupleTableSlot *next_row(PlanState *node)
{
    Target *target = target_of(node);

    if (target->rows >= target->rests_until)
        return next_tested_row(target);
    target->rows++;
    return target->next_row(node);
}

static void forget_targets(void *targets)
{
    ListCell *cell;

    foreach (cell, *(List **)targets)
        listings_delete(listings, ((Target *)lfirst(cell))->node);
    last_target = NULL;
}

static Target *make_target(PlanState *node)
{
    List **targets = context_attachment(node->state->es_query_cxt, forget_targets, sizeof(List *));
    Target *target = palloc0(sizeof(Target));
    bool found;

    *target = (Target){.node = node,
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
    Target *target = node->ExecProcNodeReal == next_row ? target_of(node) : make_target(node);
    Test *test = palloc0(sizeof(Test));

    test->filter = filter;
    test->columns = list_nth(entry, JOIN_TARGET_COLUMNS);
    test->next_rest = FIRST_REST;
    join_key_init(&test->key, join_filter_private(filter, JOIN_FILTER_OPERATORS),
                  join_filter_private(filter, JOIN_FILTER_COLLATIONS),
                  list_nth(entry, JOIN_TARGET_KEYS), false);

    Relation table = test->columns != NIL ? ((ScanState *)node)->ss_currentRelation : NULL;
    bool is_forced = boolVal(join_filter_private(filter, JOIN_FILTER_FORCED));

    /* The join may read the first page before it builds, so a forced filter would miss that. */
    test->by_pages = boolVal(list_nth(entry, JOIN_TARGET_BY_PAGES)) && table != NULL &&
                     table->rd_tableam == GetHeapamTableAmRoutine() &&
                     !(is_forced && RelationGetNumberOfBlocks(table) <= 1);
    test->min_share = test->by_pages ? MIN_SHARE_BY_PAGES : MIN_SHARE_BY_ROWS;
    for (int i = 0; i < test->key.width; i++)
        if (test->key.columns[i].expression != NULL)
            test->min_share = MIN_SHARE_OF_EXPRESSION;
    if (is_forced)
        test->min_share = 0;
    target->tests = lappend(target->tests, test);
    target->has_page_tests |= test->by_pages;
    target->has_row_tests |= !test->by_pages;
    target->is_partition |= table != NULL && table->rd_rel->relispartition;
}
