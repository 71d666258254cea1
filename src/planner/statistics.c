#include "planner/statistics.h"

#include "access/htup_details.h"
#include "catalog/pg_statistic.h"
#include "utils/acl.h"
#include "utils/rls.h"

#include "bitmap/query.h"

bool statistics_user_may_read(Oid table, AttrNumber column)
{
    return (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
            (column != InvalidAttrNumber &&
             pg_attribute_aclcheck(table, column, GetUserId(), ACL_SELECT) == ACLCHECK_OK)) &&
           check_enable_rls(table, InvalidOid, true) != RLS_ENABLED;
}

static bool user_may_read(HeapTuple statistics)
{
    Form_pg_statistic column = (Form_pg_statistic)GETSTRUCT(statistics);

    /* Extended statistics name no table. */
    return OidIsValid(column->starelid) &&
           statistics_user_may_read(column->starelid, column->staattnum);
}

/* A subquery does not know which view it came from, so any at or above its level counts. */
static bool may_be_in_barrier_view(const PlannerInfo *root)
{
    ListCell *cell;

    for (; root != NULL; root = root->parent_root)
        foreach (cell, root->parse->rtable)
            if (lfirst_node(RangeTblEntry, cell)->security_barrier)
                return true;
    return false;
}

double statistics_examine(PlannerInfo *root, Node *expression, VariableStatData *data)
{
    bool unknown;

    examine_variable(root, expression, 0, data);

    double distinct = get_variable_numdistinct(data, &unknown);

    /* Leakproof tests are pushed into a barrier view, where acl_ok speaks for the view's owner. */
    if (HeapTupleIsValid(data->statsTuple) &&
        (!data->acl_ok || (!user_may_read(data->statsTuple) && may_be_in_barrier_view(root)))) {
        ReleaseVariableStats(*data);
        data->statsTuple = NULL;
    }
    return unknown ? 0 : distinct;
}

IdRange statistics_bin_range(const SetStatistics *statistics, int bin)
{
    const AttStatsSlot *bounds = &statistics->bounds;

    return (IdRange){DatumGetInt64(bounds->values[bin]),
                     DatumGetInt64(bounds->values[bin + 1]) - (bin + 2 < bounds->nvalues)};
}

/* Whether the query has a member in a bin that has common members. */
static bool may_have_common(const SetStatistics *statistics, Bitmap *query)
{
    for (int i = 0; i + 1 < statistics->bounds.nvalues; i++) {
        IdRange range = statistics_bin_range(statistics, i);

        if (statistics->histogram->bins[i].common > 0 &&
            bitmap_count_between(query, range.first, range.last) > 0)
            return true;
    }
    return false;
}

/* False unless bitmap_analyze wrote the tuple. */
static bool read_slots(HeapTuple tuple, Bitmap *query, SetStatistics *statistics)
{
    int flags = ATTSTATSSLOT_NUMBERS | (query != NULL ? ATTSTATSSLOT_VALUES : 0);

    *statistics = (SetStatistics){0};
    if (!get_attstatsslot(&statistics->bounds, tuple, STATISTIC_KIND_BINS, InvalidOid, flags) ||
        !get_attstatsslot(&statistics->sizes, tuple, STATISTIC_KIND_DECHIST, InvalidOid,
                          ATTSTATSSLOT_NUMBERS))
        return false;
    statistics->non_null = 1 - ((Form_pg_statistic)GETSTRUCT(tuple))->stanullfrac;
    statistics->mean_size = statistics->sizes.numbers[--statistics->sizes.nnumbers];
    statistics->histogram = (const MemberHistogram *)statistics->bounds.numbers;
    /* Unpacking these takes as long as the rest of a plan. */
    if (query != NULL && may_have_common(statistics, query))
        get_attstatsslot(&statistics->common, tuple, STATISTIC_KIND_MCELEM, InvalidOid, flags);
    return true;
}

bool statistics_of_sets(PlannerInfo *root, Node *expression, Bitmap *query,
                        SetStatistics *statistics)
{
    VariableStatData data;

    statistics_examine(root, expression, &data);

    bool found =
        HeapTupleIsValid(data.statsTuple) && read_slots(data.statsTuple, query, statistics);

    ReleaseVariableStats(data);
    return found;
}

RelOptInfo *statistics_table_of(PlannerInfo *root, Node *expression)
{
    Var *column = (Var *)expression;

    return root != NULL && IsA(column, Var) && column->varlevelsup == 0 && column->varno > 0 &&
                   column->varno < root->simple_rel_array_size
               ? root->simple_rel_array[column->varno]
               : NULL;
}

bool statistics_of_column(PlannerInfo *root, Node *expression, SetStatistics *statistics)
{
    return statistics_table_of(root, expression) != NULL &&
           statistics_of_sets(root, expression, NULL, statistics);
}

int64 bitmap_count_between(Bitmap *set, int64 first, int64 last)
{
    BitmapCursor cursor;

    bitmap_cursor_start(&cursor, set);
    bitmap_cursor_seek(&cursor, chunk_key_of(first));
    if (first > last || cursor.key > chunk_key_of(last))
        return 0;
    return bitmap_rank(set, last) - (first == PG_INT64_MIN ? 0 : bitmap_rank(set, first - 1));
}
