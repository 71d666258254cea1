/*
 * Set expressions over any number of bitmaps, evaluated in one pass, a key at a time. Nothing is
 * built for the steps in between, and chunks that cannot matter are not read.
 *
 * Nodes are palloc'd or the caller's. Evaluating a tree uses it up. Its depth is the caller's to
 * bound. Leaves may share a Bitmap.
 */
#ifndef PGBLOOM_EXPR_H
#define PGBLOOM_EXPR_H

#include "bitmap/bitmap.h"

typedef struct SetExpr {
    BitmapCursor cursor;  /* a leaf's place; of other nodes, only cursor.key is used */
    struct SetExpr *left; /* NULL in a leaf */
    struct SetExpr *right;
    BitmapOp op;
    Size expected_size;
    ChunkBuffer *buffer;
} SetExpr;

extern SetExpr *set_expr_leaf(Bitmap *set);
extern SetExpr *set_expr_node(BitmapOp op, SetExpr *left, SetExpr *right);

extern FlatBitmap *set_expr_build(SetExpr *expr);
extern int64 set_expr_count(SetExpr *expr);

/* The same for two operands. */
extern FlatBitmap *bitmap_combine(BitmapOp op, Bitmap *a, Bitmap *b);
extern FlatBitmap *bitmap_combine_flat(BitmapOp op, const FlatBitmap *a, const FlatBitmap *b);

/* The number of members in both; counting may stop once it reaches `enough`. */
extern int64 bitmap_and_count(Bitmap *a, Bitmap *b, int64 enough);

#endif
