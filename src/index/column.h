/*
 * Reads the values of indexed columns for some rows of a search's window, as arrays of integers:
 *
 *     for (column_rows_begin(&rows, search, search->rows); column_rows_next(&rows);) {
 *         const ColumnBatch *country = column_read(country_reader, &rows);
 *         const ColumnBatch *spend = column_read(spend_reader, &rows);
 *         ...entry i of each belongs to the same row, for i < rows.count...
 *     }
 *
 * Every row gets an entry, pending rows included, so the search must keep tuples. The entry is
 * right for each row that a snapshot from before the search can see.
 */
#ifndef PGBLOOM_INDEX_COLUMN_H
#define PGBLOOM_INDEX_COLUMN_H

#include "index/integer.h"
#include "index/search.h"

#define COLUMN_BATCH_ROWS 2048

StaticAssertDecl(COLUMN_BATCH_ROWS >= ROWSET_BLOCK_WORDS * 64, "a batch takes whole blocks");

/* One batch of rows: those of `set` in the blocks [from, to), in order. */
typedef struct ColumnRows {
    IndexSearch *search;
    const BlockRows *set; /* set[0] is for the block search->from */
    BlockNumber from;
    BlockNumber to;
    int count;   /* from 1 to COLUMN_BATCH_ROWS */
    uint64 pass; /* tells readers that the set is another */
} ColumnRows;

typedef struct ColumnBatch {
    /*
     * Whether the integers are codes in the reader's dictionary, which count up from 0 and have no
     * order. Always so for INTEGER_NONE. For INTEGER_DECIMAL, only in a batch with a value that is
     * NaN, infinite, too large or of another scale. Never for the other kinds.
     */
    bool coded;
    bool has_nulls;
    /* No entry lies outside these, though none need equal them. */
    int64 least;
    int64 greatest;
    int64 values[COLUMN_BATCH_ROWS]; /* a NULL has some number within the bounds */
    bool nulls[COLUMN_BATCH_ROWS];   /* to be read only if has_nulls */
} ColumnBatch;

typedef struct ColumnReader ColumnReader;

/* The set is search->rows or a subset, and must not change until its last batch has been read. */
extern void column_rows_begin(ColumnRows *rows, IndexSearch *search, const BlockRows *set);
extern bool column_rows_next(ColumnRows *rows);

/*
 * The reader lives in the search's memory context. It takes about `kilobytes` at most, apart from
 * its dictionary. A column of arrays cannot be read: the index has only their elements.
 */
extern ColumnReader *column_open(IndexSearch *search, int column, int kilobytes);

/* What the integers mean where they are not codes. It holds for the reader's life. */
extern const IntegerMapping *column_mapping(const ColumnReader *reader);

/* The result is valid until the reader's next call. A reader may be left out for some batches. */
extern const ColumnBatch *column_read(ColumnReader *reader, const ColumnRows *rows);

/* The integer that a batch would have for a detoasted value, or else its code. */
extern int64 column_integer(ColumnReader *reader, Datum value, bool *coded);

/* A code's Datum belongs to the dictionary. Any other is made in the current memory context. */
extern Datum column_datum(const ColumnReader *reader, bool coded, int64 value);

/*
 * The dictionary has a code for each value that has been read, told apart by its bytes: 1.0 and
 * 1.00 have two. It grows until the caller has it forget them all, between two batches.
 */
extern Size column_dictionary_bytes(const ColumnReader *reader);
extern void column_forget_codes(ColumnReader *reader);

#endif
