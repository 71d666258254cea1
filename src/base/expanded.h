/*
 * Expanded values as the results of functions, and the one place where a read-write pointer to one
 * is given out. src/base/README.md says why no other place may.
 */
#ifndef PGBLOOM_EXPANDED_H
#define PGBLOOM_EXPANDED_H

#include "base/base.h"

#include "utils/expandeddatum.h"

/* The expanded object behind a datum, if it has these methods; otherwise NULL. */
static inline void *expanded_object(Datum datum, const ExpandedObjectMethods *methods)
{
    varatt_expanded pointer;

    if (!VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(datum)))
        return NULL;
    memcpy(&pointer, VARDATA_EXTERNAL(DatumGetPointer(datum)), sizeof(pointer));
    return pointer.eohptr->eoh_methods == methods ? pointer.eohptr : NULL;
}

/*
 * Whether nothing else can see the expanded value in argument 0, so that this call may change it.
 * Only for a function whose every result comes from expanded_result.
 */
extern bool expanded_argument_is_exclusive(FunctionCallInfo fcinfo);

/* Whether PL/pgSQL would keep the result of the running call expanded, for the next change. */
extern bool expanded_result_is_kept(void);

/* A function's result, for an object that has a memory context to itself and no other user. */
extern Datum expanded_result(ExpandedObjectHeader *object);

#endif
