/* bitmap_index_check: who may run it, on what, and the rows that it returns. */
#include "index/am.h"

#include "access/table.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "index/verify.h"
#include "base/compat.h"
#include "index/pending.h"
#include "index/visible.h"

static void refuse(int code, Oid index, const char *reason)
{
    ereport(ERROR, errcode(code), errmsg("cannot check \"%s\"", get_rel_name(index)),
            errdetail_internal("%s", reason));
}

/* Checks the caller's rights before it takes a lock, and the table's lock before the index's. */
static Relation open_table(Oid index, bool against_table)
{
    char kind = get_rel_relkind(index);

    if (kind == '\0')
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("index with OID %u does not exist", index));
    if (kind == RELKIND_PARTITIONED_INDEX)
        refuse(ERRCODE_WRONG_OBJECT_TYPE, index,
               "It is partitioned. Check the leaves that pg_partition_tree() lists for it.");
    if (kind != RELKIND_INDEX)
        refuse(ERRCODE_WRONG_OBJECT_TYPE, index, "It is not an index.");

    Oid table = IndexGetRelation(index, false);

    /* As with pgstattuple, a monitoring role may see any index's sizes. */
    if (!against_table && has_privs_of_role(GetUserId(), ROLE_PG_STAT_SCAN_TABLES))
        return table_open(table, AccessShareLock);
    /* The result tells how many rows and values there are, so the caller must see them all. */
    if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
        aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(get_rel_relkind(table)),
                       get_rel_name(table));
    if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
        refuse(ERRCODE_INSUFFICIENT_PRIVILEGE, index,
               "Row security hides rows of its table from you.");
    return table_open(table, AccessShareLock);
}

/* Refuses an index that cannot be compared with its table under this snapshot. */
static void require_checkable(Relation index, Relation heap, Snapshot snapshot)
{
    Oid id = RelationGetRelid(index);
    int not_now = ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;

    if (index->rd_indam->ambuild != am_build || index->rd_index->indrelid != RelationGetRelid(heap))
        refuse(ERRCODE_WRONG_OBJECT_TYPE, id, "It is not a bitmap index.");
    if (RELATION_IS_OTHER_TEMP(index))
        refuse(ERRCODE_FEATURE_NOT_SUPPORTED, id, "It belongs to another session.");
    if (!visible_supports(heap))
        refuse(ERRCODE_FEATURE_NOT_SUPPORTED, id, "Its table is not stored as a heap.");
    if (!index->rd_index->indisvalid)
        refuse(not_now, id, "It is not valid.");
    if (!RelationIsPermanent(index) && RecoveryInProgress())
        refuse(not_now, id, "It is unlogged, and this server is a standby.");
    /* As in get_relation_info: an old snapshot may see row versions that the build skipped. */
    if (index->rd_index->indcheckxmin &&
        !TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data),
                               snapshot->xmin))
        refuse(ERRCODE_T_R_SERIALIZATION_FAILURE, id, "It is newer than this snapshot.");
}

static void put_row(FunctionCallInfo fcinfo, const char *name, IndexColumnSize size,
                    bool has_values)
{
    const ReturnSetInfo *result = (const ReturnSetInfo *)fcinfo->resultinfo;
    Datum values[] = {CStringGetTextDatum(name), Int64GetDatum(size.values),
                      Int64GetDatum(size.entries), Int64GetDatum(size.bytes)};
    bool isnull[] = {false, !has_values, false, false};

    tuplestore_putvalues(result->setResult, result->setDesc, values, isnull);
}

static IndexColumnSize pending_size(Relation index)
{
    IndexColumnSize size = {0};
    PendingReader reader;

    pending_read_begin(&reader, index);
    while (pending_read_next(&reader)) {
        size.entries += page_items(reader.page.data);
        size.bytes += (int64)page_used(reader.page.data);
    }
    return size;
}

PGBLOOM_FUNCTION(bitmap_index_check)
{
    Relation heap = open_table(PG_GETARG_OID(0), PG_GETARG_BOOL(1));
    Relation index = index_open(PG_GETARG_OID(0), AccessShareLock);
    Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
    IndexColumnSize sizes[INDEX_MAX_KEYS + 1] = {0};
    Oid caller;
    int security;

    require_checkable(index, heap, snapshot);
    InitMaterializedSRF(fcinfo, 0);

    /* As in index_build: run index expressions as their owner, and undo their settings. */
    GetUserIdAndSecContext(&caller, &security);
    SetUserIdAndSecContext(heap->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);

    int settings = NewGUCNestLevel();

    compat_restrict_search_path();

    IndexState *state = index_state_create(index);

    verify_structure(state, sizes);
    if (PG_GETARG_BOOL(1))
        verify_contents(state, heap, snapshot);
    AtEOXact_GUC(false, settings);
    SetUserIdAndSecContext(caller, security);

    for (int i = 0; i < state->ncolumns; i++)
        put_row(fcinfo, NameStr(TupleDescAttr(RelationGetDescr(index), i)->attname), sizes[i],
                !sizes[i].packed);
    put_row(fcinfo, "(all rows)", sizes[state->ncolumns], false);
    put_row(fcinfo, "(pending)", pending_size(index), false);

    UnregisterSnapshot(snapshot);
    index_close(index, AccessShareLock);
    table_close(heap, AccessShareLock);
    return (Datum)0;
}
