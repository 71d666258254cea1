#include "scan/count/table_path.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"

#include "base/compat.h"
#include "index/am.h"
#include "index/column.h"
#include "index/condition.h"
#include "scan/append.h"
#include "scan/count/kind.h"

/* In the units of paths.h. */
#define WORK_START 4000 /* setting a scan up */
#define WORK_KERNEL 1   /* a row in one key or one aggregate */
#define WORK_DATUM 3    /* a row's value as a Datum */
#define WORK_NUMERIC 80 /* the same for a numeric */
#define WORK_SET 6      /* a row in a set of ids */
#define WORK_HASHED 20  /* a row among many groups */
#define WORK_GROUP 60   /* making a group */
#define WORK_STATE 300  /* writing and reading a state that is not a plain number */
#define MANY_GROUPS 50000
#define GROUP_BYTES 80

/* What a scan reads before its first row. */
#define FIRST_BLOCKS 1024

/* A scan of one index, as it is worked out. */
typedef struct CountPlanning {
    PlannerInfo *root;
    IndexOptInfo *index;
    const CountRequest *request;
    IndexReadEstimate estimate;
    Relation relation; /* the index */
    List *arguments;
    List *program;
    List *decided;  /* the clauses of the program */
    List *residual; /* the RestrictInfos of the filter */
    List *keys;
    List *aggregates;
    Bitmapset *columns; /* all that are read */
} CountPlanning;

/* The entries of a path's custom_private. */
enum {
    PATH_PRIVATE,
    PATH_ARGUMENTS,
    PATH_SCAN_TUPLE,
    PATH_RESIDUAL,
    PATH_GROUPED,
};

static Expr *column_expression(const IndexOptInfo *index, int column)
{
    return list_nth_node(TargetEntry, index->indextlist, column)->expr;
}

/* The column that gives an expression's values, or -1. It must match as in fix_upper_expr. */
static int readable_column(const IndexOptInfo *index, const Node *expression)
{
    for (int column = 0; column < index->nkeycolumns; column++) {
        if (equal(expression, column_expression(index, column)))
            return index->opcintype[column] == ANYARRAYOID ? -1 : column;
    }
    return -1;
}

/* Makes keys of an expression's columns. Returns true if the index lacks one. */
static bool lacks_keys(Node *node, CountPlanning *scan)
{
    if (node == NULL)
        return false;

    int column = readable_column(scan->index, node);

    if (column < 0)
        return IsA(node, Var) || expression_tree_walker(node, lacks_keys, scan);
    scan->keys = list_append_unique_int(scan->keys, column);
    scan->columns = bms_add_member(scan->columns, column);
    return false;
}

/* Whether the keys can give an expression, which a count evaluates only once for each group. */
static bool take_expression(CountPlanning *scan, Node *expression)
{
    if (scan->request->grouped &&
        (contain_volatile_functions(expression) || contain_subplans(expression) ||
         expression_returns_set(expression)))
        return false;
    return !lacks_keys(expression, scan);
}

/*
 * Parts the clauses between the index and the filter. The index must decide all policies of row
 * security, so that no hidden row is ever counted, not even by EXPLAIN.
 */
static bool take_clauses(CountPlanning *scan)
{
    RelOptInfo *table = scan->index->rel;
    ListCell *cell;

    foreach (cell, scan->index->indrestrictinfo) {
        RestrictInfo *clause = lfirst(cell);
        bool leaks = false;

        if (clause->pseudoconstant)
            continue;
        if (condition_is_decided(scan->index, (Node *)clause->clause, &leaks) &&
            (!leaks || scan_clause_may_lead(clause, table)))
            scan->decided = lappend(scan->decided, clause->clause);
        else if (clause->security_level >= scan->root->qual_security_level &&
                 take_expression(scan, (Node *)clause->clause))
            scan->residual = lappend(scan->residual, clause);
        else
            return false;
    }
    return true;
}

/* The number of a new argument, or -1 if the keys cannot give it. */
static int add_key_argument(CountPlanning *scan, Expr *expression)
{
    if (!take_expression(scan, (Node *)expression))
        return -1;
    scan->arguments = lappend(scan->arguments, expression);
    return list_length(scan->arguments) - 1;
}

