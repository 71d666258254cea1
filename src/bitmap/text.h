/* The text form of a bitmap. Results are palloc'd. */
#ifndef PGBLOOM_TEXT_H
#define PGBLOOM_TEXT_H

#include "bitmap/bitmap.h"

extern FlatBitmap *bitmap_parse(const char *text);
extern char *bitmap_print(Bitmap *set);

#endif
