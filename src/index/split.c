#include "index/split.h"

#include "storage/indexfsm.h"

/* The pages of one step, in lock order. */
enum {
    PARENT,
    LEFT,
    RIGHT,
    STEP_PAGES
};

static void read_page(Relation index, BlockNumber block, IndexPageImage *image)
{
    Buffer buffer = page_lock(index, block, BUFFER_LOCK_SHARE, INDEX_PAGE_TREE);

    memcpy(image->data, BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);
}

static Buffer lock_tree_page(Relation index, BlockNumber block)
{
    return page_lock(index, block, BUFFER_LOCK_EXCLUSIVE, INDEX_PAGE_TREE);
}

static void append_items(Page target, Page source, int from, int to)
{
    for (int i = from; i < to; i++) {
        const IndexPiece *piece = page_item(source, i);

        page_insert(target, page_items(target), piece, piece->size);
    }
}

/* The first item of a full page's second half. */
static int middle_item(Page page)
{
    int count = page_items(page);
    int margin = count >= 4 ? 2 : 1;
    int item = 0;

    for (Size bytes = 0; item < count && bytes < page_used(page) / 2; item++)
        bytes += MAXALIGN(ItemIdGetLength(PageGetItemId(page, item + 1))) + sizeof(ItemIdData);
    return Max(margin, Min(item, count - margin));
}

/* The root stays where it is: its items move to a new page, which can then split as others do. */
static void push_root_down(TreeWriter *writer)
{
    Relation index = writer->state->index;
    IndexPageImage images[2];
    Buffer buffers[2];

    read_page(index, INDEX_ROOT_BLOCK, &images[LEFT]);
    buffers[LEFT] = page_allocate(index);

    IndexPiece link = {.child = BufferGetBlockNumber(buffers[LEFT]), .size = sizeof(IndexPiece)};

    page_init(images[PARENT].data, INDEX_PAGE_TREE);
    page_trailer(images[PARENT].data)->level = page_trailer(images[LEFT].data)->level + 1;
    page_insert(images[PARENT].data, 0, &link, link.size);
    buffers[PARENT] = lock_tree_page(index, INDEX_ROOT_BLOCK);
    page_store(index, writer->logged, 2, buffers, images);
}

/*
 * Moves the items from `item` on to a new page that starts at `link`, and returns true. Returns
 * false if the parent has no room for the link.
 */
static bool split_page(TreeWriter *writer, int depth, Page page, int item, IndexPiece *link)
{
    Relation index = writer->state->index;
    const TreePath *path = &writer->path;
    IndexPageImage images[STEP_PAGES];
    Buffer buffers[STEP_PAGES];

    Assert(depth > 0 && item > 0 && item <= page_items(page));
    read_page(index, path->blocks[depth - 1], &images[PARENT]);
    if (PageGetFreeSpace(images[PARENT].data) < MAXALIGN(link->size))
        return false;

    buffers[RIGHT] = page_allocate(index);
    link->child = BufferGetBlockNumber(buffers[RIGHT]);
    page_insert(images[PARENT].data, path->items[depth - 1] + 1, link, link->size);
    for (int side = LEFT; side <= RIGHT; side++) {
        page_init(images[side].data, INDEX_PAGE_TREE);
        *page_trailer(images[side].data) = *page_trailer(page);
    }
    append_items(images[LEFT].data, page, 0, item);
    append_items(images[RIGHT].data, page, item, page_items(page));
    if (page_trailer(page)->level == 0)
        page_trailer(images[LEFT].data)->next = link->child;

    buffers[PARENT] = lock_tree_page(index, path->blocks[depth - 1]);
    buffers[LEFT] = lock_tree_page(index, path->blocks[depth]);
    page_store(index, writer->logged, STEP_PAGES, buffers, images);
    return true;
}

