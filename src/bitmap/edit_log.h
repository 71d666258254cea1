/*
 * Adding and removing single ids, cheaply when it is done in a loop.
 *
 * A version is an expanded bitmap: a base set and the first so many entries of a log of ids to
 * toggle. An edit of the newest version appends to the log and returns a new version that shares
 * it, so it takes constant time and leaves its argument as it was. That needs no permission to
 * change a variable in place, which PL/pgSQL gives only from PostgreSQL 18.
 */
#ifndef PGBLOOM_EDIT_LOG_H
#define PGBLOOM_EDIT_LOG_H

#include "bitmap/bitmap.h"

/* Argument 0 of a call, with `id` made present or absent. */
extern Datum bitmap_edit(FunctionCallInfo fcinfo, int64 id, bool present);

/* These answer for any bitmap argument, and do not flatten a version to do so. */
extern bool argument_has(FunctionCallInfo fcinfo, int argument, int64 id);
extern int64 argument_count(FunctionCallInfo fcinfo, int argument);

#endif
