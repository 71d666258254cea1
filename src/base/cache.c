#include "base/cache.h"

#include <limits.h>

#include "access/xact.h"
#include "common/hashfn.h"
#include "funcapi.h"
#include "nodes/pg_list.h"
#include "tcop/utility.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "base/toast.h"
#include "base/trim.h"

/* Every connection may fill its cache, and a server often has dozens. */
#define DEFAULT_CACHE_KB (16 * 1024)

/* Starting a TOAST read costs about as much as copying this many bytes. */
#define READ_OVERHEAD_BYTES ((Size)16 * 1024)

/* What reading a value that is not kept has cost lately. */
typedef struct ReadHistory {
    varatt_external pointer;
    uint64 cost;
    uint64 clock; /* read_clock after its last read */
} ReadHistory;

/* A value may have any entry of one set, and takes that of the value that was read longest ago. */
#define HISTORY_SETS 512
#define HISTORY_WAYS 8

typedef struct CacheSlot {
    varatt_external pointer;
    KeptValue *value;
    char status;
} CacheSlot;

static inline uint32 hash_pointer(varatt_external pointer)
{
    return murmurhash32(pointer.va_valueid) ^ pointer.va_toastrelid;
}

#define SH_PREFIX slots
#define SH_ELEMENT_TYPE CacheSlot
#define SH_KEY_TYPE varatt_external
#define SH_KEY pointer
#define SH_HASH_KEY(table, key) hash_pointer(key)
#define SH_EQUAL(table, a, b) (memcmp(&(a), &(b), sizeof(varatt_external)) == 0)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

uint64 cache_epoch = 0;

static int cache_size_kb = DEFAULT_CACHE_KB;
static MemoryContext cache_context; /* the bytes of cached values */
static MemoryContext held_context;  /* the bytes of the others */
static MemoryContext index_context; /* bookkeeping */
static slots_hash *slots;
static dlist_head held_values = DLIST_STATIC_INIT(held_values);
static dlist_head idle_values = DLIST_STATIC_INIT(idle_values); /* least recently used first */
static Size cached_bytes = 0;
static Size idle_bytes = 0;
static ReadHistory history[HISTORY_SETS][HISTORY_WAYS];
static uint64 read_clock = 0; /* bytes read from TOAST so far */
static int64 hits = 0;
static int64 misses = 0;
static int64 evictions = 0;
static ProcessUtility_hook_type next_utility_hook;

/* The memory that a value takes, with the allocator's rounding and our bookkeeping. */
static Size footprint(const varatt_external *pointer)
{
    return Max(pointer->va_rawsize, ALLOCSET_SEPARATE_THRESHOLD) + 256;
}

/* Frees a value that nothing holds. */
static void destroy(KeptValue *value)
{
    CacheSlot *slot = slots_lookup(slots, value->pointer);

    Assert(value->holders == NIL);
    if (slot != NULL && slot->value == value)
        slots_delete_item(slots, slot);
    dlist_delete(&value->link);
    if (value->cached) {
        cached_bytes -= footprint(&value->pointer);
        idle_bytes -= footprint(&value->pointer);
    }
    pfree(value->bytes);
    pfree(value);
}

/* Evicts idle values until the cache is within the limit, or only held ones are left. */
static void shrink_to(Size limit)
{
    for (; cached_bytes > limit && !dlist_is_empty(&idle_values); evictions++)
        destroy(dlist_head_element(KeptValue, link, &idle_values));
}

/* Points a holder at a value whose bytes have just been read or checked. */
static void add_holder(KeptValue *value, KeptValue **holder)
{
    MemoryContext caller = MemoryContextSwitchTo(index_context);

    Assert(*holder == NULL);
    value->holders = lappend(value->holders, holder);
    MemoryContextSwitchTo(caller);
    if (list_length(value->holders) == 1 && value->cached) {
        idle_bytes -= footprint(&value->pointer);
        dlist_delete(&value->link);
        dlist_push_tail(&held_values, &value->link);
    }
    trim_note_use(value->pointer.va_rawsize);
    value->epoch = cache_epoch;
    value->xmin = TransactionXmin;
    *holder = value;
}

