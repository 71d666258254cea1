/* Chooses when a column's new rows go to packed pieces and no longer to sets. README.md says how.
 */
#ifndef PGBLOOM_INDEX_FORM_H
#define PGBLOOM_INDEX_FORM_H

#include "index/dictionary.h"
#include "index/integer.h"
#include "index/writer.h"

typedef struct FormChoice {
    ColumnForm form;
    IntegerMapping mapping;
    bool numbered;   /* its rows' values are given numbers */
    bool open;       /* the column is not packed, and could be */
    uint32 max_sets; /* it is packed once it has more values than this */
    Dictionary seen; /* while it is open: its values, until they are too many */
} FormChoice;

typedef struct RowValue {
    RowId row;
    int64 value;
} RowValue;

/* Needs the writer's lock. The choice lives in the current memory context. */
extern void form_load(FormChoice *choice, IndexState *state, int column);

/* Whether so many rows with so many values show that the column has hardly any value twice. */
static inline bool form_looks_unique(uint64 values, uint64 rows)
{
    return values >= 200 && values * 100 >= rows * 99;
}

/* Notes the values of some rows of an open column. If it should be packed, sets the scale too. */
extern bool form_should_pack(FormChoice *choice, const Dictionary *values, uint64 rows);

/* Makes the column packed. Its first rows, sorted, show whether it should have filters. */
extern void form_store(FormChoice *choice, TreeWriter *writer, int column, const RowValue *first,
                       Size count);

/* The integer that a packed piece would hold for a value, if any. */
static inline bool form_integer(const FormChoice *choice, Datum value, int64 *integer)
{
    return integer_from_datum(&choice->mapping, value, integer) &&
           *integer >= choice->mapping.lowest && *integer <= choice->mapping.highest;
}

#endif
