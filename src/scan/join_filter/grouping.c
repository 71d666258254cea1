#include "scan/join_filter/grouping.h"

#include "executor/executor.h"

#include "scan/join_filter/join_filter.h"

/* Stands in for an Agg's qual. */
typedef struct GroupTest {
    ExprState base;
    ExprState *having;
    JoinFilter *filter;
    JoinKey key;
    ExprContext *context; /* the Agg's own holds the group's totals, and must not be reset */
} GroupTest;

static bool may_match(GroupTest *test, TupleTableSlot *row)
{
    const JoinKeySet *keys = &test->filter->keys;
    uint64 word;
    bool passes = join_key_of_row(&test->key, row, test->context, &word);

    if (passes)
        join_keys_test(keys, &word, 1, &passes);
    /* Partitions are also skipped by the range of the keys, which a Bloom filter does not test. */
    return passes &&
           (!keys->of_integers || ((int64)word >= keys->least && (int64)word <= keys->greatest));
}

static Datum test_group(ExprState *state, ExprContext *group, bool *is_null)
{
    GroupTest *test = (GroupTest *)state;

    *is_null = false;
    if (join_filter_is_ready(test->filter) && !may_match(test, group->ecxt_outertuple))
        return BoolGetDatum(false);
    return BoolGetDatum(ExecQual(test->having, group));
}

void join_grouping_add(AggState *node, JoinFilter *filter, List *keys)
{
    GroupTest *test = palloc(sizeof(GroupTest));

    *test = (GroupTest){.base = {.flags = EEO_FLAG_IS_QUAL, .evalfunc = test_group},
                        .having = node->ss.ps.qual,
                        .filter = filter,
                        .context = CreateExprContext(node->ss.ps.state)};
    NodeSetTag(test, T_ExprState);
    join_key_init(&test->key, join_filter_private(filter, JOIN_FILTER_OPERATORS),
                  join_filter_private(filter, JOIN_FILTER_COLLATIONS), keys, false);
    node->ss.ps.qual = &test->base;
}
