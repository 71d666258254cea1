/* The SQL functions that make, change, combine and describe filters. */
#include "base/compat.h"

#include <math.h>

#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "bloomfilter/counting.h"
#include "bloomfilter/estimate.h"
#include "bloomfilter/datum.h"
#include "bloomfilter/growth.h"
#include "bloomfilter/setops.h"
#include "bloomfilter/shape.h"

static Datum empty(FunctionCallInfo fcinfo, bool counting)
{
    BloomFilter *filter = bloom_new(counting);

    bloom_set_shape(filter, PG_GETARG_FLOAT8(0), PG_GETARG_FLOAT8(1));
    return bloom_result(filter);
}

PGBLOOM_FUNCTION(bloom_empty)
{
    return empty(fcinfo, false);
}

PGBLOOM_FUNCTION(counting_bloom_empty)
{
    return empty(fcinfo, true);
}

PGBLOOM_FUNCTION(bloom_classic)
{
    BloomFilter *filter = bloom_new(false);

    bloom_set_fixed(filter, BLOOM_CLASSIC, PG_GETARG_INT64(0), PG_GETARG_INT32(1));
    return bloom_result(filter);
}

/* Argument 0 itself if this call may change it, or else a copy; blank if it is NULL. */
static BloomFilter *writable_argument(FunctionCallInfo fcinfo, bool counting)
{
    if (PG_ARGISNULL(0))
        return bloom_new(counting);

    BloomFilter *source = expanded_object(PG_GETARG_DATUM(0), &bloom_methods);
    BloomReader reader;

    if (source != NULL && expanded_argument_is_exclusive(fcinfo))
        return source;
    if (source == NULL)
        source = bloom_read(&reader, PG_GETARG_DATUM(0), fcinfo->flinfo, 0, BLOOM_READ_ALL);

    BloomFilter *filter = bloom_new(counting);

    bloom_copy(filter, source);
    return filter;
}

/* The type of the keys in argument 1, which is one key or an array of them. */
static Oid key_argument_type(FunctionCallInfo fcinfo, bool is_array)
{
    Oid **known = (Oid **)stored_fn_extra(fcinfo->flinfo);

    if (*known == NULL) {
        Oid type = get_fn_expr_argtype(fcinfo->flinfo, 1);

        type = bloom_key_type(is_array ? get_base_element_type(type) : type, PG_GET_COLLATION());
        *known = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(Oid));
        **known = type;
    }
    return **known;
}

static void remove_key(BloomFilter *filter, Oid type, Datum value)
{
    if (filter->kind == BLOOM_KEY_NONE)
        return;

    BloomKey key = bloom_key_from_datum(type, value);

    if (key.kind != filter->kind)
        bloom_key_kind_mismatch(filter->kind, key.kind);
    bloom_flush(filter);
    bloom_counting_remove(filter->layers, key.hash);
}

static void add_key(BloomFilter *filter, Oid type, Datum value)
{
    bloom_add_key(filter, type, value);
}

/* The result stays expanded, so that a chain or a loop of changes is not stored at each step. */
static pg_attribute_always_inline Datum change(FunctionCallInfo fcinfo, bool counting,
                                               bool is_array,
                                               void (*apply)(BloomFilter *, Oid, Datum))
{
    Oid type = key_argument_type(fcinfo, is_array);
    BloomFilter *filter = writable_argument(fcinfo, counting);

    if (!PG_ARGISNULL(1) && is_array) {
        ArrayIterator iterator = array_create_iterator(PG_GETARG_ARRAYTYPE_P(1), 0, NULL);
        Datum key;
        bool is_null;

        while (array_iterate(iterator, &key, &is_null)) {
            CHECK_FOR_INTERRUPTS();
            if (!is_null)
                apply(filter, type, key);
        }
    } else if (!PG_ARGISNULL(1))
        apply(filter, type, PG_GETARG_DATUM(1));
    return expanded_result(&filter->object);
}

PGBLOOM_FUNCTION(bloom_add)
{
    return change(fcinfo, false, false, add_key);
}

PGBLOOM_FUNCTION(bloom_add_all)
{
    return change(fcinfo, false, true, add_key);
}

PGBLOOM_FUNCTION(counting_bloom_add)
{
    return change(fcinfo, true, false, add_key);
}

