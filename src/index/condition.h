/*
 * The WHERE clause of a count. The planner compiles it to a program: nested lists of integers,
 * which a plan can carry. The executor joins that with the values of the arguments into a
 * predicate.
 */
#ifndef PGBLOOM_INDEX_CONDITION_H
#define PGBLOOM_INDEX_CONDITION_H

#include "index/cost.h"
#include "index/predicate.h"

#include "nodes/execnodes.h"

typedef struct IndexCondition {
    List *program;
    List *arguments; /* expressions with no reference to the table */
} IndexCondition;

/* The index column that an expression is, or -1. Collations are not compared. */
extern int condition_find_column(IndexOptInfo *index, Node *expression);

/*
 * Compiles the AND of some clauses for estimate->index, and adds its reads to the estimate.
 * Returns false unless the index can decide all of it.
 */
extern bool condition_compile(List *clauses, IndexReadEstimate *estimate,
                              IndexCondition *condition);

typedef struct ConditionEvaluator {
    IndexState *state;
    List *arguments; /* ExprStates */
    ExprContext *context;
} ConditionEvaluator;

/* Evaluates the arguments that it needs in the current memory context. */
extern IndexPredicate *condition_to_predicate(const ConditionEvaluator *evaluator,
                                              const List *program);

#endif
