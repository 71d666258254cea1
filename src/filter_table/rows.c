/*
 * A table as bloom_table_create made it is written through its access methods, as
 * ExecSimpleRelationUpdate does. Once it has a trigger, a rule, a policy, a constraint, another
 * index or another column, each write is a statement, so that the server sees to all of those.
 */
#include "filter_table/rows.h"

#include "access/generic_xlog.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/catalog.h"
#include "catalog/index.h"
#include "catalog/objectaddress.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "base/compat.h"

#define NUMBER_COLUMN 1
#define VALUE_COLUMN 2
#define COLUMNS 2

void filter_rows_refuse_table(const FilterRows *rows, const char *reason)
{
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not a filter table", RelationGetRelationName(rows->table)),
            errdetail_internal("%s", reason),
            errhint("Make one with bloom_table_create, and change it only with the bloom_table "
                    "functions."));
}

void filter_rows_refuse_row(const FilterRows *rows, int64 number, bool missing)
{
    ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
            errmsg("filter table \"%s\" is damaged", RelationGetRelationName(rows->table)),
            missing ? errdetail("The row of shard %lld is missing.", (long long)number)
                    : errdetail("The row of shard %lld was changed by something other than the "
                                "bloom_table functions.",
                                (long long)number),
            errhint("Restore the table, or drop it, create it again and add its keys."));
}

void filter_rows_refuse_write(const FilterRows *rows)
{
    ereport(ERROR,
            errcode(rows->secured ? ERRCODE_INSUFFICIENT_PRIVILEGE
                                  : ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
            errmsg("a trigger, rule or policy kept a change out of filter table \"%s\"",
                   RelationGetRelationName(rows->table)),
            errhint("It must let every row be written as it is."));
}

static Form_pg_attribute column(const FilterRows *rows, AttrNumber number)
{
    return TupleDescAttr(RelationGetDescr(rows->table), number - 1);
}

/* A dropped column has no type. */
static void check_columns(const FilterRows *rows)
{
    if (rows->table->rd_rel->relkind != RELKIND_RELATION)
        filter_rows_refuse_table(rows, "It is not an ordinary table.");
    if (RelationGetNumberOfAttributes(rows->table) < COLUMNS ||
        column(rows, NUMBER_COLUMN)->atttypid != INT8OID ||
        column(rows, VALUE_COLUMN)->atttypid != BYTEAOID)
        filter_rows_refuse_table(rows, "Its first two columns are not a bigint and a bytea.");
}

static void check_privileges(const FilterRows *rows, AclMode privileges)
{
    Oid table = RelationGetRelid(rows->table);
    AclMode lacking = privileges & ~pg_class_aclmask(table, GetUserId(), privileges, ACLMASK_ALL);

    for (AttrNumber i = NUMBER_COLUMN; i <= VALUE_COLUMN; i++) {
        AclMode needed = i == NUMBER_COLUMN ? lacking & ~ACL_UPDATE : lacking;

        for (AclMode one = 1; one <= needed; one <<= 1)
            if ((needed & one) != 0 &&
                pg_attribute_aclcheck(table, i, GetUserId(), one) != ACLCHECK_OK)
                aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE,
                               RelationGetRelationName(rows->table));
    }
}

/* Returns how many indexes the table has. */
static int open_primary_key(FilterRows *rows, LOCKMODE lock)
{
    int count = list_length(RelationGetIndexList(rows->table));

    if (OidIsValid(rows->table->rd_pkindex))
        rows->index = index_open(rows->table->rd_pkindex, lock);
    if (rows->index == NULL || rows->index->rd_index->indnatts != 1 ||
        rows->index->rd_index->indkey.values[0] != NUMBER_COLUMN ||
        !rows->index->rd_index->indimmediate)
        filter_rows_refuse_table(rows, "Its primary key is not its first column.");
    return count;
}

static bool has_only_our_definition(Relation table)
{
    const TupleConstr *constraints = RelationGetDescr(table)->constr;

    return RelationGetNumberOfAttributes(table) == COLUMNS && table->trigdesc == NULL &&
           table->rd_rules == NULL && !table->rd_rel->relispartition &&
           table->rd_tableam == GetHeapamTableAmRoutine() &&
           (constraints == NULL || constraints->num_check == 0);
}

