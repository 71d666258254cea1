/* Offers the count scan for a query's aggregates, GROUP BY or DISTINCT. */
#include "scan/count/table_path.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"

#include "index/am.h"
#include "scan/count/kind.h"

/* The step of a query that the scan is to serve. */
typedef struct Grouping {
    PlannerInfo *root;
    RelOptInfo *input;
    RelOptInfo *output;
    PathTarget *target; /* the output's */
    List *clauses;      /* of GROUP BY or DISTINCT */
    List *having;
    CountRequest request;

    /* With a count(DISTINCT), the Finalize Aggregate groups by its input too. */
    List *distinct_clauses;
    PathTarget *finalized; /* what that node puts out */
} Grouping;

static bool has_bitmap_index(const PlannerInfo *root)
{
    ListCell *cell;

    for (int i = 1; i < root->simple_rel_array_size; i++) {
        foreach (cell, root->simple_rel_array[i] ? root->simple_rel_array[i]->indexlist : NIL) {
            if (am_is_bitmap_index(lfirst(cell)))
                return true;
        }
    }
    return false;
}

/* Collects the Aggrefs, and the columns that depend on the group. True if there is anything else.
 */
static bool collect_outputs(Node *node, Grouping *grouping)
{
    CountRequest *request = &grouping->request;

    if (node == NULL || list_member(request->target->exprs, node))
        return false;
    if (IsA(node, Aggref)) {
        request->aggregates = list_append_unique(request->aggregates, node);
        return false;
    }
    if (IsA(node, Var)) {
        add_column_to_pathtarget(request->target, (Expr *)node, 0);
        return false;
    }
    return IsA(node, PlaceHolderVar) || IsA(node, GroupingFunc) ||
           expression_tree_walker(node, collect_outputs, grouping);
}

/* A name for the column that holds a count(DISTINCT)'s input. It is never evaluated. */
static Expr *distinct_input(const Aggref *aggregate, AggregateKind kind, int number)
{
    NamedArgExpr *name = makeNode(NamedArgExpr);

    name->arg = aggregate_argument(aggregate);
    if (kind == AGGREGATE_DISTINCT_SETS)
        name->arg =
            (Expr *)makeRelabelType(name->arg, BYTEAOID, -1, InvalidOid, COERCE_IMPLICIT_CAST);
    name->name = "distinct";
    name->argnumber = number;
    name->location = -1;
    return (Expr *)name;
}

static void add_distinct_column(Grouping *grouping, Expr *input)
{
    SortGroupClause *clause = makeNode(SortGroupClause);
    Index reference = 0;
    ListCell *cell;

    foreach (cell, grouping->root->processed_tlist)
        reference = Max(reference, lfirst_node(TargetEntry, cell)->ressortgroupref);
    clause->tleSortGroupRef = reference + 1 + list_length(grouping->distinct_clauses);
    get_sort_group_operators(exprType((Node *)input), true, true, false, &clause->sortop,
                             &clause->eqop, NULL, &clause->hashable);
    grouping->distinct_clauses = lappend(grouping->distinct_clauses, clause);
    add_column_to_pathtarget(grouping->request.target, input, clause->tleSortGroupRef);
    add_column_to_pathtarget(grouping->finalized, input, clause->tleSortGroupRef);
}

/* Adds a column for each aggregate to the scan's target and to `finalized`. */
static void add_aggregate_columns(Grouping *grouping, bool renumber)
{
    CountRequest *request = &grouping->request;
    int number = 0;

    for (int i = 0; i < list_length(request->aggregates); i++) {
        Aggref *aggregate = copyObject(list_nth_node(Aggref, request->aggregates, i));
        AggregateKind kind = list_nth_int(request->kinds, i);

        if (aggregate_is_distinct(kind)) {
            add_distinct_column(grouping, distinct_input(aggregate, kind, i));
            continue;
        }
        /* ExecInitAgg allows no gaps in the numbers. */
        if (renumber)
            aggregate->aggno = aggregate->aggtransno = number++;
        add_column_to_pathtarget(grouping->finalized, (Expr *)copyObject(aggregate), 0);
        mark_partial_aggref(aggregate, AGGSPLIT_INITIAL_SERIAL);
        add_column_to_pathtarget(request->target, (Expr *)aggregate, 0);
    }
}

