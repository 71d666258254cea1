#include "bitmap/arrays.h"

#include "catalog/pg_type.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "bitmap/accumulator.h"
#include "bitmap/ids.h"
#include "bitmap/query.h"

/* Up to this many elements are sorted at once; more go through an accumulator's bounded buffer. */
#define SORT_AT_ONCE 65536

static inline int64 element(const void *elements, Oid type, Size i)
{
    return type == INT8OID   ? ((const int64 *)elements)[i]
           : type == INT4OID ? ((const int32 *)elements)[i]
                             : ((const int16 *)elements)[i];
}

/* NULLs take no room in an array's data, so these elements are side by side. */
static Size count_non_null(ArrayType *array)
{
    Size count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
    const bits8 *present = ARR_NULLBITMAP(array);

    if (present == NULL)
        return count;
    return pg_popcount((const char *)present, (int)(count / 8)) +
           (count % 8 ? pg_number_of_ones[present[count / 8] & ((1 << count % 8) - 1)] : 0);
}

FlatBitmap *bitmap_from_array(ArrayType *array)
{
    Size count = count_non_null(array);
    const void *elements = ARR_DATA_PTR(array);
    Oid type = ARR_ELEMTYPE(array);

    if (count <= SORT_AT_ONCE) {
        int64 *ids = palloc(count * sizeof(int64));

        for (Size i = 0; i < count; i++)
            ids[i] = element(elements, type, i);

        FlatBitmap *set = bitmap_from_ids(ids, count, BITMAP_OR);

        pfree(ids);
        return set;
    }

    BitmapAccumulator ids;

    bitmap_accumulator_init(&ids, BITMAP_OR, CurrentMemoryContext);
    for (Size i = 0; i < count; i++)
        bitmap_accumulator_add_id(&ids, element(elements, type, i));
    return bitmap_accumulator_finish(&ids);
}

ArrayType *bitmap_to_array(Bitmap *set, Oid element_type)
{
    Size width = element_type == INT8OID ? sizeof(int64) : sizeof(int32);
    Size size = ARR_OVERHEAD_NONULLS(1) + set->count * width;

    Assert(element_type == INT4OID || element_type == INT8OID);
    if (set->count == 0)
        return construct_empty_array(element_type);
    if (set->count > (int64)(MaxAllocSize / sizeof(Datum)) || size > MaxAllocSize)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("bitmap of " INT64_FORMAT " members is too large for an array", set->count),
                errhint("Use unnest, or take it a part at a time with bitmap_page."));
    if (element_type == INT4OID)
        bitmap_require_range(set, PG_INT32_MIN, PG_INT32_MAX, "type integer");

    ArrayType *array = palloc(size);
    BitmapCursor cursor;

    *array = (ArrayType){.ndim = 1, .elemtype = element_type};
    SET_VARSIZE(array, size);
    ARR_DIMS(array)[0] = (int)set->count;
    ARR_LBOUND(array)[0] = 1;
    if (element_type == INT8OID) {
        MemberReader reader;

        member_reader_start(&reader, set, PG_INT64_MIN);
        member_reader_read(&reader, (int64 *)ARR_DATA_PTR(array), set->count);
        return array;
    }

    int32 *out = (int32 *)ARR_DATA_PTR(array);

    for (bitmap_cursor_start(&cursor, set); cursor.key != CHUNK_KEY_END;
         bitmap_cursor_next(&cursor)) {
        CHECK_FOR_INTERRUPTS();
        out +=
            chunk_read_int32(bitmap_cursor_chunk(&cursor), (int32)chunk_base_id(cursor.key), out);
    }
    return array;
}
