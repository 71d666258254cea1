#include "index/integer.h"

#include "access/genam.h"
#include "common/int.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "index/value.h"

#define MAX_DECIMAL INT64CONST(999999999999999999)
#define FLOAT4_INFINITY 0x7F800000
#define FLOAT8_INFINITY INT64CONST(0x7FF0000000000000)

/* By the operator class's comparison function, so that the order is sure to be the same. */
static const struct {
    Oid function;
    IntegerMapping mapping;
} mappings[] = {
    {F_BTBOOLCMP, {INTEGER_PLAIN, 1, 0, 0, 1}},
    {F_BTINT2CMP, {INTEGER_PLAIN, 2, 0, PG_INT16_MIN, PG_INT16_MAX}},
    {F_BTINT4CMP, {INTEGER_PLAIN, 4, 0, PG_INT32_MIN, PG_INT32_MAX}},
    {F_BTINT8CMP, {INTEGER_PLAIN, 8, 0, PG_INT64_MIN + 1, PG_INT64_MAX}},
    {F_DATE_CMP,
     {INTEGER_PLAIN, 4, 0, DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE,
      DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1}},
    {F_TIME_CMP, {INTEGER_PLAIN, 8, 0, 0, USECS_PER_DAY}},
    {F_TIMESTAMP_CMP, {INTEGER_PLAIN, 8, 0, MIN_TIMESTAMP, END_TIMESTAMP - 1}},
    {F_TIMESTAMPTZ_CMP, {INTEGER_PLAIN, 8, 0, MIN_TIMESTAMP, END_TIMESTAMP - 1}},
    {F_NUMERIC_CMP, {INTEGER_DECIMAL, -1, 0, -MAX_DECIMAL, MAX_DECIMAL}},
    {F_BTFLOAT4CMP, {INTEGER_FLOAT, 4, 0, ~FLOAT4_INFINITY, FLOAT4_INFINITY}},
    {F_BTFLOAT8CMP, {INTEGER_FLOAT, 8, 0, ~FLOAT8_INFINITY, FLOAT8_INFINITY}},
};

/* Must follow numeric_typmod_scale. */
static int declared_scale(Form_pg_attribute attribute)
{
    int32 typmod = attribute->atttypmod;

    getBaseTypeAndTypmod(attribute->atttypid, &typmod);
    if (typmod < (int32)VARHDRSZ)
        return 0;

    int scale = (((typmod - (int32)VARHDRSZ) & 0x7FF) ^ 1024) - 1024;

    return Max(0, Min(scale, INTEGER_MAX_DIGITS));
}

IntegerMapping integer_mapping(Relation index, int column)
{
    Oid function = index_getprocid(index, (AttrNumber)(column + 1), INDEX_COMPARE_PROC);
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(index), column);
    IntegerMapping mapping = {.kind = INTEGER_NONE};

    for (size_t i = 0; i < lengthof(mappings); i++) {
        if (mappings[i].function == function && mappings[i].mapping.length == attribute->attlen)
            mapping = mappings[i].mapping;
    }
    if (mapping.kind == INTEGER_DECIMAL)
        mapping.scale = declared_scale(attribute);
    return mapping;
}

/* A numeric's stored form, which pg_upgrade keeps fixed. Must follow NumericChoice in numeric.c. */
typedef struct NumericParts {
    bool negative;
    int scale;           /* -1 for NaN and the infinities */
    int weight;          /* of the first digit, as a power of 10,000 */
    const int16 *digits; /* in base 10,000 */
    int ndigits;
} NumericParts;

static inline NumericParts numeric_parts(Datum value)
{
    const int16 *words = (const int16 *)VARDATA(DatumGetPointer(value));
    int count = (int)((VARSIZE(DatumGetPointer(value)) - VARHDRSZ) / sizeof(int16));
    uint16 header = words[0];

    if ((header & 0xC000) == 0xC000)
        return (NumericParts){.scale = -1};
    if (header & 0x8000)
        return (NumericParts){(header & 0x2000) != 0, (header & 0x1F80) >> 7,
                              (header & 0x3F) - (header & 0x40), words + 1, count - 1};
    return (NumericParts){(header & 0x4000) != 0, header & 0x3FFF, words[1], words + 2, count - 2};
}

int integer_scale_of(Datum numeric)
{
    return numeric_parts(numeric).scale;
}

static const int16 powers[] = {1, 10, 100, 1000, 10000};

static bool decimal_from_datum(int scale, Datum value, int64 *integer)
{
    NumericParts parts = numeric_parts(value);
    int64 result = 0;

    if (parts.scale != scale)
        return false;
    for (int i = 0, wanted = 4 * (parts.weight + 1) + scale; wanted > 0; i++, wanted -= 4) {
        int digit = i < parts.ndigits ? parts.digits[i] : 0;

        if (pg_mul_s64_overflow(result, powers[Min(wanted, 4)], &result) || result > MAX_DECIMAL)
            return false;
        result += wanted >= 4 ? digit : digit / powers[4 - wanted];
    }
    *integer = parts.negative ? -result : result;
    return true;
}

/* Makes the short form, as make_result does for any number with so few digits. */
static Datum decimal_to_datum(int scale, int64 integer)
{
    enum {
        MAX_DIGITS = 6
    };
    int16 digits[MAX_DIGITS];
    uint64 rest = integer < 0 ? -(uint64)integer : integer;
    int first = MAX_DIGITS;
    int end = MAX_DIGITS;

    if (scale % 4 != 0) {
        digits[--first] = (int16)(rest % powers[scale % 4] * powers[4 - scale % 4]);
        rest /= powers[scale % 4];
    }
    for (; rest != 0; rest /= 10000)
        digits[--first] = (int16)(rest % 10000);
    while (end > first && digits[end - 1] == 0)
        end--;

    int weight = integer == 0 ? 0 : MAX_DIGITS - first - 1 - (scale + 3) / 4;
    Size size = VARHDRSZ + (1 + end - first) * sizeof(int16);
    struct varlena *result = palloc(size);
    uint16 *words = (uint16 *)VARDATA(result);

    SET_VARSIZE(result, size);
    words[0] = 0x8000 | (integer < 0 ? 0x2000 : 0) | scale << 7 | (weight & 0x7F);
    for (int i = first; i < end; i++)
        words[1 + i - first] = digits[i];
    return PointerGetDatum(result);
}

/* Turns a float's sign and magnitude into two's complement, less one below zero, and back. */
static inline int64 flip_negative(int64 bits, int length)
{
    return bits < 0 ? bits ^ (PG_INT64_MAX >> (64 - BITS_PER_BYTE * length)) : bits;
}

bool integer_from_datum(const IntegerMapping *mapping, Datum value, int64 *integer)
{
    Assert(mapping->kind != INTEGER_NONE);
    if (mapping->kind == INTEGER_DECIMAL)
        return decimal_from_datum(mapping->scale, value, integer);

    int spare = 64 - BITS_PER_BYTE * mapping->length;

    *integer = (int64)((uint64)value << spare) >> spare;
    if (mapping->kind == INTEGER_FLOAT)
        *integer = flip_negative(*integer, mapping->length);
    return true;
}

Datum integer_to_datum(const IntegerMapping *mapping, int64 integer)
{
    Assert(mapping->kind != INTEGER_NONE);
    if (mapping->kind == INTEGER_DECIMAL)
        return decimal_to_datum(mapping->scale, integer);
    return Int64GetDatum(mapping->kind == INTEGER_FLOAT ? flip_negative(integer, mapping->length)
                                                        : integer);
}
