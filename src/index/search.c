#include "index/search.h"

#include "access/table.h"
#include "utils/memutils.h"

#include "index/packed_term.h"
#include "index/pending.h"
#include "index/piece.h"

/* Windows start small, which makes a search for a few rows quick. */
#define FIRST_WINDOW 64
#define WINDOW_GROWTH 4

/* The usual window, whose sets stay in the CPU's cache. */
#define SEARCH_WINDOW 4096

/*
 * A term with many values has to visit each of them in every window. Past this work, counted in
 * pieces, fewer windows matter more than the CPU's cache.
 */
#define DESCENT_WORK 16
#define WIDE_WINDOW_WORK 2048

/* A range with more values than this gets a wide window from the start. */
#define WIDE_RANGE_VALUES 256

typedef struct BlockRange {
    BlockNumber from;
    BlockNumber to;
    /* The number of a set, plus one, outside which it does not matter what is found; or 0. */
    int within;
} BlockRange;

uint32 search_max_window(int kilobytes, int nsets)
{
    Size bytes = Min((Size)kilobytes * 1024 / nsets, MaxAllocSize / 2);

    return Max(bytes / sizeof(BlockRows), FIRST_WINDOW);
}

static bool is_packed(const IndexSearch *search, const IndexPredicate *predicate)
{
    return (predicate->kind == PREDICATE_VALUES || predicate->kind == PREDICATE_RANGE ||
            predicate->kind == PREDICATE_MEMBER) &&
           search->forms[predicate->column].packed;
}

/* A packed term is cheaper for fewer rows, so it comes later in an AND, and a set's test last. */
static int turn_of(const IndexSearch *search, const IndexPredicate *child)
{
    if (!is_packed(search, child))
        return 0;
    return child->kind == PREDICATE_MEMBER || child->nvalues > 1 ? 3
           : child->kind == PREDICATE_RANGE                      ? 2
                                                                 : 1;
}

#define TURNS 4

static List *order_children(const IndexSearch *search, List *children)
{
    List *ordered = NIL;
    ListCell *cell;

    for (int turn = 0; turn < TURNS; turn++) {
        foreach (cell, children) {
            if (turn_of(search, lfirst(cell)) == turn)
                ordered = lappend(ordered, lfirst(cell));
        }
    }
    return ordered;
}

/* Moves the last turn's more selective terms forward, as the windows so far have shown them. */
static void reorder_children(const IndexSearch *search, IndexPredicate *predicate)
{
    for (int i = list_length(predicate->children) - 1; i > 0; i--) {
        ListCell *cell = list_nth_cell(predicate->children, i);
        IndexPredicate *earlier = lfirst(cell - 1);
        IndexPredicate *later = lfirst(cell);

        if (turn_of(search, earlier) == TURNS - 1 &&
            packed_term_share(later->packed) < packed_term_share(earlier->packed)) {
            lfirst(cell - 1) = later;
            lfirst(cell) = earlier;
        }
    }
}

static bool has_exclusions(const IndexPredicate *predicate)
{
    ListCell *cell;

    check_stack_depth();
    foreach (cell, predicate->children) {
        if (has_exclusions(lfirst(cell)))
            return true;
    }
    return predicate->excluded != NIL;
}

/* Every window visits all of a range's values, so small ones would not be quick. */
static void prepare_range(IndexSearch *search, const IndexPredicate *range)
{
    search->window = SEARCH_WINDOW;
    if (walk_range_exceeds(search->cursor, range, WIDE_RANGE_VALUES))
        search->seek_work += WIDE_WINDOW_WORK + 1;
    search->cursor->descents = 0;
}

