/*
 * Out-of-line values kept whole in memory, for base/stored.c.
 *
 * A kept value is either in the per-backend cache, which pgbloom.cache_size bounds, or held only
 * for as long as some call site uses it; call sites share either. A holder is the address of a
 * pointer: this module sets it, and clears it at release or at the end of the transaction,
 * whichever is first.
 */
#ifndef PGBLOOM_CACHE_H
#define PGBLOOM_CACHE_H

#include "base/base.h"

#include "lib/ilist.h"
#include "utils/snapmgr.h"

/*
 * A TOAST pointer alone does not identify a value, since value ids are reused. So every type that
 * is kept here ends each value of this size or more with 8 bytes that differ when its content does.
 */
#define STORED_DIGEST_FROM 8192
#define STORED_DIGEST_BYTES sizeof(uint64)

typedef struct KeptValue {
    varatt_external pointer;
    char *bytes;
    uint64 epoch;       /* cache_epoch and ... */
    TransactionId xmin; /* ... TransactionXmin, when the bytes were last known to be right */
    bool cached;
    struct List *holders;
    dlist_node link; /* in the list of held values, or else of idle ones */
} KeptValue;

extern uint64 cache_epoch;

/*
 * Whether the pointer must still mean these bytes. Its value id can be given out again only after
 * the old chunks are gone. VACUUM cannot take them while our xmin stays put, unless we rolled them
 * back ourselves; that, TRUNCATE and the end of the transaction each start a new epoch.
 */
static inline bool cache_is_current(const KeptValue *value)
{
    return value->epoch == cache_epoch && value->xmin == TransactionXmin;
}

/*
 * Finds the kept value, or reads it whole if that has become worthwhile; otherwise leaves
 * *holder NULL. `repeated` says that the holder asked for the same value last time.
 */
extern void cache_acquire(KeptValue **holder, const varatt_external *pointer, bool repeated);

/* Reads the value whole, but not into the cache. */
extern void cache_hold(KeptValue **holder, const varatt_external *pointer);

extern void cache_release(KeptValue **holder);

/* Counts a slice towards the cost of not keeping the value. */
extern void cache_note_read(const varatt_external *pointer, Size length);

extern void cache_init(void);

#endif
