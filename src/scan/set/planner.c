#include "scan/set/set_scan.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type_d.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/spccache.h"

#include "bloomfilter/key.h"

static Selectivity share_passing(PlannerInfo *root, RelOptInfo *rel, List *clauses)
{
    return clauselist_selectivity(root, clauses, (int)rel->relid, JOIN_INNER, NULL);
}

List *key_parts(Node *key, bool *is_row)
{
    *is_row = IsA(key, RowExpr) && ((RowExpr *)key)->row_typeid == RECORDOID;
    return *is_row ? ((RowExpr *)key)->args : list_make1(key);
}

bool key_has_any_length(Node *key)
{
    bool is_row;
    ListCell *cell;

    foreach (cell, key_parts(key, &is_row))
        if (get_typlen(exprType(lfirst(cell))) < 0)
            return true;
    return false;
}

static bool is_of_columns(RelOptInfo *rel, Node *key)
{
    bool is_row;
    List *parts = key_parts(key, &is_row);
    ListCell *cell;

    foreach (cell, parts)
        if (id_attribute(rel->relid, lfirst(cell)) == 0)
            return false;
    return parts != NIL && list_length(parts) <= BLOOM_MAX_FIELDS;
}

/* The test of columns that passes the fewest rows, or NULL. */
static RestrictInfo *choose_test(PlannerInfo *root, RelOptInfo *rel, List *clauses,
                                 Membership *chosen)
{
    RestrictInfo *best = NULL;
    ListCell *cell;

    foreach (cell, clauses) {
        Membership test;

        if (tests_by_fixed_set(root, rel, lfirst(cell), &test) && is_of_columns(rel, test.id) &&
            (best == NULL || share_passing(root, rel, list_make1(lfirst(cell))) <
                                 share_passing(root, rel, list_make1(best)))) {
            best = lfirst(cell);
            *chosen = test;
        }
    }
    return best;
}

static Plan *plan_set_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                           List *clauses, List *children)
{
    CustomScan *scan = makeNode(CustomScan);
    Membership test;
    /* For a partitionwise join, the clauses are translations of the path's. */
    RestrictInfo *chosen = choose_test(root, rel, clauses, &test);
    ListCell *cell;

    if (chosen == NULL)
        elog(ERROR, "set scan has lost its condition");
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = extract_actual_clauses(clauses, false);
    foreach (cell, scan->scan.plan.qual)
        if (lfirst(cell) == chosen->clause)
            scan->custom_private = list_make1_int(foreach_current_index(cell));
    scan->scan.scanrelid = rel->relid;
    scan->flags = path->flags;
    scan->methods = &set_scan_methods;
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = SET_SCAN_NAME,
                                               .PlanCustomPath = plan_set_scan};

/* A sequential scan's path, with `row_share` of its cost for each row and the set's cost once. */
static Path *make_path(PlannerInfo *root, RelOptInfo *rel, Relids outer, int workers,
                       double row_share, Cost set_cost)
{
    CustomPath *custom = makeNode(CustomPath);
    Path *path = &custom->path;
    double page_cost;

    *path = *create_seqscan_path(root, rel, outer, workers);
    NodeSetTag(path, T_CustomPath);
    path->pathtype = T_CustomScan;
    get_tablespace_page_costs(rel->reltablespace, NULL, &page_cost);

    Cost row_costs = path->total_cost - path->startup_cost - page_cost * rel->pages;

    path->startup_cost += set_cost;
    path->total_cost += set_cost - row_costs * (1 - row_share);
    custom->flags = CUSTOMPATH_SUPPORT_PROJECTION | CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
    custom->methods = &path_methods;
    return path;
}

/* Other kinds of table gain nothing, and may have a scan of their own that reads fewer columns. */
static bool is_heap(PlannerInfo *root, RelOptInfo *rel)
{
    Relation table = table_open(planner_rt_fetch(rel->relid, root)->relid, NoLock);
    bool result = table->rd_tableam == GetHeapamTableAmRoutine();

    table_close(table, NoLock);
    return result;
}

/*
 * Scanning the table for each outer row would beat a hash or merge join only if there were just one
 * such row. An estimate of one is too often wrong to bet a quadratic plan on.
 */
static bool has_join_equality(const ParamPathInfo *parameters)
{
    ListCell *cell;

    foreach (cell, parameters != NULL ? parameters->ppi_clauses : NIL) {
        const RestrictInfo *clause = lfirst(cell);

        if (clause->can_join &&
            (OidIsValid(clause->hashjoinoperator) || clause->mergeopfamilies != NIL))
            return true;
    }
    return false;
}

void set_scan_add_paths(PlannerInfo *root, RelOptInfo *rel, ParamPathInfo *parameters,
                        List *clauses)
{
    Membership test;
    RestrictInfo *chosen = choose_test(root, rel, clauses, &test);

    if (chosen == NULL || has_join_equality(parameters) || !is_heap(root, rel))
        return;

    List *others = list_delete_ptr(list_copy(clauses), chosen);

    /* A row at a time, the only gain is in working a set out once. */
    if (others != NIL && key_has_any_length(test.id) &&
        (IsA(test.set, Const) || IsA(test.set, Param) || IsA(test.set, Var)))
        return;

    QualCost all;
    QualCost rest;
    QualCost set;

    cost_qual_eval(&all, clauses, root);
    cost_qual_eval(&rest, others, root);
    cost_qual_eval_node(&set, test.set, root);

    Cost row = work_cost(WORK_TABLE_ROW) +
               share_passing(root, rel, list_make1(chosen)) * (cpu_tuple_cost + rest.per_tuple);
    Cost plain_row = cpu_tuple_cost + all.per_tuple;
    double row_share = row < plain_row ? row / plain_row : 1;

    add_path(rel, make_path(root, rel, parameters ? parameters->ppi_req_outer : NULL, 0, row_share,
                            set.per_tuple));
    if (parameters != NULL || !rel->consider_parallel)
        return;

    int workers = compute_parallel_worker(rel, rel->pages, -1, max_parallel_workers_per_gather);

    if (workers > 0)
        add_partial_path(rel, make_path(root, rel, NULL, workers, row_share, set.per_tuple));
}