void cache_release(KeptValue **holder)
{
    KeptValue *value = *holder;

    if (value == NULL)
        return;
    *holder = NULL;
    value->holders = list_delete_ptr(value->holders, holder);
    if (value->holders != NIL)
        return;
    if (!value->cached) {
        destroy(value);
        return;
    }
    dlist_delete(&value->link);
    dlist_push_tail(&idle_values, &value->link);
    idle_bytes += footprint(&value->pointer);
    shrink_to((Size)cache_size_kb * 1024);
}

/* The value's entry, which is new if it has none. */
static ReadHistory *history_of(const varatt_external *pointer)
{
    ReadHistory *set = history[hash_pointer(*pointer) % HISTORY_SETS];
    ReadHistory *oldest = set;

    for (ReadHistory *entry = set; entry < set + HISTORY_WAYS; entry++) {
        if (memcmp(&entry->pointer, pointer, sizeof(*pointer)) == 0)
            return entry;
        if (entry->clock < oldest->clock)
            oldest = entry;
    }
    *oldest = (ReadHistory){.pointer = *pointer, .clock = read_clock};
    return oldest;
}

void cache_note_read(const varatt_external *pointer, Size length)
{
    ReadHistory *entry = history_of(pointer);

    entry->cost += length + READ_OVERHEAD_BYTES;
    entry->clock = read_clock += length;
    trim_note_use(length);
}

/* Reads a value, and lists it as held by nobody yet. An error leaves nothing behind. */
static KeptValue *load(const varatt_external *pointer, MemoryContext context)
{
    Size size = pointer->va_rawsize;
    bool found;
    KeptValue *value = MemoryContextAllocZero(index_context, sizeof(KeptValue));

    PG_TRY();
    {
        /* Above the threshold a chunk has a block of its own, which pfree gives back. */
        value->bytes = MemoryContextAlloc(context, Max(size, ALLOCSET_SEPARATE_THRESHOLD + 1));
        if (VARATT_EXTERNAL_IS_COMPRESSED(*pointer)) {
            char *bytes = toast_read_whole(pointer);

            copy_interruptibly(value->bytes, bytes, size);
            pfree(bytes);
        } else
            toast_read(pointer, 0, size, value->bytes);
    }
    PG_CATCH();
    {
        if (value->bytes != NULL)
            pfree(value->bytes);
        pfree(value);
        PG_RE_THROW();
    }
    PG_END_TRY();
    value->pointer = *pointer;
    dlist_push_tail(&held_values, &value->link);
    cache_note_read(pointer, size);
    /* This replaces any stale value, which lives on unlisted until its holders let go. */
    slots_insert(slots, *pointer, &found)->value = value;
    return value;
}

void cache_hold(KeptValue **holder, const varatt_external *pointer)
{
    add_holder(load(pointer, held_context), holder);
}

/* Whether the stored value still ends as the copy does; false if it has no digest to go by. */
static bool digest_matches(const KeptValue *value)
{
    Size size = value->pointer.va_rawsize;
    uint64 stored[2]; /* room before the digest for the length word that toast_read points at */

    if (size < STORED_DIGEST_FROM || VARATT_EXTERNAL_IS_COMPRESSED(value->pointer))
        return false;
    toast_read(&value->pointer, size - STORED_DIGEST_BYTES, STORED_DIGEST_BYTES,
               (char *)&stored[1]);
    return memcmp(&stored[1], value->bytes + size - STORED_DIGEST_BYTES, STORED_DIGEST_BYTES) == 0;
}

/* Reads a value into the cache, after making room for it. */
static void admit(KeptValue **holder, const varatt_external *pointer, Size limit)
{
    Assert(footprint(pointer) <= limit);
    shrink_to(limit - footprint(pointer));
    add_holder(load(pointer, cache_context), holder);
    (*holder)->cached = true;
    cached_bytes += footprint(pointer);
    history_of(pointer)->cost = 0;
}