static bool is_never_null(const CountPlanning *scan, Expr *expression)
{
    Index relid = scan->index->rel->relid;
    AttrNumber column = scan_column_of(relid, (Node *)expression);
    Relation table = table_open(planner_rt_fetch(relid, scan->root)->relid, NoLock);
    bool result = column > 0 && compat_column_is_not_null(RelationGetDescr(table), column - 1);

    table_close(table, NoLock);
    return result;
}

/* The column from which a kernel can compute an aggregate, or -1. */
static int kernel_column(const CountPlanning *scan, AggregateKind kind, const Expr *input)
{
    int column = readable_column(scan->index, (const Node *)input);

    if (column < 0 || kind == AGGREGATE_COUNT)
        return column;

    IntegerKind integers = integer_mapping(scan->relation, column).kind;

    return kind != AGGREGATE_VALUE && kind != AGGREGATE_DISTINCT_VALUES &&
                   (integers == INTEGER_PLAIN || integers == INTEGER_DECIMAL)
               ? column
               : -1;
}

static bool take_aggregate(CountPlanning *scan, const Aggref *aggregate, AggregateKind kind)
{
    Expr *input = aggregate_argument(aggregate);
    int argument = -1;
    int filter = -1;
    List *program = NIL;
    bool leaks = false;

    if (kind == AGGREGATE_COUNT && input != NULL && is_never_null(scan, input))
        input = NULL;

    int column = kernel_column(scan, kind, input);

    if (column >= 0) {
        scan->columns = bms_add_member(scan->columns, column);
    } else if (input != NULL) {
        argument = add_key_argument(scan, input);
        if (argument < 0 || kind == AGGREGATE_SET || kind == AGGREGATE_DISTINCT_SETS)
            return false;
    }
    if (aggregate->aggfilter != NULL) {
        if (condition_is_decided(scan->index, (Node *)aggregate->aggfilter, &leaks) &&
            (!leaks || scan->root->qual_security_level == 0))
            program = condition_compile(list_make1(aggregate->aggfilter), true, &scan->estimate,
                                        &scan->arguments);
        else
            filter = add_key_argument(scan, aggregate->aggfilter);
        if (program == NIL && filter < 0)
            return false;
    }
    scan->aggregates =
        lappend(scan->aggregates, list_make5(makeInteger(kind), makeInteger(column),
                                             makeInteger(argument), makeInteger(filter), program));
    return true;
}

static int plain_columns(const CountRequest *request)
{
    return list_length(request->target->exprs) - list_length(request->aggregates);
}

/* Whether the index can serve the request. */
static bool can_serve_request(CountPlanning *scan)
{
    const CountRequest *request = scan->request;

    for (int i = 0; i < plain_columns(request); i++) {
        if (!take_expression(scan, list_nth(request->target->exprs, i)))
            return false;
    }
    if (!take_clauses(scan))
        return false;
    scan->program = condition_compile(scan->decided, false, &scan->estimate, &scan->arguments);
    for (int i = 0; i < list_length(request->aggregates); i++) {
        if (!take_aggregate(scan, list_nth(request->aggregates, i),
                            list_nth_int(request->kinds, i)))
            return false;
    }
    return true;
}

static List *key_expressions(const CountPlanning *scan)
{
    List *expressions = NIL;
    ListCell *cell;

    foreach (cell, scan->keys)
        expressions = lappend(expressions, column_expression(scan->index, lfirst_int(cell)));
    return expressions;
}

static Plan *plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                       List *clauses, List *children)
{
    bool grouped = boolVal(list_nth(path->custom_private, PATH_GROUPED));
    List *filter = NIL;
    ListCell *cell;

    /* The clauses come in the order in which they are to be checked. */
    foreach (cell, clauses) {
        if (list_member_ptr(list_nth(path->custom_private, PATH_RESIDUAL), lfirst(cell)))
            filter = lappend(filter, lfirst(cell));
    }

    CustomScan *scan =
        scan_make_plan(path, grouped ? &count_scan_methods : &row_scan_methods, targets, filter);

    scan->custom_private = list_nth(path->custom_private, PATH_PRIVATE);
    scan->custom_exprs = list_nth(path->custom_private, PATH_ARGUMENTS);
    foreach (cell, (List *)list_nth(path->custom_private, PATH_SCAN_TUPLE))
        scan->custom_scan_tlist =
            lappend(scan->custom_scan_tlist,
                    makeTargetEntry(lfirst(cell), (AttrNumber)(foreach_current_index(cell) + 1),
                                    NULL, false));
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = COUNT_SCAN_NAME,
                                               .PlanCustomPath = plan_scan};

