/* Plans a statement both as it is written and with set joins, and keeps the cheaper plan. */
#include "planner/set_join/set_join.h"

#include "base/settings.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"

#include "planner/set_join/rewrite.h"
#include "planner/set_join/set_test.h"

/* A plan that costs less, some milliseconds' worth, does not repay a second planning. */
#define MIN_COST 2000

static bool enable_set_join = true;
static planner_hook_type next_planner;

/* Whether the statement has a table with a bitmap index, in a query that has more than that. */
static bool may_have_set_join(Node *node, void *unused)
{
    if (node == NULL || !IsA(node, Query))
        return expression_tree_walker(node, may_have_set_join, NULL);

    Query *query = (Query *)node;
    ListCell *cell;

    foreach (cell, query->hasSubLinks || list_length(query->rtable) > 1 ? query->rtable : NIL)
        if (OidIsValid(set_test_operator(lfirst(cell), InvalidAttrNumber)))
            return true;
    return query_tree_walker(query, may_have_set_join, NULL, QTW_IGNORE_JOINALIASES);
}

static PlannedStmt *plan_statement(Query *query, const char *text, int options,
                                   ParamListInfo parameters)
{
    Query *rewritten = NULL;

    if (enable_set_join && (query->commandType == CMD_SELECT || query->commandType == CMD_INSERT) &&
        may_have_set_join((Node *)query, NULL))
        rewritten = copyObject(query);

    PlannedStmt *plain = next_planner(query, text, options, parameters);

    if (rewritten == NULL || plain->planTree->total_cost < MIN_COST ||
        contain_volatile_functions((Node *)rewritten) || !set_join_rewrite(rewritten))
        return plain;

    PlannedStmt *with_sets = next_planner(rewritten, text, options, parameters);

    /* Another role may lack the privilege to call the set's functions. */
    with_sets->dependsOnRole = true;
    return with_sets->planTree->total_cost < plain->planTree->total_cost ? with_sets : plain;
}

void set_join_init(void)
{
    settings_define_switch("pgbloom.enable_set_join",
                           "Enables turning joins that only filter into tests against a set.",
                           &enable_set_join);
    next_planner = planner_hook != NULL ? planner_hook : standard_planner;
    planner_hook = plan_statement;
}
