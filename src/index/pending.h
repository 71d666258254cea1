/* The pending list: a queue of pages where new rows wait, whole, to be merged into the tree. */
#ifndef PGBLOOM_INDEX_PENDING_H
#define PGBLOOM_INDEX_PENDING_H

#include "index/value.h"
#include "index/page.h"

#include "access/itup.h"

/* Visits each page that is in the list at the start, unless it is merged before its turn. */
typedef struct PendingReader {
    Relation index;
    BlockNumber block; /* the next to read */
    uint64 sequence;   /* its number */
    uint64 last_sequence;
    IndexPageImage page;
} PendingReader;

/* Adds a row. Returns the list's length in pages if that has just grown, or else 0. */
extern uint64 pending_append(Relation index, IndexTuple tuple);

/* Makes later rows go to a new page, so that all present ones can be merged. */
extern void pending_close_last_page(Relation index);

extern void pending_read_begin(PendingReader *reader, Relation index);

/* Copies the next page into the reader. Returns false at the end. */
extern bool pending_read_next(PendingReader *reader);

/* One value of a pending row, made plain in the current memory context. */
static inline Datum pending_value(const IndexState *state, IndexTuple tuple, int column,
                                  bool *isnull)
{
    Datum value = index_getattr(tuple, column + 1, RelationGetDescr(state->index), isnull);

    return *isnull ? value
                   : value_detoast(TupleDescAttr(RelationGetDescr(state->index), column)->attlen,
                                   value);
}

/* Frees the first page, which is not the last, once it is merged. Needs the writer's lock. */
extern void pending_drop_first_page(Relation index);

#endif
