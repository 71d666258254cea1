/*
 * SQL's NOT is not the complement of a set, because of NULLs. So each expression is compiled for
 * the truth value that is wanted of it: the rows where NOT x is true are those where x is false.
 */
#include "index/condition.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "index/element_paths.h"

/* A step is a list that starts with one of these. */
typedef enum StepKind {
    STEP_AND,        /* steps */
    STEP_OR,         /* steps */
    STEP_COMPLEMENT, /* step */
    STEP_CONSTANT,   /* argument, wanted truth */
    STEP_NULL_TEST,  /* column, wanted truth */
    STEP_COMPARISON, /* argument, column, strategy, type, quantifier */
} StepKind;

typedef struct Compiler {
    IndexOptInfo *index;
    IndexReadEstimate *estimate; /* or NULL */
    List *arguments;
    List *terms; /* CostTerms of the AND that is being compiled */
    bool leaks;
    bool is_filter; /* of an aggregate */
} Compiler;

static List *compile(Compiler *compiler, Node *expression, bool truth);

static int find_column(IndexOptInfo *index, Node *expression)
{
    for (int column = 0; column < index->nkeycolumns; column++) {
        if (match_index_to_operand(expression, column, index))
            return column;
    }
    return -1;
}

/* Whether an expression has one value for the whole scan. */
static bool is_argument(Node *expression)
{
    return !contain_var_clause(expression) && !contain_volatile_functions(expression) &&
           !contain_subplans(expression);
}

/* Returns the number by which a step refers to the expression. */
static Integer *add_argument(Compiler *compiler, Node *expression)
{
    compiler->arguments = lappend(compiler->arguments, expression);
    return makeInteger(list_length(compiler->arguments) - 1);
}

/* Puts an unknown parameter in place of each stable argument, which an estimate would evaluate. */
static Node *hide_stable_arguments(Node *node, void *unused)
{
    if (node == NULL || IsA(node, List) || !is_argument(node) || !contain_mutable_functions(node))
        return expression_tree_mutator(node, hide_stable_arguments, NULL);

    Param *unknown = makeNode(Param);

    unknown->paramkind = PARAM_EXTERN;
    unknown->paramtype = exprType(node);
    unknown->paramtypmod = unknown->location = -1;
    return (Node *)unknown;
}

static void add_cost_term(Compiler *compiler, int column, CostTermShape shape, Node *clause,
                          bool truth)
{
    CostTerm *term = palloc(sizeof(CostTerm));

    /* The server estimates no FILTER, so one that would fail only does if a row gets that far. */
    if (compiler->is_filter)
        clause = hide_stable_arguments(clause, NULL);
    *term = (CostTerm){column, shape, truth ? clause : negate_clause(clause)};
    compiler->terms = lappend(compiler->terms, term);
}

static List *complement_step(List *step)
{
    return step ? list_make2(makeInteger(STEP_COMPLEMENT), step) : NIL;
}

/* Adds the terms gathered so far to the estimate, as one AND. */
static void charge_terms(Compiler *compiler)
{
    if (compiler->terms != NIL && compiler->estimate != NULL)
        cost_add_terms(compiler->estimate, compiler->terms);
    compiler->terms = NIL;
}

static List *compile_list(Compiler *compiler, StepKind kind, List *expressions, bool truth)
{
    List *step = list_make1(makeInteger(kind));
    List *outer_terms = compiler->terms;
    ListCell *cell;

    compiler->terms = NIL;
    foreach (cell, expressions) {
        List *child = compile(compiler, lfirst(cell), truth);

        if (child == NIL)
            return NIL;
        step = lappend(step, child);
        if (kind == STEP_OR)
            charge_terms(compiler);
    }
    charge_terms(compiler);
    compiler->terms = outer_terms;
    return step;
}

/* Finds the column for an operand and its operator. Must follow match_opclause_to_indexcol. */
static bool match_operator(IndexOptInfo *index, Node *operand, Oid operator_id, Oid collation,
                           IndexComparison *comparison)
{
    /* Version 15 is shown the B-tree's family for a boolean column, and that has no <>. */
    if (operator_id == BooleanNotEqualOperator &&
        match_operator(index, operand, BooleanEqualOperator, collation, comparison)) {
        comparison->strategy = INDEX_NOT_EQUAL_STRATEGY;
        return true;
    }
    for (int column = 0; column < index->nkeycolumns; column++) {
        Oid own_collation = index->indexcollations[column];
        Oid left_type;

        if (!match_index_to_operand(operand, column, index) ||
            (OidIsValid(own_collation) && own_collation != collation) ||
            !op_in_opfamily(operator_id, index->opfamily[column]))
            continue;
        get_op_opfamily_properties(operator_id, index->opfamily[column], false,
                                   &comparison->strategy, &left_type, &comparison->type);
        comparison->column = column;
        return left_type == index->opcintype[column];
    }
    return false;
}

