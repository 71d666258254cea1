#include "index/predicate.h"

#include "catalog/pg_type.h"
#include "lib/qunique.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "index/pending.h"
#include "index/clock_change.h"

IndexPredicate *predicate_create(PredicateKind kind, int column)
{
    IndexPredicate *predicate = palloc0(sizeof(IndexPredicate));

    predicate->kind = kind;
    predicate->column = column;
    return predicate;
}

/* Two ranges on a column are read as one, which is most often far narrower than either. */
static bool merge_range(IndexPredicate *conjunction, const IndexPredicate *range)
{
    ListCell *cell;

    foreach (cell, conjunction->children) {
        IndexPredicate *other = lfirst(cell);

        if (other->kind == PREDICATE_RANGE && other->column == range->column) {
            other->bounds = list_concat(other->bounds, range->bounds);
            return true;
        }
    }
    return false;
}

void predicate_add(IndexPredicate *parent, IndexPredicate *child)
{
    Assert(parent->kind == PREDICATE_AND || parent->kind == PREDICATE_OR);
    if (child->kind == parent->kind) {
        ListCell *cell;

        foreach (cell, child->children)
            predicate_add(parent, lfirst(cell));
        parent->excluded = list_concat(parent->excluded, child->excluded);
    } else if (parent->kind != PREDICATE_AND || child->kind != PREDICATE_RANGE) {
        parent->children = lappend(parent->children, child);
    } else if (!merge_range(parent, child)) {
        /* A range costs the same over few blocks as over many; it may leave fewer for the rest. */
        parent->children = lcons(child, parent->children);
    }
}

IndexPredicate *predicate_constant(bool truth)
{
    return predicate_create(truth ? PREDICATE_AND : PREDICATE_OR, 0);
}

bool predicate_is_constant(const IndexPredicate *predicate, bool truth)
{
    return predicate->kind == (truth ? PREDICATE_AND : PREDICATE_OR) &&
           predicate->children == NIL && predicate->excluded == NIL;
}

IndexPredicate *predicate_complement(IndexPredicate *predicate)
{
    IndexPredicate *complement = predicate_constant(true);

    complement->excluded =
        predicate->kind == PREDICATE_OR ? predicate->children : list_make1(predicate);
    return complement;
}

IndexPredicate *predicate_null_test(int column, bool truth)
{
    IndexPredicate *nulls = predicate_create(PREDICATE_NULL, column);

    return truth ? nulls : predicate_complement(nulls);
}

/* The right-hand side of a comparison. */
typedef struct Operands {
    Datum *values; /* sorted, distinct and not NULL */
    int count;
    bool has_null;
} Operands;

static int compare_operands(const void *a, const void *b, void *comparer)
{
    CHECK_FOR_INTERRUPTS();
    return value_compare(comparer, *(const Datum *)a, *(const Datum *)b);
}

static bool compares_types(const IndexState *state, const IndexComparison *comparison,
                           Oid column_type, Oid operand_type)
{
    return state->index->rd_opcintype[comparison->column] == column_type &&
           comparison->type == operand_type;
}

/* Sorts an array's elements in the order in which they compare with the column's values. */
static Operands array_operands(IndexState *state, const IndexComparison *comparison, Datum argument)
{
    ArrayType *array = DatumGetArrayTypeP(argument);
    Operands operands = {0};
    int16 length;
    bool by_value;
    char alignment;
    bool *nulls;
    int count;

    get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
    deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &operands.values,
                      &nulls, &count);
    for (int i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (nulls[i])
            operands.has_null = true;
        else if (compares_types(state, comparison, TIMESTAMPTZOID, TIMESTAMPOID))
            operands.values[operands.count++] =
                TimestampGetDatum(clock_change_normalize(DatumGetTimestamp(operands.values[i])));
        else
            operands.values[operands.count++] = operands.values[i];
    }

    ValueComparer comparer;

    value_comparer_init(&comparer, state->index, comparison->column, comparison->type,
                        comparison->type);
    qsort_arg(operands.values, operands.count, sizeof(Datum), compare_operands, &comparer);
    operands.count = (int)qunique_arg(operands.values, operands.count, sizeof(Datum),
                                      compare_operands, &comparer);
    return operands;
}

