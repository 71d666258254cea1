/*
 * ANALYZE of a bitmap column; statistics.h says what it records.
 *
 * A first pass over the sampled rows draws a bounded sample of their members, which chooses the
 * common members and the bins. A second pass counts each row's part in those exactly. Values are
 * read by slices, so memory depends only on the statistics target.
 */
#include "planner/statistics.h"

#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "common/pg_prng.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/radix_sort.h"
#include "bitmap/expr.h"
#include "bitmap/ids.h"
#include "bitmap/query.h"

/* For each unit of the statistics target. */
#define ROWS_PER_UNIT 300
#define COMMON_PER_UNIT 20
#define SAMPLE_PER_UNIT 10000
#define BYTES_PER_UNIT 5e6

#define MAX_SAMPLE 4000000
#define MAX_BINS 100
#define MAX_QUANTILES 101

/* Listing this many members costs less than finding the rank of each bin. */
#define MAX_LISTED 1024

/* A member seen in fewer sampled rows than this may owe them to luck. */
#define SIGNIFICANT_ROWS 12

typedef struct CommonMember {
    int64 id;
    int64 count;
} CommonMember;

typedef struct Bin {
    int64 first;
    int64 last;
    double drawn; /* in the sample of members: all, distinct ones, and those drawn once */
    double distinct;
    double once;
    double total;   /* in the sampled rows */
    double largest; /* in any one of them */
} Bin;

typedef struct Analysis {
    int target;
    int row_count;
    Datum *rows;
    int64 *sizes; /* of all sampled rows, ascending */
    int size_count;
    double mean_size;
    double mean_bytes;
    double scale; /* rows of the table for each one in `rows` */
    int64 *sample;
    Size sample_count;
    CommonMember *common;
    int common_count;
    Bin bins[MAX_BINS];
    int bin_count;
    MemoryContext row_context;
} Analysis;

/* What std_typanalyze chose, which is the same for every bitmap column. */
static AnalyzeAttrComputeStatsFunc compute_standard;

/* Opens a row's value, after freeing what the last one took. */
static MemoryContext open_row(Analysis *analysis, Datum datum, Bitmap *set)
{
    compat_vacuum_delay_point(true);
    MemoryContextReset(analysis->row_context);

    MemoryContext caller = MemoryContextSwitchTo(analysis->row_context);

    bitmap_open(set, datum, NULL, 0);
    return caller;
}

/* Notes every size, and keeps as many rows as it is reasonable to read. */
static void measure_rows(Analysis *analysis, VacAttrStats *stats, AnalyzeAttrFetchFunc fetch,
                         int sample_rows)
{
    double members = 0;
    double bytes = 0;
    int count = 0;

    analysis->rows = palloc(sample_rows * sizeof(Datum));
    analysis->sizes = palloc(sample_rows * sizeof(int64));
    for (int i = 0; i < sample_rows; i++) {
        bool is_null;
        Datum datum = fetch(stats, i, &is_null);
        Bitmap set;

        if (is_null)
            continue;
        MemoryContextSwitchTo(open_row(analysis, datum, &set));
        members += (double)set.count;
        bytes += (double)set.stored.size;
        analysis->rows[count] = datum;
        analysis->sizes[count++] = set.count;
    }
    if (count == 0)
        return;
    analysis->size_count = count;
    analysis->mean_size = members / count;
    analysis->mean_bytes = bytes / count;
    radix_sort(analysis->sizes, count);

    double affordable = BYTES_PER_UNIT * analysis->target / analysis->mean_bytes;

    analysis->row_count = (int)Min(Max(affordable, ROWS_PER_UNIT), count);
    for (int i = 0; analysis->row_count < count && i < analysis->row_count; i++) {
        int other = (int)pg_prng_uint64_range(&pg_global_prng_state, i, count - 1);
        Datum chosen = analysis->rows[other];

        analysis->rows[other] = analysis->rows[i];
        analysis->rows[i] = chosen;
    }
}

/* The most members to draw from one row, so that a few huge sets cannot crowd out the rest. */
static int64 row_allowance(const Analysis *analysis, int64 budget)
{
    double left = (double)budget * analysis->size_count / analysis->row_count;

    for (int i = 0; i < analysis->size_count; i++) {
        double share = left / (analysis->size_count - i);

        if ((double)analysis->sizes[i] > share)
            return (int64)Max(share, 1);
        left -= (double)analysis->sizes[i];
    }
    return budget;
}

