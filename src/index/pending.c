#include "index/pending.h"

#include "access/generic_xlog.h"
#include "storage/indexfsm.h"

static bool has_room(Buffer tail, IndexTuple tuple)
{
    return PageGetFreeSpace(BufferGetPage(tail)) >= MAXALIGN(IndexTupleSize(tuple));
}

/*
 * Starts a new last page, for a tuple that does not fit the present one, or with NULL to close the
 * present one. Returns the list's new length, or 0 if there turns out to be no need.
 */
static uint64 add_page(Relation index, IndexTuple tuple)
{
    enum {
        META,
        OLD_TAIL,
        NEW_TAIL,
        PAGES
    };
    Buffer buffers[PAGES];
    IndexPageImage images[PAGES];
    IndexMeta *meta = page_meta(images[META].data);

    buffers[META] = page_edit(index, INDEX_META_BLOCK, INDEX_PAGE_META, &images[META]);
    buffers[OLD_TAIL] = page_edit(index, meta->tail, INDEX_PAGE_PENDING, &images[OLD_TAIL]);
    if (tuple ? has_room(buffers[OLD_TAIL], tuple)
              : page_items(BufferGetPage(buffers[OLD_TAIL])) == 0) {
        UnlockReleaseBuffer(buffers[OLD_TAIL]);
        UnlockReleaseBuffer(buffers[META]);
        return 0;
    }
    buffers[NEW_TAIL] = page_allocate(index);

    meta->tail = BufferGetBlockNumber(buffers[NEW_TAIL]);
    meta->tail_sequence++;
    page_trailer(images[OLD_TAIL].data)->next = meta->tail;
    page_init(images[NEW_TAIL].data, INDEX_PAGE_PENDING);
    page_trailer(images[NEW_TAIL].data)->sequence = meta->tail_sequence;
    if (tuple)
        page_insert(images[NEW_TAIL].data, 0, tuple, IndexTupleSize(tuple));
    page_store(index, true, PAGES, buffers, images);
    return meta->tail_sequence - meta->head_sequence + 1;
}

/* Returns false if the tuple does not fit. */
static bool add_to_last_page(Relation index, IndexTuple tuple)
{
    Buffer meta = page_lock(index, INDEX_META_BLOCK, BUFFER_LOCK_SHARE, INDEX_PAGE_META);
    Buffer tail = page_lock(index, page_meta(BufferGetPage(meta))->tail, BUFFER_LOCK_EXCLUSIVE,
                            INDEX_PAGE_PENDING);
    bool fits = has_room(tail, tuple);

    UnlockReleaseBuffer(meta);
    if (fits) {
        GenericXLogState *record = GenericXLogStart(index);
        Page page = GenericXLogRegisterBuffer(record, tail, 0);

        page_insert(page, page_items(page), tuple, IndexTupleSize(tuple));
        GenericXLogFinish(record);
    }
    UnlockReleaseBuffer(tail);
    return fits;
}

uint64 pending_append(Relation index, IndexTuple tuple)
{
    uint64 length = 0;

    while (length == 0 && !add_to_last_page(index, tuple))
        length = add_page(index, tuple);
    return length;
}

void pending_close_last_page(Relation index)
{
    add_page(index, NULL);
}

void pending_read_begin(PendingReader *reader, Relation index)
{
    IndexMeta meta = page_read_meta(index, NULL);

    reader->index = index;
    reader->block = meta.head;
    reader->sequence = meta.head_sequence;
    reader->last_sequence = meta.tail_sequence;
}

/* Returns false if the page has been freed or reused since the reader learnt of it. */
static bool copy_expected_page(PendingReader *reader)
{
    if (reader->block == InvalidBlockNumber)
        return false;

    Buffer buffer = ReadBuffer(reader->index, reader->block);
    const IndexPageTrailer *trailer = page_trailer(reader->page.data);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    memcpy(reader->page.data, BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);
    return trailer->kind == INDEX_PAGE_PENDING && trailer->sequence == reader->sequence;
}

bool pending_read_next(PendingReader *reader)
{
    while (reader->sequence <= reader->last_sequence) {
        CHECK_FOR_INTERRUPTS();
        if (copy_expected_page(reader)) {
            reader->block = page_trailer(reader->page.data)->next;
            reader->sequence++;
            return true;
        }

        /* The page was merged, so its rows are in the tree. Go on from the list's new head. */
        IndexMeta meta = page_read_meta(reader->index, NULL);

        if (meta.head_sequence <= reader->sequence)
            page_corrupt(reader->index, "Its pending list is broken.");
        reader->block = meta.head;
        reader->sequence = meta.head_sequence;
    }
    return false;
}

void pending_drop_first_page(Relation index)
{
    Buffer buffers[2];
    IndexPageImage images[2];
    IndexMeta *meta = page_meta(images[0].data);

    buffers[0] = page_edit(index, INDEX_META_BLOCK, INDEX_PAGE_META, &images[0]);
    Assert(meta->head_sequence < meta->tail_sequence);

    BlockNumber block = meta->head;

    buffers[1] = page_lock(index, block, BUFFER_LOCK_EXCLUSIVE, INDEX_PAGE_PENDING);
    meta->head = page_trailer(BufferGetPage(buffers[1]))->next;
    meta->head_sequence++;
    page_init(images[1].data, INDEX_PAGE_FREE);
    page_store(index, true, 2, buffers, images);
    RecordFreeIndexPage(index, block);
}
