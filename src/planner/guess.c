#include "planner/guess.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "planner/membership.h"
#include "planner/once.h"
#include "planner/peek.h"
#include "planner/planning.h"
#include "planner/statistics.h"

#define UNKNOWN ((SetGuess){NULL, -1})

typedef struct Guessing {
    PlannerInfo *root;
    bool may_run;
} Guessing;

typedef struct KeptGuess {
    Guessing how;
    Node *set;
    SetGuess guess;
} KeptGuess;

static Node *result_of(const PlannerInfo *subquery)
{
    return membership_strip((Node *)linitial_node(TargetEntry, subquery->processed_tlist)->expr);
}

static bool takes_keys(const Aggref *aggregate)
{
    ListCell *cell;

    foreach (cell, aggregate->aggargtypes)
        if (membership_is_set_type(lfirst_oid(cell)))
            return false;
    return aggregate->args != NIL;
}

Aggref *guess_key_aggregate(const PlannerInfo *subquery)
{
    Node *result = result_of(subquery);

    return IsA(result, Aggref) && takes_keys((Aggref *)result) ? (Aggref *)result : NULL;
}

/* The rows that a planned query level aggregates. The join of all its tables is made last. */
static double input_rows(const PlannerInfo *root)
{
    int only;

    if (root->join_rel_list != NIL) {
        const RelOptInfo *join = llast(root->join_rel_list);

        return (join->top_parent_relids != NULL
                    ? find_join_rel((PlannerInfo *)root, join->top_parent_relids)
                    : join)
            ->rows;
    }
    return bms_get_singleton_member(root->all_baserels, &only) ? root->simple_rel_array[only]->rows
                                                               : -1;
}

static SetGuess guess_aggregate(PlannerInfo *root, const Aggref *aggregate, bool may_run)
{
    double rows = input_rows(root);

    if (rows < 0 || aggregate->args == NIL)
        return UNKNOWN;

    Node *input = (Node *)linitial_node(TargetEntry, aggregate->args)->expr;
    bool is_row;

    if (takes_keys(aggregate)) {
        List *parts = membership_key_parts(input, &is_row);
        VariableStatData data;
        bool has_count = list_length(parts) == 1 && statistics_examine(root, input, &data) > 0;

        if (list_length(parts) == 1)
            ReleaseVariableStats(data);
        return (SetGuess){NULL,
                          has_count ? estimate_num_groups(root, parts, rows, NULL, NULL) : rows};
    }
    if (!membership_is_set_type(exprType(input)))
        return UNKNOWN;

    /* No combination of sets is larger than their sum. */
    double each = guess_set(root, input, may_run).members;

    return each < 0 ? UNKNOWN : (SetGuess){NULL, each * rows};
}

static SetGuess guess_column(PlannerInfo *root, Var *column)
{
    const RelOptInfo *rel = statistics_table_of(root, (Node *)column);
    SetStatistics statistics;
    bool has_statistics = statistics_of_column(root, (Node *)column, &statistics);
    PeekedRows rows;

    if (rel != NULL && (rel->baserestrictinfo != NIL || !has_statistics) &&
        peek_column(root, column, &rows))
        return (SetGuess){rows.only, rows.members / rows.count};
    return has_statistics ? (SetGuess){NULL, statistics.non_null * statistics.mean_size} : UNKNOWN;
}

static Node *fill_in_sets(Node *node, Guessing *how)
{
    if (node == NULL || IsA(node, Aggref) || IsA(node, SubPlan) || IsA(node, PlaceHolderVar))
        return node;
    if ((IsA(node, Var) || IsA(node, Param)) && membership_is_set_type(exprType(node))) {
        Const *value = guess_set(how->root, node, how->may_run).value;

        return value != NULL ? (Node *)value : node;
    }
    return expression_tree_mutator(node, fill_in_sets, how);
}

/* An upper bound from the operands of a set operator, or of a fused nest of them. */
static SetGuess guess_from_operands(Guessing *how, Oid function, List *operands)
{
    bool intersects;
    double members = -1;
    ListCell *cell;

    if (!membership_is_set_operator(function, &intersects))
        return UNKNOWN;
    foreach (cell, operands) {
        if (!membership_is_set_type(exprType(lfirst(cell))))
            continue;

        double operand = guess_set(how->root, lfirst(cell), how->may_run).members;

        if (operand < 0 && !intersects)
            return UNKNOWN;
        if (operand >= 0)
            members = members < 0  ? operand
                      : intersects ? Min(members, operand)
                                   : members + operand;
    }
    return (SetGuess){NULL, members};
}

static SetGuess guess_expression(Guessing *how, Node *set)
{
    Node *filled = fill_in_sets(set, how);

    if (how->may_run && !contain_var_clause(filled) && !contain_agg_clause(filled) &&
        IsA(filled = membership_strip(peek_expression(how->root, filled)), Const))
        return guess_set(how->root, filled, false);
    if (IsA(set, CoalesceExpr))
        return (SetGuess){
            NULL,
            guess_set(how->root, linitial(((CoalesceExpr *)set)->args), how->may_run).members};
    if (IsA(set, OpExpr))
        return guess_from_operands(how, get_opcode(((OpExpr *)set)->opno), ((OpExpr *)set)->args);
    if (IsA(set, FuncExpr))
        return guess_from_operands(how, ((FuncExpr *)set)->funcid, ((FuncExpr *)set)->args);
    return UNKNOWN;
}

static SetGuess make_guess(Guessing *how, Node *set)
{
    PlannerInfo *subquery = once_subquery_of(how->root, set);

    if (subquery != NULL)
        return guess_set(subquery, result_of(subquery), how->may_run);
    if (IsA(set, Param)) {
        Node *value = estimate_expression_value(how->root, set);

        return IsA(value, Const) ? guess_set(how->root, value, false) : UNKNOWN;
    }
    if (IsA(set, Var))
        return guess_column(how->root, (Var *)set);
    if (IsA(set, Aggref))
        return guess_aggregate(how->root, (Aggref *)set, how->may_run);
    return guess_expression(how, set);
}

SetGuess guess_set(PlannerInfo *root, Node *set, bool may_run)
{
    Const *constant = (Const *)membership_strip(set);
    ListCell *cell;

    check_stack_depth();
    if (IsA(constant, Const))
        return (SetGuess){
            constant, constant->constisnull
                          ? 0
                          : peek_members(constant->constvalue, getBaseType(constant->consttype))};
    if (root == NULL)
        return UNKNOWN;

    Planning *planning = planning_of(root);

    foreach (cell, planning->guesses) {
        const KeptGuess *kept = lfirst(cell);

        if (kept->how.root == root && kept->how.may_run >= may_run && equal(kept->set, set))
            return kept->guess;
    }

    MemoryContext caller = MemoryContextSwitchTo(root->planner_cxt);
    KeptGuess *kept = palloc(sizeof(KeptGuess));

    *kept = (KeptGuess){{root, may_run}, copyObjectImpl(set)};
    kept->guess = make_guess(&kept->how, membership_strip(kept->set));
    planning->guesses = lcons(kept, planning->guesses);
    MemoryContextSwitchTo(caller);
    return kept->guess;
}
