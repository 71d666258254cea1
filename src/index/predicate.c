#include "index/predicate.h"

#include "catalog/pg_type.h"
#include "lib/qunique.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "index/array.h"
#include "index/clock_change.h"
#include "index/pending.h"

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

/* An array's elements, as they come. */
static Operands list_operands(Datum argument)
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
        else
            operands.values[operands.count++] = operands.values[i];
    }
    return operands;
}

static Operands sort_operands(Operands operands, ValueComparer *comparer)
{
    qsort_arg(operands.values, operands.count, sizeof(Datum), compare_operands, comparer);
    operands.count = (int)qunique_arg(operands.values, operands.count, sizeof(Datum),
                                      compare_operands, comparer);
    return operands;
}

/* Sorts an array's elements in the order in which they compare with the column's values. */
static Operands array_operands(IndexState *state, const IndexComparison *comparison, Datum argument)
{
    Operands operands = list_operands(argument);
    ValueComparer comparer;

    if (compares_types(state, comparison, TIMESTAMPTZOID, TIMESTAMPOID)) {
        for (int i = 0; i < operands.count; i++) {
            CHECK_FOR_INTERRUPTS();
            operands.values[i] =
                TimestampGetDatum(clock_change_normalize(DatumGetTimestamp(operands.values[i])));
        }
    }
    value_comparer_init(&comparer, state->index, comparison->column, comparison->type,
                        comparison->type);
    return sort_operands(operands, &comparer);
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

static IndexPredicate *listed_values(int column, ValueComparer *comparer, Datum *values, int count)
{
    IndexPredicate *predicate = predicate_create(PREDICATE_VALUES, column);

    predicate->comparer = comparer;
    predicate->values = values;
    predicate->nvalues = count;
    return count > 0 ? predicate : predicate_constant(false);
}

IndexPredicate *predicate_members(IndexState *state, int column, IntegerSet *set)
{
    ValueComparer *comparer = palloc(sizeof(ValueComparer));

    /* The column's integers on the left, and the set's, of 64 bits, on the right. */
    Assert(state->columns[column].comparer.integers && !state->columns[column].is_array);
    *comparer =
        (ValueComparer){.integers = true, .left_shift = state->columns[column].comparer.left_shift};
    if (set->least > set->greatest)
        return predicate_constant(false);
    if (set->members)
        return listed_values(column, comparer, (Datum *)set->members, set->nmembers);

    IndexPredicate *predicate = predicate_create(PREDICATE_MEMBER, column);
    PredicateBound *bounds = palloc(2 * sizeof(PredicateBound));

    bounds[0] = (PredicateBound){BTGreaterEqualStrategyNumber, Int64GetDatum(set->least), comparer};
    bounds[1] = (PredicateBound){BTLessEqualStrategyNumber, Int64GetDatum(set->greatest), comparer};
    predicate->bounds = list_make2(&bounds[0], &bounds[1]);
    predicate->comparer = comparer;
    predicate->members = set;
    return predicate;
}

bool predicate_has_member(const IndexPredicate *term, Datum value)
{
    int spare = term->comparer->left_shift;
    int64 integer = (int64)((uint64)value << spare) >> spare;
    bool found;

    term->members->test(term->members, &integer, 1, &found);
    return found;
}

/* The rows for which @> holds. As in array_contain_compare, no array has a NULL. */
static IndexPredicate *contains_all(IndexState *state, int column, Operands elements)
{
    if (elements.has_null)
        return predicate_constant(false);
    if (elements.count == 0)
        return predicate_null_test(column, false);

    IndexPredicate *all = predicate_constant(true);

    for (int i = 0; i < elements.count; i++)
        predicate_add(
            all, listed_values(column, &state->columns[column].comparer, &elements.values[i], 1));
    return all;
}

/* The rows for which a test of an array or a set is true, given an argument that is not NULL. */
static IndexPredicate *passes_test(IndexState *state, int column, int strategy, Datum argument)
{
    IndexColumn *type = &state->columns[column];

    if (strategy == INDEX_MEMBER_STRATEGY)
        return predicate_members(state, column, integer_set_of_bitmap(argument));
    if (!type->is_array)
        elog(ERROR, "bitmap index strategy %d needs a column of arrays", strategy);
    if (strategy == INDEX_ELEMENT_STRATEGY) {
        Datum *element = palloc(sizeof(Datum));

        *element = value_detoast(type->length, argument);
        return listed_values(column, &type->comparer, element, 1);
    }

    Operands elements = sort_operands(list_operands(argument), &type->comparer);

    return strategy == INDEX_CONTAINS_STRATEGY
               ? contains_all(state, column, elements)
               : listed_values(column, &type->comparer, elements.values, elements.count);
}

/* The same for either truth value and any argument. = ANY is as in ExecEvalScalarArrayOp. */
static IndexPredicate *test_predicate(IndexState *state, int column, int strategy, Datum argument,
                                      bool isnull)
{
    bool lacks_element = strategy == -INDEX_ELEMENT_STRATEGY;

    if (isnull)
        return lacks_element
                   ? predicate_null_test(index_part(state, column, PART_EMPTY_ARRAY), true)
                   : predicate_constant(false);

    IndexPredicate *passing = passes_test(state, column, abs(strategy), argument);

    if (strategy > 0)
        return passing;

    IndexPredicate *failing = predicate_null_test(column, false);

    failing->excluded = lappend(failing->excluded, passing);
    if (lacks_element)
        failing->excluded =
            lappend(failing->excluded,
                    predicate_null_test(index_part(state, column, PART_NULL_ELEMENT), true));
    return failing;
}

/* Such a test with ANY or ALL, as in "id <@ ANY (sets)". */
static IndexPredicate *quantified_test(IndexState *state, const IndexComparison *comparison,
                                       Datum array)
{
    Operands operands = list_operands(array);
    IndexPredicate *predicate = predicate_constant(comparison->quantifier == QUANTIFIER_ALL);

    if (operands.has_null)
        predicate_add(predicate, predicate_constant(false));
    for (int i = 0; i < operands.count; i++)
        predicate_add(predicate, test_predicate(state, comparison->column, comparison->strategy,
                                                operands.values[i], false));
    return predicate;
}

void predicate_negate(IndexComparison *comparison)
{
    static const int negators[] = {
        [BTLessStrategyNumber] = BTGreaterEqualStrategyNumber,
        [BTLessEqualStrategyNumber] = BTGreaterStrategyNumber,
        [BTEqualStrategyNumber] = INDEX_NOT_EQUAL_STRATEGY,
        [BTGreaterEqualStrategyNumber] = BTLessStrategyNumber,
        [BTGreaterStrategyNumber] = BTLessEqualStrategyNumber,
        [INDEX_NOT_EQUAL_STRATEGY] = BTEqualStrategyNumber,
    };
    int strategy = comparison->strategy;

    Assert(strategy != INDEX_NOT_DISTINCT_STRATEGY);
    comparison->strategy =
        strategy > 0 && strategy < lengthof(negators) ? negators[strategy] : -strategy;
    if (comparison->quantifier != QUANTIFIER_NONE)
        comparison->quantifier =
            comparison->quantifier == QUANTIFIER_ANY ? QUANTIFIER_ALL : QUANTIFIER_ANY;
}

IndexPredicate *predicate_comparison(IndexState *state, const IndexComparison *comparison,
                                     Datum argument, bool isnull)
{
    if (abs(comparison->strategy) > INDEX_NOT_EQUAL_STRATEGY &&
        comparison->strategy != INDEX_NOT_DISTINCT_STRATEGY) {
        if (comparison->quantifier != QUANTIFIER_NONE && !isnull)
            return quantified_test(state, comparison, argument);
        return test_predicate(state, comparison->column, comparison->strategy, argument, isnull);
    }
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

/* Tests an array against a list of elements, or for being in one of its column's parts. */
static bool array_matches(IndexState *state, const IndexPredicate *term, int column, Datum array)
{
    ElementReader reader = elements_open(&state->columns[column], array);
    bool wants_null = index_part_is(state, term->column, PART_NULL_ELEMENT);
    Datum value;
    bool isnull;

    if (index_part_is(state, term->column, PART_EMPTY_ARRAY))
        return reader.count == 0;
    while (elements_next(&reader, &value, &isnull)) {
        if (isnull ? wants_null : has_value(term, value))
            return true;
    }
    return false;
}

static bool term_matches(IndexState *state, const IndexPredicate *term, IndexTuple tuple)
{
    if (term->column == state->ncolumns)
        return true;

    int column =
        term->column < state->ncolumns ? term->column : index_part_column(state, term->column);
    bool is_null_test = term->kind == PREDICATE_NULL && column == term->column;
    bool isnull;
    Datum value = pending_value(state, tuple, column, &isnull);
    ListCell *cell;

    if (isnull || is_null_test)
        return isnull && is_null_test;
    if (state->columns[column].is_array)
        return array_matches(state, term, column, value);
    if (term->kind == PREDICATE_VALUES)
        return has_value(term, value);
    if (term->kind == PREDICATE_MEMBER)
        return predicate_has_member(term, value);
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
