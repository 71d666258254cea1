/*
 * The entries of a B-tree whose id is in a set, in the order of the index or against it.
 *
 * Members that lie far apart in the index get a descent each. Where they lie close, or where the
 * index has none of them, it is cheaper to read on through the index and skip in the set instead.
 * The walk tries that from time to time, and keeps to it for as long as it pays.
 */
#ifndef PGBLOOM_SCAN_LOOKUP_CURSOR_H
#define PGBLOOM_SCAN_LOOKUP_CURSOR_H

#include "bitmap/bitmap.h"

#include "access/genam.h"
#include "access/nbtree.h"

/* Ids are held as places: the id itself, or its complement if the walk descends. */
typedef struct IdWalk {
    Relation table;
    Relation index;
    Snapshot snapshot;
    IndexScanDesc scan;
    ScanDirection direction;
    int column;
    int64 flip;     /* id ^ flip is its place */
    int64 greatest; /* that the column's type can hold */

    ScanKey keys; /* in the order of the columns */
    int key_count;
    int own_key; /* the position of the walk's own key, which is one of these two */
    ScanKeyData equal;
    ScanKeyData onward;

    Bitmap *set;
    int64 places[128]; /* of the next members */
    int at;
    int count;
    int64 last_place;

    bool scanning;
    bool reading_on;
    bool may_read_on;
    int descents_left; /* before the next try at reading on */
    int pause;
    int64 gain; /* the work that this try has saved */
    int skipped;
    double work;

    Buffer visibility_map;
    bool all_visible[MaxTIDsPerBTreePage]; /* for each entry of an unpinned leaf */
} IdWalk;

/*
 * `keys` has room for one more than its `key_count` keys, which come in the order of the columns.
 * Afterwards the caller finds them in walk->keys, around walk->own_key, and sets their arguments.
 */
extern void id_walk_open(IdWalk *walk, Relation table, Relation index, Snapshot snapshot,
                         int column, ScanDirection direction, ScanKey keys, int key_count);
extern void id_walk_start(IdWalk *walk, Bitmap *set);

/* Moves walk->scan to the next entry. */
extern bool id_walk_next(IdWalk *walk);

/* Whether every transaction sees the whole table page of the current entry. */
extern bool id_walk_all_visible(IdWalk *walk);

/*
 * Drops the pin on the current leaf, for which VACUUM would wait as long as the query pauses.
 * Afterwards id_walk_all_visible may be called only if `index_only` was set.
 */
extern void id_walk_unpin(IdWalk *walk, bool index_only);
extern void id_walk_close(IdWalk *walk);

/* The rest are for an ascending walk that is on an entry. */

static inline int64 id_walk_current(const IdWalk *walk)
{
    return walk->places[walk->at];
}

/* Makes the current id the last. */
extern void id_walk_stop_after_current(IdWalk *walk);

/* The least and the greatest id that the index has within the leading keys. */
extern void id_walk_bounds(IdWalk *walk, int64 *least, int64 *greatest);

#endif
