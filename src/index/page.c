#include "index/page.h"

#include "access/generic_xlog.h"
#include "storage/indexfsm.h"
#include "storage/lmgr.h"

#include "base/compat.h"

void page_corrupt(Relation index, const char *problem)
{
    ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
            errmsg("bitmap index \"%s\" is corrupt", RelationGetRelationName(index)),
            errdetail_internal("%s", problem), errhint("Rebuild it with REINDEX."));
}

void page_init(Page page, IndexPageKind kind)
{
    PageInit(page, BLCKSZ, sizeof(IndexPageTrailer));
    *page_trailer(page) =
        (IndexPageTrailer){.next = InvalidBlockNumber, .kind = kind, .page_id = INDEX_PAGE_ID};
}

void page_insert(Page page, int item, const void *data, Size size)
{
    Assert(item >= 0 && item <= page_items(page));
    if (PageAddItem(page, (Item)data, size, item + 1, false, false) == InvalidOffsetNumber)
        elog(ERROR, "no room for an item of %zu bytes on a bitmap index page", size);
}

static void check_meta(Relation index, const IndexMeta *meta)
{
    if (meta->magic != INDEX_MAGIC)
        page_corrupt(index, "Its first page is not a metapage.");
    if (meta->version < 1 || meta->version > INDEX_VERSION)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("bitmap index \"%s\" has format version %u, which this pgbloom cannot read",
                       RelationGetRelationName(index), meta->version),
                errhint("Upgrade pgbloom, or rebuild the index with REINDEX."));
}

Buffer page_lock(Relation index, BlockNumber block, int mode, IndexPageKind kind)
{
    /* ReadBuffer would take this number as a request to extend the file. */
    if (block == InvalidBlockNumber)
        page_corrupt(index, "A link to a page is missing.");

    Buffer buffer = ReadBuffer(index, block);
    Page page = BufferGetPage(buffer);

    LockBuffer(buffer, mode);
    if (kind == INDEX_PAGE_META)
        check_meta(index, page_meta(page));
    if (page_trailer(page)->page_id != INDEX_PAGE_ID || page_trailer(page)->kind != kind)
        page_corrupt(index, psprintf("Page %u is of the wrong kind.", block));
    return buffer;
}

Buffer page_edit(Relation index, BlockNumber block, IndexPageKind kind, IndexPageImage *image)
{
    Buffer buffer = page_lock(index, block, BUFFER_LOCK_EXCLUSIVE, kind);

    memcpy(image->data, BufferGetPage(buffer), BLCKSZ);
    return buffer;
}

IndexMeta page_read_meta(Relation index, Snapshot snapshot)
{
    Buffer buffer = page_lock(index, INDEX_META_BLOCK, BUFFER_LOCK_SHARE, INDEX_PAGE_META);
    IndexMeta meta = *page_meta(BufferGetPage(buffer));

    compat_test_old_snapshot(snapshot, index, BufferGetPage(buffer));
    UnlockReleaseBuffer(buffer);
    return meta;
}

Buffer page_extend(Relation index, ForkNumber fork)
{
    LockRelationForExtension(index, ExclusiveLock);
    Buffer buffer = ReadBufferExtended(index, fork, P_NEW, RBM_ZERO_AND_LOCK, NULL);
    UnlockRelationForExtension(index, ExclusiveLock);
    return buffer;
}

Buffer page_allocate(Relation index)
{
    BlockNumber block;

    /* The free space map is only a hint: it is not WAL-logged, and others read it too. */
    while ((block = GetFreeIndexPage(index)) != InvalidBlockNumber) {
        Buffer buffer = ReadBuffer(index, block);

        if (ConditionalLockBuffer(buffer)) {
            if (page_is_free(BufferGetPage(buffer)))
                return buffer;
            LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
        }
        ReleaseBuffer(buffer);
    }
    return page_extend(index, MAIN_FORKNUM);
}

void page_store(Relation index, bool logged, int count, const Buffer *buffers,
                IndexPageImage *images)
{
    GenericXLogState *record = logged ? GenericXLogStart(index) : NULL;

    Assert(!logged || count <= MAX_GENERIC_XLOG_PAGES);
    for (int i = 0; i < count; i++) {
        Page page = BufferGetPage(buffers[i]);
        Page image = images[i].data;
        int flags = page_is_free(page) ? GENERIC_XLOG_FULL_IMAGE : 0;

        page_trailer(image)->rewrites = page_trailer(page)->rewrites + 1;
        /* The LSN decides whether the record needs a full page image. */
        PageSetLSN(image, PageGetLSN(page));
        if (logged)
            page = GenericXLogRegisterBuffer(record, buffers[i], flags);
        else
            MarkBufferDirty(buffers[i]);
        memcpy(page, image, BLCKSZ);
    }
    if (logged)
        GenericXLogFinish(record);
    for (int i = 0; i < count; i++)
        UnlockReleaseBuffer(buffers[i]);
}
