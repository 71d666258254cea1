#include "planner/set_join/rewrite.h"

#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_opfamily_d.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "planner/set_join/set_test.h"

static List *conjuncts_of(Node *condition)
{
    List *conjuncts = NIL;
    ListCell *cell;

    if (!is_andclause(condition))
        return condition != NULL ? list_make1(condition) : NIL;
    foreach (cell, ((BoolExpr *)condition)->args)
        conjuncts = list_concat(conjuncts, conjuncts_of(lfirst(cell)));
    return conjuncts;
}

static Node *conjunction_of(List *conjuncts)
{
    return conjuncts != NIL ? (Node *)make_ands_explicit(conjuncts) : NULL;
}

static bool is_integer_equality(Node *node)
{
    return is_opclause(node) &&
           get_op_opfamily_strategy(((OpExpr *)node)->opno, INTEGER_BTREE_FAM_OID) ==
               BTEqualStrategyNumber;
}

/* Whether a condition equates two integer columns, which it gives in either order. */
static bool equates_columns(Node *condition, Var *columns[2])
{
    if (!is_integer_equality(condition))
        return false;
    columns[0] = (Var *)get_leftop(condition);
    columns[1] = (Var *)get_rightop(condition);
    return IsA(columns[0], Var) && IsA(columns[1], Var);
}

/* Whether a subquery refers to a column or an aggregate of any query that it is in. */
static bool is_correlated(Node *node, int depth)
{
    for (int level = 1; level <= depth; level++)
        if (contain_vars_of_level(node, level) || contain_aggs_of_level(node, level))
            return true;
    return false;
}

/* One level of the statement. */
typedef struct Level {
    Query *query;
    int depth; /* 1 at the top */
} Level;

static Expr *test_for_in(Level level, const SubLink *link)
{
    if (!is_integer_equality(link->testexpr) || is_correlated(link->subselect, level.depth))
        return NULL;

    Var *column = (Var *)get_leftop(link->testexpr);

    return IsA(column, Var) && column->varlevelsup == 0 && IsA(get_rightop(link->testexpr), Param)
               ? set_test_make(level.query, column, (Query *)link->subselect)
               : NULL;
}

/* Whether a subquery has a row just if its FROM and WHERE give one. */
static bool is_plain_select(const Query *query)
{
    return query->setOperations == NULL && !query->hasAggs && query->groupClause == NIL &&
           query->groupingSets == NIL && query->havingQual == NULL && !query->hasWindowFuncs &&
           !query->hasTargetSRFs && query->limitCount == NULL && query->limitOffset == NULL &&
           query->sortClause == NIL && query->distinctClause == NIL;
}

static void select_only(Query *query, Var *column)
{
    query->targetList = list_make1(makeTargetEntry((Expr *)column, 1, "key", false));
}

/* For a subquery that refers to this level by one equality, and by nothing else. */
static Expr *test_for_exists(Level level, const SubLink *link)
{
    Query *subquery = copyObject((Query *)link->subselect);
    List *conjuncts = conjuncts_of(subquery->jointree->quals);
    Var *columns[2];
    ListCell *cell;

    foreach (cell, is_plain_select(subquery) ? conjuncts : NIL) {
        if (!equates_columns(lfirst(cell), columns) ||
            columns[0]->varlevelsup + columns[1]->varlevelsup != 1)
            continue;

        Var *own = columns[columns[0]->varlevelsup];
        Var *outer = columns[columns[1]->varlevelsup];

        subquery->jointree->quals = conjunction_of(list_delete_cell(conjuncts, cell));
        select_only(subquery, own);
        outer->varlevelsup = 0;
        return is_correlated((Node *)subquery, level.depth)
                   ? NULL
                   : set_test_make(level.query, outer, subquery);
    }
    return NULL;
}

/* What can stand for one condition of a WHERE, where NULL counts as false; or NULL. */
static Expr *test_for_subquery(Level level, Node *condition)
{
    bool is_negated = is_notclause(condition);
    SubLink *link = (SubLink *)(is_negated ? (Node *)get_notclausearg(condition) : condition);

    if (!IsA(link, SubLink))
        return NULL;
    /* NOT IN is left alone: one NULL in its subquery would make it true of no row. */
    if (link->subLinkType == ANY_SUBLINK && !is_negated)
        return test_for_in(level, link);

    Expr *test = link->subLinkType == EXISTS_SUBLINK ? test_for_exists(level, link) : NULL;

    if (test == NULL || !is_negated)
        return test;

    /* No row exists for a NULL key, either. */
    BooleanTest *negation = makeNode(BooleanTest);

    negation->arg = test;
    negation->booltesttype = IS_NOT_TRUE;
    negation->location = -1;
    return (Expr *)negation;
}

