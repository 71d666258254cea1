/* Text, binary and bytea input and output of both filter types, and the Parquet import. */
#include "base/base.h"

#include "libpq/pqformat.h"
#include "utils/builtins.h"

#include "base/hex.h"
#include "base/input.h"
#include "bloomfilter/datum.h"
#include "bloomfilter/parquet.h"

static Datum from_text(FunctionCallInfo fcinfo, bool counting)
{
    Size length;
    char *bytes = hex_text_to_bytes(PG_GETARG_CSTRING(0), bloom_type_name(counting), &length);
    struct varlena *value = bloom_parse(bytes, length, counting);

    pfree(bytes);
    PG_RETURN_POINTER(value);
}

static Datum from_message(FunctionCallInfo fcinfo, bool counting)
{
    StringInfo message = (StringInfo)PG_GETARG_POINTER(0);
    int length = message->len - message->cursor;

    PG_RETURN_POINTER(bloom_parse(pq_getmsgbytes(message, length), length, counting));
}

static Datum from_bytea(FunctionCallInfo fcinfo, bool counting)
{
    bytea *bytes = PG_GETARG_BYTEA_PP(0);

    PG_RETURN_POINTER(bloom_parse(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), counting));
}

PGBLOOM_INPUT_FUNCTION(bloomfilter_in)
{
    return from_text(fcinfo, false);
}

PGBLOOM_INPUT_FUNCTION(countingbloom_in)
{
    return from_text(fcinfo, true);
}

PGBLOOM_FUNCTION(bloomfilter_recv)
{
    return from_message(fcinfo, false);
}

PGBLOOM_FUNCTION(countingbloom_recv)
{
    return from_message(fcinfo, true);
}

PGBLOOM_FUNCTION(bloomfilter_from_bytea)
{
    return from_bytea(fcinfo, false);
}

PGBLOOM_FUNCTION(countingbloom_from_bytea)
{
    return from_bytea(fcinfo, true);
}

/* The length of a stored value without its length word and digest. */
static Size exported_length(const struct varlena *value)
{
    return VARSIZE(value) - VARHDRSZ -
           (VARSIZE(value) >= STORED_DIGEST_FROM ? STORED_DIGEST_BYTES : 0);
}

PGBLOOM_FUNCTION(bloom_out)
{
    struct varlena *value = PG_GETARG_VARLENA_P(0);
    char *text = hex_text_from_bytes(VARDATA(value), exported_length(value));

    PG_FREE_IF_COPY(value, 0);
    PG_RETURN_CSTRING(text);
}

PGBLOOM_FUNCTION(bloom_send)
{
    bytea *value = PG_GETARG_BYTEA_P_COPY(0);

    SET_VARSIZE(value, VARHDRSZ + exported_length(value));
    PG_RETURN_BYTEA_P(value);
}

PGBLOOM_FUNCTION(bloom_from_parquet)
{
    if (PG_ARGISNULL(1))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("the Parquet column type must not be null"),
                errhint("Use integer, bigint, text, bytea or uuid."));
    return bloom_result(bloom_parse_parquet(PG_ARGISNULL(0) ? NULL : PG_GETARG_BYTEA_PP(0),
                                            text_to_cstring(PG_GETARG_TEXT_PP(1))));
}
