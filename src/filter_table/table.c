#include "filter_table/table.h"

#include "access/xact.h"
#include "common/pg_prng.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "bloomfilter/shape.h"
#include "filter_table/shard.h"

#define CHILDREN 4
/* Shard numbers still fit 63 bits. Only keys that were chosen to collide get this deep. */
#define MAX_DEPTH 15

#define ST_SORT sort_by_route
#define ST_ELEMENT_TYPE FilterKey
#define ST_COMPARE(a, b)                                                                           \
    ((a)->route != (b)->route ? ((a)->route < (b)->route ? -1 : 1) : (a)->position - (b)->position)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static int64 first_child(const FilterTable *table, int64 number)
{
    return table->settings.roots + number * CHILDREN;
}

/* The shard at that depth of a route. It never falls as the route rises. */
static int64 shard_on_route(const FilterTable *table, uint64 route, int depth)
{
    uint128 scaled = (uint128)route * table->settings.roots;
    int64 number = (int64)(scaled >> 64);

    for (int i = 0; i < depth; i++) {
        scaled = (uint128)(uint64)scaled * CHILDREN;
        number = first_child(table, number) + (int64)(scaled >> 64);
    }
    return number;
}

static void insert_empty_shards(FilterTable *table, int64 first, int64 count, int depth)
{
    FilterShard shard;

    filter_shard_init(&shard, &table->settings, depth);
    for (int64 number = first; number < first + count; number++) {
        bytea *value = filter_shard_encode(&shard, &table->settings, number);

        CHECK_FOR_INTERRUPTS();
        filter_rows_insert(&table->rows, number, value);
        pfree(value);
    }
}

void filter_table_fill(Oid relation, FilterSettings settings)
{
    FilterTable table = {.settings = settings};

    table.settings.magic = FILTER_TABLE_MAGIC;
    table.settings.version = FILTER_TABLE_VERSION;
    table.settings.roots = filter_shard_roots(&settings);
    table.settings.seed = pg_prng_uint64(&pg_global_prng_state);
    filter_rows_open(&table.rows, relation, ACL_INSERT);
    filter_rows_insert(&table.rows, FILTER_SETTINGS_ROW, filter_settings_encode(&table.settings));
    insert_empty_shards(&table, 0, table.settings.roots, 0);
    filter_table_close(&table);
}

/* Lets a reader see what is newer than its statement, if it does not yet and if it can. */
static bool catch_up(FilterTable *table)
{
    if (table->rows.has_own_snapshot || IsInParallelMode())
        return false;
    filter_rows_refresh(&table->rows);
    return true;
}

void filter_table_open(FilterTable *table, Oid relation, FilterAction action)
{
    filter_rows_open(&table->rows, relation,
                     action == FILTER_ADD      ? ACL_SELECT | ACL_UPDATE | ACL_INSERT
                     : action == FILTER_REMOVE ? ACL_SELECT | ACL_UPDATE
                                               : ACL_SELECT);
    if (action != FILTER_READ)
        catch_up(table);

    const bytea *value = filter_rows_read(&table->rows, FILTER_SETTINGS_ROW);

    if (value == NULL && catch_up(table))
        value = filter_rows_read(&table->rows, FILTER_SETTINGS_ROW);
    if (value == NULL)
        filter_rows_refuse_table(
            &table->rows, "It has no row of settings. A filter table loses that row to "
                          "TRUNCATE or DELETE, and lacks it in a snapshot older than itself.");
    if (!filter_settings_decode(&table->settings, value))
        filter_rows_refuse_row(&table->rows, FILTER_SETTINGS_ROW, false);
    if (action == FILTER_REMOVE && table->settings.cells != FILTER_COUNTERS)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("filter table \"%s\" cannot remove keys",
                       RelationGetRelationName(table->rows.table)),
                errhint("Create it with counting => true."));
}

FilterKey filter_table_key(const FilterTable *table, Oid type, Datum value, int position)
{
    BloomKey key = bloom_key_from_datum(type, value);

    if (key.kind != table->settings.kind)
        bloom_key_kind_mismatch(table->settings.kind, key.kind);
    /* Hashed again, or the keys of one shard would crowd into one of its blocks. */
    return (FilterKey){.route = bloom_hash_word(key.hash), .hash = key.hash, .position = position};
}

static void read_shard(FilterTable *table, int64 number, int depth, FilterShardView *view)
{
    CHECK_FOR_INTERRUPTS();

    const bytea *value = filter_rows_read(&table->rows, number);

    if (value == NULL || !filter_shard_decode(&view->stored, &table->settings, number, value) ||
        (view->stored.sealed && depth == MAX_DEPTH))
        filter_rows_refuse_row(&table->rows, number, value == NULL);
    filter_shard_open(view, &table->settings);
}

static bool route_contains(FilterTable *table, FilterKey key)
{
    FilterShardView view;

    for (int depth = 0;; depth++) {
        read_shard(table, shard_on_route(table, key.route, depth), depth, &view);
        if (filter_shard_contains(&view, key.hash))
            return true;
        if (!view.stored.sealed)
            return false;
    }
}

