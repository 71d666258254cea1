#include "bitmap/text.h"

#include "utils/builtins.h"

#include "base/hex.h"
#include "base/input.h"
#include "bitmap/id_list.h"
#include "bitmap/portable.h"

/* Larger sets print as hex, which is many times shorter and quicker. */
#define MAX_PRINTED_MEMBERS 1000

FlatBitmap *bitmap_parse(const char *text)
{
    const char *start = input_start(text);

    if (*start == '{' || *start == '[')
        return id_list_parse_enclosed(text, start);
    if (!hex_text_has_prefix(text))
        return id_list_parse_bare(text);

    Size length;
    char *bytes = hex_text_to_bytes(text, "bitmap", &length);
    FlatBitmap *set = portable_import(bytes, length, PORTABLE_EITHER);

    pfree(bytes);
    return set;
}

char *bitmap_print(Bitmap *set)
{
    if (set->count > MAX_PRINTED_MEMBERS) {
        bytea *bytes = portable_export(set, PORTABLE_64);
        char *text = hex_text_from_bytes(VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);

        pfree(bytes);
        return text;
    }

    int64 ids[MAX_PRINTED_MEMBERS];
    MemberReader reader;

    member_reader_start(&reader, set, PG_INT64_MIN);

    Size count = member_reader_read(&reader, ids, set->count);
    char *text = palloc(count * (MAXINT8LEN + 1) + 3);
    char *at = text;

    *at++ = '{';
    for (Size i = 0; i < count; i++) {
        if (i > 0)
            *at++ = ',';
        at += pg_lltoa(ids[i], at);
    }
    at[0] = '}';
    at[1] = '\0';
    return text;
}
