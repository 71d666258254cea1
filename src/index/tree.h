/* Reading the tree of pieces, while a writer may be changing it. */
#ifndef PGBLOOM_INDEX_TREE_H
#define PGBLOOM_INDEX_TREE_H

#include "index/value.h"
#include "index/page.h"

/* A page that splits leaves at least two items on each side, so no tree is deeper. */
#define TREE_MAX_DEPTH 40

/* The way from the root to a leaf, and the positions [lower, upper) that the leaf covers. */
typedef struct TreePath {
    int depth; /* the leaf's entry in `blocks` */
    BlockNumber blocks[TREE_MAX_DEPTH];
    int items[TREE_MAX_DEPTH]; /* the link that was followed in each page above the leaf */
    bool has_lower;
    bool has_upper;
    PieceBuffer lower;
    PieceBuffer upper;
} TreePath;

/*
 * Moves forward through the pieces. It works on a copy of one leaf, and holds no pin or lock
 * between calls. A piece that it returns is valid until the next call.
 */
typedef struct TreeCursor {
    IndexState *state;
    BlockNumber block; /* of the leaf that was copied, if any */
    int item;
    BlockNumber floor; /* the piece's rows in earlier blocks are behind the cursor */
    uint64 descents;
    const char *ahead; /* where the next leaf was in memory, or NULL; only to prefetch it */
    PieceBuffer saved;
    IndexPageImage leaf;
} TreeCursor;

/* The number of the page's items that start at or before the position. */
extern int tree_page_rank(IndexState *state, Page page, const TreePosition *position);

/* Copies the leaf that covers a position, which must not point into `path` or `leaf`. */
extern void tree_read_leaf(IndexState *state, const TreePosition *position, TreePath *path,
                           IndexPageImage *leaf);

/*
 * Sets the position to the start of the leaf after the path's, with its value kept in `storage`.
 * Returns false after the last leaf.
 */
extern bool tree_path_next(IndexState *state, const TreePath *path, PieceBuffer *storage,
                           TreePosition *position);

extern TreeCursor *tree_cursor_create(IndexState *state);

/* Drops the copy. The next seek may go anywhere, and sees the tree as it is then. */
extern void tree_cursor_release(TreeCursor *cursor);

/* These return the first piece that has not ended before the target, or NULL. */
extern const IndexPiece *tree_seek(TreeCursor *cursor, const TreePosition *position);
extern const IndexPiece *tree_next(TreeCursor *cursor);

/* Seeks a block of the current piece's value; InvalidBlockNumber leads to the next value. */
extern const IndexPiece *tree_skip(TreeCursor *cursor, BlockNumber block);

/* Pieces to pass over, of those that start before the block `end`. */
typedef struct TreeSkipper {
    bool (*skips)(const IndexPiece *piece, const void *argument);
    const void *argument;
    BlockNumber end;
} TreeSkipper;

/*
 * The first packed piece of a part that has not ended before a block, or NULL. `last` is what the
 * cursor last returned, or NULL if it has been released. The skipper may be NULL.
 */
extern const IndexPiece *tree_seek_packed(TreeCursor *cursor, const IndexPiece *last, int part,
                                          BlockNumber block, const TreeSkipper *skipper);

#endif
