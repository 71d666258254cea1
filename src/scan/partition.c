#include "scan/partition.h"

#include "access/stratnum.h"
#include "catalog/pg_operator_d.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "bitmap/query.h"
#include "planner/membership.h"

/* The keys that are tried on a hash partition before it is read anyway. */
#define MAX_HASHED_KEYS 256

/* What a partition's constraint says of one column. The forms are those of get_qual_from_partbound.
 */
typedef struct Bounds {
    const PartitionKeys *keys;
    AttrNumber column;
    int64 least; /* for integers */
    int64 greatest;
    List *hash_checks; /* of the value in caseValue_datum */
} Bounds;

static bool is_column(const Bounds *bounds, Node *node)
{
    node = membership_strip(node);
    return IsA(node, Var) && ((Var *)node)->varattno == bounds->column;
}

static bool may_be_key(Bounds *bounds, Node *constant)
{
    Const *value = (Const *)membership_strip(constant);

    if (!IsA(value, Const) || value->constisnull)
        return true;
    return bounds->keys->may_have(
        bounds->keys->source, bounds->keys->next != NULL
                                  ? Int64GetDatum(datum_integer(value->constvalue, value->constlen))
                                  : value->constvalue);
}

/* For `column = value` or `column = ANY (values)`. */
static bool lists_no_key(Bounds *bounds, Oid equality, Oid collation, List *values)
{
    ListCell *cell;

    if (collation != bounds->keys->collation ||
        !equality_ops_are_compatible(equality, bounds->keys->equality) ||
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
    int64 value = datum_integer(limit->constvalue, limit->constlen);

    /* An oid can be tested as an integer, but has another order. */
    if (!op_in_opfamily(bounds->keys->equality, family))
        return;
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
    bool of_integers = bounds->keys->next != NULL;

    if (IsA(condition, ScalarArrayOpExpr)) {
        ScalarArrayOpExpr *any = (ScalarArrayOpExpr *)condition;

        return any->useOr && is_column(bounds, linitial(any->args)) &&
               IsA(lsecond(any->args), ArrayExpr) &&
               lists_no_key(bounds, any->opno, any->inputcollid,
                            lsecond_node(ArrayExpr, any->args)->elements);
    }
    if (is_opclause(condition) && is_column(bounds, get_leftop(condition)) &&
        IsA(membership_strip(get_rightop(condition)), Const)) {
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

static bool excludes_keys(Relation partition, AttrNumber column, const PartitionKeys *keys,
                          ExprContext *context)
{
    Bounds bounds = {keys, column, PG_INT64_MIN, PG_INT64_MAX};
    ListCell *cell;

    foreach (cell, RelationGetPartitionQual(partition))
        if (excludes(&bounds, lfirst(cell)))
            return true;
    if (keys->next == NULL)
        return false;

    ExprState *hash_check = ExecInitQual(bounds.hash_checks, NULL);
    int64 candidate = bounds.least;

    for (int tried = 0; tried < MAX_HASHED_KEYS; tried++, candidate++) {
        if (!keys->next(keys->source, candidate, &candidate) || candidate > bounds.greatest)
            return true;
        context->caseValue_datum = Int64GetDatum(candidate);
        context->caseValue_isNull = false;
        if (candidate == PG_INT64_MAX || ExecQual(hash_check, context))
            return false;
    }
    return false;
}

bool partition_excludes(Relation partition, AttrNumber column, const PartitionKeys *keys,
                        ExprContext *context)
{
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    bool is_excluded = excludes_keys(partition, column, keys, context);

    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
    return is_excluded;
}

static bool has_member(void *set, Datum id)
{
    return bitmap_has(set, DatumGetInt64(id));
}

static bool next_member(void *set, int64 from, int64 *next)
{
    MemberReader reader;

    member_reader_start(&reader, set, from);
    return member_reader_read(&reader, next, 1) > 0;
}

bool partition_excludes_set(Relation table, AttrNumber column, Bitmap *set, ExprContext *context)
{
    PartitionKeys members = {set, Int4EqualOperator, InvalidOid, has_member, next_member};

    return enable_partition_pruning && table->rd_rel->relispartition && column > 0 &&
           partition_excludes(table, column, &members, context);
}
