/*
 * What the text input of every type shares: white space, the way that an error points at its
 * cause, and errors that pg_input_is_valid and COPY's ON_ERROR can catch.
 */
#ifndef PGBLOOM_INPUT_H
#define PGBLOOM_INPUT_H

#include "base/base.h"

#include "parser/scansup.h"

/* White space is what an array literal allows; before version 17 the scanner's lacks \v. */
static inline const char *input_skip_space(const char *at)
{
    for (; unlikely((uint8)*at <= ' ') && (scanner_isspace(*at) || *at == '\v'); at++)
        CHECK_FOR_INTERRUPTS();
    return at;
}

#define INPUT_BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* The start of a value, after the byte-order mark and white space that a file may give it. */
static inline const char *input_start(const char *text)
{
    return input_skip_space(strncmp(text, INPUT_BYTE_ORDER_MARK, 3) == 0 ? text + 3 : text);
}

/* For a message: the text from `at` to `end` in quotes, cut short if it is long. */
extern char *input_quote(const char *at, const char *end);

/* The same with its place in `text`, as in: "x" at line 3, character 1 */
extern char *input_locate(const char *text, const char *at, const char *end);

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
