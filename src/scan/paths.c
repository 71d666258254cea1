#include "scan/paths.h"

#include <math.h>

#include "access/table.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/spccache.h"

#include "index/visible.h"
#include "planner/estimate.h"
#include "planner/once.h"
#include "scan/partition.h"

/* Whether a planned subquery, or one within it, calls a volatile function. */
static bool is_volatile_subplan(PlannerInfo *root, const SubPlan *subplan)
{
    const PlannerInfo *top = list_nth(root->glob->subroots, subplan->plan_id - 1);
    ListCell *cell;

    foreach (cell, root->glob->subroots)
        for (const PlannerInfo *level = lfirst(cell); level != NULL; level = level->parent_root)
            if (level == top &&
                contain_volatile_functions((Node *)lfirst_node(PlannerInfo, cell)->parse))
                return true;
    return false;
}

/* contain_volatile_functions does not look into a subquery once that is planned. */
static bool has_volatile_subplan(Node *node, PlannerInfo *root)
{
    return node != NULL && ((IsA(node, SubPlan) && is_volatile_subplan(root, (SubPlan *)node)) ||
                            expression_tree_walker(node, has_volatile_subplan, root));
}

bool scan_value_is_fixed(PlannerInfo *root, RelOptInfo *rel, Node *value)
{
    return !bms_is_member(rel->relid, pull_varnos(root, value)) &&
           !contain_volatile_functions(value) && !has_volatile_subplan(value, root);
}

bool scan_clause_may_lead(RestrictInfo *clause, RelOptInfo *rel)
{
    return !clause->pseudoconstant && restriction_is_securely_promotable(clause, rel);
}

bool scan_match_test(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *clause, MembershipTest *test)
{
    return membership_match((Node *)clause->clause, test) && scan_clause_may_lead(clause, rel) &&
           scan_value_is_fixed(root, rel, test->set);
}

AttrNumber scan_column_of(Index relid, Node *id)
{
    Var *column = (Var *)membership_strip(id);

    return IsA(column, Var) && column->varno == (int)relid ? Max(column->varattno, 0) : 0;
}

bool scan_table_is_heap(PlannerInfo *root, const RelOptInfo *rel)
{
    /* The planner already holds a lock. */
    Relation table = table_open(planner_rt_fetch(rel->relid, root)->relid, NoLock);
    bool is_heap = visible_supports(table);

    table_close(table, NoLock);
    return is_heap;
}

bool scan_is_pruned(PlannerInfo *root, RelOptInfo *rel, const MembershipTest *test)
{
    Bitmap set;

    if (!IS_OTHER_REL(rel) || test->is_filter ||
        !estimate_open_constant(&set, once_original(root, test->set)))
        return false;

    Relation table = table_open(planner_rt_fetch(rel->relid, root)->relid, NoLock);
    ExprContext *context = CreateStandaloneExprContext();
    bool is_pruned =
        partition_excludes_set(table, scan_column_of(rel->relid, test->id), &set, context);

    FreeExprContext(context, true);
    table_close(table, NoLock);
    return is_pruned;
}

Selectivity scan_selectivity(PlannerInfo *root, const RelOptInfo *rel, List *clauses)
{
    return clauselist_selectivity(root, clauses, (int)rel->relid, JOIN_INNER, NULL);
}

Cost scan_page_cost(Oid tablespace, double share)
{
    double random;
    double sequential;

    get_tablespace_page_costs(tablespace, &random, &sequential);
    return sequential + (random - sequential) * (1 - sqrt(share));
}

CustomPath *scan_make_path(RelOptInfo *rel, const CustomPathMethods *methods, uint32 flags)
{
    CustomPath *path = makeNode(CustomPath);

    path->path.pathtype = T_CustomScan;
    path->path.parent = rel;
    path->path.pathtarget = rel->reltarget;
    path->path.parallel_safe = rel->consider_parallel;
    path->flags = flags;
    path->methods = methods;
    return path;
}

CustomScan *scan_make_plan(const CustomPath *path, const CustomScanMethods *methods, List *targets,
                           List *clauses)
{
    CustomScan *plan = makeNode(CustomScan);

    plan->scan.plan.targetlist = targets;
    plan->scan.plan.qual = extract_actual_clauses(clauses, false);
    plan->scan.scanrelid = bms_singleton_member(path->path.parent->relids);
    plan->flags = path->flags;
    plan->methods = methods;
    return plan;
}
