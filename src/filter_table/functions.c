/* The SQL functions that change, probe and describe a filter table. */
#include "base/base.h"

#include <math.h>

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "filter_table/table.h"

static Oid key_type(FunctionCallInfo fcinfo)
{
    return bloom_key_type(get_fn_expr_argtype(fcinfo->flinfo, 1), PG_GET_COLLATION());
}

/* Returns whether the key tested present. */
static bool act_on_key(FunctionCallInfo fcinfo, FilterAction action)
{
    FilterTable table;

    filter_table_open(&table, PG_GETARG_OID(0), action);

    FilterKey key = filter_table_key(&table, key_type(fcinfo), PG_GETARG_DATUM(1), 0);

    if (action == FILTER_READ)
        key.present = filter_table_contains(&table, key);
    else
        filter_table_change(&table, action, &key, 1);
    filter_table_close(&table);
    return key.present;
}

PGBLOOM_FUNCTION(bloom_table_contains)
{
    PG_RETURN_BOOL(act_on_key(fcinfo, FILTER_READ));
}

PGBLOOM_FUNCTION(bloom_table_add)
{
    PG_RETURN_BOOL(!act_on_key(fcinfo, FILTER_ADD));
}

PGBLOOM_FUNCTION(bloom_table_remove)
{
    PG_RETURN_BOOL(act_on_key(fcinfo, FILTER_REMOVE));
}

/* Returns the keys that were absent before an add, or present before a removal. */
static ArrayType *change_keys(FunctionCallInfo fcinfo, FilterAction action)
{
    ArrayType *array = PG_GETARG_ARRAYTYPE_P(1);
    Oid type = bloom_key_type(ARR_ELEMTYPE(array), PG_GET_COLLATION());
    int16 length;
    bool by_value;
    char alignment;
    Datum *values;
    bool *skipped;
    int size;

    get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
    deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &values, &skipped,
                      &size);

    FilterKey *keys = palloc_extended(size * sizeof(FilterKey), MCXT_ALLOC_HUGE);
    FilterTable table;
    int count = 0;

    filter_table_open(&table, PG_GETARG_OID(0), action);
    for (int i = 0; i < size; i++) {
        CHECK_FOR_INTERRUPTS();
        if (!skipped[i])
            keys[count++] = filter_table_key(&table, type, values[i], i);
    }
    filter_table_change(&table, action, keys, count);
    filter_table_close(&table);

    for (int i = 0; i < count; i++)
        skipped[keys[i].position] = keys[i].present == (action == FILTER_ADD);
    pfree(keys);
    count = 0;
    for (int i = 0; i < size; i++)
        if (!skipped[i])
            values[count++] = values[i];
    return construct_array(values, count, ARR_ELEMTYPE(array), length, by_value, alignment);
}

PGBLOOM_FUNCTION(bloom_table_add_all)
{
    PG_RETURN_ARRAYTYPE_P(change_keys(fcinfo, FILTER_ADD));
}

PGBLOOM_FUNCTION(bloom_table_remove_all)
{
    PG_RETURN_ARRAYTYPE_P(change_keys(fcinfo, FILTER_REMOVE));
}

PGBLOOM_FUNCTION(bloom_table_info)
{
    FilterTable table;
    const FilterSettings *settings = &table.settings;
    TupleDesc columns;

    if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
        elog(ERROR, "return type must be a row type");
    filter_table_open(&table, PG_GETARG_OID(0), FILTER_DESCRIBE);

    BloomEstimate estimate = filter_table_estimate(&table);

    filter_table_close(&table);

    Datum values[] = {CStringGetTextDatum(bloom_key_kind_name(settings->kind)),
                      Int64GetDatum(settings->capacity),
                      Float8GetDatum(settings->fpp),
                      IntervalPGetDatum(&settings->keep),
                      BoolGetDatum(settings->cells == FILTER_COUNTERS),
                      Int64GetDatum(llround(estimate.keys)),
                      Float8GetDatum(estimate.rate),
                      DirectFunctionCall1(pg_total_relation_size, PG_GETARG_DATUM(0))};
    bool nulls[lengthof(values)] = {false, false, false, settings->cells != FILTER_STAMPS};

    return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}
