#include "scan/lookup/cursor.h"

#include "access/itup.h"
#include "access/relscan.h"
#include "access/visibilitymap.h"
#include "catalog/pg_index.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "bitmap/query.h"
#include "scan/lookup/lookup.h"

/* Reading on copies the rest of a leaf page, and ends at this many entries without a member. */
#define WORK_START_READING ((int64)4 * WORK_DESCENT)
#define MAX_SKIPPED (2 * WORK_DESCENT / WORK_INDEX_ENTRY)

/* The descents between two tries at reading on. */
#define FIRST_PAUSE 16
#define MAX_PAUSE 256

static IndexScanDesc begin_scan(IdWalk *walk, int key_count)
{
    IndexScanDesc scan =
        compat_index_beginscan(walk->table, walk->index, walk->snapshot, key_count);

    scan->xs_want_itup = true;
    return scan;
}

static void init_key(IdWalk *walk, ScanKey key, StrategyNumber strategy)
{
    Oid type = walk->index->rd_opcintype[walk->column];
    Oid compare =
        get_opfamily_member(walk->index->rd_opfamily[walk->column], type, type, (int16)strategy);

    ScanKeyEntryInitialize(key, 0, (AttrNumber)(walk->column + 1), strategy, type, InvalidOid,
                           get_opcode(compare), 0);
}

/* The direction in which ids ascend. */
static ScanDirection upward(Relation index, int column)
{
    return index->rd_indoption[column] & INDOPTION_DESC ? BackwardScanDirection
                                                        : ForwardScanDirection;
}

void id_walk_open(IdWalk *walk, Relation table, Relation index, Snapshot snapshot, int column,
                  ScanDirection direction, ScanKey keys, int key_count)
{
    Oid type = index->rd_opcintype[column];
    int own = 0;

    while (own < key_count && keys[own].sk_attno <= column + 1)
        own++;
    memmove(keys + own + 1, keys + own, (key_count - own) * sizeof(ScanKeyData));
    *walk = (IdWalk){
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
        .own_key = own,
    };
    walk->flip = walk->direction == upward(index, column) ? 0 : -1;
    init_key(walk, &walk->equal, BTEqualStrategyNumber);
    init_key(walk, &walk->onward,
             walk->flip ? BTLessEqualStrategyNumber : BTGreaterEqualStrategyNumber);
    walk->scan = begin_scan(walk, walk->key_count);
}

/* Reads the members from a place on. None are left if walk->count is then 0. */
static void read_members(IdWalk *walk, int64 from)
{
    int64 *places = walk->places;
    int64 wanted = lengthof(walk->places);
    MemberReader reader;

    if (walk->flip) {
        int64 rank = bitmap_rank(walk->set, ~from);

        wanted = Min(wanted, rank);
        from = wanted > 0 ? bitmap_select(walk->set, rank - wanted) : 0;
    }
    member_reader_start(&reader, walk->set, from);

    int count = (int)member_reader_read(&reader, places, wanted);

    for (int low = 0, high = count - 1; walk->flip && low <= high; low++, high--) {
        int64 id = places[low];

        places[low] = ~places[high];
        places[high] = ~id;
    }
    while (count > 0 && places[count - 1] > walk->last_place)
        count--;
    walk->at = 0;
    walk->count = count;
}

/* Moves to the first member at or after a place. There must be a current one. */
static inline void seek_member(IdWalk *walk, int64 place)
{
    if (walk->places[walk->count - 1] < place)
        read_members(walk, place);
    else
        while (walk->places[walk->at] < place)
            walk->at++;
}

void id_walk_start(IdWalk *walk, Bitmap *set)
{
    double pass = Max(walk->index->rd_rel->reltuples, 0) * WORK_INDEX_ENTRY;

    walk->set = set;
    walk->last_place = walk->greatest;
    walk->scanning = false;
    walk->pause = walk->descents_left = FIRST_PAUSE;
    walk->work = 0;
    /* With a key on a later column, the index may read to its end before it returns an entry. */
    walk->may_read_on =
        walk->own_key + 1 == walk->key_count || (double)set->count * WORK_DESCENT > pass;
    read_members(walk, ~walk->greatest);
}

static void descend(IdWalk *walk)
{
    ScanKey key = &walk->keys[walk->own_key];

    walk->reading_on = walk->may_read_on && walk->descents_left-- <= 0;
    walk->gain = -WORK_START_READING;
    walk->skipped = 0;
    walk->work += WORK_DESCENT;
    walk->scanning = true;
    *key = walk->reading_on ? walk->onward : walk->equal;
    key->sk_argument = Int64GetDatum(walk->places[walk->at] ^ walk->flip);
    index_rescan(walk->scan, walk->keys, walk->key_count, NULL, 0);
}

static void stop_reading_on(IdWalk *walk)
{
    walk->scanning = false;
    walk->pause = walk->gain > 0 ? walk->pause / 4 : Min(2 * walk->pause + 1, MAX_PAUSE);
    walk->descents_left = walk->pause;
}

