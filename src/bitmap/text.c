#include "bitmap/text.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "base/hex.h"
#include "base/input.h"
#include "bitmap/accumulator.h"
#include "bitmap/arrays.h"
#include "bitmap/portable.h"

/* Larger sets print as hex, which is many times shorter and quicker. */
#define MAX_PRINTED_MEMBERS 1000

/* Reads a decimal bigint, perhaps in quotes. Returns its end, or NULL if there is no such thing. */
static inline const char *read_plain_number(const char *at, int64 *id)
{
    bool quoted = *at == '"';
    bool negative = at[quoted] == '-';
    const char *digits = at + quoted + (negative || at[quoted] == '+');
    uint64 value = 0;

    for (at = digits; *at >= '0' && *at <= '9'; at++)
        value = 10 * value + (*at - '0');
    if (at == digits || at - digits > 19 || value > (uint64)PG_INT64_MAX + negative ||
        (quoted && *at++ != '"'))
        return NULL;
    *id = (int64)(negative ? -value : value);
    return at;
}

/* The fast way, for a list of plain numbers up to `closer`. Returns NULL for anything else. */
static FlatBitmap *parse_plain_list(const char *at, char closer)
{
    BitmapAccumulator ids;
    int64 id;

    bitmap_accumulator_init(&ids, BITMAP_OR, CurrentMemoryContext);
    for (at = skip_space(at); *at != closer; at = skip_space(at + 1)) {
        const char *end = read_plain_number(at, &id);

        CHECK_FOR_INTERRUPTS();
        if (end != NULL)
            bitmap_accumulator_add_id(&ids, id);
        else if (closer != '\0' && pg_strncasecmp(at, "NULL", 4) == 0)
            end = at + 4;
        else
            return NULL;
        at = end;
        if (*(at = skip_space(at)) == closer)
            break;
        if (*at != ',' || *skip_space(at + 1) == closer)
            return NULL;
    }
    if (closer != '\0' && *skip_space(at + 1) != '\0')
        return NULL;
    return bitmap_accumulator_finish(&ids);
}

static pg_noinline void refuse(const char *detail)
{
    ereport(
        ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
        errmsg("invalid input syntax for type bitmap"), errdetail_internal("%s", detail),
        errhint("Write a list such as {1,2,3}, or \\x and the hex of a portable Roaring bitmap."));
}

static void name_the_type(void *unused)
{
    errcontext("reading a bitmap as a list of bigint");
}

/* Everything else that a bigint[] literal allows, and its error messages, come from the server. */
static ArrayType *parse_array(char *text)
{
    ErrorContextCallback context = {.previous = error_context_stack, .callback = name_the_type};

    error_context_stack = &context;

    ArrayType *array = DatumGetArrayTypeP(OidInputFunctionCall(F_ARRAY_IN, text, INT8OID, -1));

    error_context_stack = context.previous;
    if (ARR_NDIM(array) > 1)
        refuse("The list has more than one dimension.");
    return array;
}

FlatBitmap *bitmap_parse(const char *text)
{
    const char *start = skip_space(text);

    if (*start == '\\' && hex_text_has_prefix(start)) {
        Size length;
        char *bytes = hex_text_to_bytes(start, "bitmap", &length);
        FlatBitmap *set = bitmap_import(bytes, length, PORTABLE_EITHER);

        pfree(bytes);
        return set;
    }
    if (*start == '\0')
        refuse("The text is empty; the empty set is {}.");

    bool bare = *start != '{' && *start != '[';
    FlatBitmap *set = bare ? parse_plain_list(start, '\0')
                           : parse_plain_list(start + 1, *start == '{' ? '}' : ']');

    if (set != NULL)
        return set;

    char *literal = bare ? psprintf("{%s}", start) : pstrdup(start);
    char *last = literal + strlen(literal) - 1;

    while (scanner_isspace(*last))
        last--;
    /* A literal that starts with its bounds, as in [1:2]={5,6}, ends in a brace. */
    if (*literal == '[' && *last != '}') {
        if (*last != ']')
            refuse("A list that starts with [ must end with ]. For a range, use bitmap_range.");
        *literal = '{';
        *last = '}';
    }

    ArrayType *array = parse_array(literal);

    /* A program that sends the word "null" for a missing set must not get an empty one. */
    if (bare && array_contains_nulls(array))
        refuse("NULL is allowed only in a list in braces or brackets.");
    return bitmap_from_array(array);
}

char *bitmap_print(Bitmap *set)
{
    if (set->count > MAX_PRINTED_MEMBERS) {
        bytea *bytes = bitmap_export(set, PORTABLE_64);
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
