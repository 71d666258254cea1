#include "scan/join_filter/pushdown.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "scan/join_filter/index_plan.h"
#include "scan/join_filter/join_filter.h"
#include "scan/set/set_scan.h"

/* Keys that are slow to hash wait for a scan's own conditions if those pass less than this. */
#define SELECTIVE_SHARE 0.3

/* An expression for each of the join's conditions, or NULL for those that are left out. */
typedef struct Keys {
    Node *of[JOIN_KEY_MAX_WIDTH];
} Keys;

#define FOR_EACH_KEY(i, keys)                                                                      \
    for (int(i) = 0; (i) < JOIN_KEY_MAX_WIDTH; (i)++)                                              \
        if ((keys).of[i] != NULL)

static int subset_of(Keys keys)
{
    int subset = 0;

    FOR_EACH_KEY (i, keys)
        subset |= 1 << i;
    return subset;
}

static List *list_keys(Keys keys, int subset)
{
    List *expressions = NIL;

    FOR_EACH_KEY (i, keys)
        if (subset & 1 << i)
            expressions = lappend(expressions, keys.of[i]);
    return expressions;
}

static Oid operator_of(const Pushdown *pushdown, int key)
{
    return list_nth_oid(pushdown->join->hashoperators, key);
}

static Oid collation_of(const Pushdown *pushdown, int key)
{
    return list_nth_oid(pushdown->join->hashcollations, key);
}

Node *pushdown_strip(Node *key)
{
    while (IsA(key, RelabelType))
        key = (Node *)((RelabelType *)key)->arg;
    return key;
}

static Node *expand_columns(Node *node, void *targetlist)
{
    if (node != NULL && IsA(node, Var))
        return (Node *)get_tle_by_resno(targetlist, ((Var *)node)->varattno)->expr;
    return expression_tree_mutator(node, expand_columns, targetlist);
}

static bool is_not_leakproof(Oid function, void *unused)
{
    return !get_func_leakproof(function);
}

/*
 * What contain_leaked_vars lets by: a function with no column below it, as in the cast of an
 * array's elements, and an array of arrays, whose sizes may differ.
 */
static bool can_fail(Node *node, void *unused)
{
    return node != NULL && (check_functions_in_node(node, is_not_leakproof, NULL) ||
                            (IsA(node, ArrayExpr) && ((ArrayExpr *)node)->multidims) ||
                            expression_tree_walker(node, can_fail, NULL));
}

/*
 * Whether a key may be worked out for rows that the join would never have seen. Only leakproof
 * functions are sure not to fail on them.
 */
static bool is_harmless(Node *key)
{
    return !contain_leaked_vars(key) && !can_fail(key, NULL) && !contain_volatile_functions(key);
}

static bool has_column_outside(Node *node, void *varno)
{
    if (node != NULL && IsA(node, Var))
        return ((Var *)node)->varno != *(int *)varno || ((Var *)node)->varattno <= 0;
    return expression_tree_walker(node, has_column_outside, varno);
}

static Node *as_output(Node *node, void *unused)
{
    if (node == NULL || !IsA(node, Var))
        return expression_tree_mutator(node, as_output, NULL);

    Var *column = (Var *)copyObjectImpl(node);

    column->varno = OUTER_VAR;
    return (Node *)column;
}

/* Those keys of a node's output that come from the input `varno` alone, as keys of that input. */
static Keys keys_from(Keys keys, List *targetlist, int varno)
{
    Keys below = {0};

    FOR_EACH_KEY (i, keys) {
        Node *key = pushdown_strip(expand_columns(keys.of[i], targetlist));

        if (is_harmless(key) && contain_var_clause(key) && !has_column_outside(key, &varno))
            below.of[i] = as_output(key, NULL);
    }
    return below;
}

/* The keys as columns of the table that a node scans, or NIL. */
static List *table_columns(Plan *plan, Keys keys)
{
    Keys inputs = keys;
    List *targetlist = plan->targetlist;
    List *scan_tuple = IsA(plan, IndexOnlyScan) ? ((IndexOnlyScan *)plan)->indextlist
                       : IsA(plan, CustomScan)  ? ((CustomScan *)plan)->custom_scan_tlist
                                                : NIL;
    List *columns = NIL;

    if (scan_tuple != NIL) {
        inputs = keys_from(keys, targetlist, INDEX_VAR);
        targetlist = scan_tuple;
    }
    inputs = keys_from(inputs, targetlist, (int)plan_scanned_relation(plan));
    FOR_EACH_KEY (i, keys) {
        if (inputs.of[i] == NULL || !IsA(inputs.of[i], Var))
            return NIL;
        columns = lappend_int(columns, ((Var *)inputs.of[i])->varattno);
    }
    return columns;
}

static bool may_test_pages(const Pushdown *pushdown, Plan *plan, Keys keys)
{
    const ScannedRelation *relation = &pushdown->scope->relations[plan_scanned_relation(plan)];

    if (!(IsA(plan, SeqScan) || set_scan_is_plan(plan)) || relation->rel == NULL ||
        relation->has_security_condition || pushdown->scope->is_volatile)
        return false;
    FOR_EACH_KEY (i, keys)
        if (join_key_form(operator_of(pushdown, i), collation_of(pushdown, i)) >= JOIN_KEY_BYTES &&
            relation->rel->rows < SELECTIVE_SHARE * relation->rel->tuples)
            return false;
    return true;
}

