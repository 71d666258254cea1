/* Estimates for a column of keys against a known set or filter, from the column's statistics. */
#include "planner/estimate.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "common/pg_prng.h"
#include "nodes/nodeFuncs.h"

#include "bitmap/query.h"
#include "bloomfilter/estimate.h"

/* ANALYZE samples this many rows for each bin of a histogram. */
#define ROWS_PER_BIN 300

/* A skewed column's commonest value has at least this many times its share of the rows. */
#define SKEW 20

/* If this share of possible ids seems to be in use, they are taken to be serial numbers. */
#define SERIAL_OCCUPANCY 0.05

/* The ids that are tried against a filter in each bin of a histogram. */
#define TRIALS_PER_BIN 32

typedef struct KeyStatistics {
    double rows;
    AttStatsSlot common;
    AttStatsSlot histogram;
    double rest;     /* the share of rows that is neither NULL nor common */
    double distinct; /* among those */
    bool long_tail;  /* whether many values are too rare for ANALYZE to have counted them */
} KeyStatistics;

static KeyStatistics key_statistics(PlannerInfo *root, Node *key)
{
    VariableStatData data;
    KeyStatistics column = {.rest = 1, .distinct = statistics_examine(root, key, &data)};

    column.rows = data.rel != NULL ? Max(data.rel->tuples, 1) : 1e6;
    if (column.distinct == 0)
        column.distinct = column.rows;
    /* A relabelled column's values may not suit the operator. */
    if (HeapTupleIsValid(data.statsTuple) &&
        getBaseType(data.atttype) == getBaseType(exprType(key))) {
        get_attstatsslot(&column.common, data.statsTuple, STATISTIC_KIND_MCV, InvalidOid,
                         ATTSTATSSLOT_VALUES | ATTSTATSSLOT_NUMBERS);
        get_attstatsslot(&column.histogram, data.statsTuple, STATISTIC_KIND_HISTOGRAM, InvalidOid,
                         ATTSTATSSLOT_VALUES);
        column.rest -= ((Form_pg_statistic)GETSTRUCT(data.statsTuple))->stanullfrac;
    }
    ReleaseVariableStats(data);
    for (int i = 0; i < column.common.nnumbers; i++)
        column.rest -= column.common.numbers[i];
    column.rest = Max(column.rest, 0);
    column.distinct = Max(column.distinct - column.common.nvalues, 1);
    column.long_tail = column.common.nnumbers > 0 &&
                       column.common.numbers[0] * column.distinct > SKEW &&
                       column.distinct > column.histogram.nvalues * ROWS_PER_BIN / 4.0 &&
                       column.rows > column.histogram.nvalues * ROWS_PER_BIN;
    /* The truth lies between ANALYZE's count and the number of rows. */
    if (column.long_tail)
        column.distinct = sqrt(column.distinct * Max(column.rows * column.rest, column.distinct));
    return column;
}

/* A datum of any integer width is sign-extended. */
static int64 id_at(const AttStatsSlot *slot, int position)
{
    return DatumGetInt64(slot->values[position]);
}

static double bin_width(const AttStatsSlot *histogram, int bin)
{
    return Max((double)id_at(histogram, bin + 1) - (double)id_at(histogram, bin), 1);
}

static double rows_per_bin(const KeyStatistics *column)
{
    return Max(column->rows * column->rest / (column->histogram.nvalues - 1), 1);
}

/* The share of possible ids that is in use, such that the bins add up to the distinct values. */
static double occupancy(const KeyStatistics *column)
{
    double bin_rows = rows_per_bin(column);
    double share = 0;

    /* Newton's method, from below. */
    for (int round = 0; round < 8 && share < 1; round++) {
        double open_width = 0;
        double left = column->distinct;

        for (int i = 0; i + 1 < column->histogram.nvalues; i++)
            if (share * bin_width(&column->histogram, i) < bin_rows)
                open_width += bin_width(&column->histogram, i);
            else
                left -= bin_rows;
        share = open_width > 0 ? Max(left / open_width, share) : 1;
    }
    return Min(share, 1);
}

/* Whether the ids seem to be serial numbers, given their occupancy. */
static bool is_serial(const KeyStatistics *column, double in_use)
{
    return in_use >= (column->long_tail ? SERIAL_OCCUPANCY : 0.75);
}

/* Leaves an id as it is if the sum might overflow. */
static int64 add_clamped(int64 id, double offset)
{
    double room =
        offset < 0 ? (double)id - (double)PG_INT64_MIN : (double)PG_INT64_MAX - (double)id;

    return fabs(offset) * 2 < room ? id + (int64)offset : id;
}

