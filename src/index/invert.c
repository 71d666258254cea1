#include "index/invert.h"

#include "utils/datum.h"
#include "utils/memutils.h"

#include "base/cpu.h"
#include "index/piece.h"

/* What a block's ranks take, counted in rows' entries. */
#define BLOCK_ENTRIES ROWSET_BLOCK_WORDS

void invert_init(Inversion *inversion, IndexSearch *search, int column, int kilobytes)
{
    Size bytes = Min((Size)kilobytes * 1024, MaxAllocSize / 2);

    *inversion = (Inversion){
        .search = search,
        .column = column,
        .bytes = bytes,
        .max_rows = bytes / 2 / sizeof(uint32),
        .context = AllocSetContextCreate(search->context, "column values", ALLOCSET_DEFAULT_SIZES)};
}

/* Returns the number of rows. */
CPU_CLONED(uint32, rank_words, (const uint64 *words, Size count, uint32 *ranks),
           (words, count, ranks))
{
    uint32 rank = 0;

    for (Size i = 0; i < count; i++) {
        ranks[i] = rank;
        rank += __builtin_popcountll(words[i]);
    }
    return rank;
}

/* Chooses how far to go, and makes empty room. The set starts at the block `from`. */
static void start_answer(Inversion *inversion, const BlockRows *set, BlockNumber from,
                         BlockNumber at_least)
{
    uint32 blocks = at_least - from;
    uint32 most = inversion->search->to - from;

    for (uint64 size = rowset_count(set, blocks); blocks < most && size < inversion->max_rows;) {
        uint32 step = Min(most - blocks, 16);

        size += rowset_count(set + blocks, step) + (uint64)step * BLOCK_ENTRIES;
        blocks += step;
    }

    Size words = (Size)blocks * ROWSET_BLOCK_WORDS;

    MemoryContextReset(inversion->context);
    inversion->from = from;
    inversion->to = from + blocks;
    inversion->ranks = MemoryContextAlloc(inversion->context, words * sizeof(uint32));
    inversion->entries = MemoryContextAllocZero(
        inversion->context, rank_words(set->words, words, inversion->ranks) * sizeof(uint32));
    inversion->capacity = 64;
    inversion->values = MemoryContextAllocZero(inversion->context, 64 * sizeof(Datum));
    inversion->nvalues = 1;
}

static void add_value(Inversion *inversion, const IndexPiece *piece)
{
    const IndexState *state = inversion->search->state;
    const IndexColumn *type = &state->columns[inversion->column];
    MemoryContext caller = MemoryContextSwitchTo(inversion->context);

    if (inversion->nvalues == inversion->capacity) {
        inversion->capacity *= 2;
        inversion->values = repalloc(inversion->values, inversion->capacity * sizeof(Datum));
    }
    inversion->values[inversion->nvalues++] =
        datumCopy(piece_value(state, piece), type->by_value, type->length);
    MemoryContextSwitchTo(caller);
}

/* Returns false if the values take too much memory, and fewer blocks would do. */
static bool read_sets(Inversion *inversion, const BlockRows *set, BlockNumber at_least)
{
    IndexSearch *search = inversion->search;
    IndexPredicate every_value = {.kind = PREDICATE_RANGE, .column = inversion->column};
    PieceBuffer last = {.piece.value_size = 0};
    TermWalk walk;

    walk_begin(&walk, search->cursor, &every_value, inversion->from, inversion->to);
    for (const IndexPiece *piece; (piece = walk_next(&walk)) != NULL;) {
        Size skipped = walk.piece_from - inversion->from;
        bool known = piece_same_value(piece, &last.piece);
        RowMarks marks = {set + skipped, inversion->ranks + skipped * ROWSET_BLOCK_WORDS,
                          inversion->entries, inversion->nvalues - known};

        if (!piece_mark_rows(piece, walk.piece_from, inversion->to, &marks) || known)
            continue;
        add_value(inversion, piece);
        piece_copy_key(&last.piece, piece);
        if (inversion->to > at_least &&
            MemoryContextMemAllocated(inversion->context, false) > inversion->bytes) {
            tree_cursor_release(search->cursor);
            return false;
        }
    }
    search_note_walk(search, &walk);
    return true;
}

void invert_rows(Inversion *inversion, const BlockRows *set, BlockNumber from, BlockNumber to)
{
    set += from - inversion->search->from;
    for (;;) {
        start_answer(inversion, set, from, to);
        if (read_sets(inversion, set, to))
            return;
        inversion->max_rows /= 2;
    }
}
