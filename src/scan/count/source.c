#include "scan/count/source.h"

#include "pgstat.h"

#include "base/cpu.h"

/* Each claim is this part of a process's share of what is left, so that all finish together. */
#define CLAIM_PARTS 4
#define MIN_CLAIM_BLOCKS 64

CountSource *source_begin(Relation heap, IndexState *state, Snapshot snapshot,
                          IndexPredicate *predicate, List *filters, Bitmapset *columns,
                          CountShared *shared)
{
    CountSource *source = palloc0(sizeof(CountSource));
    SearchOptions options = {.kilobytes = work_mem / 4 / (1 + list_length(filters) / 2),
                             .keep_tuples = filters != NIL || !bms_is_empty(columns)};

    pgstat_count_index_scan(state->index);
    source->scan = visible_begin(heap, state, snapshot, predicate, options);
    source->shared = shared;
    source->end = source->scan->search->end;
    source->has_claim = shared == NULL;
    source->filters = filters;
    source->columns = columns;
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
        source->readers[column] =
            column_open(source->scan->search, column, work_mem / 4 / bms_num_members(columns));
    return source;
}

/* Processes may differ on where the table ends, but none sees a row past any of those ends. */
static bool claim_blocks(CountSource *source)
{
    CountShared *shared = source->shared;

    if (shared == NULL)
        return false;

    uint64 left = source->end - Min(pg_atomic_read_u64(&shared->next_block), source->end);
    uint64 blocks = Max(left / shared->processes / CLAIM_PARTS, MIN_CLAIM_BLOCKS);
    uint64 from = pg_atomic_fetch_add_u64(&shared->next_block, (int64)blocks);

    if (from >= source->end)
        return false;
    search_limit(source->scan->search, from, Min(from + blocks, source->end));
    return true;
}

static void fill_filter(IndexSearch *search, CountFilter *filter)
{
    if (filter->predicate == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(search->context);

        filter->predicate = condition_to_predicate(&filter->evaluator, filter->program);
        search_add_filter(search, filter->predicate);
        MemoryContextSwitchTo(caller);
    }
    if (filter->allocated < search->allocated) {
        if (filter->rows != NULL)
            pfree(filter->rows);
        filter->allocated = search->allocated;
        filter->rows = rowset_allocate(search->context, filter->allocated);
    }
    search_filter(search, filter->predicate, filter->rows);
}

bool source_next_window(CountSource *source)
{
    IndexSearch *search = source->scan->search;
    ListCell *cell;

    for (source->window_rows = 0; source->window_rows == 0;) {
        if (!source->has_claim && !claim_blocks(source))
            return false;
        source->has_claim = visible_next(source->scan);
        if (source->has_claim)
            source->window_rows = rowset_count(search->rows, search->to - search->from);
    }
    pgstat_count_index_tuples(search->state->index, source->window_rows);
    foreach (cell, source->filters)
        fill_filter(search, lfirst(cell));
    column_rows_begin(&source->rows, search, search->rows);
    return true;
}

bool source_next_batch(CountSource *source)
{
    while (source->window_rows == 0 || !column_rows_next(&source->rows)) {
        if (!source_next_window(source))
            return false;
    }
    for (int column = -1; (column = bms_next_member(source->columns, column)) >= 0;)
        source->batches[column] = column_read(source->readers[column], &source->rows);
    return true;
}

CPU_CLONED(int, list_places, (const uint64 *all, const uint64 *some, Size words, uint16 *places),
           (all, some, words, places))
{
    int count = 0;

    for (Size i = 0, before = 0; i < words; before += __builtin_popcountll(all[i++])) {
        for (uint64 word = some[i]; word != 0; word &= word - 1)
            places[count++] = before + __builtin_popcountll(all[i] & ~word & (word - 1));
    }
    return count;
}

int source_select(const CountSource *source, const CountFilter *filter, uint16 *places)
{
    const ColumnRows *rows = &source->rows;
    uint32 first = rows->from - rows->search->from;

    return list_places((const uint64 *)&rows->set[first], (const uint64 *)&filter->rows[first],
                       (Size)(rows->to - rows->from) * ROWSET_BLOCK_WORDS, places);
}

Size source_dictionary_bytes(const CountSource *source)
{
    Size bytes = 0;

    for (int column = -1; (column = bms_next_member(source->columns, column)) >= 0;)
        bytes += column_dictionary_bytes(source->readers[column]);
    return bytes;
}

void source_forget_codes(CountSource *source)
{
    for (int column = -1; (column = bms_next_member(source->columns, column)) >= 0;)
        column_forget_codes(source->readers[column]);
}
