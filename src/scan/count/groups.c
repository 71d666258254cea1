#include "scan/count/groups.h"

#include "base/cpu.h"

#define FIRST_CAPACITY 16

/* A larger array would miss the CPU's cache as often as the hash table does. */
#define MAX_CELLS ((uint64)4 * 1024 * 1024)

/* Clearing this many cells costs less than hashing one row. */
#define CELLS_PER_ROW 16

#define KEY_IS_NULL UINT64CONST(1)
#define KEY_IS_CODED UINT64CONST(2)

StaticAssertDecl(INDEX_MAX_KEYS <= 32, "one word holds the flags of all keys");

void groups_init(GroupTable *table, int nkeys, Size array_bytes)
{
    *table = (GroupTable){.context = CurrentMemoryContext,
                          .nkeys = nkeys,
                          .max_cells = Min(array_bytes / sizeof(uint32), MAX_CELLS)};
}

static inline int64 *words_of(const GroupTable *table, uint32 group)
{
    return table->keys + (Size)group * (table->nkeys + 1);
}

GroupKey groups_key(const GroupTable *table, uint32 group, int key)
{
    const int64 *words = words_of(table, group);
    uint64 flags = (uint64)words[table->nkeys] >> (2 * key);

    return (GroupKey){words[key], (flags & KEY_IS_NULL) != 0, (flags & KEY_IS_CODED) != 0};
}

/* The bucket that holds these words' group, or else the free one where it belongs. */
static inline uint32 *find_bucket(const GroupTable *table, const int64 *words)
{
    uint32 mask = 2 * table->capacity - 1;
    uint64 hash = 0;

    for (int i = 0; i <= table->nkeys; i++) {
        hash = (hash ^ (uint64)words[i]) * UINT64CONST(0x9E3779B97F4A7C15);
        hash ^= hash >> 32;
    }
    for (uint32 at = hash & mask;; at = (at + 1) & mask) {
        if (table->buckets[at] == 0)
            return &table->buckets[at];

        const int64 *other = words_of(table, table->buckets[at] - 1);
        int64 difference = 0;

        for (int i = 0; i <= table->nkeys; i++)
            difference |= words[i] ^ other[i];
        if (difference == 0)
            return &table->buckets[at];
    }
}

static void grow_table(GroupTable *table)
{
    table->capacity = Max(2 * table->capacity, FIRST_CAPACITY);

    Size bytes = (Size)table->capacity * (table->nkeys + 1) * sizeof(int64);

    if (table->keys != NULL)
        pfree(table->buckets);
    table->keys =
        table->keys ? repalloc(table->keys, bytes) : MemoryContextAlloc(table->context, bytes);
    table->buckets = MemoryContextAllocZero(table->context, 2 * sizeof(uint32) * table->capacity);
    for (uint32 group = 0; group < table->count; group++)
        *find_bucket(table, words_of(table, group)) = group + 1;
}

uint32 groups_find(GroupTable *table, const GroupKey *keys)
{
    if (table->count == table->capacity)
        grow_table(table);

    /* They are written where a new group would keep them. */
    int64 *words = words_of(table, table->count);
    uint64 flags = 0;

    for (int i = 0; i < table->nkeys; i++) {
        words[i] = keys[i].isnull ? 0 : keys[i].value;
        flags |= (keys[i].isnull ? KEY_IS_NULL : keys[i].coded ? KEY_IS_CODED : 0) << (2 * i);
    }
    words[table->nkeys] = (int64)flags;

    uint32 *bucket = find_bucket(table, words);

    if (*bucket == 0)
        *bucket = ++table->count;
    return *bucket - 1;
}

static pg_noinline uint32 hash_row(GroupTable *table, const ColumnBatch *const *batches, int row)
{
    GroupKey keys[INDEX_MAX_KEYS];

    for (int i = 0; i < table->nkeys; i++)
        keys[i] = (GroupKey){batches[i]->values[row],
                             batches[i]->has_nulls && batches[i]->nulls[row], batches[i]->coded};
    return groups_find(table, keys);
}

static double range_cells(const KeyRange *range)
{
    return (double)((uint64)range->greatest - (uint64)range->least) + 1 + range->has_nulls;
}