/* What it costs to check rows on the pages that are not all-visible, as a bitmap heap scan would.
 */
static Cost heap_cost(const RelOptInfo *table, double rows)
{
    double pages = Max(table->pages, 1);
    double touched = Min(pages, 2 * pages * rows / (2 * pages + rows));
    double doubtful = 1 - table->allvisfrac;
    Cost page_cost = scan_page_cost(table->reltablespace, touched / pages);

    return doubtful * (touched * page_cost + rows * cpu_index_tuple_cost) +
           touched * cpu_operator_cost;
}

/* A scan's costs, apart from how many processes share them. */
typedef struct CountCosts {
    Cost start;
    Cost checks;
    double found;    /* rows that pass the program */
    double passing;  /* the share of those that passes the filter */
    double groups;   /* of their keys */
    Cost each_found; /* for each such row */
    Cost each_tuple; /* for each scan tuple */
} CountCosts;

/*
 * Takes the keys for independent. The server's estimate for several is at most a tenth of the rows,
 * which would hide the cases in which grouping gains nothing.
 */
static double count_groups(const CountPlanning *scan, double rows)
{
    RelOptInfo *table = scan->index->rel;
    double passing = table->rows;
    double combinations = 1;
    ListCell *cell;

    /* The server counts the groups among the table's rows, but ours are made before its filter. */
    table->rows = rows;
    foreach (cell, key_expressions(scan))
        combinations *= estimate_num_groups(scan->root, list_make1(lfirst(cell)), rows, NULL, NULL);
    table->rows = passing;
    return Min(combinations, rows);
}

static void add_grouping_costs(const CountPlanning *scan, CountCosts *costs)
{
    double row_work = list_length(scan->keys) * WORK_KERNEL;
    double group_work = WORK_GROUP;
    ListCell *cell;

    costs->groups = count_groups(scan, costs->found);
    if (costs->groups > MANY_GROUPS)
        row_work += WORK_HASHED;
    foreach (cell, scan->aggregates) {
        AggregateKind kind = intVal(list_nth(lfirst(cell), AGGREGATE_KIND));
        bool is_set = kind == AGGREGATE_SET || kind == AGGREGATE_DISTINCT_SETS;

        if (intVal(list_nth(lfirst(cell), AGGREGATE_COLUMN)) >= 0)
            row_work += is_set ? WORK_SET : WORK_KERNEL;
        if (is_set || kind == AGGREGATE_SUM_BIGINT || kind == AGGREGATE_SUM_NUMERIC)
            group_work += WORK_STATE;
    }
    costs->each_found = scan_work_cost(row_work);
    costs->each_tuple += scan_work_cost(group_work);
}

static CountCosts estimate_costs(CountPlanning *scan)
{
    const RelOptInfo *table = scan->index->rel;
    CountCosts costs = {.passing = scan_selectivity(scan->root, table, scan->residual),
                        .groups = 1};
    QualCost arguments;
    QualCost filter;
    ListCell *cell;

    costs.found = clamp_row_est(Min(table->rows / Max(costs.passing, 1e-10), table->tuples));
    costs.passing = Min(table->rows / costs.found, 1);
    for (int column = -1; (column = bms_next_member(scan->columns, column)) >= 0;)
        cost_add_column(&scan->estimate, column);
    cost_qual_eval(&arguments, scan->arguments, scan->root);
    cost_qual_eval(&filter, scan->residual, scan->root);
    costs.start = scan_work_cost(WORK_START) + arguments.startup + arguments.per_tuple +
                  filter.startup + scan->request->target->cost.startup;
    costs.checks = heap_cost(table, costs.found);
    costs.each_tuple = cpu_tuple_cost + filter.per_tuple;
    foreach (cell, scan->keys) {
        bool is_decimal = integer_mapping(scan->relation, lfirst_int(cell)).kind == INTEGER_DECIMAL;

        costs.each_tuple += scan_work_cost(is_decimal ? WORK_NUMERIC : WORK_DATUM);
    }
    if (scan->request->grouped)
        add_grouping_costs(scan, &costs);
    return costs;
}

