/*
 * A merge is cheapest when it takes the whole list at once, but a cancel then wastes all of it. So
 * where a cancel is likely, it takes a few pages at a time, and stops early. README.md has the
 * rules.
 */
#include "index/merge.h"

#include "access/xact.h"
#include "storage/indexfsm.h"
#include "utils/memutils.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "index/batch.h"
#include "index/pending.h"

/* With the list at this many times its limit, inserts wait their turn to merge it. */
#define PENDING_OVERRUN 4

/* A high guess of the microseconds that one page takes, used until a step has been timed. */
#define FIRST_PAGE_TIME 50000

/* Pages differ, so a step takes at most this many times the pages that have been timed. */
#define STEP_GROWTH 4

/* For each page of the list's limit, an insert rewrites about this many leaves for single rows. */
#define LONE_WRITES_PER_PAGE 4
#define MIN_LONE_WRITES 256

typedef struct MergeState {
    uint64 max_lone_writes;
    bool had_enough; /* a step has reached that */
    PendingReader reader;
    IndexState *state;
    RowBatch *batch;
} MergeState;

/* When to stop: halfway to the statement's timeout, or never. */
static TimestampTz timeout_deadline(void)
{
    if (!get_timeout_active(STATEMENT_TIMEOUT))
        return DT_NOEND;

    TimestampTz now = GetCurrentTimestamp();

    return now + (get_timeout_finish_time(STATEMENT_TIMEOUT) - now) / 2;
}

/* Sets the metapage's merge_unfinished, and returns what it was. */
static bool set_unfinished(Relation index, bool unfinished)
{
    IndexPageImage image;
    Buffer buffer = page_edit(index, INDEX_META_BLOCK, INDEX_PAGE_META, &image);
    bool before = page_trailer(image.data)->merge_unfinished;

    page_trailer(image.data)->merge_unfinished = unfinished;
    page_store(index, true, 1, &buffer, &image);
    return before;
}

static void add_page_to_batch(MergeState *merge)
{
    Page page = merge->reader.page.data;
    Datum values[INDEX_MAX_KEYS];
    bool isnull[INDEX_MAX_KEYS];

    for (int i = 0; i < page_items(page); i++) {
        IndexTuple tuple = page_item(page, i);

        index_deform_tuple(tuple, RelationGetDescr(merge->state->index), values, isnull);
        batch_add(merge->batch, &tuple->t_tid, values, isnull);
    }
}

/* Merges the first page, and more up to `max_pages` as memory allows. Returns the pages merged. */
static uint64 merge_step(MergeState *merge, uint64 max_pages)
{
    uint64 pages = 0;

    do {
        if (!pending_read_next(&merge->reader))
            page_corrupt(merge->state->index, "Its pending list is broken.");
        add_page_to_batch(merge);
        merge->had_enough = batch_lone_writes(merge->batch) >= merge->max_lone_writes;
    } while (++pages < max_pages && !merge->had_enough && !batch_is_full(merge->batch));
    batch_drain(merge->batch, batch_write, merge->batch);
    batch_flush(merge->batch);
    for (uint64 i = 0; i < pages; i++)
        pending_drop_first_page(merge->state->index);
    return pages;
}

/* Merges `required` pages, and more up to `total` until the deadline. Returns the pages merged. */
static uint64 merge_until(Relation index, TimestampTz deadline, uint64 required, uint64 total,
                          uint64 max_lone_writes)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index merge", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    MergeState merge = {.state = index_state_create(index), .max_lone_writes = max_lone_writes};
    int64 page_time = FIRST_PAGE_TIME;
    uint64 done = 0;

    merge.batch = batch_create(merge.state, true);
    pending_read_begin(&merge.reader, index);
    while (done < total) {
        TimestampTz start = GetCurrentTimestamp();
        uint64 pages = Min(total - done, (uint64)(Max(deadline - start, 0) / page_time));

        if ((pages == 0 || merge.had_enough) && done >= required)
            break;
        if (done > 0)
            pages = Min(pages, STEP_GROWTH * done);
        pages = merge_step(&merge, pages);
        page_time = Max((GetCurrentTimestamp() - start) / (int64)pages, 1);
        done += pages;
    }
    IndexFreeSpaceMapVacuum(index);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
    return done;
}

/* Merges the list's full pages, or some, if there are at least `limit`. Needs the writer's lock. */
static void merge_full_pages(Relation index, uint64 limit, uint64 max_lone_writes)
{
    IndexMeta meta = page_read_meta(index, NULL);
    uint64 total = meta.tail_sequence - meta.head_sequence;

    if (total < limit)
        return;

    bool was_interrupted = set_unfinished(index, true);
    TimestampTz deadline = timeout_deadline();

    /* The client's patience is not known, but it has allowed the statement this much so far. */
    if (was_interrupted)
        deadline = Min(deadline, 2 * GetCurrentTimestamp() - GetCurrentStatementStartTimestamp());

    /* One page makes up for the one that the insert added, and a second shortens a backlog. */
    uint64 done = merge_until(index, deadline, total > limit ? 2 : 1, total, max_lone_writes);

    if (done == total || !was_interrupted)
        set_unfinished(index, false);
}

/* Waits for the writer's lock, but not so long that the statement would time out. */
static bool wait_for_writer_lock(Relation index)
{
    TimestampTz deadline = timeout_deadline();

    while (!writer_lock(index, deadline == DT_NOEND)) {
        if (GetCurrentTimestamp() >= deadline)
            return false;
        pg_usleep(1000);
        CHECK_FOR_INTERRUPTS();
    }
    return true;
}

void merge_if_full(Relation index, uint64 length, uint64 limit)
{
    if (length <= limit)
        return;
    if (length > PENDING_OVERRUN * limit ? wait_for_writer_lock(index)
                                         : writer_lock(index, false)) {
        merge_full_pages(index, limit, Max(LONE_WRITES_PER_PAGE * limit, MIN_LONE_WRITES));
        writer_unlock(index);
    }
}

void merge_all(Relation index)
{
    pending_close_last_page(index);

    uint64 end = page_read_meta(index, NULL).tail_sequence;

    writer_lock(index, true);
    while (page_read_meta(index, NULL).head_sequence < end)
        merge_full_pages(index, 1, PG_UINT64_MAX);
    writer_unlock(index);
}