/* The range that takes in a batch's too, if their integers mean the same. */
static KeyRange widen_range(const KeyRange *range, const ColumnBatch *batch)
{
    if (range == NULL || range->coded != batch->coded)
        return (KeyRange){batch->least, batch->greatest, batch->has_nulls, batch->coded};
    return (KeyRange){Min(range->least, batch->least), Max(range->greatest, batch->greatest),
                      range->has_nulls || batch->has_nulls, range->coded};
}

/* Starts a new array, if that pays, for the batch's ranges and perhaps the old ones. */
static bool start_array(GroupTable *table, const ColumnBatch *const *keys, bool widen)
{
    KeyRange ranges[INDEX_MAX_KEYS];
    double cells = 1;

    for (int i = 0; i < table->nkeys; i++) {
        ranges[i] = widen_range(widen ? &table->ranges[i] : NULL, keys[i]);
        cells *= range_cells(&ranges[i]);
    }
    if (cells > (double)Min(table->max_cells, table->credit))
        return false;
    if (table->cells != NULL)
        pfree(table->cells);
    table->cells = MemoryContextAllocZero(table->context, (Size)cells * sizeof(uint32));
    table->credit -= (uint64)cells;
    memcpy(table->ranges, ranges, table->nkeys * sizeof(KeyRange));
    return true;
}

static bool array_covers(const GroupTable *table, const ColumnBatch *const *keys)
{
    for (int i = 0; table->cells != NULL && i < table->nkeys; i++) {
        const KeyRange *range = &table->ranges[i];

        if (keys[i]->least < range->least || keys[i]->greatest > range->greatest ||
            keys[i]->has_nulls > range->has_nulls || keys[i]->coded != range->coded)
            return false;
    }
    return table->cells != NULL;
}

/* Extends each row's cell number by one more key. Whole vectors may run past the count. */
CPU_CLONED(void, add_key_to_cells,
           (const KeyRange *range, const ColumnBatch *key, bool is_first, int count,
            uint32 *restrict cells),
           (range, key, is_first, count, cells))
{
    const int64 *restrict values = key->values;
    uint32 width = (uint32)range_cells(range);
    uint32 factor = is_first ? 0 : width;
    uint32 least = (uint32)range->least;

    if (key->has_nulls) {
        for (int i = 0; i < count; i++)
            cells[i] = cells[i] * factor + (key->nulls[i] ? width - 1 : (uint32)values[i] - least);
        return;
    }
    for (Size i = 0; i < count; i += 8) {
        for (Size j = 0; j < 8; j++)
            cells[i + j] = cells[i + j] * factor + ((uint32)values[i + j] - least);
    }
}

static void look_up_cells(GroupTable *table, const ColumnBatch *const *keys, GroupNumbers *result)
{
    uint32 *cells = table->cells;
    uint32 *numbers = result->numbers;
    int count = result->count;

    for (int i = 0; i < table->nkeys; i++)
        add_key_to_cells(&table->ranges[i], keys[i], i == 0, count, numbers);
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        uint32 *cell = &cells[numbers[i]];

        if (unlikely(*cell == 0))
            *cell = hash_row(table, keys, i) + 1;
        numbers[i] = *cell - 1;
    }
}

/* Bounds need not be tight, and a table in the order of a key has long runs of one value. */
static bool is_uniform(const ColumnBatch *key, int count)
{
    return !key->has_nulls &&
           (key->least == key->greatest ||
            memcmp(key->values, key->values + 1, (count - 1) * sizeof(int64)) == 0);
}

void groups_assign(GroupTable *table, const ColumnBatch *const *keys, int count,
                   GroupNumbers *result)
{
    result->count = count;
    result->uniform = true;
    for (int i = 0; i < table->nkeys && result->uniform; i++)
        result->uniform = is_uniform(keys[i], count);
    if (result->uniform) {
        result->numbers[0] = hash_row(table, keys, 0);
        return;
    }
    table->credit += (uint64)count * CELLS_PER_ROW;
    if (array_covers(table, keys) || (table->cells != NULL && start_array(table, keys, true)) ||
        start_array(table, keys, false)) {
        look_up_cells(table, keys, result);
        return;
    }
    for (int i = 0; i < count; i++)
        result->numbers[i] = hash_row(table, keys, i);
}
