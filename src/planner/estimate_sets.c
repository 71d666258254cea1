/*
 * Estimates of a set's size, and for a column of sets against a known set. Members are taken to
 * occur independently, but more often in the larger sets.
 */
#include "planner/estimate.h"

#include <math.h>

#include "bitmap/ids.h"
#include "bitmap/query.h"
#include "planner/guess.h"

/* The rows of unnest, for a set of which nothing is known. */
#define UNKNOWN_MEMBERS 1000

/* What a row shares with a query set. */
typedef struct Overlap {
    double shared;     /* how many members, on average */
    double log_none;   /* the logarithm of the chance that it has none */
    double log_all;    /* ... and all */
    double likeliest;  /* the frequency of the commonest */
    int64 unexplained; /* those that no row is known to have */
} Overlap;

/* Takes in `count` members of the query, which lie in a bin of this frequency and mass. */
static void add_members(Overlap *overlap, int64 count, double frequency, double mass)
{
    if (count == 0 || frequency <= 0)
        return;

    double present = Min((double)count, mass / frequency);

    frequency = Min(frequency, 1 - 1e-9);
    overlap->shared += present * frequency;
    overlap->log_none += present * log1p(-frequency);
    overlap->log_all += (double)count * log(frequency);
    overlap->likeliest = Max(overlap->likeliest, frequency);
    overlap->unexplained -= count;
}

static Overlap overlap_with(const SetStatistics *column, Bitmap *query)
{
    const AttStatsSlot *common = &column->common;
    Overlap overlap = {.unexplained = query->count};
    int end = 0;

    for (int i = 0; i + 1 < column->bounds.nvalues; i++) {
        const MemberBin *bin = &column->histogram->bins[i];
        IdRange range = statistics_bin_range(column, i);
        int64 count = bitmap_count_between(query, range.first, range.last);
        int start = end;

        end = Min(end + (int)bin->common, common->nvalues);
        for (int at = start; count > 0 && at < end; at++)
            if (bitmap_has(query, DatumGetInt64(common->values[at]))) {
                add_members(&overlap, 1, common->numbers[at], 1);
                count--;
            }
        add_members(&overlap, count, bin->frequency, bin->mass);
    }
    return overlap;
}

Selectivity estimate_sets_selectivity(const SetStatistics *column, SetTest test, Bitmap *query)
{
    Overlap overlap = overlap_with(column, query);
    const float4 *sizes = column->sizes.numbers;
    /* The largest size may be that of one row, and would stand for a whole quantile. */
    int count = column->sizes.nnumbers - (column->sizes.nnumbers > 2);
    double mean = 0;
    double share = 0;

    for (int i = 0; i < count; i++)
        mean += (double)sizes[i] / count;
    for (int i = 0; i < count; i++)
        if (test == SET_TEST_OVERLAPS)
            share -= mean > 0 ? expm1(overlap.log_none * sizes[i] / mean) : 0;
        else if (test == SET_TEST_CONTAINS)
            share += sizes[i] >= (float4)query->count;
        else if (sizes[i] <= (float4)query->count)
            share += pow(Min(overlap.shared / Max(column->mean_size, 1e-9), 1), sizes[i]);
    share /= count;
    if (test == SET_TEST_OVERLAPS)
        share = Max(share, overlap.likeliest);
    else if (test == SET_TEST_CONTAINS)
        share = overlap.unexplained > 0 ? 0 : Min(exp(overlap.log_all), share + 1.0 / count);
    return column->non_null * Min(share, 1);
}

bool estimate_open_constant(Bitmap *set, Node *node)
{
    Const *constant = (Const *)node;

    if (!IsA(node, Const) || constant->constisnull)
        return false;
    if (constant->constbyval) {
        int64 id = datum_integer(constant->constvalue, constant->constlen);

        bitmap_open_flat(set, bitmap_from_ids(&id, 1, BITMAP_OR));
    } else
        bitmap_open(set, constant->constvalue, NULL, 0);
    return true;
}

double estimate_members(PlannerInfo *root, Node *set)
{
    double members = guess_set(root, set, true).members;

    return members < 0 ? UNKNOWN_MEMBERS : members;
}
