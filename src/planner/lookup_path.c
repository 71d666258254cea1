#include "planner/lookup.h"

#include <math.h>

#include "access/sysattr.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/spccache.h"

#include "planner/estimate.h"

extern Datum pgbloom_bitmap_contains_int2(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contains_int4(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contains_int8(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contained_by_int2(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contained_by_int4(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contained_by_int8(PG_FUNCTION_ARGS);

/* One way to find a table's rows by a set. */
typedef struct Lookup {
    IndexOptInfo *index; /* or NULL, only to work the set out once for a scan of the table */
    int column;
    RestrictInfo *membership;
    Membership test;
    double members;   /* set only for costing */
    List *conditions; /* other RestrictInfos that the index checks, in the order of its columns */
    List *columns;    /* the column of each */
} Lookup;

static set_rel_pathlist_hook_type next_hook;

static Node *strip_relabel(Node *node)
{
    while (IsA(node, RelabelType))
        node = (Node *)((RelabelType *)node)->arg;
    return node;
}

bool as_membership(Node *clause, Membership *test)
{
    OpExpr *call = (OpExpr *)clause;
    FmgrInfo function;

    if (!is_opclause(clause) || list_length(call->args) != 2 || call->opno < FirstNormalObjectId)
        return false;
    fmgr_info(get_opcode(call->opno), &function);
    if (function.fn_addr == pgbloom_bitmap_contained_by_int2 ||
        function.fn_addr == pgbloom_bitmap_contained_by_int4 ||
        function.fn_addr == pgbloom_bitmap_contained_by_int8)
        *test = (Membership){linitial(call->args), lsecond(call->args)};
    else if (function.fn_addr == pgbloom_bitmap_contains_int2 ||
             function.fn_addr == pgbloom_bitmap_contains_int4 ||
             function.fn_addr == pgbloom_bitmap_contains_int8)
        *test = (Membership){lsecond(call->args), linitial(call->args)};
    else
        return false;
    return true;
}

/* Whether a value stays the same throughout one scan of the table. */
static bool is_fixed(PlannerInfo *root, RelOptInfo *rel, Node *value)
{
    return !bms_is_member(rel->relid, pull_varnos(root, value)) &&
           !contain_volatile_functions(value);
}

/* Whether a clause may be checked ahead of the others, those of row security included. */
static bool may_lead(RestrictInfo *clause, RelOptInfo *rel)
{
    return !clause->pseudoconstant && restriction_is_securely_promotable(clause, rel);
}

static bool tests_by_fixed_set(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *clause,
                               Membership *test)
{
    return as_membership((Node *)clause->clause, test) && may_lead(clause, rel) &&
           is_fixed(root, rel, test->set);
}

/* The table's column that an id is, or 0. */
static AttrNumber id_attribute(RelOptInfo *rel, Node *id)
{
    Var *column = (Var *)strip_relabel(id);

    return IsA(column, Var) && column->varno == (int)rel->relid ? Max(column->varattno, 0) : 0;
}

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

    if (!is_opclause(call) || list_length(call->args) != 2 || !may_lead(clause, index->rel) ||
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
                   is_fixed(root, index->rel, lsecond(call->args))
               ? call
               : NULL;
}

/* Takes the clause with the smallest set, of those that test the look-up's column. */
static void choose_membership(PlannerInfo *root, RelOptInfo *rel, Lookup *lookup, List *clauses)
{
    ListCell *cell;

    foreach (cell, clauses) {
        Membership test;

        if (!tests_by_fixed_set(root, rel, lfirst(cell), &test) ||
            !(lookup->index ? match_index_to_operand(test.id, lookup->column, lookup->index)
                            : id_attribute(rel, test.id) != 0))
            continue;
        /* An estimate runs a stable function, so it is made only where there is a choice. */
        if (lookup->membership == NULL ||
            estimate_members(root, test.set) < estimate_members(root, lookup->test.set)) {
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
    if (index == NULL)
        choose_membership(root, rel, lookup, clauses);
    for (int column = 0; index != NULL && column < index->nkeycolumns; column++) {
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

static List *other_clauses(const Lookup *lookup, List *clauses)
{
    return list_delete_ptr(list_difference_ptr(clauses, lookup->conditions), lookup->membership);
}

static bool is_index_only(PlannerInfo *root, RelOptInfo *rel, const Lookup *lookup, List *clauses)
{
    IndexOptInfo *index = lookup->index;
    Oid table = planner_rt_fetch(rel->relid, root)->relid;
    Bitmapset *needed = NULL;

    if (index == NULL || !enable_indexonlyscan)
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
    double distinct = examine_readable(root, id, &data);

    ReleaseVariableStats(data);
    return (int)Min(ceil(Max(rel->tuples, 1) / Max(distinct, 1)), PG_INT32_MAX);
}

static Plan *plan_lookup(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                         List *clauses, List *children)
{
    CustomScan *scan = makeNode(CustomScan);
    int position = linitial_int(path->custom_private);
    ScanDirection order = lsecond_int(path->custom_private);
    IndexOptInfo *index = position < 0 ? NULL : list_nth(rel->indexlist, position);
    Lookup lookup;
    ListCell *clause;
    ListCell *column;

    /* For a partitionwise join, the clauses are translations of those that the path was made for.
     */
    if (!match_lookup(root, rel, index, clauses, &lookup))
        elog(ERROR, "bitmap look-up has lost its condition");

    bool may_scan = order == NoMovementScanDirection && (enable_seqscan || index == NULL);

    scan->custom_exprs = list_make1(lookup.membership->clause);
    forboth (clause, lookup.conditions, column, lookup.columns)
        scan->custom_exprs = lappend(scan->custom_exprs,
                                     as_condition(root, index, lfirst_int(column), lfirst(clause)));
    scan->custom_private =
        list_make3(list_make1_oid(index ? index->indexoid : InvalidOid), lookup.columns,
                   list_make5_int(lookup.column, may_scan ? id_attribute(rel, lookup.test.id) : 0,
                                  order, is_index_only(root, rel, &lookup, clauses),
                                  rows_per_id(root, rel, lookup.test.id)));
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = extract_actual_clauses(other_clauses(&lookup, clauses), false);
    scan->scan.scanrelid = rel->relid;
    scan->flags = path->flags;
    scan->methods = &lookup_scan_methods;
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = LOOKUP_NAME,
                                               .PlanCustomPath = plan_lookup};

static Cost work_cost(double work)
{
    return work / WORK_OPERATOR * cpu_operator_cost;
}

/* Visiting pages in ascending order: the more of them, the more it is like reading them all. */
static Cost ascending_reads(double visits, double pages, Oid tablespace)
{
    double random;
    double sequential;

    get_tablespace_page_costs(tablespace, &random, &sequential);
    pages = Max(pages, 1);

    double share = -expm1(-visits / pages);

    return Min(share * (random - (random - sequential) * sqrt(share)), sequential) * pages;
}

static Cost table_cost(RelOptInfo *rel)
{
    double sequential;

    get_tablespace_page_costs(rel->reltablespace, NULL, &sequential);
    return rel->pages * sequential + work_cost(rel->tuples * WORK_TABLE_ROW);
}

static Cost index_cost(PlannerInfo *root, const Lookup *lookup, double rows, bool index_only,
                       bool ordered)
{
    IndexOptInfo *index = lookup->index;
    RelOptInfo *rel = index->rel;
    Selectivity in_range =
        clauselist_selectivity(root, lookup->conditions, (int)rel->relid, JOIN_INNER, NULL);
    double entries = index->tuples * in_range;
    double descents = Min(lookup->members, entries * WORK_INDEX_ENTRY / WORK_DESCENT) + 1;
    double fetches = rows * (index_only ? 1 - rel->allvisfrac : 1);
    double leaves = descents + rows / Max(index->tuples, 1) * index->pages;
    Cost table_reads = ascending_reads(fetches, rel->pages, rel->reltablespace);

    /* In the index's order, a table too large for the cache has its pages read more than once. */
    if (ordered && rel->pages > 0)
        table_reads *=
            Max(index_pages_fetched(fetches, rel->pages, index->pages, root) / rel->pages, 1);
    return work_cost(descents * WORK_DESCENT + rows * WORK_INDEX_ENTRY + fetches * WORK_FETCH) +
           ascending_reads(leaves, index->pages * in_range, index->reltablespace) + table_reads;
}

static void cost_lookup(PlannerInfo *root, Path *path, const Lookup *lookup, List *clauses)
{
    RelOptInfo *rel = path->parent;
    List *checked = lcons(lookup->membership, list_copy(lookup->conditions));
    double rows =
        rel->tuples * clauselist_selectivity(root, checked, (int)rel->relid, JOIN_INNER, NULL);
    bool ordered = path->pathkeys != NIL;
    Cost find = table_cost(rel);
    QualCost set;
    QualCost filter;

    if (lookup->index != NULL) {
        Cost by_index =
            index_cost(root, lookup, rows, is_index_only(root, rel, lookup, clauses), ordered);

        /*
         * A set that is not known yet may be tiny, and if it is huge the table is scanned after
         * all. So the look-up must win over a plain scan, even a parallel one.
         */
        if (!IsA(lookup->test.set, Const))
            find /= 4;
        find = ordered || !enable_seqscan || id_attribute(rel, lookup->test.id) == 0
                   ? by_index
                   : Min(by_index, find + random_page_cost);
    }
    cost_qual_eval_node(&set, lookup->test.set, root);
    cost_qual_eval(&filter, other_clauses(lookup, clauses), root);
    path->startup_cost = set.startup + set.per_tuple + filter.startup +
                         path->pathtarget->cost.startup + work_cost(WORK_DESCENT);
    path->total_cost = path->startup_cost + find + rows * (cpu_tuple_cost + filter.per_tuple) +
                       path->rows * path->pathtarget->cost.per_tuple;
}

static void add_lookup_path(PlannerInfo *root, RelOptInfo *rel, ParamPathInfo *parameters,
                            List *clauses, const Lookup *lookup, int position, ScanDirection order)
{
    List *keys = NIL;

    if (order != NoMovementScanDirection) {
        keys =
            truncate_useless_pathkeys(root, rel, build_index_pathkeys(root, lookup->index, order));
        if (keys == NIL)
            return;
    }

    CustomPath *path = makeNode(CustomPath);

    path->path.pathtype = T_CustomScan;
    path->path.parent = rel;
    path->path.pathtarget = rel->reltarget;
    path->path.param_info = parameters;
    path->path.parallel_safe = rel->consider_parallel;
    path->path.rows = parameters ? parameters->ppi_rows : rel->rows;
    path->path.pathkeys = keys;
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    path->custom_private = list_make2_int(position, order);
    path->methods = &path_methods;
    cost_lookup(root, &path->path, lookup, clauses);
    add_path(rel, &path->path);
}

/* Adds the paths that take values from the `outer` relations. */
static void add_lookup_paths(PlannerInfo *root, RelOptInfo *rel, Relids outer)
{
    ParamPathInfo *parameters = get_baserel_parampathinfo(root, rel, outer);
    List *clauses =
        list_concat_copy(rel->baserestrictinfo, parameters ? parameters->ppi_clauses : NIL);
    bool indexed = false;
    Lookup lookup;
    ListCell *cell;

    foreach (cell, rel->indexlist) {
        IndexOptInfo *index = lfirst(cell);
        int position = foreach_current_index(cell);

        if (!enable_indexscan || index->relam != BTREE_AM_OID || index->hypothetical ||
            (index->indpred != NIL && !index->predOK) ||
            !match_lookup(root, rel, index, clauses, &lookup))
            continue;
        indexed = true;
        lookup.members = estimate_members(root, lookup.test.set);
        add_lookup_path(root, rel, parameters, clauses, &lookup, position, NoMovementScanDirection);
        if (parameters != NULL || !has_useful_pathkeys(root, rel))
            continue;
        add_lookup_path(root, rel, NULL, clauses, &lookup, position, ForwardScanDirection);
        add_lookup_path(root, rel, NULL, clauses, &lookup, position, BackwardScanDirection);
    }
    if (indexed || !enable_seqscan || !match_lookup(root, rel, NULL, clauses, &lookup))
        return;

    /* A plain scan would work out `a & b` again for every row. */
    Node *set = strip_relabel(lookup.test.set);

    if (!IsA(set, Const) && !IsA(set, Param) && !IsA(set, Var))
        add_lookup_path(root, rel, parameters, clauses, &lookup, -1, NoMovementScanDirection);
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
    foreach (cell, outers)
        add_lookup_paths(root, rel, lfirst(cell));
}

void lookup_init(void)
{
    RegisterCustomScanMethods(&lookup_scan_methods);
    next_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = add_paths;
}