/* Makes a node a target, if it can be one. */
static bool place(Pushdown *pushdown, Plan *plan, Keys keys)
{
    /* The rows of these do not pass through ExecProcNode, which a Parallel Hash Join sets anew. */
    if (IsA(plan, Hash) || plan->async_capable || (IsA(plan, HashJoin) && plan->parallel_aware) ||
        !plan_scope_admits(pushdown->scope, innerPlan(pushdown->join), plan))
        return false;

    Index relation = plan_scanned_relation(plan);
    List *columns =
        relation != 0 && !pushdown->scope->is_volatile ? table_columns(plan, keys) : NIL;
    bool by_pages = columns != NIL && may_test_pages(pushdown, plan, keys);
    int subset = subset_of(keys);
    int first = pg_rightmost_one_pos32(subset);
    List *entry = list_make5(makeInteger(plan->plan_node_id), makeInteger((int)relation),
                             list_keys(keys, subset), columns, makeBoolean(by_pages));
    List *index = NIL;

    if (list_length(columns) == 1 &&
        join_key_form(operator_of(pushdown, first), collation_of(pushdown, first)) ==
            JOIN_KEY_INTEGER)
        index = join_index_plan(&pushdown->scope->relations[relation], plan, linitial_int(columns));
    pushdown->targets[subset] = lappend(pushdown->targets[subset], lappend(entry, index));
    pushdown->rows[subset] +=
        pushdown->loops *
        (by_pages ? pushdown->scope->relations[relation].rel->tuples : plan->plan_rows);
    return true;
}

static bool push(Pushdown *pushdown, Plan *plan, Keys keys);

/* Whether values that are equal by this operator give one word under a key. */
static bool keeps_word(const Pushdown *pushdown, int key, Oid equality, Oid collation)
{
    return collation == collation_of(pushdown, key) &&
           equality_ops_are_compatible(equality, operator_of(pushdown, key));
}

/* Below a grouping, a filter must drop whole groups: keeps the keys that are grouping columns. */
static Keys grouping_keys(const Pushdown *pushdown, Keys keys, int count, const AttrNumber *columns,
                          const Oid *operators, const Oid *collations)
{
    Keys kept = {0};

    FOR_EACH_KEY (i, keys) {
        for (int j = 0; j < count && IsA(keys.of[i], Var); j++)
            if (columns[j] == ((Var *)keys.of[i])->varattno &&
                keeps_word(pushdown, i, operators[j], collations[j]))
                kept.of[i] = keys.of[i];
    }
    return kept;
}

/* For keys of a hash join's probe side, the columns of its build side that it equates with them. */
static Keys equated_keys(const Pushdown *pushdown, HashJoin *join, Keys keys)
{
    Keys equated = {0};

    FOR_EACH_KEY (i, keys) {
        for (int j = 0; j < list_length(join->hashkeys) && IsA(keys.of[i], Var); j++) {
            Var *probe = (Var *)pushdown_strip(list_nth(join->hashkeys, j));
            Var *build = (Var *)pushdown_strip(list_nth(((Hash *)innerPlan(join))->hashkeys, j));
            Oid equality = list_nth_oid(join->hashoperators, j);
            Oid collation = list_nth_oid(join->hashcollations, j);

            if (IsA(probe, Var) && IsA(build, Var) &&
                probe->varattno == ((Var *)keys.of[i])->varattno &&
                keeps_word(pushdown, i, equality, collation) &&
                (probe->vartype == build->vartype ||
                 join_key_form(equality, collation) == JOIN_KEY_INTEGER))
                equated.of[i] = (Node *)build;
        }
    }
    return equated;
}

/*
 * A merge join may stop before the end of an input, and a nested loop at its first match. Dropping
 * rows there would make them read further.
 */
static bool is_read_whole(const Join *join, const Plan *input)
{
    if (IsA(join, MergeJoin))
        return IsA(input, Sort);
    return !IsA(join, NestLoop) || input == outerPlan(join) || !join->inner_unique ||
           ((const NestLoop *)join)->nestParams != NIL;
}

/* Goes into each side whose rows reach the output only as they are, never as NULLs. */
static bool push_into_join(Pushdown *pushdown, Join *join, Keys keys)
{
    JoinType type = join->jointype;
    Keys outer = keys_from(keys, join->plan.targetlist, OUTER_VAR);
    Keys inner = keys_from(keys, join->plan.targetlist, INNER_VAR);
    bool placed = false;

    if (type == JOIN_INNER || type == JOIN_SEMI || type == JOIN_LEFT || type == JOIN_ANTI)
        placed = is_read_whole(join, outerPlan(join)) && push(pushdown, outerPlan(join), outer);
    if (placed && IsA(join, HashJoin) && (type == JOIN_INNER || type == JOIN_SEMI)) {
        Keys equated = equated_keys(pushdown, (HashJoin *)join, outer);

        FOR_EACH_KEY (i, equated)
            inner.of[i] = equated.of[i];
    } else if (type != JOIN_INNER && !compat_is_right_join(type))
        return placed;

    double loops = pushdown->loops;

    if (IsA(join, NestLoop))
        pushdown->loops *= outerPlan(join)->plan_rows;
    placed |= is_read_whole(join, innerPlan(join)) && push(pushdown, innerPlan(join), inner);
    pushdown->loops = loops;
    return placed;
}

