/* Adds join filters to a finished plan, so that no estimate and no join order is disturbed. */
#include "scan/join_filter/join_filter.h"

#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "base/settings.h"
#include "scan/join_filter/pushdown.h"

/* With fewer rows to test, setting a filter up could take longer than it saves. */
#define MIN_TESTED_ROWS 4000

/* Gathering keys is worth a try, whatever the estimates, if each is tested this many times. */
#define TESTS_PER_KEY 8

/* The same for a key that is an expression, which the Hash then works out again. */
#define TESTS_PER_EXPRESSION 32

static bool enable_join_filter = true;
static bool force_join_filter = false;
static planner_hook_type next_planner;
static set_join_pathlist_hook_type next_join_hook;

/* A level of the statement being planned that has a join, or NULL. */
static PlannerInfo *level_with_join;

typedef struct Placement {
    PlannerInfo *root;
    PlannedStmt *statement;
    PlanScope scope;           /* made at the first join that may need it */
    Bitmapset *fixed;          /* parameters that never change */
    Bitmapset *fixed_subplans; /* which set them */
    Bitmapset *narrowed;
} Placement;

static bool pays(const Placement *placement, const HashJoin *join, double tested)
{
    const Plan *hash = innerPlan(join);
    ListCell *cell;

    if (tested < MIN_TESTED_ROWS)
        return false;
    foreach (cell, ((const Hash *)hash)->hashkeys)
        if (!IsA(pushdown_strip(lfirst(cell)), Var))
            return tested >= TESTS_PER_EXPRESSION * hash->plan_rows;
    if (tested >= TESTS_PER_KEY * hash->plan_rows)
        return true;
    /* The estimates know nothing of the filters of higher joins. */
    return 2 * tested >= hash->plan_rows &&
           (bms_is_member(hash->plan_node_id, placement->narrowed) ||
            2 * join->join.plan.plan_rows < outerPlan(join)->plan_rows);
}

/* Puts the node that gathers a subset of a join's keys between its Hash and that node's input. */
static void add_filter(Placement *placement, const Pushdown *pushdown, int subset)
{
    HashJoin *join = pushdown->join;
    Hash *hash = (Hash *)innerPlan(join);
    Plan *input = outerPlan(hash);
    CustomScan *filter = makeNode(CustomScan);
    Plan *plan = &filter->scan.plan;
    List *operators = NIL;
    List *collations = NIL;
    ListCell *cell;

    *plan = (Plan){.type = T_CustomScan,
                   .startup_cost = input->startup_cost,
                   .total_cost = input->total_cost,
                   .plan_rows = input->plan_rows,
                   .plan_width = input->plan_width,
                   .parallel_safe = input->parallel_safe,
                   .plan_node_id = placement->root->glob->lastPlanNodeId++,
                   .lefttree = input,
                   .extParam = bms_copy(input->extParam),
                   .allParam = bms_copy(input->extParam)};
    foreach (cell, input->targetlist) {
        TargetEntry *column = flatCopyTargetEntry(lfirst(cell));

        column->expr = (Expr *)makeVarFromTargetEntry(OUTER_VAR, column);
        plan->targetlist = lappend(plan->targetlist, column);
    }
    for (int i = 0; i < JOIN_KEY_MAX_WIDTH; i++)
        if (subset & 1 << i) {
            filter->custom_exprs =
                lappend(filter->custom_exprs, pushdown_strip(list_nth(hash->hashkeys, i)));
            operators = lappend_oid(operators, list_nth_oid(join->hashoperators, i));
            collations = lappend_oid(collations, list_nth_oid(join->hashcollations, i));
        }
    filter->custom_private =
        list_make5(operators, collations, pushdown->targets[subset], pushdown->groupings[subset],
                   makeBoolean(force_join_filter));
    filter->methods = &join_filter_methods;
    outerPlan(hash) = plan;
}