/* Whether no two rows that a query sees can share a value of this column. */
static bool is_unique_key(const RangeTblEntry *entry, AttrNumber column)
{
    if (entry->rtekind != RTE_RELATION || entry->tablesample != NULL)
        return false;

    Relation table = table_open(entry->relid, NoLock);
    bool has_children =
        entry->inh && table->rd_rel->relhassubclass && entry->relkind != RELKIND_PARTITIONED_TABLE;
    bool found = false;
    ListCell *cell;

    foreach (cell, has_children ? NIL : RelationGetIndexList(table)) {
        Relation index = index_open(lfirst_oid(cell), entry->rellockmode);
        Form_pg_index form = index->rd_index;

        found |= form->indisunique && form->indimmediate && form->indisvalid &&
                 !form->indcheckxmin && form->indnkeyatts == 1 &&
                 form->indkey.values[0] == column &&
                 index->rd_opfamily[0] == INTEGER_BTREE_FAM_OID &&
                 RelationGetIndexPredicate(index) == NIL;
        index_close(index, NoLock);
    }
    table_close(table, NoLock);
    return found;
}

/* A FROM and WHERE of inner joins, as one list of each. */
typedef struct FlatJoin {
    List *items;
    List *conditions;
} FlatJoin;

/* An outer join stays whole, as one item. */
static void flatten(Node *item, FlatJoin *flat)
{
    JoinExpr *join = (JoinExpr *)item;

    if (!IsA(item, JoinExpr) || join->jointype != JOIN_INNER) {
        flat->items = lappend(flat->items, item);
        return;
    }
    flatten(join->larg, flat);
    flatten(join->rarg, flat);
    flat->conditions = list_concat(flat->conditions, conjuncts_of(join->quals));
}

typedef struct ColumnSearch {
    const Query *query;
    int relation;
    int depth;
} ColumnSearch;

/* Whether a column of the relation is used, or one of a join, which may stand for such a column. */
static bool uses_relation(Node *node, ColumnSearch *search)
{
    const Var *column = (Var *)node;

    if (node != NULL && IsA(node, Var))
        return column->varlevelsup == search->depth &&
               (column->varno == search->relation ||
                rt_fetch(column->varno, search->query->rtable)->rtekind == RTE_JOIN);
    if (node == NULL || !IsA(node, Query))
        return expression_tree_walker(node, uses_relation, search);

    ColumnSearch below = {search->query, search->relation, search->depth + 1};

    return query_tree_walker((Query *)node, uses_relation, &below, QTW_IGNORE_JOINALIASES);
}

/* Whether a condition is on one table alone, and so can move into a subquery. */
static bool is_local(Level level, Node *condition, int relation)
{
    Bitmapset *relations = NULL;
    ListCell *cell;

    if (checkExprHasSubLink(condition) || is_correlated(condition, level.depth))
        return false;
    foreach (cell, pull_var_clause(condition, 0))
        relations = bms_add_member(relations, lfirst_node(Var, cell)->varno);
    return bms_equal(relations, bms_make_singleton(relation));
}

/* SELECT key FROM its table WHERE conditions. The table's entry also stays, unused, where it was.
 */
static Query *table_query(const Query *outer, const Var *key, List *conditions)
{
    Query *query = makeNode(Query);
    RangeTblEntry *entry = copyObject(rt_fetch(key->varno, outer->rtable));
    RangeTblRef *from = makeNode(RangeTblRef);

    from->rtindex = key->varno;
    query->commandType = CMD_SELECT;
    query->canSetTag = true;
    query->hasSubLinks = checkExprHasSubLink((Node *)entry->securityQuals);
    query->hasRowSecurity = outer->hasRowSecurity;
    query->rtable = list_make1(entry);
    query->jointree = makeFromExpr(list_make1(from), conjunction_of(copyObject(conditions)));
    select_only(query, copyObject(unconstify(Var *, key)));
    compat_copy_permissions(query, entry, outer);
    ChangeVarNodes((Node *)query, key->varno, 1, 0);
    return query;
}

