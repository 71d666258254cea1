#include "index/tree.h"

#include "base/cpu.h"
#include "index/piece.h"

int tree_page_rank(IndexState *state, Page page, const TreePosition *position)
{
    /* Above the leaves, the first link covers everything before the second. */
    int low = page_trailer(page)->level > 0 ? 1 : 0;
    int high = page_items(page);

    while (low < high) {
        int middle = low + (high - low) / 2;
        const IndexPiece *piece = page_item(page, middle);

        if (piece_compare(state, piece, piece->first_block, position) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Adds the link that a descent follows to the path, and narrows the path's bounds. */
static void record_step(IndexState *state, TreePath *path, Page page, int item)
{
    for (int i = item; i <= item + 1 && i < page_items(page); i++) {
        if (((const IndexPiece *)page_item(page, i))->value_size > INDEX_VALUE_MAX_SIZE)
            page_corrupt(state->index, "A link has a damaged header.");
    }
    path->items[path->depth++] = item;
    if (item > 0) {
        path->has_lower = true;
        piece_copy_key(&path->lower.piece, page_item(page, item));
    }
    if (item + 1 < page_items(page)) {
        path->has_upper = true;
        piece_copy_key(&path->upper.piece, page_item(page, item + 1));
    }
}

/* Moves from one locked page to another, locking the second before it lets go of the first. */
static Buffer follow_link(Relation index, Buffer buffer, BlockNumber block, int level)
{
    if (block == BufferGetBlockNumber(buffer))
        page_corrupt(index, psprintf("Page %u links to itself.", block));

    Buffer next = page_lock(index, block, BUFFER_LOCK_SHARE, INDEX_PAGE_TREE);

    UnlockReleaseBuffer(buffer);
    if (page_trailer(BufferGetPage(next))->level != level)
        page_corrupt(index, psprintf("Page %u is on the wrong level.", block));
    return next;
}

/* Returns the leaf that covers a position, share-locked. The path may be NULL. */
static Buffer descend(IndexState *state, const TreePosition *position, TreePath *path)
{
    Buffer buffer = page_lock(state->index, INDEX_ROOT_BLOCK, BUFFER_LOCK_SHARE, INDEX_PAGE_TREE);

    if (path) {
        path->depth = 0;
        path->has_lower = path->has_upper = false;
    }
    for (;;) {
        Page page = BufferGetPage(buffer);
        int level = page_trailer(page)->level;

        if (path)
            path->blocks[path->depth] = BufferGetBlockNumber(buffer);
        if (level == 0)
            return buffer;
        if (level >= TREE_MAX_DEPTH || page_items(page) == 0)
            page_corrupt(state->index, "A page above the leaves is damaged.");

        int item = tree_page_rank(state, page, position) - 1;
        const IndexPiece *link = page_item(page, item);

        if (path)
            record_step(state, path, page, item);
        buffer = follow_link(state->index, buffer, link->child, level - 1);
    }
}

/* Returns a leaf's piece, or raises an error if reading it would leave the page. */
static const IndexPiece *checked_piece(IndexState *state, Page leaf, int item)
{
    const IndexPiece *piece = page_item(leaf, item);

    if (unlikely((const char *)piece + sizeof(IndexPiece) > leaf + BLCKSZ ||
                 !piece_is_valid(piece) || (const char *)piece + piece->size > leaf + BLCKSZ ||
                 piece->column > INDEX_PARTS * state->ncolumns ||
                 (piece->width == PIECE_PACKED) !=
                     (index_part_is(state, piece->column, PART_PACKED) ||
                      index_part_is(state, piece->column, PART_NUMBERS))))
        page_corrupt(state->index, "A piece has a damaged header.");
    return piece;
}

void tree_read_leaf(IndexState *state, const TreePosition *position, TreePath *path,
                    IndexPageImage *leaf)
{
    Buffer buffer = descend(state, position, path);

    memcpy(leaf->data, BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);
    for (int i = 0; i < page_items(leaf->data); i++)
        checked_piece(state, leaf->data, i);
}

bool tree_path_next(IndexState *state, const TreePath *path, PieceBuffer *storage,
                    TreePosition *position)
{
    if (!path->has_upper)
        return false;
    piece_copy_key(&storage->piece, &path->upper.piece);
    *position = piece_position(state, &storage->piece, storage->piece.first_block);
    return true;
}

TreeCursor *tree_cursor_create(IndexState *state)
{
    TreeCursor *cursor = palloc(sizeof(TreeCursor));

    cursor->state = state;
    cursor->block = InvalidBlockNumber;
    cursor->descents = 0;
    return cursor;
}

void tree_cursor_release(TreeCursor *cursor)
{
    cursor->block = InvalidBlockNumber;
}

/* Whether a locked leaf has only pieces to pass over. Its last must be of the part, as its first
 * is. */
static bool skips_leaf(Page leaf, int part, const TreeSkipper *skipper)
{
    for (int i = page_items(leaf) - 1; i >= 0; i--) {
        const IndexPiece *piece = page_item(leaf, i);

        if (skipper == NULL || (const char *)piece + sizeof(PackedPiece) > leaf + BLCKSZ ||
            piece->column != part || piece->width != PIECE_PACKED ||
            piece->last_block >= skipper->end || !skipper->skips(piece, skipper->argument))
            return false;
    }
    return true;
}

/* A cancel waits for at most this many leaves to be passed over. */
#define MAX_SKIPPED_LEAVES 256

/* Copies a locked leaf, or the first after it that has a piece to look at, and lets go of it. */
static void copy_leaf(TreeCursor *cursor, Buffer buffer, int part, const TreeSkipper *skipper)
{
    Page page = BufferGetPage(buffer);

    Assert(page_trailer(page)->level == 0);
    for (int skipped = 0; page_trailer(page)->next != InvalidBlockNumber &&
                          skips_leaf(page, part, skipped < MAX_SKIPPED_LEAVES ? skipper : NULL);
         skipped++) {
        buffer = follow_link(cursor->state->index, buffer, page_trailer(page)->next, 0);
        page = BufferGetPage(buffer);
    }
    memcpy(cursor->leaf.data, page, BLCKSZ);
    cursor->block = BufferGetBlockNumber(buffer);
    cursor->item = 0;
    cursor->ahead = NULL;
    UnlockReleaseBuffer(buffer);
    CHECK_FOR_INTERRUPTS();
}

/* Starts to read the next leaf from the disk, or notes where it is in memory. */
static void look_ahead(TreeCursor *cursor)
{
    BlockNumber next = page_trailer(cursor->leaf.data)->next;
    Buffer buffer = next == InvalidBlockNumber
                        ? InvalidBuffer
                        : PrefetchBuffer(cursor->state->index, MAIN_FORKNUM, next).recent_buffer;

    /* A temporary table's buffers are negative. */
    if (buffer <= 0)
        return;
    /* With no pin, the buffer may come to hold another page. That does a prefetch no harm. */
    cursor->ahead = BufferGetPage(buffer);
    __builtin_prefetch(cursor->ahead);
    __builtin_prefetch(cursor->ahead + BLCKSZ - sizeof(IndexPageTrailer));
}

/* Brings in as much of the next leaf as this piece takes of its own. All at once would stall. */
static void prefetch_share(const TreeCursor *cursor, const IndexPiece *piece)
{
    for (int i = 0; cursor->ahead != NULL && i < piece->size; i += CPU_CACHE_LINE)
        __builtin_prefetch(cursor->ahead + ((const char *)piece - cursor->leaf.data) + i);
}

/* Moves to the next leaf. Fails if this one has changed, since the copy's link may be stale. */
static bool step_right(TreeCursor *cursor, int part, const TreeSkipper *skipper)
{
    const IndexPageTrailer *copied = page_trailer(cursor->leaf.data);
    Buffer buffer = ReadBuffer(cursor->state->index, cursor->block);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    if (page_trailer(BufferGetPage(buffer))->rewrites != copied->rewrites) {
        UnlockReleaseBuffer(buffer);
        return false;
    }
    copy_leaf(cursor, follow_link(cursor->state->index, buffer, copied->next, 0), part, skipper);
    look_ahead(cursor);
    return true;
}

static bool ends_before(TreeCursor *cursor, int item, const TreePosition *position)
{
    const IndexPiece *piece = page_item(cursor->leaf.data, item);

    return piece_compare(cursor->state, piece, piece->last_block, position) < 0;
}

/* Moves forward within the copy. Returns NULL if all of its pieces end before the position. */
static const IndexPiece *seek_in_copy(TreeCursor *cursor, const TreePosition *position)
{
    int count = page_items(cursor->leaf.data);
    int low = cursor->item;
    int high = count;

    /* The target is most often the next piece, so that is tried first. */
    for (int probe = low; low < high; probe = low + (high - low) / 2) {
        if (ends_before(cursor, probe, position))
            low = probe + 1;
        else
            high = probe;
    }
    cursor->item = low;
    if (low >= count)
        return NULL;

    const IndexPiece *piece = checked_piece(cursor->state, cursor->leaf.data, low);
    bool straddles = position->side == POSITION_AT_BLOCK && piece->first_block < position->block &&
                     position->block <= piece->last_block &&
                     piece_compare(cursor->state, piece, piece->first_block, position) < 0;

    cursor->floor = straddles ? position->block : 0;
    return piece;
}

const IndexPiece *tree_seek(TreeCursor *cursor, const TreePosition *position)
{
    bool descended = false;

    for (;;) {
        if (BlockNumberIsValid(cursor->block)) {
            const IndexPiece *piece = seek_in_copy(cursor, position);

            if (piece || page_trailer(cursor->leaf.data)->next == InvalidBlockNumber)
                return piece;
            if (descended && step_right(cursor, 0, NULL))
                continue;
            tree_cursor_release(cursor);
        }
        copy_leaf(cursor, descend(cursor->state, position, NULL), 0, NULL);
        cursor->descents++;
        descended = true;
    }
}

const IndexPiece *tree_skip(TreeCursor *cursor, BlockNumber block)
{
    Assert(BlockNumberIsValid(cursor->block));
    piece_copy_key(&cursor->saved.piece, page_item(cursor->leaf.data, cursor->item));

    TreePosition position = piece_position(cursor->state, &cursor->saved.piece, block);

    cursor->item++;
    return tree_seek(cursor, &position);
}

static const IndexPiece *next_piece(TreeCursor *cursor, int part, const TreeSkipper *skipper)
{
    Page leaf = cursor->leaf.data;

    Assert(BlockNumberIsValid(cursor->block));
    if (cursor->item + 1 < page_items(leaf))
        cursor->item++;
    else if (page_trailer(leaf)->next == InvalidBlockNumber)
        return NULL;
    else if (!step_right(cursor, part, skipper))
        return tree_skip(cursor,
                         ((const IndexPiece *)page_item(leaf, cursor->item))->last_block + 1);
    cursor->floor = 0;
    return page_items(leaf) > 0 ? checked_piece(cursor->state, leaf, cursor->item) : NULL;
}

const IndexPiece *tree_next(TreeCursor *cursor)
{
    return next_piece(cursor, 0, NULL);
}

const IndexPiece *tree_seek_packed(TreeCursor *cursor, const IndexPiece *last, int part,
                                   BlockNumber block, const TreeSkipper *skipper)
{
    const IndexPiece *piece = last;

    /* The target is most often the next piece, which takes no descent even on another leaf. */
    if (piece && piece->last_block < block) {
        piece = next_piece(cursor, part, skipper);
        if (piece == NULL || piece->column != part)
            return NULL;
    }
    if (piece == NULL || piece->last_block < block) {
        IndexPiece key = {.column = part};
        TreePosition position = piece_position(cursor->state, &key, block);

        piece = tree_seek(cursor, &position);
    }
    while (skipper && piece && piece->column == part && piece->first_block < skipper->end &&
           skipper->skips(piece, skipper->argument))
        piece = next_piece(cursor, part, skipper);
    if (piece == NULL || piece->column != part)
        return NULL;
    if (piece != last)
        prefetch_share(cursor, piece);
    return piece;
}
