/* Making `column <@ (SELECT bitmap_agg(...) FROM subquery)`, where that can pay. */
#ifndef PGBLOOM_PLANNER_SET_JOIN_SET_TEST_H
#define PGBLOOM_PLANNER_SET_JOIN_SET_TEST_H

#include "base/base.h"

#include "nodes/parsenodes.h"

/* The `<@` by which a bitmap index of a table serves this column, or any if it is 0; or InvalidOid.
 */
extern Oid set_test_operator(const RangeTblEntry *entry, AttrNumber column);

/*
 * A test that is true just where `column IN (subquery)` is. It is NULL if no bitmap index serves
 * the column, if the set might not fit in memory, or if the user may not call its functions. The
 * subquery is one level below `query`, and must not refer to the columns of a higher level. The
 * result has a copy of it.
 */
extern Expr *set_test_make(const Query *query, const Var *column, const Query *subquery);

#endif
