#include "planner/once.h"

#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"

#include "planner/hooks.h"
#include "planner/implied.h"
#include "planner/prune.h"

static get_relation_info_hook_type next_table_hook;
static set_rel_pathlist_hook_type next_paths_hook;
static set_join_pathlist_hook_type next_join_hook;
static create_upper_paths_hook_type next_upper_hook;

/* The first hook after the support functions, which may have just loaded the library. */
static void open_table(PlannerInfo *root, Oid table, bool has_children, RelOptInfo *rel)
{
    if (next_table_hook != NULL)
        next_table_hook(root, table, has_children, rel);
    /* A level's first table is a child if it is an arm of UNION ALL. */
    once_hoist_sets(root, IS_OTHER_REL(rel));
    if (IS_OTHER_REL(rel))
        prune_end(root, rel);
    else
        prune_begin(root, rel);
}

/* For a query level that has no table. */
static void add_paths(PlannerInfo *root, RelOptInfo *rel, Index position, RangeTblEntry *entry)
{
    if (next_paths_hook != NULL)
        next_paths_hook(root, rel, position, entry);
    if (entry->rtekind != RTE_RELATION && entry->rtekind != RTE_RESULT)
        once_hoist_sets(root, true);
}

static void add_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
                           JoinType type, JoinPathExtraData *extra)
{
    implied_correct_join(root, rel, outer, inner);
    if (next_join_hook != NULL)
        next_join_hook(root, rel, outer, inner, type, extra);
}

static void add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                            RelOptInfo *output, void *extra)
{
    if (next_upper_hook != NULL)
        next_upper_hook(root, stage, input, output, extra);
    if (stage == UPPERREL_FINAL && root->parent_root == NULL)
        once_restore_query(root);
}

void planner_hooks_init(void)
{
    RegisterCustomScanMethods(&once_methods);
    next_table_hook = get_relation_info_hook;
    get_relation_info_hook = open_table;
    next_paths_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = add_paths;
    next_join_hook = set_join_pathlist_hook;
    set_join_pathlist_hook = add_join_paths;
    next_upper_hook = create_upper_paths_hook;
    create_upper_paths_hook = add_upper_paths;
}
