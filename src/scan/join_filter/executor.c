/* Connects each join filter to its targets, once the whole tree of a query has been set up. */
#include "scan/join_filter/join_filter.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "scan/join_filter/grouping.h"
#include "scan/join_filter/target.h"

static ExecutorStart_hook_type next_start;

typedef struct PlanNodes {
    PlanState **by_id; /* NULL for a partition that was pruned */
    int count;
    List *joins;
} PlanNodes;

static bool list_nodes(PlanState *node, void *context)
{
    PlanNodes *nodes = context;
    int id = node->plan->plan_node_id;

    if (id >= nodes->count) {
        int count = 2 * id;

        nodes->by_id = repalloc(nodes->by_id, count * sizeof(PlanState *));
        while (nodes->count < count)
            nodes->by_id[nodes->count++] = NULL;
    }
    /* A subplan can be reached more than once. */
    if (nodes->by_id[id] == node)
        return false;
    nodes->by_id[id] = node;
    if (IsA(node, HashJoinState))
        nodes->joins = lappend(nodes->joins, node);
    /* Another extension's node numbers the plans below it as it likes. */
    if (IsA(node, CustomScanState) && !is_join_filter(node))
        return false;
    return planstate_tree_walker(node, list_nodes, nodes);
}

static PlanState *node_of(const PlanNodes *nodes, List *entry)
{
    int id = intVal(list_nth(entry, JOIN_TARGET_NODE));

    return id < nodes->count ? nodes->by_id[id] : NULL;
}

static void connect_filter(JoinFilter *filter, HashJoinState *join, const PlanNodes *nodes)
{
    ListCell *cell;

    filter->join = join;
    foreach (cell, (List *)join_filter_private(filter, JOIN_FILTER_TARGETS))
        if (node_of(nodes, lfirst(cell)) != NULL)
            join_target_add(node_of(nodes, lfirst(cell)), filter, lfirst(cell));
    foreach (cell, (List *)join_filter_private(filter, JOIN_FILTER_GROUPINGS))
        if (node_of(nodes, lfirst(cell)) != NULL)
            join_grouping_add(castNode(AggState, node_of(nodes, lfirst(cell))), filter,
                              lsecond(lfirst(cell)));
}

static void start_query(QueryDesc *query, int flags)
{
    uint64 begun = join_filters_begun;

    next_start(query, flags);
    if (join_filters_begun == begun || (flags & EXEC_FLAG_EXPLAIN_ONLY) != 0)
        return;

    MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
    PlanNodes nodes = {.by_id = palloc0(sizeof(PlanState *)), .count = 1};
    ListCell *cell;

    list_nodes(query->planstate, &nodes);
    foreach (cell, query->estate->es_subplanstates)
        if (lfirst(cell) != NULL)
            list_nodes(lfirst(cell), &nodes);
    foreach (cell, nodes.joins) {
        PlanState *hash = innerPlanState(lfirst(cell));

        for (PlanState *node = outerPlanState(hash); is_join_filter(node);
             node = outerPlanState(node))
            connect_filter((JoinFilter *)node, lfirst(cell), &nodes);
    }
    MemoryContextSwitchTo(caller);
}

void join_filter_executor_init(void)
{
    next_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
    ExecutorStart_hook = start_query;
}
