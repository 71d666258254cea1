/*
 * Lists in braces or brackets. This must accept what array_in does for a bigint[] of one dimension.
 * It does not call array_in, which is slower and quotes its whole input in errors.
 */
#include "bitmap/id_list.h"

#include "lib/stringinfo.h"

#include "base/compat.h"
#include "base/input.h"
#include "bitmap/accumulator.h"
#include "bitmap/id_text.h"

#define LIST_HINT "Write integers with commas between them, as in {1,2,3}."
#define CASTS_HINT                                                                                 \
    "For a range, write '[1,10]'::int8range::bitmap. For JSON, write '[1,10]'::jsonb::bitmap."

/* Adds an item that has escapes, is NULL or is otherwise not plain. Returns where it ends. */
static pg_noinline const char *add_unusual_item(BitmapAccumulator *ids, const char *text,
                                                const char *start, char closer)
{
    bool quoted = *start == '"';
    const char *at = start + quoted;
    StringInfoData item;
    int64 id;

    if (pg_strncasecmp(start, "NULL", 4) == 0)
        return start + 4;
    if (*start == '{' || *start == '[')
        id_text_syntax_error(psprintf("The list has a second dimension, from %s.",
                                      input_locate(text, start, start + 1)),
                             LIST_HINT);
    initStringInfo(&item);
    for (; *at != '\0' && (quoted ? *at != '"' : *at != ',' && *at != closer); at++) {
        CHECK_FOR_INTERRUPTS();
        at += at[0] == '\\' && at[1] != '\0';
        appendStringInfoCharMacro(&item, *at);
    }
    if (!compat_read_bigint(item.data, &id))
        id_text_refuse(item.data, input_locate(text, start + quoted, at),
                       *at == '\0' && closer == ']' ? CASTS_HINT : LIST_HINT);
    bitmap_accumulator_add_id(ids, id);
    pfree(item.data);
    return at + (*at == '"');
}

/* Steps over bounds such as the [0:1]= of [0:1]={5,6}, if any, and stores their number of items. */
static const char *skip_bounds(const char *start, int64 *items)
{
    int64 lower = 1;
    int64 upper;
    const char *at = *start == '[' ? id_text_read(start + 1, &upper) : NULL;

    if (at != NULL && *at == ':') {
        lower = upper;
        at = id_text_read(at + 1, &upper);
    }
    if (at == NULL || *at != ']' || *(at = input_skip_space(at + 1)) != '=' ||
        *(at = input_skip_space(at + 1)) != '{' || lower < PG_INT32_MIN || upper > PG_INT32_MAX ||
        upper < lower)
        return start;
    *items = upper - lower + 1;
    return at;
}

/* Raises the error for the text at `at`, which is not what was expected. */
static _Noreturn void refuse(const char *text, const char *at, const char *expected)
{
    id_text_syntax_error(
        psprintf("Expected %s, but found %s.", expected,
                 *at == '\0' ? "the end of the text" : input_locate(text, at, at + strlen(at))),
        LIST_HINT);
}

FlatBitmap *id_list_parse_enclosed(const char *text, const char *start)
{
    int64 declared_items = -1;
    const char *at = skip_bounds(start, &declared_items);
    char closer = *at == '{' ? '}' : ']';
    int64 items = 0;
    int64 plain_items = 0;
    BitmapAccumulator ids;

    bitmap_accumulator_init(&ids, BITMAP_OR, CurrentMemoryContext);
    if (*input_skip_space(at + 1) == closer)
        at = input_skip_space(at + 1);
    for (; *at != closer; items++) {
        const char *item = input_skip_space(at + 1);
        bool quoted = *item == '"';
        int64 id;

        CHECK_FOR_INTERRUPTS();
        at = id_text_read(item + quoted, &id);
        if (at != NULL && (!quoted || *at++ == '"') &&
            (*(at = input_skip_space(at)) == ',' || *at == closer)) {
            bitmap_accumulator_add_id(&ids, id);
            plain_items += !quoted;
        } else if (*(at = input_skip_space(add_unusual_item(&ids, text, item, closer))) != ',' &&
                   *at != closer)
            refuse(text, at, psprintf("\",\" or \"%c\"", closer));
    }
    if (*input_skip_space(at + 1) != '\0')
        refuse(text, input_skip_space(at + 1), "nothing after the list");
    if (declared_items >= 0 && items != declared_items)
        id_text_syntax_error("The list does not have as many items as its bounds say.", LIST_HINT);
    if (closer == ']' && items == 2 && plain_items == 2)
        id_text_syntax_error("Two numbers in brackets may be a range, or a JSON array of two ids.",
                             CASTS_HINT);
    return bitmap_accumulator_finish(&ids);
}
