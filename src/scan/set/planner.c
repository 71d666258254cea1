#include "scan/set/set_scan.h"

#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "bloomfilter/key.h"

/* Whether a key is a column of the table, or a ROW(...) of them. */
static bool is_of_columns(RelOptInfo *rel, Node *key)
{
    bool is_row;
    List *parts = membership_key_parts(key, &is_row);
    ListCell *cell;

    foreach (cell, parts)
        if (scan_column_of(rel->relid, lfirst(cell)) == 0)
            return false;
    return parts != NIL && list_length(parts) <= BLOOM_MAX_FIELDS;
}

/* The test of columns that passes the fewest rows, or NULL. */
static RestrictInfo *choose_test(PlannerInfo *root, RelOptInfo *rel, List *clauses,
                                 MembershipTest *chosen)
{
    RestrictInfo *best = NULL;
    ListCell *cell;

    foreach (cell, clauses) {
        MembershipTest test;

        if (scan_match_test(root, rel, lfirst(cell), &test) && is_of_columns(rel, test.id) &&
            (best == NULL || scan_selectivity(root, rel, list_make1(lfirst(cell))) <
                                 scan_selectivity(root, rel, list_make1(best)))) {
            best = lfirst(cell);
            *chosen = test;
        }
    }
    return best;
}

static Plan *plan_set_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                           List *clauses, List *children)
{
    CustomScan *scan = scan_make_plan(path, &set_scan_methods, targets, clauses);
    MembershipTest test;
    /* For a partitionwise join, the clauses are translations of the path's. */
    RestrictInfo *chosen = choose_test(root, rel, clauses, &test);
    ListCell *cell;

    if (chosen == NULL)
        elog(ERROR, "set scan has lost its condition");
    foreach (cell, scan->scan.plan.qual)
        if (lfirst(cell) == chosen->clause)
            scan->custom_private = list_make1_int(foreach_current_index(cell));
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = SET_SCAN_NAME,
                                               .PlanCustomPath = plan_set_scan};

/* A sequential scan's path, with `row_share` of its cost for each row and the set's cost once. */
static Path *make_path(PlannerInfo *root, RelOptInfo *rel, Relids outer, int workers,
                       double row_share, Cost set_cost)
{
    CustomPath *custom = scan_make_path(
        rel, &path_methods, CUSTOMPATH_SUPPORT_PROJECTION | CUSTOMPATH_SUPPORT_BACKWARD_SCAN);
    Path *path = &custom->path;

    *path = *create_seqscan_path(root, rel, outer, workers);
    NodeSetTag(path, T_CustomPath);
    path->pathtype = T_CustomScan;

    Cost row_costs =
        path->total_cost - path->startup_cost - scan_page_cost(rel->reltablespace, 1) * rel->pages;

    path->startup_cost += set_cost;
    path->total_cost += set_cost - row_costs * (1 - row_share);
    return path;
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
    MembershipTest test;
    RestrictInfo *chosen = choose_test(root, rel, clauses, &test);

    /* Other kinds of table gain nothing, and may have a scan that reads fewer columns. */
    if (chosen == NULL || has_join_equality(parameters) || !scan_table_is_heap(root, rel))
        return;

    List *others = list_delete_ptr(list_copy(clauses), chosen);

    /* A row at a time, the only gain is in evaluating the set once. */
    if (others != NIL && membership_key_is_varlena(test.id) &&
        (IsA(test.set, Const) || IsA(test.set, Param) || IsA(test.set, Var)))
        return;

    QualCost all;
    QualCost rest;
    QualCost set;

    cost_qual_eval(&all, clauses, root);
    cost_qual_eval(&rest, others, root);
    cost_qual_eval_node(&set, test.set, root);

    Cost row = scan_work_cost(SCAN_WORK_TABLE_ROW) +
               scan_selectivity(root, rel, list_make1(chosen)) * (cpu_tuple_cost + rest.per_tuple);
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
