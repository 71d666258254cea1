#include "index/filter.h"

#include "catalog/pg_type.h"
#include "lib/qunique.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "index/pending.h"
#include "index/zone.h"

RowFilter *rowfilter_create(FilterKind kind, int column)
{
    RowFilter *filter = palloc0(sizeof(RowFilter));

    filter->kind = kind;
    filter->column = column;
    return filter;
}

/* Two ranges on a column are read as one, which is most often far narrower than either. */
static bool merge_range(RowFilter *conjunction, const RowFilter *range)
{
    ListCell *cell;

    foreach (cell, conjunction->children) {
        RowFilter *other = lfirst(cell);

        if (other->kind == FILTER_RANGE && other->column == range->column) {
            other->bounds = list_concat(other->bounds, range->bounds);
            return true;
        }
    }
    return false;
}

void rowfilter_add(RowFilter *parent, RowFilter *child)
{
    if (child->kind == parent->kind) {
        ListCell *cell;

        foreach (cell, child->children)
            rowfilter_add(parent, lfirst(cell));
        parent->excluded = list_concat(parent->excluded, child->excluded);
    } else if (parent->kind != FILTER_AND || child->kind != FILTER_RANGE) {
        parent->children = lappend(parent->children, child);
    } else if (!merge_range(parent, child)) {
        /* A range costs the same over any span of blocks; it may narrow the span for the rest. */
        parent->children = lcons(child, parent->children);
    }
}

RowFilter *rowfilter_constant(bool truth)
{
    return rowfilter_create(truth ? FILTER_AND : FILTER_OR, 0);
}

bool rowfilter_is_constant(const RowFilter *filter, bool truth)
{
    return filter->kind == (truth ? FILTER_AND : FILTER_OR) && filter->children == NIL &&
           filter->excluded == NIL;
}

RowFilter *rowfilter_complement(RowFilter *filter)
{
    RowFilter *complement = rowfilter_constant(true);

    complement->excluded = filter->kind == FILTER_OR ? filter->children : list_make1(filter);
    return complement;
}

RowFilter *rowfilter_null_test(int column, bool truth)
{
    RowFilter *nulls = rowfilter_create(FILTER_NULL, column);

    return truth ? nulls : rowfilter_complement(nulls);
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
    return order_compare(comparer, *(const Datum *)a, *(const Datum *)b);
}

static bool compares_types(const IndexState *state, const Comparison *comparison, Oid column_type,
                           Oid operand_type)
{
    return state->index->rd_opcintype[comparison->column] == column_type &&
           comparison->type == operand_type;
}

static Operands array_operands(IndexState *state, const Comparison *comparison, Datum argument)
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
                TimestampGetDatum(zone_shown_time(DatumGetTimestamp(operands.values[i])));
        else
            operands.values[operands.count++] = operands.values[i];
    }

    Comparer comparer;

    order_comparer(&comparer, state->index, comparison->column, comparison->type, comparison->type);
    qsort_arg(operands.values, operands.count, sizeof(Datum), compare_operands, &comparer);
    operands.count = (int)qunique_arg(operands.values, operands.count, sizeof(Datum),
                                      compare_operands, &comparer);
    return operands;
}

static Operands single_operand(const Comparison *comparison, Datum argument)
{
    Operands operands = {.values = palloc(sizeof(Datum)), .count = 1};

    operands.values[0] = order_plain_value(get_typlen(comparison->type), argument);
    return operands;
}

static Comparer *comparer_for(IndexState *state, const Comparison *comparison)
{
    Oid own_type = state->index->rd_opcintype[comparison->column];

    if (comparison->type == own_type)
        return &state->columns[comparison->column].comparer;

    Comparer *comparer = palloc(sizeof(Comparer));

    order_comparer(comparer, state->index, comparison->column, own_type, comparison->type);
    return comparer;
}

/* Whether the operand is an instant that two of the column's local times stand for. */
static bool follows_jump(const IndexState *state, const Comparison *comparison, Datum operand,
                         ClockJump *jump)
{
    return compares_types(state, comparison, TIMESTAMPOID, TIMESTAMPTZOID) &&
           zone_find_jump(DatumGetTimestampTz(operand), jump);
}

static RowFilter *compare_local(IndexState *state, int column, int strategy, Timestamp time)
{
    Comparison comparison = {column, strategy, TIMESTAMPOID, ONE_VALUE};

    return rowfilter_comparison(state, &comparison, TimestampGetDatum(time), false);
}

static RowFilter *pair(FilterKind kind, RowFilter *a, RowFilter *b)
{
    RowFilter *filter = rowfilter_create(kind, 0);

    rowfilter_add(filter, a);
    rowfilter_add(filter, b);
    return filter;
}

/* The local times before the jump's landing compare with one time, and the others with another. */
static RowFilter *compare_across_jump(IndexState *state, int column, int strategy,
                                      const ClockJump *jump)
{
    RowFilter *before =
        pair(FILTER_AND, compare_local(state, column, BTLessStrategyNumber, jump->landing),
             compare_local(state, column, strategy, jump->skipped));
    RowFilter *after =
        pair(FILTER_AND, compare_local(state, column, BTGreaterEqualStrategyNumber, jump->landing),
             compare_local(state, column, strategy, jump->shown));

    return pair(FILTER_OR, before, after);
}

