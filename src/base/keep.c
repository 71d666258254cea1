#include "base/keep.h"

#include "access/detoast.h"
#include "access/xact.h"
#include "nodes/execnodes.h"
#include "utils/rel.h"

/* The query that runs this aggregate or set-returning function; otherwise NULL. */
static const EState *calling_query(FunctionCallInfo fcinfo)
{
    if (AggCheckCallContext(fcinfo, NULL))
        return ((PlanState *)fcinfo->context)->state;
    if (fcinfo->resultinfo != NULL && IsA(fcinfo->resultinfo, ReturnSetInfo))
        return ((ReturnSetInfo *)fcinfo->resultinfo)->econtext->ecxt_estate;
    return NULL;
}

/*
 * Whether the query has the owner of a TOAST table open. Until it ends, its lock then holds off
 * other sessions' TRUNCATE, DROP and rewrites, CheckTableNotInUse refuses our own, and its snapshot
 * holds off VACUUM, also from rows that only a later snapshot sees.
 */
static bool query_has_open(const EState *query, Oid toast_table)
{
    static Index last_found = 0; /* where to look first, among thousands of partitions */

    for (Index i = 0; i < query->es_range_table_size; i++) {
        Index at = (last_found + i) % query->es_range_table_size;
        Relation table = query->es_relations[at];

        if (table != NULL && table->rd_rel->reltoastrelid == toast_table) {
            last_found = at;
            return true;
        }
    }
    return false;
}

/* A cursor outlives a savepoint that was set after it, and so what a function has written there. */
static bool may_outlive_rollback(const EState *query)
{
    return IsSubTransaction() && GetCurrentCommandId(false) != query->es_snapshot->curcid;
}

bool keep_is_safe_in_query(const EState *query, Datum datum)
{
    const char *raw = DatumGetPointer(datum);
    varatt_external pointer;

    if (!VARATT_IS_EXTERNAL_ONDISK(raw))
        return !VARATT_IS_EXTERNAL(raw);
    VARATT_EXTERNAL_GET_POINTER(pointer, raw);
    return query != NULL && query_has_open(query, pointer.va_toastrelid) &&
           !may_outlive_rollback(query);
}

bool keep_is_safe(FunctionCallInfo fcinfo, Datum datum)
{
    return keep_is_safe_in_query(
        VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(datum)) ? calling_query(fcinfo) : NULL, datum);
}

Datum keep_fetch(FunctionCallInfo fcinfo, Datum datum)
{
    return keep_is_safe(fcinfo, datum)
               ? datum
               : PointerGetDatum(detoast_external_attr((struct varlena *)DatumGetPointer(datum)));
}

Datum keep_copy(FunctionCallInfo fcinfo, Datum datum, MemoryContext context)
{
    char *value = DatumGetPointer(keep_fetch(fcinfo, datum));
    void *copy = MemoryContextAlloc(context, VARSIZE_ANY(value));

    copy_interruptibly(copy, value, VARSIZE_ANY(value));
    if (value != DatumGetPointer(datum))
        pfree(value);
    return PointerGetDatum(copy);
}
