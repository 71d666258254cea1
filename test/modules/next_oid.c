/* Winds the OID counter back, as four billion OIDs would, so that a TOAST value id is reused. */
#include "postgres.h"

#include "access/transam.h"
#include "fmgr.h"

#if PG_VERSION_NUM < 170000
#define TransamVariables ShmemVariableCache
#endif

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(set_next_oid);
Datum set_next_oid(PG_FUNCTION_ARGS)
{
    TransamVariables->nextOid = PG_GETARG_OID(0);
    TransamVariables->oidCount = 0;
    PG_RETURN_VOID();
}
