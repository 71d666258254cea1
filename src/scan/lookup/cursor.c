#include "scan/lookup/cursor.h"

#include "access/visibilitymap.h"
#include "catalog/pg_index.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "bitmap/query.h"
#include "scan/lookup/lookup.h"

/* A range scan copies the rest of a leaf page, and ends at this many entries without a member. */
#define RANGE_SCAN_START_WORK ((int64)4 * SCAN_WORK_DESCENT)
#define MAX_SKIPPED (2 * SCAN_WORK_DESCENT / SCAN_WORK_INDEX_ENTRY)

/* The descents between two range scans. */
#define FIRST_BACKOFF 16
#define MAX_BACKOFF 256

static IndexScanDesc begin_scan(LookupCursor *cursor, int key_count)
{
    IndexScanDesc scan =
        compat_index_beginscan(cursor->table, cursor->index, cursor->snapshot, key_count);

    scan->xs_want_itup = true;
    return scan;
}

/* A key on the id, whose argument is yet to be set. */
static void init_key(LookupCursor *cursor, ScanKey key, StrategyNumber strategy)
{
    Oid type = cursor->index->rd_opcintype[cursor->column];
    Oid compare = get_opfamily_member(cursor->index->rd_opfamily[cursor->column], type, type,
                                      (int16)strategy);

    ScanKeyEntryInitialize(key, 0, (AttrNumber)(cursor->column + 1), strategy, type, InvalidOid,
                           get_opcode(compare), 0);
}

/* The direction in which ids ascend. */
static ScanDirection upward(Relation index, int column)
{
    return index->rd_indoption[column] & INDOPTION_DESC ? BackwardScanDirection
                                                        : ForwardScanDirection;
}

void lookup_cursor_open(LookupCursor *cursor, Relation table, Relation index, Snapshot snapshot,
                        int column, ScanDirection direction, ScanKey keys, int key_count)
{
    Oid type = index->rd_opcintype[column];
    int own = 0;

    Assert(index->rd_rel->relam == BTREE_AM_OID && IsMVCCSnapshot(snapshot));
    while (own < key_count && keys[own].sk_attno <= column + 1)
        own++;
    memmove(keys + own + 1, keys + own, (key_count - own) * sizeof(ScanKeyData));
    *cursor = (LookupCursor){
        .table = table,
        .index = index,
        .snapshot = snapshot,
        .direction = direction == NoMovementScanDirection ? upward(index, column) : direction,
        .column = column,
        .greatest = type == INT2OID   ? PG_INT16_MAX
                    : type == INT4OID ? PG_INT32_MAX
                                      : PG_INT64_MAX,
        .keys = keys,
        .key_count = key_count + 1,
        .id_key = own,
    };
    cursor->flip = cursor->direction == upward(index, column) ? 0 : -1;
    init_key(cursor, &cursor->equal, BTEqualStrategyNumber);
    init_key(cursor, &cursor->at_or_after,
             cursor->flip ? BTLessEqualStrategyNumber : BTGreaterEqualStrategyNumber);
    cursor->scan = begin_scan(cursor, cursor->key_count);
}

/* Reads the members from a position on. None are left if cursor->count is then 0. */
static void read_members(LookupCursor *cursor, int64 from)
{
    int64 *positions = cursor->positions;
    int64 wanted = lengthof(cursor->positions);
    MemberReader reader;

    if (cursor->flip) {
        int64 rank = bitmap_rank(cursor->set, ~from);

        wanted = Min(wanted, rank);
        from = wanted > 0 ? bitmap_select(cursor->set, rank - wanted) : 0;
    }
    member_reader_start(&reader, cursor->set, from);

    int count = (int)member_reader_read(&reader, positions, wanted);

    for (int low = 0, high = count - 1; cursor->flip && low <= high; low++, high--) {
        int64 id = positions[low];

        positions[low] = ~positions[high];
        positions[high] = ~id;
    }
    while (count > 0 && positions[count - 1] > cursor->last_position)
        count--;
    cursor->at = 0;
    cursor->count = count;
}

