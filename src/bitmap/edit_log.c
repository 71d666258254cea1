#include "bitmap/edit_log.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "bitmap/expr.h"
#include "bitmap/ids.h"
#include "bitmap/query.h"

/* Rewriting a set smaller than this is as fast as making a draft. */
#define MIN_DRAFT_BYTES 128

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

/* It has a memory context of its own, which goes when its last draft does. */
typedef struct EditLog {
    MemoryContext context;
    int drafts;
    Bitmap base;
    int64 *ids;
    Size length;
    Size capacity;
    toggled_hash *toggled; /* the ids that are in the log an odd number of times */
} EditLog;

typedef struct Draft {
    ExpandedBitmap expanded;
    EditLog *log;
    Size length;
    int64 count;
    FlatBitmap *flat; /* made on demand */
    MemoryContextCallback on_delete;
} Draft;

static const FlatBitmap *draft_flat(ExpandedBitmap *expanded)
{
    Draft *draft = (Draft *)expanded;

    if (draft->flat == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(expanded->header.eoh_context);
        int64 *ids = palloc(draft->length * sizeof(int64));

        copy_interruptibly(ids, draft->log->ids, draft->length * sizeof(int64));

        FlatBitmap *toggles = bitmap_from_ids(ids, draft->length, BITMAP_XOR);

        draft->flat = bitmap_combine_flat(
            BITMAP_XOR, (const FlatBitmap *)draft->log->base.stored.bytes, toggles);
        pfree(ids);
        pfree(toggles);
        MemoryContextSwitchTo(caller);
    }
    return draft->flat;
}

static inline Draft *as_draft(Datum datum)
{
    ExpandedBitmap *expanded = expanded_object(datum, &expanded_bitmap_methods);

    return expanded != NULL && expanded->flat == draft_flat ? (Draft *)expanded : NULL;
}

/* The draft behind a datum, if it has all of its log and no flat form that would be quicker. */
static inline Draft *as_newest_draft(Datum datum)
{
    Draft *draft = as_draft(datum);

    return draft != NULL && draft->length == draft->log->length && !draft->flat ? draft : NULL;
}

static void leave_log(void *argument)
{
    EditLog *log = ((Draft *)argument)->log;

    if (log != NULL && --log->drafts == 0)
        MemoryContextDelete(log->context);
}

static Draft *new_draft(void)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "pgbloom draft", ALLOCSET_SMALL_SIZES);
    Draft *draft = MemoryContextAllocZero(context, sizeof(Draft));

    EOH_init_header(&draft->expanded.header, &expanded_bitmap_methods, context);
    draft->expanded.flat = draft_flat;
    draft->on_delete.func = leave_log;
    draft->on_delete.arg = draft;
    MemoryContextRegisterResetCallback(context, &draft->on_delete);
    return draft;
}

static void join_log(Draft *draft, EditLog *log, int64 count)
{
    draft->log = log;
    draft->length = log->length;
    draft->count = count;
    log->drafts++;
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

static void edit_draft(Draft *draft, int64 id, bool present)
{
    EditLog *log = draft->log;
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
    draft->length++;
    draft->count += present ? 1 : -1;
}

static bool log_is_full(const EditLog *log)
{
    return log->length >= MIN_LOG_ENTRIES && log->length * sizeof(int64) >= log->base.stored.size;
}

Datum bitmap_edit(FunctionCallInfo fcinfo, int64 id, bool present)
{
    Datum datum = PG_GETARG_DATUM(0);
    Draft *old = as_newest_draft(datum);
    Draft *draft;

    if (old != NULL && !log_is_full(old->log)) {
        if (VARATT_IS_EXTERNAL_EXPANDED_RW(DatumGetPointer(datum)))
            draft = old;
        else {
            draft = new_draft();
            join_log(draft, old->log, old->count);
        }
    } else {
        Bitmap set;
        Bitmap single;

        bitmap_open_argument(&set, fcinfo, 0);
        if (set.stored.size < MIN_DRAFT_BYTES || !(old || expanded_result_is_kept())) {
            bitmap_open_flat(&single, bitmap_from_ids(&id, 1, BITMAP_OR));
            return PointerGetDatum(
                bitmap_combine(present ? BITMAP_OR : BITMAP_ANDNOT, &set, &single));
        }
        draft = new_draft();
        join_log(draft, new_log(&set), set.count);
    }
    edit_draft(draft, id, present);
    return expanded_result(&draft->expanded.header);
}

bool argument_has(FunctionCallInfo fcinfo, int argument, int64 id)
{
    Draft *draft = as_newest_draft(PG_GETARG_DATUM(argument));
    Bitmap set;

    if (unlikely(draft != NULL))
        return log_has(draft->log, id);
    bitmap_open_argument(&set, fcinfo, argument);
    return bitmap_has(&set, id);
}

int64 argument_count(FunctionCallInfo fcinfo, int argument)
{
    Draft *draft = as_draft(PG_GETARG_DATUM(argument));
    Bitmap set;

    if (unlikely(draft != NULL))
        return draft->count;
    bitmap_open_argument(&set, fcinfo, argument);
    return set.count;
}