void cache_acquire(KeptValue **holder, const varatt_external *pointer, bool repeated)
{
    CacheSlot *slot = slots_lookup(slots, *pointer);
    Size limit = (Size)cache_size_kb * 1024;

    if (slot != NULL) {
        KeptValue *value = slot->value;

        if (cache_is_current(value) || digest_matches(value)) {
            add_holder(value, holder);
            hits++;
            return;
        }
        if (value->holders == NIL)
            destroy(value);
    }

    ReadHistory *entry = history_of(pointer);

    misses++;
    if (entry->cost < (uint64)pointer->va_rawsize)
        return;
    /* A value that comes back only after more than a cacheful of others would never be hit. */
    if (read_clock - entry->clock < limit &&
        cached_bytes - idle_bytes + footprint(pointer) <= limit)
        admit(holder, pointer, limit);
    else if (repeated) {
        cache_hold(holder, pointer);
        history_of(pointer)->cost = 0;
    }
}

/* Some call sites last as long as the backend, so none keeps a value past its transaction. */
static void at_transaction_end(XactEvent event, void *unused)
{
    cache_epoch++;
    while (!dlist_is_empty(&held_values)) {
        KeptValue *value = dlist_head_element(KeptValue, link, &held_values);

        if (value->holders == NIL)
            destroy(value);
        else
            cache_release(linitial(value->holders));
    }
    trim_when_idle();
}

static void at_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
                              void *unused)
{
    if (event == SUBXACT_EVENT_ABORT_SUB)
        cache_epoch++;
}

static void at_relation_change(Datum unused, Oid relation)
{
    cache_epoch++;
}

static void at_new_size(int size_kb, void *extra)
{
    shrink_to((Size)size_kb * 1024);
    if (size_kb < cache_size_kb)
        trim_now();
}

/* A pooler sends DISCARD ALL before it lends the connection to another client. */
static void at_utility(PlannedStmt *statement, const char *text, bool read_only_tree,
                       ProcessUtilityContext context, ParamListInfo parameters,
                       QueryEnvironment *environment, DestReceiver *receiver,
                       QueryCompletion *completion)
{
    bool discards = IsA(statement->utilityStmt, DiscardStmt) &&
                    ((DiscardStmt *)statement->utilityStmt)->target == DISCARD_ALL;

    next_utility_hook(statement, text, read_only_tree, context, parameters, environment, receiver,
                      completion);
    if (discards) {
        shrink_to(0);
        trim_now();
    }
}

PGBLOOM_FUNCTION(cache_info)
{
    Datum values[] = {Int64GetDatum((int64)cached_bytes), Int64GetDatum(hits),
                      Int64GetDatum(misses), Int64GetDatum(evictions)};
    bool nulls[lengthof(values)] = {0};
    TupleDesc columns;

    get_call_result_type(fcinfo, NULL, &columns);
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}

void cache_init(void)
{
    index_context =
        AllocSetContextCreate(TopMemoryContext, "pgbloom cache index", ALLOCSET_SMALL_SIZES);
    cache_context =
        AllocSetContextCreate(TopMemoryContext, "pgbloom cache", ALLOCSET_DEFAULT_SIZES);
    held_context =
        AllocSetContextCreate(TopMemoryContext, "pgbloom held values", ALLOCSET_DEFAULT_SIZES);
    slots = slots_create(index_context, 16, NULL);
    RegisterXactCallback(at_transaction_end, NULL);
    RegisterSubXactCallback(at_subtransaction, NULL);
    CacheRegisterRelcacheCallback(at_relation_change, 0);
    /* Last, since these cannot be done twice. */
    DefineCustomIntVariable(
        "pgbloom.cache_size", "Memory that each connection may use to cache stored values.",
        "0 turns the cache off.", &cache_size_kb, DEFAULT_CACHE_KB, 0, MAX_KILOBYTES, PGC_USERSET,
        SETTING_FLAGS | GUC_UNIT_KB, NULL, at_new_size, NULL);
    next_utility_hook = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = at_utility;
}