/* Draws one member from each of `count` equal parts of a set. */
static void draw_members(Bitmap *set, int64 count, int64 *out)
{
    MemberReader reader;
    BitmapCursor *cursor = &reader.cursor;

    member_reader_start(&reader, set, PG_INT64_MIN);
    if (count == set->count) {
        member_reader_read(&reader, out, count);
        return;
    }

    double step = (double)set->count / (double)count;
    int64 chunk_start = 0;
    int64 chunk_end = chunk_count(bitmap_cursor_chunk(cursor));

    for (int64 i = 0; i < count; i++) {
        int64 first = (int64)(step * (double)i);
        int64 end = Min((int64)(step * (double)(i + 1)), set->count);
        int64 position = (int64)pg_prng_uint64_range(&pg_global_prng_state, first, end - 1);

        while (position >= chunk_end) {
            CHECK_FOR_INTERRUPTS();
            bitmap_cursor_next(cursor);
            chunk_start = chunk_end;
            chunk_end += chunk_count(bitmap_cursor_chunk(cursor));
        }
        out[i] = chunk_base_id(cursor->key) +
                 chunk_select(bitmap_cursor_chunk(cursor), (int)(position - chunk_start));
    }
}

/* The first pass: a sorted sample of the rows' members. */
static void draw_sample(Analysis *analysis)
{
    int64 budget = Min((int64)SAMPLE_PER_UNIT * analysis->target, MAX_SAMPLE);
    int64 allowance = row_allowance(analysis, budget);

    analysis->sample = palloc(budget * sizeof(int64));
    for (int i = 0; i < analysis->row_count; i++) {
        Bitmap set;
        MemoryContext caller = open_row(analysis, analysis->rows[i], &set);
        int64 count = Min(Min(set.count, allowance), budget - (int64)analysis->sample_count);

        if (count > 0)
            draw_members(&set, count, analysis->sample + analysis->sample_count);
        analysis->sample_count += count;
        MemoryContextSwitchTo(caller);
    }
    radix_sort(analysis->sample, analysis->sample_count);
}

/* How often the sample repeats the member at a position. */
static int repeats(const Analysis *analysis, Size at)
{
    Size end = at + 1;

    while (end < analysis->sample_count && analysis->sample[end] == analysis->sample[at])
        end++;
    return (int)(end - at);
}

/* Moves the members that were drawn most often from the sample to the list of common ones. */
static void choose_common(Analysis *analysis)
{
    int room = COMMON_PER_UNIT * analysis->target;
    int *members_with = palloc0((analysis->row_count + 1) * sizeof(int));
    int threshold = analysis->row_count;
    int least = analysis->scale < 2 ? 1 : SIGNIFICANT_ROWS;
    Size kept = 0;

    for (Size at = 0; at < analysis->sample_count; at += repeats(analysis, at))
        members_with[repeats(analysis, at)]++;
    for (int taken = 0; threshold >= least && taken + members_with[threshold] <= room; threshold--)
        taken += members_with[threshold];

    analysis->common = palloc(room * sizeof(CommonMember));
    for (Size at = 0, count; at < analysis->sample_count; at += count) {
        count = repeats(analysis, at);
        if (count > (Size)threshold)
            analysis->common[analysis->common_count++] = (CommonMember){analysis->sample[at], 0};
        else {
            memmove(analysis->sample + kept, analysis->sample + at, count * sizeof(int64));
            kept += count;
        }
    }
    analysis->sample_count = kept;
}

/* Cuts what is left of the sample into bins of equal depth. There is at least one. */
static void choose_bins(Analysis *analysis)
{
    Bin *bin = analysis->bins;
    Size depth = Max(analysis->sample_count / MAX_BINS + 1, MAX_BINS);

    for (Size at = 0, count; at < analysis->sample_count; at += count) {
        int64 id = analysis->sample[at];

        if (bin->drawn >= (double)depth)
            (bin++)->last = id - 1;
        if (bin->drawn == 0)
            bin->first = id;
        count = repeats(analysis, at);
        bin->last = id;
        bin->drawn += (double)count;
        bin->distinct++;
        bin->once += count == 1;
    }
    analysis->bin_count = (int)(bin - analysis->bins) + 1;
}

