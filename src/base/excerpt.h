/* Quoting the user's text in an error, which must stay short however long the input is. */
#ifndef PGBLOOM_EXCERPT_H
#define PGBLOOM_EXCERPT_H

#include "base/base.h"

#include "mb/pg_wchar.h"

#define EXCERPT_MAX_BYTES 64

/* A palloc'd copy of `length` bytes or, if those are many, of the first characters and "...". */
static inline char *excerpt_of(const char *text, Size length)
{
    int kept = pg_mbcliplen(text, (int)length, EXCERPT_MAX_BYTES);

    return psprintf("%.*s%s", kept, text, kept < length ? "..." : "");
}

/* The item at `at`: up to the next of the delimiters, or that alone if it comes first. */
static inline char *excerpt_item(const char *at, const char *delimiters)
{
    Size length = strcspn(at, delimiters);

    return excerpt_of(at, length > 0 ? length : *at != '\0');
}

/* The number of the character at `at`, from 1. */
static inline int excerpt_position(const char *text, const char *at)
{
    return pg_mbstrlen_with_len(text, (int)(at - text)) + 1;
}

#endif
