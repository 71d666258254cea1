/* Casts between bitmaps and arrays, ranges, multiranges and bit strings. */
#include "bitmap/call.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"
#include "utils/multirangetypes.h"
#include "utils/varbit.h"

#include "bitmap/arrays.h"
#include "bitmap/bit_string.h"
#include "bitmap/builder.h"
#include "bitmap/query.h"
#include "bitmap/ranges.h"

PGBLOOM_FUNCTION(bitmap_from_array)
{
    PG_RETURN_POINTER(bitmap_from_array(PG_GETARG_ARRAYTYPE_P(0)));
}

PGBLOOM_FUNCTION(bitmap_to_int4_array)
{
    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_ARRAYTYPE_P(bitmap_to_array(&set, INT4OID));
}

PGBLOOM_FUNCTION(bitmap_to_int8_array)
{
    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_ARRAYTYPE_P(bitmap_to_array(&set, INT8OID));
}

/* For int4range and int8range, whose canonical form includes the lower bound and not the upper. */
PGBLOOM_FUNCTION(bitmap_from_range)
{
    RangeType *range = PG_GETARG_RANGE_P(0);
    RangeBound lower;
    RangeBound upper;
    bool empty;

    range_deserialize(range_get_typcache(fcinfo, RangeTypeGetOid(range)), range, &lower, &upper,
                      &empty);
    if (empty)
        PG_RETURN_POINTER(bitmap_empty());
    if (lower.infinite || upper.infinite)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("cannot cast a range with no %s bound to bitmap",
                       lower.infinite ? "lower" : "upper"),
                errhint("To keep the members of a set on one side of a bound, use bitmap_clip."));
    Assert(lower.inclusive && !upper.inclusive);

    /* A datum of either width is sign-extended. */
    IdRange ids = {DatumGetInt64(lower.val), DatumGetInt64(upper.val) - 1};

    PG_RETURN_POINTER(bitmap_from_ranges(&ids, 1));
}

PGBLOOM_FUNCTION(bitmap_from_multirange)
{
    MultirangeType *multirange = PG_GETARG_MULTIRANGE_P(0);
    TypeCacheEntry *type = multirange_get_typcache(fcinfo, INT8MULTIRANGEOID)->rngtype;
    IdRange *ranges = palloc(multirange->rangeCount * sizeof(IdRange));
    Size count = 0;

    for (uint32 i = 0; i < multirange->rangeCount; i++) {
        RangeBound lower;
        RangeBound upper;

        CHECK_FOR_INTERRUPTS();
        multirange_get_bounds(type, multirange, i, &lower, &upper);
        if (upper.infinite || DatumGetInt64(upper.val) > PG_INT64_MIN)
            ranges[count++] =
                (IdRange){lower.infinite ? PG_INT64_MIN : DatumGetInt64(lower.val),
                          upper.infinite ? PG_INT64_MAX : DatumGetInt64(upper.val) - 1};
    }
    PG_RETURN_POINTER(bitmap_from_ranges(ranges, count));
}

/*
 * make_multirange needs an allocation for each range, sorts them again and cannot be cancelled. So
 * this must follow its write_multirange_data, whose form pg_upgrade keeps fixed: after the header,
 * an item for each range but the first, a byte of flags for each, and their bounds. An item is the
 * size of the bounds before it, except that every fourth is their offset, with the top bit set.
 */
typedef struct MultirangeWriter {
    uint32 *items;
    uint8 *flags;
    int64 *bounds;
    uint32 count;
    Size bound_count;
} MultirangeWriter;

#define ITEM_IS_OFFSET 0x80000000
#define RANGE_BYTES (2 * sizeof(int64))
#define MAX_RANGES 50000000

static void count_range(IdRange range, void *state)
{
    if (++*(Size *)state > MAX_RANGES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("bitmap of more than %d runs is too large for a multirange", MAX_RANGES),
                errhint("Take it a part at a time with bitmap_clip."));
}

static void write_range(IdRange range, void *state)
{
    MultirangeWriter *writer = state;
    uint32 i = writer->count++;

    if (i > 0)
        writer->items[i - 1] = i % 4 == 0 ? i * RANGE_BYTES | ITEM_IS_OFFSET : RANGE_BYTES;
    writer->flags[i] = RANGE_LB_INC;
    writer->bounds[writer->bound_count++] = range.first;
    /* No bigint is above the greatest, so a range that holds it has no upper bound. */
    if (range.last == PG_INT64_MAX)
        writer->flags[i] |= RANGE_UB_INF;
    else
        writer->bounds[writer->bound_count++] = range.last + 1;
}

PGBLOOM_FUNCTION(bitmap_to_multirange)
{
    BITMAP_ARGUMENT(set, 0);
    Size count = 0;

    bitmap_visit_ranges(&set, count_range, &count);

    Size flags_at = sizeof(MultirangeType) + (Max(count, 1) - 1) * sizeof(uint32);
    Size bounds_at = DOUBLEALIGN(flags_at + count);
    char *bytes = palloc(bounds_at + count * RANGE_BYTES);
    MultirangeType *result = (MultirangeType *)bytes;
    MultirangeWriter writer = {.items = (uint32 *)(result + 1),
                               .flags = (uint8 *)bytes + flags_at,
                               .bounds = (int64 *)(bytes + bounds_at)};

    memset(bytes + flags_at + count, 0, bounds_at - flags_at - count);
    bitmap_visit_ranges(&set, write_range, &writer);
    SET_VARSIZE(result, bounds_at + writer.bound_count * sizeof(int64));
    result->multirangetypid = INT8MULTIRANGEOID;
    result->rangeCount = count;
    PG_RETURN_MULTIRANGE_P(result);
}

PGBLOOM_FUNCTION(bitmap_from_varbit)
{
    VarBit *bits = PG_GETARG_VARBIT_P(0);

    PG_RETURN_POINTER(bitmap_from_bit_string(VARBITS(bits), VARBITBYTES(bits)));
}

PGBLOOM_FUNCTION(bitmap_to_varbit)
{
    BITMAP_ARGUMENT(set, 0);
    int64 last = set.count > 0 ? bitmap_last(&set) : -1;

    bitmap_require_range(&set, 0, PG_INT64_MAX, "type bit varying");
    if (last >= VARBITMAXLEN)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("bitmap member " INT64_FORMAT " is past the longest bit string", last),
                errhint("Bring a part of the set below %d with bitmap_clip and bitmap_shift.",
                        VARBITMAXLEN));

    VarBit *bits = palloc(VARBITTOTALLEN(last + 1));

    SET_VARSIZE(bits, VARBITTOTALLEN(last + 1));
    VARBITLEN(bits) = (int32)last + 1;
    bitmap_to_bit_string(&set, VARBITS(bits), VARBITBYTES(bits));
    PG_RETURN_VARBIT_P(bits);
}
