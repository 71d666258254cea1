#include "base/base.h"

#include "index/init.h"

#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "optimizer/plancat.h"
#include "utils/lsyscache.h"

#include "index/am.h"
#include "base/compat.h"

static get_relation_info_hook_type previous_relation_hook;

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

void index_init(void)
{
    am_options_init();
    if (COMPAT_BOOLEAN_NEEDS_BUILTIN_FAMILY) {
        previous_relation_hook = get_relation_info_hook;
        get_relation_info_hook = present_boolean_columns;
    }
}
