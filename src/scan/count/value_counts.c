#include "scan/count/value_counts.h"

#include "utils/memutils.h"

#include "index/pending.h"
#include "index/piece.h"

/* With several keys, each combination takes a pass over the window. */
#define MAX_COMBINATIONS 32

typedef struct CountedKey {
    int column;
    TreeCursor *cursor;
    BlockRows *rows; /* those that have the earlier keys' current values */
} CountedKey;

struct ValueCounter {
    const CountSource *source;
    IndexSearch *search;
    MemoryContext scratch;
    uint32 allocated; /* blocks in each key's rows */
    ValueCountSink sink;
    void *argument;
    int nkeys;
    CountedKey keys[INDEX_MAX_KEYS];
    GroupKey values[INDEX_MAX_KEYS];
};

/* A column's values, NULL included, or a number over `most`. */
static int count_values(IndexSearch *search, int column, int most)
{
    TreePosition start = {.column = column};
    int count = 0;

    for (const IndexPiece *piece = tree_seek(search->cursor, &start);
         piece != NULL && piece->column == column && count <= most;
         piece = tree_skip(search->cursor, InvalidBlockNumber))
        count++;
    tree_cursor_release(search->cursor);
    return Max(count, 1);
}

ValueCounter *value_counter_create(const CountSource *source, const List *keys)
{
    IndexSearch *search = source->scan->search;
    int combinations = 1;
    ListCell *cell;

    foreach (cell, keys) {
        if (search->forms[lfirst_int(cell)].packed)
            return NULL;
        if (list_length(keys) > 1)
            combinations *= count_values(search, lfirst_int(cell), MAX_COMBINATIONS / combinations);
        if (combinations > MAX_COMBINATIONS)
            return NULL;
    }

    MemoryContext caller = MemoryContextSwitchTo(search->context);
    ValueCounter *counter = palloc0(sizeof(ValueCounter));

    counter->source = source;
    counter->search = search;
    counter->scratch = AllocSetContextCreate(search->context, "pending row", ALLOCSET_SMALL_SIZES);
    foreach (cell, keys)
        counter->keys[counter->nkeys++] =
            (CountedKey){lfirst_int(cell), tree_cursor_create(search->state)};
    MemoryContextSwitchTo(caller);
    return counter;
}

static void set_value(ValueCounter *counter, int key, Datum value, bool isnull)
{
    GroupKey *result = &counter->values[key];

    *result = (GroupKey){.isnull = isnull};
    if (!isnull)
        result->value = column_integer(counter->source->readers[counter->keys[key].column], value,
                                       &result->coded);
}

static void set_piece_value(ValueCounter *counter, int key, const IndexPiece *piece)
{
    bool isnull = piece->value_size == 0;

    set_value(counter, key, isnull ? (Datum)0 : piece_value(counter->search->state, piece), isnull);
}

/* Counts the rows of keys[key] by that key and those after it. */
static void count_by_key(ValueCounter *counter, int key, const BlockRows *rows)
{
    IndexSearch *search = counter->search;
    IndexPredicate term = {.kind = PREDICATE_COLUMN, .column = counter->keys[key].column};
    uint32 blocks = search->to - search->from;
    PieceBuffer value;
    TermWalk walk;

    walk_begin(&walk, counter->keys[key].cursor, &term, search->from, search->to);
    for (const IndexPiece *piece = walk_next(&walk); piece != NULL;) {
        BlockRows *next = key + 1 < counter->nkeys ? counter->keys[key + 1].rows : NULL;
        uint64 count = 0;

        piece_copy_key(&value.piece, piece);
        if (next != NULL)
            memset(next, 0, blocks * sizeof(BlockRows));
        for (; piece != NULL && piece_same_value(piece, &value.piece); piece = walk_next(&walk)) {
            uint32 skipped = walk.piece_from - search->from;

            if (next != NULL)
                piece_add_to_set(piece, walk.piece_from, search->to, next + skipped);
            else
                count += piece_count_in_set(piece, walk.piece_from, search->to, rows + skipped);
        }
        if (next != NULL || count > 0)
            set_piece_value(counter, key, &value.piece);
        if (next != NULL) {
            rowset_combine(next, rows, blocks, ROWSET_AND);
            count_by_key(counter, key + 1, next);
        } else if (count > 0) {
            counter->sink(counter->argument, counter->values, count);
        }
    }
    search_note_walk(search, &walk);
}

/* A pending row is counted by its tuple, and taken out, since the tree may have it too. */
static void take_pending_rows(ValueCounter *counter, BlockRows *rows)
{
    const IndexSearch *search = counter->search;

    for (const PendingRow *row = search->pending; row < search->pending + search->npending; row++) {
        BlockRows *block = &rows[row_block(row->row) - search->from];

        if (!row->matches || !block_rows_has(block, row_slot(row->row)))
            continue;
        block_rows_remove(block, row_slot(row->row));

        MemoryContext caller = MemoryContextSwitchTo(counter->scratch);

        for (int i = 0; i < counter->nkeys; i++) {
            bool isnull;
            Datum value =
                pending_value(search->state, row->tuple, counter->keys[i].column, &isnull);

            set_value(counter, i, value, isnull);
        }
        MemoryContextSwitchTo(caller);
        MemoryContextReset(counter->scratch);
        counter->sink(counter->argument, counter->values, 1);
    }
}

void value_counter_run(ValueCounter *counter, const BlockRows *rows, ValueCountSink sink,
                       void *argument)
{
    const IndexSearch *search = counter->search;
    uint32 blocks = search->to - search->from;

    if (counter->nkeys == 0) {
        sink(argument, NULL, rowset_count(rows, blocks));
        return;
    }
    for (int i = 0; counter->allocated < blocks && i < counter->nkeys; i++) {
        if (counter->keys[i].rows != NULL)
            pfree(counter->keys[i].rows);
        counter->keys[i].rows = rowset_allocate(search->context, blocks);
    }
    counter->allocated = Max(counter->allocated, blocks);
    counter->sink = sink;
    counter->argument = argument;
    if (search->npending > 0) {
        rows = memcpy(counter->keys[0].rows, rows, blocks * sizeof(BlockRows));
        take_pending_rows(counter, counter->keys[0].rows);
    }
    count_by_key(counter, 0, rows);
}
