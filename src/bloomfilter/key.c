#include "bloomfilter/key.h"

#include <math.h>
#include <sys/socket.h>

#include "catalog/pg_collation_d.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/inet.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/typcache.h"
#include "utils/uuid.h"

#define KIND_BITS 4
#define KIND_MASK 15
#define CANONICAL_NAN UINT64CONST(0x7ff8000000000000)

static const char *const kind_names[] = {[BLOOM_KEY_INTEGER] = "integer",
                                         [BLOOM_KEY_TEXT] = "text",
                                         [BLOOM_KEY_BYTEA] = "bytea",
                                         [BLOOM_KEY_UUID] = "uuid",
                                         [BLOOM_KEY_NUMERIC] = "numeric",
                                         [BLOOM_KEY_FLOAT] = "float",
                                         [BLOOM_KEY_DATE] = "date",
                                         [BLOOM_KEY_TIMESTAMP] = "timestamp",
                                         [BLOOM_KEY_TIMESTAMPTZ] = "timestamptz",
                                         [BLOOM_KEY_INET] = "inet"};

static BloomKeyKind kind_of_type(Oid type)
{
    switch (type) {
    case INT2OID:
    case INT4OID:
    case INT8OID:
        return BLOOM_KEY_INTEGER;
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
    case NAMEOID:
    case UNKNOWNOID: /* a literal in ROW(...) */
        return BLOOM_KEY_TEXT;
    case BYTEAOID:
        return BLOOM_KEY_BYTEA;
    case UUIDOID:
        return BLOOM_KEY_UUID;
    case NUMERICOID:
        return BLOOM_KEY_NUMERIC;
    case FLOAT4OID:
    case FLOAT8OID:
        return BLOOM_KEY_FLOAT;
    case DATEOID:
        return BLOOM_KEY_DATE;
    case TIMESTAMPOID:
        return BLOOM_KEY_TIMESTAMP;
    case TIMESTAMPTZOID:
        return BLOOM_KEY_TIMESTAMPTZ;
    case INETOID:
    case CIDROID:
        return BLOOM_KEY_INET;
    case RECORDOID:
        return BLOOM_KEY_ROW;
    default:
        return BLOOM_KEY_NONE;
    }
}

static void refuse_type(Oid type)
{
    char category;
    bool preferred;

    get_type_category_preferred(type, &category, &preferred);
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("type %s cannot be the key of a Bloom filter", format_type_be(type)),
            category == TYPCATEGORY_STRING
                ? errhint("A filter matches text byte by byte. Use lower(key::text), or another "
                          "normal form, both to build it and to probe it.")
            : category == TYPCATEGORY_ARRAY
                ? errhint("Use bloom_add_all(filter, keys), filter @> ANY (keys) or "
                          "filter @> ALL (keys).")
                : errhint("Cast the key to bigint, text, bytea, uuid, numeric, float8, date, "
                          "timestamp, timestamptz or inet."));
}

Oid bloom_key_type(Oid type, Oid collation)
{
    if (!OidIsValid(type))
        elog(ERROR, "could not determine the type of a Bloom filter's key");
    if (kind_of_type(type) == BLOOM_KEY_NONE)
        type = type_is_rowtype(type) ? RECORDOID : getBaseType(type);
    if (kind_of_type(type) == BLOOM_KEY_NONE)
        refuse_type(type);
    if (OidIsValid(collation) && collation != DEFAULT_COLLATION_OID &&
        !get_collation_isdeterministic(collation))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("nondeterministic collations are not supported for Bloom filter keys"),
                errhint("A filter matches text byte by byte. Use lower(key COLLATE \"default\"), "
                        "or another normal form, both to build it and to probe it."));
    return type;
}

/* Hashes bytes and frees them if they are a copy of `original`. */
static uint64 hash_and_free(const char *bytes, Size length, const char *original)
{
    uint64 hash = XXH64(bytes, length, 0);

    if (bytes != original)
        pfree((void *)bytes);
    return hash;
}

static uint64 hash_as_utf8(const char *text, Size length)
{
    int encoding = GetDatabaseEncoding();

    /* SQL_ASCII says nothing of its bytes, and a dump carries them over as they are. */
    if (encoding != PG_UTF8 && encoding != PG_SQL_ASCII)
        for (Size i = 0; i < length; i++)
            if (IS_HIGHBIT_SET(text[i])) {
                const char *utf8 = pg_server_to_any(text, (int)length, PG_UTF8);

                return hash_and_free(utf8, strlen(utf8), text);
            }
    return XXH64(text, length, 0);
}

