/*
 * Reading and writing the rows of a filter table, as a statement would: under its locks, snapshots,
 * privileges, row security and triggers.
 */
#ifndef PGBLOOM_FILTER_TABLE_ROWS_H
#define PGBLOOM_FILTER_TABLE_ROWS_H

#include "base/base.h"

#include "access/genam.h"
#include "executor/tuptable.h"
#include "nodes/parsenodes.h"

typedef struct FilterRows {
    Relation table;
    Relation index; /* its primary key */
    bool secured;   /* row security applies to this user */
    bool plain;     /* nothing that the user added to the table needs the executor */
    bool writes;    /* it was opened for more than reading */
    bool has_own_snapshot;
    IndexScanDesc scan;
    TupleTableSlot *found;   /* the row that was read last */
    TupleTableSlot *written; /* NULL until it is needed */
} FilterRows;

/*
 * Checks the table's columns, and that the user has these privileges. Rows are read under the
 * active snapshot until filter_rows_refresh.
 */
extern void filter_rows_open(FilterRows *rows, Oid table, AclMode privileges);
extern void filter_rows_close(FilterRows *rows);

/* From now on, reads what a new statement of this transaction would see. */
extern void filter_rows_refresh(FilterRows *rows);

/* The value of a row, valid until the next call on `rows`; NULL if there is no such row. */
extern const bytea *filter_rows_read(FilterRows *rows, int64 number);

/*
 * Locks the row that was read last. Returns false if another transaction has changed it first: the
 * caller must read it again. Above READ COMMITTED that is an error.
 */
extern bool filter_rows_lock(FilterRows *rows);

/*
 * Changes the row that was read last, and so locks it, with the same result. With `additive`, the
 * new value may also be shown to this transaction's earlier snapshots.
 */
extern bool filter_rows_update(FilterRows *rows, int64 number, const bytea *value, bool additive);

/* The row can be read after filter_rows_refresh. */
extern void filter_rows_insert(FilterRows *rows, int64 number, const bytea *value);

/*
 * Errors: the table is no filter table, for this reason; a row is missing or has been edited;
 * something that the user added to the table has got in the way of a write.
 */
extern void filter_rows_refuse_table(const FilterRows *rows, const char *reason);
extern void filter_rows_refuse_row(const FilterRows *rows, int64 number, bool missing);
extern void filter_rows_refuse_write(const FilterRows *rows);

#endif