/* Whether the functions that a search calls on a column's values are leakproof. */
static bool is_leakproof(const IndexOptInfo *index, const IndexComparison *comparison)
{
    Oid family = index->opfamily[comparison->column];
    Oid type = index->opcintype[comparison->column];

    if (abs(comparison->strategy) == INDEX_MEMBER_STRATEGY)
        return true;
    if (element_column(index, comparison->column)) {
        const TargetEntry *entry = list_nth(index->indextlist, comparison->column);
        Oid element = get_base_element_type(exprType((Node *)entry->expr));

        return get_func_leakproof(lookup_type_cache(element, TYPECACHE_CMP_PROC)->cmp_proc);
    }
    return get_func_leakproof(get_opfamily_proc(family, type, type, INDEX_COMPARE_PROC)) &&
           get_func_leakproof(
               get_opfamily_proc(family, type, comparison->type, INDEX_COMPARE_PROC));
}

static List *comparison_step(Compiler *compiler, const IndexComparison *comparison, Node *argument)
{
    compiler->leaks |= !is_leakproof(compiler->index, comparison);
    return lappend(list_make5(makeInteger(STEP_COMPARISON), add_argument(compiler, argument),
                              makeInteger(comparison->column), makeInteger(comparison->strategy),
                              makeInteger((int)comparison->type)),
                   makeInteger(comparison->quantifier));
}

static List *compile_comparison(Compiler *compiler, IndexComparison comparison, Node *clause,
                                Node *argument, bool truth)
{
    if (!truth)
        predicate_negate(&comparison);
    add_cost_term(compiler, comparison.column, cost_term_shape(comparison.strategy), clause, truth);
    return comparison_step(compiler, &comparison, argument);
}

/* Matches "column OP argument" or its mirror image, and returns the argument or NULL. */
static Node *match_binary(IndexOptInfo *index, const OpExpr *clause, IndexComparison *comparison)
{
    if (list_length(clause->args) != 2)
        return NULL;

    Node *left = linitial(clause->args);
    Node *right = lsecond(clause->args);

    comparison->quantifier = QUANTIFIER_NONE;
    if (is_argument(right) &&
        match_operator(index, left, clause->opno, clause->inputcollid, comparison))
        return right;
    if (is_argument(left) &&
        match_operator(index, right, get_commutator(clause->opno), clause->inputcollid, comparison))
        return left;
    return NULL;
}

static List *compile_operator(Compiler *compiler, OpExpr *clause, bool truth)
{
    IndexComparison comparison;
    Node *argument = match_binary(compiler->index, clause, &comparison);

    return argument ? compile_comparison(compiler, comparison, (Node *)clause, argument, truth)
                    : NIL;
}

static List *compile_distinct(Compiler *compiler, DistinctExpr *clause, bool truth)
{
    IndexComparison comparison;
    Node *argument = match_binary(compiler->index, clause, &comparison);

    if (argument == NULL || comparison.strategy != BTEqualStrategyNumber)
        return NIL;
    comparison.strategy = INDEX_NOT_DISTINCT_STRATEGY;
    add_cost_term(compiler, comparison.column, truth ? COST_TERM_COMPLEMENT : COST_TERM_VALUES,
                  (Node *)clause, truth);

    List *same = comparison_step(compiler, &comparison, argument);

    return truth ? complement_step(same) : same;
}

static List *compile_array(Compiler *compiler, ScalarArrayOpExpr *clause, bool truth)
{
    IndexComparison comparison = {.quantifier = clause->useOr ? QUANTIFIER_ANY : QUANTIFIER_ALL};
    /* The planner has turned "NOT x = ANY (column)" into "x <> ALL (column)". */
    Node *any = clause->useOr ? (Node *)clause : negate_clause((Node *)clause);
    Node *element =
        IsA(any, ScalarArrayOpExpr)
            ? element_match(compiler->index, (ScalarArrayOpExpr *)any, &comparison.column)
            : NULL;

    if (element && is_argument(element)) {
        comparison =
            (IndexComparison){comparison.column, INDEX_ELEMENT_STRATEGY, exprType(element)};
        return compile_comparison(compiler, comparison, any, element, truth == clause->useOr);
    }
    if (!is_argument(lsecond(clause->args)) ||
        !match_operator(compiler->index, linitial(clause->args), clause->opno, clause->inputcollid,
                        &comparison))
        return NIL;
    return compile_comparison(compiler, comparison, (Node *)clause, lsecond(clause->args), truth);
}

static List *compile_null_test(Compiler *compiler, NullTest *test, bool truth)
{
    int column = test->argisrow ? -1 : find_column(compiler->index, (Node *)test->arg);
    bool wants_null = (test->nulltesttype == IS_NULL) == truth;

    if (column < 0)
        return NIL;
    add_cost_term(compiler, column, wants_null ? COST_TERM_VALUES : COST_TERM_COMPLEMENT,
                  (Node *)test, truth);
    return list_make3(makeInteger(STEP_NULL_TEST), makeInteger(column), makeInteger(wants_null));
}

