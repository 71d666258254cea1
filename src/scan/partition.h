/* Skipping a partition that can hold none of some keys: those of a set, or of a join filter. */
#ifndef PGBLOOM_SCAN_PARTITION_H
#define PGBLOOM_SCAN_PARTITION_H

#include "bitmap/bitmap.h"

#include "nodes/execnodes.h"

typedef struct PartitionKeys {
    void *source;
    Oid equality; /* by which a value is one of the keys */
    Oid collation;
    bool (*may_have)(void *source, Datum value); /* an integer is widened to 64 bits */
    /* The least key from `from` on, or false if there is none. NULL unless they are integers. */
    bool (*next)(void *source, int64 from, int64 *next);
} PartitionKeys;

/* Whether no row of a partition can have a key in this column. It resets the context. */
extern bool partition_excludes(Relation partition, AttrNumber column, const PartitionKeys *keys,
                               ExprContext *context);

/* The same for a set's members, on any table. It obeys enable_partition_pruning. */
extern bool partition_excludes_set(Relation table, AttrNumber column, Bitmap *set,
                                   ExprContext *context);

#endif
