#include "scan/lookup/lookup.h"

#include <math.h>

#include "access/sysattr.h"
#include "catalog/pg_am.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"

#include "planner/estimate.h"

/* One way to find a table's rows by a set. */
typedef struct Lookup {
    IndexOptInfo *index;
    int column;
    RestrictInfo *membership;
    MembershipTest test;
    double members;   /* set only for costing */
    List *conditions; /* other RestrictInfos that the index checks, in the order of its columns */
    List *columns;    /* the column of each */
} Lookup;

/* The planner has made `flag = true` into `flag`, and `flag = false` into `NOT flag`. */
static Expr *as_flag_comparison(IndexOptInfo *index, int column, Expr *clause)
{
    Expr *flag = is_notclause(clause) ? get_notclausearg(clause) : clause;

    if (index->opfamily[column] != BOOL_BTREE_FAM_OID ||
        !match_index_to_operand((Node *)flag, column, index))
        return clause;

    Expr *comparison =
        make_opclause(BooleanEqualOperator, BOOLOID, false, flag,
                      (Expr *)makeBoolConst(flag == clause, false), InvalidOid, InvalidOid);

    set_opfuncid((OpExpr *)comparison);
    return comparison;
}

/* The clause as a comparison with an index's column on its left, if it is one. */
static OpExpr *as_condition(PlannerInfo *root, IndexOptInfo *index, int column,
                            RestrictInfo *clause)
{
    OpExpr *call = (OpExpr *)as_flag_comparison(index, column, clause->clause);

    if (!is_opclause(call) || list_length(call->args) != 2 ||
        !scan_clause_may_lead(clause, index->rel) ||
        (OidIsValid(index->indexcollations[column]) &&
         index->indexcollations[column] != call->inputcollid))
        return NULL;
    if (match_index_to_operand(lsecond(call->args), column, index) &&
        OidIsValid(get_commutator(call->opno))) {
        call = copyObject(call);
        CommuteOpExpr(call);
        set_opfuncid(call);
    }
    return match_index_to_operand(linitial(call->args), column, index) &&
                   op_in_opfamily(call->opno, index->opfamily[column]) &&
                   scan_value_is_fixed(root, index->rel, lsecond(call->args))
               ? call
               : NULL;
}

/* Takes the clause with the smallest set, of those that test the look-up's column. */
static void choose_membership(PlannerInfo *root, RelOptInfo *rel, Lookup *lookup, List *clauses)
{
    ListCell *cell;

    foreach (cell, clauses) {
        MembershipTest test;

        if (!scan_match_test(root, rel, lfirst(cell), &test) || test.is_filter ||
            !match_index_to_operand(test.id, lookup->column, lookup->index))
            continue;
        if (lookup->membership == NULL ||
            estimate_tested_members(root, test.id, test.set) <
                estimate_tested_members(root, test.id, lookup->test.set)) {
            lookup->membership = lfirst(cell);
            lookup->test = test;
        }
    }
}

/* An index serves if a membership test is on a column, and those before it must equal a value. */
static bool match_lookup(PlannerInfo *root, RelOptInfo *rel, IndexOptInfo *index, List *clauses,
                         Lookup *lookup)
{
    *lookup = (Lookup){.index = index};
    for (int column = 0; column < index->nkeycolumns; column++) {
        bool has_equality = false;
        ListCell *cell;

        foreach (cell, clauses) {
            OpExpr *condition = as_condition(root, index, column, lfirst(cell));

            if (condition == NULL)
                continue;
            lookup->conditions = lappend(lookup->conditions, lfirst(cell));
            lookup->columns = lappend_int(lookup->columns, column);
            has_equality |= get_op_opfamily_strategy(condition->opno, index->opfamily[column]) ==
                            BTEqualStrategyNumber;
        }
        if (lookup->membership != NULL || has_equality)
            continue;
        lookup->column = column;
        if (index->opfamily[column] == INTEGER_BTREE_FAM_OID)
            choose_membership(root, rel, lookup, clauses);
        if (lookup->membership == NULL)
            break;
    }
    return lookup->membership != NULL;
}

/* Those that the index does not check. */
static List *other_clauses(const Lookup *lookup, List *clauses)
{
    return list_delete_ptr(list_difference_ptr(clauses, lookup->conditions), lookup->membership);
}

