/* Starts the statement timeout from inside a statement, so that a cancel lands where it is caught.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(cancel_after);
Datum cancel_after(PG_FUNCTION_ARGS)
{
    int microseconds = PG_GETARG_INT32(0);

    enable_timeout_at(STATEMENT_TIMEOUT, GetCurrentTimestamp() + microseconds);
    PG_RETURN_VOID();
}
