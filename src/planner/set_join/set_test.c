#include "planner/set_join/set_test.h"

#include <math.h>

#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_opfamily_d.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_statistic.h"
#include "executor/nodeHash.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/plancat.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "bitmap/chunk.h"
#include "index/am.h"
#include "index/value.h"

/* What a chunk of a bitmap takes besides its members, while it is being built. */
#define CHUNK_OVERHEAD_BYTES 24

static Oid member_operator(Relation index, int position)
{
    CatCList *members =
        SearchSysCacheList1(AMOPSTRATEGY, ObjectIdGetDatum(index->rd_opfamily[position]));
    Oid found = InvalidOid;

    for (int i = 0; i < members->n_members; i++) {
        Form_pg_amop member = (Form_pg_amop)GETSTRUCT(&members->members[i]->tuple);

        if (member->amopstrategy == INDEX_MEMBER_STRATEGY &&
            member->amoplefttype == index->rd_opcintype[position])
            found = member->amopopr;
    }
    ReleaseSysCacheList(members);
    return found;
}

Oid set_test_operator(const RangeTblEntry *entry, AttrNumber column)
{
    if (entry->rtekind != RTE_RELATION || entry->relkind == RELKIND_VIEW)
        return InvalidOid;

    Relation table = table_open(entry->relid, NoLock);
    Oid found = InvalidOid;
    ListCell *cell;

    foreach (cell, RelationGetIndexList(table)) {
        Relation index = index_open(lfirst_oid(cell), entry->rellockmode);

        for (int i = 0; am_is_bitmap_relation(index) && i < index->rd_index->indnkeyatts; i++)
            if (!OidIsValid(found) &&
                (column == InvalidAttrNumber || index->rd_index->indkey.values[i] == column))
                found = member_operator(index, i);
        index_close(index, NoLock);
    }
    table_close(table, NoLock);
    return found;
}

static double table_rows(const RangeTblEntry *entry)
{
    Relation table = table_open(entry->relid, NoLock);
    double rows = table->rd_rel->reltuples;
    BlockNumber pages;
    double all_visible;

    if (entry->inh && table->rd_rel->relhassubclass && entry->relkind != RELKIND_PARTITIONED_TABLE)
        rows = -1;
    else if (RELKIND_HAS_TABLE_AM(entry->relkind))
        estimate_rel_size(table, NULL, &pages, &rows, &all_visible);
    table_close(table, NoLock);
    return rows < 0 ? INFINITY : rows;
}

/* The distance from a column's least value to its greatest, by its statistics or else its type. */
static double column_span(const RangeTblEntry *entry, const Var *column)
{
    static const int kinds[] = {STATISTIC_KIND_MCV, STATISTIC_KIND_HISTOGRAM};
    HeapTuple statistics = SearchSysCache3(
        STATRELATTINH, ObjectIdGetDatum(entry->relid), Int16GetDatum(column->varattno),
        BoolGetDatum(entry->relkind == RELKIND_PARTITIONED_TABLE));
    double least = INFINITY;
    double greatest = -INFINITY;
    AttStatsSlot slot;

    for (Size i = 0; HeapTupleIsValid(statistics) && i < lengthof(kinds); i++) {
        get_attstatsslot(&slot, statistics, kinds[i], InvalidOid, ATTSTATSSLOT_VALUES);
        for (int j = 0; j < slot.nvalues; j++) {
            least = Min(least, (double)DatumGetInt64(slot.values[j]));
            greatest = Max(greatest, (double)DatumGetInt64(slot.values[j]));
        }
        free_attstatsslot(&slot);
    }
    if (HeapTupleIsValid(statistics))
        ReleaseSysCache(statistics);
    return least <= greatest ? greatest - least : ldexp(1, get_typlen(column->vartype) * 8);
}

/*
 * A set cannot spill as a hash table does. So this asks whether all of the column's values would
 * fit, and does not rely on an estimate of the subquery's conditions.
 */
static bool fits_in_memory(const Query *subquery, Node *output)
{
    const Var *column = (Var *)compat_ungroup(subquery, output);

    if (!IsA(column, Var) || column->varattno <= 0)
        return false;

    const RangeTblEntry *entry = rt_fetch(column->varno, subquery->rtable);

    if (entry->rtekind != RTE_RELATION)
        return false;

    double rows = table_rows(entry);
    double span = column_span(entry, column);
    double bytes = Min(span / BITS_PER_BYTE, rows * sizeof(uint16)) +
                   Min(rows, span / CHUNK_SPAN + 1) * CHUNK_OVERHEAD_BYTES;

    return bytes <= (double)Min(get_hash_memory_limit(), MAX_EXPORT_BYTES / 4);
}

