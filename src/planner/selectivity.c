/* The operators' estimators: each finds out what is known of its operands, and picks a method. */
#include "planner/estimate.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "planner/guess.h"
#include "planner/membership.h"
#include "planner/once.h"
#include "planner/peek.h"

/*
 * With nothing to go by: for a column of sets, and for a key. The second is large, since too few
 * rows put nested loops above a scan, which costs far more than too many do.
 */
#define UNKNOWN_SET_SELECTIVITY 0.005
#define UNKNOWN_KEY_SELECTIVITY 0.1

/* The rate of bloom_agg, unless it is given another. */
#define USUAL_FILTER_RATE 0.01

/* An estimate for fewer rows is not worth a call of the function that makes the set. */
#define MIN_ROWS_TO_RUN 3000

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

/* How many tables share a parent's rows with this one, roughly. */
static double siblings(const PlannerInfo *root, const RelOptInfo *rel)
{
    return IS_OTHER_REL(rel) ? list_length(root->append_rel_list) : 1;
}

/* The rows of a table that its conditions on constants leave to be tested. */
static double rows_to_test(PlannerInfo *root, const RelOptInfo *rel)
{
    List *others = NIL;
    ListCell *cell;

    foreach (cell, rel->baserestrictinfo) {
        Expr *clause = lfirst_node(RestrictInfo, cell)->clause;

        /* An estimate of a clause with another such set would call this again. */
        if (!peek_needs_executor((Node *)clause, NULL))
            others = lappend(others, lfirst(cell));
    }
    return rel->tuples * siblings(root, rel) *
           clauselist_selectivity(root, others, 0, JOIN_INNER, NULL);
}

/* What is known of a set that is tested against `other`. */
static SetGuess guess_operand(PlannerInfo *root, Node *set, Node *other)
{
    SetGuess guess = guess_set(root, set, false);
    int table;

    if (IsA(set, Const) || !bms_get_singleton_member(pull_varnos(root, other), &table) ||
        root->simple_rel_array[table] == NULL)
        return guess;

    const RelOptInfo *rel = root->simple_rel_array[table];

    if (guess.value == NULL && IsA(membership_strip(set), Param) &&
        rows_to_test(root, rel) >= MIN_ROWS_TO_RUN)
        guess = guess_set(root, set, true);
    if (guess.value != NULL && !guess.value->constisnull && IS_OTHER_REL(rel) &&
        VARSIZE_ANY(DatumGetPointer(guess.value->constvalue)) > ONCE_SMALL_BYTES)
        guess.value = NULL;
    return guess;
}

/* A constant in place of an operand, if its value is known. */
static Node *likely_value(PlannerInfo *root, Node *operand, Node *other)
{
    if (!membership_is_set_type(exprType(operand)))
        return estimate_expression_value(root, operand);

    /* A column of sets has statistics of its own for anything but a column of ids. */
    if (contain_var_clause(operand) &&
        (membership_is_set_type(exprType(other)) || !contain_var_clause(other)))
        return operand;

    Const *value = guess_operand(root, operand, other).value;

    return value != NULL ? (Node *)value : operand;
}

double estimate_distinct_keys(PlannerInfo *root, Node *key)
{
    VariableStatData data;
    double distinct = statistics_examine(root, key, &data);

    ReleaseVariableStats(data);
    if (data.rel == NULL || !IS_SIMPLE_REL(data.rel))
        return distinct;
    if (distinct == 0)
        distinct = data.rel->tuples / 10;
    return distinct * (distinct >= data.rel->tuples / 10 ? siblings(root, data.rel) : 1);
}

double estimate_tested_members(PlannerInfo *root, Node *key, Node *set)
{
    double members = guess_operand(root, set, key).members;

    return members >= 0 ? members : UNKNOWN_KEY_SELECTIVITY * estimate_distinct_keys(root, key);
}

/* `key <@ set`, where neither is known: a set's members are a share of the keys that there are. */
static Selectivity unknown_member_selectivity(PlannerInfo *root, Node *key, Node *set)
{
    double keys = estimate_distinct_keys(root, key);
    double members = guess_operand(root, set, key).members;
    SetStatistics column;

    if (statistics_of_sets(root, set, NULL, &column)) {
        keys = Max(Max(keys, column.histogram->distinct), 1);
        if (members < 0 || !contain_var_clause(key))
            members = column.non_null * column.mean_size;
    }
    if (!contain_var_clause(key) && membership_is_bitmap_type(exprType(set)) && keys <= 1)
        return UNKNOWN_SET_SELECTIVITY;
    return members < 0 || keys == 0 ? UNKNOWN_KEY_SELECTIVITY : Min(members / keys, 1);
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
    Node *left = linitial(operands);
    Node *right = lsecond(operands);
    Selectivity share = test_selectivity(root, test, likely_value(root, left, right),
                                         likely_value(root, right, left));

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
        PG_RETURN_FLOAT8(UNKNOWN_KEY_SELECTIVITY);
    op_input_types(probe, &left, &right);

    int key_side = right == ANYCOMPATIBLEOID;
    Node *key = list_nth(operands, key_side);
    Node *filter = likely_value(root, list_nth(operands, 1 - key_side), key);

    if (is_null(filter))
        PG_RETURN_FLOAT8(0);
    if (!IsA(filter, Const))
        PG_RETURN_FLOAT8(
            contain_var_clause(filter) || guess_operand(root, filter, key).members < 0
                ? UNKNOWN_KEY_SELECTIVITY
                : Min(unknown_member_selectivity(root, key, filter) + USUAL_FILTER_RATE, 1));

    Expr *call = make_opclause(probe, BOOLOID, false, linitial(operands), lsecond(operands),
                               InvalidOid, PG_GET_COLLATION());
    Selectivity share =
        estimate_keys_selectivity(root, (OpExpr *)call, key_side, ((Const *)filter)->constvalue);

    CLAMP_PROBABILITY(share);
    PG_RETURN_FLOAT8(share);
}

PGBLOOM_FUNCTION(bloom_join_selectivity)
{
    PG_RETURN_FLOAT8(UNKNOWN_KEY_SELECTIVITY);
}
