#include "index/cost.h"

#include <math.h>

#include "access/genam.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"

#include "index/am.h"
#include "index/codebook.h"
#include "index/element_paths.h"
#include "index/integer.h"
#include "index/search.h"
#include "index/value_filter.h"

/* What each step takes, in operator calls, from profiles beside a sequential scan. */
#define DESCENT_OPERATIONS 100
#define CACHED_PAGE_OPERATIONS 150 /* to copy and check a page that costs no read */
#define VALUE_OPERATIONS 2
#define PASSED_VALUE_OPERATIONS 6
#define BLOCK_OPERATIONS 0.25
#define LIST_ROW_OPERATIONS 0.1
#define PACKED_RANGE_OPERATIONS 0.02 /* for each row */
#define PACKED_TEST_OPERATIONS 0.25

/* What it takes to pass over a leaf by its pieces' bounds, as a share of reading it. */
#define SKIPPED_LEAF_SHARE 0.2

#define FILTER_FALSE_POSITIVES 0.03

/* What a value takes in memory while a column is read from its sets. */
#define INVERTED_VALUE_BYTES 128
#define INVERTED_VALUE_OPERATIONS 8
#define INVERTED_VALUE_COPIES 100 /* a value is copied anew for each stretch of the table */
#define READER_MEMORY_SHARE 0.125 /* of work_mem */

/* A piece's header, a short value and its line pointer. */
#define PIECE_OVERHEAD 28
#define SHORT_VALUE_BYTES 8

/* The elements that a test of an array is taken to name. */
#define ELEMENTS_PER_TERM 2

/* The window that is read around each row of a very selective term. */
#define BLOCKS_NEAR_ROW 256

/* A parallel scan's process takes about this many runs of blocks, and each needs a window. */
#define WINDOWS_PER_PROCESS 16

CostTermShape cost_term_shape(int strategy)
{
    if (abs(strategy) == INDEX_MEMBER_STRATEGY)
        return COST_TERM_MEMBER;
    if (strategy == INDEX_NOT_EQUAL_STRATEGY || strategy < 0)
        return COST_TERM_COMPLEMENT;
    if (strategy > INDEX_NOT_EQUAL_STRATEGY)
        return COST_TERM_VALUES;
    return strategy == BTEqualStrategyNumber ? COST_TERM_VALUES : COST_TERM_RANGE;
}

static IndexMeta read_meta(const IndexOptInfo *index)
{
    if (index->hypothetical)
        return (IndexMeta){0};

    /* The planner already holds a lock. */
    Relation relation = index_open(index->indexoid, NoLock);
    IndexMeta meta = page_read_meta(relation, NULL);

    index_close(relation, NoLock);
    return meta;
}

typedef struct ColumnStatistics {
    double values;
    double long_bytes; /* by which a value is longer than a short one */
    double disorder;   /* from 0, if they lie in the table in order, to 1 */
} ColumnStatistics;

static ColumnStatistics column_statistics(const IndexReadEstimate *estimate, int column)
{
    const TargetEntry *entry = list_nth(estimate->index->indextlist, column);
    ColumnStatistics result = {.disorder = 1};
    VariableStatData statistics;
    AttStatsSlot slot;
    bool is_default;

    examine_variable(estimate->root, (Node *)entry->expr, 0, &statistics);
    result.values = get_variable_numdistinct(&statistics, &is_default);
    if (HeapTupleIsValid(statistics.statsTuple) && !element_column(estimate->index, column))
        result.long_bytes = Max(
            ((Form_pg_statistic)GETSTRUCT(statistics.statsTuple))->stawidth - SHORT_VALUE_BYTES, 0);
    if (HeapTupleIsValid(statistics.statsTuple) &&
        get_attstatsslot(&slot, statistics.statsTuple, STATISTIC_KIND_CORRELATION, InvalidOid,
                         ATTSTATSSLOT_NUMBERS)) {
        /* One stray value in a thousand is enough to widen the bounds of most pieces. */
        result.disorder = Min(1, 1000 * (1 - fabs(slot.numbers[0])));
        free_attstatsslot(&slot);
    }
    ReleaseVariableStats(statistics);
    return result;
}