/* Whether the index has every column that the query needs. */
static bool is_index_only(PlannerInfo *root, RelOptInfo *rel, const Lookup *lookup, List *clauses)
{
    IndexOptInfo *index = lookup->index;
    Oid table = planner_rt_fetch(rel->relid, root)->relid;
    Bitmapset *needed = NULL;

    if (!enable_indexonlyscan)
        return false;
    pull_varattnos((Node *)rel->reltarget->exprs, rel->relid, &needed);
    pull_varattnos((Node *)extract_actual_clauses(clauses, false), rel->relid, &needed);
    for (int i = 0; i < index->ncolumns; i++) {
        int attribute = index->indexkeys[i];

        /* A column of type name is stored as a cstring. */
        if (attribute > 0 && index->canreturn[i] &&
            get_atttype(index->indexoid, (AttrNumber)(i + 1)) ==
                get_atttype(table, (AttrNumber)attribute))
            needed = bms_del_member(needed, attribute - FirstLowInvalidHeapAttributeNumber);
    }
    return bms_is_empty(needed);
}

static int rows_per_id(PlannerInfo *root, RelOptInfo *rel, Node *id)
{
    VariableStatData data;
    double distinct = statistics_examine(root, id, &data);

    ReleaseVariableStats(data);
    return (int)Min(ceil(Max(rel->tuples, 1) / Max(distinct, 1)), PG_INT32_MAX);
}

static Plan *plan_lookup(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                         List *clauses, List *children)
{
    int position = linitial_int(path->custom_private);
    ScanDirection order = lsecond_int(path->custom_private);
    IndexOptInfo *index = list_nth(rel->indexlist, position);
    Lookup lookup;
    ListCell *clause;
    ListCell *column;

    /* For a partitionwise join, the clauses are translations of the path's. */
    if (!match_lookup(root, rel, index, clauses, &lookup))
        elog(ERROR, "bitmap look-up has lost its condition");

    CustomScan *scan =
        scan_make_plan(path, &lookup_scan_methods, targets, other_clauses(&lookup, clauses));
    bool may_scan = order == NoMovementScanDirection && enable_seqscan;

    scan->custom_exprs = list_make1(lookup.membership->clause);
    forboth (clause, lookup.conditions, column, lookup.columns)
        scan->custom_exprs = lappend(scan->custom_exprs,
                                     as_condition(root, index, lfirst_int(column), lfirst(clause)));
    scan->custom_private = list_make3(
        list_make1_oid(index->indexoid), lookup.columns,
        list_make5_int(lookup.column, may_scan ? scan_column_of(rel->relid, lookup.test.id) : 0,
                       order, is_index_only(root, rel, &lookup, clauses),
                       rows_per_id(root, rel, lookup.test.id)));
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = LOOKUP_NAME,
                                               .PlanCustomPath = plan_lookup};

/* Visiting pages in ascending order: the more of them, the more it is like reading them all. */
static Cost ascending_reads(double visits, double pages, Oid tablespace)
{
    double share = -expm1(-visits / Max(pages, 1));

    return Min(share * scan_page_cost(tablespace, share), scan_page_cost(tablespace, 1)) *
           Max(pages, 1);
}

/* Of finding the rows in the index and fetching them. */
static Cost index_cost(PlannerInfo *root, const Lookup *lookup, double rows, bool index_only,
                       bool ordered)
{
    IndexOptInfo *index = lookup->index;
    RelOptInfo *rel = index->rel;
    Selectivity in_range = scan_selectivity(root, rel, lookup->conditions);
    double entries = index->tuples * in_range;
    double descents = Min(lookup->members, entries * SCAN_WORK_INDEX_ENTRY / SCAN_WORK_DESCENT) + 1;
    double fetches = rows * (index_only ? 1 - rel->allvisfrac : 1);
    double leaves = descents + rows / Max(index->tuples, 1) * index->pages;
    Cost table_reads = ascending_reads(fetches, rel->pages, rel->reltablespace);

    /* In the index's order, a table too large for the cache has its pages read more than once. */
    if (ordered && rel->pages > 0)
        table_reads *=
            Max(index_pages_fetched(fetches, rel->pages, index->pages, root) / rel->pages, 1);
    return scan_work_cost(descents * SCAN_WORK_DESCENT + rows * SCAN_WORK_INDEX_ENTRY +
                          fetches * SCAN_WORK_FETCH) +
           ascending_reads(leaves, index->pages * in_range, index->reltablespace) + table_reads;
}