/* IS TRUE and its kin are never NULL, so their false rows are the complement of their true ones. */
static List *compile_boolean_test(Compiler *compiler, const BooleanTest *test, bool truth)
{
    BoolTestType type = test->booltesttype;
    List *step;

    if (type == IS_UNKNOWN || type == IS_NOT_UNKNOWN) {
        List *either = list_make2(test->arg, make_notclause(test->arg));

        step = compile_list(compiler, STEP_OR, either, true);
    } else {
        step = compile_list(compiler, STEP_AND, list_make1(test->arg),
                            type == IS_TRUE || type == IS_NOT_TRUE);
    }

    bool direct = type == IS_TRUE || type == IS_FALSE || type == IS_NOT_UNKNOWN;

    return direct == truth ? step : complement_step(step);
}

/* The step for the rows where an expression has this truth value, or NIL if the index cannot tell.
 */
static List *compile(Compiler *compiler, Node *expression, bool truth)
{
    IndexComparison comparison = {.quantifier = QUANTIFIER_NONE};

    check_stack_depth();
    if (is_argument(expression))
        return list_make3(makeInteger(STEP_CONSTANT), add_argument(compiler, expression),
                          makeInteger(truth));
    if (match_operator(compiler->index, expression, BooleanEqualOperator, InvalidOid,
                       &comparison)) {
        add_cost_term(compiler, comparison.column, COST_TERM_VALUES, expression, truth);
        return comparison_step(compiler, &comparison, makeBoolConst(truth, false));
    }
    switch (nodeTag(expression)) {
    case T_BoolExpr: {
        const BoolExpr *clause = (const BoolExpr *)expression;

        if (clause->boolop == NOT_EXPR)
            return compile(compiler, linitial(clause->args), !truth);
        return compile_list(compiler, (clause->boolop == AND_EXPR) == truth ? STEP_AND : STEP_OR,
                            clause->args, truth);
    }
    case T_OpExpr:
        return compile_operator(compiler, (OpExpr *)expression, truth);
    case T_DistinctExpr:
        return compile_distinct(compiler, (DistinctExpr *)expression, truth);
    case T_ScalarArrayOpExpr:
        return compile_array(compiler, (ScalarArrayOpExpr *)expression, truth);
    case T_NullTest:
        return compile_null_test(compiler, (NullTest *)expression, truth);
    case T_BooleanTest:
        return compile_boolean_test(compiler, (BooleanTest *)expression, truth);
    default:
        return NIL;
    }
}

bool condition_is_decided(IndexOptInfo *index, Node *clause, bool *leaks)
{
    Compiler compiler = {.index = index};
    bool decided = compile(&compiler, clause, true) != NIL;

    *leaks = compiler.leaks;
    return decided;
}

List *condition_compile(List *clauses, bool is_filter, IndexReadEstimate *estimate,
                        List **arguments)
{
    Compiler compiler = {.index = estimate->index,
                         .estimate = estimate,
                         .arguments = *arguments,
                         .is_filter = is_filter};
    List *program = compile_list(&compiler, STEP_AND, clauses, true);

    Assert(program != NIL);
    *arguments = compiler.arguments;
    if (estimate->seeks == 0)
        cost_add_terms(estimate, NIL);
    return program;
}

static int step_int(const List *step, int n)
{
    return intVal(list_nth(step, n));
}

static NullableDatum evaluate_argument(const ConditionEvaluator *evaluator, const List *step)
{
    NullableDatum result;

    result.value = ExecEvalExpr(list_nth(evaluator->arguments, step_int(step, 1)),
                                evaluator->context, &result.isnull);
    return result;
}

/* Constants go first and may decide it, as "$1 = 0 OR a = 10 / $1" expects of any other plan. */
static IndexPredicate *list_to_predicate(const ConditionEvaluator *evaluator, const List *program)
{
    bool is_and = step_int(program, 0) == STEP_AND;
    IndexPredicate *predicate = predicate_constant(is_and);

    for (int round = 0; round < 2; round++) {
        for (int i = 1; i < list_length(program); i++) {
            const List *step = list_nth(program, i);

            if ((step_int(step, 0) == STEP_CONSTANT) != (round == 0))
                continue;

            IndexPredicate *child = condition_to_predicate(evaluator, step);

            if (predicate_is_constant(child, !is_and))
                return child;
            predicate_add(predicate, child);
        }
    }
    return predicate;
}

IndexPredicate *condition_to_predicate(const ConditionEvaluator *evaluator, const List *program)
{
    check_stack_depth();
    switch (step_int(program, 0)) {
    case STEP_AND:
    case STEP_OR:
        return list_to_predicate(evaluator, program);
    case STEP_COMPLEMENT:
        return predicate_complement(condition_to_predicate(evaluator, lsecond(program)));
    case STEP_CONSTANT: {
        NullableDatum value = evaluate_argument(evaluator, program);

        return predicate_constant(!value.isnull &&
                                  DatumGetBool(value.value) == step_int(program, 2));
    }
    case STEP_NULL_TEST:
        return predicate_null_test(step_int(program, 1), step_int(program, 2));
    default: {
        NullableDatum argument = evaluate_argument(evaluator, program);
        IndexComparison comparison = {.column = step_int(program, 2),
                                      .strategy = step_int(program, 3),
                                      .type = (Oid)step_int(program, 4),
                                      .quantifier = step_int(program, 5)};

        return predicate_comparison(evaluator->state, &comparison, argument.value, argument.isnull);
    }
    }
}
