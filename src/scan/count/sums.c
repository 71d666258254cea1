#include "scan/count/sums.h"

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "index/integer.h"

/* The signs that numeric_send gives to the values that are not numbers. */
#define SIGN_NAN 0xC000
#define SIGN_INFINITY 0xD000
#define SIGN_MINUS_INFINITY 0xF000

struct MixedSum {
    int64 count;
    uint32 scales; /* a bit for each that has been met, since the largest is the result's */
    int128 by_scale[INTEGER_MAX_DIGITS + 1];
    Numeric rest; /* of the values that have no integer, or NULL */
};

static Numeric add_numerics(Numeric a, Numeric b)
{
    return a == NULL ? b : numeric_add_opt_error(a, b, NULL);
}

MixedSum *mixed_sum_add(MixedSum *sum, Datum value)
{
    IntegerMapping mapping = {.kind = INTEGER_DECIMAL, .scale = integer_scale_of(value)};
    int64 integer;

    if (sum == NULL)
        sum = palloc0(sizeof(MixedSum));
    sum->count++;
    if (mapping.scale >= 0 && mapping.scale <= INTEGER_MAX_DIGITS &&
        integer_from_datum(&mapping, value, &integer)) {
        sum->scales |= 1U << mapping.scale;
        sum->by_scale[mapping.scale] += integer;
    } else if (sum->rest == NULL) {
        sum->rest = DatumGetNumericCopy(value);
    } else {
        Numeric before = sum->rest;

        sum->rest = add_numerics(before, DatumGetNumeric(value));
        pfree(before);
    }
    return sum;
}

/* A table has under 2^41 rows, so two parts hold any sum. */
static Numeric scaled_numeric(int128 sum, int scale)
{
    const int64 unit = INT64CONST(1000000000000000000);
    Numeric low = int64_div_fast_to_numeric((int64)(sum % unit), scale);

    if (sum / unit == 0)
        return low;
    return add_numerics(low,
                        numeric_mul_opt_error(int64_div_fast_to_numeric((int64)(sum / unit), scale),
                                              int64_to_numeric(unit), NULL));
}

Numeric sums_total(int64 count, int128 sum, int scale, const MixedSum *mixed)
{
    if (mixed == NULL)
        return scaled_numeric(sum, scale);

    Numeric total = mixed->rest;

    if (count > mixed->count)
        total = add_numerics(total, scaled_numeric(sum, scale));
    for (int i = 0; i <= INTEGER_MAX_DIGITS; i++) {
        if (mixed->scales & (1U << i))
            total = add_numerics(total, scaled_numeric(mixed->by_scale[i], i));
    }
    return total;
}

/* Must follow int4_sum and int4_avg_accum, which let a bigint wrap around. */
Datum sums_integer_state(AggregateKind kind, int64 count, int128 sum)
{
    Datum parts[] = {Int64GetDatum(count), Int64GetDatum((int64)sum)};

    if (kind == AGGREGATE_SUM_INT)
        return parts[1];
    return PointerGetDatum(
        construct_array(parts, lengthof(parts), INT8OID, sizeof(int64), true, TYPALIGN_DOUBLE));
}

/* Must follow int8_avg_serialize, numeric_avg_serialize and numericvar_serialize. */
Datum sums_numeric_state(AggregateKind kind, int64 count, Numeric sum)
{
    bytea *sent = DatumGetByteaP(DirectFunctionCall1(numeric_send, NumericGetDatum(sum)));
    StringInfoData in = {.data = VARDATA(sent), .len = (int)(VARSIZE(sent) - VARHDRSZ)};
    int digits = (int)pq_getmsgint(&in, sizeof(int16));
    int weight = (int16)pq_getmsgint(&in, sizeof(int16));
    int sign = (int)pq_getmsgint(&in, sizeof(int16));
    int scale = (int)pq_getmsgint(&in, sizeof(int16));
    bool is_number = sign < SIGN_NAN;
    StringInfoData out;

    pq_begintypsend(&out);
    pq_sendint64(&out, is_number ? count : 0);
    pq_sendint32(&out, digits);
    pq_sendint32(&out, weight);
    pq_sendint32(&out, is_number ? sign : 0);
    pq_sendint32(&out, is_number ? scale : 0);
    pq_sendbytes(&out, in.data + in.cursor, in.len - in.cursor);
    if (kind == AGGREGATE_SUM_NUMERIC) {
        /* The largest scale, and how many have it: only a sliding window needs them. */
        pq_sendint32(&out, is_number ? scale : 0);
        pq_sendint64(&out, is_number ? count : 0);
        pq_sendint64(&out, sign == SIGN_NAN);
        pq_sendint64(&out, sign == SIGN_INFINITY);
        pq_sendint64(&out, sign == SIGN_MINUS_INFINITY);
    }
    return PointerGetDatum(pq_endtypsend(&out));
}