/* Gives each AND a child to start from. Returns how many scratch sets filling a set needs. */
static int prepare_predicate(IndexSearch *search, IndexPredicate *predicate)
{
    int depth = 0;
    ListCell *cell;

    check_stack_depth();
    if (is_packed(search, predicate))
        predicate->packed =
            packed_term_create(search->state, predicate, search->forms[predicate->column]);
    else if (predicate->bounds != NIL)
        prepare_range(search, predicate);
    if (predicate->kind == PREDICATE_AND && predicate->children == NIL)
        predicate->children = list_make1(predicate_create(PREDICATE_NULL, search->state->ncolumns));
    if (predicate->kind == PREDICATE_AND)
        predicate->children = order_children(search, predicate->children);
    foreach (cell, list_concat_copy(predicate->children, predicate->excluded)) {
        int below = prepare_predicate(search, lfirst(cell));
        bool own_set = predicate->kind == PREDICATE_AND
                           ? foreach_current_index(cell) > 0
                           : ((IndexPredicate *)lfirst(cell))->kind == PREDICATE_AND;

        depth = Max(depth, below + own_set);
    }
    return depth;
}

#define ST_SORT sort_pending
#define ST_ELEMENT_TYPE PendingRow
#define ST_COMPARE(a, b) (((a)->row > (b)->row) - ((a)->row < (b)->row))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/*
 * A pending row may be in the tree under some of its columns and not yet under others. That can
 * lose it from a result, and put it wrongly into one that has exclusions, so its tuple decides.
 */
static void read_pending_rows(IndexSearch *search, bool keep_tuples)
{
    MemoryContext scratch =
        AllocSetContextCreate(search->context, "pending page", ALLOCSET_SMALL_SIZES);
    bool keep_all = has_exclusions(search->predicate);
    PendingReader reader;
    Size capacity = 16;
    Size count = 0;
    PendingRow *rows = palloc(capacity * sizeof(PendingRow));

    pending_read_begin(&reader, search->state->index);
    while (pending_read_next(&reader)) {
        MemoryContextSwitchTo(scratch);
        for (int i = 0; i < page_items(reader.page.data); i++) {
            IndexTuple tuple = page_item(reader.page.data, i);
            bool matches = predicate_matches(search->state, search->predicate, tuple);

            if (!matches && !keep_all)
                continue;
            if (count == capacity) {
                capacity *= 2;
                rows = repalloc(rows, capacity * sizeof(PendingRow));
            }
            MemoryContextSwitchTo(search->context);
            rows[count++] = (PendingRow){row_from_tid(&tuple->t_tid), matches,
                                         matches && keep_tuples ? CopyIndexTuple(tuple) : NULL};
            MemoryContextSwitchTo(scratch);
        }
        MemoryContextSwitchTo(search->context);
        MemoryContextReset(scratch);
    }
    MemoryContextDelete(scratch);
    sort_pending(rows, count);
    search->pending = rows;
    search->pending_end = rows + count;
}

static void need_sets(IndexSearch *search, int count)
{
    Size bytes = Max(search->nsets, count) * sizeof(BlockRows *);

    search->sets =
        search->sets ? repalloc(search->sets, bytes) : MemoryContextAlloc(search->context, bytes);
    while (search->nsets < count)
        search->sets[search->nsets++] =
            search->allocated > 0 ? rowset_allocate(search->context, search->allocated) : NULL;
    search->max_window = search_max_window(search->kilobytes, search->nsets);
}

void search_add_filter(IndexSearch *search, IndexPredicate *filter)
{
    MemoryContext caller = MemoryContextSwitchTo(search->context);

    need_sets(search, 2 + prepare_predicate(search, filter));
    MemoryContextSwitchTo(caller);
}

IndexSearch *search_begin(IndexState *state, IndexPredicate *predicate, SearchOptions options)
{
    IndexSearch *search = palloc(sizeof(IndexSearch));

    *search = (IndexSearch){.state = state,
                            .predicate = predicate,
                            .cursor = tree_cursor_create(state),
                            .context = CurrentMemoryContext,
                            .end = options.end,
                            .kilobytes = options.kilobytes,
                            .window = FIRST_WINDOW};
    read_pending_rows(search, options.keep_tuples);

    /* Only now: a merge may have packed a column, and taken rows from the list before their turn.
     */
    IndexMeta meta = page_read_meta(state->index, NULL);

    memcpy(search->forms, meta.forms, sizeof(meta.forms));
    need_sets(search, 1 + prepare_predicate(search, predicate));
    return search;
}

