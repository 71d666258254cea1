/*
 * The entries of a B-tree whose id is in a set, in the order of the index or against it.
 *
 * Members that lie far apart in the index get a descent each. Where they lie close, or where the
 * index has none of them, a range scan is cheaper: it reads along the index and skips in the set.
 * The cursor tries one from time to time, and keeps to it for as long as it pays.
 */
#ifndef PGBLOOM_SCAN_LOOKUP_CURSOR_H
#define PGBLOOM_SCAN_LOOKUP_CURSOR_H

#include "bitmap/bitmap.h"

#include "access/genam.h"
#include "access/nbtree.h"

/* Ids are held as positions, which always ascend: the id, or its complement if the ids descend. */
typedef struct LookupCursor {
    Relation table;
    Relation index;
    Snapshot snapshot;
    IndexScanDesc scan;
    ScanDirection direction;
    int column;
    int64 flip;     /* id ^ flip is its position */
    int64 greatest; /* that the column's type can hold */

    ScanKey keys; /* in the order of the columns */
    int key_count;
    int id_key; /* where in `keys` the key on the id is; it is one of these two */
    ScanKeyData equal;
    ScanKeyData at_or_after;

    Bitmap *set;
    int64 positions[128]; /* of the next members */
    int at;
    int count;
    int64 last_position;

    bool scanning; /* whether the B-tree scan may have more entries */
    bool in_range_scan;
    bool may_scan_range;
    int descents_left; /* before the next range scan */
    int backoff;
    int64 work_saved; /* the work that this range scan has saved */
    int skipped;      /* entries since the last member */
    double work;      /* since the start */

    Buffer visibility_map;
    bool all_visible[MaxTIDsPerBTreePage]; /* for each entry of an unpinned leaf */
} LookupCursor;

/*
 * `keys` has room for one more than its `key_count` keys, which come in the order of the columns.
 * Afterwards the caller finds them in cursor->keys, around cursor->id_key, and sets their
 * arguments.
 */
extern void lookup_cursor_open(LookupCursor *cursor, Relation table, Relation index,
                               Snapshot snapshot, int column, ScanDirection direction, ScanKey keys,
                               int key_count);
extern void lookup_cursor_start(LookupCursor *cursor, Bitmap *set);

/* Moves cursor->scan to the next entry. */
extern bool lookup_cursor_next(LookupCursor *cursor);

/* Whether every transaction sees the whole table page of the current entry. */
extern bool lookup_cursor_all_visible(LookupCursor *cursor);

/*
 * Drops the pin on the current leaf, for which VACUUM would wait as long as the query pauses.
 * Afterwards lookup_cursor_all_visible may be called only if `index_only` was set.
 */
extern void lookup_cursor_unpin(LookupCursor *cursor, bool index_only);
extern void lookup_cursor_close(LookupCursor *cursor);

/* The rest are for an ascending cursor that is on an entry. */

static inline int64 lookup_cursor_current(const LookupCursor *cursor)
{
    return cursor->positions[cursor->at];
}

/* Makes the current id the last. */
extern void lookup_cursor_stop_after_current(LookupCursor *cursor);

/* The least and the greatest id that the index has within the leading keys. */
extern void lookup_cursor_bounds(LookupCursor *cursor, int64 *least, int64 *greatest);

#endif
