#include "index/walk.h"

void walk_begin(TermWalk *walk, TreeCursor *cursor, const IndexPredicate *term, BlockNumber from,
                BlockNumber to)
{
    const IndexColumn *column = &cursor->state->columns[term->column];

    Assert(term->kind != PREDICATE_AND && term->kind != PREDICATE_OR);
    tree_cursor_release(cursor);
    *walk =
        (TermWalk){.cursor = cursor,
                   .term = term,
                   .from = from,
                   .to = to,
                   .next_block = InvalidBlockNumber,
                   .direct = term->kind == PREDICATE_NULL ||
                             (term->kind == PREDICATE_VALUES && column->equal_image &&
                              (term->comparer == &column->comparer || term->comparer->integers))};
}

/* Seeks term->values[walk->value]. Returns NULL after the last value. */
static const IndexPiece *seek_listed_value(TermWalk *walk)
{
    const IndexPredicate *term = walk->term;

    if (walk->value >= term->nvalues)
        return NULL;

    TreePosition position = {.column = term->column,
                             .value = term->values[walk->value],
                             .comparer = term->comparer,
                             .side = walk->direct ? POSITION_AT_BLOCK : POSITION_BEFORE_VALUE,
                             .block = walk->from};

    return tree_seek(walk->cursor, &position);
}

static bool is_lower(const PredicateBound *bound)
{
    return bound->strategy > BTEqualStrategyNumber;
}

static const IndexPiece *seek_range(TermWalk *walk)
{
    TreePosition position = {.column = walk->term->column};
    const IndexPiece *piece = NULL;
    ListCell *cell;

    /* The cursor only moves forward, so it ends up at the highest of the lower bounds. */
    foreach (cell, walk->term->bounds) {
        const PredicateBound *bound = lfirst(cell);

        if (!is_lower(bound))
            continue;
        position.value = bound->value;
        position.comparer = bound->comparer;
        position.side = bound->strategy == BTGreaterStrategyNumber ? POSITION_AFTER_VALUE
                                                                   : POSITION_BEFORE_VALUE;
        if (piece == NULL || piece_compare(walk->cursor->state, piece, 0, &position) < 0)
            piece = tree_seek(walk->cursor, &position);
        if (piece == NULL)
            return NULL;
    }
    return piece ? piece : tree_seek(walk->cursor, &position);
}

static const IndexPiece *seek_first(TermWalk *walk)
{
    if (walk->term->kind == PREDICATE_VALUES)
        return seek_listed_value(walk);
    if (walk->term->kind != PREDICATE_NULL)
        return seek_range(walk);

    IndexPiece key = {.column = walk->term->column};
    TreePosition position = piece_position(walk->cursor->state, &key, walk->from);

    return tree_seek(walk->cursor, &position);
}

/* Moves on from a value that has no more rows in the blocks [from, to). */
static const IndexPiece *seek_next_value(TermWalk *walk)
{
    if (!walk->direct)
        return tree_skip(walk->cursor, InvalidBlockNumber);
    walk->value++;
    return seek_listed_value(walk);
}

/* Whether the piece has the value that is being read, or for a range, one within it. */
static bool is_wanted(TermWalk *walk, const IndexPiece *piece)
{
    const IndexPredicate *term = walk->term;

    if (term->kind == PREDICATE_COLUMN || term->kind == PREDICATE_NULL)
        return true;

    Datum value = piece_value(walk->cursor->state, piece);
    ListCell *cell;

    if (term->kind == PREDICATE_VALUES)
        return value_compare(term->comparer, value, term->values[walk->value]) == 0;
    foreach (cell, term->bounds) {
        if (!is_lower(lfirst(cell)) && !predicate_bound_holds(lfirst(cell), value))
            return false;
    }
    return true;
}

/* Whether the cursor has left the part of the tree in which the term can have pieces. */
static bool is_past_term(const IndexPredicate *term, const IndexPiece *piece)
{
    return piece == NULL || piece->column != term->column ||
           (piece->value_size == 0 && term->kind != PREDICATE_NULL &&
            term->kind != PREDICATE_COLUMN);
}

/* Moves to the next listed value, unless the cursor has already reached it. */
static const IndexPiece *seek_unless_there(TermWalk *walk, const IndexPiece *piece)
{
    const IndexPredicate *term = walk->term;

    if (term->kind != PREDICATE_VALUES)
        return NULL;

    Datum value = piece_value(walk->cursor->state, piece);

    while (++walk->value < term->nvalues) {
        int order = value_compare(term->comparer, value, term->values[walk->value]);

        if (order <= 0)
            return order == 0 ? piece : seek_listed_value(walk);
    }
    return NULL;
}

const IndexPiece *walk_next(TermWalk *walk)
{
    const IndexPiece *piece;

    if (walk->piece == NULL) {
        piece = seek_first(walk);
    } else if (walk->piece->last_block >= walk->to) {
        walk->next_block = walk->to;
        piece = seek_next_value(walk);
    } else {
        piece = tree_next(walk->cursor);
    }

    while (!is_past_term(walk->term, piece)) {
        walk->pieces++;
        if (!is_wanted(walk, piece)) {
            piece = seek_unless_there(walk, piece);
        } else if (walk->term->members &&
                   !predicate_has_member(walk->term, piece_value(walk->cursor->state, piece))) {
            piece = seek_next_value(walk);
        } else if (piece->last_block < walk->from) {
            piece = tree_skip(walk->cursor, walk->from);
        } else if (Max(piece->first_block, walk->cursor->floor) >= walk->to) {
            walk->next_block = Min(walk->next_block, Max(piece->first_block, walk->to));
            piece = seek_next_value(walk);
        } else {
            walk->piece = piece;
            walk->piece_from = Max(walk->from, walk->cursor->floor);
            return piece;
        }
    }
    tree_cursor_release(walk->cursor);
    return NULL;
}

bool walk_range_exceeds(TreeCursor *cursor, const IndexPredicate *term, int values)
{
    TermWalk walk;

    Assert(term->bounds != NIL);
    walk_begin(&walk, cursor, term, 0, InvalidBlockNumber);
    for (const IndexPiece *piece = seek_range(&walk);
         values >= 0 && !is_past_term(term, piece) && is_wanted(&walk, piece);
         piece = seek_next_value(&walk))
        values--;
    tree_cursor_release(cursor);
    return values < 0;
}
