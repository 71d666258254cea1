/*
 * Gives each distinct combination of some key columns a number, counting from 0. A hash table holds
 * the groups. While the keys' ranges are small, an array with a cell for each combination stands in
 * front of it.
 */
#ifndef PGBLOOM_SCAN_COUNT_GROUPS_H
#define PGBLOOM_SCAN_COUNT_GROUPS_H

#include "index/column.h"

/* The integers of one key that the array has cells for. NULL has the cell after them. */
typedef struct KeyRange {
    int64 least;
    int64 greatest;
    bool has_nulls;
    bool coded;
} KeyRange;

typedef struct GroupTable {
    MemoryContext context;
    int nkeys;
    uint32 count;
    uint32 capacity;
    int64 *keys;     /* for each group, its integers and then two flags for each of them */
    uint32 *buckets; /* twice the capacity: a group's number plus 1, or 0 */

    KeyRange ranges[INDEX_MAX_KEYS];
    uint32 *cells; /* the same as buckets; NULL until there is an array */
    uint64 max_cells;
    uint64 credit; /* how many cells the rows so far have paid for clearing */
} GroupTable;

/* The groups of a batch's rows. */
typedef struct GroupNumbers {
    int count;
    bool uniform; /* all are in the first row's group, and only its number is set */
    uint32 numbers[COLUMN_BATCH_ROWS];
} GroupNumbers;

typedef struct GroupKey {
    int64 value;
    bool isnull;
    bool coded;
} GroupKey;

/* The table lives in the current memory context. The array takes no more than `array_bytes`. */
extern void groups_init(GroupTable *table, int nkeys, Size array_bytes);

/* Finds or adds the group of each row. */
extern void groups_assign(GroupTable *table, const ColumnBatch *const *keys, int count,
                          GroupNumbers *result);

/* Finds or adds one group. */
extern uint32 groups_find(GroupTable *table, const GroupKey *keys);

extern GroupKey groups_key(const GroupTable *table, uint32 group, int key);

#endif
