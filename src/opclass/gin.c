/*
 * The GIN class. A row's keys are its members.
 *
 * A GIN scan does work for every pair of search keys, and for every key at every row. So a large
 * query set is never passed as keys: where all its members are required a few stand for the rest,
 * and where any will do it becomes one partial match that scans the index's keys.
 */
#include "bitmap/call.h"

#include "access/gin.h"
#include "access/stratnum.h"

#include "bitmap/query.h"

/* GIN holds all of a row's keys in memory, at about 60 bytes each. */
#define MAX_ROW_MEMBERS 10000000

#define FEW_KEYS 32
#define MAX_KEYS 4096

/* As in gin.sql. A support function learns the type of its query only from the strategy. */
typedef enum Strategy {
    OVERLAPS = 1,
    CONTAINS,
    CONTAINED_BY,
    EQUALS,
    HAS_INT2,
    HAS_INT4,
    HAS_INT8,
} Strategy;

/* The extra data of a partial match. */
typedef struct PartialMatch {
    Bitmap set;
    int64 last;
} PartialMatch;

static Datum *all_members(Bitmap *set, int32 *count)
{
    int64 *members = palloc(set->count * sizeof(int64));
    MemberReader reader;

    member_reader_start(&reader, set, PG_INT64_MIN);
    *count = (int32)member_reader_read(&reader, members, set->count);
    return (Datum *)members;
}

static Datum *one_key(int64 id, int32 *count)
{
    Datum *key = palloc(sizeof(Datum));

    *key = Int64GetDatum(id);
    *count = 1;
    return key;
}

/* FEW_KEYS members, evenly spaced from the least to the greatest. */
static Datum *sample_members(Bitmap *set, int32 *count)
{
    Datum *keys = palloc(FEW_KEYS * sizeof(Datum));

    for (int i = 0; i < FEW_KEYS; i++)
        keys[i] = Int64GetDatum(bitmap_select(set, (set->count - 1) * i / (FEW_KEYS - 1)));
    *count = FEW_KEYS;
    return keys;
}

/* A partial match visits at most as many keys as the set spans; separate keys cost their number
 * squared. */
static bool prefers_partial_match(Bitmap *set)
{
    if (set->count <= FEW_KEYS || set->count > MAX_KEYS)
        return set->count > MAX_KEYS;
    return (uint64)bitmap_last(set) - (uint64)bitmap_first(set) <=
           (uint64)(set->count * set->count);
}

PGBLOOM_FUNCTION(bitmap_gin_extract_value)
{
    Bitmap set;

    bitmap_open(&set, PG_GETARG_DATUM(0), NULL, 0);
    if (set.count > MAX_ROW_MEMBERS)
        ereport(
            ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("bitmap of " INT64_FORMAT " members is too large for a GIN index", set.count),
            errdetail("An indexed value can have at most %d members.", MAX_ROW_MEMBERS),
            errhint("Split the set over several rows, or leave such rows out with a partial "
                    "index on popcount()."));

    Datum *keys = all_members(&set, (int32 *)PG_GETARG_POINTER(1));

    bitmap_close(&set);
    PG_RETURN_POINTER(keys);
}

PGBLOOM_FUNCTION(bitmap_gin_extract_query)
{
    int32 *count = (int32 *)PG_GETARG_POINTER(1);
    Strategy strategy = PG_GETARG_UINT16(2);
    bool **partial = (bool **)PG_GETARG_POINTER(3);
    Pointer **extra = (Pointer **)PG_GETARG_POINTER(4);
    int32 *mode = (int32 *)PG_GETARG_POINTER(6);

    if (strategy >= HAS_INT2)
        PG_RETURN_POINTER(one_key(strategy == HAS_INT2   ? PG_GETARG_INT16(0)
                                  : strategy == HAS_INT4 ? PG_GETARG_INT32(0)
                                                         : PG_GETARG_INT64(0),
                                  count));

    bool needs_all = strategy == CONTAINS || strategy == EQUALS;
    Bitmap set;

    bitmap_open(&set, PG_GETARG_DATUM(0), NULL, 0);
    if (strategy == CONTAINED_BY || (strategy == EQUALS && set.count == 0))
        *mode = GIN_SEARCH_MODE_INCLUDE_EMPTY;
    else if (strategy == CONTAINS && set.count == 0)
        *mode = GIN_SEARCH_MODE_ALL;
    if (needs_all && set.count > FEW_KEYS)
        PG_RETURN_POINTER(sample_members(&set, count));
    if (!prefers_partial_match(&set))
        PG_RETURN_POINTER(all_members(&set, count));

    PartialMatch *match = palloc(sizeof(PartialMatch));

    bitmap_open_flat(&match->set, bitmap_copy(&set));
    match->last = bitmap_last(&match->set);
    *partial = palloc(sizeof(bool));
    **partial = true;
    *extra = palloc(sizeof(Pointer));
    **extra = (Pointer)match;
    PG_RETURN_POINTER(one_key(bitmap_first(&match->set), count));
}

/* 0 takes the key, less skips it, and more ends the scan. */
PGBLOOM_FUNCTION(bitmap_gin_compare_partial)
{
    int64 key = PG_GETARG_INT64(1);
    PartialMatch *match = (PartialMatch *)PG_GETARG_POINTER(3);

    PG_RETURN_INT32(key > match->last ? 1 : bitmap_has(&match->set, key) ? 0 : -1);
}

PGBLOOM_FUNCTION(bitmap_gin_consistent)
{
    const GinTernaryValue *found = (GinTernaryValue *)PG_GETARG_POINTER(0);
    Strategy strategy = PG_GETARG_UINT16(1);
    int32 count = PG_GETARG_INT32(3);
    GinTernaryValue decisive = strategy == OVERLAPS ? GIN_TRUE : GIN_FALSE;

    if (strategy == CONTAINED_BY)
        PG_RETURN_GIN_TERNARY_VALUE(GIN_MAYBE);
    if (memchr(found, decisive, count) != NULL)
        PG_RETURN_GIN_TERNARY_VALUE(decisive);
    /* With FEW_KEYS keys, they may be only some of the query's members. */
    if (strategy == EQUALS || (strategy == CONTAINS && count == FEW_KEYS) ||
        memchr(found, GIN_MAYBE, count) != NULL)
        PG_RETURN_GIN_TERNARY_VALUE(GIN_MAYBE);
    PG_RETURN_GIN_TERNARY_VALUE(strategy == OVERLAPS ? GIN_FALSE : GIN_TRUE);
}
