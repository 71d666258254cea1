#include "base/input.h"

#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"

/* No subtransaction is needed to recover, since a parser holds no locks, pins or other resources.
 */
static Datum call_softly(PGFunction parse, FunctionCallInfo fcinfo)
{
    MemoryContext caller = CurrentMemoryContext;
    volatile Datum result = 0;

    PG_TRY();
    {
        result = parse(fcinfo);
    }
    PG_CATCH();
    {
        if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
            PG_RE_THROW();
        MemoryContextSwitchTo(caller);

        ErrorData *error = CopyErrorData();

        FlushErrorState();
        errsave(fcinfo->context, errcode(error->sqlerrcode), errmsg_internal("%s", error->message),
                error->detail ? errdetail_internal("%s", error->detail) : 0,
                error->hint ? errhint("%s", error->hint) : 0);
    }
    PG_END_TRY();
    return result;
}
#endif

Datum input_call(PGFunction parse, FunctionCallInfo fcinfo)
{
#if PG_VERSION_NUM >= 160000
    if (fcinfo->context != NULL && IsA(fcinfo->context, ErrorSaveContext))
        return call_softly(parse, fcinfo);
#endif
    return parse(fcinfo);
}
