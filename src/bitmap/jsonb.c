/* Casts between bitmaps and JSON arrays. */
#include "bitmap/call.h"

#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "base/input.h"
#include "bitmap/accumulator.h"
#include "bitmap/id_text.h"

/* An element takes up to 20 bytes, and a jsonb array holds 256 MB. */
#define MAX_JSONB_MEMBERS 10000000

#define ARRAY_HINT "Give an array of whole numbers, or of strings that hold them."

/* The id in an element other than null. Its position counts from 0, as that of -> does. */
static int64 element_id(JsonbValue *element, int position)
{
    bool is_number = element->type == jbvNumeric;

    if (!is_number && element->type != jbvString)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("cannot cast jsonb %s at index %d to a bitmap member",
                       JsonbTypeName(element), position),
                errhint(ARRAY_HINT));

    /* Unlike numeric_out, this drops the zeros of 7.000. */
    char *item = is_number ? numeric_normalize(element->val.numeric)
                           : pnstrdup(element->val.string.val, element->val.string.len);
    int64 id = 0;
    const char *end = id_text_read(input_skip_space(item), &id);

    if (end == NULL || *input_skip_space(id_text_skip_zero_fraction(end)) != '\0') {
        char *where = psprintf("%s at index %d", input_quote(item, item + strlen(item)), position);

        if (is_number && end != NULL)
            id_text_syntax_error(psprintf("%s is not an integer.", where), ARRAY_HINT);
        id_text_refuse(item, where, ARRAY_HINT);
    }
    pfree(item);
    return id;
}

PGBLOOM_FUNCTION(bitmap_from_jsonb)
{
    Jsonb *json = PG_GETARG_JSONB_P(0);
    JsonbIterator *iterator = JsonbIteratorInit(&json->root);
    JsonbValue element;
    BitmapAccumulator ids;

    if (!JB_ROOT_IS_ARRAY(json) || JB_ROOT_IS_SCALAR(json))
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("cannot cast jsonb %s to type bitmap",
                   JsonbExtractScalar(&json->root, &element) ? JsonbTypeName(&element) : "object"),
            errhint(ARRAY_HINT));
    bitmap_accumulator_init(&ids, BITMAP_OR, CurrentMemoryContext);
    JsonbIteratorNext(&iterator, &element, true); /* WJB_BEGIN_ARRAY */
    for (int i = 0; JsonbIteratorNext(&iterator, &element, true) == WJB_ELEM; i++) {
        CHECK_FOR_INTERRUPTS();
        if (element.type != jbvNull)
            bitmap_accumulator_add_id(&ids, element_id(&element, i));
    }
    PG_RETURN_POINTER(bitmap_accumulator_finish(&ids));
}

PGBLOOM_FUNCTION(bitmap_to_jsonb)
{
    BITMAP_ARGUMENT(set, 0);

    if (set.count > MAX_JSONB_MEMBERS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("bitmap of more than %d members is too large for jsonb", MAX_JSONB_MEMBERS),
                errhint("Take it a part at a time with bitmap_page."));

    int64 *ids = palloc(set.count * sizeof(int64));
    JsonbValue *elements = palloc(set.count * sizeof(JsonbValue));
    JsonbValue array = {.type = jbvArray,
                        .val.array = {.nElems = (int)set.count, .elems = elements}};
    MemberReader reader;

    member_reader_start(&reader, &set, PG_INT64_MIN);
    member_reader_read(&reader, ids, set.count);
    for (int64 i = 0; i < set.count; i++) {
        CHECK_FOR_INTERRUPTS();
        elements[i] = (JsonbValue){.type = jbvNumeric, .val.numeric = int64_to_numeric(ids[i])};
    }
    PG_RETURN_JSONB_P(JsonbValueToJsonb(&array));
}
