#include "bitmap/expr.h"

#include "bitmap/builder.h"

static inline void init_leaf(SetExpr *leaf, Bitmap *set)
{
    bitmap_cursor_start(&leaf->cursor, set);
    leaf->left = NULL;
    leaf->expected_size = set->stored.size;
}

static inline void init_node(SetExpr *node, BitmapOp op, SetExpr *left, SetExpr *right)
{
    node->cursor.key = PG_INT64_MIN; /* below every key */
    node->left = left;
    node->right = right;
    node->op = op;
    node->buffer = NULL;
    node->expected_size = op == BITMAP_AND      ? Min(left->expected_size, right->expected_size)
                          : op == BITMAP_ANDNOT ? left->expected_size
                                                : left->expected_size + right->expected_size;
}

SetExpr *set_expr_leaf(Bitmap *set)
{
    SetExpr *leaf = palloc(sizeof(SetExpr));

    init_leaf(leaf, set);
    return leaf;
}

SetExpr *set_expr_node(BitmapOp op, SetExpr *left, SetExpr *right)
{
    SetExpr *node = palloc(sizeof(SetExpr));

    init_node(node, op, left, right);
    return node;
}

static void seek_node_recursive(SetExpr *node, int64 key);

/* Moves forward to the first key >= `key` at which the expression may have members. */
static pg_attribute_always_inline int64 seek(SetExpr *expr, int64 key)
{
    if (expr->left == NULL)
        bitmap_cursor_seek(&expr->cursor, key);
    else if (expr->cursor.key < key)
        seek_node_recursive(expr, key);
    return expr->cursor.key;
}

/*
 * Takes two cursors in one bucket towards their next shared key, without branches that cannot be
 * predicted. It gives up at the last chunk of either, or after so many steps that a search is
 * better.
 */
static inline void walk_to_shared_key(BitmapCursor *a, BitmapCursor *b)
{
    const uint16 *a_keys = (const uint16 *)a->set->parts[BITMAP_PART_KEYS];
    const uint16 *b_keys = (const uint16 *)b->set->parts[BITMAP_PART_KEYS];
    Size i = a->position;
    Size j = b->position;

    if (a_keys == NULL || b_keys == NULL || a->bucket_key != b->bucket_key)
        return;
    for (int steps = 24; steps > 0 && i + 1 < a->bucket_end && j + 1 < b->bucket_end; steps--) {
        if (a_keys[i] == b_keys[j])
            break;

        bool a_is_behind = a_keys[i] < b_keys[j];

        i += a_is_behind;
        j += !a_is_behind;
    }
    bitmap_cursor_move_in_bucket(a, i);
    bitmap_cursor_move_in_bucket(b, j);
}

/* seek for an operator. */
static pg_attribute_always_inline int64 seek_node(SetExpr *node, int64 key)
{
    int64 left = seek(node->left, key);
    int64 right =
        left == CHUNK_KEY_END && (node->op == BITMAP_AND || node->op == BITMAP_ANDNOT)
            ? CHUNK_KEY_END
            : seek(node->right, node->op == BITMAP_OR || node->op == BITMAP_XOR ? key : left);

    while (node->op == BITMAP_AND && left != right) {
        CHECK_FOR_INTERRUPTS();
        if (left == CHUNK_KEY_END || right == CHUNK_KEY_END)
            return node->cursor.key = CHUNK_KEY_END;
        if (node->left->left == NULL && node->right->left == NULL) {
            walk_to_shared_key(&node->left->cursor, &node->right->cursor);
            left = node->left->cursor.key;
            right = node->right->cursor.key;
        }
        if (left < right)
            left = seek(node->left, right);
        else
            right = seek(node->right, left);
    }
    return node->cursor.key = Min(left, right);
}

static void seek_node_recursive(SetExpr *node, int64 key)
{
    seek_node(node, key);
}

static BitmapChunk fetch_node_recursive(SetExpr *node);

/* The expression's chunk at its current key. It may be empty. */
static pg_attribute_always_inline BitmapChunk fetch(SetExpr *expr)
{
    return expr->left == NULL ? bitmap_cursor_chunk(&expr->cursor) : fetch_node_recursive(expr);
}