/* A block's rows in one of the window's sets. */
static BlockRows *set_at(const IndexSearch *search, int set, BlockNumber block)
{
    Assert(set < search->nsets && block >= search->from && block <= search->to);
    return search->sets[set] + (block - search->from);
}

void search_note_walk(IndexSearch *search, const TermWalk *walk)
{
    search->seek_work += walk->pieces + DESCENT_WORK * walk->cursor->descents;
    walk->cursor->descents = 0;
}

/* Adds a term's rows within a range of blocks to a set. */
static void add_term(IndexSearch *search, IndexPredicate *term, BlockRange range, int set)
{
    if (term->next_set_block < range.to) {
        TermWalk walk;

        walk_begin(&walk, search->cursor, term, range.from, range.to);
        for (const IndexPiece *piece; (piece = walk_next(&walk)) != NULL;)
            piece_add_to_set(piece, walk.piece_from, range.to,
                             set_at(search, set, walk.piece_from));
        term->next_set_block = walk.next_block;
        search_note_walk(search, &walk);
    }
    term->next_block = term->next_set_block;
    if (term->packed) {
        const BlockRows *wanted =
            range.within ? set_at(search, range.within - 1, range.from) : NULL;
        BlockNumber next = packed_term_add(term->packed, search->cursor, range.from, range.to,
                                           wanted, set_at(search, set, range.from));

        term->next_block = Min(term->next_block, next);
        search->cursor->descents = 0;
    }
}

static void fill_set(IndexSearch *search, IndexPredicate *predicate, BlockRange range, int set);

/* Fills the next set from a predicate, and combines that into this one. */
static void combine_into_set(IndexSearch *search, IndexPredicate *predicate, BlockRange range,
                             int set, RowsetOperation operation)
{
    if (range.from == range.to || (operation != ROWSET_AND && predicate->next_block >= range.to))
        return;
    fill_set(search, predicate, range, set + 1);
    rowset_combine(set_at(search, set, range.from), set_at(search, set + 1, range.from),
                   range.to - range.from, operation);
}

static BlockRange trim_empty_ends(const IndexSearch *search, BlockRange range, int set)
{
    while (range.from < range.to && block_rows_empty(set_at(search, set, range.from)))
        range.from++;
    while (range.from < range.to && block_rows_empty(set_at(search, set, range.to - 1)))
        range.to--;
    return range;
}

static void fill_intersection(IndexSearch *search, IndexPredicate *predicate, BlockRange range,
                              int set)
{
    ListCell *cell;

    reorder_children(search, predicate);
    foreach (cell, predicate->children) {
        IndexPredicate *child = lfirst(cell);

        if (foreach_current_index(cell) == 0)
            fill_set(search, child, range, set);
        else
            combine_into_set(search, child, range, set, ROWSET_AND);
        predicate->next_block = Max(predicate->next_block, child->next_block);
        range = trim_empty_ends(search, range, set);
        range.within = set + 1;
    }
    foreach (cell, predicate->excluded)
        combine_into_set(search, lfirst(cell), range, set, ROWSET_AND_NOT);
}

static void add_union(IndexSearch *search, IndexPredicate *predicate, BlockRange range, int set)
{
    ListCell *cell;

    predicate->next_block = InvalidBlockNumber;
    foreach (cell, predicate->children) {
        IndexPredicate *child = lfirst(cell);

        if (child->kind == PREDICATE_AND)
            combine_into_set(search, child, range, set, ROWSET_OR);
        else if (child->next_block < range.to)
            add_term(search, child, range, set);
        predicate->next_block = Min(predicate->next_block, child->next_block);
    }
}

/* Makes a set hold the predicate's rows within a range of blocks. It may use the sets after it. */
static void fill_set(IndexSearch *search, IndexPredicate *predicate, BlockRange range, int set)
{
    check_stack_depth();
    if (predicate->kind == PREDICATE_AND && predicate->next_block < range.to) {
        fill_intersection(search, predicate, range, set);
        return;
    }
    memset(set_at(search, set, range.from), 0, (range.to - range.from) * sizeof(BlockRows));
    if (predicate->next_block >= range.to)
        return;
    if (predicate->kind == PREDICATE_OR)
        add_union(search, predicate, range, set);
    else
        add_term(search, predicate, range, set);
}