/* A key counts if the statement's snapshot has it, or if this transaction has added it since. */
bool filter_table_contains(FilterTable *table, FilterKey key)
{
    return route_contains(table, key) ||
           (GetActiveSnapshot()->curcid != GetCurrentCommandId(false) && catch_up(table) &&
            route_contains(table, key));
}

/* Returns whether the key needs no deeper shard. */
static bool apply(FilterShardView *view, FilterAction action, FilterKey *key)
{
    bool present = filter_shard_contains(view, key->hash);

    key->present |= present;
    if (action == FILTER_ADD)
        return filter_shard_add(view, key->hash, present);
    if (present)
        filter_shard_remove(view, key->hash);
    return present || !view->stored.sealed;
}

/*
 * Locks the shard that was read last, inserts its children, and reads it again. They come before it
 * is sealed, so that a trigger finds the table whole. Returns false if another transaction was
 * first.
 */
static bool add_children(FilterTable *table, int64 number, int depth)
{
    int64 first = first_child(table, number);
    ItemPointerData version = table->rows.found->tts_tid;

    if (depth == MAX_DEPTH)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("filter table \"%s\" cannot grow any further",
                       RelationGetRelationName(table->rows.table)),
                errdetail("Too many of its keys have nearly the same hash."));
    if (!filter_rows_lock(&table->rows))
        return false;
    for (int64 child = first; child < first + CHILDREN; child++)
        if (filter_rows_read(&table->rows, child) != NULL)
            filter_rows_refuse_row(&table->rows, child, false);
    insert_empty_shards(table, first, CHILDREN, depth + 1);
    filter_rows_refresh(&table->rows);
    if (filter_rows_read(&table->rows, number) == NULL ||
        !ItemPointerEquals(&version, &table->rows.found->tts_tid))
        filter_rows_refuse_write(&table->rows);
    return true;
}

/*
 * Applies keys to one shard and writes it. Returns false if another transaction was first, and the
 * keys must be applied anew.
 */
static bool try_shard(FilterTable *table, FilterAction action, int64 number, int depth,
                      FilterKey *keys, Size count)
{
    FilterShardView view;

    read_shard(table, number, depth, &view);

    bool was_sealed = view.stored.sealed;

    for (Size i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (!keys[i].done)
            keys[i].done = apply(&view, action, &keys[i]);
    }
    if (!view.changed)
        return true;

    bool seals = view.stored.sealed && !was_sealed;

    if (seals && !add_children(table, number, depth))
        return false;

    bytea *value = filter_shard_encode(&view.stored, &table->settings, number);
    bool written = filter_rows_update(&table->rows, number, value, action == FILTER_ADD && !seals);

    pfree(value);
    Assert(written || !seals);
    return written;
}

static void change_shard(FilterTable *table, FilterAction action, int64 number, int depth,
                         FilterKey *keys, Size count)
{
    FilterKey *before = palloc_extended(count * sizeof(FilterKey), MCXT_ALLOC_HUGE);

    memcpy(before, keys, count * sizeof(FilterKey));
    while (!try_shard(table, action, number, depth, keys, count))
        memcpy(keys, before, count * sizeof(FilterKey));
    pfree(before);
}

/*
 * Takes sorted keys through the shards at a depth, and each shard's descendants before the next
 * shard. Every call thus locks rows in one order, and so two calls cannot deadlock.
 */
static void change_shards(FilterTable *table, FilterAction action, int depth, FilterKey *keys,
                          Size count)
{
    for (Size start = 0; start < count;) {
        if (keys[start].done) {
            start++;
            continue;
        }

        int64 number = shard_on_route(table, keys[start].route, depth);
        Size end = start + 1;

        while (end < count && shard_on_route(table, keys[end].route, depth) == number)
            end++;
        change_shard(table, action, number, depth, keys + start, end - start);
        change_shards(table, action, depth + 1, keys + start, end - start);
        start = end;
    }
}

void filter_table_change(FilterTable *table, FilterAction action, FilterKey *keys, Size count)
{
    Assert(action == FILTER_ADD || action == FILTER_REMOVE);
    sort_by_route(keys, count);
    change_shards(table, action, 0, keys, count);
}

/* The keys of these shards and their descendants, and the mean rate of the routes through them. */
static BloomEstimate estimate_shards(FilterTable *table, int64 first, int64 count, int depth)
{
    BloomEstimate total = {0};

    for (int64 number = first; number < first + count; number++) {
        FilterShardView view;

        read_shard(table, number, depth, &view);

        double rate = bloom_layer_rate(&view.live);
        BloomEstimate below = {0};

        if (view.stored.sealed)
            below = estimate_shards(table, first_child(table, number), CHILDREN, depth + 1);
        /* Except with stamps, a new key that this shard took for present went no further. */
        if (view.cells != FILTER_STAMPS)
            below.keys /= 1 - Min(rate, BLOOM_MAX_FPP);
        total.keys += bloom_shape_keys(&view.live.head, view.live.head.set) + below.keys;
        total.rate += (rate + (1 - rate) * below.rate) / (double)count;
    }
    return total;
}

BloomEstimate filter_table_estimate(FilterTable *table)
{
    return estimate_shards(table, 0, table->settings.roots, 0);
}
