#include "scan/choice/choice.h"

#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

/* Of finding a row in an index and fetching it, where some pages are visited twice in a row. */
#define ROW_WORK (SCAN_WORK_INDEX_ENTRY + SCAN_WORK_FETCH + SCAN_WORK_PAGE / 2.0)
#define SORT_WORK 150

/* A rival that reads fewer rows is quick whatever the set, and may never need it. */
#define MIN_RIVAL_ROWS 100

/* A choice must cost less than both of its plans by more than add_path's fuzz. */
#define DISCOUNT 0.98

/* Each size that is tried is larger than the last by one part in this many. */
#define SIZE_STEP 5

static Plan *plan_choice(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
                         List *clauses, List *children)
{
    CustomScan *scan = scan_make_plan(path, &choice_scan_methods, targets, NIL);
    Plan *lookup = linitial(children);
    MembershipTest test;

    while (!IsA(lookup, CustomScan))
        lookup = outerPlan(lookup);
    if (!membership_match(linitial(((CustomScan *)lookup)->custom_exprs), &test))
        elog(ERROR, "set choice has lost its condition");
    scan->scan.scanrelid = 0;
    /* A sort may have added columns after these. */
    scan->custom_scan_tlist = copyObjectImpl(((Plan *)lsecond(children))->targetlist);
    scan->custom_exprs = list_make1(copyObjectImpl(test.set));
    scan->custom_plans = children;
    scan->custom_private = path->custom_private;
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = CHOICE_NAME,
                                               .PlanCustomPath = plan_choice};

static Path *copy_path(const Path *path)
{
    Size size = IsA(path, IndexPath)        ? sizeof(IndexPath)
                : IsA(path, BitmapHeapPath) ? sizeof(BitmapHeapPath)
                                            : sizeof(SortPath);

    return memcpy(palloc(size), path, size);
}

List *choice_rivals(const RelOptInfo *rel)
{
    List *rivals = NIL;
    ListCell *cell;

    foreach (cell, rel->pathlist)
        if (IsA(lfirst(cell), IndexPath) || IsA(lfirst(cell), BitmapHeapPath))
            rivals = lappend(rivals, copy_path(lfirst(cell)));
    return rivals;
}

static double rows_read(Path *rival)
{
    Selectivity share;
    Cost cost;

    cost_bitmap_tree_node(IsA(rival, IndexPath) ? rival : ((BitmapHeapPath *)rival)->bitmapqual,
                          &cost, &share);
    return share * rival->parent->tuples;
}

/*
 * The size of set up to which the look-up is less work. The rival stops after `wanted` rows, unless
 * that is 0. The planner's own costs will not do, since they take each page to be read from disk.
 */
static int crossover(const LookupOffer *lookup, Path *rival, double wanted)
{
    double entries = rival->parent->tuples;
    int members = 1;

    for (; members < PG_INT32_MAX / 2; members += members / SIZE_STEP + 1) {
        double found = Min(members * lookup->rows_per_member, entries);
        double kept = found * lookup->other_share;
        double own = Min((double)members * SCAN_WORK_DESCENT, entries * SCAN_WORK_INDEX_ENTRY) +
                     found * ROW_WORK + (wanted > 0 ? kept * SORT_WORK : 0);

        if (own > rows_read(rival) * ROW_WORK * (wanted > 0 && kept > wanted ? wanted / kept : 1))
            break;
    }
    return members;
}

/* `fraction` is the share of the rows that will be fetched. */
static void add_choice(RelOptInfo *rel, const LookupOffer *lookup, Path *small, Path *rival,
                       int most_members, double fraction)
{
    const Path *cheaper = compare_fractional_path_costs(small, rival, fraction) < 0 ? small : rival;
    Path *path;

    if (IsA(lookup->set, Const))
        path = copy_path(lookup->members <= most_members ? small : rival);
    else {
        CustomPath *choice = scan_make_path(rel, &path_methods, CUSTOMPATH_SUPPORT_PROJECTION);

        choice->custom_paths = list_make2(small, rival);
        choice->custom_private = list_make1_int(most_members);
        path = &choice->path;
        path->param_info = small->param_info;
        path->rows = small->rows;
        path->pathkeys = small->pathkeys;
        path->parallel_safe &= small->parallel_safe && rival->parallel_safe;
    }
    path->startup_cost = DISCOUNT * cheaper->startup_cost;
    path->total_cost = DISCOUNT * cheaper->total_cost;
    add_path(rel, path);
}

/* Against the index that reads the fewest rows, if that beats reading the table. */
static void add_selective_choice(PlannerInfo *root, RelOptInfo *rel, const LookupOffer *lookup,
                                 List *rivals)
{
    Relids outer = PATH_REQ_OUTER(lookup->path);
    Path *best = NULL;
    ListCell *cell;

    foreach (cell, rivals)
        if (bms_is_subset(PATH_REQ_OUTER((Path *)lfirst(cell)), outer) &&
            (best == NULL || rows_read(lfirst(cell)) < rows_read(best)))
            best = lfirst(cell);
    if (best == NULL || rows_read(best) < MIN_RIVAL_ROWS ||
        rows_read(best) * ROW_WORK >
            rel->pages * SCAN_WORK_PAGE + rel->tuples * SCAN_WORK_TABLE_ROW)
        return;
    /* The copy also checks the conditions that join the set's table. */
    best = reparameterize_path(root, best, outer, 1);
    if (best != NULL)
        add_choice(rel, lookup, lookup->path, best, crossover(lookup, best, 0), 1);
}

/* Against an index in the query's order, where only the first rows are wanted. */
static void add_ordered_choice(PlannerInfo *root, RelOptInfo *rel, const LookupOffer *lookup,
                               List *rivals)
{
    double wanted = root->limit_tuples > 0 ? root->limit_tuples : root->tuple_fraction;

    if (root->query_pathkeys == NIL || root->tuple_fraction <= 0 || lookup->gives_order ||
        lookup->path->param_info != NULL)
        return;

    Path *rival =
        get_cheapest_path_for_pathkeys(rivals, root->query_pathkeys, NULL, TOTAL_COST, false);

    if (rival == NULL || (wanted < 1 && root->parse->limitCount == NULL))
        return;
    /* A LIMIT that is a parameter is most likely a page of results. */
    wanted = wanted < 1 ? MIN_RIVAL_ROWS : wanted;
    if (IS_OTHER_REL(rel))
        wanted = Max(wanted / list_length(root->append_rel_list), 1);

    Path *sorted = &create_sort_path(root, rel, lookup->path, root->query_pathkeys, wanted)->path;

    add_choice(rel, lookup, sorted, rival, crossover(lookup, rival, wanted),
               Min(wanted / Max(rel->rows, 1), 1));
}

void choice_add_paths(PlannerInfo *root, RelOptInfo *rel, const LookupOffer *lookup, List *rivals)
{
    /* Any other set would be worked out twice. A choice cannot check a changed row again. */
    if (lookup->path == NULL || root->rowMarks != NIL || root->parse->commandType != CMD_SELECT ||
        !(IsA(lookup->set, Const) || IsA(lookup->set, Param) || IsA(lookup->set, Var)))
        return;
    if (!IsA(lookup->set, Const))
        add_selective_choice(root, rel, lookup, rivals);
    if (enable_sort)
        add_ordered_choice(root, rel, lookup, rivals);
}
