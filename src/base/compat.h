/* The differences between PostgreSQL 15 to 18. */
#ifndef PGBLOOM_BASE_COMPAT_H
#define PGBLOOM_BASE_COMPAT_H

#include "base/base.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "access/tableam.h"
#include "catalog/pg_proc_d.h"
#include "commands/explain.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/tuplesort.h"
#if PG_VERSION_NUM < 150000
#error "pgbloom needs PostgreSQL 15 or later"
#endif
#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#endif
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

/* Minor releases before November 2024 lack it. */
#ifndef GUC_ALLOW_IN_PARALLEL
#define GUC_ALLOW_IN_PARALLEL 0
#endif

/* Version 15 matches a bare boolean column only to its built-in operator families. */
#define COMPAT_BOOLEAN_NEEDS_BUILTIN_FAMILY (PG_VERSION_NUM < 160000)

/* The parameters of an ExecutorRun hook, and the same as arguments. */
#if PG_VERSION_NUM >= 180000
#define COMPAT_EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define COMPAT_EXECUTOR_RUN_ARGUMENTS query, direction, count
#else
#define COMPAT_EXECUTOR_RUN_PARAMETERS                                                             \
    QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define COMPAT_EXECUTOR_RUN_ARGUMENTS query, direction, count, once
#endif

/* What table_tuple_update says about indexes. It is zero if none needs a new entry. */
#if PG_VERSION_NUM >= 160000
typedef TU_UpdateIndexes CompatUpdateIndexes;
#else
typedef bool CompatUpdateIndexes;
#endif

/* Raises "snapshot too old" if old_snapshot_threshold applies and the locked page is newer. */
static inline void compat_test_old_snapshot(Snapshot snapshot, Relation index, Page page)
{
#if PG_VERSION_NUM < 170000
    TestForOldSnapshot(snapshot, index, page);
#endif
}

/* Whether the caller of an input function asks for errsave's soft errors, which 15 lacks. */
#if PG_VERSION_NUM >= 160000
#define COMPAT_WANTS_SOFT_ERRORS(context) ((context) != NULL && IsA(context, ErrorSaveContext))
#else
#define COMPAT_WANTS_SOFT_ERRORS(context) false
#define errsave(context, ...) ereport(ERROR, __VA_ARGS__)
#endif

/* Whether the whole text is a bigint to this server. From version 16, so are 0x1F and 1_000. */
static inline bool compat_read_bigint(const char *text, int64 *value)
{
#if PG_VERSION_NUM >= 160000
    ErrorSaveContext errors = {.type = T_ErrorSaveContext};

    *value = pg_strtoint64_safe(text, (Node *)&errors);
    return !errors.error_occurred;
#else
    char *end;

    errno = 0;
    *value = strtoi64(text, &end, 10);
    return errno == 0 && end != text && end[strspn(end, " \t\n\r\f\v")] == '\0';
#endif
}

/* The first argument, if a support function is asked to change that variable in place; or NULL. */
static inline Param *compat_variable_to_change(Node *request)
{
#if PG_VERSION_NUM >= 180000
    if (IsA(request, SupportRequestModifyInPlace)) {
        SupportRequestModifyInPlace *change = (SupportRequestModifyInPlace *)request;
        Param *first = linitial(change->args);

        if (IsA(first, Param) && first->paramkind == PARAM_EXTERN &&
            first->paramid == change->paramid)
            return first;
    }
#endif
    return NULL;
}

/* Gives index expressions the search path that CREATE INDEX gives them. */
static inline void compat_restrict_search_path(void)
{
#if PG_VERSION_NUM >= 170000
    RestrictSearchPath();
#endif
}

/* The pause that cost-based VACUUM and ANALYZE take, which also looks for a cancel. */
static inline void compat_vacuum_delay_point(bool is_analyze)
{
#if PG_VERSION_NUM >= 180000
    vacuum_delay_point(is_analyze);
#else
    vacuum_delay_point();
#endif
}

static inline IndexScanDesc compat_index_beginscan(Relation table, Relation index,
                                                   Snapshot snapshot, int key_count)
{
#if PG_VERSION_NUM >= 180000
    return index_beginscan(table, index, snapshot, NULL, key_count, 0);
#else
    return index_beginscan(table, index, snapshot, key_count, 0);
#endif
}