/* Splits the lowest page of the path, from this depth up, whose parent has room. */
static void split_inner_page(TreeWriter *writer, int depth)
{
    IndexPageImage image;
    PieceBuffer link;

    for (; depth > 0; depth--) {
        read_page(writer->state->index, writer->path.blocks[depth], &image);

        int item = middle_item(image.data);

        piece_copy_key(&link.piece, page_item(image.data, item));
        if (split_page(writer, depth, image.data, item, &link.piece))
            return;
    }
    push_root_down(writer);
}

/*
 * Whether the leaf is growing at a point where more will follow: the end of a column, or the end
 * of a value that has half of the page. Splitting there leaves full pages behind.
 */
static bool is_appending(Page leaf, int rank, const IndexPiece *piece)
{
    if (rank == page_items(leaf))
        return true;
    if (rank == 0)
        return false;

    const IndexPiece *next = page_item(leaf, rank);

    return next->column != piece->column ||
           (!piece_same_value(next, piece) && rank >= middle_item(leaf) &&
            piece_same_value(page_item(leaf, 0), piece));
}

void split_leaf(TreeWriter *writer, int rank, bool new_piece)
{
    Page leaf = writer->leaf.data;
    int count = page_items(leaf);
    int depth = writer->path.depth;
    int item = middle_item(leaf);
    PieceBuffer link;

    Assert(writer->loaded && count > 0);
    if (is_appending(leaf, rank, &writer->piece.piece))
        item = rank == count && !new_piece ? count - 1 : rank;
    piece_copy_key(&link.piece, item < count ? page_item(leaf, item) : &writer->piece.piece);
    if (!piece_same_value(&link.piece, page_item(leaf, item - 1)))
        link.piece.first_block = 0;

    if (depth > 0 && split_page(writer, depth, leaf, item, &link.piece)) {
        writer->loaded = writer->dirty = false;
        return;
    }
    writer_flush(writer);
    split_inner_page(writer, depth - 1);
}

/*
 * Moves the items of the path's page at this depth to its left sibling, if both are small. Above
 * the leaves, a page's first link still has the key that its parent knows the page by.
 */
static bool join_page(TreeWriter *writer, int depth, Page page)
{
    Relation index = writer->state->index;
    const TreePath *path = &writer->path;
    int item = path->items[depth - 1];
    IndexPageImage images[STEP_PAGES];

    if (item == 0 || page_used(page) > INDEX_PAGE_CAPACITY / 2)
        return false;
    read_page(index, path->blocks[depth - 1], &images[PARENT]);

    BlockNumber left = ((const IndexPiece *)page_item(images[PARENT].data, item - 1))->child;

    read_page(index, left, &images[LEFT]);
    if (page_items(page) > 0 &&
        page_used(images[LEFT].data) + page_used(page) > INDEX_PAGE_CAPACITY * 3 / 4)
        return false;

    PageIndexTupleDelete(images[PARENT].data, item + 1);
    append_items(images[LEFT].data, page, 0, page_items(page));
    page_trailer(images[LEFT].data)->next = page_trailer(page)->next;
    page_init(images[RIGHT].data, INDEX_PAGE_FREE);

    Buffer buffers[STEP_PAGES];

    buffers[PARENT] = lock_tree_page(index, path->blocks[depth - 1]);
    buffers[LEFT] = lock_tree_page(index, left);
    buffers[RIGHT] = lock_tree_page(index, path->blocks[depth]);
    page_store(index, writer->logged, STEP_PAGES, buffers, images);
    RecordFreeIndexPage(index, path->blocks[depth]);
    return true;
}

int split_join_leaf(TreeWriter *writer)
{
    const TreePath *path = &writer->path;
    Page page = writer->leaf.data;
    IndexPageImage parent;
    int freed = 0;

    writer_flush(writer);
    for (int depth = path->depth; depth > 0; depth--) {
        /* A first child has no left sibling until its parent has been joined to another. */
        if (join_page(writer, depth, page))
            freed++;
        else if (path->items[depth - 1] > 0)
            break;
        read_page(writer->state->index, path->blocks[depth - 1], &parent);
        page = parent.data;
    }
    return freed;
}