/* Works out what the scan must put out. Must follow make_partial_grouping_target. */
static bool make_request(Grouping *grouping)
{
    PlannerInfo *root = grouping->root;
    CountRequest *request = &grouping->request;
    bool has_distinct = false;
    ListCell *cell;

    *request = (CountRequest){.target = create_empty_pathtarget(), .grouped = true};
    foreach (cell, grouping->clauses) {
        SortGroupClause *clause = lfirst(cell);

        add_column_to_pathtarget(request->target,
                                 (Expr *)get_sortgroupclause_expr(clause, root->processed_tlist),
                                 clause->tleSortGroupRef);
    }
    if (collect_outputs((Node *)grouping->target->exprs, grouping) ||
        collect_outputs((Node *)grouping->having, grouping))
        return false;
    foreach (cell, request->aggregates) {
        AggregateKind kind = aggregate_kind(lfirst(cell));

        if (kind == AGGREGATE_NONE)
            return false;
        request->kinds = lappend_int(request->kinds, kind);
        has_distinct |= aggregate_is_distinct(kind);
    }
    grouping->finalized = copy_pathtarget(request->target);
    add_aggregate_columns(grouping, has_distinct);
    set_pathtarget_cost_width(root, request->target);
    set_pathtarget_cost_width(root, grouping->finalized);
    request->parallel_safe = grouping->output->consider_parallel &&
                             is_parallel_safe(root, (Node *)request->target->exprs);
    return true;
}

typedef struct ChildPaths {
    List *whole;
    List *partial;
    List *unshared; /* the whole paths of those that have no partial one */
} ChildPaths;

/* Adds the paths of a table, or of each of its partitions. Returns false if one has none. */
static bool collect_paths(PlannerInfo *root, RelOptInfo *table, const CountRequest *request,
                          ChildPaths *paths)
{
    const RangeTblEntry *entry = planner_rt_fetch(table->relid, root);
    ListCell *cell;

    if (entry->rtekind != RTE_RELATION || entry->tablesample)
        return false;
    if (!entry->inh) {
        CountPaths own = count_table_paths(root, table, request);

        paths->whole = lappend(paths->whole, own.whole);
        if (own.partial != NULL)
            paths->partial = lappend(paths->partial, own.partial);
        else
            paths->unshared = lappend(paths->unshared, own.whole);
        return own.whole != NULL;
    }
    foreach (cell, root->append_rel_list) {
        AppendRelInfo *link = lfirst(cell);
        RelOptInfo *child = root->simple_rel_array[link->child_relid];
        CountRequest translated = *request;

        if (link->parent_relid != table->relid || child == NULL || IS_DUMMY_REL(child))
            continue;
        translated.target = copy_pathtarget(request->target);
        translated.target->exprs =
            (List *)adjust_appendrel_attrs(root, (Node *)request->target->exprs, 1, &link);
        translated.aggregates =
            (List *)adjust_appendrel_attrs(root, (Node *)request->aggregates, 1, &link);
        if (!collect_paths(root, child, &translated, paths))
            return false;
    }
    return true;
}

/* The Append belongs to the table, and its children to theirs, so that it prunes at run time. */
static Path *append_path(const Grouping *grouping, List *whole, List *partial, int workers)
{
    if (!planner_rt_fetch(grouping->input->relid, grouping->root)->inh)
        return linitial(workers > 0 ? partial : whole);

    Path *path =
        (Path *)create_append_path(grouping->root, grouping->input, whole, partial, NIL, NULL,
                                   workers, workers > 0 && enable_parallel_append, -1);

    path->pathtarget = grouping->request.target;
    return path;
}

/* A Gather of the tables' scans, or NULL. */
static Path *gather_path(const Grouping *grouping, const ChildPaths *paths)
{
    int workers = 0;
    ListCell *cell;

    foreach (cell, paths->whole) {
        if (!((Path *)lfirst(cell))->parallel_safe)
            return NULL;
    }
    foreach (cell, paths->partial)
        workers = Max(workers, ((Path *)lfirst(cell))->parallel_workers);
    if (workers == 0 || (paths->unshared != NIL && !enable_parallel_append))
        return NULL;

    Path *partial = append_path(grouping, paths->unshared, paths->partial, workers);
    double rows = partial->rows * scan_parallel_divisor(workers);

    return (Path *)create_gather_path(grouping->root, grouping->output, partial,
                                      grouping->request.target, NULL, &rows);
}

static List *pathkeys_of(const Grouping *grouping, List *clauses)
{
    return make_pathkeys_for_sortclauses(grouping->root, clauses,
                                         make_tlist_from_pathtarget(grouping->request.target));
}

static Path *sorted_path(const Grouping *grouping, Path *path, List *clauses)
{
    List *pathkeys = pathkeys_of(grouping, clauses);

    return pathkeys == NIL
               ? path
               : (Path *)create_sort_path(grouping->root, grouping->output, path, pathkeys, -1);
}

static double count_groups(const Grouping *grouping)
{
    return estimate_num_groups(
        grouping->root, get_sortgrouplist_exprs(grouping->clauses, grouping->root->processed_tlist),
        grouping->input->rows, NULL, NULL);
}

