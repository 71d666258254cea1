/* "x = ANY (column)" on a column of arrays, which the planner cannot match to an index itself. */
#ifndef PGBLOOM_INDEX_ELEMENT_PATHS_H
#define PGBLOOM_INDEX_ELEMENT_PATHS_H

#include "base/base.h"

#include "catalog/pg_operator_d.h"
#include "nodes/pathnodes.h"
#include "utils/lsyscache.h"

/* Whether a column of a bitmap index has the elements of arrays. */
static inline bool element_column(const IndexOptInfo *index, int column)
{
    return op_in_opfamily(OID_ARRAY_CONTAINS_OP, index->opfamily[column]);
}

/* If the clause is of that form, returns x as the elements' type and sets the column; else NULL. */
extern Node *element_match(IndexOptInfo *index, const ScalarArrayOpExpr *clause, int *column);

/* Adds the bitmap scans that take such restrictions of a table as "column @> ARRAY[x]". */
extern void element_add_paths(PlannerInfo *root, RelOptInfo *rel);

#endif
