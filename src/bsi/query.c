/* An audience becomes a set of positions, whose bits are masks for the blocks. */
#include "bsi/query.h"

#include <math.h>

#include "common/pg_prng.h"

#include "base/radix_sort.h"
#include "bitmap/builder.h"
#include "bitmap/expr.h"
#include "bitmap/ids.h"
#include "bitmap/positions.h"
#include "bitmap/query.h"
#include "bitmap/ranges.h"

#define BLOCKS_IN_CHUNK (CHUNK_SPAN / BSI_BLOCK_VALUES)

#define PIVOT_SAMPLE 256

/* Visits the blocks that have any of some positions. */
typedef struct BlockScan {
    Bsi *map;
    Bitmap positions;
    BitmapCursor cursor;
    BitmapBuilder *output; /* if set, it gets the masks as the visitor leaves them */
    int next;              /* the block to look at next, within the cursor's chunk */
    int64 number;          /* of the current block, ... */
    BsiBlock block;        /* ... whose planes are not loaded */
    uint64 *mask;
    uint64 words[CHUNK_WORDS];
} BlockScan;

static void scan_start(BlockScan *scan, Bsi *map, const FlatBitmap *positions,
                       BitmapBuilder *output)
{
    scan->map = map;
    scan->output = output;
    scan->next = 0;
    bitmap_open_flat(&scan->positions, positions);
    bitmap_cursor_start(&scan->cursor, &scan->positions);
}

static inline bool mask_is_empty(const uint64 *mask)
{
    uint64 any = 0;

    for (int w = 0; w < BSI_BLOCK_WORDS; w++)
        any |= mask[w];
    return any == 0;
}

static bool scan_next(BlockScan *scan)
{
    for (; scan->cursor.key != CHUNK_KEY_END; bitmap_cursor_next(&scan->cursor), scan->next = 0) {
        CHECK_FOR_INTERRUPTS();
        if (scan->next == 0)
            chunk_to_words(bitmap_cursor_chunk(&scan->cursor), scan->words);

        int64 first = scan->cursor.key * BLOCKS_IN_CHUNK;
        int64 end = Min(BLOCKS_IN_CHUNK, bsi_block_count(scan->map->header.count) - first);

        while (scan->next < end) {
            scan->mask = scan->words + (Size)scan->next++ * BSI_BLOCK_WORDS;
            if (!mask_is_empty(scan->mask)) {
                scan->number = first + scan->next - 1;
                scan->block = bsi_read_bounds(scan->map, scan->number);
                return true;
            }
        }
        if (scan->output != NULL)
            bitmap_builder_add(scan->output, scan->cursor.key, chunk_of_bitset(scan->words));
    }
    return false;
}

/* The current block, with its planes. */
static const BsiBlock *scan_planes(BlockScan *scan)
{
    scan->block = bsi_read_block(scan->map, scan->number);
    return &scan->block;
}

static FlatBitmap *audience_positions(Bsi *map, Bitmap *audience)
{
    return audience != NULL ? bitmap_positions_of(bsi_ids(map), audience)
                            : bitmap_positions_all(map->header.count);
}

static int64 value_at(Bsi *map, int64 position)
{
    BsiBlock block = bsi_read_block(map, position / BSI_BLOCK_VALUES);

    return bsi_block_value(&block, (int)(position % BSI_BLOCK_VALUES));
}

bool bsi_get(Bsi *map, int64 id, int64 *value)
{
    if (!bitmap_has(bsi_ids(map), id))
        return false;
    *value = value_at(map, bitmap_rank(bsi_ids(map), id) - 1);
    return true;
}

bool bsi_extreme(Bsi *map, Bitmap *audience, bool greatest, int64 *value)
{
    bool found = false;
    int64 best = greatest ? PG_INT64_MIN : PG_INT64_MAX;
    BlockScan scan;

    for (scan_start(&scan, map, audience_positions(map, audience), NULL); scan_next(&scan);) {
        int64 candidate = greatest ? scan.block.greatest : scan.block.least;

        if (audience != NULL && (greatest ? candidate > best : candidate < best))
            candidate = bsi_block_extreme(scan_planes(&scan), greatest, scan.mask);
        best = greatest ? Max(best, candidate) : Min(best, candidate);
        found = true;
    }
    *value = best;
    return found;
}

