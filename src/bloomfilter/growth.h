/*
 * Adding keys to a filter.
 *
 * New hashes go to the list's tail. Flushing moves them into the newest layer while that has room,
 * and otherwise keeps them until they take more space than another layer would. That one rule gives
 * small sparse filters, growth and, with no capacity yet, self-sizing. Flushing changes the form
 * but not the keys, so readers may flush too.
 */
#ifndef PGBLOOM_BLOOMFILTER_GROWTH_H
#define PGBLOOM_BLOOMFILTER_GROWTH_H

#include "bloomfilter/filter.h"

/* Makes room in the list for this many more hashes, flushing it first if that is due. */
extern void bloom_make_room(BloomFilter *filter, Size more);

/* The rare paths of bloom_add_key: a first key or one of another kind, and an imported filter. */
extern void bloom_adopt_kind(BloomFilter *filter, BloomKeyKind kind);
extern uint64 bloom_imported_hash(BloomFilter *filter, Oid type, Datum value, BloomKey key);

/* Adds a key of a type from bloom_key_type. */
static pg_attribute_always_inline void bloom_add_key(BloomFilter *filter, Oid type, Datum value)
{
    BloomKey key = bloom_key_from_datum(type, value);

    if (unlikely(key.kind != filter->kind))
        bloom_adopt_kind(filter, key.kind);
    if (unlikely(filter->hashed != BLOOM_HASHED_NATIVE))
        key.hash = bloom_imported_hash(filter, type, value, key);
    if (unlikely(filter->list.count == filter->list.allocated))
        bloom_make_room(filter, 1);
    filter->list.hashes[filter->list.count++] = key.hash;
}

/* Empties the list's tail. */
extern void bloom_flush(BloomFilter *filter);

/* Flushes a plain filter even if its list has no tail, for when there is more rate to spend. */
extern void bloom_drain_list(BloomFilter *filter);

/* Makes a blank filter hold the keys of a self-sizing one, with just the capacity for them. */
extern void bloom_fit(BloomFilter *filter, BloomFilter *source);

#endif
