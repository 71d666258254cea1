/*
 * CREATE INDEX. Rows gather in a batch. Each time it fills, its packed values go to the tree, and
 * its sets to a temporary file as one sorted run. The runs are then merged, so that each leaf is
 * written once.
 */
#include "index/am.h"

#include "access/tableam.h"
#include "access/xloginsert.h"
#include "commands/progress.h"
#include "commands/tablespace.h"
#include "lib/binaryheap.h"
#include "pgstat.h"
#include "utils/logtape.h"
#include "utils/memutils.h"

#include "index/batch.h"

/* Phase 1 is the server's own "initializing". */
#define PHASE_SCAN 2
#define PHASE_LOAD 3

/* A run is a series of records: this header, a piece with no rows, and the packed steps. */
typedef struct RunRecord {
    RowId first;
    uint32 steps_size;
    uint32 key_size;
} RunRecord;

typedef struct SortedRun {
    LogicalTape *tape;
    int number;
    RunRecord record;
    IndexPiece *key;
    Size key_capacity;
} SortedRun;

typedef struct BuildState {
    IndexState *state;
    RowBatch *batch;
    MemoryContext context;
    LogicalTapeSet *tapes;
    List *runs;
    int64 rows;
    int64 records;
} BuildState;

char *am_build_phase_name(int64 phase)
{
    switch (phase) {
    case PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE:
        return "initializing";
    case PHASE_SCAN:
        return "scanning table";
    case PHASE_LOAD:
        return "loading values in tree";
    default:
        return NULL;
    }
}

static void write_first_pages(Relation index, ForkNumber fork)
{
    IndexPageImage images[INDEX_FIRST_PENDING_BLOCK + 1];
    Buffer buffers[lengthof(images)];
    Page meta = images[INDEX_META_BLOCK].data;

    if (RelationGetNumberOfBlocksInFork(index, fork) != 0)
        elog(ERROR, "index \"%s\" already contains data", RelationGetRelationName(index));
    page_init(meta, INDEX_PAGE_META);
    *page_meta(meta) = (IndexMeta){.magic = INDEX_MAGIC,
                                   .version = INDEX_VERSION,
                                   .head = INDEX_FIRST_PENDING_BLOCK,
                                   .tail = INDEX_FIRST_PENDING_BLOCK};
    /* WAL leaves out whatever lies between pd_lower and pd_upper. */
    ((PageHeader)meta)->pd_lower = (char *)(page_meta(meta) + 1) - meta;
    page_init(images[INDEX_ROOT_BLOCK].data, INDEX_PAGE_TREE);
    page_init(images[INDEX_FIRST_PENDING_BLOCK].data, INDEX_PAGE_PENDING);
    for (size_t i = 0; i < lengthof(buffers); i++)
        buffers[i] = page_extend(index, fork);
    page_store(index, false, lengthof(buffers), buffers, images);
}

void am_build_empty(Relation index)
{
    write_first_pages(index, INIT_FORKNUM);
    log_newpage_range(index, INIT_FORKNUM, 0, INDEX_FIRST_PENDING_BLOCK + 1, true);
}

/* The BatchReceiver that writes to the newest run. */
static void write_record(void *argument, const IndexPiece *key, const BatchRows *rows)
{
    BuildState *build = argument;
    LogicalTape *tape = ((SortedRun *)llast(build->runs))->tape;
    RunRecord record = {.first = rows->first, .steps_size = rows->size, .key_size = key->size};

    LogicalTapeWrite(tape, &record, sizeof(record));
    LogicalTapeWrite(tape, (void *)key, key->size);
    LogicalTapeWrite(tape, rows->steps, rows->size);
    build->records++;
}

static void write_run(BuildState *build)
{
    MemoryContext caller = MemoryContextSwitchTo(build->context);
    SortedRun *run = palloc0(sizeof(SortedRun));
    RunRecord end = {0};

    if (build->tapes == NULL) {
        PrepareTempTablespaces();
        build->tapes = LogicalTapeSetCreate(false, NULL, -1);
    }
    run->tape = LogicalTapeCreate(build->tapes);
    run->number = list_length(build->runs);
    build->runs = lappend(build->runs, run);
    batch_drain(build->batch, write_record, build);
    LogicalTapeWrite(run->tape, &end, sizeof(end));
    /* This frees the tape's write buffer. */
    LogicalTapeRewindForRead(run->tape, BLCKSZ);
    MemoryContextSwitchTo(caller);
}

