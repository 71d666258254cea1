#include "scan/join_filter/index_plan.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "index/am.h"
#include "index/condition.h"
#include "scan/count/count.h"

/* A bitmap scan that finds fewer of the table's rows is quicker than reading one of its columns. */
#define MIN_SHARE_OF_BITMAP_SCAN 0.02

/* The finished plan knows nothing of these expressions, so they must need no other node. */
static bool needs_plan(Node *node, void *unused)
{
    if (node != NULL && IsA(node, Param))
        return ((Param *)node)->paramkind != PARAM_EXTERN;
    if (node != NULL &&
        (IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) || IsA(node, PlaceHolderVar)))
        return true;
    return expression_tree_walker(node, needs_plan, NULL);
}

/* Always with an exponent, or a worker would read it back as an Integer. */
static Float *make_float(double value)
{
    return makeFloat(psprintf("%e", value));
}

static double distinct_values(PlannerInfo *root, Expr *column)
{
    VariableStatData statistics;
    bool is_default;

    examine_variable(root, (Node *)column, 0, &statistics);

    double count = get_variable_numdistinct(&statistics, &is_default);

    ReleaseVariableStats(statistics);
    return count;
}

static List *describe(const ScannedRelation *relation, IndexOptInfo *index, int column,
                      bool fetches)
{
    PlannerInfo *root = relation->root;
    IndexReadEstimate estimate = {.root = root, .index = index};
    Expr *key = list_nth_node(TargetEntry, index->indextlist, column)->expr;
    List *decided = NIL;
    List *arguments = NIL;
    ListCell *cell;

    foreach (cell, fetches ? index->indrestrictinfo : NIL) {
        RestrictInfo *clause = lfirst(cell);
        bool leaks;

        if (!clause->pseudoconstant && !needs_plan((Node *)clause->clause, NULL) &&
            condition_is_decided(index, (Node *)clause->clause, &leaks))
            decided = lappend(decided, clause->clause);
    }

    List *program = fetches ? condition_compile(decided, false, &estimate, &arguments) : NIL;

    arguments = copyObject(arguments);
    fix_opfuncids((Node *)arguments);
    return list_make5(makeInteger((int)index->indexoid), make_float(distinct_values(root, key)),
                      program, arguments, make_float(scan_selectivity(root, index->rel, decided)));
}

List *join_index_plan(const ScannedRelation *relation, Plan *scan, AttrNumber column)
{
    const RelOptInfo *rel = relation->rel;
    const CustomScan *custom = IsA(scan, CustomScan) ? (CustomScan *)scan : NULL;
    bool reads_index = custom != NULL && (custom->methods == &row_scan_methods ||
                                          custom->methods == &count_scan_methods);
    ListCell *cell;

    /* The filter's counts would take in hidden rows. */
    if (rel == NULL || relation->has_security_condition)
        return NIL;
    if (!reads_index && !IsA(scan, SeqScan) &&
        !(IsA(scan, BitmapHeapScan) && rel->rows >= MIN_SHARE_OF_BITMAP_SCAN * rel->tuples &&
          bms_is_empty(scan->extParam)))
        return NIL;
    foreach (cell, rel->indexlist) {
        IndexOptInfo *index = lfirst(cell);

        if (!am_is_bitmap_index(index) || !scan_index_is_usable(index) ||
            (reads_index &&
             index->indexoid != (Oid)intVal(list_nth(custom->custom_private, COUNT_INDEX))))
            continue;
        for (int i = 0; i < index->nkeycolumns; i++)
            if (index->indexkeys[i] == column && scan_table_is_heap(relation->root, rel))
                return describe(relation, index, i, !reads_index);
    }
    return NIL;
}
