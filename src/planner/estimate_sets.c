/*
 * Estimates for a column of sets against a known set. Members are taken to occur independently,
 * but more often in the larger sets.
 */
#include "planner/estimate.h"

#include <math.h>

#include "bitmap/query.h"

/* How a row meets the members of a query set. */
typedef struct Meeting {
    double shared;     /* how many of them it has, on average */
    double log_none;   /* the logarithm of the chance that it has none */
    double log_all;    /* ... and all */
    double likeliest;  /* the frequency of the commonest */
    int64 unexplained; /* those that no row is known to have */
} Meeting;

static void meet(Meeting *meeting, int64 count, double frequency, double mass)
{
    if (count == 0 || frequency <= 0)
        return;

    double present = Min((double)count, mass / frequency);

    frequency = Min(frequency, 1 - 1e-9);
    meeting->shared += present * frequency;
    meeting->log_none += present * log1p(-frequency);
    meeting->log_all += (double)count * log(frequency);
    meeting->likeliest = Max(meeting->likeliest, frequency);
    meeting->unexplained -= count;
}

static Meeting meet_query(const SetStatistics *column, Bitmap *query)
{
    const AttStatsSlot *common = &column->common;
    Meeting meeting = {.unexplained = query->count};
    int end = 0;

    for (int i = 0; i + 1 < column->bounds.nvalues; i++) {
        const SpreadBin *bin = &column->spread->bins[i];
        IdRange range = spread_range(column, i);
        int64 count = members_between(query, range.first, range.last);
        int start = end;

        end = Min(end + (int)bin->common, common->nvalues);
        for (int at = start; count > 0 && at < end; at++)
            if (bitmap_has(query, DatumGetInt64(common->values[at]))) {
                meet(&meeting, 1, common->numbers[at], 1);
                count--;
            }
        meet(&meeting, count, bin->frequency, bin->mass);
    }
    return meeting;
}

Selectivity sets_selectivity(const SetStatistics *column, SetTest test, Bitmap *query)
{
    Meeting meeting = meet_query(column, query);
    const float4 *sizes = column->sizes.numbers;
    /* The largest size would stand for a whole quantile of rows, and may be that of a single one.
     */
    int count = column->sizes.nnumbers - (column->sizes.nnumbers > 2);
    double mean = 0;
    double share = 0;

    for (int i = 0; i < count; i++)
        mean += (double)sizes[i] / count;
    for (int i = 0; i < count; i++)
        if (test == TEST_OVERLAPS)
            share -= mean > 0 ? expm1(meeting.log_none * sizes[i] / mean) : 0;
        else if (test == TEST_CONTAINS)
            share += sizes[i] >= (float4)query->count;
        else if (sizes[i] <= (float4)query->count)
            share += pow(Min(meeting.shared / Max(column->mean_size, 1e-9), 1), sizes[i]);
    share /= count;
    if (test == TEST_OVERLAPS)
        share = Max(share, meeting.likeliest);
    else if (test == TEST_CONTAINS)
        share = meeting.unexplained > 0 ? 0 : Min(exp(meeting.log_all), share + 1.0 / count);
    return column->non_null * Min(share, 1);
}