/* char(n) compares equal to varchar whatever spaces either ends in, so keys are trimmed. */
static uint64 hash_string(Oid type, Datum value, bool trim)
{
    struct varlena *detoasted = NULL;
    const char *bytes = DatumGetPointer(value);
    Size length;

    if (type == NAMEOID || type == UNKNOWNOID)
        length = strlen(bytes);
    else {
        if (unlikely(VARATT_IS_COMPRESSED(bytes) || VARATT_IS_EXTERNAL(bytes))) {
            detoasted = PG_DETOAST_DATUM_PACKED(value);
            bytes = (const char *)detoasted;
        }
        length = VARSIZE_ANY_EXHDR(bytes);
        bytes = VARDATA_ANY(bytes);
    }
    while (trim && length > 0 && bytes[length - 1] == ' ')
        length--;

    uint64 hash = type == BYTEAOID ? XXH64(bytes, length, 0) : hash_as_utf8(bytes, length);

    if (detoasted != NULL)
        pfree(detoasted);
    return hash;
}

static uint64 hash_numeric_value(Datum value)
{
    Numeric number = DatumGetNumeric(value);
    const char *digits = numeric_normalize(number);

    if ((Pointer)number != DatumGetPointer(value))
        pfree(number);
    return hash_and_free(digits, strlen(digits), NULL);
}

static uint64 hash_float(double value)
{
    uint64 bits = 0;

    if (isnan(value))
        bits = CANONICAL_NAN;
    else if (value != 0)
        memcpy(&bits, &value, sizeof(bits));
    return bloom_hash_word(bits);
}

static uint64 hash_address(inet *address)
{
    uint8 bytes[2 + sizeof(((inet_struct *)NULL)->ipaddr)];

    bytes[0] = ip_family(address) == PGSQL_AF_INET ? 4 : 6;
    bytes[1] = ip_bits(address);
    memcpy(bytes + 2, ip_addr(address), ip_addrsize(address));
    return XXH64(bytes, 2 + ip_addrsize(address), 0);
}

static int64 integer_value(Oid type, Datum value)
{
    return type == INT2OID   ? DatumGetInt16(value)
           : type == INT4OID ? DatumGetInt32(value)
                             : DatumGetInt64(value);
}

static inline uint64 hash_scalar(BloomKeyKind kind, Oid type, Datum value)
{
    switch (kind) {
    case BLOOM_KEY_INTEGER:
        return bloom_hash_word(integer_value(type, value));
    case BLOOM_KEY_TEXT:
    case BLOOM_KEY_BYTEA:
        return hash_string(type, value, kind == BLOOM_KEY_TEXT);
    case BLOOM_KEY_UUID:
        return XXH64(DatumGetUUIDP(value)->data, UUID_LEN, 0);
    case BLOOM_KEY_NUMERIC:
        return hash_numeric_value(value);
    case BLOOM_KEY_FLOAT:
        return hash_float(type == FLOAT4OID ? DatumGetFloat4(value) : DatumGetFloat8(value));
    case BLOOM_KEY_DATE:
        return bloom_hash_word((int64)DatumGetDateADT(value));
    case BLOOM_KEY_INET:
        return hash_address(DatumGetInetPP(value));
    default: /* both kinds of timestamp */
        return bloom_hash_word(DatumGetInt64(value));
    }
}

void bloom_key_add_field(BloomRowType *shape, Oid type, Oid collation)
{
    if (shape->width == BLOOM_MAX_FIELDS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a Bloom filter's key can have at most %d fields", BLOOM_MAX_FIELDS),
                errhint("Leave some fields out: a filter on the others misses no row."));
    type = bloom_key_type(type, collation);
    if (type == RECORDOID)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a Bloom filter's key cannot have a row inside a row"),
                errhint("List all the fields in one ROW(...)."));
    shape->types[shape->width++] = type;
    shape->field_kinds |= kind_of_type(type) << (KIND_BITS * shape->width);
}