/* For `SELECT key ... GROUP BY key HAVING count(*) >= k`, that k. Otherwise 0. */
static int64 least_count(const Query *query)
{
    const OpExpr *having = (OpExpr *)query->havingQual;

    if (!is_opclause(having) || list_length(having->args) != 2 ||
        list_length(query->targetList) != 1 || list_length(query->groupClause) != 1 ||
        query->groupingSets != NIL || query->sortClause != NIL || query->limitCount != NULL ||
        query->limitOffset != NULL || query->distinctClause != NIL)
        return 0;

    const Aggref *count = linitial(having->args);
    const Const *limit = lsecond(having->args);
    int strategy = get_op_opfamily_strategy(having->opno, INTEGER_BTREE_FAM_OID);

    if (!IsA(count, Aggref) || count->aggfnoid != F_COUNT_ || count->aggfilter != NULL ||
        !IsA(limit, Const) || limit->constisnull || limit->consttype != INT4OID ||
        (strategy != BTGreaterEqualStrategyNumber && strategy != BTGreaterStrategyNumber))
        return 0;
    return Max((int64)DatumGetInt32(limit->constvalue) + (strategy == BTGreaterStrategyNumber), 1);
}

static Oid find_aggregate(const char *name, List *arguments, Oid schema)
{
    Oid types[2];
    ListCell *cell;

    foreach (cell, arguments)
        types[foreach_current_index(cell)] = exprType(lfirst(cell));
    return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                           PointerGetDatum(buildoidvector(types, list_length(arguments))),
                           ObjectIdGetDatum(schema));
}

/* SELECT bitmap_agg(key) FROM (subquery) keys (key), or the same with bitmap_repeated; or NULL. */
static Query *aggregate_query(const Query *subquery, Oid schema, Oid set_type)
{
    Query *query = makeNode(Query);
    RangeTblEntry *entry = makeNode(RangeTblEntry);
    RangeTblRef *from = makeNode(RangeTblRef);
    Aggref *call = makeNode(Aggref);
    Node *key = (Node *)makeVarFromTargetEntry(1, linitial(subquery->targetList));
    List *arguments = list_make1(key);
    int64 k = least_count(subquery);
    ListCell *cell;

    entry->rtekind = RTE_SUBQUERY;
    entry->subquery = copyObjectImpl(subquery);
    entry->eref = makeAlias("keys", list_make1(makeString("key")));
    entry->inFromCl = true;
    /* It may still name the CTEs of higher levels. */
    IncrementVarSublevelsUp((Node *)entry->subquery, 1, 1);
    from->rtindex = 1;
    if (k > 0) {
        compat_remove_grouping(entry->subquery);
        arguments = list_make2(
            coerce_to_specific_type(NULL, key, INT8OID, "IN"),
            makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(k), false, true));
    }

    call->aggfnoid = find_aggregate(k > 0 ? "bitmap_repeated" : "bitmap_agg", arguments, schema);
    if (!OidIsValid(call->aggfnoid) || !compat_may_execute(call->aggfnoid))
        return NULL;
    call->aggtype = set_type;
    foreach (cell, arguments) {
        call->aggargtypes = lappend_oid(call->aggargtypes, exprType(lfirst(cell)));
        call->args = lappend(
            call->args, makeTargetEntry(lfirst(cell), (AttrNumber)(foreach_current_index(cell) + 1),
                                        NULL, false));
    }
    call->aggkind = AGGKIND_NORMAL;
    call->aggsplit = AGGSPLIT_SIMPLE;
    call->aggno = call->aggtransno = call->location = -1;

    query->commandType = CMD_SELECT;
    query->canSetTag = query->hasAggs = true;
    query->rtable = list_make1(entry);
    query->jointree = makeFromExpr(list_make1(from), NULL);
    query->targetList = list_make1(makeTargetEntry((Expr *)call, 1, "bitmap_agg", false));
    return query;
}

Expr *set_test_make(const Query *query, const Var *column, const Query *subquery)
{
    Node *output = (Node *)linitial_node(TargetEntry, subquery->targetList)->expr;
    Oid member = column->varattno > 0
                     ? set_test_operator(rt_fetch(column->varno, query->rtable), column->varattno)
                     : InvalidOid;

    Assert(column->varlevelsup == 0);
    if (!OidIsValid(member) || !fits_in_memory(subquery, output))
        return NULL;

    SubLink *set = makeNode(SubLink);
    Oid column_type;
    Oid set_type;

    op_input_types(member, &column_type, &set_type);
    set->subLinkType = EXPR_SUBLINK;
    set->subselect =
        (Node *)aggregate_query(subquery, get_func_namespace(get_opcode(member)), set_type);
    set->location = -1;
    if (set->subselect == NULL || column_type != column->vartype ||
        !compat_may_execute(get_opcode(member)))
        return NULL;
    return make_opclause(member, BOOLOID, false, (Expr *)copyObject(column), (Expr *)set,
                         InvalidOid, InvalidOid);
}
