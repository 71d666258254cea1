#include "index/tree_add.h"

#include "index/piece.h"
#include "index/split.h"

#define MAX_SLACK 512

/* Whether the piece's first row comes after the position. */
static bool starts_after(TreeWriter *writer, const IndexPiece *piece, const TreePosition *position)
{
    return piece_compare(writer->state, piece, piece->first_block, position) > 0;
}

/* Loads the leaf for a position, and returns the number of its pieces that start by then. */
static int find_place(TreeWriter *writer, const TreePosition *position)
{
    Page leaf = writer->leaf.data;
    const TreePath *path = &writer->path;

    if (writer->loaded) {
        int count = page_items(leaf);
        bool at_end = count > 0 && !starts_after(writer, page_item(leaf, count - 1), position);
        int rank = at_end ? count : tree_page_rank(writer->state, leaf, position);

        if ((rank > 0 || !path->has_lower || !starts_after(writer, &path->lower.piece, position)) &&
            (rank < count || !path->has_upper ||
             starts_after(writer, &path->upper.piece, position)))
            return rank;
    }
    writer_load(writer, position);
    return tree_page_rank(writer->state, leaf, position);
}

/* If the leaf lacks room, splits it and returns false: the caller must find its place again. */
static bool make_room(TreeWriter *writer, Size bytes, int rank, bool new_piece)
{
    if (PageGetExactFreeSpace(writer->leaf.data) >= bytes)
        return true;
    split_leaf(writer, rank, new_piece);
    return false;
}

static void encode_new_piece(TreeWriter *writer, PieceRows rows, int count)
{
    piece_encode(&writer->piece.piece, piece_rows_slice(rows, 0, count),
                 piece_payload_limit(&writer->piece.piece));
}

static void insert_piece(TreeWriter *writer, int item)
{
    page_insert(writer->leaf.data, item, &writer->piece, writer->piece.piece.size);
    writer->dirty = true;
}

/* The bytes that a piece has on its page, which may be more than it uses. */
static Size room_of(TreeWriter *writer, int item)
{
    return MAXALIGN(ItemIdGetLength(PageGetItemId(writer->leaf.data, item + 1)));
}

/* The bytes of the page that replacing an item with the new piece takes. */
static Size growth(TreeWriter *writer, int item)
{
    return Max(MAXALIGN(writer->piece.piece.size), room_of(writer, item)) - room_of(writer, item);
}

/* Moving a piece logs all of it, so one that grows in a merge is given room to grow further. */
static void replace_piece(TreeWriter *writer, int item, bool growing)
{
    Size size = writer->piece.piece.size;
    Size room = room_of(writer, item);

    if (!growing || !writer->logged)
        room = size;
    else if (size > room)
        room = Max(size, Min(Min(size + Min(size / 2, MAX_SLACK), PIECE_SIZE),
                             room + MAXALIGN_DOWN(PageGetExactFreeSpace(writer->leaf.data))));
    memset(writer->piece.data + size, 0, room - size);
    if (!PageIndexTupleOverwrite(writer->leaf.data, item + 1, (Item)&writer->piece, room))
        elog(ERROR, "no room to replace a bitmap index piece");
    writer->dirty = true;
}

/* Cuts the piece before `rank`, whose rows these are and span several blocks, in two. */
static void cut_piece(TreeWriter *writer, int rank, PieceRows rows)
{
    const IndexPiece *old = page_item(writer->leaf.data, rank - 1);
    IndexPiece *half = &writer->piece.piece;
    int limit = piece_payload_size(old);
    int cut = row_ids_before(rows.rows, rows.count,
                             Max(row_block(rows.rows[rows.count / 2]), old->first_block + 1));
    PieceRows left = piece_rows_slice(rows, 0, cut);
    PieceRows right = piece_rows_slice(rows, cut, rows.count);

    if (left.count == 0 || right.count == 0)
        page_corrupt(writer->state->index, "A piece's rows lie outside its blocks.");
    piece_encode(half, right, limit);

    Size both = MAXALIGN(half->size) + sizeof(ItemIdData);

    piece_encode(half, left, limit);
    both += MAXALIGN(half->size);
    if (!make_room(writer, Max(both, MAXALIGN(old->size)) - MAXALIGN(old->size), rank, false))
        return;
    replace_piece(writer, rank - 1, false);
    piece_encode(half, right, limit);
    insert_piece(writer, rank);
}