void filter_rows_open(FilterRows *rows, Oid table, AclMode privileges)
{
    bool writes = privileges != ACL_SELECT;
    LOCKMODE lock = writes ? RowExclusiveLock : AccessShareLock;

    *rows = (FilterRows){.table = try_relation_open(table, lock), .writes = writes};
    if (rows->table == NULL)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", table));
    check_columns(rows);
    check_privileges(rows, privileges);
    if (writes && !rows->table->rd_islocaltemp)
        PreventCommandIfReadOnly("a change to a filter table");
    if (writes)
        PreventCommandIfParallelMode("a change to a filter table");
    /* As in get_relation_info. */
    if (!RelationIsPermanent(rows->table) && RecoveryInProgress())
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot access temporary or unlogged relations during recovery"));

    int indexes = open_primary_key(rows, lock);

    rows->secured = check_enable_rls(table, InvalidOid, false) == RLS_ENABLED;
    rows->plain = indexes == 1 && !rows->secured && has_only_our_definition(rows->table);
    rows->found = table_slot_create(rows->table, NULL);
    if (writes)
        CheckCmdReplicaIdentity(rows->table, CMD_UPDATE);
}

static void end_reading(FilterRows *rows)
{
    if (rows->scan != NULL)
        index_endscan(rows->scan);
    rows->scan = NULL;
    if (rows->has_own_snapshot) {
        PopActiveSnapshot();
        rows->has_own_snapshot = false;
    }
}

void filter_rows_refresh(FilterRows *rows)
{
    end_reading(rows);
    CommandCounterIncrement();
    PushActiveSnapshot(GetTransactionSnapshot());
    rows->has_own_snapshot = true;
}

void filter_rows_close(FilterRows *rows)
{
    end_reading(rows);
    ExecDropSingleTupleTableSlot(rows->found);
    if (rows->written != NULL)
        ExecDropSingleTupleTableSlot(rows->written);
    /* Even a call that found nothing to write ends a command, which tells readers to catch up. */
    if (rows->writes) {
        GetCurrentCommandId(true);
        CommandCounterIncrement();
    }
    index_close(rows->index, NoLock);
    relation_close(rows->table, NoLock);
}

/*
 * Runs a statement with the row's number as $1 and its value as $2, and returns how many rows it
 * processed. Without a value it only reads, under the active snapshot.
 */
static uint64 run_statement(const FilterRows *rows, CmdType command, int64 number,
                            const bytea *value)
{
    Oid types[] = {INT8OID, BYTEAOID};
    Datum values[] = {Int64GetDatum(number), PointerGetDatum(value)};

    SPI_connect();

    const char *table =
        quote_qualified_identifier(get_namespace_name(RelationGetNamespace(rows->table)),
                                   RelationGetRelationName(rows->table));
    const char *key = quote_identifier(NameStr(column(rows, NUMBER_COLUMN)->attname));
    const char *data = quote_identifier(NameStr(column(rows, VALUE_COLUMN)->attname));
    const char *where = psprintf("WHERE %s OPERATOR(pg_catalog.=) $1", key);
    const char *statement =
        command == CMD_SELECT ? psprintf("SELECT FROM ONLY %s %s", table, where)
        : command == CMD_UPDATE
            ? psprintf("UPDATE ONLY %s SET %s = $2 %s", table, data, where)
            : psprintf("INSERT INTO %s (%s, %s) VALUES ($1, $2)", table, key, data);

    if (SPI_execute_with_args(statement, value != NULL ? 2 : 1, types, values, NULL, value == NULL,
                              0) < 0)
        elog(ERROR, "could not run %s", statement);

    uint64 processed = SPI_processed;

    SPI_finish();
    return processed;
}

const bytea *filter_rows_read(FilterRows *rows, int64 number)
{
    ScanKeyData key;
    bool is_null;

    /* A second pin would keep the page from being pruned. */
    ExecClearTuple(rows->found);
    if (rows->scan == NULL)
        rows->scan = compat_index_beginscan(rows->table, rows->index, GetActiveSnapshot(), 1);
    ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(number));
    index_rescan(rows->scan, &key, 1, NULL, 0);
    /* Of many versions that cannot be pruned yet, the newest tends to be last. */
    if (!index_getnext_slot(rows->scan, BackwardScanDirection, rows->found))
        return NULL;
    if (rows->secured && run_statement(rows, CMD_SELECT, number, NULL) == 0)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("row-level security hides a part of filter table \"%s\"",
                       RelationGetRelationName(rows->table)),
                errhint("Each row holds many keys, so a policy must let a role see all rows."));

    Datum value = slot_getattr(rows->found, VALUE_COLUMN, &is_null);

    if (is_null)
        filter_rows_refuse_row(rows, number, false);
    return DatumGetByteaPP(value);
}

/* A trigger, a rule or a policy can skip or alter a write without an error, which loses keys. */
static void write_by_statement(FilterRows *rows, CmdType command, int64 number, const bytea *value)
{
    run_statement(rows, command, number, value);
    filter_rows_refresh(rows);

    const bytea *stored = filter_rows_read(rows, number);

    if (stored == NULL || VARSIZE_ANY_EXHDR(stored) != VARSIZE_ANY_EXHDR(value) ||
        memcmp(VARDATA_ANY(stored), VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)) != 0)
        filter_rows_refuse_write(rows);
}

