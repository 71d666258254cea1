/*
 * Keeping an argument beyond the call that received it.
 *
 * A TOAST pointer is far cheaper to keep than its value, but a function that the query calls may
 * truncate, drop or rewrite the table that it points into. So an aggregate or a set-returning
 * function that reads an argument in a later call passes it through here first. `fcinfo` may be
 * NULL for a value that is inline.
 */
#ifndef PGBLOOM_KEEP_H
#define PGBLOOM_KEEP_H

#include "base/base.h"

/* Whether a varlena's own bytes are enough: it is inline, or points to what outlasts the query. */
extern bool keep_is_safe(FunctionCallInfo fcinfo, Datum datum);

/* The same for a node of a query's plan. */
struct EState;
extern bool keep_is_safe_in_query(const struct EState *query, Datum datum);

/* The varlena itself if that is safe, or else its value, fetched into the current context. */
extern Datum keep_fetch(FunctionCallInfo fcinfo, Datum datum);

/* As keep_fetch, but always a palloc'd copy in `context`. */
extern Datum keep_copy(FunctionCallInfo fcinfo, Datum datum, MemoryContext context);

#endif
