#include "planner/prune.h"

#include "catalog/pg_opfamily.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "partitioning/partbounds.h"

#include "bitmap/ids.h"
#include "bitmap/query.h"
#include "planner/estimate.h"
#include "planner/membership.h"
#include "planner/once.h"
#include "planner/planning.h"

/* With more members than this for each, hardly a hash partition is left out. */
#define MEMBERS_PER_HASH_PARTITION 4

/*
 * Adds the conditions that every row of a table must pass. Says if the table is in this tree, and
 * no outer join there puts NULLs in the place of its missing rows.
 */
static bool collect_conditions(Node *tree, Index table, List **conditions)
{
    bool is_within = false;
    ListCell *cell;

    if (IsA(tree, RangeTblRef))
        return ((RangeTblRef *)tree)->rtindex == (int)table;
    if (IsA(tree, FromExpr)) {
        foreach (cell, ((FromExpr *)tree)->fromlist)
            is_within |= collect_conditions(lfirst(cell), table, conditions);
        if (is_within)
            *conditions = list_concat(*conditions, (List *)((FromExpr *)tree)->quals);
        return is_within;
    }

    JoinExpr *join = castNode(JoinExpr, tree);

    Assert(join->jointype != JOIN_RIGHT);
    is_within =
        (collect_conditions(join->larg, table, conditions) && join->jointype != JOIN_FULL) ||
        (collect_conditions(join->rarg, table, conditions) && join->jointype == JOIN_INNER);
    if (is_within && join->jointype == JOIN_INNER)
        *conditions = list_concat(*conditions, (List *)join->quals);
    return is_within;
}

/* The first member of all, and the first at and after each bound: one of every range and value. */
static void pick_members(Bitmap *picked, Bitmap *set, const RelOptInfo *rel)
{
    const PartitionBoundInfoData *bounds = rel->boundinfo;
    int64 *members = palloc((2 * (Size)bounds->ndatums + 1) * sizeof(int64));
    Size count = 0;

    members[count++] = bitmap_first(set);
    for (int i = 0; i < bounds->ndatums; i++)
        if (bounds->kind == NULL || bounds->kind[i][0] == PARTITION_RANGE_DATUM_VALUE) {
            MemberReader reader;

            member_reader_start(
                &reader, set, datum_integer(bounds->datums[i][0], rel->part_scheme->parttyplen[0]));
            count += member_reader_read(&reader, members + count, 2);
        }
    bitmap_open_flat(picked, bitmap_from_ids(members, count, BITMAP_OR));
}

static void add_pruning_clause(PlannerInfo *root, RelOptInfo *rel, const MembershipTest *test)
{
    Planning *planning = planning_of(root);
    bool by_hash = rel->part_scheme->strategy == PARTITION_STRATEGY_HASH;
    Bitmap set;
    Bitmap picked;

    if (!estimate_open_constant(&set, once_original(root, test->set)) || set.count == 0 ||
        (by_hash ? set.count > (int64)MEMBERS_PER_HASH_PARTITION * rel->nparts
                 : rel->part_scheme->partopfamily[0] != INTEGER_BTREE_FAM_OID))
        return;
    if (!by_hash)
        pick_members(&picked, &set, rel);

    RestrictInfo *clause = make_simple_restrictinfo(
        root, membership_as_array_test(test->id, by_hash ? &set : &picked));

    rel->baserestrictinfo = lappend(rel->baserestrictinfo, clause);
    planning->pruning_clauses = lappend(planning->pruning_clauses, clause);
}

void prune_begin(PlannerInfo *root, RelOptInfo *rel)
{
    List *conditions = NIL;
    MembershipTest test;
    ListCell *cell;

    if (rel->part_scheme == NULL || rel->nparts <= 0)
        return;
    collect_conditions((Node *)root->parse->jointree, rel->relid, &conditions);
    foreach (cell, conditions)
        if (membership_match(lfirst(cell), &test) && !test.is_filter &&
            list_member(rel->partexprs[0], membership_strip(test.id)))
            add_pruning_clause(root, rel, &test);
}

void prune_end(PlannerInfo *root, const RelOptInfo *child)
{
    const List *added = planning_of(root)->pruning_clauses;

    if (added == NIL)
        return;

    RelOptInfo *parent = root->simple_rel_array[root->append_rel_array[child->relid]->parent_relid];

    parent->baserestrictinfo = list_difference_ptr(parent->baserestrictinfo, added);
}