/* Enough blocks for the whole table. One that is no heap may have rows past its size. */
static uint32 wide_window(const IndexSearch *search, BlockNumber from)
{
    Relation table = table_open(search->state->index->rd_index->indrelid, NoLock);
    uint64 blocks = Max(RelationGetNumberOfBlocks(table), (uint64)from * WINDOW_GROWTH);

    table_close(table, NoLock);
    return Min(blocks, search->max_window);
}

/* Sizes the window that starts at this block, and makes room for its sets. */
static void open_window(IndexSearch *search, BlockNumber from)
{
    if (search->seek_work > WIDE_WINDOW_WORK)
        search->window = Max(search->window, wide_window(search, from));
    search->seek_work = 0;

    uint32 blocks = Min(Min(search->window, search->max_window), search->end - from);

    if (search->window < SEARCH_WINDOW)
        search->window *= WINDOW_GROWTH;
    if (blocks > search->allocated) {
        for (int i = 0; i < search->nsets; i++) {
            if (search->sets[i])
                pfree(search->sets[i]);
            search->sets[i] = rowset_allocate(search->context, blocks);
        }
        search->allocated = blocks;
    }
    search->from = from;
    search->to = from + blocks;
    search->rows = search->sets[0];
}

static void overrule(IndexSearch *search, int set, RowId row, bool matches)
{
    BlockRows *block = set_at(search, set, row_block(row));

    if (matches)
        block_rows_add(block, row_slot(row));
    else
        block_rows_remove(block, row_slot(row));
}

/* Lets each pending row in the window overrule what the tree said of it. */
static void apply_pending_rows(IndexSearch *search)
{
    const PendingRow *row = search->pending;

    for (; row < search->pending_end && row_block(row->row) < search->to; row++)
        overrule(search, 0, row->row, row->matches);
    search->npending = (int)(row - search->pending);
}

bool search_take_pending(const IndexSearch *search, const PendingRow *row)
{
    BlockRows *block = set_at(search, 0, row_block(row->row));

    if (!row->matches || !block_rows_has(block, row_slot(row->row)))
        return false;
    block_rows_remove(block, row_slot(row->row));
    return true;
}

const PendingRow *search_pending_from(const IndexSearch *search, BlockNumber block)
{
    int low = 0;

    for (int high = search->npending; low < high;) {
        int middle = low + (high - low) / 2;

        if (row_block(search->pending[middle].row) < block)
            low = middle + 1;
        else
            high = middle;
    }
    return search->pending + low;
}

void search_filter(IndexSearch *search, IndexPredicate *filter, BlockRows *result)
{
    uint32 blocks = search->to - search->from;
    MemoryContext scratch =
        AllocSetContextCreate(search->context, "pending rows", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);

    fill_set(search, filter, (BlockRange){search->from, search->to, .within = 1}, 1);
    for (int i = 0; i < search->npending; i++) {
        const PendingRow *row = &search->pending[i];

        if (row->matches)
            overrule(search, 1, row->row, predicate_matches(search->state, filter, row->tuple));
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    memcpy(result, search->sets[1], blocks * sizeof(BlockRows));
    rowset_combine(result, search->rows, blocks, ROWSET_AND);
}

void search_limit(IndexSearch *search, BlockNumber from, BlockNumber end)
{
    Assert(from >= search->to);
    search->pending += search->npending;
    search->npending = 0;
    while (search->pending < search->pending_end && row_block(search->pending->row) < from)
        search->pending++;
    search->from = search->to = from;
    search->end = end;
}

bool search_next(IndexSearch *search)
{
    BlockNumber from = Max(search->to, search->predicate->next_block);

    CHECK_FOR_INTERRUPTS();
    search->pending += search->npending;
    search->npending = 0;
    while (search->pending < search->pending_end && row_block(search->pending->row) < from) {
        if (search->pending->matches)
            from = row_block(search->pending->row);
        else
            search->pending++;
    }
    if (from >= search->end)
        return false;
    open_window(search, from);
    fill_set(search, search->predicate, (BlockRange){search->from, search->to}, 0);
    apply_pending_rows(search);
    return true;
}
