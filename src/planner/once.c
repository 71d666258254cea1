#include "planner/once.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/subselect.h"
#include "utils/lsyscache.h"

#include "planner/membership.h"
#include "planner/planning.h"

typedef struct Hoisting {
    PlannerInfo *root;
    bool has_children; /* whether a table does, each of which would hold a copy of a set */
    bool has_keys;     /* whether the level has sort keys, and has already made them */
    bool rechecks;     /* whether EvalPlanQual may run, which first works out every InitPlan */
} Hoisting;

typedef struct HoistedSet {
    PlannerInfo *owner;
    Node *set;
    Node *parameter;
} HoistedSet;

/* `has_subject` is not NULL within the expression that gives a CaseTestExpr its value. */
static bool depends_on_row(Node *node, void *has_subject)
{
    if (node == NULL)
        return false;
    switch (nodeTag(node)) {
    case T_Var:
    case T_PlaceHolderVar:
    case T_Aggref:
    case T_GroupingFunc:
    case T_WindowFunc:
    case T_SubPlan:
    case T_AlternativeSubPlan:
        return true;
    case T_Param:
        return ((Param *)node)->paramkind == PARAM_MULTIEXPR;
    case T_CaseTestExpr:
        return has_subject == NULL;
    case T_CaseExpr:
        if (((CaseExpr *)node)->arg != NULL)
            return depends_on_row((Node *)((CaseExpr *)node)->arg, has_subject) ||
                   expression_tree_walker(node, depends_on_row, node);
        break;
    case T_ArrayCoerceExpr:
        return depends_on_row((Node *)((ArrayCoerceExpr *)node)->arg, has_subject);
    default:
        break;
    }
    return expression_tree_walker(node, depends_on_row, has_subject);
}

static bool is_worth_hoisting(const Hoisting *hoisting, Node *node)
{
    if (!membership_is_set_type(exprType(node)) || depends_on_row(node, NULL))
        return false;
    node = membership_strip(node);
    if (IsA(node, Const))
        return hoisting->has_children && !((Const *)node)->constisnull &&
               VARSIZE_ANY(DatumGetPointer(((Const *)node)->constvalue)) > ONCE_SMALL_BYTES;
    if (IsA(node, Param))
        return hoisting->has_children && once_original(hoisting->root, node) == node;
    return !contain_volatile_functions(node) && !expression_returns_set(node);
}

/* Plans (SELECT set), and puts a Set Value in the place of its Result. */
static Node *make_init_plan(PlannerInfo *root, Node *set)
{
    Query *query = makeNode(Query);
    SubLink *subquery = makeNode(SubLink);
    CustomScan *value = makeNode(CustomScan);

    query->commandType = CMD_SELECT;
    query->jointree = makeFromExpr(NIL, NULL);
    query->targetList = list_make1(makeTargetEntry((Expr *)set, 1, NULL, false));
    subquery->subLinkType = EXPR_SUBLINK;
    subquery->subselect = (Node *)query;
    subquery->location = -1;

    Node *parameter = SS_process_sublinks(root, (Node *)subquery, false);

    value->scan.plan = llast_node(Result, root->glob->subplans)->plan;
    NodeSetTag(value, T_CustomScan);
    value->scan.plan.parallel_safe |= root->glob->parallelModeOK && is_parallel_safe(root, set);
    value->methods = &once_methods;
    llast(root->glob->subplans) = value;
    return parameter;
}

/*
 * The level that gets the InitPlan. The one that build_minmax_path makes, before its parent opens a
 * table, can have none.
 */
static PlannerInfo *owner_of(PlannerInfo *root)
{
    PlannerInfo *parent = root->parent_root;

    return parent != NULL && parent->agginfos != NIL && parent->simple_rel_array == NULL ? parent
                                                                                         : root;
}

/* Equal sets get one parameter, so expressions that were equal stay so. */
static Node *hoist(PlannerInfo *root, Node *set)
{
    Planning *planning = planning_of(root);
    PlannerInfo *owner = owner_of(root);
    HoistedSet *hoisted;
    ListCell *cell;

    if (root->parent_root == NULL && planning->unhoisted == NULL)
        planning->unhoisted = copyObjectImpl(root->parse);
    foreach (cell, planning->hoisted_sets) {
        hoisted = lfirst(cell);
        if (hoisted->owner == owner && equal(hoisted->set, set))
            return copyObjectImpl(hoisted->parameter);
    }
    hoisted = palloc(sizeof(HoistedSet));
    *hoisted = (HoistedSet){owner, set, make_init_plan(owner, set)};
    planning->hoisted_sets = lappend(planning->hoisted_sets, hoisted);
    return hoisted->parameter;
}