static TupleTableSlot *row_to_write(FilterRows *rows, int64 number, const bytea *value)
{
    if (rows->written == NULL)
        rows->written = MakeSingleTupleTableSlot(RelationGetDescr(rows->table), &TTSOpsVirtual);

    TupleTableSlot *row = ExecClearTuple(rows->written);

    row->tts_values[NUMBER_COLUMN - 1] = Int64GetDatum(number);
    row->tts_values[VALUE_COLUMN - 1] = PointerGetDatum(value);
    memset(row->tts_isnull, false, COLUMNS);
    return ExecStoreVirtualTuple(row);
}

static void index_written_row(FilterRows *rows, bool is_update)
{
    TupleTableSlot *row = rows->written;
    IndexInfo *info = BuildIndexInfo(rows->index);

    index_insert(rows->index, row->tts_values, row->tts_isnull, &row->tts_tid, rows->table,
                 UNIQUE_CHECK_YES, is_update, info);
    pfree(info);
}

void filter_rows_insert(FilterRows *rows, int64 number, const bytea *value)
{
    if (!rows->plain) {
        write_by_statement(rows, CMD_INSERT, number, value);
        return;
    }
    simple_table_tuple_insert(rows->table, row_to_write(rows, number, value));
    index_written_row(rows, false);
}

/*
 * Changes a version that this subtransaction wrote where it lies, if that is possible. No one else
 * can see it, and it is rolled back with this change or not at all. New versions could not be
 * pruned before the commit, so a statement that adds keys one by one would take quadratic time.
 */
static bool overwrite_own_version(FilterRows *rows, const bytea *value)
{
    const BufferHeapTupleTableSlot *row = (BufferHeapTupleTableSlot *)rows->found;
    const HeapTupleHeaderData *header = row->base.tuple->t_data;
    const char *old = DatumGetPointer(rows->found->tts_values[VALUE_COLUMN - 1]);

    /* Logical decoding skips generic WAL records, and their consistency check trips on hint bits.
     */
    if (RelationIsLogicallyLogged(rows->table) || wal_consistency_checking[RM_GENERIC_ID])
        return false;
    if (HeapTupleHeaderGetXmin(header) != GetCurrentTransactionIdIfAny() ||
        !((header->t_infomask & HEAP_XMAX_INVALID) != 0 ||
          HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask)) ||
        VARATT_IS_EXTENDED(old) || VARSIZE(old) != VARSIZE(value))
        return false;

    Size offset = old - (const char *)BufferGetPage(row->buffer);
    GenericXLogState *record = GenericXLogStart(rows->table);

    Assert(offset + VARSIZE(value) <= BLCKSZ);
    LockBuffer(row->buffer, BUFFER_LOCK_EXCLUSIVE);
    memcpy((char *)GenericXLogRegisterBuffer(record, row->buffer, 0) + offset, value,
           VARSIZE(value));
    GenericXLogFinish(record);
    LockBuffer(row->buffer, BUFFER_LOCK_UNLOCK);
    return true;
}

/* Whether an attempt to lock or change a row succeeded. If not, the row can be read again. */
static bool was_first(FilterRows *rows, TM_Result result)
{
    if (result == TM_Ok)
        return true;
    if (result != TM_SelfModified && IsolationUsesXactSnapshot())
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("could not serialize access due to concurrent update"),
                errdetail("Another transaction changed the same shard of filter table \"%s\".",
                          RelationGetRelationName(rows->table)),
                errhint("The transaction might succeed if retried."));
    filter_rows_refresh(rows);
    return false;
}

bool filter_rows_lock(FilterRows *rows)
{
    ItemPointerData version = rows->found->tts_tid;
    TM_FailureData failure;

    return was_first(rows, table_tuple_lock(rows->table, &version, GetActiveSnapshot(), rows->found,
                                            GetCurrentCommandId(true), LockTupleNoKeyExclusive,
                                            LockWaitBlock, 0, &failure));
}

bool filter_rows_update(FilterRows *rows, int64 number, const bytea *value, bool additive)
{
    if (!rows->plain) {
        if (!filter_rows_lock(rows))
            return false;
        write_by_statement(rows, CMD_UPDATE, number, value);
        return true;
    }
    if (additive && overwrite_own_version(rows, value))
        return true;

    ItemPointerData version = rows->found->tts_tid;
    TM_FailureData failure;
    CompatUpdateIndexes needs_index;
    LockTupleMode lock;
    TM_Result result = table_tuple_update(rows->table, &version, row_to_write(rows, number, value),
                                          GetCurrentCommandId(true), GetActiveSnapshot(),
                                          InvalidSnapshot, true, &failure, &lock, &needs_index);

    if (result == TM_Ok && needs_index)
        index_written_row(rows, true);
    return was_first(rows, result);
}
