/* A filter table as a whole: its settings, and the trees of shards that keys go down. */
#ifndef PGBLOOM_FILTER_TABLE_TABLE_H
#define PGBLOOM_FILTER_TABLE_TABLE_H

#include "bloomfilter/estimate.h"
#include "filter_table/format.h"
#include "filter_table/rows.h"

typedef struct FilterTable {
    FilterRows rows;
    FilterSettings settings;
} FilterTable;

typedef enum FilterAction {
    FILTER_READ,     /* under the calling statement's snapshot */
    FILTER_DESCRIBE, /* this and the rest under a new one */
    FILTER_ADD,
    FILTER_REMOVE
} FilterAction;

/* One key of a batch. */
typedef struct FilterKey {
    uint64 route; /* which shards it goes through */
    uint64 hash;
    int position; /* in the caller's batch */
    bool present; /* it tested present before its turn */
    bool done;
} FilterKey;

/* Writes the first rows of a new, empty table. It completes the settings. */
extern void filter_table_fill(Oid relation, FilterSettings settings);

extern void filter_table_open(FilterTable *table, Oid relation, FilterAction action);

static inline void filter_table_close(FilterTable *table)
{
    filter_rows_close(&table->rows);
}

/* For a value that is not NULL, whose type is from bloom_key_type. Refuses another kind of key. */
extern FilterKey filter_table_key(const FilterTable *table, Oid type, Datum value, int position);

extern bool filter_table_contains(FilterTable *table, FilterKey key);

/* Adds or removes keys, and sets their `present`. It sorts them; equal ones keep their order. */
extern void filter_table_change(FilterTable *table, FilterAction action, FilterKey *keys,
                                Size count);

/* Reads, and so checks, every shard. */
extern BloomEstimate filter_table_estimate(FilterTable *table);

#endif
