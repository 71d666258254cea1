/* Between bitmaps and arrays of integers. Results are palloc'd. */
#ifndef PGBLOOM_ARRAYS_H
#define PGBLOOM_ARRAYS_H

#include "bitmap/bitmap.h"

#include "utils/array.h"

/* From smallint[], integer[] or bigint[] of any shape, skipping NULLs. */
extern FlatBitmap *bitmap_from_array(ArrayType *array);

/* To integer[] (INT4OID) or bigint[] (INT8OID). */
extern ArrayType *bitmap_to_array(Bitmap *set, Oid element_type);

#endif