static RowFilter *equal_to_any(IndexState *state, const Comparison *comparison, Operands operands)
{
    RowFilter *filter = rowfilter_create(FILTER_VALUES, comparison->column);
    RowFilter *others = rowfilter_constant(false);
    ClockJump jump;

    filter->comparer = comparer_for(state, comparison);
    filter->values = operands.values;
    for (int i = 0; i < operands.count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (follows_jump(state, comparison, operands.values[i], &jump)) {
            rowfilter_add(others, compare_local(state, comparison->column, BTEqualStrategyNumber,
                                                jump.skipped));
            rowfilter_add(others, compare_local(state, comparison->column, BTEqualStrategyNumber,
                                                jump.shown));
        } else {
            filter->values[filter->nvalues++] = operands.values[i];
        }
    }
    return others->children == NIL ? filter : pair(FILTER_OR, filter, others);
}

static RowFilter *range(IndexState *state, const Comparison *comparison, Operands operands)
{
    bool is_upper = comparison->strategy < BTEqualStrategyNumber;
    /* x < ANY is x < the greatest, x < ALL is x < the least, and the reverse for >. */
    bool greatest = is_upper != (comparison->quantifier == ALL_ELEMENTS);
    Datum operand = operands.values[greatest ? operands.count - 1 : 0];
    ClockJump jump;

    if (follows_jump(state, comparison, operand, &jump))
        return compare_across_jump(state, comparison->column, comparison->strategy, &jump);

    RowFilter *filter = rowfilter_create(FILTER_RANGE, comparison->column);
    Bound *bound = palloc(sizeof(Bound));

    *bound = (Bound){.strategy = comparison->strategy,
                     .value = operand,
                     .comparer = comparer_for(state, comparison)};
    filter->bounds = list_make1(bound);
    return filter;
}

RowFilter *rowfilter_comparison(IndexState *state, const Comparison *comparison, Datum argument,
                                bool isnull)
{
    if (isnull)
        return comparison->strategy == NOT_DISTINCT_STRATEGY
                   ? rowfilter_null_test(comparison->column, true)
                   : rowfilter_constant(false);

    bool all = comparison->quantifier == ALL_ELEMENTS;
    Operands operands = comparison->quantifier == ONE_VALUE
                            ? single_operand(comparison, argument)
                            : array_operands(state, comparison, argument);

    if (all && operands.has_null)
        return rowfilter_constant(false);
    if (operands.count == 0)
        return rowfilter_constant(all);

    switch (comparison->strategy) {
    case BTEqualStrategyNumber:
    case NOT_DISTINCT_STRATEGY:
        if (all && operands.count > 1)
            return rowfilter_constant(false);
        return equal_to_any(state, comparison, operands);
    case NOT_EQUAL_STRATEGY: {
        RowFilter *filter = rowfilter_null_test(comparison->column, false);

        if (all || operands.count == 1)
            filter->excluded = lappend(filter->excluded, equal_to_any(state, comparison, operands));
        return filter;
    }
    default:
        return range(state, comparison, operands);
    }
}

bool rowfilter_bound_holds(const Bound *bound, Datum value)
{
    int order = order_compare(bound->comparer, value, bound->value);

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

static bool has_value(const RowFilter *term, Datum value)
{
    int low = 0;
    int high = term->nvalues;

    while (low < high) {
        int middle = low + (high - low) / 2;
        int order = order_compare(term->comparer, value, term->values[middle]);

        if (order == 0)
            return true;
        if (order > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static bool term_matches(IndexState *state, const RowFilter *term, IndexTuple tuple)
{
    if (term->column == state->ncolumns)
        return true;

    bool isnull;
    Datum value = pending_value(state, tuple, term->column, &isnull);
    ListCell *cell;

    if (isnull || term->kind == FILTER_NULL)
        return isnull && term->kind == FILTER_NULL;
    if (term->kind == FILTER_VALUES)
        return has_value(term, value);
    foreach (cell, term->bounds) {
        if (!rowfilter_bound_holds(lfirst(cell), value))
            return false;
    }
    return true;
}

static bool any_gives(IndexState *state, const List *filters, IndexTuple tuple, bool outcome)
{
    ListCell *cell;

    foreach (cell, filters) {
        if (rowfilter_matches(state, lfirst(cell), tuple) == outcome)
            return true;
    }
    return false;
}

bool rowfilter_matches(IndexState *state, const RowFilter *filter, IndexTuple tuple)
{
    switch (filter->kind) {
    case FILTER_AND:
        return !any_gives(state, filter->children, tuple, false) &&
               !any_gives(state, filter->excluded, tuple, true);
    case FILTER_OR:
        return any_gives(state, filter->children, tuple, true);
    default:
        return term_matches(state, filter, tuple);
    }
}
