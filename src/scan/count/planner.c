/* Offers the count scan to the planner. */
#include "scan/count/count.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/selfuncs.h"

#include "index/am.h"
#include "index/condition.h"

/* About this many rows of a value share a piece, and each piece gives one partial count. */
#define ROWS_PER_PIECE 1000

/* What a query's output needs from the scan. */
typedef struct Outputs {
    Expr *group;
    List *counts;
} Outputs;

/* Whether an aggregate is count(*), or the count of a constant. */
static bool counts_rows(const Aggref *aggregate)
{
    if (aggregate->aggfilter || aggregate->aggdistinct || aggregate->aggorder)
        return false;
    if (aggregate->aggfnoid != F_COUNT_ANY)
        return aggregate->aggfnoid == F_COUNT_;

    const Expr *argument = linitial_node(TargetEntry, aggregate->args)->expr;

    return IsA(argument, Const) && !((const Const *)argument)->constisnull;
}

/* Collects the counts. Returns true if the expression needs anything but those and the group. */
static bool needs_more(Node *node, Outputs *outputs)
{
    if (node == NULL || equal(node, outputs->group))
        return false;
    if (IsA(node, Aggref)) {
        outputs->counts = list_append_unique(outputs->counts, node);
        return !counts_rows((Aggref *)node);
    }
    if (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, GroupingFunc))
        return true;
    return expression_tree_walker(node, needs_more, outputs);
}

/* The columns that the scan puts out, or NULL if the query is not just a count. */
static PathTarget *partial_target(PlannerInfo *root, const RelOptInfo *grouped, Node *having)
{
    const Query *query = root->parse;
    PathTarget *target = create_empty_pathtarget();
    Outputs outputs = {0};
    ListCell *cell;

    if (!query->hasAggs || query->groupingSets != NIL || list_length(query->groupClause) > 1)
        return NULL;
    if (query->groupClause != NIL) {
        SortGroupClause *clause = linitial(query->groupClause);

        outputs.group = (Expr *)get_sortgroupclause_expr(clause, root->processed_tlist);
        add_column_to_pathtarget(target, outputs.group, clause->tleSortGroupRef);
    }
    if (needs_more((Node *)grouped->reltarget->exprs, &outputs) || needs_more(having, &outputs))
        return NULL;
    foreach (cell, outputs.counts) {
        Aggref *count = copyObject(lfirst_node(Aggref, cell));

        mark_partial_aggref(count, AGGSPLIT_INITIAL_SERIAL);
        add_column_to_pathtarget(target, (Expr *)count, 0);
    }
    return set_pathtarget_cost_width(root, target);
}

/* The paths' parent. It has no restrictions, so the planner adds no filter of its own. */
static RelOptInfo *make_partial_rel(Relids relids, PathTarget *target)
{
    RelOptInfo *rel = makeNode(RelOptInfo);

    rel->reloptkind = RELOPT_UPPER_REL;
    rel->relids = relids;
    rel->reltarget = target;
    return rel;
}

/* The entries of a path's custom_private. */
enum {
    PATH_PRIVATE,
    PATH_ARGUMENTS,
    PATH_CLAUSES,
};

static Plan *plan_count(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                        List *clauses, List *children)
{
    CustomScan *scan = scan_make_plan(path, &count_scan_methods, targets, NIL);
    List *columns = make_tlist_from_pathtarget(path->path.pathtarget);
    Expr *where = make_andclause(list_nth(path->custom_private, PATH_CLAUSES));

    scan->custom_private = list_nth(path->custom_private, PATH_PRIVATE);
    scan->custom_exprs = list_nth(path->custom_private, PATH_ARGUMENTS);
    scan->custom_scan_tlist = lappend(
        columns, makeTargetEntry(where, (AttrNumber)(list_length(columns) + 1), NULL, true));
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = COUNT_SCAN_NAME,
                                               .PlanCustomPath = plan_count};

/* What it costs to read the pages that are not all-visible, as a bitmap heap scan would. */
static Cost heap_cost(const RelOptInfo *table)
{
    double pages = Max(table->pages, 1);
    double touched = Min(pages, 2 * pages * table->rows / (2 * pages + table->rows));
    double doubtful = 1 - table->allvisfrac;
    Cost page_cost = scan_page_cost(table->reltablespace, touched * doubtful / pages);

    return doubtful * (touched * page_cost + table->rows * cpu_index_tuple_cost) +
           touched * cpu_operator_cost;
}