static Path *finalize_path(const Grouping *grouping, Path *input, AggStrategy strategy)
{
    bool is_last = grouping->distinct_clauses == NIL;
    List *clauses = list_concat_copy(grouping->clauses, grouping->distinct_clauses);
    AggClauseCosts costs = {0};

    get_agg_clause_costs(grouping->root, AGGSPLIT_FINAL_DESERIAL, &costs);
    return (Path *)create_agg_path(
        grouping->root, grouping->output,
        strategy == AGG_SORTED ? sorted_path(grouping, input, clauses) : input,
        is_last ? grouping->target : grouping->finalized, strategy,
        grouping->request.aggregates == NIL ? AGGSPLIT_SIMPLE : AGGSPLIT_FINAL_DESERIAL, clauses,
        is_last ? grouping->having : NIL, &costs, is_last ? count_groups(grouping) : input->rows);
}

/* The entries of a BitmapDistinct path's custom_private. */
enum {
    PATH_PRIVATE,
    PATH_SCAN_TUPLE,
    PATH_HAVING,
};

static Plan *plan_distinct(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                           List *clauses, List *children)
{
    CustomScan *scan = makeNode(CustomScan);

    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = list_nth(path->custom_private, PATH_HAVING);
    scan->scan.plan.lefttree = linitial(children);
    scan->custom_private = list_nth(path->custom_private, PATH_PRIVATE);
    scan->custom_scan_tlist = list_nth(path->custom_private, PATH_SCAN_TUPLE);
    scan->flags = path->flags;
    scan->methods = &distinct_scan_methods;
    return &scan->scan.plan;
}

static const CustomPathMethods distinct_methods = {.CustomName = DISTINCT_SCAN_NAME,
                                                   .PlanCustomPath = plan_distinct};

/* Its scan tuple is its child's row, under the names of the query's own aggregates. */
static Path *distinct_path(const Grouping *grouping, Path *child)
{
    const CountRequest *request = &grouping->request;
    CustomPath *path = scan_make_path(grouping->output, &distinct_methods, 0);
    List *columns = make_tlist_from_pathtarget(grouping->finalized);
    int first = list_length(columns) - list_length(request->aggregates);
    List *kinds = NIL;
    QualCost having;

    for (int i = 0; i < list_length(columns); i++) {
        kinds = lappend_int(kinds,
                            i < first ? AGGREGATE_NONE : list_nth_int(request->kinds, i - first));
        if (i >= first)
            list_nth_node(TargetEntry, columns, i)->expr = list_nth(request->aggregates, i - first);
    }
    cost_qual_eval(&having, grouping->having, grouping->root);
    path->path.parallel_safe &= child->parallel_safe;
    path->path.pathkeys = pathkeys_of(grouping, grouping->clauses);
    path->path.rows = count_groups(grouping);
    path->path.startup_cost = child->startup_cost + having.startup + grouping->target->cost.startup;
    path->path.total_cost =
        path->path.startup_cost + child->total_cost - child->startup_cost +
        child->rows * cpu_operator_cost +
        path->path.rows * (cpu_tuple_cost + having.per_tuple + grouping->target->cost.per_tuple);
    path->custom_paths = list_make1(child);
    path->custom_private = list_make3(list_make2(kinds, makeBoolean(grouping->clauses != NIL)),
                                      columns, grouping->having);
    return &path->path;
}

/* Puts each possible way to finish on the scans' output. */
static void add_final_paths(const Grouping *grouping, Path *input)
{
    RelOptInfo *output = grouping->output;
    bool sortable = grouping_is_sortable(grouping->clauses);

    if (grouping->distinct_clauses != NIL) {
        if (sortable)
            add_path(output, distinct_path(grouping, finalize_path(grouping, input, AGG_SORTED)));
    } else if (grouping->clauses == NIL) {
        add_path(output, finalize_path(grouping, input, AGG_PLAIN));
    } else {
        if (sortable)
            add_path(output, finalize_path(grouping, input, AGG_SORTED));
        if (grouping_is_hashable(grouping->clauses))
            add_path(output, finalize_path(grouping, input, AGG_HASHED));
    }
}

static void add_paths(Grouping *grouping)
{
    RelOptInfo *input = grouping->input;
    ChildPaths paths = {0};

    if (input->reloptkind != RELOPT_BASEREL || IS_DUMMY_REL(input) ||
        !has_bitmap_index(grouping->root) || !make_request(grouping) ||
        !collect_paths(grouping->root, input, &grouping->request, &paths) || paths.whole == NIL)
        return;

    Path *gather = gather_path(grouping, &paths);

    add_final_paths(grouping, append_path(grouping, paths.whole, NIL, 0));
    if (gather != NULL)
        add_final_paths(grouping, gather);
}

void count_scan_add_group_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
                                Node *having)
{
    Grouping grouping = {root,          input, output, output->reltarget, root->parse->groupClause,
                         (List *)having};

    if (root->parse->groupingSets == NIL && (root->parse->hasAggs || grouping.clauses != NIL))
        add_paths(&grouping);
}

void count_scan_add_distinct_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output)
{
    Grouping grouping = {root, input, output, input->cheapest_total_path->pathtarget,
                         root->parse->distinctClause};

    if (!root->parse->hasDistinctOn)
        add_paths(&grouping);
}