/* Moves to the first member at or after a position. */
static inline void seek_member(LookupCursor *cursor, int64 position)
{
    Assert(cursor->at < cursor->count);
    if (cursor->positions[cursor->count - 1] < position)
        read_members(cursor, position);
    else
        while (cursor->positions[cursor->at] < position)
            cursor->at++;
}

void lookup_cursor_start(LookupCursor *cursor, Bitmap *set)
{
    double pass = Max(cursor->index->rd_rel->reltuples, 0) * SCAN_WORK_INDEX_ENTRY;

    cursor->set = set;
    cursor->last_position = cursor->greatest;
    cursor->scanning = false;
    cursor->backoff = cursor->descents_left = FIRST_BACKOFF;
    cursor->work = 0;
    /* With a key on a later column, the index may read to its end before it returns an entry. */
    cursor->may_scan_range =
        cursor->id_key + 1 == cursor->key_count || (double)set->count * SCAN_WORK_DESCENT > pass;
    read_members(cursor, ~cursor->greatest);
}

/* Starts the B-tree scan at the current member. */
static void descend(LookupCursor *cursor)
{
    ScanKey key = &cursor->keys[cursor->id_key];

    cursor->in_range_scan = cursor->may_scan_range && cursor->descents_left-- <= 0;
    cursor->work_saved = -RANGE_SCAN_START_WORK;
    cursor->skipped = 0;
    cursor->work += SCAN_WORK_DESCENT;
    cursor->scanning = true;
    *key = cursor->in_range_scan ? cursor->at_or_after : cursor->equal;
    key->sk_argument = Int64GetDatum(cursor->positions[cursor->at] ^ cursor->flip);
    index_rescan(cursor->scan, cursor->keys, cursor->key_count, NULL, 0);
}

/* The next range scan comes sooner if this one paid, and later if not. */
static void stop_range_scan(LookupCursor *cursor)
{
    cursor->scanning = false;
    cursor->backoff =
        cursor->work_saved > 0 ? cursor->backoff / 4 : Min(2 * cursor->backoff + 1, MAX_BACKOFF);
    cursor->descents_left = cursor->backoff;
}

/* A datum of any integer width is sign-extended. The keys let no NULL through. */
static inline int64 entry_id(IndexScanDesc scan, IndexTuple entry, int column)
{
    bool is_null;

    return DatumGetInt64(index_getattr(entry, column + 1, scan->xs_itupdesc, &is_null));
}

/* The B-tree's copy of the entries that it found on the current leaf. */
static inline BTScanPos current_leaf(const LookupCursor *cursor)
{
    return &((BTScanOpaque)cursor->scan->opaque)->currPos;
}

bool lookup_cursor_next(LookupCursor *cursor)
{
    while (cursor->count > 0) {
        CHECK_FOR_INTERRUPTS();
        if (!cursor->scanning)
            descend(cursor);

        int64 member = cursor->positions[cursor->at];

        /* Without the pin, a dead entry may have made way for a live one. */
        if (cursor->scan->kill_prior_tuple && !BTScanPosIsPinned(*current_leaf(cursor)))
            cursor->scan->kill_prior_tuple = false;
        if (index_getnext_tid(cursor->scan, cursor->direction) == NULL) {
            cursor->scanning = false;
            if (cursor->in_range_scan || member == cursor->last_position)
                cursor->count = 0;
            else
                seek_member(cursor, member + 1);
            continue;
        }
        cursor->work += SCAN_WORK_INDEX_ENTRY;
        if (!cursor->in_range_scan)
            return true;

        int64 position =
            entry_id(cursor->scan, cursor->scan->xs_itup, cursor->column) ^ cursor->flip;

        if (position > member) {
            seek_member(cursor, position);
            cursor->work_saved += SCAN_WORK_DESCENT;
            cursor->skipped = 0;
        }
        if (cursor->count > 0 && cursor->positions[cursor->at] == position)
            return true;
        cursor->work_saved -= SCAN_WORK_INDEX_ENTRY;
        if (++cursor->skipped > MAX_SKIPPED)
            stop_range_scan(cursor);
    }
    return false;
}

