#include "base/stored.h"

#include "access/detoast.h"

#include "base/cache.h"
#include "base/digest.h"
#include "base/toast.h"

/* Up to this size, one read of everything is cheaper than two or three slices. */
#define READ_WHOLE_BYTES ((Size)16 * 1024)

static CallSites *call_sites(FmgrInfo *flinfo)
{
    if (flinfo->fn_extra == NULL)
        flinfo->fn_extra = MemoryContextAllocZero(flinfo->fn_mcxt, sizeof(CallSites));
    return flinfo->fn_extra;
}

void **stored_new_fn_extra(FmgrInfo *flinfo)
{
    return &call_sites(flinfo)->extra;
}

static void release_site(void *site)
{
    cache_release(&((CallSite *)site)->kept);
}

static pg_noinline CallSite *new_call_site(FmgrInfo *flinfo, int argument)
{
    CallSites *all = call_sites(flinfo);

    if (argument >= all->count) {
        int count = 2 * argument + 2;
        CallSite **sites = MemoryContextAllocZero(flinfo->fn_mcxt, count * sizeof(CallSite *));

        for (int i = 0; i < all->count; i++)
            sites[i] = all->sites[i];
        all->sites = sites;
        all->count = count;
    }

    CallSite *site = MemoryContextAllocZero(flinfo->fn_mcxt, sizeof(CallSite));

    site->context = flinfo->fn_mcxt;
    site->at_end = (MemoryContextCallback){.func = release_site, .arg = site};
    MemoryContextRegisterResetCallback(site->context, &site->at_end);
    return all->sites[argument] = site;
}

static inline CallSite *call_site(FmgrInfo *flinfo, int argument)
{
    CallSites *all = flinfo->fn_extra;

    if (likely(all != NULL && argument < all->count && all->sites[argument] != NULL))
        return all->sites[argument];
    return new_call_site(flinfo, argument);
}

/* Opens an inline compressed value, which is expanded only if it differs from the site's last. */
static void open_compressed(StoredValue *value, struct varlena *raw, CallSite *site)
{
    if (site->packed == NULL || VARSIZE(site->packed) != VARSIZE(raw) ||
        memcmp(site->packed, raw, VARSIZE(raw)) != 0) {
        MemoryContext caller = MemoryContextSwitchTo(site->context);
        struct varlena *unpacked = detoast_attr(raw);
        struct varlena *packed = memcpy(palloc(VARSIZE(raw)), raw, VARSIZE(raw));

        MemoryContextSwitchTo(caller);
        if (site->packed != NULL) {
            pfree(site->packed);
            pfree(site->unpacked);
        }
        site->packed = packed;
        site->unpacked = unpacked;
    }
    value->bytes = (const char *)site->unpacked;
    value->size = VARSIZE(site->unpacked);
}

/* Opens value->pointer from the cache, whole, or for reading by slices. `site` may be NULL. */
static void open_out_of_line(StoredValue *value, CallSite *site)
{
    value->bytes = NULL;
    value->size = value->pointer.va_rawsize;
    value->site = site;
    value->context = CurrentMemoryContext;
    if (site != NULL) {
        bool repeated = memcmp(&site->last, &value->pointer, sizeof(site->last)) == 0;

        /* Whatever the site has kept is of no use, or stored_peek would have returned it. */
        site->last = value->pointer;
        cache_release(&site->kept);
        cache_acquire(&site->kept, &value->pointer, repeated);
        if (site->kept != NULL) {
            value->bytes = site->kept->bytes;
            return;
        }
    }
    /* A slice of a compressed value costs all the bytes before it. */
    if (value->size <= READ_WHOLE_BYTES || VARATT_EXTERNAL_IS_COMPRESSED(value->pointer))
        stored_whole(value);
}

void stored_open_extended(StoredValue *value, Datum datum, FmgrInfo *flinfo, int argument)
{
    struct varlena *raw = (struct varlena *)DatumGetPointer(datum);

    if (VARATT_IS_EXTERNAL_ONDISK(raw)) {
        VARATT_EXTERNAL_GET_POINTER(value->pointer, raw);
        open_out_of_line(value, flinfo ? call_site(flinfo, argument) : NULL);
    } else if (VARATT_IS_COMPRESSED(raw) && flinfo != NULL)
        open_compressed(value, raw, call_site(flinfo, argument));
    else {
        struct varlena *flat = detoast_attr(raw);

        value->owned = flat != raw ? flat : NULL;
        value->bytes = (const char *)flat;
        value->size = VARSIZE(flat);
    }
}

const char *stored_whole(StoredValue *value)
{
    if (value->bytes != NULL)
        return value->bytes;
    if (value->site != NULL && value->size > READ_WHOLE_BYTES) {
        cache_hold(&value->site->kept, &value->pointer);
        value->bytes = value->site->kept->bytes;
    } else {
        MemoryContext caller = MemoryContextSwitchTo(value->context);

        value->bytes = value->owned = toast_read_whole(&value->pointer);
        cache_note_read(&value->pointer, value->size);
        MemoryContextSwitchTo(caller);
    }
    return value->bytes;
}

void stored_copy(StoredValue *value, void *to)
{
    if (value->bytes != NULL)
        copy_interruptibly(to, value->bytes, value->size);
    else {
        toast_read(&value->pointer, 0, value->size, to);
        cache_note_read(&value->pointer, value->size);
    }
}

const char *stored_fetch(StoredValue *value, StoredWindow *window, Size offset, Size length,
                         Size ahead)
{
    if (offset + length > value->size)
        ereport(
            ERROR, errcode(ERRCODE_DATA_CORRUPTED),
            errmsg("stored value of %zu bytes refers to byte %zu", value->size, offset + length));

    Size start = MAXALIGN_DOWN(offset);
    Size end = Min(offset + length + ahead, value->size);

    window->start = window->end = 0;
    if (end - start > window->capacity) {
        stored_window_close(window);
        window->buffer = MemoryContextAlloc(value->context, end - start);
        window->capacity = end - start;
    }
    toast_read(&value->pointer, start, end - start, window->buffer);
    cache_note_read(&value->pointer, end - start);
    window->start = start;
    window->end = end;
    return window->buffer + (offset - start);
}

void stored_window_close(StoredWindow *window)
{
    if (window->buffer != NULL)
        pfree(window->buffer);
    *window = (StoredWindow){0};
}

void stored_seal(void *value, Size size)
{
    SET_VARSIZE(value, stored_sealed_size(size));
    if (VARSIZE(value) != size) {
        uint64 digest = digest_bytes(VARDATA(value), size - VARHDRSZ);

        memcpy((char *)value + size, &digest, sizeof(digest));
    }
}