PGBLOOM_FUNCTION(counting_bloom_add_all)
{
    return change(fcinfo, true, true, add_key);
}

PGBLOOM_FUNCTION(bloom_remove)
{
    return change(fcinfo, true, false, remove_key);
}

PGBLOOM_FUNCTION(bloom_remove_all)
{
    return change(fcinfo, true, true, remove_key);
}

/*
 * Lets PL/pgSQL run f := bloom_add(f, key) and bloom_remove in place. That needs a function to
 * leave its argument as it was if it fails, which holds because the key goes in or out last.
 */
PGBLOOM_FUNCTION(bloom_change_support)
{
    PG_RETURN_POINTER(compat_variable_to_change((Node *)PG_GETARG_POINTER(0)));
}

/* Applies | or & to the two arguments. */
static Datum combine(FunctionCallInfo fcinfo, void (*merge)(BloomFilter *, BloomFilter *))
{
    BloomFilter *filter = writable_argument(fcinfo, false);
    BloomReader reader;

    if (!PG_ARGISNULL(1))
        merge(filter, bloom_read(&reader, PG_GETARG_DATUM(1), fcinfo->flinfo, 1, BLOOM_READ_ALL));
    bloom_check_merged(filter);
    bloom_flush(filter);
    filter->merging = false;
    return expanded_result(&filter->object);
}

PGBLOOM_FUNCTION(bloom_or)
{
    if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
        PG_RETURN_NULL();
    return combine(fcinfo, bloom_union);
}

PGBLOOM_FUNCTION(bloom_and)
{
    return combine(fcinfo, bloom_intersect);
}

/* Argument 0 as a plain filter, read deeply enough for its estimates. */
static BloomFilter *described_argument(FunctionCallInfo fcinfo, bool for_popcount)
{
    return bloom_estimate_open(PG_GETARG_DATUM(0), fcinfo->flinfo, for_popcount);
}

PGBLOOM_FUNCTION(bloomfilter_from_counting)
{
    return bloom_result(described_argument(fcinfo, false));
}

PGBLOOM_FUNCTION(bloom_popcount)
{
    PG_RETURN_INT64(bloom_estimate_popcount(described_argument(fcinfo, true)));
}

PGBLOOM_FUNCTION(bloom_count)
{
    PG_RETURN_INT64(llround(bloom_estimate_keys(described_argument(fcinfo, false))));
}

PGBLOOM_FUNCTION(bloom_fpp)
{
    PG_RETURN_FLOAT8(bloom_estimate_rate(described_argument(fcinfo, false)));
}

/* A filter that is still only a list of hashes is described by the layer that it will become. */
PGBLOOM_FUNCTION(bloom_info)
{
    BloomFilter *filter = described_argument(fcinfo, false);
    BloomLayerHeader first = {0};
    int64 bits = 0;
    TupleDesc columns;

    if (filter->layer_count > 0) {
        first = filter->layers[0].head;
        bits = (int64)filter->list.count * 64;
        for (int i = 0; i < filter->layer_count; i++)
            bits += filter->layers[i].head.bits;
    } else if (filter->capacity > 0) {
        first = bloom_first_layer(filter->capacity, filter->fpp);
        bits = first.bits;
    }

    bool has_shape = first.layout != 0;
    Datum values[] = {
        filter->kind != BLOOM_KEY_NONE ? CStringGetTextDatum(bloom_key_kind_name(filter->kind)) : 0,
        CStringGetTextDatum(first.layout == BLOOM_CLASSIC ? "classic" : "split-block"),
        Int32GetDatum(Max(filter->layer_count + (filter->list.count > 0), has_shape)),
        Int64GetDatum(bits),
        Int32GetDatum(first.hashes),
        Int64GetDatum(filter->capacity),
        Float8GetDatum(filter->fpp),
        Float8GetDatum(bloom_estimate_rate(filter)),
        Int64GetDatum(llround(bloom_estimate_keys(filter)))};
    bool nulls[lengthof(values)] = {
        filter->kind == BLOOM_KEY_NONE, !has_shape,      false, false, !has_shape,
        filter->capacity == 0,          filter->fpp == 0};

    if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
        elog(ERROR, "return type must be a row type");
    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}