static void consider_join(Placement *placement, HashJoin *join, bool runs_once, bool in_workers)
{
    JoinType type = join->join.jointype;
    Pushdown pushdown = {.scope = &placement->scope,
                         .join = join,
                         .runs_once = runs_once,
                         .narrowed = &placement->narrowed};

    if (type != JOIN_INNER && type != JOIN_SEMI && !compat_is_right_join(type))
        return;
    if (!force_join_filter &&
        outerPlan(join)->total_cost < MIN_TESTED_ROWS * DEFAULT_CPU_TUPLE_COST)
        return;
    if (placement->scope.relations == NULL)
        placement->scope = plan_scope_make(placement->root);
    pushdown_run(&pushdown);
    for (int subset = 1; subset < PUSHDOWN_SUBSETS; subset++)
        if (pushdown.targets[subset] != NIL &&
            (force_join_filter || pays(placement, join, pushdown.rows[subset]))) {
            add_filter(placement, &pushdown, subset);
            /* Only such a node gets shared memory, which EXPLAIN needs for the workers' counts. */
            outerPlan(innerPlan(join))->parallel_aware = in_workers;
        }
}

/* Visits higher joins first. `runs_once` says that nothing above will rescan the node. */
static void visit(Placement *placement, Plan *plan, bool runs_once, bool in_workers)
{
    List *inputs = plan_inputs(plan);
    ListCell *cell;

    check_stack_depth();
    foreach (cell, plan->initPlan) {
        const SubPlan *call = lfirst(cell);
        const Plan *subplan = list_nth(placement->statement->subplans, call->plan_id - 1);
        ListCell *parameter;

        if (subplan != NULL && bms_is_subset(subplan->extParam, placement->fixed)) {
            placement->fixed_subplans = bms_add_member(placement->fixed_subplans, call->plan_id);
            foreach (parameter, call->setParam)
                placement->fixed = bms_add_member(placement->fixed, lfirst_int(parameter));
        }
    }
    if (IsA(plan, HashJoin))
        consider_join(placement, (HashJoin *)plan, runs_once, in_workers);
    foreach (cell, inputs) {
        bool repeats =
            (IsA(plan, NestLoop) || IsA(plan, RecursiveUnion)) && lfirst(cell) == innerPlan(plan);

        visit(placement, lfirst(cell), runs_once && !repeats,
              in_workers || IsA(plan, Gather) || IsA(plan, GatherMerge));
    }
}

static void add_filters(PlannedStmt *statement, PlannerInfo *root)
{
    Placement placement = {.root = root, .statement = statement};

    while (placement.root->parent_root != NULL)
        placement.root = placement.root->parent_root;
    visit(&placement, statement->planTree, true, false);
    /* A subplan comes after those that it calls. */
    for (int id = list_length(statement->subplans); id > 0; id--)
        if (list_nth(statement->subplans, id - 1) != NULL)
            visit(&placement, list_nth(statement->subplans, id - 1),
                  bms_is_member(id, placement.fixed_subplans), false);
}

static void note_join(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
                      JoinType type, JoinPathExtraData *extra)
{
    if (next_join_hook != NULL)
        next_join_hook(root, rel, outer, inner, type, extra);
    level_with_join = root;
}

static PlannedStmt *plan_statement(Query *query, const char *text, int options,
                                   ParamListInfo parameters)
{
    PlannerInfo *outer_level = level_with_join;
    PlannedStmt *statement;

    /* The planner may call a function that plans a statement of its own. */
    level_with_join = NULL;
    PG_TRY();
    {
        statement = next_planner(query, text, options, parameters);
        /* Another extension may return a plan that was made some other way. */
        if (enable_join_filter && level_with_join != NULL &&
            statement->rtable == level_with_join->glob->finalrtable)
            add_filters(statement, level_with_join);
    }
    PG_FINALLY();
    {
        level_with_join = outer_level;
    }
    PG_END_TRY();
    return statement;
}

void join_filter_planner_init(void)
{
    settings_define_switch("pgbloom.enable_join_filter",
                           "Enables filters that drop rows below a hash join.",
                           &enable_join_filter);
    DefineCustomBoolVariable(
        "pgbloom.force_join_filter", "Uses a join filter wherever one is legal.",
        "It is for testing: the filter is used even where it does not pay.", &force_join_filter,
        false, PGC_USERSET, SETTING_FLAGS | GUC_EXPLAIN, NULL, NULL, NULL);
    RegisterCustomScanMethods(&join_filter_methods);
    next_join_hook = set_join_pathlist_hook;
    set_join_pathlist_hook = note_join;
    next_planner = planner_hook != NULL ? planner_hook : standard_planner;
    planner_hook = plan_statement;
}
