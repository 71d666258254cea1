/*
 * Reading a varlena argument, wherever it is, at the least cost.
 *
 * A value that is out of line is read by TOAST slices, until the slices have cost as much as
 * reading all of it would. From then on it is kept whole: in the per-backend cache if that has
 * room, and otherwise for as long as the same call site keeps asking for it.
 *
 * Offsets and sizes count from the start of the varlena, its 4-byte length included. Bytes are
 * read-only, aligned at least as their offset is up to 4, and valid until the function returns.
 * Temporary buffers are in the memory context that was current when the value was opened.
 */
#ifndef PGBLOOM_STORED_H
#define PGBLOOM_STORED_H

#include "base/base.h"
#include "base/cache.h"

/* What one argument of one call in a query last kept. */
typedef struct CallSite {
    MemoryContext context;
    varatt_external last;     /* the last out-of-line value asked for */
    KeptValue *kept;          /* that value, if it is whole in memory */
    struct varlena *packed;   /* the last inline compressed value ... */
    struct varlena *unpacked; /* ... and what it expands to */
    MemoryContextCallback at_end;
} CallSite;

typedef struct CallSites {
    void *extra;
    int count;
    CallSite **sites;
} CallSites;

typedef struct StoredValue {
    const char *bytes; /* the whole value, or NULL while it is read by slices */
    Size size;
    varatt_external pointer; /* set if the value is out of line */
    struct CallSite *site;
    MemoryContext context;
    void *owned;      /* what stored_close frees */
    uint64 small[17]; /* an aligned copy of a value that has a 1-byte length */
} StoredValue;

/* The slice last read. Zero it before its first use. */
typedef struct StoredWindow {
    char *buffer;
    Size capacity;
    Size start;
    Size end;
} StoredWindow;

/* The slow paths of stored_fn_extra, stored_open and stored_read. */
extern void **stored_new_fn_extra(FmgrInfo *flinfo);
extern void stored_open_extended(StoredValue *value, Datum datum, FmgrInfo *flinfo, int argument);
extern const char *stored_fetch(StoredValue *value, StoredWindow *window, Size offset, Size length,
                                Size ahead);

/* The whole value if it is plain, or what this call site kept last time; otherwise NULL. */
static inline const char *stored_peek(Datum datum, FmgrInfo *flinfo, int argument)
{
    const char *raw = DatumGetPointer(datum);

    if (VARATT_IS_4B_U(raw))
        return raw;

    const CallSites *all = flinfo->fn_extra;
    const CallSite *site = all != NULL && argument < all->count ? all->sites[argument] : NULL;

    if (site != NULL && site->kept != NULL && VARATT_IS_EXTERNAL_ONDISK(raw) &&
        memcmp(&site->last, VARDATA_EXTERNAL(raw), sizeof(site->last)) == 0 &&
        cache_is_current(site->kept))
        return site->kept->bytes;
    return NULL;
}

/*
 * Opens a datum. `value` must not be moved afterwards. flinfo and the argument's number name the
 * call site, and fn_extra then belongs to this module. With a NULL flinfo nothing is kept or
 * cached, and the bytes stay valid as long as the datum and CurrentMemoryContext do.
 */
static inline void stored_open(StoredValue *value, Datum datum, FmgrInfo *flinfo, int argument)
{
    const char *raw = DatumGetPointer(datum);

    value->owned = NULL;
    if (VARATT_IS_4B_U(raw)) {
        value->bytes = raw;
        value->size = VARSIZE(raw);
    } else if (VARATT_IS_SHORT(raw) && !VARATT_IS_EXTERNAL(raw)) {
        Size length = VARSIZE_SHORT(raw) - VARHDRSZ_SHORT;

        value->bytes = (const char *)value->small;
        value->size = VARHDRSZ + length;
        SET_VARSIZE(value->small, value->size);
        /* memmove, because gcc turns a memcpy this short into a slow "rep movs" */
        memmove(VARDATA(value->small), VARDATA_SHORT(raw), length);
    } else if (flinfo != NULL && (value->bytes = stored_peek(datum, flinfo, argument)) != NULL)
        value->size = VARSIZE(value->bytes);
    else
        stored_open_extended(value, datum, flinfo, argument);
}

/*
 * `length` bytes at `offset`, valid until the next read through this window. If they have to be
 * fetched, up to `ahead` more come with them.
 */
static inline const char *stored_read(StoredValue *value, StoredWindow *window, Size offset,
                                      Size length, Size ahead)
{
    if (likely(value->bytes != NULL))
        return value->bytes + offset;
    if (offset >= window->start && offset + length <= window->end)
        return window->buffer + (offset - window->start);
    return stored_fetch(value, window, offset, length, ahead);
}

/* The whole value. */
extern const char *stored_whole(StoredValue *value);

/* Copies the whole value to a buffer of value->size bytes. */
extern void stored_copy(StoredValue *value, void *to);

/* Free temporary buffers early, for callers whose memory context is long-lived. */
static inline void stored_close(StoredValue *value)
{
    if (value->owned != NULL)
        pfree(value->owned);
    value->owned = NULL;
}

extern void stored_window_close(StoredWindow *window);

/* A pointer for the function's own use in place of fn_extra; NULL at first. */
static inline void **stored_fn_extra(FmgrInfo *flinfo)
{
    CallSites *all = flinfo->fn_extra;

    return likely(all != NULL) ? &all->extra : stored_new_fn_extra(flinfo);
}

/* The size of a value whose content, length word included, takes `size` bytes. */
static inline Size stored_sealed_size(Size size)
{
    return size + STORED_DIGEST_BYTES >= STORED_DIGEST_FROM ? size + STORED_DIGEST_BYTES : size;
}

/* Sets the length, and the digest if one is due, of a buffer of stored_sealed_size(size) bytes. */
extern void stored_seal(void *value, Size size);

#endif
