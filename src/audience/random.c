#include "audience/random.h"

#include <math.h>

#include "port/pg_bitutils.h"

#include "base/xxh.h"
#include "bitmap/accumulator.h"
#include "bitmap/builder.h"
#include "bitmap/expr.h"
#include "bitmap/positions.h"

/* Not XXH64: Bloom filters use that, and a part's ids would crowd into a few of their blocks. */
static inline uint64 draw(int64 number, uint64 seed)
{
    return XXH3_64bits_withSeed(&number, sizeof(number), seed);
}

/* The least that a random share of so many members can take. Chance leaves no runs. */
static double random_part_size(int64 members, double share)
{
    return (double)members * Min(sizeof(uint16) * Min(share, 1 - share), 1.0 / 8);
}

static void check_result_size(double size)
{
    if (size > MAX_EXPORT_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("result would take more than %zu MB", MAX_EXPORT_BYTES / 1000000),
                errhint("Work on one range of ids at a time, with bitmap_clip."));
}

/* The first n distinct numbers below `bound` of an endless series of draws. */
static FlatBitmap *draw_distinct(int64 n, uint64 bound, uint64 seed)
{
    uint64 biased_below = -bound % bound; /* Lemire's method */
    BitmapAccumulator drawn;
    int64 draws = 0;

    bitmap_accumulator_init(&drawn, BITMAP_OR, CurrentMemoryContext);
    for (int64 missing = n; missing > 0;
         missing = n - bitmap_flat_count(bitmap_accumulator_result(&drawn)))
        while (missing > 0) {
            uint128 product = (uint128)draw(draws++, seed) * bound;

            CHECK_FOR_INTERRUPTS();
            if ((uint64)product >= biased_below) {
                bitmap_accumulator_add_id(&drawn, (int64)(product >> 64));
                missing--;
            }
        }
    return bitmap_accumulator_finish(&drawn);
}

FlatBitmap *bitmap_sample(Bitmap *set, int64 n, uint64 seed)
{
    if (n >= set->count)
        return bitmap_copy(set);
    check_result_size(random_part_size(set->count, (double)n / (double)set->count));
    if (n <= set->count / 2)
        return bitmap_members_at(set, draw_distinct(n, set->count, seed));

    FlatBitmap *left_out = draw_distinct(set->count - n, set->count, seed);

    return bitmap_members_at(
        set, bitmap_combine_flat(BITMAP_ANDNOT, bitmap_positions_all(set->count), left_out));
}

/* A draw is cut to the bits of a double, so that the shares' bounds are exact. */
#define DRAW_BITS 53

typedef struct Splitter {
    uint64 seed;
    int parts;
    uint64 *ends; /* where each part's draws end */
    BitmapBuilder *builders;
    int *places;      /* for each part, its size in this chunk and then its place in `sorted` */
    uint16 *seen;     /* the parts that have members in this chunk */
    int32 *members;   /* of this chunk, ... */
    uint16 *assigned; /* ... their parts, ... */
    uint16 *sorted;   /* ... and the members again, by part */
} Splitter;

#define ENTRY_BYTES (sizeof(uint32) + sizeof(uint16))
#define SIZE_CLASSES 17

/* Counts a set's chunks by the power of two that their members reach, if the set is huge. */
static void classify_chunks(Bitmap *set, double chunks[SIZE_CLASSES])
{
    if (set->count * (ENTRY_BYTES + sizeof(uint16)) <= MAX_EXPORT_BYTES)
        return;
    for (uint32 position = 0; position < set->chunks; position++) {
        CHECK_FOR_INTERRUPTS();
        chunks[pg_leftmost_one_pos32(chunk_count(bitmap_chunk(set, position)))]++;
    }
}

/* A part's directory has an entry for each chunk that gives it a member. */
static double random_directory_size(const double chunks[SIZE_CLASSES], double share)
{
    double entries = 0;

    for (int i = 0; i < SIZE_CLASSES; i++)
        if (chunks[i] > 0)
            entries += chunks[i] * (1 - pow(1 - share, 1 << i));
    return entries * ENTRY_BYTES;
}

