#include "base/toast.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

/* Below this, a read is too short to gain from looking ahead. */
#define LONG_READ_BYTES ((Size)32 * 1024)

/* A part of a value's data, which starts after its length word. */
typedef struct Slice {
    Relation table;
    Oid value;
    Size total; /* the size of all the data */
    Size start;
    Size end;
    char *out;
} Slice;

/*
 * Copies the slice's part of TOAST chunk `number`. Returns false if the tuple is not that chunk.
 * The columns and the chunks' sizes must follow toast_save_datum.
 */
static bool copy_chunk(const Slice *slice, Page page, OffsetNumber item, Size number)
{
    if (item > PageGetMaxOffsetNumber(page) || !ItemIdIsNormal(PageGetItemId(page, item)))
        return false;

    HeapTupleHeader tuple = (HeapTupleHeader)PageGetItem(page, PageGetItemId(page, item));
    const uint32 *columns = (const uint32 *)((char *)tuple + tuple->t_hoff);
    const char *data = (const char *)&columns[2];
    Size first = number * TOAST_MAX_CHUNK_SIZE;
    Size size = Min(slice->total - first, TOAST_MAX_CHUNK_SIZE);
    Size start = Max(first, slice->start);

    Assert(start < slice->end && HeapTupleHeaderGetNatts(tuple) == 3);
    if (columns[0] != slice->value || columns[1] != number || VARSIZE_ANY_EXHDR(data) != size)
        return false;
    memcpy(slice->out + (start - slice->start), VARDATA_ANY(data) + (start - first),
           Min(first + size, slice->end) - start);
    return true;
}

/* The chunks that follow each other on one page, which is pinned. */
typedef struct PageChunks {
    Buffer buffer;
    int count;
    OffsetNumber items[EXTERN_TUPLES_PER_PAGE];
} PageChunks;

/* Takes the next page's chunks from the index scan, whose current entry is *next. */
static PageChunks pin_next_page(Relation table, IndexScanDesc scan, ItemPointer *next)
{
    PageChunks chunks = {.buffer = InvalidBuffer};

    if (*next == NULL)
        return chunks;

    BlockNumber block = ItemPointerGetBlockNumber(*next);

    chunks.buffer = ReadBuffer(table, block);
    __builtin_prefetch(BufferGetPage(chunks.buffer));
    do {
        chunks.items[chunks.count++] = ItemPointerGetOffsetNumber(*next);
        *next = index_getnext_tid(scan, ForwardScanDirection);
    } while (*next != NULL && ItemPointerGetBlockNumber(*next) == block &&
             chunks.count < EXTERN_TUPLES_PER_PAGE);
    return chunks;
}

/*
 * The server's own loop waits for memory twice for each 2 kB chunk, and that is most of the time of
 * a query on a large value. This one has the CPU fetch the next page while it copies from the
 * current one. Chunks are never updated, so the index points right at them, and whoever may see
 * the value may see them. Returns false unless every chunk was there.
 *
 * It must follow heap_fetch_toast_slice, and HeapTupleSatisfiesToast for what is visible.
 */
static bool read_looking_ahead(const Slice *slice)
{
    Size number = slice->start / TOAST_MAX_CHUNK_SIZE;
    Size last = (slice->end - 1) / TOAST_MAX_CHUNK_SIZE;
    Relation *indexes;
    int index_count;
    int valid = toast_open_indexes(slice->table, AccessShareLock, &indexes, &index_count);
    ScanKeyData keys[3];

    ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(slice->value));
    ScanKeyInit(&keys[1], 2, BTGreaterEqualStrategyNumber, F_INT4GE, Int32GetDatum((int32)number));
    ScanKeyInit(&keys[2], 2, BTLessEqualStrategyNumber, F_INT4LE, Int32GetDatum((int32)last));

    SysScanDesc scan =
        systable_beginscan_ordered(slice->table, indexes[valid], SnapshotAny, 3, keys);
    ItemPointer tid = index_getnext_tid(scan->iscan, ForwardScanDirection);
    PageChunks next = pin_next_page(slice->table, scan->iscan, &tid);
    bool whole = true;

    while (next.count > 0) {
        CHECK_FOR_INTERRUPTS();

        PageChunks current = next;

        next = pin_next_page(slice->table, scan->iscan, &tid);

        const char *ahead = BufferGetPage(next.count > 0 ? next.buffer : current.buffer);

        LockBuffer(current.buffer, BUFFER_LOCK_SHARE);
        for (int i = 0; i < current.count && whole; i++) {
            for (int at = 0; at < BLCKSZ / EXTERN_TUPLES_PER_PAGE; at += 64, ahead += 64)
                __builtin_prefetch(ahead);
            whole = number <= last &&
                    copy_chunk(slice, BufferGetPage(current.buffer), current.items[i], number++);
        }
        UnlockReleaseBuffer(current.buffer);
    }
    systable_endscan_ordered(scan);
    toast_close_indexes(indexes, index_count, AccessShareLock);
    return whole && number > last;
}

void toast_read(const varatt_external *pointer, Size offset, Size length, char *out)
{
    Size skipped = offset == 0 ? VARHDRSZ : 0;
    Slice slice = {.table = table_open(pointer->va_toastrelid, AccessShareLock),
                   .value = pointer->va_valueid,
                   .total = VARATT_EXTERNAL_GET_EXTSIZE(*pointer),
                   .start = offset + skipped - VARHDRSZ,
                   .end = offset + length - VARHDRSZ,
                   .out = out + skipped};

    Assert(!VARATT_EXTERNAL_IS_COMPRESSED(*pointer) && (offset == 0 || offset >= VARHDRSZ));
    Assert(slice.start <= slice.end && slice.end <= slice.total);
    if (offset == 0)
        SET_VARSIZE(out, pointer->va_rawsize);
    /* As toast_fetch_datum_slice calls it, this writes to VARDATA, and reports a lost chunk. */
    if (length < LONG_READ_BYTES || slice.table->rd_tableam != GetHeapamTableAmRoutine() ||
        !read_looking_ahead(&slice))
        table_relation_fetch_toast_slice(slice.table, slice.value, (int32)slice.total,
                                         (int32)slice.start, (int32)(slice.end - slice.start),
                                         (struct varlena *)(slice.out - VARHDRSZ));
    table_close(slice.table, AccessShareLock);
}

char *toast_read_whole(const varatt_external *pointer)
{
    if (VARATT_EXTERNAL_IS_COMPRESSED(*pointer)) {
        uint64 datum[(TOAST_POINTER_SIZE + 7) / 8];

        SET_VARTAG_EXTERNAL(datum, VARTAG_ONDISK);
        memcpy(VARDATA_EXTERNAL(datum), pointer, sizeof(*pointer));
        return (char *)detoast_attr((struct varlena *)datum);
    }

    char *bytes = palloc(pointer->va_rawsize);

    toast_read(pointer, 0, pointer->va_rawsize, bytes);
    return bytes;
}
