#include "base/input.h"

#include "mb/pg_wchar.h"

#include "base/compat.h"

#define MAX_QUOTED_BYTES 40

char *input_quote(const char *at, const char *end)
{
    int length = pg_mbcliplen(at, (int)(end - at), MAX_QUOTED_BYTES);

    return psprintf("\"%.*s%s\"", length, at, at + length < end ? "..." : "");
}

char *input_locate(const char *text, const char *at, const char *end)
{
    const char *line_start = text;
    int line = 1;

    for (const char *c = text; c < at; c++)
        if (*c == '\n' || (*c == '\r' && c[1] != '\n')) {
            CHECK_FOR_INTERRUPTS();
            line_start = c + 1;
            line++;
        }

    int character = pg_mbstrlen_with_len(line_start, (int)(at - line_start)) + 1;

    if (strpbrk(text, "\r\n") == NULL)
        return psprintf("%s at character %d", input_quote(at, end), character);
    return psprintf("%s at line %d, character %d", input_quote(at, end), line, character);
}

/* Recovery needs no subtransaction, since a parser holds no locks, pins or other resources. */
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

Datum input_call(PGFunction parse, FunctionCallInfo fcinfo)
{
    return COMPAT_WANTS_SOFT_ERRORS(fcinfo->context) ? call_softly(parse, fcinfo) : parse(fcinfo);
}
