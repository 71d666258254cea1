/* The SQL functions of bsi that are not aggregates. */
#include "bitmap/call.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "libpq/pqformat.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "base/input.h"
#include "base/keep.h"
#include "bsi/io.h"
#include "bsi/merge.h"
#include "bsi/query.h"

#define BSI_ARGUMENT(name)                                                                         \
    Bsi name;                                                                                      \
    bsi_open(&(name), PG_GETARG_DATUM(0), fcinfo->flinfo, 0)

/* Opens the last argument of the overloads that have one there. */
static Bitmap *audience_argument(FunctionCallInfo fcinfo, int argument, Bitmap *audience)
{
    if (PG_NARGS() <= argument)
        return NULL;
    bitmap_open_argument(audience, fcinfo, argument);
    return audience;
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
    int length = message->len - message->cursor;

    PG_RETURN_POINTER(bsi_import(pq_getmsgbytes(message, length), length));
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

/* The body of bsi_add and bsi_set. */
static Datum merge_arguments(FunctionCallInfo fcinfo, BsiCarryHandler handler)
{
    Bsi maps[2];

    for (int i = 0; i < 2; i++)
        bsi_open(&maps[i], PG_GETARG_DATUM(i), fcinfo->flinfo, i);
    PG_RETURN_POINTER(bsi_merge(maps, 2, handler, NULL));
}

PGBLOOM_FUNCTION(bsi_add)
{
    return merge_arguments(fcinfo, bsi_refuse_carry);
}

PGBLOOM_FUNCTION(bsi_set)
{
    return merge_arguments(fcinfo, NULL);
}

PGBLOOM_FUNCTION(bsi_remove)
{
    BSI_ARGUMENT(map);
    BITMAP_ARGUMENT(ids, 1);

    PG_RETURN_POINTER(bsi_remove(&map, &ids));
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

/* The body of bsi_min and bsi_max. */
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

/* The body of bsi_top and bsi_bottom. */
static Datum best(FunctionCallInfo fcinfo, bool greatest)
{
    if (PG_GETARG_INT64(1) < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("k must not be negative"));

    BSI_ARGUMENT(map);
    Bitmap audience;

    PG_RETURN_POINTER(
        bsi_best(&map, PG_GETARG_INT64(1), audience_argument(fcinfo, 2, &audience), greatest));
}

PGBLOOM_FUNCTION(bsi_top)
{
    return best(fcinfo, true);
}

PGBLOOM_FUNCTION(bsi_bottom)
{
    return best(fcinfo, false);
}

/* What bsi_each keeps between its calls. */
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