static bool push_into_inputs(Pushdown *pushdown, Plan *plan, Keys keys)
{
    bool placed = false;
    ListCell *cell;

    foreach (cell, plan_inputs(plan))
        placed |= push(pushdown, lfirst(cell), keys);
    return placed;
}

/* Each filter that gets a target below an Agg must test its groups too (grouping.h). */
static bool push_into_agg(Pushdown *pushdown, Agg *agg, Keys below)
{
    Keys keys = grouping_keys(pushdown, below, agg->numCols, agg->grpColIdx, agg->grpOperators,
                              agg->grpCollations);
    int before[PUSHDOWN_SUBSETS];

    for (int subset = 0; subset < PUSHDOWN_SUBSETS; subset++)
        before[subset] = list_length(pushdown->targets[subset]);

    bool placed = push_into_inputs(pushdown, &agg->plan, keys);

    for (int subset = 0; subset < PUSHDOWN_SUBSETS; subset++)
        if (list_length(pushdown->targets[subset]) > before[subset])
            pushdown->groupings[subset] =
                lappend(pushdown->groupings[subset],
                        list_make2(makeInteger(agg->plan.plan_node_id), list_keys(keys, subset)));
    return placed;
}

/* Whether a node's input got a target. Any kind of node that is not listed needs all of its rows.
 */
static bool push_through(Pushdown *pushdown, Plan *plan, Keys keys)
{
    if (IsA(plan, HashJoin) || IsA(plan, MergeJoin) || IsA(plan, NestLoop))
        return push_into_join(pushdown, (Join *)plan, keys);

    int input = IsA(plan, SubqueryScan) ? (int)plan_scanned_relation(plan) : OUTER_VAR;
    Keys below = keys_from(keys, plan->targetlist, input);
    Agg *agg = (Agg *)plan;
    const Unique *unique = (const Unique *)plan;

    switch (nodeTag(plan)) {
    case T_Append:
    case T_MergeAppend:
    case T_Result:
    case T_SubqueryScan:
        return push_into_inputs(pushdown, plan, below);
    case T_Hash:
        if (!pushdown->runs_once || !push_into_inputs(pushdown, plan, below))
            return false;
        *pushdown->narrowed = bms_add_member(*pushdown->narrowed, plan->plan_node_id);
        return true;
    case T_Sort:
    case T_IncrementalSort:
    case T_Material:
    case T_Memoize:
        return pushdown->runs_once && push_into_inputs(pushdown, plan, below);
    case T_Agg:
        return pushdown->runs_once && agg->groupingSets == NIL && agg->chain == NIL &&
               push_into_agg(pushdown, agg, below);
    case T_Unique:
        /* Not DISTINCT ON, where the choice among equal rows would change with the others. */
        return unique->numCols == list_length(plan->targetlist) &&
               push_into_inputs(pushdown, plan,
                                grouping_keys(pushdown, below, unique->numCols, unique->uniqColIdx,
                                              unique->uniqOperators, unique->uniqCollations));
    default:
        return false;
    }
}

/* Places keys of a node's output as low as they can go. Returns whether any node took them. */
static bool push(Pushdown *pushdown, Plan *plan, Keys keys)
{
    check_stack_depth();
    return subset_of(keys) != 0 &&
           (push_through(pushdown, plan, keys) || place(pushdown, plan, keys));
}

void pushdown_run(Pushdown *pushdown)
{
    HashJoin *join = pushdown->join;
    int count = list_length(join->hashkeys);
    Keys keys = {0};
    bool may_descend = !pushdown->scope->is_volatile;

    pushdown->loops = 1;
    for (int i = 0; i < Min(count, JOIN_KEY_MAX_WIDTH); i++) {
        Node *probe = pushdown_strip(list_nth(join->hashkeys, i));
        Node *build = list_nth(((Hash *)innerPlan(join))->hashkeys, i);

        if (!op_strict(operator_of(pushdown, i)) || contain_subplans(probe) ||
            contain_subplans(build) || contain_volatile_functions(probe) ||
            contain_volatile_functions(build))
            continue;
        /* The join works out a lone key for every row of both its inputs, so we may too. */
        if (count == 1 || (is_harmless(probe) && is_harmless(build))) {
            keys.of[i] = probe;
            may_descend &= is_harmless(probe);
        }
    }
    if (may_descend)
        push(pushdown, outerPlan(join), keys);
    else if (subset_of(keys) != 0)
        place(pushdown, outerPlan(join), keys);
}
