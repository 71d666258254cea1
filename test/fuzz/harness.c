/*
 * libFuzzer inside a backend. scripts/fuzz links this file with an instrumented build of pgbloom,
 * and calls fuzz() from a single-user server, so that a target is just two SQL functions.
 */
#include "base/base.h"

#include <sanitizer/asan_interface.h>

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8 *, size_t));

/*
 * A memory context gives a chunk of this size a malloc block of its own. So each of pgbloom's
 * allocations asks for at least as much and poisons the rest, and AddressSanitizer sees an overrun
 * of one byte, or a use after pfree or a reset. The linker's --wrap sends the calls here.
 */
#define OWN_BLOCK_BYTES (ALLOCSET_SEPARATE_THRESHOLD + 1)

#define EXACT(name, parameters, arguments)                                                         \
    extern void *__real_##name parameters;                                                         \
    extern void *__wrap_##name parameters;                                                         \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        Size padded = Max(size, OWN_BLOCK_BYTES);                                                  \
        char *chunk = __real_##name arguments;                                                     \
                                                                                                   \
        if (chunk != NULL)                                                                         \
            __asan_poison_memory_region(chunk + size, MAXALIGN(padded) - size);                    \
        return chunk;                                                                              \
    }

EXACT(palloc, (Size size), (padded))
EXACT(palloc0, (Size size), (padded))
EXACT(palloc_extended, (Size size, int flags), (padded, flags))
EXACT(repalloc, (void *old, Size size), (old, padded))
EXACT(repalloc_huge, (void *old, Size size), (old, padded))
EXACT(MemoryContextAlloc, (MemoryContext context, Size size), (context, padded))
EXACT(MemoryContextAllocZero, (MemoryContext context, Size size), (context, padded))
EXACT(MemoryContextAllocHuge, (MemoryContext context, Size size), (context, padded))

static FmgrInfo parser;
static FmgrInfo checker;
static Oid input_type;
static MemoryContext scratch;

static Datum exact_varlena(const void *bytes, Size length)
{
    struct varlena *value = palloc(VARHDRSZ + length);

    SET_VARSIZE(value, VARHDRSZ + length);
    memcpy(VARDATA(value), bytes, length);
    return PointerGetDatum(value);
}

static Datum exact_string(const void *bytes, Size length)
{
    return CStringGetDatum(memcpy(palloc0(length + 1), bytes, length));
}

/* A limit may stop anything. Only a parser may call the input malformed. */
static bool is_expected(int code, bool accepted)
{
    return code == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
           (!accepted && ERRCODE_TO_CATEGORY(code) == ERRCODE_DATA_EXCEPTION);
}

static int try_input(const uint8 *bytes, size_t length)
{
    /* The server lets no such text in. */
    if (input_type != BYTEAOID && !pg_verifymbstr((const char *)bytes, (int)length, true))
        return 0;

    ResourceOwner owner = CurrentResourceOwner;
    volatile bool accepted = false;

    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(scratch);
    PG_TRY();
    {
        Datum input = exact_varlena(bytes, length);
        Datum value =
            FunctionCall1(&parser, input_type == CSTRINGOID ? exact_string(bytes, length) : input);
        struct varlena *flat = PG_DETOAST_DATUM(value);

        accepted = true;
        FunctionCall2(&checker, exact_varlena(VARDATA(flat), VARSIZE(flat) - VARHDRSZ), input);
    }
    PG_CATCH();
    {
        if (!is_expected(geterrcode(), accepted)) {
            EmitErrorReport();
            abort();
        }
        FlushErrorState();
    }
    PG_END_TRY();
    RollbackAndReleaseCurrentSubTransaction();
    CurrentResourceOwner = owner;
    MemoryContextReset(scratch);
    return 0;
}

/* fuzz(parser regprocedure, checker regprocedure, options text[]). It ends the process. */
PGBLOOM_FUNCTION(fuzz)
{
    Oid *types;
    Datum *options;
    int count;

    fmgr_info(PG_GETARG_OID(0), &parser);
    fmgr_info(PG_GETARG_OID(1), &checker);
    get_func_signature(parser.fn_oid, &types, &count);
    input_type = types[0];
    scratch = AllocSetContextCreate(CurrentMemoryContext, "fuzz", ALLOCSET_DEFAULT_SIZES);
    deconstruct_array(PG_GETARG_ARRAYTYPE_P(2), TEXTOID, -1, false, TYPALIGN_INT, &options, NULL,
                      &count);

    int argc = count + 1;
    char **argv = palloc0((argc + 1) * sizeof(char *));

    argv[0] = "fuzz";
    for (int i = 0; i < count; i++)
        argv[i + 1] = TextDatumGetCString(options[i]);

    /* libFuzzer leaves alone a signal that has a handler. */
    signal(SIGALRM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGFPE, SIG_DFL);
    PG_RETURN_INT32(LLVMFuzzerRunDriver(&argc, &argv, try_input));
}
