/* A set as a field of a packed state: in its portable form, so that it is checked when read. */
#ifndef PGBLOOM_PACKED_SET_H
#define PGBLOOM_PACKED_SET_H

#include "base/packed_state.h"
#include "bitmap/portable.h"

static inline void packed_put_bitmap(StringInfo out, Datum datum)
{
    Bitmap set;

    bitmap_open(&set, datum, NULL, 0);
    packed_put_bytea(out, portable_export(&set, PORTABLE_64));
    bitmap_close(&set);
}

static inline FlatBitmap *packed_take_bitmap(StringInfo in)
{
    StringInfoData field = packed_take(in);

    return portable_import(field.data, field.len, PORTABLE_64);
}

#endif