int128 bsi_sum(Bsi *map, Bitmap *audience)
{
    int128 sum = 0;
    BlockScan scan;

    for (scan_start(&scan, map, audience_positions(map, audience), NULL); scan_next(&scan);)
        sum += bsi_block_sum(scan_planes(&scan), scan.mask);
    return sum;
}

/* Those of the positions whose values are in [lo, hi]. */
static FlatBitmap *keep_between(Bsi *map, const FlatBitmap *positions, int64 lo, int64 hi)
{
    BitmapBuilder builder;
    BlockScan scan;

    bitmap_builder_start(&builder,
                         Min(map->header.count / 8, 2 * bitmap_flat_count(positions)) + 4096);
    for (scan_start(&scan, map, positions, &builder); scan_next(&scan);) {
        if (lo > scan.block.greatest || hi < scan.block.least)
            memset(scan.mask, 0, BSI_BLOCK_WORDS * sizeof(uint64));
        else if (lo > scan.block.least || hi < scan.block.greatest)
            bsi_block_keep_between(scan_planes(&scan), lo, hi, scan.mask);
    }
    return bitmap_builder_finish(&builder);
}

FlatBitmap *bsi_between(Bsi *map, int64 lo, int64 hi, Bitmap *audience)
{
    if (lo > hi)
        return bitmap_empty();
    return bitmap_members_at(bsi_ids(map),
                             keep_between(map, audience_positions(map, audience), lo, hi));
}

FlatBsi *bsi_remove(Bsi *map, Bitmap *ids)
{
    FlatBitmap *kept = bitmap_combine(BITMAP_ANDNOT, bsi_ids(map), ids);
    int64 values[BSI_BLOCK_VALUES];
    BsiWriter writer;
    BlockScan scan;
    Bitmap audience;

    bitmap_open_flat(&audience, kept);
    bsi_writer_start(&writer, audience.count > map->header.count / 2 ? map->stored.size : 0);
    for (scan_start(&scan, map, audience_positions(map, &audience), NULL); scan_next(&scan);) {
        if (writer.count == 0 &&
            pg_popcount((const char *)scan.mask, BSI_BLOCK_VALUES / 8) == scan.block.count) {
            bsi_writer_add_block(&writer, scan_planes(&scan));
            continue;
        }

        Size count = 0;

        bsi_block_decode(scan_planes(&scan), values);
        for (Size w = 0; w < scan.block.words; w++) {
            uint64 word = scan.mask[w];

#pragma GCC unroll 8
            for (Size i = 0; i < 64; i++, word >>= 1) {
                values[count] = values[64 * w + i];
                count += word & 1;
            }
        }
        bsi_writer_add_many(&writer, values, (int)count);
    }
    return bsi_writer_finish(&writer, kept);
}

/* One member at random from each of `count` equal parts of a set. */
static FlatBitmap *sample_evenly(Bitmap *set, int count)
{
    int64 positions[PIVOT_SAMPLE];
    pg_prng_state random;

    Assert(count <= Min(set->count, PIVOT_SAMPLE));
    pg_prng_seed(&random, set->count);
    for (int i = 0; i < count; i++)
        positions[i] = (int64)pg_prng_uint64_range(&random, set->count * i / count,
                                                   set->count * (i + 1) / count - 1);
    return bitmap_members_at(set, bitmap_from_ids(positions, count, BITMAP_OR));
}

/*
 * The value of one of the candidates, close to the kth best. It errs towards the middle, so
 * that the kth most likely falls on the smaller side of it.
 */