static int compare_common(const void *a, const void *b)
{
    int64 x = ((const CommonMember *)a)->id;
    int64 y = ((const CommonMember *)b)->id;

    return (x > y) - (x < y);
}

/* Adds a row's members to the counts of the common ones and of the bins. */
static void count_row(Analysis *analysis, Bitmap *set, Bitmap *common)
{
    Bitmap shared;
    MemberReader reader;

    bitmap_open_flat(&shared, bitmap_combine(BITMAP_AND, set, common));

    int64 *ids = palloc(shared.count * sizeof(int64));
    int64 next = 0;
    int64 before = 0;
    int64 members[MAX_LISTED];
    bool listed = set->count <= MAX_LISTED;

    member_reader_start(&reader, set, PG_INT64_MIN);
    member_reader_read(&reader, members, listed ? set->count : 0);
    member_reader_start(&reader, &shared, PG_INT64_MIN);
    member_reader_read(&reader, ids, shared.count);
    for (int i = 0; i < analysis->bin_count && before < set->count; i++) {
        Bin *bin = &analysis->bins[i];
        int64 last = i + 1 < analysis->bin_count ? bin->last : PG_INT64_MAX;
        int64 rank = listed ? before : bitmap_rank(set, last);

        while (listed && rank < set->count && members[rank] <= last)
            rank++;

        int64 inside = rank - before;

        for (; next < shared.count && ids[next] <= last; next++, inside--) {
            CommonMember *member =
                bsearch(&(CommonMember){.id = ids[next]}, analysis->common, analysis->common_count,
                        sizeof(CommonMember), compare_common);

            member->count++;
        }
        bin->total += (double)inside;
        bin->largest = Max(bin->largest, (double)inside);
        before = rank;
    }
}

/* The second pass. */
static void count_rows(Analysis *analysis)
{
    int64 *ids = palloc(analysis->common_count * sizeof(int64));
    Bitmap common;

    for (int i = 0; i < analysis->common_count; i++)
        ids[i] = analysis->common[i].id;
    bitmap_open_flat(&common, bitmap_from_ids(ids, analysis->common_count, BITMAP_OR));
    for (int i = 0; i < analysis->row_count; i++) {
        Bitmap set;
        MemoryContext caller = open_row(analysis, analysis->rows[i], &set);

        count_row(analysis, &set, &common);
        MemoryContextSwitchTo(caller);
    }
}

/* Haas and Stokes's estimator, as ANALYZE uses for a column, within what is known for certain. */
static double distinct_in_bin(const Bin *bin, double scale)
{
    double width = (double)bin->last - (double)bin->first + 1;
    double in_table = Max(bin->total * scale, 1);
    double estimate = bin->drawn * bin->distinct /
                      Max(bin->drawn - bin->once + bin->once * bin->drawn / in_table, 1e-9);

    return Max(Max(Min(estimate, width), bin->distinct), Max(bin->largest, 1));
}

/* Takes a free slot, or else that of the correlation, which says little about sets. */
static int add_slot(VacAttrStats *stats, int16 kind, int value_count, int number_count)
{
    int slot = 0;

    while (slot < STATISTIC_NUM_SLOTS && stats->stakind[slot] != 0)
        slot++;
    if (slot == STATISTIC_NUM_SLOTS)
        for (slot = 0; stats->stakind[slot] != STATISTIC_KIND_CORRELATION;)
            slot++;
    stats->stakind[slot] = kind;
    stats->staop[slot] = InvalidOid;
    stats->stacoll[slot] = InvalidOid;
    stats->numvalues[slot] = value_count;
    stats->stavalues[slot] = MemoryContextAlloc(stats->anl_context, value_count * sizeof(Datum));
    stats->numnumbers[slot] = number_count;
    stats->stanumbers[slot] = MemoryContextAlloc(stats->anl_context, number_count * sizeof(float4));
    stats->statypid[slot] = INT8OID;
    stats->statyplen[slot] = sizeof(int64);
    stats->statypbyval[slot] = true;
    stats->statypalign[slot] = TYPALIGN_DOUBLE;
    return slot;
}

