/* The SQL functions of tags, samples and splits that are not aggregates. */
#include "bitmap/call.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "audience/random.h"
#include "audience/tags.h"

static int compare_by_bytes(const void *first, const void *second)
{
    const Tag *a = first;
    const Tag *b = second;
    int order = memcmp(a->name, b->name, Min(a->length, b->length));

    return order != 0 ? order : a->length - b->length;
}

PGBLOOM_FUNCTION(bitmap_tags)
{
    text *given = PG_GETARG_TEXT_PP(0);
    TagExpression expression = tags_parse(VARDATA_ANY(given), VARSIZE_ANY_EXHDR(given));
    Tag *tags = expression.tags;
    Datum *names = palloc(expression.tag_count * sizeof(Datum));

    qsort(tags, expression.tag_count, sizeof(Tag), compare_by_bytes);
    for (int i = 0; i < expression.tag_count; i++)
        names[i] = PointerGetDatum(cstring_to_text_with_len(tags[i].name, tags[i].length));
    PG_RETURN_ARRAYTYPE_P(
        construct_array(names, expression.tag_count, TEXTOID, -1, false, TYPALIGN_INT));
}

PGBLOOM_FUNCTION(bitmap_sample)
{
    if (PG_GETARG_INT64(1) < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("n must not be negative"));

    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_POINTER(bitmap_sample(&set, PG_GETARG_INT64(1), PG_GETARG_INT64(2)));
}

PGBLOOM_FUNCTION(bitmap_split)
{
    ArrayType *weights = PG_GETARG_ARRAYTYPE_P(1);
    int count = ArrayGetNItems(ARR_NDIM(weights), ARR_DIMS(weights));

    if (ARR_NDIM(weights) != 1 || array_contains_nulls(weights))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("weights must be a list of one or more numbers, without NULLs"));
    if (count > BITMAP_SPLIT_MAX_PARTS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("cannot split into more than %d parts", BITMAP_SPLIT_MAX_PARTS),
                errhint("Split the parts again, with another seed."));

    BITMAP_ARGUMENT(set, 0);
    FlatBitmap **parts = palloc(count * sizeof(FlatBitmap *));
    Datum *elements = palloc(count * sizeof(Datum));
    Oid bitmap_type = get_element_type(get_func_rettype(fcinfo->flinfo->fn_oid));

    bitmap_split(&set, (const double *)ARR_DATA_PTR(weights), count, PG_GETARG_INT64(2), parts);
    for (int i = 0; i < count; i++)
        elements[i] = PointerGetDatum(parts[i]);
    PG_RETURN_ARRAYTYPE_P(construct_md_array(elements, NULL, 1, &count, ARR_LBOUND(weights),
                                             bitmap_type, -1, false, TYPALIGN_INT));
}
