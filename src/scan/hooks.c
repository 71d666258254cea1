#include "scan/paths.h"

#include "catalog/pg_class.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/restrictinfo.h"

#include "base/settings.h"
#include "scan/append.h"
#include "scan/choice/choice.h"
#include "scan/count/count.h"
#include "scan/hooks.h"
#include "scan/lookup/lookup.h"
#include "scan/set/set_scan.h"

static bool enable_lookup = true;
static bool enable_set_scan = true;
static bool enable_count_scan = true;

static set_rel_pathlist_hook_type next_table_hook;
static create_upper_paths_hook_type next_upper_hook;

static bool is_plain_table(RelOptInfo *rel, RangeTblEntry *entry)
{
    ListCell *cell;

    if (entry->rtekind != RTE_RELATION || entry->inh || entry->tablesample != NULL ||
        (entry->relkind != RELKIND_RELATION && entry->relkind != RELKIND_MATVIEW) ||
        IS_DUMMY_REL(rel))
        return false;
    /* Only a TID scan can check WHERE CURRENT OF. */
    foreach (cell, rel->baserestrictinfo)
        if (IsA(lfirst_node(RestrictInfo, cell)->clause, CurrentOfExpr))
            return false;
    return true;
}

/* Adds to a list, if it is new, the relations that a path needs in order to check a clause. */
static List *add_outer(List *outers, RelOptInfo *rel, Relids needed)
{
    Relids outer = bms_del_member(bms_union(needed, rel->lateral_relids), (int)rel->relid);
    ListCell *cell;

    foreach (cell, outers)
        if (bms_equal(lfirst(cell), outer))
            return outers;
    return lappend(outers, bms_is_empty(outer) ? NULL : outer);
}

/* Offers the scans by a set, once for each choice of outer relations that supplies one. */
static void add_table_paths(PlannerInfo *root, RelOptInfo *rel, Index position,
                            RangeTblEntry *entry)
{
    List *outers = NIL;
    MembershipTest test;
    ListCell *cell;

    if (next_table_hook != NULL)
        next_table_hook(root, rel, position, entry);
    /* planner/prune.h has pruned only the top level of a table's partitions. */
    foreach (cell, entry->rtekind == RTE_RELATION && !entry->inh ? rel->baserestrictinfo : NIL)
        if (membership_match((Node *)lfirst_node(RestrictInfo, cell)->clause, &test) &&
            scan_is_pruned(root, rel, &test))
            mark_dummy_rel(rel);
    if (entry->inh && IS_OTHER_REL(rel))
        append_keep_plain(root, rel);
    if (!is_plain_table(rel, entry))
        return;
    if (enable_count_scan)
        count_scan_add_row_paths(root, rel);
    foreach (cell, rel->baserestrictinfo)
        if (scan_match_test(root, rel, lfirst(cell), &test))
            outers = add_outer(outers, rel, NULL);
    foreach (cell, rel->joininfo) {
        RestrictInfo *clause = lfirst(cell);

        if (scan_match_test(root, rel, clause, &test) && join_clause_is_movable_to(clause, rel))
            outers = add_outer(outers, rel, clause->clause_relids);
    }
    if (outers == NIL)
        return;

    /* append.h says why a child table keeps its plain paths. */
    List *plain = rel->pathlist;
    List *rivals = choice_rivals(rel);

    if (IS_OTHER_REL(rel))
        rel->pathlist = NIL;
    foreach (cell, outers) {
        ParamPathInfo *parameters = get_baserel_parampathinfo(root, rel, lfirst(cell));
        List *clauses =
            list_concat_copy(rel->baserestrictinfo, parameters ? parameters->ppi_clauses : NIL);

        if (enable_lookup) {
            LookupOffer lookup = lookup_add_paths(root, rel, parameters, clauses);

            choice_add_paths(root, rel, &lookup, rivals);
        }
        if (enable_set_scan)
            set_scan_add_paths(root, rel, parameters, clauses);
    }
    if (IS_OTHER_REL(rel))
        append_keep_paths(rel, plain);
}

static void add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
                            RelOptInfo *output, void *extra)
{
    if (next_upper_hook != NULL)
        next_upper_hook(root, stage, input, output, extra);
    if (enable_count_scan && stage == UPPERREL_GROUP_AGG)
        count_scan_add_group_paths(root, input, output, ((GroupPathExtraData *)extra)->havingQual);
    if (enable_count_scan && stage == UPPERREL_DISTINCT)
        count_scan_add_distinct_paths(root, input, output);
}

void scan_hooks_init(void)
{
    settings_define_switch("pgbloom.enable_lookup",
                           "Enables the planner's use of B-tree look-ups by a bitmap.",
                           &enable_lookup);
    settings_define_switch("pgbloom.enable_set_scan",
                           "Enables the planner's use of table scans by a bitmap or filter.",
                           &enable_set_scan);
    settings_define_switch("pgbloom.enable_count_scan",
                           "Enables the planner's use of bitmap indexes to answer queries alone.",
                           &enable_count_scan);
    RegisterCustomScanMethods(&lookup_scan_methods);
    RegisterCustomScanMethods(&set_scan_methods);
    RegisterCustomScanMethods(&choice_scan_methods);
    RegisterCustomScanMethods(&count_scan_methods);
    RegisterCustomScanMethods(&row_scan_methods);
    RegisterCustomScanMethods(&distinct_scan_methods);
    next_table_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = add_table_paths;
    next_upper_hook = create_upper_paths_hook;
    create_upper_paths_hook = add_upper_paths;
}
