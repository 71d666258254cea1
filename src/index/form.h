/* Chooses when a column's new rows go to packed pieces and no longer to sets. README.md says how.
 */
#ifndef PGBLOOM_INDEX_FORM_H
#define PGBLOOM_INDEX_FORM_H

#include "index/dictionary.h"
#include "index/integer.h"
#include "index/writer.h"

/* A column with more values than this is packed. */
#define FORM_MAX_SETS 16

typedef struct FormChoice {
    ColumnForm form;
    IntegerMapping mapping;
    bool open;       /* the column is not packed, and could be */
    Dictionary seen; /* while it is open: its values, until they are too many */
} FormChoice;

typedef struct RowValue {
    RowId row;
    int64 value;
} RowValue;

/* Needs the writer's lock. The choice lives in the current memory context. */
extern void form_load(FormChoice *choice, IndexState *state, int column);

/* Notes more of an open column's values. If it should now be packed, sets the mapping's scale. */
extern bool form_should_pack(FormChoice *choice, const Dictionary *values);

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
