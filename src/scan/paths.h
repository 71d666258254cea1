/* What the scans' planner halves share: tests of clauses and tables, costs, and new nodes. */
#ifndef PGBLOOM_SCAN_PATHS_H
#define PGBLOOM_SCAN_PATHS_H

#include "base/base.h"

#include "nodes/extensible.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"

#include "planner/membership.h"

/* What each piece of work takes on cached data, in about nanoseconds. Only their ratios matter. */
#define SCAN_WORK_OPERATOR 8 /* what cpu_operator_cost stands for */
#define SCAN_WORK_DESCENT 1000
#define SCAN_WORK_INDEX_ENTRY 30
#define SCAN_WORK_FETCH 60
#define SCAN_WORK_PAGE 500
#define SCAN_WORK_TABLE_ROW 20

static inline Cost scan_work_cost(double work)
{
    return work / SCAN_WORK_OPERATOR * cpu_operator_cost;
}

/* The cost of each page when this share of them is read in order, as in cost_bitmap_heap_scan. */
extern Cost scan_page_cost(Oid tablespace, double share);

/* The share of a table's rows that passes these RestrictInfos. */
extern Selectivity scan_selectivity(PlannerInfo *root, const RelOptInfo *rel, List *clauses);

/* How many processes' worth of work a parallel scan gets. Must follow get_parallel_divisor. */
static inline double scan_parallel_divisor(int workers)
{
    return workers +
           (parallel_leader_participation || workers == 0 ? Max(0, 1 - 0.3 * workers) : 0);
}

extern bool scan_table_is_heap(PlannerInfo *root, const RelOptInfo *rel);

/* Whether a table is a partition in which no row can pass a test by a constant set. */
extern bool scan_is_pruned(PlannerInfo *root, RelOptInfo *rel, const MembershipTest *test);

/* Whether an index exists, and has every row that the query needs. */
static inline bool scan_index_is_usable(const IndexOptInfo *index)
{
    return !index->hypothetical && (index->indpred == NIL || index->predOK);
}

/* Whether a value stays the same throughout one scan of the table. */
extern bool scan_value_is_fixed(PlannerInfo *root, RelOptInfo *rel, Node *value);

/* Whether a clause may be checked ahead of the others, those of row security included. */
extern bool scan_clause_may_lead(RestrictInfo *clause, RelOptInfo *rel);

/* Whether a clause is a test that may lead, by a set that is fixed. */
extern bool scan_match_test(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *clause,
                            MembershipTest *test);

/* The column of table `relid` that an id is, or 0. */
extern AttrNumber scan_column_of(Index relid, Node *id);

/* A path of `rel` whose rows and costs are yet to be set. */
extern CustomPath *scan_make_path(RelOptInfo *rel, const CustomPathMethods *methods, uint32 flags);

/* A path's plan, with these RestrictInfos as its filter. */
extern CustomScan *scan_make_plan(const CustomPath *path, const CustomScanMethods *methods,
                                  List *targets, List *clauses);

#endif