/* Makes a new piece of the first rows. Returns how many it took: none if the leaf had to split. */
static int add_as_new_piece(TreeWriter *writer, int rank, PieceRows rows)
{
    int count = piece_fit(&writer->piece.piece, rows);

    encode_new_piece(writer, rows, count);
    if (!make_room(writer, MAXALIGN(writer->piece.piece.size) + sizeof(ItemIdData), rank, true))
        return 0;
    insert_piece(writer, rank);
    return count;
}

static PieceRows unite(TreeWriter *writer, PieceRows a, PieceRows b)
{
    PieceRows united = {writer->new_rows, a.values && b.values ? writer->new_values : NULL, 0};

    united.count = row_ids_unite(a.rows, a.count, b.rows, b.count, united.rows);
    for (int at = 0, i = 0, j = 0; a.values && b.values && at < united.count; at++) {
        if (i < a.count && a.rows[i] == united.rows[at])
            writer->new_values[at] = a.values[i++];
        if (j < b.count && b.rows[j] == united.rows[at])
            writer->new_values[at] = b.values[j++];
    }
    return united;
}

/* The same for adding them to the piece before `rank`, which has their value. */
static int add_to_piece(TreeWriter *writer, int rank, PieceRows rows, bool known_full)
{
    const IndexPiece *old = page_item(writer->leaf.data, rank - 1);
    bool beyond = row_block(rows.rows[0]) > old->last_block;

    if (beyond &&
        (known_full || piece_payload_size(old) + (int)sizeof(BlockRows) > piece_payload_limit(old)))
        return add_as_new_piece(writer, rank, rows);

    PieceRows old_rows = piece_decode(old, &writer->old);
    PieceRows united = unite(writer, old_rows, rows);

    /* An interrupted merge has added them. Repeating it writes nothing, and so gets further. */
    if (united.count == old_rows.count)
        return rows.count;

    int fit = piece_fit(old, united);
    BlockNumber last_block = row_block(united.rows[fit - 1]);
    int taken = row_ids_before(rows.rows, rows.count, last_block + 1);

    if (taken == 0 || last_block < old->last_block) {
        if (beyond)
            return add_as_new_piece(writer, rank, rows);
        cut_piece(writer, rank, old_rows);
        return 0;
    }
    encode_new_piece(writer, united, fit);
    if (!make_room(writer, growth(writer, rank - 1), rank, false))
        return 0;
    replace_piece(writer, rank - 1, true);
    return taken;
}

void tree_add_rows(TreeWriter *writer, const IndexPiece *key, PieceRows rows)
{
    Page leaf = writer->leaf.data;
    bool filled = false; /* the last piece that was written had no room for the next row */

    piece_copy_key(&writer->piece.piece, key);
    while (rows.count > 0) {
        TreePosition position = piece_position(writer->state, key, row_block(rows.rows[0]));
        int rank = find_place(writer, &position);
        int usable = Min(rows.count, rows.values ? PACKED_MAX_PLACES : PIECE_MAX_ROWS);

        /* Pieces never overlap each other, or the start of the next leaf. */
        if (rank < page_items(leaf) || writer->path.has_upper) {
            const IndexPiece *next =
                rank < page_items(leaf) ? page_item(leaf, rank) : &writer->path.upper.piece;

            if (piece_same_value(next, key))
                usable = row_ids_before(rows.rows, usable, next->first_block);
        }
        if (usable == 0)
            page_corrupt(writer->state->index, "Its values are out of order.");

        PieceRows some = piece_rows_slice(rows, 0, usable);
        int taken = rank > 0 && piece_same_value(page_item(leaf, rank - 1), key)
                        ? add_to_piece(writer, rank, some, filled)
                        : add_as_new_piece(writer, rank, some);

        if (taken > 0)
            filled = taken < usable;
        rows = piece_rows_slice(rows, taken, rows.count);
    }
}
