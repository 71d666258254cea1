/* Lists of ids as text, read in one pass. Results are palloc'd. */
#ifndef PGBLOOM_ID_LIST_H
#define PGBLOOM_ID_LIST_H

#include "bitmap/format.h"

/* A one-dimensional bigint[] literal, or the same in brackets. `start` is its first character. */
extern FlatBitmap *id_list_parse_enclosed(const char *text, const char *start);

/* A list with nothing around it: one row or one column, as it is typed or saved. */
extern FlatBitmap *id_list_parse_bare(const char *text);

#endif
