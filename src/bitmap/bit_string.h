/* Bytes whose ith bit from the left is member i, as in bit varying and in Redis. */
#ifndef PGBLOOM_BIT_STRING_H
#define PGBLOOM_BIT_STRING_H

#include "bitmap/bitmap.h"

/* The result is palloc'd. */
extern FlatBitmap *bitmap_from_bit_string(const uint8 *bytes, Size size);

/* No member may be negative, and the last byte must be that of the greatest. */
extern void bitmap_to_bit_string(Bitmap *set, uint8 *bytes, Size size);

#endif