static double index_rows(const IndexReadEstimate *estimate)
{
    return Max(estimate->index->tuples, 1);
}

/* Adds this many values and rows, of which a share of the table's blocks is read. */
static void add_read(IndexReadEstimate *estimate, double values, double rows, double share)
{
    double as_lists = rows * sizeof(uint16);
    double as_bitsets = values * index_rows(estimate) / BITS_PER_BYTE;

    estimate->terms += share;
    estimate->values += values;
    estimate->pages += (values * PIECE_OVERHEAD + Min(as_lists, as_bitsets) * share) / BLCKSZ;
    if (as_lists < as_bitsets)
        estimate->rows += rows * share;
}

static double packed_pages(const IndexReadEstimate *estimate, ColumnStatistics column)
{
    return index_rows(estimate) * (log2(column.values) + 1) / BITS_PER_BYTE / BLCKSZ;
}

/* Adds a term on a packed column, which names this many values, or 0 for a range or a set. */
static void add_packed_term(IndexReadEstimate *estimate, const CostTerm *term, ColumnForm form,
                            double values, double selectivity, double share)
{
    ColumnStatistics column = column_statistics(estimate, term->column);
    double pages = packed_pages(estimate, column);
    double read = Min(1, selectivity + values / Max(pages, 1) + column.disorder);
    bool one_by_one = values > 1 || term->shape == COST_TERM_MEMBER;

    if (term->shape == COST_TERM_MEMBER && values == 0)
        read = 1;
    if (form.filter_shift > 0 && values > 0 && values <= FILTER_MAX_VALUES) {
        double segments = (double)(estimate->index->rel->pages >> form.filter_shift) + 1;

        estimate->pages += segments * values * share;
        share *=
            Min(1, values * FILTER_FALSE_POSITIVES + selectivity * index_rows(estimate) / segments);
    }
    estimate->seeks++;
    estimate->terms += share * read;
    estimate->pages += pages * share * Max(read, SKIPPED_LEAF_SHARE);
    estimate->operations += values * VALUE_OPERATIONS +
                            index_rows(estimate) * share * read *
                                (one_by_one ? PACKED_TEST_OPERATIONS : PACKED_RANGE_OPERATIONS);
}

static Node *bare_clause(Node *clause)
{
    return IsA(clause, RestrictInfo) ? (Node *)((RestrictInfo *)clause)->clause : clause;
}

/* How many values a clause names: one, or for an array, the estimate given. */
static double listed_values(Node *clause, double otherwise)
{
    return IsA(bare_clause(clause), ScalarArrayOpExpr) ? otherwise : 1;
}

/* NULLs are in a set, whatever the column's form. */
static bool reads_packed(const IndexMeta *meta, const CostTerm *term)
{
    return meta->forms[term->column].packed && !IsA(bare_clause(term->clause), NullTest);
}

/* The share of rows that a term reads, or below zero if an earlier range has taken it in. */
static double term_selectivity(const IndexReadEstimate *estimate, List *terms, const CostTerm *term)
{
    List *clauses = NIL;
    ListCell *cell;

    foreach (cell, terms) {
        const CostTerm *other = lfirst(cell);

        if (other == term || (term->shape == COST_TERM_RANGE && other->shape == COST_TERM_RANGE &&
                              other->column == term->column))
            clauses = lappend(clauses, other->clause);
    }
    if (linitial(clauses) != term->clause)
        return -1;

    double selectivity = clauselist_selectivity(estimate->root, clauses,
                                                (int)estimate->index->rel->relid, JOIN_INNER, NULL);

    return term->shape == COST_TERM_COMPLEMENT ? 1 - selectivity : selectivity;
}

/* Whether this is the server's guess for a range whose bounds it does not know. */
static bool is_guessed(double selectivity)
{
    return selectivity == DEFAULT_INEQ_SEL || selectivity == DEFAULT_RANGE_INEQ_SEL;
}

