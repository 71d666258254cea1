/* Type input functions whose errors pg_input_is_valid and COPY's ON_ERROR can catch. */
#ifndef PGBLOOM_INPUT_H
#define PGBLOOM_INPUT_H

#include "base/base.h"

#include "parser/scansup.h"

/* White space is what an array literal allows; before version 17 the scanner's lacks \v. */
static inline const char *skip_space(const char *at)
{
    for (; unlikely((uint8)*at <= ' ') && (scanner_isspace(*at) || *at == '\v'); at++)
        CHECK_FOR_INTERRUPTS();
    return at;
}

/* `parse` raises errors as usual, and may acquire nothing but memory in the current context. */
extern Datum input_call(PGFunction parse, FunctionCallInfo fcinfo);

/* PGBLOOM_FUNCTION for a type's text input. */
#define PGBLOOM_INPUT_FUNCTION(name)                                                               \
    static Datum name##_body(PG_FUNCTION_ARGS);                                                    \
    PGBLOOM_FUNCTION(name)                                                                         \
    {                                                                                              \
        return input_call(name##_body, fcinfo);                                                    \
    }                                                                                              \
    static Datum name##_body(PG_FUNCTION_ARGS)

#endif
