#include "index/cost.h"

#include <math.h>

#include "access/genam.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"

#include "index/am.h"
#include "index/search.h"

/* What each step takes, in operator calls, from profiles beside a sequential scan. */
#define DESCENT_OPERATIONS 100
#define VALUE_OPERATIONS 2
#define BLOCK_OPERATIONS 0.25
#define LIST_ROW_OPERATIONS 0.1

/* A piece's header, a short value and its line pointer. */
#define PIECE_OVERHEAD 28

/* The window that is read around each row of a very selective term. */
#define BLOCKS_NEAR_ROW 256

CostTermShape cost_term_shape(int strategy)
{
    if (strategy == INDEX_NOT_EQUAL_STRATEGY)
        return COST_TERM_COMPLEMENT;
    return strategy == BTEqualStrategyNumber ? COST_TERM_VALUES : COST_TERM_RANGE;
}

static double distinct_values(const IndexReadEstimate *estimate, int column)
{
    const TargetEntry *entry = list_nth(estimate->index->indextlist, column);
    VariableStatData statistics;
    bool is_default;

    examine_variable(estimate->root, (Node *)entry->expr, 0, &statistics);

    double count = get_variable_numdistinct(&statistics, &is_default);

    ReleaseVariableStats(statistics);
    return count;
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

/* How many values a clause names: one, or for an array, the estimate given. */
static double listed_values(Node *clause, double otherwise)
{
    if (IsA(clause, RestrictInfo))
        clause = (Node *)((RestrictInfo *)clause)->clause;
    return IsA(clause, ScalarArrayOpExpr) ? otherwise : 1;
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

void cost_add_terms(IndexReadEstimate *estimate, List *terms)
{
    double *selectivities = palloc(list_length(terms) * sizeof(double));
    double lowest_selectivity = 1;
    bool positive = false;
    ListCell *cell;

    foreach (cell, terms) {
        const CostTerm *term = lfirst(cell);
        double selectivity = term_selectivity(estimate, terms, term);

        selectivities[foreach_current_index(cell)] = selectivity;
        if (term->shape != COST_TERM_COMPLEMENT && selectivity >= 0) {
            positive = true;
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

        double values = clamp_row_est(selectivity * distinct_values(estimate, term->column));

        if (term->shape != COST_TERM_RANGE)
            values = listed_values(term->clause, values);
        estimate->seeks += term->shape == COST_TERM_RANGE ? 1 : Min(values, estimate->index->pages);
        add_read(estimate, values, selectivity * index_rows(estimate), share);
    }
}

double cost_add_column(IndexReadEstimate *estimate, int column)
{
    double values = distinct_values(estimate, column);

    estimate->seeks++;
    add_read(estimate, values, index_rows(estimate), 1);
    return values;
}

static double pending_pages(const IndexOptInfo *index)
{
    if (index->hypothetical)
        return 0;

    /* The planner already holds a lock. */
    Relation relation = index_open(index->indexoid, NoLock);
    IndexMeta meta = page_read_meta(relation, NULL);

    index_close(relation, NoLock);
    return (double)(meta.tail_sequence - meta.head_sequence);
}

Cost cost_of_search(const IndexReadEstimate *estimate, bool in_windows, double loops)
{
    const IndexOptInfo *index = estimate->index;
    double blocks = in_windows ? index->rel->pages : 0;
    double windows = Max(1, ceil(blocks / search_max_window(work_mem, 2)));
    double pending = pending_pages(index);
    double pending_rows = pending * BLCKSZ / (16 + 4 * index->ncolumns);
    double operations = estimate->seeks * DESCENT_OPERATIONS * windows +
                        estimate->values * VALUE_OPERATIONS * windows +
                        estimate->terms * blocks * BLOCK_OPERATIONS +
                        estimate->rows * LIST_ROW_OPERATIONS + pending_rows;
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
    *total_cost = *startup_cost + cost_of_search(&estimate, list_length(terms) > 1, loop_count) +
                  *selectivity * index->rel->tuples * cpu_index_tuple_cost;
    *correlation = 0;
    *pages = estimate.seeks + estimate.pages;
}