static void cost_lookup(PlannerInfo *root, Path *path, const Lookup *lookup, List *clauses)
{
    RelOptInfo *rel = path->parent;
    List *checked = lcons(lookup->membership, list_copy(lookup->conditions));
    double rows = rel->tuples * scan_selectivity(root, rel, checked);
    bool ordered = path->pathkeys != NIL;
    Cost by_index =
        index_cost(root, lookup, rows, is_index_only(root, rel, lookup, clauses), ordered);
    Cost find = rel->pages * scan_page_cost(rel->reltablespace, 1) +
                scan_work_cost(rel->tuples * SCAN_WORK_TABLE_ROW);
    QualCost set;
    QualCost filter;

    /*
     * A set that is not known yet may be tiny, and if it is huge the table is scanned after
     * all. So the look-up must win over a plain scan, even a parallel one.
     */
    if (!IsA(lookup->test.set, Const))
        find /= 4;
    find = ordered || !enable_seqscan || scan_column_of(rel->relid, lookup->test.id) == 0
               ? by_index
               : Min(by_index, find + random_page_cost);
    cost_qual_eval_node(&set, lookup->test.set, root);
    cost_qual_eval(&filter, other_clauses(lookup, clauses), root);
    path->startup_cost = set.startup + set.per_tuple + filter.startup +
                         path->pathtarget->cost.startup + scan_work_cost(SCAN_WORK_DESCENT);
    path->total_cost = path->startup_cost + find + rows * (cpu_tuple_cost + filter.per_tuple) +
                       path->rows * path->pathtarget->cost.per_tuple;
}

static void make_offer(PlannerInfo *root, const CustomPath *path, const Lookup *lookup,
                       List *clauses, LookupOffer *offer)
{
    RelOptInfo *rel = path->path.parent;

    offer->path = memcpy(palloc(sizeof(CustomPath)), path, sizeof(CustomPath));
    offer->set = membership_strip(lookup->test.set);
    offer->members = lookup->members;
    offer->rows_per_member = rel->tuples * scan_selectivity(root, rel, lookup->conditions) /
                             Max(estimate_distinct_keys(root, lookup->test.id), 1);
    offer->other_share = scan_selectivity(root, rel, other_clauses(lookup, clauses));
}

/* `position` is that of the index in rel->indexlist. An order that nothing needs adds no path. */
static void add_lookup_path(PlannerInfo *root, RelOptInfo *rel, ParamPathInfo *parameters,
                            List *clauses, const Lookup *lookup, int position, ScanDirection order,
                            LookupOffer *offer)
{
    List *keys = NIL;

    if (order != NoMovementScanDirection) {
        keys =
            truncate_useless_pathkeys(root, rel, build_index_pathkeys(root, lookup->index, order));
        if (keys == NIL)
            return;
    }

    CustomPath *path = scan_make_path(rel, &path_methods, CUSTOMPATH_SUPPORT_PROJECTION);

    path->path.param_info = parameters;
    path->path.rows = parameters ? parameters->ppi_rows : rel->rows;
    path->path.pathkeys = keys;
    path->custom_private = list_make2_int(position, order);
    cost_lookup(root, &path->path, lookup, clauses);
    if (keys != NIL)
        offer->gives_order |= pathkeys_contained_in(root->query_pathkeys, keys);
    else if (offer->path == NULL || path->path.total_cost < offer->path->total_cost)
        make_offer(root, path, lookup, clauses, offer);
    add_path(rel, &path->path);
}

LookupOffer lookup_add_paths(PlannerInfo *root, RelOptInfo *rel, ParamPathInfo *parameters,
                             List *clauses)
{
    LookupOffer offer = {0};
    Lookup lookup;
    ListCell *cell;

    foreach (cell, rel->indexlist) {
        IndexOptInfo *index = lfirst(cell);
        int position = foreach_current_index(cell);

        if (!enable_indexscan || index->relam != BTREE_AM_OID || !scan_index_is_usable(index) ||
            !match_lookup(root, rel, index, clauses, &lookup))
            continue;
        lookup.members = estimate_tested_members(root, lookup.test.id, lookup.test.set);
        add_lookup_path(root, rel, parameters, clauses, &lookup, position, NoMovementScanDirection,
                        &offer);
        if (parameters != NULL || !has_useful_pathkeys(root, rel))
            continue;
        add_lookup_path(root, rel, NULL, clauses, &lookup, position, ForwardScanDirection, &offer);
        add_lookup_path(root, rel, NULL, clauses, &lookup, position, BackwardScanDirection, &offer);
    }
    return offer;
}