static Path *make_path(const CountPlanning *scan, const CountCosts *costs, int workers)
{
    const CountRequest *request = scan->request;
    RelOptInfo *table = scan->index->rel;
    CustomPath *path =
        scan_make_path(table, &path_methods, request->grouped ? 0 : CUSTOMPATH_SUPPORT_PROJECTION);
    double share = 1 / scan_parallel_divisor(workers);
    double found = costs->found * share;
    double tuples = found;
    double first = Min(1, FIRST_BLOCKS / Max(table->pages * share, 1));

    /* Groups that do not fit in memory are put out again and again. */
    if (request->grouped && costs->groups * GROUP_BYTES < work_mem * 1024.0)
        tuples = Min(costs->groups, found);
    path->path.pathtarget = request->target;
    path->path.parallel_safe = table->consider_parallel && request->parallel_safe;
    path->path.parallel_aware = workers > 0;
    path->path.parallel_workers = workers;
    path->path.rows = clamp_row_est(tuples * costs->passing);

    Cost search = cost_of_search(&scan->estimate, work_mem / 4, workers, 1);
    Cost reading = (search + costs->checks) * share + found * costs->each_found;

    path->path.startup_cost = costs->start + reading * (request->grouped ? 1 : first);
    path->path.total_cost = costs->start + reading + tuples * costs->each_tuple +
                            path->path.rows * request->target->cost.per_tuple;

    List *scan_tuple = list_concat(key_expressions(scan),
                                   list_copy_tail(request->target->exprs, plain_columns(request)));

    path->custom_private =
        list_make5(list_make5(makeInteger((int)scan->index->indexoid),
                              makeBoolean(scan->root->qual_security_level > 0), scan->program,
                              scan->keys, scan->aggregates),
                   scan->arguments, lappend(scan_tuple, make_andclause(scan->decided)),
                   scan->residual, makeBoolean(request->grouped));
    return &path->path;
}

static CountPaths make_paths(CountPlanning *scan)
{
    RelOptInfo *table = scan->index->rel;
    CountCosts costs = estimate_costs(scan);
    Path *whole = make_path(scan, &costs, 0);
    int workers = compute_parallel_worker(table, table->pages, -1, max_parallel_workers_per_gather);

    return (CountPaths){
        whole, whole->parallel_safe && workers > 0 ? make_path(scan, &costs, workers) : NULL};
}

CountPaths count_table_paths(PlannerInfo *root, RelOptInfo *table, const CountRequest *request)
{
    CountPaths best = {0};
    ListCell *cell;

    foreach (cell, table->indexlist) {
        IndexOptInfo *index = lfirst(cell);

        if (!am_is_bitmap_index(index) || !scan_index_is_usable(index))
            continue;

        /* The planner already holds a lock. */
        CountPlanning scan = {root,
                              index,
                              request,
                              {.root = root, .index = index},
                              index_open(index->indexoid, NoLock)};
        CountPaths paths = can_serve_request(&scan) ? make_paths(&scan) : (CountPaths){0};

        index_close(scan.relation, NoLock);
        if (paths.whole && (best.whole == NULL || paths.whole->total_cost < best.whole->total_cost))
            best = paths;
    }
    return best.whole && scan_table_is_heap(root, table) ? best : (CountPaths){0};
}

void count_scan_add_row_paths(PlannerInfo *root, RelOptInfo *table)
{
    CountRequest request = {.target = table->reltarget, .parallel_safe = true};

    if (!enable_indexonlyscan || !bms_is_empty(table->lateral_relids))
        return;

    CountPaths paths = count_table_paths(root, table, &request);

    /* append.h says why a child table keeps its plain paths. */
    if (paths.whole != NULL && IS_OTHER_REL(table))
        append_keep_paths(table, list_make1(paths.whole));
    else if (paths.whole != NULL)
        add_path(table, paths.whole);
    if (paths.partial != NULL)
        add_partial_path(table, paths.partial);
}
