#include "bitmap/id_text.h"

#include "mb/pg_wchar.h"

#define FORMAT_HINT                                                                                \
    "Save the ids as plain digits, such as 1234. In a spreadsheet, use the format 0."

bool id_text_is_grouped(const char *at)
{
    at += *at == '-';

    Size digits = strspn(at, ID_TEXT_DIGITS);
    const char *mark = at + digits;

    return digits >= 1 && digits <= 3 && *mark != '\0' &&
           (strchr(",.' ", *mark) != NULL || IS_HIGHBIT_SET(*mark)) &&
           strspn(mark + pg_mblen(mark), ID_TEXT_DIGITS) == 3;
}

void id_text_syntax_error(const char *detail, const char *hint)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
            errmsg("invalid input syntax for type bitmap"), errdetail_internal("%s", detail),
            errhint("%s", hint));
}

void id_text_refuse(const char *item, const char *where, const char *hint)
{
    const char *digits = item + (*item == '-' || *item == '+');
    const char *after = digits + strspn(digits, ID_TEXT_DIGITS);
    const char *exponent = digits + strspn(digits, ID_TEXT_DIGITS ".,");

    if (after > digits && *after == '\0')
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("bitmap member %s is out of range for type bigint", where));
    if (after > digits && (*exponent == 'e' || *exponent == 'E') && exponent[1] != '\0' &&
        exponent[1 + strspn(exponent + 1, ID_TEXT_DIGITS "+-")] == '\0')
        id_text_syntax_error(
            psprintf("%s is in scientific notation, which may have lost digits.", where),
            "Export the ids again as text. A spreadsheet keeps only 15 digits of a number.");
    if (id_text_is_grouped(item))
        id_text_syntax_error(psprintf("%s has a thousands separator or a decimal point.", where),
                             FORMAT_HINT);
    id_text_syntax_error(psprintf("%s is not an integer.", where),
                         after > digits && *after == '.' ? FORMAT_HINT : hint);
}