/* A count scan of one index, or NULL if that cannot decide the conditions or the groups. */
static Path *index_path(PlannerInfo *root, IndexOptInfo *index, RelOptInfo *partial)
{
    List *clauses = NIL;
    IndexReadEstimate estimate = {.root = root, .index = index};
    IndexCondition condition;
    int group_column = -1;
    double rows = 1;
    QualCost arguments;
    ListCell *cell;

    foreach (cell, index->indrestrictinfo)
        clauses = lappend(clauses, lfirst_node(RestrictInfo, cell)->clause);
    if (!condition_compile(clauses, &estimate, &condition))
        return NULL;
    if (root->parse->groupClause != NIL) {
        group_column = condition_find_column(index, linitial(partial->reltarget->exprs));
        if (group_column < 0)
            return NULL;
        rows = cost_add_column(&estimate, group_column) + index->tuples / ROWS_PER_PIECE;
        rows = clamp_row_est(Min(rows, index->rel->rows));
    }
    cost_qual_eval(&arguments, condition.arguments, root);

    CustomPath *path = scan_make_path(partial, &path_methods, 0);

    path->path.rows = rows;
    path->path.startup_cost = arguments.startup + arguments.per_tuple;
    path->path.total_cost = path->path.startup_cost + cost_of_search(&estimate, true, 1) +
                            heap_cost(index->rel) + rows * cpu_tuple_cost;
    path->custom_private = list_make3(
        list_make3(makeInteger((int)index->indexoid), makeInteger(group_column), condition.program),
        condition.arguments, clauses);
    return &path->path;
}

/* The cheapest count scan of a table, or NULL. */
static Path *table_path(PlannerInfo *root, const RelOptInfo *table, PathTarget *target)
{
    Path *best = NULL;
    ListCell *cell;

    foreach (cell, table->indexlist) {
        IndexOptInfo *index = lfirst(cell);

        if (!am_is_bitmap_index(index) || !scan_index_is_usable(index))
            continue;

        Path *path = index_path(root, index, make_partial_rel(table->relids, target));

        if (path && (best == NULL || path->total_cost < best->total_cost))
            best = path;
    }
    return best && scan_table_is_heap(root, table) ? best : NULL;
}

/* Adds a path for a table, or for each of its partitions. Returns false if one has none. */
static bool collect_paths(PlannerInfo *root, RelOptInfo *table, PathTarget *target, List **paths)
{
    const RangeTblEntry *entry = planner_rt_fetch(table->relid, root);
    ListCell *cell;

    if (entry->rtekind != RTE_RELATION || entry->securityQuals != NIL || entry->tablesample)
        return false;
    if (!entry->inh) {
        Path *path = table_path(root, table, target);

        *paths = lappend(*paths, path);
        return path != NULL;
    }
    foreach (cell, root->append_rel_list) {
        AppendRelInfo *link = lfirst(cell);
        RelOptInfo *child = root->simple_rel_array[link->child_relid];

        if (link->parent_relid != table->relid || child == NULL || IS_DUMMY_REL(child))
            continue;

        PathTarget *translated = copy_pathtarget(target);

        translated->exprs = (List *)adjust_appendrel_attrs(root, (Node *)target->exprs, 1, &link);
        if (!collect_paths(root, child, translated, paths))
            return false;
    }
    return true;
}

/* Puts each possible kind of Finalize Aggregate on the partial counts. */
static void add_final_paths(PlannerInfo *root, const RelOptInfo *table, RelOptInfo *grouped,
                            Path *partial, List *having)
{
    List *group = root->parse->groupClause;
    AggClauseCosts costs = {0};
    double groups = 1;
    Path *inputs[AGG_HASHED + 1] = {0};

    get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &costs);
    if (group == NIL) {
        inputs[AGG_PLAIN] = partial;
    } else {
        groups = estimate_num_groups(root, list_make1(linitial(partial->pathtarget->exprs)),
                                     table->rows, NULL, NULL);
        if (grouping_is_hashable(group))
            inputs[AGG_HASHED] = partial;
        if (grouping_is_sortable(group) && root->group_pathkeys != NIL)
            inputs[AGG_SORTED] =
                (Path *)create_sort_path(root, partial->parent, partial, root->group_pathkeys, -1);
    }
    for (AggStrategy strategy = AGG_PLAIN; strategy <= AGG_HASHED; strategy++) {
        if (inputs[strategy])
            add_path(grouped, (Path *)create_agg_path(
                                  root, grouped, inputs[strategy], grouped->reltarget, strategy,
                                  AGGSPLIT_FINAL_DESERIAL, group, having, &costs, groups));
    }
}

void count_scan_add_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *grouped, Node *having)
{
    if (input->reloptkind != RELOPT_BASEREL || IS_DUMMY_REL(input))
        return;

    PathTarget *target = partial_target(root, grouped, having);
    List *paths = NIL;

    if (target == NULL || !collect_paths(root, input, target, &paths) || paths == NIL)
        return;

    Path *partial = linitial(paths);

    if (planner_rt_fetch(input->relid, root)->inh)
        partial = (Path *)create_append_path(root, make_partial_rel(NULL, target), paths, NIL, NIL,
                                             NULL, 0, false, -1);
    add_final_paths(root, input, grouped, partial, (List *)having);
}