/* Replaces the join to `key`'s table, if nothing but its own conditions and `equality` use it. */
static bool replace_join(Level level, FlatJoin *flat, Node *equality, const Var *key,
                         const Var *other)
{
    Query *query = level.query;
    FlatJoin rest = {0};
    List *local = NIL;
    ListCell *cell;

    if (key->varlevelsup != 0 || other->varlevelsup != 0 || key->varno == other->varno)
        return false;
    foreach (cell, flat->items)
        if (!IsA(lfirst(cell), RangeTblRef) ||
            lfirst_node(RangeTblRef, cell)->rtindex != key->varno)
            rest.items = lappend(rest.items, lfirst(cell));
    if (list_length(rest.items) == list_length(flat->items) ||
        !is_unique_key(rt_fetch(key->varno, query->rtable), key->varattno))
        return false;
    foreach (cell, flat->conditions) {
        if (is_local(level, lfirst(cell), key->varno))
            local = lappend(local, lfirst(cell));
        else if (lfirst(cell) != equality)
            rest.conditions = lappend(rest.conditions, lfirst(cell));
    }

    /* The table's own policies go with it. */
    Query trial = *query;
    RangeTblEntry unused = *rt_fetch(key->varno, query->rtable);

    unused.securityQuals = NIL;
    trial.rtable = list_copy(query->rtable);
    lfirst(list_nth_cell(trial.rtable, key->varno - 1)) = &unused;
    trial.jointree = makeFromExpr(rest.items, (Node *)rest.conditions);
    if (uses_relation((Node *)&trial, &(ColumnSearch){query, key->varno, -1}))
        return false;

    Expr *test = set_test_make(query, other, table_query(query, key, local));

    if (test == NULL)
        return false;
    rt_fetch(key->varno, query->rtable)->securityQuals = NIL;
    *flat = (FlatJoin){rest.items, lappend(rest.conditions, test)};
    return true;
}

static bool replace_one_join(Level level, FlatJoin *flat)
{
    Var *columns[2];
    ListCell *cell;

    foreach (cell, flat->conditions)
        if (equates_columns(lfirst(cell), columns) &&
            (replace_join(level, flat, lfirst(cell), columns[0], columns[1]) ||
             replace_join(level, flat, lfirst(cell), columns[1], columns[0])))
            return true;
    return false;
}

static bool rewrite_level(Level level)
{
    Query *query = level.query;
    FlatJoin flat = {.conditions = conjuncts_of(query->jointree->quals)};
    ColumnSearch join_columns = {query, 0, -1};
    bool changed = false;
    ListCell *cell;

    /* Flattening takes the inner joins away, with their own columns and their order. */
    if (join_collapse_limit == 1 || uses_relation((Node *)query, &join_columns))
        flat.items = query->jointree->fromlist;
    else
        foreach (cell, query->jointree->fromlist)
            flatten(lfirst(cell), &flat);
    foreach (cell, flat.conditions) {
        Expr *test = test_for_subquery(level, lfirst(cell));

        if (test != NULL)
            lfirst(cell) = test;
        changed |= test != NULL;
    }
    while (replace_one_join(level, &flat))
        changed = true;
    if (changed) {
        query->jointree = makeFromExpr(flat.items, conjunction_of(flat.conditions));
        query->hasSubLinks = true;
    }
    return changed;
}

typedef struct Rewrite {
    int depth;
    bool changed;
    bool locks_rows;
} Rewrite;

/* Goes from the inside out, so that a subquery is final before it is copied. */
static bool rewrite_levels(Node *node, Rewrite *rewrite)
{
    Query *query = (Query *)node;

    if (node == NULL || !IsA(node, Query))
        return expression_tree_walker(node, rewrite_levels, rewrite);
    /* A row that was locked or changed is checked again with the very row that it was joined to. */
    rewrite->locks_rows |= query->rowMarks != NIL ||
                           (query->commandType != CMD_SELECT && query->commandType != CMD_INSERT);
    rewrite->depth++;
    query_tree_walker(query, rewrite_levels, rewrite, QTW_IGNORE_JOINALIASES);
    if (query->commandType == CMD_SELECT)
        rewrite->changed |= rewrite_level((Level){query, rewrite->depth});
    rewrite->depth--;
    return false;
}

bool set_join_rewrite(Query *statement)
{
    Rewrite rewrite = {0};

    rewrite_levels((Node *)statement, &rewrite);
    return rewrite.changed && !rewrite.locks_rows;
}