/* Checks the weights and the size of the result, and gives the end of each part's draws. */
static uint64 *share_ends(const double *weights, int count, Bitmap *set)
{
    double chunks[SIZE_CLASSES] = {0};
    uint64 *ends = palloc(count * sizeof(uint64));
    double total = 0;
    double so_far = 0;
    double size = 0;

    for (int i = 0; i < count; i++) {
        total += weights[i];
        if (weights[i] < 0 || !isfinite(total))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("weights must not be negative, and their sum must be finite"));
    }
    if (total == 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("at least one weight must be positive"));
    classify_chunks(set, chunks);
    for (int i = 0; i < count; i++) {
        so_far += weights[i];
        ends[i] = (uint64)ldexp(so_far / total, DRAW_BITS);
        size += random_part_size(set->count, weights[i] / total) +
                random_directory_size(chunks, weights[i] / total);
    }
    check_result_size(size);
    return ends;
}

/* A binary search for the id's draw, without branches. */
static inline int part_of(const Splitter *splitter, int64 id)
{
    uint64 point = draw(id, splitter->seed) >> (64 - DRAW_BITS);
    int part = 0;

    for (int left = splitter->parts; left > 1; left -= left / 2)
        part += splitter->ends[part + left / 2 - 1] <= point ? left / 2 : 0;
    return part;
}

/*
 * A counting sort by part, whose cost does not depend on how many parts there are. Returns the
 * bytes by which the parts have grown.
 */
static Size split_chunk(Splitter splitter, int64 key, BitmapChunk chunk)
{
    int count = chunk_read_int32(chunk, 0, splitter.members);
    int seen = 0;
    Size growth = 0;

    for (int i = 0; i < count; i++) {
        int part = splitter.assigned[i] =
            part_of(&splitter, chunk_base_id(key) + splitter.members[i]);

        if (unlikely(splitter.places[part]++ == 0))
            splitter.seen[seen++] = part;
    }
    for (int i = 0, start = 0; i < seen; i++) {
        int size = splitter.places[splitter.seen[i]];

        splitter.places[splitter.seen[i]] = start;
        start += size;
    }
    for (int i = 0; i < count; i++)
        splitter.sorted[splitter.places[splitter.assigned[i]]++] = splitter.members[i];
    for (int i = 0, start = 0; i < seen; i++) {
        int part = splitter.seen[i];
        int end = splitter.places[part];
        BitmapBuilder *builder = &splitter.builders[part];
        Size before = bitmap_builder_size(builder);

        bitmap_builder_add(builder, key, chunk_of_array(splitter.sorted + start, end - start));
        growth += bitmap_builder_size(builder) - before;
        splitter.places[part] = 0;
        start = end;
    }
    return growth;
}

/* Room for the vector stores of chunk_read_int32 that run past the end. */
#define READ_SLACK 64

void bitmap_split(Bitmap *set, const double *weights, int count, uint64 seed, FlatBitmap **parts)
{
    Size most = Min(set->count, CHUNK_SPAN);
    Splitter splitter = {.seed = seed,
                         .parts = count,
                         .ends = share_ends(weights, count, set),
                         .builders = palloc(count * sizeof(BitmapBuilder)),
                         .places = palloc0(count * sizeof(int)),
                         .seen = palloc(count * sizeof(uint16)),
                         .members = palloc((most + READ_SLACK) * sizeof(int32)),
                         .assigned = palloc(most * sizeof(uint16)),
                         .sorted = palloc(most * sizeof(uint16))};
    BitmapCursor cursor;
    Size size = 0;

    for (int i = 0; i < count; i++)
        bitmap_builder_start(&splitter.builders[i], 0);
    for (bitmap_cursor_start(&cursor, set); cursor.key != CHUNK_KEY_END;
         bitmap_cursor_next(&cursor)) {
        CHECK_FOR_INTERRUPTS();
        size += split_chunk(splitter, cursor.key, bitmap_cursor_chunk(&cursor));
        check_result_size((double)size);
    }
    size = 0;
    for (int i = 0; i < count; i++) {
        parts[i] = bitmap_builder_finish(&splitter.builders[i]);
        check_result_size((double)(size += VARSIZE(parts[i])));
    }
}