/* fetch for an operator. */
static pg_attribute_always_inline BitmapChunk fetch_node(SetExpr *node)
{
    if (node->left->cursor.key != node->right->cursor.key)
        return fetch(node->left->cursor.key == node->cursor.key ? node->left : node->right);

    BitmapChunk left = fetch(node->left);

    if (left.units == 0 && (node->op == BITMAP_AND || node->op == BITMAP_ANDNOT))
        return left;
    if (node->buffer == NULL)
        node->buffer = palloc(sizeof(ChunkBuffer));
    return chunk_combine(node->op, left, fetch(node->right), node->buffer);
}

static BitmapChunk fetch_node_recursive(SetExpr *node)
{
    return fetch_node(node);
}

#define FOR_EACH_KEY(key, root)                                                                    \
    for (int64 key = PG_INT64_MIN; ((key) = seek_node(root, (key) + 1)) != CHUNK_KEY_END;)

FlatBitmap *set_expr_build(SetExpr *expr)
{
    BitmapBuilder builder;
    ChunkBuffer buffer;

    if (expr->left == NULL)
        return bitmap_copy(expr->cursor.set);
    expr->buffer = &buffer;
    bitmap_builder_start(&builder, expr->expected_size);
    FOR_EACH_KEY (key, expr) {
        CHECK_FOR_INTERRUPTS();
        bitmap_builder_add(&builder, key, fetch_node(expr));
    }
    expr->buffer = NULL;
    return bitmap_builder_finish(&builder);
}

/* Counts an AND node without building its chunks, and stops at `enough`. */
static int64 count_intersection(SetExpr *node, int64 enough)
{
    int64 count = 0;

    Assert(node->op == BITMAP_AND);
    FOR_EACH_KEY (key, node) {
        CHECK_FOR_INTERRUPTS();

        BitmapChunk left = fetch(node->left);

        if (left.units > 0 && (count += chunk_and_count(left, fetch(node->right))) >= enough)
            break;
    }
    return count;
}

int64 set_expr_count(SetExpr *expr)
{
    ChunkBuffer buffer;
    int64 count = 0;

    if (expr->left == NULL)
        return expr->cursor.set->count;
    if (expr->op == BITMAP_AND)
        return count_intersection(expr, PG_INT64_MAX);
    if (expr->left->left == NULL && expr->right->left == NULL) {
        /* The operands' sizes are known, so the intersection gives the rest. */
        BitmapOp op = expr->op;
        int64 left = expr->left->cursor.set->count;
        int64 right = expr->right->cursor.set->count;

        expr->op = BITMAP_AND;
        count = count_intersection(expr, PG_INT64_MAX);
        return left - count + (op == BITMAP_ANDNOT ? 0 : op == BITMAP_OR ? right : right - count);
    }
    expr->buffer = &buffer;
    FOR_EACH_KEY (key, expr) {
        CHECK_FOR_INTERRUPTS();
        count += chunk_count(fetch_node(expr));
    }
    expr->buffer = NULL;
    return count;
}

/* Makes `a op b` in three nodes. */
static inline SetExpr *init_pair(SetExpr *nodes, BitmapOp op, Bitmap *a, Bitmap *b)
{
    init_leaf(&nodes[1], a);
    init_leaf(&nodes[2], b);
    init_node(&nodes[0], op, &nodes[1], &nodes[2]);
    return &nodes[0];
}

FlatBitmap *bitmap_combine(BitmapOp op, Bitmap *a, Bitmap *b)
{
    SetExpr nodes[3];

    return set_expr_build(init_pair(nodes, op, a, b));
}

FlatBitmap *bitmap_combine_flat(BitmapOp op, const FlatBitmap *a, const FlatBitmap *b)
{
    Bitmap left;
    Bitmap right;

    bitmap_open_flat(&left, a);
    bitmap_open_flat(&right, b);
    return bitmap_combine(op, &left, &right);
}

int64 bitmap_and_count(Bitmap *a, Bitmap *b, int64 enough)
{
    SetExpr nodes[3];

    return count_intersection(init_pair(nodes, BITMAP_AND, a, b), enough);
}
