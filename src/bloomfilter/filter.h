/*
 * A filter in memory: layers of bits and a list of hashes, any of which may vouch for a key.
 *
 * New hashes go to the list's tail. Settling pours them into the newest layer while that has room,
 * and otherwise keeps them until they take more space than another layer would. That one rule gives
 * small sparse filters, growth and, with no capacity yet, self-sizing.
 *
 * A Filter is an expanded object whose parts live in its eoh_context, or a read-only view of a
 * stored value (format.h). Settling changes the form but not the keys, so readers may settle too.
 */
#ifndef PGBLOOM_BLOOMFILTER_FILTER_H
#define PGBLOOM_BLOOMFILTER_FILTER_H

#include "base/aggstate.h"

#include "bloomfilter/hashlist.h"
#include "bloomfilter/key.h"
#include "bloomfilter/layer.h"

#define MAX_LAYERS 1024
/* Their hashes must fit one datum, to pass from a parallel worker to the leader. */
#define MAX_SELF_SIZED_KEYS 125000000

/* How the keys in a filter were hashed. These bits are stored. */
#define HASHED_NATIVE 1
#define HASHED_PARQUET 2 /* by key_parquet_hash */

typedef struct Filter {
    ExpandedObjectHeader object;
    HashList list;
    KeyKind kind;
    Layer *layers;
    int layer_count;
    uint32 capacity; /* 0 if blank, self-sizing, or made only of fixed layers */
    double fpp;      /* 0 if blank or made only of fixed layers */
    uint8 hashed;
    bool counting;
    bool merging;       /* the tail came from a merge, and so may not raise the rate past fpp */
    uint16 refills;     /* how often the tail has filled up, to a maximum */
    uint32 list_limit;  /* the list was worth keeping up to this length, when last settled */
    double reserved;    /* the part of fpp that a merge leaves for filters still to come */
    double unmergeable; /* if not 0, a merge of about this many keys has failed: see merge.h */
} Filter;

/* A blank filter with its own memory context, under the current one. */
extern Filter *filter_new(bool counting);

/* Makes a blank filter equal to another. */
extern void filter_copy(Filter *filter, const Filter *source);

/* Makes a filter blank, and frees what it held. */
extern void filter_clear(Filter *filter);

static inline bool filter_is_blank(const Filter *filter)
{
    return filter->fpp == 0 && filter->layer_count == 0;
}

static inline bool filter_is_self_sizing(const Filter *filter)
{
    return filter->capacity == 0 && filter->fpp > 0;
}

/* Each gives a blank filter its shape, from a user's arguments, which it checks. */
extern void filter_set_shape(Filter *filter, double capacity, double fpp);
extern void filter_set_self_sizing(Filter *filter, double fpp);
extern void filter_set_fixed(Filter *filter, uint8 layout, int64 bits, int hashes);

/* Whether the filter stays within the size limit with another layer, its list aside. */
extern bool filter_has_space(const Filter *filter, const LayerHeader *head);

/* Appends a layer with a copy of these words, or with zeros if they are NULL. */
extern Layer *filter_append_layer(Filter *filter, LayerHeader head, const uint64 *words);

/* Makes room in the list for this many more hashes, settling it first if that is due. */
extern void filter_make_room(Filter *filter, Size more);

extern void filter_adopt_kind(Filter *filter, KeyKind kind);
extern uint64 filter_imported_hash(Filter *filter, Oid type, Datum value, Key key);

/* Adds a key of a type from key_type_resolve. */
static pg_attribute_always_inline void filter_add(Filter *filter, Oid type, Datum value)
{
    Key key = key_from_datum(type, value);

    if (unlikely(key.kind != filter->kind))
        filter_adopt_kind(filter, key.kind);
    if (unlikely(filter->hashed != HASHED_NATIVE))
        key.hash = filter_imported_hash(filter, type, value, key);
    if (unlikely(filter->list.count == filter->list.allocated))
        filter_make_room(filter, 1);
    filter->list.hashes[filter->list.count++] = key.hash;
}

/* Empties the list's tail. */
extern void filter_settle(Filter *filter);

/* Settles a plain filter even if its list has no tail, for when there is more rate to spend. */
extern void filter_pour(Filter *filter);

/* Makes a blank filter hold the keys of a self-sizing one, with just the capacity for them. */
extern void filter_fit(Filter *filter, Filter *source);

/* A new plain filter that answers as a settled counting filter does. */
extern Filter *filter_from_counting(const Filter *source);

/* The chance that the layers take an absent key for present. */
extern double filter_layers_rate(Filter *filter);

#endif
