#include "planner/peek.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "bloomfilter/estimate.h"
#include "planner/membership.h"
#include "planner/once.h"
#include "planner/statistics.h"

/* The most that is read: pages without an index, rows, and sets. */
#define MAX_PAGES 16
#define MAX_ROWS 1000
#define MAX_SETS 16

/* The most that a row's conditions may cost. It rules out a function of the default cost. */
#define MAX_OPERATORS 50

typedef struct Peek {
    PlannerInfo *root;
    Node *expression;
    PeekedRows rows;
    bool is_complete;
} Peek;

/* Runs a step in a subtransaction, so that a failure leaves nothing behind. A cancel goes on up. */
static void attempt(void (*step)(Peek *), Peek *peek)
{
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = NULL;

    if (IsInParallelMode() || !ActiveSnapshotSet())
        return;
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(context);
    PG_TRY();
    {
        step(peek);
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    if (error != NULL && (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION ||
                          ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK ||
                          error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE))
        ReThrowError(error);
}

double peek_members(Datum set, Oid type)
{
    Bitmap bitmap;

    if (!membership_is_bitmap_type(type))
        return bloom_estimate(set).keys;
    bitmap_open(&bitmap, set, NULL, 0);
    return (double)bitmap.count;
}

static void fold(Peek *peek)
{
    peek->expression = estimate_expression_value(peek->root, peek->expression);
}

Node *peek_expression(PlannerInfo *root, Node *expression)
{
    Peek peek = {root, expression};

    attempt(fold, &peek);
    return peek.expression;
}

/* A B-tree whose first column must equal a constant, and the key for that; or InvalidOid. */
static Oid find_index(const RelOptInfo *rel, ScanKey key)
{
    ListCell *index_cell;
    ListCell *cell;

    foreach (index_cell, rel->indexlist)
        foreach (cell, rel->baserestrictinfo) {
            const IndexOptInfo *index = lfirst(index_cell);
            const OpExpr *test = (OpExpr *)lfirst_node(RestrictInfo, cell)->clause;

            if (index->relam != BTREE_AM_OID || index->hypothetical || index->indpred != NIL ||
                !is_opclause(test) ||
                get_op_opfamily_strategy(test->opno, index->opfamily[0]) != BTEqualStrategyNumber)
                continue;

            const Var *column = (Var *)membership_strip(linitial(test->args));
            const Const *value = lsecond(test->args);

            if (IsA(column, Var) && column->varattno > 0 &&
                column->varattno == index->indexkeys[0] && IsA(value, Const) &&
                !value->constisnull && test->inputcollid == index->indexcollations[0]) {
                ScanKeyEntryInitialize(key, 0, column->varattno, BTEqualStrategyNumber,
                                       value->consttype, test->inputcollid, get_opcode(test->opno),
                                       value->constvalue);
                return index->indexoid;
            }
        }
    return InvalidOid;
}

static void add_row(PeekedRows *rows, const Var *column, TupleTableSlot *slot)
{
    bool is_null;
    Datum set = slot_getattr(slot, column->varattno, &is_null);

    rows->only = NULL;
    rows->count++;
    if (is_null)
        return;
    rows->members += peek_members(set, getBaseType(column->vartype));
    if (rows->count == 1 && toast_raw_datum_size(set) <= ONCE_SMALL_BYTES)
        rows->only = makeConst(column->vartype, -1, InvalidOid, -1,
                               PointerGetDatum(PG_DETOAST_DATUM_COPY(set)), false, false);
}

static void read_rows(Peek *peek)
{
    const Var *column = (Var *)peek->expression;
    const RelOptInfo *rel = peek->root->simple_rel_array[column->varno];
    ScanKeyData key;
    Oid index = find_index(rel, &key);

    if (!OidIsValid(index) && rel->pages > MAX_PAGES)
        return;

    Relation table = table_open(planner_rt_fetch(rel->relid, peek->root)->relid, NoLock);
    EState *estate = CreateExecutorState();
    ExprContext *context = GetPerTupleExprContext(estate);
    ExprState *conditions =
        ExecPrepareQual(extract_actual_clauses(rel->baserestrictinfo, false), estate);
    SysScanDesc scan = systable_beginscan(table, index, OidIsValid(index), GetActiveSnapshot(),
                                          OidIsValid(index), &key);

    context->ecxt_scantuple = scan->slot;
    for (int read = 0; read < MAX_ROWS && peek->rows.count <= MAX_SETS; read++) {
        peek->is_complete = systable_getnext(scan) == NULL;
        if (peek->is_complete)
            break;
        if (ExecQualAndReset(conditions, context))
            add_row(&peek->rows, column, scan->slot);
    }
    systable_endscan(scan);
    FreeExecutorState(estate);
    table_close(table, NoLock);
}

bool peek_needs_executor(Node *node, void *unused)
{
    return node != NULL &&
           (IsA(node, Param) || IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) ||
            IsA(node, PlaceHolderVar) || IsA(node, CurrentOfExpr) ||
            expression_tree_walker(node, peek_needs_executor, unused));
}

bool peek_column(PlannerInfo *root, Var *column, PeekedRows *rows)
{
    const RelOptInfo *rel = statistics_table_of(root, (Node *)column);
    const RangeTblEntry *entry = rel != NULL ? planner_rt_fetch(rel->relid, root) : NULL;
    Peek peek = {root, (Node *)column};

    if (entry == NULL || entry->rtekind != RTE_RELATION || entry->inh || column->varattno <= 0 ||
        (entry->relkind != RELKIND_RELATION && entry->relkind != RELKIND_MATVIEW) ||
        entry->securityQuals != NIL || !statistics_user_may_read(entry->relid, InvalidAttrNumber))
        return false;

    Node *conditions = (Node *)extract_actual_clauses(rel->baserestrictinfo, false);
    QualCost cost;

    cost_qual_eval_node(&cost, conditions, root);
    if (!peek_needs_executor(conditions, NULL) && !contain_volatile_functions(conditions) &&
        cost.per_tuple <= MAX_OPERATORS * cpu_operator_cost)
        attempt(read_rows, &peek);
    *rows = peek.rows;
    return peek.is_complete && rows->count > 0;
}