/* Whether a condition's sides may be in an equivalence class, where sort keys must find them. */
static bool is_equality(Node *node)
{
    return is_opclause(node) &&
           op_mergejoinable(((OpExpr *)node)->opno, exprType(get_leftop(node)));
}

static bool hoist_arguments(Node *node, Hoisting *hoisting)
{
    ListCell *cell;

    /* The parameters in a SubPlan's test change with each row of the subquery. */
    if (node == NULL || IsA(node, PlaceHolderVar) || IsA(node, SubPlan))
        return false;
    if (hoisting->has_keys && is_equality(node))
        return false;
    /* A branch that no row reaches must raise no error. */
    if (hoisting->rechecks && IsA(node, CaseExpr))
        return hoist_arguments((Node *)((CaseExpr *)node)->arg, hoisting) ||
               hoist_arguments((Node *)linitial_node(CaseWhen, ((CaseExpr *)node)->args)->expr,
                               hoisting);
    if (hoisting->rechecks && IsA(node, CoalesceExpr))
        return hoist_arguments(linitial(((CoalesceExpr *)node)->args), hoisting);
    foreach (cell, IsA(node, OpExpr)     ? ((OpExpr *)node)->args
                   : IsA(node, FuncExpr) ? ((FuncExpr *)node)->args
                                         : NIL)
        if (is_worth_hoisting(hoisting, lfirst(cell)))
            lfirst(cell) = hoist(hoisting->root, lfirst(cell));
    return expression_tree_walker(node, hoist_arguments, hoisting);
}

void once_hoist_sets(PlannerInfo *root, bool is_late)
{
    Planning *planning = planning_of(root);
    Query *query = root->parse;
    Hoisting hoisting = {.root = root};
    ListCell *cell;

    if (list_member_ptr(planning->hoisted_levels, root))
        return;
    planning->hoisted_levels = lcons(root, planning->hoisted_levels);
    hoisting.rechecks = query->rowMarks != NIL ||
                        (query->commandType != CMD_SELECT && query->commandType != CMD_INSERT);
    hoisting.has_keys = is_late && (root->query_pathkeys != NIL || query->groupClause != NIL ||
                                    query->sortClause != NIL || query->distinctClause != NIL ||
                                    query->hasWindowFuncs);
    foreach (cell, query->rtable)
        hoisting.has_children |= lfirst_node(RangeTblEntry, cell)->inh;
    hoist_arguments((Node *)query->jointree, &hoisting);
    foreach (cell, query->rtable)
        hoist_arguments((Node *)lfirst_node(RangeTblEntry, cell)->securityQuals, &hoisting);

    /* A grouping set can make a key NULL. Windows and sort keys hold copies that must match. */
    if (query->groupingSets != NIL || query->hasWindowFuncs || hoisting.has_keys)
        return;
    hoist_arguments((Node *)root->processed_tlist, &hoisting);
    hoist_arguments(query->havingQual, &hoisting);
}

void once_restore_query(PlannerInfo *root)
{
    const Query *unhoisted = planning_of(root)->unhoisted;

    if (unhoisted == NULL)
        return;
    root->parse->jointree = unhoisted->jointree;
    root->parse->targetList = unhoisted->targetList;
    root->parse->havingQual = unhoisted->havingQual;
}

/* The position of that subquery among the statement's subplans, or -1. */
static int find_init_plan(const PlannerInfo *root, Node *expression)
{
    const Param *parameter = (Param *)membership_strip(expression);
    ListCell *cell;

    if (!IsA(parameter, Param) || parameter->paramkind != PARAM_EXEC)
        return -1;
    for (; root != NULL; root = root->parent_root)
        foreach (cell, root->init_plans) {
            const SubPlan *subplan = lfirst(cell);

            if (subplan->subLinkType == EXPR_SUBLINK &&
                linitial_int(subplan->setParam) == parameter->paramid)
                return subplan->plan_id - 1;
        }
    return -1;
}

PlannerInfo *once_subquery_of(PlannerInfo *root, Node *expression)
{
    int position = find_init_plan(root, expression);

    return position < 0 ? NULL : list_nth(root->glob->subroots, position);
}

Node *once_original(PlannerInfo *root, Node *set)
{
    int position = find_init_plan(root, set);
    Node *original =
        position < 0 ? NULL : once_expression(list_nth(root->glob->subplans, position));

    return original != NULL ? membership_strip(original) : set;
}
