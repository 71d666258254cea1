/* What the B-tree and hash classes need beyond the comparison operators. */
#include "bitmap/call.h"

#include "common/hashfn.h"
#include "port/pg_bitutils.h"
#include "utils/sortsupport.h"

#include "bitmap/query.h"

/* The bits that give the length of a gap, in an abbreviated key. */
#define LENGTH_BITS 6

static int compare_sets(Datum left, Datum right, SortSupport sort)
{
    Bitmap a;
    Bitmap b;

    bitmap_open(&a, left, NULL, 0);
    bitmap_open(&b, right, NULL, 0);

    int order = bitmap_compare(&a, &b);

    bitmap_close(&a);
    bitmap_close(&b);
    return order;
}

/*
 * A word that never orders two sets against their members. Many sets share their least member, so
 * it holds as many as fit: after a sign bit, each gap as its length and then its lower bits.
 */
static Datum abbreviate(Datum datum, SortSupport sort)
{
    Bitmap set;
    MemberReader reader;
    int64 members[64 / LENGTH_BITS];

    bitmap_open(&set, datum, NULL, 0);
    member_reader_start(&reader, &set, PG_INT64_MIN);

    Size count = member_reader_read(&reader, members, lengthof(members));
    uint64 word = UINT64CONST(1) << 63;
    uint64 previous = -1;
    int used = 1;

    bitmap_close(&set);
    if (count == 0 || members[0] < 0)
        return UInt64GetDatum(count == 0 ? 0 : (uint64)members[0] ^ word);
    for (Size i = 0; i < count && used < 64; i++) {
        uint64 gap = (uint64)members[i] - previous;
        int length = pg_leftmost_one_pos64(gap);
        uint64 lower_bits = gap << (63 - length) << 1;

        word |= ((uint64)length << (64 - LENGTH_BITS) | lower_bits >> LENGTH_BITS) >> used;
        used += LENGTH_BITS + length;
        previous = members[i];
    }
    return UInt64GetDatum(word);
}

/* A tie costs one comparison of words, which is too little to be worth watching for. */
static bool never_abort(int count, SortSupport sort)
{
    return false;
}

PGBLOOM_FUNCTION(bitmap_sortsupport)
{
    SortSupport sort = (SortSupport)PG_GETARG_POINTER(0);

    sort->comparator = compare_sets;
    if (sort->abbreviate) {
        sort->comparator = ssup_datum_unsigned_cmp;
        sort->abbrev_converter = abbreviate;
        sort->abbrev_abort = never_abort;
        sort->abbrev_full_comparator = compare_sets;
    }
    PG_RETURN_VOID();
}

/* Hash indexes and hash partitions keep these values, so they can never change. */
static uint64 hash_argument(FunctionCallInfo fcinfo, uint64 seed)
{
    BITMAP_ARGUMENT(set, 0);
    uint64 digest = bitmap_digest(&set);

    bitmap_close(&set);
    if (seed == 0)
        return digest;
    return hash_bytes_extended((const unsigned char *)&digest, sizeof(digest), seed);
}

PGBLOOM_FUNCTION(bitmap_hash)
{
    PG_RETURN_UINT32((uint32)hash_argument(fcinfo, 0));
}

PGBLOOM_FUNCTION(bitmap_hash_extended)
{
    PG_RETURN_UINT64(hash_argument(fcinfo, PG_GETARG_INT64(1)));
}