/* A datum of any integer width is sign-extended. The keys let no NULL through. */
static inline int64 entry_id(IndexScanDesc scan, IndexTuple entry, int column)
{
    bool is_null;

    return DatumGetInt64(index_getattr(entry, column + 1, scan->xs_itupdesc, &is_null));
}

/* The B-tree's copy of the entries that it found on the current leaf. */
static inline BTScanPos current_leaf(const IdWalk *walk)
{
    return &((BTScanOpaque)walk->scan->opaque)->currPos;
}

bool id_walk_next(IdWalk *walk)
{
    while (walk->count > 0) {
        CHECK_FOR_INTERRUPTS();
        if (!walk->scanning)
            descend(walk);

        int64 member = walk->places[walk->at];

        /* Without the pin, a dead entry may have made way for a live one. */
        if (walk->scan->kill_prior_tuple && !BTScanPosIsPinned(*current_leaf(walk)))
            walk->scan->kill_prior_tuple = false;
        if (index_getnext_tid(walk->scan, walk->direction) == NULL) {
            walk->scanning = false;
            if (walk->reading_on || member == walk->last_place)
                walk->count = 0;
            else
                seek_member(walk, member + 1);
            continue;
        }
        walk->work += WORK_INDEX_ENTRY;
        if (!walk->reading_on)
            return true;

        int64 place = entry_id(walk->scan, walk->scan->xs_itup, walk->column) ^ walk->flip;

        if (place > member) {
            seek_member(walk, place);
            walk->gain += WORK_DESCENT;
            walk->skipped = 0;
        }
        if (walk->count > 0 && walk->places[walk->at] == place)
            return true;
        walk->gain -= WORK_INDEX_ENTRY;
        if (++walk->skipped > MAX_SKIPPED)
            stop_reading_on(walk);
    }
    return false;
}

static bool read_visibility_map(IdWalk *walk, int item)
{
    BlockNumber block = ItemPointerGetBlockNumber(&current_leaf(walk)->items[item].heapTid);

    Assert(BTScanPosIsPinned(*current_leaf(walk)));
    return VM_ALL_VISIBLE(walk->table, block, &walk->visibility_map);
}

bool id_walk_all_visible(IdWalk *walk)
{
    BTScanPos leaf = current_leaf(walk);

    Assert(ItemPointerEquals(&leaf->items[leaf->itemIndex].heapTid, &walk->scan->xs_heaptid));
    return BTScanPosIsPinned(*leaf) ? read_visibility_map(walk, leaf->itemIndex)
                                    : walk->all_visible[leaf->itemIndex];
}

/*
 * Once the pin is gone, VACUUM may remove a row and mark its page all-visible. So the map is read
 * first, for the rest of the leaf, except for entries that are known not to be members.
 */
static void note_visibility(IdWalk *walk)
{
    BTScanPos leaf = current_leaf(walk);
    char *tuples = ((BTScanOpaque)walk->scan->opaque)->currTuples;
    int at = walk->at;

    for (int i = leaf->itemIndex + walk->direction; i >= leaf->firstItem && i <= leaf->lastItem;
         i += walk->direction) {
        IndexTuple entry = (IndexTuple)(tuples + leaf->items[i].tupleOffset);
        int64 place = entry_id(walk->scan, entry, walk->column) ^ walk->flip;

        while (at < walk->count && walk->places[at] < place)
            at++;
        if (at == walk->count || walk->places[at] == place)
            walk->all_visible[i] = read_visibility_map(walk, i);
    }
}

/*
 * Does what _bt_drop_lock_and_maybe_pin does for a scan that wants no index tuples. _bt_steppage,
 * btrescan and btendscan must cope with such a leaf as long as it has no entries to mark dead.
 */
void id_walk_unpin(IdWalk *walk, bool index_only)
{
    BTScanOpaque btree = walk->scan->opaque;

    if (!BTScanPosIsPinned(btree->currPos))
        return;
    if (index_only && walk->count > 0)
        note_visibility(walk);
    if (btree->numKilled > 0)
        _bt_killitems(walk->scan);
    BTScanPosUnpin(btree->currPos);
}

void id_walk_stop_after_current(IdWalk *walk)
{
    walk->last_place = walk->places[walk->at];
    walk->count = walk->at + 1;
}

void id_walk_bounds(IdWalk *walk, int64 *least, int64 *greatest)
{
    int count = walk->own_key + 1;
    IndexScanDesc scan = begin_scan(walk, count);
    ScanKey key = &walk->keys[walk->own_key];

    *key = walk->onward;
    key->sk_argument = Int64GetDatum(~walk->greatest);
    for (int end = 0; end < 2; end++) {
        index_rescan(scan, walk->keys, count, NULL, 0);
        *(end ? greatest : least) =
            index_getnext_tid(scan, end ? -walk->direction : walk->direction)
                ? entry_id(scan, scan->xs_itup, walk->column)
                : id_walk_current(walk);
    }
    index_endscan(scan);
}

void id_walk_close(IdWalk *walk)
{
    if (BufferIsValid(walk->visibility_map))
        ReleaseBuffer(walk->visibility_map);
    if (walk->scan != NULL)
        index_endscan(walk->scan);
}
