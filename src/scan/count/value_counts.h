/*
 * Counts a window's rows by some keys without reading any row's value, where the index has a set of
 * rows for each value. It intersects those sets, which is far quicker while they are few.
 */
#ifndef PGBLOOM_SCAN_COUNT_VALUE_COUNTS_H
#define PGBLOOM_SCAN_COUNT_VALUE_COUNTS_H

#include "scan/count/groups.h"
#include "scan/count/source.h"

typedef struct ValueCounter ValueCounter;

/* Takes the number of some rows of a group. It may be called many times for each. */
typedef void (*ValueCountSink)(void *argument, const GroupKey *keys, uint64 rows);

/* NULL if the keys are not suited. It lives in the search's memory context. */
extern ValueCounter *value_counter_create(const CountSource *source, const List *keys);

/* Counts some of the rows of the source's window. */
extern void value_counter_run(ValueCounter *counter, const BlockRows *rows, ValueCountSink sink,
                              void *argument);

#endif
