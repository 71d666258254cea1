/* The functions behind the operators. */
#include "bitmap/call.h"

#include "bitmap/edit_log.h"
#include "bitmap/expr.h"
#include "bitmap/ids.h"
#include "bitmap/query.h"

static Datum combine_arguments(FunctionCallInfo fcinfo, BitmapOp op)
{
    BITMAP_ARGUMENT(a, 0);
    BITMAP_ARGUMENT(b, 1);

    PG_RETURN_POINTER(bitmap_combine(op, &a, &b));
}

static Datum return_argument(FunctionCallInfo fcinfo, int argument)
{
    fcinfo->isnull = PG_ARGISNULL(argument);
    return PG_GETARG_DATUM(argument);
}

PGBLOOM_FUNCTION(bitmap_and)
{
    return combine_arguments(fcinfo, BITMAP_AND);
}

PGBLOOM_FUNCTION(bitmap_or)
{
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
        return return_argument(fcinfo, PG_ARGISNULL(0) ? 1 : 0);
    return combine_arguments(fcinfo, BITMAP_OR);
}

PGBLOOM_FUNCTION(bitmap_xor)
{
    return combine_arguments(fcinfo, BITMAP_XOR);
}

PGBLOOM_FUNCTION(bitmap_andnot)
{
    return combine_arguments(fcinfo, BITMAP_ANDNOT);
}

PGBLOOM_FUNCTION(bitmap_add)
{
    int64 id = PG_GETARG_INT64(1);

    if (PG_ARGISNULL(1))
        return return_argument(fcinfo, 0);
    if (PG_ARGISNULL(0))
        PG_RETURN_POINTER(bitmap_from_ids(&id, 1, BITMAP_OR));
    return bitmap_edit(fcinfo, id, true);
}

PGBLOOM_FUNCTION(bitmap_remove)
{
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
        return return_argument(fcinfo, 0);
    return bitmap_edit(fcinfo, PG_GETARG_INT64(1), false);
}

BITMAP_ID_FUNCTIONS(bitmap_contains, 1)
{
    PG_RETURN_BOOL(argument_has(fcinfo, 0, id));
}

BITMAP_ID_FUNCTIONS(bitmap_contained_by, 0)
{
    PG_RETURN_BOOL(argument_has(fcinfo, 1, id));
}

/* Sorts and indexes call these many times in one memory context, so they leave nothing in it. */
#define COMPARISON_FUNCTION(name, to_datum, answer)                                                \
    PGBLOOM_FUNCTION(name)                                                                         \
    {                                                                                              \
        BITMAP_ARGUMENT(a, 0);                                                                     \
        BITMAP_ARGUMENT(b, 1);                                                                     \
        Datum result = to_datum(answer);                                                           \
                                                                                                   \
        bitmap_close(&a);                                                                          \
        bitmap_close(&b);                                                                          \
        return result;                                                                             \
    }

COMPARISON_FUNCTION(bitmap_contains, BoolGetDatum, bitmap_is_subset(&b, &a))
COMPARISON_FUNCTION(bitmap_contained_by, BoolGetDatum, bitmap_is_subset(&a, &b))
COMPARISON_FUNCTION(bitmap_overlaps, BoolGetDatum, bitmap_and_count(&a, &b, 1) > 0)
COMPARISON_FUNCTION(bitmap_eq, BoolGetDatum, bitmap_equal(&a, &b))
COMPARISON_FUNCTION(bitmap_ne, BoolGetDatum, !bitmap_equal(&a, &b))
COMPARISON_FUNCTION(bitmap_lt, BoolGetDatum, bitmap_compare(&a, &b) < 0)
COMPARISON_FUNCTION(bitmap_le, BoolGetDatum, bitmap_compare(&a, &b) <= 0)
COMPARISON_FUNCTION(bitmap_gt, BoolGetDatum, bitmap_compare(&a, &b) > 0)
COMPARISON_FUNCTION(bitmap_ge, BoolGetDatum, bitmap_compare(&a, &b) >= 0)
COMPARISON_FUNCTION(bitmap_cmp, Int32GetDatum, bitmap_compare(&a, &b))
