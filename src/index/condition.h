/*
 * A WHERE or FILTER clause of the count scan. The planner compiles it to a program: nested lists of
 * integers, which a plan can carry. The executor joins that with the values of the arguments into a
 * predicate.
 */
#ifndef PGBLOOM_INDEX_CONDITION_H
#define PGBLOOM_INDEX_CONDITION_H

#include "index/cost.h"
#include "index/predicate.h"

#include "nodes/execnodes.h"

/*
 * Whether the index can decide a clause. Sets *leaks if, to do so, it may give any row's value to a
 * function that is not leakproof.
 */
extern bool condition_is_decided(IndexOptInfo *index, Node *clause, bool *leaks);

/*
 * Compiles the AND of some clauses that estimate->index decides. Adds its reads to the estimate,
 * and its arguments, which do not refer to the table, to the list. `is_filter` says that they are
 * an aggregate's FILTER.
 */
extern List *condition_compile(List *clauses, bool is_filter, IndexReadEstimate *estimate,
                               List **arguments);

typedef struct ConditionEvaluator {
    IndexState *state;
    List *arguments; /* ExprStates */
    ExprContext *context;
} ConditionEvaluator;

/* Evaluates the arguments that it needs in the current memory context. */
extern IndexPredicate *condition_to_predicate(const ConditionEvaluator *evaluator,
                                              const List *program);

#endif
