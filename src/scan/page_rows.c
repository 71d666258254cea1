#include "scan/page_rows.h"

#include "base/compat.h"
#include "base/cpu.h"

/* A page with fewer rows has many cache lines that no test reads. */
#define MIN_ROWS_TO_FETCH_PAGE 24

/* More lines than this, asked for at once, would make the processor wait. */
#define LINES_PER_STEP 32

/* The buffer that is being fetched ahead. It is only a hint, so all scans can share it. */
static Buffer expected_buffer = InvalidBuffer;
static int fetched_bytes = BLCKSZ;

/* Waiting for memory is most of a scan's time, so each step of a page's work asks for more. */
static inline void fetch_ahead(int lines)
{
    int end = Min(fetched_bytes + lines * CPU_CACHE_LINE, BLCKSZ);

    for (int at = fetched_bytes; at < end; at += CPU_CACHE_LINE)
        __builtin_prefetch(BufferGetPage(expected_buffer) + at);
    fetched_bytes = end;
}

/*
 * Pages that were read in order mostly lie in consecutive buffers. While they do, the next is
 * fetched during the work on this one. Returns whether this one was.
 */
static bool expect_next(Buffer buffer)
{
    bool is_expected = buffer == expected_buffer;

    expected_buffer = buffer > 0 && buffer < NBuffers ? buffer + 1 : InvalidBuffer;
    fetched_bytes = is_expected && expected_buffer != InvalidBuffer ? 0 : BLCKSZ;
    return is_expected;
}

void page_rows_open(PageRows *rows, TableScanDesc table_scan)
{
    HeapScanDesc scan = (HeapScanDesc)table_scan;
    Page page = BufferGetPage(scan->rs_cbuf);
    int count = (int)scan->rs_ntuples;
    bool is_dense = count >= MIN_ROWS_TO_FETCH_PAGE;

    Assert(page_rows_are_new(table_scan) && count > 0 && count <= MaxHeapTuplesPerPage);
    Assert(ItemPointerGetOffsetNumber(&scan->rs_ctup.t_self) == scan->rs_vistuples[0]);
    /* Memory is read fastest in ascending order. */
    if (is_dense && !expect_next(scan->rs_cbuf))
        for (int at = ((PageHeader)page)->pd_upper; at < BLCKSZ; at += CPU_CACHE_LINE)
            __builtin_prefetch(page + at);
    fetch_ahead(LINES_PER_STEP);
    rows->scan = scan;
    rows->count = count;
    for (int i = 0; i < count; i++) {
        rows->items[i] = scan->rs_vistuples[i];
        rows->tuples[i] = (HeapTupleHeader)PageGetItem(page, PageGetItemId(page, rows->items[i]));
        if (!is_dense)
            __builtin_prefetch(rows->tuples[i]);
    }
}

static pg_noinline Datum read_any(const PageRows *rows, int row, AttrNumber column, bool *is_null)
{
    Page page = BufferGetPage(rows->scan->rs_cbuf);
    HeapTupleData tuple = {.t_len = ItemIdGetLength(PageGetItemId(page, rows->items[row])),
                           .t_data = rows->tuples[row]};

    return heap_getattr(&tuple, column, RelationGetDescr(rows->scan->rs_base.rs_rd), is_null);
}

/* Whether a column that has a fixed offset lies there in this row. Must follow fastgetattr. */
static inline bool is_at_offset(HeapTupleHeader tuple, AttrNumber column)
{
    return (tuple->t_infomask & HEAP_HASNULL) == 0 && column <= HeapTupleHeaderGetNatts(tuple);
}

static pg_attribute_always_inline bool read_as(const PageRows *rows, AttrNumber column, int stride,
                                               Datum *values, bool *nulls, int offset,
                                               bool by_value, int length)
{
    int count = rows->count;
    bool any_left = offset < 0;
    bool any_null = false;

    /* This loop calls nothing, so that all it needs stays in registers. */
    for (Size i = 0, at = 0; offset >= 0 && i < count; i++, at += stride) {
        HeapTupleHeader tuple = rows->tuples[i];

        nulls[at] = false;
        if (likely(is_at_offset(tuple, column)))
            values[at] = fetch_att((char *)tuple + tuple->t_hoff + offset, by_value, length);
        else
            any_left = true;
    }
    for (int i = 0, at = 0; any_left && i < count; i++, at += stride)
        if (offset < 0 || !is_at_offset(rows->tuples[i], column)) {
            values[at] = read_any(rows, i, column, &nulls[at]);
            any_null |= nulls[at];
        }
    return any_null;
}

bool page_rows_read(const PageRows *rows, AttrNumber column, int stride, Datum *values, bool *nulls)
{
    TupleDesc columns = RelationGetDescr(rows->scan->rs_base.rs_rd);
    Form_pg_attribute type = TupleDescAttr(columns, column - 1);
    int offset = compat_cached_offset(columns, column - 1);

    fetch_ahead(LINES_PER_STEP);
    if (type->attbyval && type->attlen == sizeof(int32))
        return read_as(rows, column, stride, values, nulls, offset, true, sizeof(int32));
    if (type->attbyval && type->attlen == sizeof(int64))
        return read_as(rows, column, stride, values, nulls, offset, true, sizeof(int64));
    return read_as(rows, column, stride, values, nulls, offset, type->attbyval, type->attlen);
}

void page_rows_keep(PageRows *rows, const bool *passes)
{
    int kept = 0;

    fetch_ahead(LINES_PER_STEP);
    for (int i = 0, count = rows->count; i < count; i++) {
        rows->items[kept] = rows->items[i];
        rows->tuples[kept] = rows->tuples[i];
        kept += passes[i];
    }
    rows->count = kept;
}

bool page_rows_close(PageRows *rows)
{
    HeapScanDesc scan = rows->scan;
    int first = rows->count > 0 && rows->items[0] == scan->rs_vistuples[0];
    int kept = 1 + rows->count - first;

    fetch_ahead(BLCKSZ / CPU_CACHE_LINE);
    compat_count_rows_read(scan->rs_base.rs_rd, (int)scan->rs_ntuples - kept);
    /* The first row keeps its place, since the scan goes on from there. */
    memcpy(scan->rs_vistuples + 1, rows->items + first, (kept - 1) * sizeof(OffsetNumber));
    scan->rs_ntuples = kept;
    return first;
}
