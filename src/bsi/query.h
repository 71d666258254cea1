/* Questions about the values of a bsi. A NULL audience means every id. Results are palloc'd. */
#ifndef PGBLOOM_BSI_QUERY_H
#define PGBLOOM_BSI_QUERY_H

#include "bsi/bsi.h"

/* These two return false where there is no value. */
extern bool bsi_get(Bsi *map, int64 id, int64 *value);
extern bool bsi_extreme(Bsi *map, Bitmap *audience, bool greatest, int64 *value);

extern int128 bsi_sum(Bsi *map, Bitmap *audience);

/* The ids with lo <= value <= hi. */
extern FlatBitmap *bsi_between(Bsi *map, int64 lo, int64 hi, Bitmap *audience);

/* The k ids with the greatest values, or the least; ties go to the smaller id. */
extern FlatBitmap *bsi_best(Bsi *map, int64 k, Bitmap *audience, bool greatest);

/* The map without some ids. */
extern FlatBsi *bsi_remove(Bsi *map, Bitmap *ids);

#endif
