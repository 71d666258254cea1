/*
 * Aggregate states that are changed in place yet have a real SQL type.
 *
 * Citus runs an aggregate on its workers only if the state type is not "internal", so a state is
 * an expanded object. Hash aggregation walks every child memory context at each new group, so all
 * the groups of an aggregate share one context. That is safe because the executor deletes a state's
 * context only when a transition function returns a different pointer: always return the same one.
 */
#ifndef PGBLOOM_AGGSTATE_H
#define PGBLOOM_AGGSTATE_H

#include "base/expanded.h"

/* The context that the groups share. An error outside an aggregate. */
extern MemoryContext aggstate_context(FunctionCallInfo fcinfo);

/*
 * A zeroed state of `size` bytes that starts with an ExpandedObjectHeader. Allocate what it points
 * to in its eoh_context, and return it with EOHPGetRWDatum.
 */
extern void *aggstate_new(FunctionCallInfo fcinfo, const ExpandedObjectMethods *methods, Size size);

/* The state in argument 0, to read; NULL at a group's first row, or where the state arrives flat.
 */
static inline void *aggstate_get(FunctionCallInfo fcinfo, const ExpandedObjectMethods *methods)
{
    return PG_ARGISNULL(0) ? NULL : expanded_object(PG_GETARG_DATUM(0), methods);
}

/* The same, to change. It is NULL too for a read-only state, as a final function is given. */
static inline void *aggstate_to_change(FunctionCallInfo fcinfo,
                                       const ExpandedObjectMethods *methods)
{
    return !PG_ARGISNULL(0) && VARATT_IS_EXTERNAL_EXPANDED_RW(PG_GETARG_POINTER(0))
               ? expanded_object(PG_GETARG_DATUM(0), methods)
               : NULL;
}

/* The result of a transition function that skips its row. */
static inline Datum aggstate_unchanged(FunctionCallInfo fcinfo)
{
    fcinfo->isnull = PG_ARGISNULL(0);
    return PG_GETARG_DATUM(0);
}

#endif