static bool read_visibility_map(LookupCursor *cursor, int item)
{
    BlockNumber block = ItemPointerGetBlockNumber(&current_leaf(cursor)->items[item].heapTid);

    Assert(BTScanPosIsPinned(*current_leaf(cursor)));
    return VM_ALL_VISIBLE(cursor->table, block, &cursor->visibility_map);
}

bool lookup_cursor_all_visible(LookupCursor *cursor)
{
    BTScanPos leaf = current_leaf(cursor);

    Assert(ItemPointerEquals(&leaf->items[leaf->itemIndex].heapTid, &cursor->scan->xs_heaptid));
    return BTScanPosIsPinned(*leaf) ? read_visibility_map(cursor, leaf->itemIndex)
                                    : cursor->all_visible[leaf->itemIndex];
}

/*
 * Once the pin is gone, VACUUM may remove a row and mark its page all-visible. So the map is read
 * first, for the rest of the leaf, except for entries that are known not to be members.
 */
static void note_visibility(LookupCursor *cursor)
{
    BTScanPos leaf = current_leaf(cursor);
    char *tuples = ((BTScanOpaque)cursor->scan->opaque)->currTuples;
    int at = cursor->at;

    for (int i = leaf->itemIndex + cursor->direction; i >= leaf->firstItem && i <= leaf->lastItem;
         i += cursor->direction) {
        IndexTuple entry = (IndexTuple)(tuples + leaf->items[i].tupleOffset);
        int64 position = entry_id(cursor->scan, entry, cursor->column) ^ cursor->flip;

        while (at < cursor->count && cursor->positions[at] < position)
            at++;
        if (at == cursor->count || cursor->positions[at] == position)
            cursor->all_visible[i] = read_visibility_map(cursor, i);
    }
}

/*
 * Does what _bt_drop_lock_and_maybe_pin does for a scan that wants no index tuples. _bt_steppage,
 * btrescan and btendscan must cope with such a leaf as long as it has no entries to mark dead.
 */
void lookup_cursor_unpin(LookupCursor *cursor, bool index_only)
{
    BTScanOpaque btree = cursor->scan->opaque;

    if (!BTScanPosIsPinned(btree->currPos))
        return;
    if (index_only && cursor->count > 0)
        note_visibility(cursor);
    if (btree->numKilled > 0)
        _bt_killitems(cursor->scan);
    BTScanPosUnpin(btree->currPos);
}

void lookup_cursor_stop_after_current(LookupCursor *cursor)
{
    Assert(cursor->flip == 0 && cursor->at < cursor->count);
    cursor->last_position = cursor->positions[cursor->at];
    cursor->count = cursor->at + 1;
}

void lookup_cursor_bounds(LookupCursor *cursor, int64 *least, int64 *greatest)
{
    int count = cursor->id_key + 1;
    IndexScanDesc scan = begin_scan(cursor, count);
    ScanKey key = &cursor->keys[cursor->id_key];

    *key = cursor->at_or_after;
    key->sk_argument = Int64GetDatum(~cursor->greatest);
    for (int end = 0; end < 2; end++) {
        index_rescan(scan, cursor->keys, count, NULL, 0);
        *(end ? greatest : least) =
            index_getnext_tid(scan, end ? -cursor->direction : cursor->direction)
                ? entry_id(scan, scan->xs_itup, cursor->column)
                : lookup_cursor_current(cursor);
    }
    index_endscan(scan);
}

void lookup_cursor_close(LookupCursor *cursor)
{
    if (BufferIsValid(cursor->visibility_map))
        ReleaseBuffer(cursor->visibility_map);
    if (cursor->scan != NULL)
        index_endscan(cursor->scan);
}