/* Compares the column's values, on the left, with the operands. */
static ValueComparer *comparer_for(IndexState *state, const IndexComparison *comparison)
{
    Oid own_type = state->index->rd_opcintype[comparison->column];

    if (comparison->type == own_type)
        return &state->columns[comparison->column].comparer;

    ValueComparer *comparer = palloc(sizeof(ValueComparer));

    value_comparer_init(comparer, state->index, comparison->column, own_type, comparison->type);
    return comparer;
}

/* Whether the operand is an instant that two of the column's local times stand for. */
static bool follows_clock_change(const IndexState *state, const IndexComparison *comparison,
                                 Datum operand, ClockChange *change)
{
    return compares_types(state, comparison, TIMESTAMPOID, TIMESTAMPTZOID) &&
           clock_change_find(DatumGetTimestampTz(operand), change);
}

/* Compares a timestamp column with a timestamp, so that no time zone comes into it. */
static IndexPredicate *compare_local(IndexState *state, int column, int strategy, Timestamp time)
{
    IndexComparison comparison = {column, strategy, TIMESTAMPOID, QUANTIFIER_NONE};

    return predicate_comparison(state, &comparison, TimestampGetDatum(time), false);
}

static IndexPredicate *combine_two(PredicateKind kind, IndexPredicate *a, IndexPredicate *b)
{
    IndexPredicate *predicate = predicate_create(kind, 0);

    predicate_add(predicate, a);
    predicate_add(predicate, b);
    return predicate;
}

/* The local times before the jump's landing compare with one time, and the others with another. */
static IndexPredicate *compare_across_clock_change(IndexState *state, int column, int strategy,
                                                   const ClockChange *change)
{
    IndexPredicate *before = combine_two(
        PREDICATE_AND, compare_local(state, column, BTLessStrategyNumber, change->landing),
        compare_local(state, column, strategy, change->skipped));
    IndexPredicate *after = combine_two(
        PREDICATE_AND, compare_local(state, column, BTGreaterEqualStrategyNumber, change->landing),
        compare_local(state, column, strategy, change->shown));

    return combine_two(PREDICATE_OR, before, after);
}

static IndexPredicate *equal_to_any(IndexState *state, const IndexComparison *comparison,
                                    Operands operands)
{
    IndexPredicate *predicate = predicate_create(PREDICATE_VALUES, comparison->column);
    IndexPredicate *others = predicate_constant(false);
    ClockChange change;

    predicate->comparer = comparer_for(state, comparison);
    predicate->values = operands.values;
    for (int i = 0; i < operands.count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (follows_clock_change(state, comparison, operands.values[i], &change)) {
            predicate_add(others, compare_local(state, comparison->column, BTEqualStrategyNumber,
                                                change.skipped));
            predicate_add(others, compare_local(state, comparison->column, BTEqualStrategyNumber,
                                                change.shown));
        } else {
            predicate->values[predicate->nvalues++] = operands.values[i];
        }
    }
    return others->children == NIL ? predicate : combine_two(PREDICATE_OR, predicate, others);
}

/*
 * Distinct operands may all equal one value: two dates are one instant where a zone skipped a day.
 * The operands are sorted, so a value that equals the first and the last equals them all.
 */
static IndexPredicate *equal_to_all(IndexState *state, const IndexComparison *comparison,
                                    Operands operands)
{
    Operands first = {.values = operands.values, .count = 1};
    Operands last = {.values = operands.values + operands.count - 1, .count = 1};

    if (operands.count == 1)
        return equal_to_any(state, comparison, first);
    return combine_two(PREDICATE_AND, equal_to_any(state, comparison, first),
                       equal_to_any(state, comparison, last));
}

