/* One id as text: reading it, and saying what is wrong with something that is not one. */
#ifndef PGBLOOM_ID_TEXT_H
#define PGBLOOM_ID_TEXT_H

#include "base/base.h"

#define ID_TEXT_DIGITS "0123456789"

/* Reads a decimal bigint. Returns its end, or NULL if there is none or it is out of range. */
static inline const char *id_text_read(const char *at, int64 *id)
{
    bool negative = *at == '-';
    const char *digits = at + (negative || *at == '+');
    uint64 value = 0;

    for (at = digits; *at >= '0' && *at <= '9'; at++)
        value = 10 * value + (*at - '0');
    if (at == digits || (at - digits > 19 && at - digits - strspn(digits, "0") > 19) ||
        value > (uint64)PG_INT64_MAX + negative)
        return NULL;
    *id = (int64)(negative ? -value : value);
    return at;
}

/* Steps over the ".0" of 7.0, but not the ".000" of 7.000, which may mean seven thousand. */
static inline const char *id_text_skip_zero_fraction(const char *at)
{
    Size zeros = *at == '.' ? strspn(at + 1, "0") : 0;

    return zeros == 0 || zeros == 3 ? at : at + 1 + zeros;
}

/* Whether the text starts like a number with thousands separators: 1,234 or 1.234 or 1 234. */
extern bool id_text_is_grouped(const char *at);

/* Raises invalid_text_representation for type bitmap. */
extern _Noreturn void id_text_syntax_error(const char *detail, const char *hint);

/*
 * Raises the error for an item that is not an id. `where` quotes it and gives its place, and `hint`
 * serves unless the item has a more particular fault.
 */
extern _Noreturn void id_text_refuse(const char *item, const char *where, const char *hint);

#endif
