#include "scan/join_filter/partition.h"

#include "access/stratnum.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "scan/join_filter/join_filter.h"
#include "scan/join_filter/pushdown.h"

/* The keys that are tried on a hash partition before it is read anyway. */
#define MAX_HASHED_KEYS 256

/* What a partition's constraint says of one column. The forms are those of get_qual_from_partbound.
 */
typedef struct Bounds {
    JoinFilter *filter;
    JoinKey *key;
    AttrNumber column;
    int64 least; /* for integers */
    int64 greatest;
    List *hash_checks; /* of the value in caseValue_datum */
} Bounds;

static bool is_column(const Bounds *bounds, Node *node)
{
    node = pushdown_strip(node);
    return IsA(node, Var) && ((Var *)node)->varattno == bounds->column;
}

static bool may_be_key(Bounds *bounds, Node *constant)
{
    Const *value = (Const *)pushdown_strip(constant);
    uint64 word;
    bool passes = true;

    if (IsA(value, Const) && !value->constisnull) {
        join_key_fold(bounds->key, 0, &value->constvalue, &value->constisnull, 1, &word);
        join_keys_test(&bounds->filter->keys, &word, 1, &passes);
    }
    return passes;
}

/* For `column = value` or `column = ANY (values)`. */
static bool lists_no_key(Bounds *bounds, Oid equality, Oid collation, List *values)
{
    ListCell *cell;

    if (collation != bounds->key->columns[0].collation ||
        !equality_ops_are_compatible(
            equality, linitial_oid(join_filter_private(bounds->filter, JOIN_FILTER_OPERATORS))) ||
        !op_hashjoinable(equality, exprType(linitial(values))))
        return false;
    foreach (cell, values)
        if (may_be_key(bounds, lfirst(cell)))
            return false;
    return true;
}

static void narrow(Bounds *bounds, const OpExpr *comparison)
{
    const Const *limit = lsecond(comparison->args);
    Oid family = lookup_type_cache(limit->consttype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    int strategy = get_op_opfamily_strategy(comparison->opno, family);
    int64 value = DatumGetInt64(limit->constvalue);

    if (strategy == BTGreaterEqualStrategyNumber || strategy == BTGreaterStrategyNumber)
        bounds->least = Max(bounds->least, value);
    else if (strategy == BTLessEqualStrategyNumber)
        bounds->greatest = Min(bounds->greatest, value);
    else if (strategy == BTLessStrategyNumber && value > PG_INT64_MIN)
        bounds->greatest = Min(bounds->greatest, value - 1);
}

static void add_hash_check(Bounds *bounds, FuncExpr *check)
{
    CaseTestExpr *value = makeNode(CaseTestExpr);

    value->typeId = exprType(llast(check->args));
    value->typeMod = -1;
    llast(check->args) = value;
    bounds->hash_checks = lappend(bounds->hash_checks, check);
}

/* Takes in one condition of the constraint, and says whether it alone excludes every key. */
static bool excludes(Bounds *bounds, Node *condition)
{
    bool of_integers = bounds->filter->keys.of_integers;

    if (IsA(condition, ScalarArrayOpExpr)) {
        ScalarArrayOpExpr *any = (ScalarArrayOpExpr *)condition;

        return any->useOr && is_column(bounds, linitial(any->args)) &&
               IsA(lsecond(any->args), ArrayExpr) &&
               lists_no_key(bounds, any->opno, any->inputcollid,
                            lsecond_node(ArrayExpr, any->args)->elements);
    }
    if (is_opclause(condition) && is_column(bounds, get_leftop(condition)) &&
        IsA(pushdown_strip(get_rightop(condition)), Const)) {
        OpExpr *comparison = (OpExpr *)condition;

        if (of_integers && IsA(get_rightop(condition), Const))
            narrow(bounds, comparison);
        return lists_no_key(bounds, comparison->opno, comparison->inputcollid,
                            list_make1(get_rightop(condition)));
    }
    if (of_integers && is_funcclause(condition) &&
        ((FuncExpr *)condition)->funcid == F_SATISFIES_HASH_PARTITION &&
        list_length(((FuncExpr *)condition)->args) == 4 &&
        is_column(bounds, llast(((FuncExpr *)condition)->args)))
        add_hash_check(bounds, (FuncExpr *)condition);
    return false;
}

bool join_filter_excludes(JoinFilter *filter, JoinKey *key, Relation partition, AttrNumber column,
                          ExprContext *context)
{
    Bounds bounds = {filter, key, column, PG_INT64_MIN, PG_INT64_MAX};
    ListCell *cell;

    foreach (cell, RelationGetPartitionQual(partition))
        if (excludes(&bounds, lfirst(cell)))
            return true;
    if (!filter->keys.of_integers)
        return false;

    ExprState *hash_check = ExecInitQual(bounds.hash_checks, NULL);
    int64 candidate = bounds.least;

    for (int tried = 0; tried < MAX_HASHED_KEYS; tried++, candidate++) {
        if (!join_keys_next(&filter->keys, candidate, &candidate) || candidate > bounds.greatest)
            return true;
        context->caseValue_datum = Int64GetDatum(candidate);
        context->caseValue_isNull = false;
        if (candidate == PG_INT64_MAX || ExecQual(hash_check, context))
            return false;
    }
    return false;
}
