#include "bitmap/edit_log.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "bitmap/expr.h"
#include "bitmap/ids.h"
#include "bitmap/query.h"

/* Rewriting a set smaller than this is as fast as making a version. */
#define MIN_LOGGED_BYTES 128

/* A log is folded into a new base once it has this many entries and outweighs the old one. */
#define MIN_LOG_ENTRIES 4096

typedef struct Toggled {
    int64 id;
    char status;
} Toggled;

#define SH_PREFIX toggled
#define SH_ELEMENT_TYPE Toggled
#define SH_KEY_TYPE int64
#define SH_KEY id
#define SH_HASH_KEY(table, id) murmurhash32((uint32)(id) ^ murmurhash32((uint64)(id) >> 32))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* It has a memory context of its own, which goes when its last version does. */
typedef struct EditLog {
    MemoryContext context;
    int versions;
    Bitmap base;
    int64 *ids;
    Size length;
    Size capacity;
    toggled_hash *toggled; /* the ids that are in the log an odd number of times */
} EditLog;

typedef struct Version {
    ExpandedBitmap expanded;
    EditLog *log;
    Size length;
    int64 count;
    FlatBitmap *flat; /* made on demand */
    MemoryContextCallback on_delete;
} Version;

static const FlatBitmap *version_flat(ExpandedBitmap *expanded)
{
    Version *version = (Version *)expanded;

    if (version->flat == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(expanded->header.eoh_context);
        int64 *ids = palloc(version->length * sizeof(int64));

        copy_interruptibly(ids, version->log->ids, version->length * sizeof(int64));

        FlatBitmap *toggles = bitmap_from_ids(ids, version->length, BITMAP_XOR);

        version->flat = bitmap_combine_flat(
            BITMAP_XOR, (const FlatBitmap *)version->log->base.stored.bytes, toggles);
        pfree(ids);
        pfree(toggles);
        MemoryContextSwitchTo(caller);
    }
    return version->flat;
}

static inline Version *as_version(Datum datum)
{
    ExpandedBitmap *expanded = expanded_object(datum, &expanded_bitmap_methods);

    return expanded != NULL && expanded->flat == version_flat ? (Version *)expanded : NULL;
}

/* The version behind a datum, if it has all of its log and no flat form that would be quicker. */
static inline Version *as_newest_version(Datum datum)
{
    Version *version = as_version(datum);

    return version != NULL && version->length == version->log->length && !version->flat ? version
                                                                                        : NULL;
}

static void leave_log(void *argument)
{
    EditLog *log = ((Version *)argument)->log;

    if (log != NULL && --log->versions == 0)
        MemoryContextDelete(log->context);
}

static Version *new_version(void)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "pgbloom edited bitmap", ALLOCSET_SMALL_SIZES);
    Version *version = MemoryContextAllocZero(context, sizeof(Version));

    EOH_init_header(&version->expanded.header, &expanded_bitmap_methods, context);
    version->expanded.flat = version_flat;
    version->on_delete.func = leave_log;
    version->on_delete.arg = version;
    MemoryContextRegisterResetCallback(context, &version->on_delete);
    return version;
}

static void join_log(Version *version, EditLog *log, int64 count)
{
    version->log = log;
    version->length = log->length;
    version->count = count;
    log->versions++;
}

static EditLog *new_log(Bitmap *base)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "pgbloom edit log", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    EditLog *log = palloc0(sizeof(EditLog));

    log->context = context;
    log->capacity = 16;
    log->ids = palloc(log->capacity * sizeof(int64));
    log->toggled = toggled_create(context, log->capacity, NULL);
    bitmap_open_flat(&log->base, bitmap_copy(base));
    MemoryContextSwitchTo(caller);
    /* Only now that nothing can fail does it outlive the caller's memory. */
    MemoryContextSetParent(context, TopMemoryContext);
    return log;
}

static bool log_has(EditLog *log, int64 id)
{
    return bitmap_has(&log->base, id) != (toggled_lookup(log->toggled, id) != NULL);
}

static void edit_version(Version *version, int64 id, bool present)
{
    EditLog *log = version->log;
    bool found;

    if (log_has(log, id) == present)
        return;
    if (log->length == log->capacity) {
        log->ids = repalloc(log->ids, 2 * log->capacity * sizeof(int64));
        log->capacity *= 2;
    }

    Toggled *entry = toggled_insert(log->toggled, id, &found);

    if (found)
        toggled_delete_item(log->toggled, entry);
    log->ids[log->length++] = id;
    version->length++;
    version->count += present ? 1 : -1;
}

static bool log_is_full(const EditLog *log)
{
    return log->length >= MIN_LOG_ENTRIES && log->length * sizeof(int64) >= log->base.stored.size;
}

Datum bitmap_edit(FunctionCallInfo fcinfo, int64 id, bool present)
{
    Datum datum = PG_GETARG_DATUM(0);
    Version *old = as_newest_version(datum);
    Version *version;

    if (old != NULL && !log_is_full(old->log)) {
        if (VARATT_IS_EXTERNAL_EXPANDED_RW(DatumGetPointer(datum)))
            version = old;
        else {
            version = new_version();
            join_log(version, old->log, old->count);
        }
    } else {
        Bitmap set;
        Bitmap single;

        bitmap_open_argument(&set, fcinfo, 0);
        if (set.stored.size < MIN_LOGGED_BYTES || !(old || expanded_result_is_kept())) {
            bitmap_open_flat(&single, bitmap_from_ids(&id, 1, BITMAP_OR));
            return PointerGetDatum(
                bitmap_combine(present ? BITMAP_OR : BITMAP_ANDNOT, &set, &single));
        }
        version = new_version();
        join_log(version, new_log(&set), set.count);
    }
    edit_version(version, id, present);
    return expanded_result(&version->expanded.header);
}

bool argument_has(FunctionCallInfo fcinfo, int argument, int64 id)
{
    Version *version = as_newest_version(PG_GETARG_DATUM(argument));
    Bitmap set;

    if (unlikely(version != NULL))
        return log_has(version->log, id);
    bitmap_open_argument(&set, fcinfo, argument);
    return bitmap_has(&set, id);
}

int64 argument_count(FunctionCallInfo fcinfo, int argument)
{
    Version *version = as_version(PG_GETARG_DATUM(argument));
    Bitmap set;

    if (unlikely(version != NULL))
        return version->count;
    bitmap_open_argument(&set, fcinfo, argument);
    return set.count;
}
