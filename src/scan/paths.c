#include "scan/paths.h"

#include "catalog/pg_class.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "scan/append.h"
#include "scan/lookup/lookup.h"
#include "scan/set/set_scan.h"

static set_rel_pathlist_hook_type next_hook;

Cost work_cost(double work)
{
    return work / WORK_OPERATOR * cpu_operator_cost;
}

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

bool is_fixed(PlannerInfo *root, RelOptInfo *rel, Node *value)
{
    return !bms_is_member(rel->relid, pull_varnos(root, value)) &&
           !contain_volatile_functions(value) && !has_volatile_subplan(value, root);
}

bool may_lead(RestrictInfo *clause, RelOptInfo *rel)
{
    return !clause->pseudoconstant && restriction_is_securely_promotable(clause, rel);
}

bool tests_by_fixed_set(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *clause, Membership *test)
{
    return as_membership((Node *)clause->clause, test) && may_lead(clause, rel) &&
           is_fixed(root, rel, test->set);
}

AttrNumber id_attribute(Index relid, Node *id)
{
    while (IsA(id, RelabelType))
        id = (Node *)((RelabelType *)id)->arg;

    Var *column = (Var *)id;

    return IsA(column, Var) && column->varno == (int)relid ? Max(column->varattno, 0) : 0;
}

static bool is_plain_table(RelOptInfo *rel, RangeTblEntry *entry)
{
    ListCell *cell;

    if (entry->rtekind != RTE_RELATION || entry->inh || entry->tablesample != NULL ||
        (entry->relkind != RELKIND_RELATION && entry->relkind != RELKIND_MATVIEW) ||
        IS_DUMMY_REL(rel))
        return false;
    /* Only a TID scan can check WHERE CURRENT OF. */
    foreach (cell, rel->baserestrictinfo)
        if (IsA(lfirst_node(RestrictInfo, cell)->clause, CurrentOfExpr))
            return false;
    return true;
}

/* Adds to a list, if it is new, the relations that a path needs in order to check a clause. */
static List *add_outer(List *outers, RelOptInfo *rel, Relids needed)
{
    Relids outer = bms_del_member(bms_union(needed, rel->lateral_relids), (int)rel->relid);
    ListCell *cell;

    foreach (cell, outers)
        if (bms_equal(lfirst(cell), outer))
            return outers;
    return lappend(outers, bms_is_empty(outer) ? NULL : outer);
}

static void add_paths(PlannerInfo *root, RelOptInfo *rel, Index position, RangeTblEntry *entry)
{
    List *outers = NIL;
    Membership test;
    ListCell *cell;

    if (next_hook != NULL)
        next_hook(root, rel, position, entry);
    if (entry->inh && IS_OTHER_REL(rel))
        append_keep_plain(root, rel);
    if (!is_plain_table(rel, entry))
        return;
    foreach (cell, rel->baserestrictinfo)
        if (tests_by_fixed_set(root, rel, lfirst(cell), &test))
            outers = add_outer(outers, rel, NULL);
    foreach (cell, rel->joininfo) {
        RestrictInfo *clause = lfirst(cell);

        if (tests_by_fixed_set(root, rel, clause, &test) && join_clause_is_movable_to(clause, rel))
            outers = add_outer(outers, rel, clause->clause_relids);
    }
    if (outers == NIL)
        return;

    List *plain = rel->pathlist;

    if (IS_OTHER_REL(rel))
        rel->pathlist = NIL;
    foreach (cell, outers) {
        ParamPathInfo *parameters = get_baserel_parampathinfo(root, rel, lfirst(cell));
        List *clauses =
            list_concat_copy(rel->baserestrictinfo, parameters ? parameters->ppi_clauses : NIL);

        lookup_add_paths(root, rel, parameters, clauses);
        set_scan_add_paths(root, rel, parameters, clauses);
    }
    if (IS_OTHER_REL(rel))
        append_keep_paths(rel, plain);
}

void paths_init(void)
{
    RegisterCustomScanMethods(&lookup_scan_methods);
    RegisterCustomScanMethods(&set_scan_methods);
    next_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = add_paths;
}
