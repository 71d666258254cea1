#include "index/element_paths.h"

#include "catalog/pg_opfamily.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "index/am.h"
#include "index/value.h"

/* Looks through a cast that leaves the elements as they are, as from varchar[] to text[]. */
static Node *strip_relabelling(Node *array)
{
    if (IsA(array, ArrayCoerceExpr)) {
        const ArrayCoerceExpr *cast = (const ArrayCoerceExpr *)array;

        if (IsA(cast->elemexpr, RelabelType) &&
            IsA(((const RelabelType *)cast->elemexpr)->arg, CaseTestExpr))
            return (Node *)cast->arg;
    }
    return array;
}

/* The left operand as an element, if the operator is the elements' equality; else NULL. */
static Node *as_element(const ScalarArrayOpExpr *clause, Oid element)
{
    const TypeCacheEntry *type =
        lookup_type_cache(element, TYPECACHE_EQ_OPR | TYPECACHE_BTREE_OPFAMILY);
    Node *operand = linitial(clause->args);

    if (clause->opno == type->eq_opr)
        return operand;
    if (type->btree_opf != INTEGER_BTREE_FAM_OID ||
        get_op_opfamily_strategy(clause->opno, INTEGER_BTREE_FAM_OID) != BTEqualStrategyNumber)
        return NULL;
    /* An implicit cast between integers only widens. */
    return coerce_to_target_type(NULL, operand, exprType(operand), type->btree_opintype, -1,
                                 COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1);
}

Node *element_match(IndexOptInfo *index, const ScalarArrayOpExpr *clause, int *column)
{
    Node *array = strip_relabelling(lsecond(clause->args));

    for (*column = 0; clause->useOr && *column < index->nkeycolumns; (*column)++) {
        Oid collation = index->indexcollations[*column];

        if (match_index_to_operand(array, *column, index) && element_column(index, *column) &&
            (!OidIsValid(collation) || collation == clause->inputcollid))
            return as_element(clause, get_base_element_type(exprType(array)));
    }
    return NULL;
}

/* A restriction that is true for the same rows and that the index can take, or NULL. */
static RestrictInfo *as_containment(PlannerInfo *root, IndexOptInfo *index, RestrictInfo *original)
{
    const ScalarArrayOpExpr *clause = (const ScalarArrayOpExpr *)original->clause;
    int column;
    Node *element = IsA(clause, ScalarArrayOpExpr) ? element_match(index, clause, &column) : NULL;

    if (element == NULL || contain_var_clause(element) || contain_volatile_functions(element) ||
        contain_subplans(element))
        return NULL;

    Expr *indexed = (Expr *)strip_relabelling(lsecond(clause->args));
    ArrayExpr *array = makeNode(ArrayExpr);
    RestrictInfo *derived = makeNode(RestrictInfo);

    array->array_typeid = getBaseType(exprType((Node *)indexed));
    array->element_typeid = get_element_type(array->array_typeid);
    array->array_collid = index->indexcollations[column];
    array->elements = list_make1(applyRelabelType(
        element, array->element_typeid, -1, array->array_collid, COERCE_IMPLICIT_CAST, -1, false));
    array->location = -1;

    /* It keeps the original's selectivity and its security level. */
    clause_selectivity(root, (Node *)original, 0, JOIN_INNER, NULL);
    *derived = *original;
    derived->leakproof = false;
    derived->left_relids = original->clause_relids;
    derived->clause = make_opclause(OID_ARRAY_CONTAINS_OP, BOOLOID, false, indexed, (Expr *)array,
                                    InvalidOid, array->array_collid);
    set_opfuncid((OpExpr *)derived->clause);
    return derived;
}

void element_add_paths(PlannerInfo *root, RelOptInfo *rel)
{
    List *indexes = NIL;
    ListCell *outer;
    ListCell *inner;

    foreach (outer, rel->indexlist) {
        IndexOptInfo *index = lfirst(outer);
        List *derived = NIL;

        if (!am_is_bitmap_index(index))
            continue;
        foreach (inner, index->indrestrictinfo) {
            RestrictInfo *containment = as_containment(root, index, lfirst(inner));

            if (containment)
                derived = lappend(derived, containment);
        }
        if (derived != NIL) {
            IndexOptInfo *copy = makeNode(IndexOptInfo);

            *copy = *index;
            copy->indrestrictinfo = list_concat(derived, index->indrestrictinfo);
            indexes = lappend(indexes, copy);
        }
    }
    if (indexes != NIL) {
        List *all = rel->indexlist;

        rel->indexlist = indexes;
        create_index_paths(root, rel);
        rel->indexlist = all;
    }
}