void cost_add_terms(IndexReadEstimate *estimate, List *terms)
{
    double *selectivities = palloc(list_length(terms) * sizeof(double));
    IndexMeta meta = read_meta(estimate->index);
    double lowest_selectivity = 1;
    bool positive = false;
    ListCell *cell;

    foreach (cell, terms) {
        const CostTerm *term = lfirst(cell);
        double selectivity = term_selectivity(estimate, terms, term);

        selectivities[foreach_current_index(cell)] = selectivity;
        if (term->shape != COST_TERM_COMPLEMENT && selectivity >= 0) {
            positive = true;
            /* Packed terms come last, so they spare the others nothing. */
            if (!reads_packed(&meta, term))
                lowest_selectivity = Min(lowest_selectivity, selectivity);
        }
    }

    double share = Min(1, clamp_row_est(lowest_selectivity * index_rows(estimate)) *
                              BLOCKS_NEAR_ROW / Max(estimate->index->rel->pages, 1));

    if (!positive) {
        estimate->seeks++;
        add_read(estimate, 1, index_rows(estimate), 1);
    }
    foreach (cell, terms) {
        const CostTerm *term = lfirst(cell);
        double selectivity = selectivities[foreach_current_index(cell)];

        if (selectivity < 0)
            continue;

        ColumnStatistics column = column_statistics(estimate, term->column);
        double values = clamp_row_est(selectivity * column.values);
        bool listed = term->shape == COST_TERM_MEMBER ? values <= INTEGER_SET_MAX_LISTED
                                                      : term->shape != COST_TERM_RANGE;

        if (term->shape != COST_TERM_MEMBER && listed)
            values = element_column(estimate->index, term->column)
                         ? ELEMENTS_PER_TERM
                         : listed_values(term->clause, values);
        if (reads_packed(&meta, term)) {
            add_packed_term(estimate, term, meta.forms[term->column], listed ? values : 0,
                            selectivity, share);
            continue;
        }
        if (term->shape == COST_TERM_MEMBER && !listed)
            values = column.values;
        estimate->seeks += listed ? Min(values, estimate->index->pages) : 1;
        add_read(estimate, values, selectivity * index_rows(estimate), share);
        estimate->pages += values * column.long_bytes / BLCKSZ;
        if (!listed)
            estimate->range_values += is_guessed(selectivity) ? column.values : values;
    }
}

/* The share of a column's sampled numerics that have not this scale, and so are not packed. */
static double other_scales_share(const IndexReadEstimate *estimate, int column, int scale)
{
    Node *expression =
        (Node *)list_nth_node(TargetEntry, estimate->index->indextlist, column)->expr;
    int32 typmod = exprTypmod(expression);
    VariableStatData statistics;
    AttStatsSlot slot;
    double others = 0;

    if (getBaseTypeAndTypmod(exprType(expression), &typmod) != NUMERICOID || typmod >= 0)
        return 0;
    examine_variable(estimate->root, expression, 0, &statistics);
    if (HeapTupleIsValid(statistics.statsTuple) &&
        get_attstatsslot(&slot, statistics.statsTuple, STATISTIC_KIND_HISTOGRAM, InvalidOid,
                         ATTSTATSSLOT_VALUES)) {
        for (int i = 0; i < slot.nvalues; i++)
            others += integer_scale_of(value_detoast(-1, slot.values[i])) != scale;
        others /= slot.nvalues;
        free_attstatsslot(&slot);
    }
    ReleaseVariableStats(statistics);
    return others;
}

double cost_add_column(IndexReadEstimate *estimate, int column)
{
    ColumnStatistics statistics = column_statistics(estimate, column);
    IndexMeta meta = read_meta(estimate->index);
    double in_sets = 1; /* the share of the rows whose values are found by reading sets */

    estimate->seeks++;
    if (meta.forms[column].packed ||
        (meta.version >= INDEX_PACKING_VERSION && statistics.values < CODEBOOK_MAX_NUMBERS)) {
        estimate->terms++;
        estimate->pages += packed_pages(estimate, statistics);
        in_sets = meta.forms[column].packed
                      ? other_scales_share(estimate, column, meta.forms[column].scale)
                      : 0;
    }
    if (in_sets == 0)
        return statistics.values;

    /* All values are visited again whenever those that were found have filled the memory. */
    double values = statistics.values * in_sets;
    double found = Min(values, estimate->index->rel->rows);
    double passes = found * INVERTED_VALUE_BYTES / (work_mem * 1024.0 * READER_MEMORY_SHARE);
    double copies = Min(values * INVERTED_VALUE_COPIES, estimate->index->rel->rows * in_sets);

    add_read(estimate, values, index_rows(estimate) * in_sets, 1);
    estimate->operations += (values * passes + copies) * INVERTED_VALUE_OPERATIONS;
    return statistics.values;
}

