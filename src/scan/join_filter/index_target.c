#include "scan/join_filter/index_target.h"

#include "executor/executor.h"

#include "scan/join_filter/index_plan.h"
#include "scan/join_filter/index_term.h"

/*
 * A scan fetches its rows by a bitmap index if that leaves at most this share: of the table for a
 * sequential scan, and of the rows that it would fetch anyway for a bitmap scan.
 */
#define MAX_SHARE_OF_TABLE 0.08
#define MAX_SHARE_OF_BITMAP 0.5

/* An index does not read a column for a filter that is thought to pass more than this. */
#define MAX_SHARE_OF_TERM 0.9

/* The share of a table's rows that a filter is thought to pass, or 1 if its index cannot tell. */
static double expected_share(const JoinTest *test)
{
    List *plan = list_nth(test->entry, JOIN_TARGET_INDEX);

    if (plan == NIL || !join_filter_is_ready(test->filter))
        return 1;
    return Min((double)test->filter->keys.keys / floatVal(list_nth(plan, JOIN_INDEX_DISTINCT)), 1);
}

IndexPredicate *index_target_add_terms(JoinTarget *target, IndexState *state, IndexPredicate *own)
{
    IndexPredicate *all = predicate_constant(true);
    ListCell *cell;

    predicate_add(all, own);
    foreach (cell, target->tests) {
        JoinTest *test = lfirst(cell);

        test->share = 1 - expected_share(test);
        test->tested = test->dropped = 0;
    }
    join_target_review(target);
    foreach (cell, target->tests) {
        JoinTest *test = lfirst(cell);
        IndexPredicate *term = NULL;

        if (list_nth(test->entry, JOIN_TARGET_INDEX) != NIL && join_filter_is_ready(test->filter) &&
            (expected_share(test) <= MAX_SHARE_OF_TERM || join_test_is_forced(test)))
            term = join_filter_term(test->filter, state, linitial_int(test->columns));
        if (term != NULL)
            predicate_add(all, term);
        test->rests_until = term != NULL ? JOIN_TEST_IN_INDEX : 0;
    }
    join_target_review(target);
    return all;
}

static bool index_pays(const JoinTarget *target)
{
    double share = 1;
    ListCell *cell;

    foreach (cell, target->tests)
        share *= expected_share(lfirst(cell));
    if (join_test_is_forced(target->fetch_test))
        return share < 1;
    if (IsA(target->node, BitmapHeapScanState))
        return share <= MAX_SHARE_OF_BITMAP;
    return share <= MAX_SHARE_OF_TERM &&
           share * floatVal(list_nth(target->fetch->plan, JOIN_INDEX_SHARE)) <= MAX_SHARE_OF_TABLE;
}

/* Called at a rescan, when the filters may change. */
static void end_scan(Datum argument)
{
    JoinTarget *target = (JoinTarget *)DatumGetPointer(argument);
    ListCell *cell;

    index_fetch_stop(target->fetch);
    target->has_started = target->fetches = false;
    target->rests_until = 0;
    foreach (cell, target->tests)
        ((JoinTest *)lfirst(cell))->rests_until = 0;
}

void index_target_start(JoinTarget *target)
{
    IndexFetch *fetch = target->fetch;
    SharedTarget *shared =
        target->node->plan->parallel_aware
            ? join_filter_shared_target(target->fetch_test->filter, target->fetch_test->entry)
            : NULL;
    uint32 earlier = 0;

    target->has_started = true;
    target->fetches = index_pays(target);
    RegisterExprContextCallback(target->node->ps_ExprContext, end_scan, PointerGetDatum(target));
    if (shared != NULL &&
        !pg_atomic_compare_exchange_u32(&shared->choice, &earlier, 1 + target->fetches))
        target->fetches = earlier - 1;
    if (!target->fetches)
        return;

    MemoryContext caller = MemoryContextSwitchTo(fetch->context);

    index_fetch_start(fetch,
                      index_target_add_terms(target, fetch->state, index_fetch_conditions(fetch)),
                      shared != NULL ? &shared->blocks : NULL);
    MemoryContextSwitchTo(caller);
}
