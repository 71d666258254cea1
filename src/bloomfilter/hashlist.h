/*
 * A list of key hashes: a sorted run without repeats, then a tail in order of arrival. It is both
 * the sparse form of a filter and the buffer in front of its bits.
 */
#ifndef PGBLOOM_BLOOMFILTER_HASHLIST_H
#define PGBLOOM_BLOOMFILTER_HASHLIST_H

#include "base/stored.h"

typedef struct BloomHashList {
    uint64 *hashes;
    Size sorted;
    Size count;
    Size allocated;
} BloomHashList;

/* Makes the allocation exactly this many hashes, which is at least `count`. */
extern void bloom_hashlist_resize(BloomHashList *list, Size allocated, MemoryContext context);

/* Moves the tail into the sorted run. After an error the list holds what it held before. */
extern void bloom_hashlist_sort(BloomHashList *list);

/* Searches the `count` sorted hashes at `offset` of a value. */
extern bool bloom_hashlist_search(StoredValue *value, StoredWindow *window, Size offset, Size count,
                                  uint64 hash);

#endif
