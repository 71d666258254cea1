/* The operators' estimators: each finds out what is known of its operands, and picks a method. */
#include "planner/estimate.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

/* With nothing to go by. A filter is built in order to reject most keys. */
#define UNKNOWN_SET_SELECTIVITY 0.005
#define UNKNOWN_FILTER_SELECTIVITY 0.1

extern Datum pgbloom_bitmap_test_support(PG_FUNCTION_ARGS);
extern Datum pgbloom_bloom_test_support(PG_FUNCTION_ARGS);

/* Anyone may name an estimator for an operator on other types; only a superuser sets support. */
static bool has_support(Oid op, PGFunction expected)
{
    Oid support = get_func_support(get_opcode(op));
    FmgrInfo function = {0};

    if (OidIsValid(support))
        fmgr_info(support, &function);
    return function.fn_addr == expected;
}

static bool is_null(Node *node)
{
    return IsA(node, Const) && ((Const *)node)->constisnull;
}

/* `id <@ set`, where neither is known: a set's members are a share of the ids that there are. */
static Selectivity unknown_member_selectivity(PlannerInfo *root, Node *id, Node *set)
{
    VariableStatData data;
    SetStatistics column;
    double ids = statistics_examine(root, id, &data);

    ReleaseVariableStats(data);
    if (statistics_of_sets(root, set, NULL, &column))
        return column.non_null * column.mean_size / Max(Max(ids, column.histogram->distinct), 1);
    return ids == 0 ? UNKNOWN_SET_SELECTIVITY : Min(ESTIMATE_UNKNOWN_MEMBERS / ids, 0.1);
}

/* Two sets, of which neither is known. */
static Selectivity unknown_sets_selectivity(PlannerInfo *root, SetTest test, Node *left,
                                            Node *right)
{
    SetStatistics a;
    SetStatistics b;

    if (test != SET_TEST_OVERLAPS || !statistics_of_sets(root, left, NULL, &a) ||
        !statistics_of_sets(root, right, NULL, &b))
        return UNKNOWN_SET_SELECTIVITY;

    double ids = Max(Max(a.histogram->distinct, b.histogram->distinct), 1);

    return -expm1(-a.mean_size * b.mean_size / ids) * a.non_null * b.non_null;
}

static SetTest commute(SetTest test)
{
    return test == SET_TEST_OVERLAPS   ? test
           : test == SET_TEST_CONTAINS ? SET_TEST_CONTAINED_BY
                                       : SET_TEST_CONTAINS;
}

/* An id on either side stands for the set of it. */
static Selectivity test_selectivity(PlannerInfo *root, SetTest test, Node *left, Node *right)
{
    SetStatistics column;
    Bitmap known;

    if (is_null(left) || is_null(right))
        return 0;
    if (IsA(left, Const) && !IsA(right, Const))
        return test_selectivity(root, commute(test), right, left);

    bool left_is_id = get_typbyval(exprType(left));

    if (estimate_open_constant(&known, right)) {
        if (left_is_id)
            return estimate_ids_selectivity(root, left, &known);
        if (statistics_of_sets(root, left, &known, &column))
            return estimate_sets_selectivity(&column, test, &known);
        if (test == SET_TEST_OVERLAPS)
            return Min(UNKNOWN_SET_SELECTIVITY * sqrt((double)known.count), 0.5);
        return test == SET_TEST_CONTAINS && known.count == 0 ? 1 : UNKNOWN_SET_SELECTIVITY;
    }
    if (left_is_id)
        return unknown_member_selectivity(root, left, right);
    if (get_typbyval(exprType(right)))
        return unknown_member_selectivity(root, right, left);
    return unknown_sets_selectivity(root, test, left, right);
}

/* Both kinds of estimator start with the same three arguments. */
static Selectivity call_selectivity(FunctionCallInfo fcinfo)
{
    if (!has_support(PG_GETARG_OID(1), pgbloom_bitmap_test_support))
        return UNKNOWN_SET_SELECTIVITY;

    PlannerInfo *root = (PlannerInfo *)PG_GETARG_POINTER(0);
    const char *name = get_opname(PG_GETARG_OID(1));
    List *operands = (List *)PG_GETARG_POINTER(2);
    SetTest test = name[0] == '&'   ? SET_TEST_OVERLAPS
                   : name[0] == '@' ? SET_TEST_CONTAINS
                                    : SET_TEST_CONTAINED_BY;
    Selectivity share =
        test_selectivity(root, test, estimate_expression_value(root, linitial(operands)),
                         estimate_expression_value(root, lsecond(operands)));

    CLAMP_PROBABILITY(share);
    return share;
}

PGBLOOM_FUNCTION(bitmap_selectivity)
{
    PG_RETURN_FLOAT8(call_selectivity(fcinfo));
}

PGBLOOM_FUNCTION(bitmap_join_selectivity)
{
    PlannerInfo *root = (PlannerInfo *)PG_GETARG_POINTER(0);
    SpecialJoinInfo *join = (SpecialJoinInfo *)PG_GETARG_POINTER(4);
    Selectivity share = call_selectivity(fcinfo);
    int inner;

    /* These ask for the share of outer rows that has any match. */
    if ((join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI) &&
        bms_get_singleton_member(join->min_righthand, &inner))
        share = 1 - pow(1 - share, find_base_rel(root, inner)->rows);
    PG_RETURN_FLOAT8(share);
}

PGBLOOM_FUNCTION(bloom_selectivity)
{
    PlannerInfo *root = (PlannerInfo *)PG_GETARG_POINTER(0);
    Oid probe = PG_GETARG_OID(1);
    List *operands = (List *)PG_GETARG_POINTER(2);
    Oid left;
    Oid right;

    if (!has_support(probe, pgbloom_bloom_test_support))
        PG_RETURN_FLOAT8(UNKNOWN_FILTER_SELECTIVITY);
    op_input_types(probe, &left, &right);

    int key_side = right == ANYCOMPATIBLEOID;
    Node *filter = estimate_expression_value(root, list_nth(operands, 1 - key_side));

    if (!IsA(filter, Const) || is_null(filter))
        PG_RETURN_FLOAT8(is_null(filter) ? 0 : UNKNOWN_FILTER_SELECTIVITY);

    Expr *call = make_opclause(probe, BOOLOID, false, linitial(operands), lsecond(operands),
                               InvalidOid, PG_GET_COLLATION());
    Selectivity share =
        estimate_keys_selectivity(root, (OpExpr *)call, key_side, ((Const *)filter)->constvalue);

    CLAMP_PROBABILITY(share);
    PG_RETURN_FLOAT8(share);
}

PGBLOOM_FUNCTION(bloom_join_selectivity)
{
    PG_RETURN_FLOAT8(UNKNOWN_FILTER_SELECTIVITY);
}
