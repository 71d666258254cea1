#include "scan/join_filter/scope.h"

#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

/*
 * set_plan_references has added a level's offset to its links from children to parents, and given
 * them to the plan. The server's estimates follow those links, so the level gets its own back.
 */
static void restore_parent_links(PlannerInfo *root)
{
    for (int i = 1; root->append_rel_array != NULL && i < root->simple_rel_array_size; i++) {
        AppendRelInfo *link = root->append_rel_array[i];

        if (link == NULL || link->child_relid == i)
            continue;
        link = root->append_rel_array[i] = copyObject(link);
        link->parent_relid -= link->child_relid - i;
        link->child_relid = i;
    }
}

/* The planner merges a view that is a UNION ALL into the query above, even if it is a barrier. */
static const RelOptInfo *merged_barrier(PlannerInfo *root, Index member,
                                        const RelOptInfo *otherwise)
{
    while (root->append_rel_array != NULL && root->append_rel_array[member] != NULL) {
        member = root->append_rel_array[member]->parent_relid;
        if (planner_rt_fetch(member, root)->security_barrier)
            return root->simple_rel_array[member];
    }
    return otherwise;
}

/*
 * Notes the relations of one query level. add_rtes_to_flat_rtable copies a level's entries in
 * order, and the copies share their eref with the originals.
 */
static void add_level(PlanScope *scope, PlannerInfo *root, const RelOptInfo *barrier)
{
    List *entries = root->glob->finalrtable;
    int offset = 0;

    check_stack_depth();
    if (root->simple_rel_array_size <= 1)
        return;
    restore_parent_links(root);
    while (offset < list_length(entries) &&
           list_nth_node(RangeTblEntry, entries, offset)->eref != planner_rt_fetch(1, root)->eref)
        offset++;
    for (int i = 1; i < root->simple_rel_array_size && offset + i <= list_length(entries); i++) {
        const RelOptInfo *rel = root->simple_rel_array[i];
        const RangeTblEntry *entry = planner_rt_fetch(i, root);

        if (rel == NULL || rt_fetch(offset + i, entries)->eref != entry->eref)
            continue;

        const RelOptInfo *within = merged_barrier(root, i, barrier);

        scope->has_barrier |= within != NULL;
        scope->relations[offset + i] = (ScannedRelation){
            root, rel, within, rel->baserestrict_min_security < root->qual_security_level};
        if (entry->rtekind == RTE_SUBQUERY && rel->subroot != NULL) {
            scope->has_barrier |= entry->security_barrier;
            add_level(scope, rel->subroot, entry->security_barrier ? rel : within);
        }
    }
}

/* Leaves out what is worked out above every join, such as the nextval of INSERT ... SELECT. */
static bool is_volatile_below_output(const Query *query)
{
    Query below = *query;
    List *from = query->jointree != NULL ? query->jointree->fromlist : NIL;

    if (list_length(from) == 1 && IsA(linitial(from), RangeTblRef) && query->cteList == NIL) {
        const RangeTblEntry *entry =
            rt_fetch(linitial_node(RangeTblRef, from)->rtindex, query->rtable);

        if (entry->rtekind == RTE_SUBQUERY && entry->subquery != NULL && !entry->inh)
            /* The planner may have moved these conditions into its copy of the subquery. */
            return contain_volatile_functions(query->jointree->quals) ||
                   is_volatile_below_output(entry->subquery);
    }
    below.targetList = below.returningList = NIL;
    below.onConflict = NULL;
    return contain_volatile_functions((Node *)&below);
}

PlanScope plan_scope_make(PlannerInfo *root)
{
    PlanScope scope = {
        .relations = palloc0((list_length(root->glob->finalrtable) + 1) * sizeof(ScannedRelation)),
        .is_volatile = is_volatile_below_output(root->parse)};
    ListCell *cell;

    add_level(&scope, root, NULL);
    foreach (cell, root->glob->subroots) {
        PlannerInfo *subroot = lfirst(cell);

        if (subroot != NULL) {
            add_level(&scope, subroot, NULL);
            scope.is_volatile |= contain_volatile_functions((Node *)subroot->parse);
        }
    }
    return scope;
}

List *plan_inputs(Plan *plan)
{
    switch (nodeTag(plan)) {
    case T_Append:
        return ((Append *)plan)->appendplans;
    case T_MergeAppend:
        return ((MergeAppend *)plan)->mergeplans;
    case T_SubqueryScan:
        return list_make1(((SubqueryScan *)plan)->subplan);
    case T_ForeignScan:
    case T_BitmapHeapScan:
        return NIL;
    default:
        return plan->righttree != NULL  ? list_make2(plan->lefttree, plan->righttree)
               : plan->lefttree != NULL ? list_make1(plan->lefttree)
                                        : NIL;
    }
}

Index plan_scanned_relation(const Plan *plan)
{
    switch (nodeTag(plan)) {
    case T_SeqScan:
    case T_SampleScan:
    case T_IndexScan:
    case T_IndexOnlyScan:
    case T_BitmapHeapScan:
    case T_TidScan:
    case T_TidRangeScan:
    case T_SubqueryScan:
    case T_FunctionScan:
    case T_TableFuncScan:
    case T_ValuesScan:
    case T_CteScan:
    case T_NamedTuplestoreScan:
    case T_WorkTableScan:
    case T_ForeignScan:
    case T_CustomScan:
        return ((const Scan *)plan)->scanrelid;
    default:
        return 0;
    }
}

/* A node inside a view has only that view's relations below it, so the first one stands for it. */
static const ScannedRelation *first_relation(const PlanScope *scope, Plan *plan)
{
    while (plan_scanned_relation(plan) == 0 && plan_inputs(plan) != NIL)
        plan = linitial(plan_inputs(plan));
    return &scope->relations[plan_scanned_relation(plan)];
}

bool plan_scope_admits(const PlanScope *scope, Plan *source, Plan *target)
{
    if (!scope->has_barrier)
        return true;

    const ScannedRelation *relation = first_relation(scope, target);

    return relation->rel != NULL && (relation->barrier == NULL ||
                                     relation->barrier == first_relation(scope, source)->barrier);
}