BloomKeyKind bloom_key_kind_of_type(Oid type)
{
    if (type == RECORDOID)
        ereport(ERROR, errcode(ERRCODE_INDETERMINATE_DATATYPE),
                errmsg("type record does not say which fields a key has"),
                errhint("Name a composite type, made with CREATE TYPE ... AS (...)."));

    BloomKeyKind kind = kind_of_type(bloom_key_type(type, get_typcollation(type)));

    if (kind != BLOOM_KEY_ROW)
        return kind;

    TupleDesc columns = lookup_rowtype_tupdesc_domain(type, -1, false);
    BloomRowType shape = {0};

    for (int i = 0; i < columns->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(columns, i);

        if (!column->attisdropped)
            bloom_key_add_field(&shape, column->atttypid, column->attcollation);
    }
    ReleaseTupleDesc(columns);
    return BLOOM_KEY_ROW | shape.field_kinds;
}

BloomKey bloom_key_from_fields(const BloomRowType *shape, const Datum *values, const bool *nulls)
{
    uint64 hashes[BLOOM_MAX_FIELDS];

    for (int i = 0; i < shape->width; i++)
        hashes[i] = nulls[i] ? 0 : bloom_key_from_datum(shape->types[i], values[i]).hash;
    return (BloomKey){BLOOM_KEY_ROW | shape->field_kinds,
                      XXH64(hashes, shape->width * sizeof(uint64), 0)};
}

static pg_noinline BloomKey key_from_row(Datum value)
{
    HeapTupleHeader row = DatumGetHeapTupleHeader(value);
    HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};
    TupleDesc columns =
        lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));
    BloomRowType shape = {0};
    Datum values[BLOOM_MAX_FIELDS];
    bool nulls[BLOOM_MAX_FIELDS];

    for (int i = 0; i < columns->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(columns, i);
        int field = shape.width;

        if (column->attisdropped)
            continue;
        bloom_key_add_field(&shape, column->atttypid, column->attcollation);
        values[field] = heap_getattr(&tuple, i + 1, columns, &nulls[field]);
    }
    ReleaseTupleDesc(columns);

    BloomKey key = bloom_key_from_fields(&shape, values, nulls);

    if ((Pointer)row != DatumGetPointer(value))
        pfree(row);
    return key;
}

BloomKey bloom_key_from_other(Oid type, Datum value)
{
    if (type == TEXTOID)
        return (BloomKey){BLOOM_KEY_TEXT, hash_string(TEXTOID, value, true)};

    BloomKeyKind kind = kind_of_type(type);

    return kind == BLOOM_KEY_ROW ? key_from_row(value)
                                 : (BloomKey){kind, hash_scalar(kind, type, value)};
}

uint64 bloom_key_parquet_hash(Oid type, Datum value, BloomKey key)
{
    Assert(key.kind == BLOOM_KEY_INTEGER || key.kind == BLOOM_KEY_TEXT);
    if (key.kind == BLOOM_KEY_TEXT)
        return hash_string(type, value, false);

    /* Parquet keeps unsigned 32-bit columns in the same four bytes as signed ones. */
    int64 wide = integer_value(type, value);
    uint32 narrow = (uint32)wide;

    return wide >= PG_INT32_MIN && wide <= PG_UINT32_MAX ? XXH64(&narrow, sizeof(narrow), 0)
                                                         : key.hash;
}

bool bloom_key_kind_is_valid(BloomKeyKind kind)
{
    if ((kind & KIND_MASK) != BLOOM_KEY_ROW)
        return kind < BLOOM_KEY_ROW;
    while ((kind >>= KIND_BITS) != 0)
        if ((kind & KIND_MASK) == BLOOM_KEY_NONE || (kind & KIND_MASK) >= BLOOM_KEY_ROW)
            return false;
    return true;
}

char *bloom_key_kind_name(BloomKeyKind kind)
{
    if (kind < BLOOM_KEY_ROW)
        return pstrdup(kind_names[kind]);

    StringInfoData name;

    initStringInfo(&name);
    appendStringInfoString(&name, "row(");
    while ((kind >>= KIND_BITS) != 0)
        appendStringInfo(&name, "%s%s", kind_names[kind & KIND_MASK], kind > KIND_MASK ? ", " : "");
    appendStringInfoChar(&name, ')');
    return name.data;
}

void bloom_key_kind_mismatch(BloomKeyKind held, BloomKeyKind given)
{
    const char *name = bloom_key_kind_name(held);

    ereport(
        ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
        errmsg("the filter holds %s keys, but this key is %s", name, bloom_key_kind_name(given)),
        held >= BLOOM_KEY_ROW
            ? errhint("Give ROW(...) the same fields in the same order, with casts such as "
                      "$1::bigint where needed.")
            : errhint("Cast the key, as in $1::%s. A key without a type is taken as text.",
                      held == BLOOM_KEY_INTEGER ? "bigint" : name));
}
