/* The SQL functions of this folder that are not aggregates. */
#include "bitmap/call.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "audience/bsi_io.h"
#include "audience/measure.h"
#include "audience/random.h"
#include "audience/tags.h"
#include "base/input.h"
#include "base/keep.h"

#define BSI_ARGUMENT(name)                                                                         \
    Bsi name;                                                                                      \
    bsi_open(&(name), PG_GETARG_DATUM(0), fcinfo->flinfo, 0)

static int64 count_argument(FunctionCallInfo fcinfo, int argument, const char *name)
{
    if (PG_GETARG_INT64(argument) < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must not be negative", name));
    return PG_GETARG_INT64(argument);
}

/* Opens the last argument of the overloads that have one there. */
static Bitmap *audience_argument(FunctionCallInfo fcinfo, int argument, Bitmap *audience)
{
    if (PG_NARGS() <= argument)
        return NULL;
    bitmap_open_argument(audience, fcinfo, argument);
    return audience;
}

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
    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_POINTER(bitmap_sample(&set, count_argument(fcinfo, 1, "n"), PG_GETARG_INT64(2)));
}

PGBLOOM_FUNCTION(bitmap_split)
{
    ArrayType *weights = PG_GETARG_ARRAYTYPE_P(1);
    int count = ArrayGetNItems(ARR_NDIM(weights), ARR_DIMS(weights));

    if (ARR_NDIM(weights) != 1 || array_contains_nulls(weights))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("weights must be a list of one or more numbers, without NULLs"));
    if (count > SPLIT_MAX_PARTS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("cannot split into more than %d parts", SPLIT_MAX_PARTS),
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

PGBLOOM_INPUT_FUNCTION(bsi_in)
{
    PG_RETURN_POINTER(bsi_parse(PG_GETARG_CSTRING(0)));
}

/* Output reads each value once, so it goes around the cache. */
PGBLOOM_FUNCTION(bsi_out)
{
    Bsi map;

    bsi_open(&map, PG_GETARG_DATUM(0), NULL, 0);
    PG_RETURN_CSTRING(bsi_print(&map));
}

PGBLOOM_FUNCTION(bsi_recv)
{
    StringInfo message = (StringInfo)PG_GETARG_POINTER(0);
    FlatBsi *map = bsi_import(message->data + message->cursor, message->len - message->cursor);

    message->cursor = message->len;
    PG_RETURN_POINTER(map);
}

PGBLOOM_FUNCTION(bsi_send)
{
    BSI_ARGUMENT(map);

    PG_RETURN_BYTEA_P(bsi_export(&map));
}

PGBLOOM_FUNCTION(bsi_from_bytea)
{
    bytea *bytes = PG_GETARG_BYTEA_PP(0);

    PG_RETURN_POINTER(bsi_import(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)));
}

PGBLOOM_FUNCTION(bsi_get)
{
    BSI_ARGUMENT(map);
    int64 value = 0;

    fcinfo->isnull = !bsi_get(&map, PG_GETARG_INT64(1), &value);
    PG_RETURN_INT64(value);
}

PGBLOOM_FUNCTION(bsi_ids)
{
    BSI_ARGUMENT(map);

    PG_RETURN_POINTER(bitmap_copy(bsi_ids(&map)));
}

PGBLOOM_FUNCTION(bsi_between)
{
    if (PG_ARGISNULL(0) || (PG_NARGS() > 3 && PG_ARGISNULL(3)))
        PG_RETURN_NULL();

    BSI_ARGUMENT(map);
    Bitmap audience;

    PG_RETURN_POINTER(bsi_between(&map, PG_ARGISNULL(1) ? PG_INT64_MIN : PG_GETARG_INT64(1),
                                  PG_ARGISNULL(2) ? PG_INT64_MAX : PG_GETARG_INT64(2),
                                  audience_argument(fcinfo, 3, &audience)));
}

/* The size limit keeps a sum far below 2^125, so its high part fits. */
static Datum sum_to_numeric(int128 sum)
{
    const int64 unit = INT64CONST(1) << 62;
    Datum high =
        DirectFunctionCall2(numeric_mul, NumericGetDatum(int64_to_numeric((int64)(sum / unit))),
                            NumericGetDatum(int64_to_numeric(unit)));

    return DirectFunctionCall2(numeric_add, high,
                               NumericGetDatum(int64_to_numeric((int64)(sum % unit))));
}

PGBLOOM_FUNCTION(bsi_sum)
{
    BSI_ARGUMENT(map);
    Bitmap audience;

    return sum_to_numeric(bsi_sum(&map, audience_argument(fcinfo, 1, &audience)));
}

static Datum extreme(FunctionCallInfo fcinfo, bool greatest)
{
    BSI_ARGUMENT(map);
    Bitmap audience;
    int64 value;

    fcinfo->isnull = !bsi_extreme(&map, audience_argument(fcinfo, 1, &audience), greatest, &value);
    PG_RETURN_INT64(value);
}

PGBLOOM_FUNCTION(bsi_min)
{
    return extreme(fcinfo, false);
}

PGBLOOM_FUNCTION(bsi_max)
{
    return extreme(fcinfo, true);
}

PGBLOOM_FUNCTION(bsi_top)
{
    BSI_ARGUMENT(map);
    Bitmap audience;

    PG_RETURN_POINTER(
        bsi_top(&map, count_argument(fcinfo, 1, "k"), audience_argument(fcinfo, 2, &audience)));
}

typedef struct Listing {
    Bsi map;
    BsiReader reader;
    int at;
} Listing;

PGBLOOM_FUNCTION(bsi_each)
{
    if (SRF_IS_FIRSTCALL()) {
        FuncCallContext *first = SRF_FIRSTCALL_INIT();
        MemoryContext caller = MemoryContextSwitchTo(first->multi_call_memory_ctx);
        Listing *listing = first->user_fctx = palloc(sizeof(Listing));

        get_call_result_type(fcinfo, NULL, &first->tuple_desc);
        BlessTupleDesc(first->tuple_desc);
        bsi_open(&listing->map, keep_fetch(fcinfo, PG_GETARG_DATUM(0)), NULL, 0);
        bsi_reader_start(&listing->reader, &listing->map);
        listing->at = 0;
        MemoryContextSwitchTo(caller);
    }

    FuncCallContext *call = SRF_PERCALL_SETUP();
    Listing *listing = call->user_fctx;

    if (!bsi_reader_has(&listing->reader, &listing->at))
        SRF_RETURN_DONE(call);

    Datum columns[] = {Int64GetDatum(listing->reader.ids[listing->at]),
                       Int64GetDatum(listing->reader.values[listing->at])};
    bool nulls[] = {false, false};

    listing->at++;
    SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, columns, nulls)));
}