static int64 choose_pivot(Bsi *map, const FlatBitmap *candidates, int64 k, bool greatest)
{
    int64 values[PIVOT_SAMPLE];
    MemberReader reader;
    Bitmap all;
    Bitmap sample;

    bitmap_open_flat(&all, candidates);
    bitmap_open_flat(&sample, sample_evenly(&all, (int)Min(all.count, PIVOT_SAMPLE)));
    member_reader_start(&reader, &sample, 0);

    int count = (int)member_reader_read(&reader, values, PIVOT_SAMPLE);

    for (int i = 0; i < count; i++)
        values[i] = value_at(map, values[i]);
    radix_sort(values, count);
    if (!greatest)
        k = all.count + 1 - k;
    if (count == all.count)
        return values[count - k];

    double share = (double)k / (double)all.count;
    double margin = 1 + 2 * sqrt(count * share * (1 - share));

    return values[(int)(count * (1 - share) + (share < 0.5 ? -margin - 1 : margin - 1))];
}

/*
 * A pivot for a small k, from the directory alone: so extreme that most blocks do not reach it,
 * yet likely to leave k candidates if they are spread evenly. False if k is too large for that.
 */
static bool guess_pivot(Bsi *map, const FlatBitmap *candidates, int64 k, bool greatest,
                        int64 *pivot)
{
    int64 blocks = bsi_block_count(map->header.count);
    double share = (double)bitmap_flat_count(candidates) / (double)map->header.count;
    double rank = ((double)k + 3 * sqrt((double)k * (1 - share))) / share;

    if (rank >= (double)blocks)
        return false;

    int64 *bounds = palloc(blocks * sizeof(int64));

    for (int64 i = 0; i < blocks; i++) {
        BsiBlock block = bsi_read_bounds(map, i);

        bounds[i] = greatest ? block.greatest : block.least;
    }
    radix_sort(bounds, blocks);
    *pivot = bounds[greatest ? blocks - 1 - (int64)rank : (int64)rank];
    return true;
}

static FlatBitmap *first_members(const FlatBitmap *flat, int64 count)
{
    Bitmap set;

    bitmap_open_flat(&set, flat);
    return bitmap_clip(&set, 0, bitmap_select(&set, count - 1));
}

/* Those of the positions whose values are at least the pivot, or at most. */
static FlatBitmap *keep_from(Bsi *map, const FlatBitmap *positions, int64 pivot, bool upwards)
{
    return keep_between(map, positions, upwards ? pivot : PG_INT64_MIN,
                        upwards ? PG_INT64_MAX : pivot);
}

/* Quickselect on sets of positions. A round with a chosen pivot decides that one at least. */
FlatBitmap *bsi_best(Bsi *map, int64 k, Bitmap *audience, bool greatest)
{
    FlatBitmap *candidates = audience_positions(map, audience);
    FlatBitmap *chosen = bitmap_empty();

    /* Several rounds are about to visit many of the blocks. */
    if (k > bsi_block_count(map->header.count) / 8 && bitmap_flat_count(candidates) > k)
        stored_whole(&map->stored);
    for (bool first = true; k > 0 && bitmap_flat_count(candidates) > k; first = false) {
        int64 pivot;

        if (!first || !guess_pivot(map, candidates, k, greatest, &pivot))
            pivot = choose_pivot(map, candidates, k, greatest);

        FlatBitmap *better = keep_from(map, candidates, pivot, greatest);

        if (bitmap_flat_count(better) <= k)
            candidates = bitmap_combine_flat(BITMAP_ANDNOT, candidates, better);
        else {
            FlatBitmap *tied = keep_from(map, better, pivot, !greatest);

            better = bitmap_combine_flat(BITMAP_ANDNOT, better, tied);
            if (bitmap_flat_count(better) >= k) {
                candidates = better;
                continue;
            }
            candidates = first_members(tied, k - bitmap_flat_count(better));
        }
        chosen = bitmap_combine_flat(BITMAP_OR, chosen, better);
        k -= bitmap_flat_count(better);
    }
    return bitmap_members_at(bsi_ids(map),
                             k > 0 ? bitmap_combine_flat(BITMAP_OR, chosen, candidates) : chosen);
}