/*
 * The share of the histogram's rows whose id is a member. Members are taken to be ids that the
 * column has, unless it refers to serial numbers so unevenly that it must lack many.
 */
static double histogram_share(const KeyStatistics *column, Bitmap *set)
{
    const AttStatsSlot *histogram = &column->histogram;
    int bins = histogram->nvalues - 1;
    double bin_rows = rows_per_bin(column);
    double in_use = occupancy(column);
    bool serial = column->long_tail && is_serial(column, in_use);
    /* The sample misses the column's ends by about the gap between two of its rows. */
    double margin = bin_rows > ROWS_PER_BIN ? 3.0 / ROWS_PER_BIN : 0;
    int64 least = bitmap_first(set);
    int64 greatest = bitmap_last(set);
    double share = 0;

    for (int i = 0; i < bins; i++) {
        double width = bin_width(histogram, i);
        double distinct = serial ? width : Max(Min(in_use * width, bin_rows), 1);
        int64 first = add_clamped(id_at(histogram, i), i == 0 ? -margin * width : 0);
        int64 last = id_at(histogram, i + 1);

        last = i + 1 == bins ? add_clamped(last, margin * width) : last - (last > first);
        first = Max(first, least);
        last = Min(last, greatest);

        double count = (double)bitmap_count_between(set, first, last);
        double spanned = ((double)last - (double)first) / width + 1 / distinct;

        if (count > 0)
            share += Min(Min(count / distinct, spanned), 1);
    }
    return share / bins;
}

Selectivity estimate_ids_selectivity(PlannerInfo *root, Node *id, Bitmap *set)
{
    if (set->count == 0)
        return 0;

    KeyStatistics column = key_statistics(root, id);
    double others = (double)set->count;
    double share = 0;

    for (int i = 0; i < column.common.nvalues; i++)
        if (bitmap_has(set, id_at(&column.common, i))) {
            share += column.common.numbers[i];
            others--;
        }
    if (others == 0)
        return share;
    if (column.histogram.nvalues < 2)
        return share + column.rest * Min(others / column.distinct, 1);
    return share + column.rest * histogram_share(&column, set);
}

static bool passes(FunctionCallInfo call, int key_side, Datum key)
{
    call->args[key_side] = (NullableDatum){key, false};
    return DatumGetBool(FunctionCallInvoke(call));
}

/* Tries the bounds of the histogram, or, if they are serial numbers, many ids between them. */
static double count_hits(const KeyStatistics *column, Oid type, FunctionCallInfo call, int key_side,
                         double *trials)
{
    const AttStatsSlot *histogram = &column->histogram;
    bool serial = (type == INT2OID || type == INT4OID || type == INT8OID) &&
                  histogram->nvalues > 1 && is_serial(column, occupancy(column));
    int count = serial ? (histogram->nvalues - 1) * TRIALS_PER_BIN : histogram->nvalues;
    pg_prng_state random;
    double hits = 0;

    pg_prng_seed(&random, 0);
    for (int i = 0; i < count; i++) {
        Datum key = histogram->values[serial ? i / TRIALS_PER_BIN : i];

        if (serial)
            key +=
                pg_prng_uint64_range(&random, 0, histogram->values[i / TRIALS_PER_BIN + 1] - key);
        hits += passes(call, key_side, key);
    }
    *trials = count;
    return hits;
}

Selectivity estimate_keys_selectivity(PlannerInfo *root, OpExpr *probe, int key_side, Datum filter)
{
    Node *key = list_nth(probe->args, key_side);
    KeyStatistics column = key_statistics(root, key);
    BloomEstimate held = bloom_estimate(filter);
    LOCAL_FCINFO(call, 2);
    FmgrInfo *function = palloc(sizeof(FmgrInfo));
    double share = 0;
    double trials;

    fmgr_info(get_opcode(probe->opno), function);
    fmgr_info_set_expr((Node *)probe, function);
    InitFunctionCallInfoData(*call, function, 2, probe->inputcollid, NULL, NULL);
    call->args[1 - key_side] = (NullableDatum){filter, false};
    for (int i = 0; i < column.common.nvalues; i++)
        if (passes(call, key_side, column.common.values[i])) {
            share += column.common.numbers[i];
            held.keys--;
        }

    /* A sample of the other values overrules a guess that it refutes. */
    double hits = count_hits(&column, getBaseType(exprType(key)), call, key_side, &trials);
    double guess = held.rate + (1 - held.rate) * Min(Max(held.keys, 0) / column.distinct, 1);
    double expected = guess * trials;

    if (hits >= 10 || fabs(hits - expected) > 2 * sqrt(expected) + 2)
        guess = Max(Max(hits, 0.5) / trials, held.rate);
    return share + column.rest * guess;
}