static void record_common(const Analysis *analysis, VacAttrStats *stats)
{
    int count = analysis->common_count;
    int slot = add_slot(stats, STATISTIC_KIND_MCELEM, count, count + 2);
    float4 *numbers = stats->stanumbers[slot];

    /* This kind ends with the least and the greatest of its frequencies. */
    numbers[count] = 1;
    numbers[count + 1] = 0;
    for (int i = 0; i < count; i++) {
        stats->stavalues[slot][i] = Int64GetDatum(analysis->common[i].id);
        numbers[i] = (float4)analysis->common[i].count / (float4)analysis->row_count;
        numbers[count] = Min(numbers[count], numbers[i]);
        numbers[count + 1] = Max(numbers[count + 1], numbers[i]);
    }
}

static void record_sizes(const Analysis *analysis, VacAttrStats *stats)
{
    int count = Max(Min(analysis->size_count, MAX_QUANTILES), 2);
    float4 *numbers = stats->stanumbers[add_slot(stats, STATISTIC_KIND_DECHIST, 0, count + 1)];

    for (int64 i = 0; i < count; i++) {
        int64 position = i * (analysis->size_count - 1) / (count - 1);

        numbers[i] = (float4)analysis->sizes[position];
    }
    numbers[count] = (float4)analysis->mean_size;
}

static void record_histogram(const Analysis *analysis, VacAttrStats *stats)
{
    int count = analysis->bin_count;
    int slot =
        add_slot(stats, STATISTIC_KIND_BINS, count + 1,
                 (int)((sizeof(MemberHistogram) + count * sizeof(MemberBin)) / sizeof(float4)));
    MemberHistogram *histogram = (MemberHistogram *)stats->stanumbers[slot];
    int64 *bounds = (int64 *)stats->stavalues[slot];
    const CommonMember *common = analysis->common;
    int next = 0;

    histogram->mean_bytes = (float4)analysis->mean_bytes;
    histogram->distinct = (float4)analysis->common_count;
    for (int i = 0; i < count; i++) {
        const Bin *bin = &analysis->bins[i];
        double distinct = distinct_in_bin(bin, analysis->scale);
        double mass = bin->total / analysis->row_count;
        int start = next;

        while (next < analysis->common_count && (common[next].id <= bin->last || i + 1 == count))
            next++;
        bounds[i] = bin->first;
        histogram->bins[i] =
            (MemberBin){(float4)(mass / distinct), (float4)mass, (float4)(next - start)};
        histogram->distinct += mass > 0 ? (float4)distinct : 0;
    }
    bounds[count] = analysis->bins[count - 1].last;
    if (next > 0) {
        bounds[0] = Min(bounds[0], common[0].id);
        bounds[count] = Max(bounds[count], common[next - 1].id);
    }
}

static void compute_statistics(VacAttrStats *stats, AnalyzeAttrFetchFunc fetch, int sample_rows,
                               double total_rows)
{
    Analysis *analysis = palloc0(sizeof(Analysis));

    compute_standard(stats, fetch, sample_rows, total_rows);
    Assert(stats->minrows % ROWS_PER_UNIT == 0); /* as std_typanalyze sets it */
    analysis->target = stats->minrows / ROWS_PER_UNIT;
    analysis->row_context =
        AllocSetContextCreate(CurrentMemoryContext, "pgbloom analyze", ALLOCSET_DEFAULT_SIZES);
    measure_rows(analysis, stats, fetch, sample_rows);
    if (analysis->row_count == 0)
        return;
    analysis->scale = total_rows / sample_rows * analysis->size_count / analysis->row_count;
    draw_sample(analysis);
    choose_common(analysis);
    choose_bins(analysis);
    count_rows(analysis);
    if (analysis->common_count > 0)
        record_common(analysis, stats);
    record_sizes(analysis, stats);
    record_histogram(analysis, stats);
}

PGBLOOM_FUNCTION(bitmap_analyze)
{
    VacAttrStats *stats = (VacAttrStats *)PG_GETARG_POINTER(0);

    if (!std_typanalyze(stats))
        PG_RETURN_BOOL(false);
    compute_standard = stats->compute_stats;
    stats->compute_stats = compute_statistics;
    PG_RETURN_BOOL(true);
}
