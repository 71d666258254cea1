#include "planner/implied.h"

#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "planner/guess.h"
#include "planner/membership.h"
#include "planner/once.h"
#include "planner/peek.h"
#include "planner/planning.h"
#include "planner/statistics.h"

typedef struct ImpliedTest {
    PlannerInfo *root;
    int tested; /* the table whose keys are tested */
    int source; /* the joined table that the set is also made from */
    double factor;
} ImpliedTest;

static bool is_same_relation(const RangeTblEntry *a, const RangeTblEntry *b)
{
    return a->rtekind == b->rtekind &&
           ((a->rtekind == RTE_RELATION && a->relid == b->relid) ||
            (a->rtekind == RTE_CTE && strcmp(a->ctename, b->ctename) == 0));
}

/* Whether the query equates a key with a column of a table. */
static bool is_joined(const PlannerInfo *root, Node *key, int table, AttrNumber column)
{
    ListCell *class_cell;
    ListCell *cell;

    foreach (class_cell, root->eq_classes) {
        bool has_key = false;
        bool has_column = false;

        foreach (cell, lfirst_node(EquivalenceClass, class_cell)->ec_members) {
            Var *member =
                (Var *)membership_strip((Node *)lfirst_node(EquivalenceMember, cell)->em_expr);

            has_key |= equal(member, membership_strip(key));
            has_column |= IsA(member, Var) && member->varno == table && member->varattno == column;
        }
        if (has_key && has_column)
            return true;
    }
    return false;
}

/* The subquery's table that is `source` again, if the join is on the set's keys; or NULL. */
static RelOptInfo *twin_of(PlannerInfo *root, Node *key, int source, PlannerInfo *subquery)
{
    bool is_row;
    List *parts = membership_key_parts(key, &is_row);
    List *inputs = membership_key_parts(
        (Node *)linitial_node(TargetEntry, guess_key_aggregate(subquery)->args)->expr, &is_row);
    RelOptInfo *twin = NULL;
    ListCell *part;
    ListCell *input;

    forboth (part, parts, input, inputs) {
        Var *column = (Var *)membership_strip(lfirst(input));

        twin = statistics_table_of(subquery, (Node *)column);
        if (twin == NULL ||
            !is_same_relation(planner_rt_fetch(twin->relid, subquery),
                              planner_rt_fetch(source, root)) ||
            !is_joined(root, lfirst(part), source, column->varattno))
            return NULL;
    }
    return twin;
}

/* The share of the source's rows that is in the set: its twin may have further conditions. */
static Selectivity share_in_set(const RelOptInfo *source, PlannerInfo *subquery,
                                const RelOptInfo *twin)
{
    List *known = extract_actual_clauses(source->baserestrictinfo, false);
    List *further = NIL;
    ListCell *cell;

    foreach (cell, twin->baserestrictinfo) {
        Node *clause = copyObjectImpl(lfirst_node(RestrictInfo, cell)->clause);

        ChangeVarNodes(clause, (int)twin->relid, (int)source->relid, 0);
        /* Two spellings of one subquery or stable call cannot be told to be the same. */
        if (!list_member(known, clause) && !contain_mutable_functions(clause) &&
            !peek_needs_executor(clause, NULL) &&
            !predicate_implied_by(list_make1(clause), known, false))
            further = lappend(further, lfirst(cell));
    }
    return clauselist_selectivity(subquery, further, 0, JOIN_INNER, NULL);
}

static List *add_if_implied(List *tests, PlannerInfo *root, int tested, RestrictInfo *clause)
{
    MembershipTest test;
    PlannerInfo *subquery =
        membership_match((Node *)clause->clause, &test) ? once_subquery_of(root, test.set) : NULL;

    if (subquery != NULL && once_original(root, test.set) != test.set)
        subquery = once_subquery_of(root, once_original(root, test.set));
    if (subquery == NULL || guess_key_aggregate(subquery) == NULL)
        return tests;
    for (int source = -1; (source = bms_next_member(root->all_baserels, source)) >= 0;) {
        RelOptInfo *twin = source != tested ? twin_of(root, test.id, source, subquery) : NULL;

        if (twin == NULL)
            continue;

        ImpliedTest *implied = palloc(sizeof(ImpliedTest));
        Selectivity passing = clause_selectivity(root, (Node *)clause, 0, JOIN_INNER, NULL);
        Selectivity kept = share_in_set(root->simple_rel_array[source], subquery, twin);

        *implied = (ImpliedTest){root, tested, source, Max(kept / Max(passing, 1e-10), 1)};
        return lappend(tests, implied);
    }
    return tests;
}

static const List *implied_tests(PlannerInfo *root)
{
    Planning *planning = planning_of(root);
    ListCell *cell;

    if (list_member_ptr(planning->joined_levels, root))
        return planning->implied_tests;

    MemoryContext caller = MemoryContextSwitchTo(root->planner_cxt);

    planning->joined_levels = lcons(root, planning->joined_levels);
    for (int table = -1; (table = bms_next_member(root->all_baserels, table)) >= 0;)
        foreach (cell, root->simple_rel_array[table]->baserestrictinfo)
            planning->implied_tests =
                add_if_implied(planning->implied_tests, root, table, lfirst(cell));
    MemoryContextSwitchTo(caller);
    return planning->implied_tests;
}

static bool has_table(const RelOptInfo *rel, int table)
{
    return bms_is_member(table, IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids);
}

void implied_correct_join(PlannerInfo *root, RelOptInfo *join, const RelOptInfo *outer,
                          const RelOptInfo *inner)
{
    double factor = 1;
    ListCell *cell;

    /* A join's estimate is made from its first inputs. It has no pages, so they mark it as done. */
    if (join->pages > 0 || implied_tests(root) == NIL)
        return;
    join->pages = 1;
    foreach (cell, implied_tests(root)) {
        const ImpliedTest *test = lfirst(cell);

        if (test->root == root &&
            ((has_table(outer, test->tested) && has_table(inner, test->source)) ||
             (has_table(inner, test->tested) && has_table(outer, test->source))))
            factor *= test->factor;
    }
    if (factor == 1 || join->rows == 0)
        return;
    /* An estimate that was rounded up to one row no longer says how small it was. */
    factor =
        Min(factor, (join->rows > 1 ? outer->rows * inner->rows : Max(outer->rows, inner->rows)) /
                        join->rows);
    join->rows = clamp_row_est(join->rows * factor);
    foreach (cell, list_concat_copy(join->pathlist, join->partial_pathlist)) {
        Path *path = lfirst(cell);

        if (path->param_info == NULL)
            path->rows = clamp_row_est(path->rows * factor);
    }
}