/* Where a column lies in a row that has no NULL; -1 if that varies, or is not known yet. */
static inline int compat_cached_offset(TupleDesc columns, int position)
{
#if PG_VERSION_NUM >= 180000
    return TupleDescCompactAttr(columns, position)->attcacheoff;
#else
    return TupleDescAttr(columns, position)->attcacheoff;
#endif
}

/* As so many calls of pgstat_count_heap_getnext. */
static inline void compat_count_rows_read(Relation table, int rows)
{
    if (pgstat_should_count_relation(table))
#if PG_VERSION_NUM >= 160000
        table->pgstat_info->counts.tuples_returned += rows;
#else
        table->pgstat_info->t_counts.t_tuples_returned += rows;
#endif
}

/* From version 18, a grouped query's expressions refer to a relation that lists its keys. */
static inline Node *compat_ungroup(const Query *query, Node *expression)
{
#if PG_VERSION_NUM >= 180000
    if (query->hasGroupRTE)
        return flatten_group_exprs(NULL, unconstify(Query *, query), expression);
#endif
    return expression;
}

/* Takes GROUP BY and HAVING from a query that has no aggregate elsewhere. */
static inline void compat_remove_grouping(Query *query)
{
#if PG_VERSION_NUM >= 180000
    query->targetList = (List *)compat_ungroup(query, (Node *)query->targetList);
    /* Views and rules may have added entries after it, so it stays, but stands for nothing. */
    foreach_node(RangeTblEntry, entry, query->rtable) if (entry->rtekind == RTE_GROUP) *entry =
        (RangeTblEntry){.type = T_RangeTblEntry, .rtekind = RTE_RESULT, .eref = entry->eref};
    query->hasGroupRTE = false;
#endif
    query->groupClause = NIL;
    query->havingQual = NULL;
    query->hasAggs = false;
}

/* From version 16, a table's privileges are listed apart from it, for each query. */
static inline void compat_copy_permissions(Query *to, RangeTblEntry *entry, const Query *from)
{
#if PG_VERSION_NUM >= 160000
    if (entry->perminfoindex != 0) {
        to->rteperminfos =
            lappend(to->rteperminfos,
                    copyObjectImpl(list_nth(from->rteperminfos, entry->perminfoindex - 1)));
        entry->perminfoindex = list_length(to->rteperminfos);
    }
#endif
}

/* Whether a join may drop any row of its outer side, and decides each inner row by itself. */
static inline bool compat_is_right_join(JoinType type)
{
#if PG_VERSION_NUM >= 180000
    return type == JOIN_RIGHT || type == JOIN_RIGHT_ANTI || type == JOIN_RIGHT_SEMI;
#elif PG_VERSION_NUM >= 160000
    return type == JOIN_RIGHT || type == JOIN_RIGHT_ANTI;
#else
    return type == JOIN_RIGHT;
#endif
}

/* Pins a buffer if it still holds this block of a table. */
static inline bool compat_read_recent_buffer(Relation table, BlockNumber block, Buffer buffer)
{
#if PG_VERSION_NUM >= 160000
    return ReadRecentBuffer(table->rd_locator, MAIN_FORKNUM, block, buffer);
#else
    return ReadRecentBuffer(table->rd_node, MAIN_FORKNUM, block, buffer);
#endif
}

static inline bool compat_may_execute(Oid function)
{
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
#else
    return pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

/* Whether a valid constraint keeps NULLs out of a column. */
static inline bool compat_column_is_not_null(TupleDesc columns, int position)
{
#if PG_VERSION_NUM >= 180000
    return TupleDescCompactAttr(columns, position)->attnullability == ATTNULLABLE_VALID;
#else
    return TupleDescAttr(columns, position)->attnotnull;
#endif
}

/* The next value of a sort that has no NULLs, copied to the current memory context. */
static inline bool compat_tuplesort_copy_datum(Tuplesortstate *sort, Datum *value)
{
    bool isnull;

#if PG_VERSION_NUM >= 160000
    return tuplesort_getdatum(sort, true, true, value, &isnull, NULL);
#else
    return tuplesort_getdatum(sort, true, value, &isnull, NULL);
#endif
}

/* Feeds the "Index Searches" line of EXPLAIN ANALYZE. */
static inline void compat_count_search(IndexScanDesc scan)
{
#if PG_VERSION_NUM >= 180000
    if (scan->instrument)
        scan->instrument->nsearches++;
#endif
}

#endif
