/*
 * Stands in for an extension that carries its own CRoaring, as pg_roaringbitmap does. It exports
 * every function of that library, container-level ones included, and each raises an error.
 */
#include "postgres.h"

#include <dlfcn.h>

#include "fmgr.h"

PG_MODULE_MAGIC;

#define CLASH(name)                                                                                \
    PGDLLEXPORT void name(void);                                                                   \
    void name(void)                                                                                \
    {                                                                                              \
        elog(ERROR, "the clashing module's %s was called", #name);                                 \
    }
#include "clash_names.h"
#undef CLASH

/* Calls a function by name, bound as a module's own call to it would be. */
PG_FUNCTION_INFO_V1(clash_call);
Datum clash_call(PG_FUNCTION_ARGS)
{
    void (*function)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, PG_GETARG_CSTRING(0));

    if (function == NULL)
        elog(ERROR, "no module exports %s", PG_GETARG_CSTRING(0));
    function();
    PG_RETURN_VOID();
}
