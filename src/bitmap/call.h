/* Shorthand for the SQL-callable functions of bitmaps. */
#ifndef PGBLOOM_CALL_H
#define PGBLOOM_CALL_H

#include "bitmap/bitmap.h"

/* Declares a Bitmap and opens an argument in it. */
#define BITMAP_ARGUMENT(name, argument)                                                            \
    Bitmap name;                                                                                   \
    bitmap_open_argument(&(name), fcinfo, argument)

/*
 * Defines name_int2, name_int4 and name_int8, whose argument `argument` is an id of that width, and
 * starts the body that they share. It sees `fcinfo`, and `id`, which is garbage if that is NULL.
 */
#define BITMAP_ID_FUNCTIONS(name, argument)                                                        \
    static pg_attribute_always_inline Datum name##_body(FunctionCallInfo fcinfo, int64 id);        \
    PGBLOOM_FUNCTION(name##_int2)                                                                  \
    {                                                                                              \
        return name##_body(fcinfo, PG_GETARG_INT16(argument));                                     \
    }                                                                                              \
    PGBLOOM_FUNCTION(name##_int4)                                                                  \
    {                                                                                              \
        return name##_body(fcinfo, PG_GETARG_INT32(argument));                                     \
    }                                                                                              \
    PGBLOOM_FUNCTION(name##_int8)                                                                  \
    {                                                                                              \
        return name##_body(fcinfo, PG_GETARG_INT64(argument));                                     \
    }                                                                                              \
    static pg_attribute_always_inline Datum name##_body(FunctionCallInfo fcinfo, int64 id)

#endif