static void read_exactly(SortedRun *run, void *data, Size size)
{
    if (LogicalTapeRead(run->tape, data, size) != size)
        elog(ERROR, "unexpected end of a bitmap index build's temporary file");
}

/* Reads a record as far as its steps. Returns false at the end of the run. */
static bool read_key(SortedRun *run)
{
    read_exactly(run, &run->record, sizeof(run->record));
    if (run->record.key_size == 0)
        return false;
    if (run->record.key_size > run->key_capacity) {
        run->key_capacity = run->record.key_size;
        run->key = run->key ? repalloc(run->key, run->key_capacity) : palloc(run->key_capacity);
    }
    read_exactly(run, run->key, run->record.key_size);
    return true;
}

/* The heap's top is its greatest element, so the order is reversed. Earlier runs win ties. */
static int compare_runs(Datum a, Datum b, void *state)
{
    const SortedRun *left = (const SortedRun *)DatumGetPointer(a);
    const SortedRun *right = (const SortedRun *)DatumGetPointer(b);
    TreePosition position = piece_position(state, left->key, left->number);

    return piece_compare(state, right->key, right->number, &position);
}

/* Writes the runs' records to the tree, in its order. */
static void merge_runs(BuildState *build)
{
    binaryheap *heap = binaryheap_allocate(list_length(build->runs), compare_runs, build->state);
    StringInfoData steps;
    int64 done = 0;
    ListCell *cell;

    initStringInfo(&steps);
    pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_TOTAL, build->records);
    foreach (cell, build->runs) {
        if (read_key(lfirst(cell)))
            binaryheap_add(heap, PointerGetDatum(lfirst(cell)));
    }
    while (!binaryheap_empty(heap)) {
        SortedRun *run = (SortedRun *)DatumGetPointer(binaryheap_first(heap));

        enlargeStringInfo(&steps, (int)run->record.steps_size);

        BatchRows rows = {run->record.first, (uint8 *)steps.data, run->record.steps_size};

        read_exactly(run, rows.steps, rows.size);
        batch_write(build->batch, run->key, &rows);
        pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, ++done);
        if (read_key(run))
            binaryheap_replace_first(heap, PointerGetDatum(run));
        else
            binaryheap_remove_first(heap);
    }
    LogicalTapeSetClose(build->tapes);
}

/* The callback of table_index_build_scan. */
static void add_row(Relation index, ItemPointer tid, Datum *values, bool *isnull, bool alive,
                    void *argument)
{
    BuildState *build = argument;

    batch_add(build->batch, tid, values, isnull);
    build->rows++;
    if (batch_is_full(build->batch))
        write_run(build);
}

IndexBuildResult *am_build(Relation heap, Relation index, IndexInfo *info)
{
    IndexBuildResult *result = palloc0(sizeof(IndexBuildResult));
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "bitmap index build", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    BuildState build = {.state = index_state_create(index), .context = context};

    write_first_pages(index, MAIN_FORKNUM);
    build.batch = batch_create(build.state, false);

    /* The scan must start at block 0 for each value's runs to follow one another. */
    pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, PHASE_SCAN);
    MemoryContextSwitchTo(caller);
    result->heap_tuples =
        table_index_build_scan(heap, index, info, false, true, add_row, &build, NULL);
    result->index_tuples = (double)build.rows;
    MemoryContextSwitchTo(context);

    pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, PHASE_LOAD);
    if (build.runs == NIL) {
        batch_drain(build.batch, batch_write, build.batch);
    } else {
        write_run(&build);
        merge_runs(&build);
    }
    batch_flush(build.batch);
    if (RelationNeedsWAL(index))
        log_newpage_range(index, MAIN_FORKNUM, 0, RelationGetNumberOfBlocks(index), true);

    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
    return result;
}
