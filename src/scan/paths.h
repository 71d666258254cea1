/* The planner's hook for scans that find a table's rows by a set, and what those scans share. */
#ifndef PGBLOOM_SCAN_PATHS_H
#define PGBLOOM_SCAN_PATHS_H

#include "base/base.h"

#include "nodes/pathnodes.h"

#include "planner/membership.h"

/* What each piece of work takes on cached data, in about nanoseconds. Only their ratios matter. */
#define WORK_OPERATOR 8 /* what cpu_operator_cost stands for */
#define WORK_DESCENT 1000
#define WORK_INDEX_ENTRY 30
#define WORK_FETCH 60
#define WORK_PAGE 500
#define WORK_TABLE_ROW 20

extern Cost work_cost(double work);

/* Whether a value stays the same throughout one scan of the table. */
extern bool is_fixed(PlannerInfo *root, RelOptInfo *rel, Node *value);

/* Whether a clause may be checked ahead of the others, those of row security included. */
extern bool may_lead(RestrictInfo *clause, RelOptInfo *rel);

/* Whether a clause is a test that may lead, by a set that is fixed. */
extern bool tests_by_fixed_set(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *clause,
                               Membership *test);

/* The column of table `relid` that an id is, or 0. */
extern AttrNumber id_attribute(Index relid, Node *id);

extern void paths_init(void);

#endif
