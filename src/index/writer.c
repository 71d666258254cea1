#include "index/writer.h"

#include "storage/lmgr.h"

bool writer_lock(Relation index, bool wait)
{
    if (!wait)
        return ConditionalLockPage(index, INDEX_ROOT_BLOCK, ExclusiveLock);
    LockPage(index, INDEX_ROOT_BLOCK, ExclusiveLock);
    return true;
}

void writer_unlock(Relation index)
{
    UnlockPage(index, INDEX_ROOT_BLOCK, ExclusiveLock);
}

TreeWriter *writer_create(IndexState *state, bool logged)
{
    TreeWriter *writer = palloc(sizeof(TreeWriter));

    writer->state = state;
    writer->logged = logged;
    writer->loaded = writer->dirty = false;
    return writer;
}

void writer_flush(TreeWriter *writer)
{
    Assert(writer->loaded || !writer->dirty);
    if (writer->dirty) {
        Relation index = writer->state->index;
        BlockNumber block = writer->path.blocks[writer->path.depth];
        Buffer buffer = page_lock(index, block, BUFFER_LOCK_EXCLUSIVE, INDEX_PAGE_TREE);

        page_store(index, writer->logged, 1, &buffer, &writer->leaf);
    }
    writer->loaded = writer->dirty = false;
}

void writer_load(TreeWriter *writer, const TreePosition *position)
{
    writer_flush(writer);
    CHECK_FOR_INTERRUPTS();
    tree_read_leaf(writer->state, position, &writer->path, &writer->leaf);
    writer->loaded = true;
}
