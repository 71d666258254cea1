#include "scan/count/kind.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

extern Datum pgbloom_bitmap_agg_step_int2(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_agg_step_int4(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_agg_step_int8(PG_FUNCTION_ARGS);

static AggregateKind distinct_kind(const Aggref *aggregate)
{
    Expr *argument = aggregate_argument(aggregate);

    /* The planner would drop the sort by an argument that has no column, as by any constant. */
    if (aggregate->aggfnoid != F_COUNT_ANY || !contain_var_clause((Node *)argument) ||
        !OidIsValid(linitial_node(SortGroupClause, aggregate->aggdistinct)->sortop))
        return AGGREGATE_NONE;
    switch (IsA(argument, Var) ? getBaseType(exprType((Node *)argument)) : InvalidOid) {
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case DATEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return AGGREGATE_DISTINCT_SETS;
    default:
        return AGGREGATE_DISTINCT_VALUES;
    }
}

static bool is_bitmap_agg(const FormData_pg_aggregate *form)
{
    FmgrInfo step;

    if (form->aggtransfn < FirstNormalObjectId || !OidIsValid(form->aggcombinefn) ||
        strcmp(get_func_name(form->aggfnoid), "bitmap_agg") != 0)
        return false;
    fmgr_info(form->aggtransfn, &step);
    return step.fn_addr == pgbloom_bitmap_agg_step_int2 ||
           step.fn_addr == pgbloom_bitmap_agg_step_int4 ||
           step.fn_addr == pgbloom_bitmap_agg_step_int8;
}

static AggregateKind kind_from_catalog(Oid function)
{
    HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for aggregate %u", function);

    FormData_pg_aggregate form = *(Form_pg_aggregate)GETSTRUCT(tuple);

    ReleaseSysCache(tuple);
    if (function < FirstGenbkiObjectId && OidIsValid(form.aggsortop) &&
        form.aggcombinefn == form.aggtransfn)
        return AGGREGATE_VALUE;
    return is_bitmap_agg(&form) ? AGGREGATE_SET : AGGREGATE_NONE;
}

AggregateKind aggregate_kind(const Aggref *aggregate)
{
    if (aggregate->aggorder != NIL)
        return AGGREGATE_NONE;
    if (aggregate->aggdistinct != NIL)
        return distinct_kind(aggregate);
    switch (aggregate->aggfnoid) {
    case F_COUNT_:
    case F_COUNT_ANY:
        return AGGREGATE_COUNT;
    case F_SUM_INT2:
    case F_SUM_INT4:
        return AGGREGATE_SUM_INT;
    case F_AVG_INT2:
    case F_AVG_INT4:
        return AGGREGATE_AVG_INT;
    case F_SUM_INT8:
    case F_AVG_INT8:
        return AGGREGATE_SUM_BIGINT;
    case F_SUM_NUMERIC:
    case F_AVG_NUMERIC:
        return AGGREGATE_SUM_NUMERIC;
    case F_MIN_INT2:
    case F_MIN_INT4:
    case F_MIN_INT8:
    case F_MIN_NUMERIC:
    case F_MIN_DATE:
    case F_MIN_TIMESTAMP:
    case F_MIN_TIMESTAMPTZ:
        return AGGREGATE_MIN;
    case F_MAX_INT2:
    case F_MAX_INT4:
    case F_MAX_INT8:
    case F_MAX_NUMERIC:
    case F_MAX_DATE:
    case F_MAX_TIMESTAMP:
    case F_MAX_TIMESTAMPTZ:
        return AGGREGATE_MAX;
    default:
        return kind_from_catalog(aggregate->aggfnoid);
    }
}