/* The rows for which <, <=, >= or > holds. */
static IndexPredicate *range_predicate(IndexState *state, const IndexComparison *comparison,
                                       Operands operands)
{
    bool is_upper = comparison->strategy < BTEqualStrategyNumber;
    /* x < ANY is x < the greatest, x < ALL is x < the least, and the reverse for >. */
    bool greatest = is_upper != (comparison->quantifier == QUANTIFIER_ALL);
    Datum operand = operands.values[greatest ? operands.count - 1 : 0];
    ClockChange change;

    if (follows_clock_change(state, comparison, operand, &change))
        return compare_across_clock_change(state, comparison->column, comparison->strategy,
                                           &change);

    IndexPredicate *predicate = predicate_create(PREDICATE_RANGE, comparison->column);
    PredicateBound *bound = palloc(sizeof(PredicateBound));

    *bound = (PredicateBound){.strategy = comparison->strategy,
                              .value = operand,
                              .comparer = comparer_for(state, comparison)};
    predicate->bounds = list_make1(bound);
    return predicate;
}

IndexPredicate *predicate_comparison(IndexState *state, const IndexComparison *comparison,
                                     Datum argument, bool isnull)
{
    if (isnull)
        return comparison->strategy == INDEX_NOT_DISTINCT_STRATEGY
                   ? predicate_null_test(comparison->column, true)
                   : predicate_constant(false);

    bool all = comparison->quantifier == QUANTIFIER_ALL;
    Operands operands = {.count = 1};

    if (comparison->quantifier == QUANTIFIER_NONE) {
        operands.values = palloc(sizeof(Datum));
        operands.values[0] = value_detoast(get_typlen(comparison->type), argument);
    } else {
        operands = array_operands(state, comparison, argument);
    }
    /* NULLs and empty arrays as in ExecEvalScalarArrayOp. */
    if (all && operands.has_null)
        return predicate_constant(false);
    if (operands.count == 0)
        return predicate_constant(all);

    switch (comparison->strategy) {
    case BTEqualStrategyNumber:
    case INDEX_NOT_DISTINCT_STRATEGY:
        return (all ? equal_to_all : equal_to_any)(state, comparison, operands);
    case INDEX_NOT_EQUAL_STRATEGY: {
        IndexPredicate *predicate = predicate_null_test(comparison->column, false);

        predicate->excluded = lappend(
            predicate->excluded, (all ? equal_to_any : equal_to_all)(state, comparison, operands));
        return predicate;
    }
    default:
        return range_predicate(state, comparison, operands);
    }
}

bool predicate_bound_holds(const PredicateBound *bound, Datum value)
{
    int order = value_compare(bound->comparer, value, bound->value);

    switch (bound->strategy) {
    case BTLessStrategyNumber:
        return order < 0;
    case BTLessEqualStrategyNumber:
        return order <= 0;
    case BTGreaterEqualStrategyNumber:
        return order >= 0;
    default:
        return order > 0;
    }
}

static bool has_value(const IndexPredicate *term, Datum value)
{
    int low = 0;
    int high = term->nvalues;

    while (low < high) {
        int middle = low + (high - low) / 2;
        int order = value_compare(term->comparer, value, term->values[middle]);

        if (order == 0)
            return true;
        if (order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static bool term_matches(IndexState *state, const IndexPredicate *term, IndexTuple tuple)
{
    if (term->column == state->ncolumns)
        return true;

    bool isnull;
    Datum value = pending_value(state, tuple, term->column, &isnull);
    ListCell *cell;

    if (isnull || term->kind == PREDICATE_NULL)
        return isnull && term->kind == PREDICATE_NULL;
    if (term->kind == PREDICATE_VALUES)
        return has_value(term, value);
    foreach (cell, term->bounds) {
        if (!predicate_bound_holds(lfirst(cell), value))
            return false;
    }
    return true;
}

static bool any_evaluates_to(IndexState *state, const List *predicates, IndexTuple tuple,
                             bool outcome)
{
    ListCell *cell;

    foreach (cell, predicates) {
        if (predicate_matches(state, lfirst(cell), tuple) == outcome)
            return true;
    }
    return false;
}

bool predicate_matches(IndexState *state, const IndexPredicate *predicate, IndexTuple tuple)
{
    switch (predicate->kind) {
    case PREDICATE_AND:
        return !any_evaluates_to(state, predicate->children, tuple, false) &&
               !any_evaluates_to(state, predicate->excluded, tuple, true);
    case PREDICATE_OR:
        return any_evaluates_to(state, predicate->children, tuple, true);
    default:
        return term_matches(state, predicate, tuple);
    }
}