Cost cost_of_search(const IndexReadEstimate *estimate, int kilobytes, int workers, double loops)
{
    const IndexOptInfo *index = estimate->index;
    double blocks = kilobytes > 0 ? index->rel->pages : 0;
    double windows = Max(workers > 0 ? (workers + 1) * WINDOWS_PER_PROCESS : 1,
                         ceil(blocks / search_max_window(kilobytes, 2)));
    IndexMeta meta = read_meta(index);
    double pending = (double)(meta.tail_sequence - meta.head_sequence);
    double pending_rows = pending * BLCKSZ / (16 + 4 * index->ncolumns);
    double operations = estimate->seeks * DESCENT_OPERATIONS * windows +
                        estimate->values * VALUE_OPERATIONS * windows +
                        estimate->range_values * PASSED_VALUE_OPERATIONS * (windows - 1) +
                        estimate->terms * blocks * BLOCK_OPERATIONS +
                        estimate->rows * LIST_ROW_OPERATIONS + estimate->operations + pending_rows;
    double random_cost;
    double sequential_cost;

    /* A value's pieces lie together. Repeated searches find many of their pages in the cache. */
    get_tablespace_page_costs(index->reltablespace, &random_cost, &sequential_cost);

    double pages = estimate->seeks + estimate->pages + pending;
    double fetched =
        loops > 1
            ? index_pages_fetched(pages * loops, index->pages, index->pages, estimate->root) / loops
            : Min(pages, index->pages);
    double seeks = fetched * estimate->seeks / Max(pages, 1);

    if (loops > 1)
        operations += Max(estimate->pages - fetched, 0) * CACHED_PAGE_OPERATIONS;
    return seeks * random_cost + (fetched - seeks) * sequential_cost +
           operations * cpu_operator_cost;
}

static CostTermShape shape_of(const IndexOptInfo *index, int column, const Expr *clause)
{
    if (IsA(clause, NullTest))
        return ((const NullTest *)clause)->nulltesttype == IS_NULL ? COST_TERM_VALUES
                                                                   : COST_TERM_COMPLEMENT;

    Oid operator_id = IsA(clause, OpExpr) ? ((const OpExpr *)clause)->opno
                                          : ((const ScalarArrayOpExpr *)clause)->opno;

    return cost_term_shape(get_op_opfamily_strategy(operator_id, index->opfamily[column]));
}

static List *terms_of_path(const IndexPath *path)
{
    List *terms = NIL;
    ListCell *outer;
    ListCell *inner;

    foreach (outer, path->indexclauses) {
        const IndexClause *clause = lfirst(outer);

        foreach (inner, clause->indexquals) {
            RestrictInfo *qual = lfirst(inner);
            CostTerm *term = palloc(sizeof(CostTerm));

            *term =
                (CostTerm){clause->indexcol,
                           shape_of(path->indexinfo, clause->indexcol, qual->clause), (Node *)qual};
            terms = lappend(terms, term);
        }
    }
    return terms;
}

void am_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count, Cost *startup_cost,
                      Cost *total_cost, Selectivity *selectivity, double *correlation,
                      double *pages)
{
    IndexOptInfo *index = path->indexinfo;
    List *quals = get_quals_from_indexclauses(path->indexclauses);
    List *terms = terms_of_path(path);
    IndexReadEstimate estimate = {.root = root, .index = index};

    cost_add_terms(&estimate, terms);
    *selectivity = clauselist_selectivity(root, add_predicate_to_index_quals(index, quals),
                                          (int)index->rel->relid, JOIN_INNER, NULL);
    *startup_cost = index_other_operands_eval_cost(root, quals);
    *total_cost =
        *startup_cost +
        cost_of_search(&estimate, list_length(terms) > 1 || estimate.operations > 0 ? work_mem : 0,
                       0, loop_count) +
        *selectivity * index->rel->tuples * cpu_index_tuple_cost;
    *correlation = 0;
    *pages = estimate.seeks + estimate.pages;
}
