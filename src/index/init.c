#include "base/base.h"

#include "index/init.h"

#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "index/am.h"
#include "index/element_paths.h"

static get_relation_info_hook_type previous_relation_hook;
static set_rel_pathlist_hook_type previous_paths_hook;

static bool has_builtin_boolean_operators(Oid family)
{
    for (int16 strategy = 1; strategy <= BTMaxStrategyNumber; strategy++) {
        if (get_opfamily_member(family, BOOLOID, BOOLOID, strategy) !=
            get_opfamily_member(BOOL_BTREE_FAM_OID, BOOLOID, BOOLOID, strategy))
            return false;
    }
    return true;
}

/*
 * Shows the planner the B-tree's family for a boolean column, so that "WHERE flag" can use the
 * index (see match_clause_to_indexcol). ExecIndexBuildScanKeys looks the operator up in the real
 * family, where it has the same strategy.
 */
static void present_boolean_columns(PlannerInfo *root, Oid table, bool inherited, RelOptInfo *rel)
{
    ListCell *cell;

    if (previous_relation_hook)
        previous_relation_hook(root, table, inherited, rel);
    foreach (cell, rel->indexlist) {
        IndexOptInfo *index = lfirst(cell);

        for (int i = 0; am_is_bitmap_index(index) && i < index->nkeycolumns; i++) {
            if (index->opcintype[i] == BOOLOID && has_builtin_boolean_operators(index->opfamily[i]))
                index->opfamily[i] = BOOL_BTREE_FAM_OID;
        }
    }
}

static void add_paths(PlannerInfo *root, RelOptInfo *rel, Index position, RangeTblEntry *entry)
{
    if (previous_paths_hook)
        previous_paths_hook(root, rel, position, entry);
    if (rel->indexlist != NIL && !entry->inh && entry->tablesample == NULL && !IS_DUMMY_REL(rel))
        element_add_paths(root, rel);
}

void index_init(void)
{
    am_options_init();
    previous_paths_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = add_paths;
    if (COMPAT_BOOLEAN_NEEDS_BUILTIN_FAMILY) {
        previous_relation_hook = get_relation_info_hook;
        get_relation_info_hook = present_boolean_columns;
    }
}
