/*
 * Changing the tree. There is one writer at a time, so it can edit a copy of a leaf with no page
 * locked, and store it later. Each store leaves a valid tree.
 */
#ifndef PGBLOOM_INDEX_WRITER_H
#define PGBLOOM_INDEX_WRITER_H

#include "index/piece.h"
#include "index/tree.h"

typedef struct TreeWriter {
    IndexState *state;
    bool logged; /* false in a build, which logs whole pages at its end */
    bool loaded;
    bool dirty;
    TreePath path;
    IndexPageImage leaf;
    PieceBuffer piece; /* being made */
    PieceRowsBuffer old;
    RowId new_rows[2 * PIECE_MAX_ROWS];
    int64 new_values[2 * PACKED_MAX_PLACES];
} TreeWriter;

/* The right to write. Outside a build, hold it from a writer's first call to its flush. */
extern bool writer_lock(Relation index, bool wait);
extern void writer_unlock(Relation index);

extern TreeWriter *writer_create(IndexState *state, bool logged);

/* Makes the leaf that covers a position the current one. */
extern void writer_load(TreeWriter *writer, const TreePosition *position);

/* Stores the current leaf if it is dirty, and forgets it. */
extern void writer_flush(TreeWriter *writer);

#endif
