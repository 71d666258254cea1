#include "scan/set/set_scan.h"

#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "bloomfilter/key.h"

/* Even if every row is expected to pass: the set may be smaller by the time that the plan runs. */
#define MAX_ROW_SHARE 0.8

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

/* The RestrictInfos that test columns by a set. */
static List *choose_tests(PlannerInfo *root, RelOptInfo *rel, List *clauses)
{
    List *tests = NIL;
    MembershipTest test;
    ListCell *cell;

    foreach (cell, clauses)
        if (scan_match_test(root, rel, lfirst(cell), &test) && is_of_columns(rel, test.id))
            tests = lappend(tests, lfirst(cell));
    return tests;
}

static Plan *plan_set_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                           List *clauses, List *children)
{
    CustomScan *scan = scan_make_plan(path, &set_scan_methods, targets, clauses);
    /* For a partitionwise join, the clauses are translations of the path's. */
    List *tests = extract_actual_clauses(choose_tests(root, rel, clauses), false);
    ListCell *cell;

    if (tests == NIL)
        elog(ERROR, "set scan has lost its condition");
    foreach (cell, scan->scan.plan.qual)
        if (list_member_ptr(tests, lfirst(cell)))
            scan->custom_private = lappend_int(scan->custom_private, foreach_current_index(cell));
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
    List *tests = choose_tests(root, rel, clauses);
    Cost set_cost = 0;
    bool gains = false;
    ListCell *cell;

    /* Other kinds of table gain nothing, and may have a scan that reads fewer columns. */
    if (tests == NIL || has_join_equality(parameters) || !scan_table_is_heap(root, rel))
        return;
    foreach (cell, tests) {
        MembershipTest test;
        QualCost set;

        membership_match((Node *)lfirst_node(RestrictInfo, cell)->clause, &test);
        cost_qual_eval_node(&set, test.set, root);
        set_cost += set.per_tuple;
        /* A row at a time, the only gain is in evaluating the set once. */
        gains |= list_length(clauses) == 1 || !membership_key_is_varlena(test.id) ||
                 !(IsA(test.set, Const) || IsA(test.set, Param) || IsA(test.set, Var));
    }
    if (!gains)
        return;

    QualCost all;
    QualCost rest;

    cost_qual_eval(&all, clauses, root);
    cost_qual_eval(&rest, list_difference_ptr(clauses, tests), root);

    Cost row = scan_work_cost(SCAN_WORK_TABLE_ROW) +
               scan_selectivity(root, rel, tests) * (cpu_tuple_cost + rest.per_tuple);
    Cost plain_row = cpu_tuple_cost + all.per_tuple;
    double row_share = row < MAX_ROW_SHARE * plain_row ? row / plain_row : MAX_ROW_SHARE;

    add_path(rel, make_path(root, rel, parameters ? parameters->ppi_req_outer : NULL, 0, row_share,
                            set_cost));
    if (parameters != NULL || !rel->consider_parallel)
        return;

    int workers = compute_parallel_worker(rel, rel->pages, -1, max_parallel_workers_per_gather);

    if (workers > 0)
        add_partial_path(rel, make_path(root, rel, NULL, workers, row_share, set_cost));
}
