/*
 * Column values: their stored form, their limits and their order.
 *
 * Values that are equal but spelt differently (1.0 and 1.00, 0 and -0) are kept apart, in the
 * order of their bytes, so that a group is never shown with the spelling of a row outside it.
 */
#ifndef PGBLOOM_INDEX_VALUE_H
#define PGBLOOM_INDEX_VALUE_H

#include "index/format.h"

#include "access/stratnum.h"
#include "utils/rel.h"

/* The strategies are the B-tree's five and these. The one support function is its first. */
#define INDEX_NOT_EQUAL_STRATEGY 6
#define INDEX_OVERLAP_STRATEGY 7  /* array && array */
#define INDEX_CONTAINS_STRATEGY 8 /* array @> array */
#define INDEX_MEMBER_STRATEGY 9   /* integer <@ bitmap */
#define INDEX_STRATEGIES 9
#define INDEX_COMPARE_PROC 1

/* A support function, ready to call. Those that compare plain integers are done inline. */
typedef struct ValueComparer {
    FmgrInfo function;
    Oid collation;
    bool integers;
    int left_shift; /* 64 less the integer's width */
    int right_shift;
} ValueComparer;

/* For a column of arrays, this describes their elements. */
typedef struct IndexColumn {
    bool is_array;
    char alignment;
    int16 length; /* as in pg_type */
    bool by_value;
    bool equal_image; /* equal values have equal bytes, as with a B-tree's equalimage */
    ValueComparer comparer;
} IndexColumn;

/* An open index. It has an entry for each number that a piece may have as its column. */
typedef struct IndexState {
    Relation index;
    int ncolumns;
    IndexColumn columns[FLEXIBLE_ARRAY_MEMBER];
} IndexState;

/* The number that the pieces of a column's part have as their column. */
static inline int index_part(const IndexState *state, int column, IndexPart part)
{
    return (int)part * state->ncolumns + 1 + column;
}

/* The two halves of such a number, which must be past that of the set of all rows. */
static inline IndexPart index_part_kind(const IndexState *state, int number)
{
    return (number - 1) / state->ncolumns;
}

static inline int index_part_column(const IndexState *state, int number)
{
    return (number - 1) % state->ncolumns;
}

static inline bool index_part_is(const IndexState *state, int number, IndexPart part)
{
    return number >= index_part(state, 0, part) && number < index_part(state, 0, part + 1);
}

typedef enum TreePositionSide {
    POSITION_BEFORE_VALUE = -1,
    POSITION_AT_BLOCK = 0,
    POSITION_AFTER_VALUE = 1,
} TreePositionSide;

/* A place in the tree's order. NULL comes after a column's values. */
typedef struct TreePosition {
    int column;
    bool isnull;
    Datum value;
    ValueComparer
        *comparer; /* of the column's type with the value's; NULL for the column's start */
    TreePositionSide side;
    BlockNumber block;
} TreePosition;

/* Room for any one piece. */
typedef union PieceBuffer {
    IndexPiece piece;
    char data[MAXALIGN(PIECE_MAX_SIZE)];
    uint64 alignment;
} PieceBuffer;

/* Whether a column's operator class is the one that indexes the elements of arrays. */
extern bool index_column_is_array(Relation index, int column);

/* Looks up each column's comparison. The state lives in the current memory context. */
extern IndexState *index_state_create(Relation index);
/* Prepares the function that compares these two types in a column's operator family. */
extern void value_comparer_init(ValueComparer *comparer, Relation index, int column, Oid left,
                                Oid right);

/* Detoasts one row's values into `plain`, and refuses a row that the index cannot hold. */
extern void value_prepare_row(Relation index, ItemPointer tid, const Datum *values,
                              const bool *isnull, Datum *plain);
extern void value_free_row(Relation index, const Datum *values, const Datum *plain);

/* The value with no compression and a full header: the only form that the rest accepts. */
static inline Datum value_detoast(int length, Datum value)
{
    return length == -1 ? PointerGetDatum(PG_DETOAST_DATUM(value)) : value;
}

/* The bytes of a detoasted value. */
static inline Size value_size(const IndexColumn *type, Datum value)
{
    return att_addlength_datum(0, type->length, value);
}

static inline int value_compare(ValueComparer *comparer, Datum left, Datum right)
{
    if (comparer->integers) {
        int64 a = (int64)((uint64)left << comparer->left_shift) >> comparer->left_shift;
        int64 b = (int64)((uint64)right << comparer->right_shift) >> comparer->right_shift;

        return (a > b) - (a < b);
    }
    return DatumGetInt32(FunctionCall2Coll(&comparer->function, comparer->collation, left, right));
}

/* Orders two values of a column by the operator class, then by their bytes. */
extern int value_compare_stored(IndexColumn *column, Datum left, Datum right);

/* A value that is passed by reference points into the piece. */
static inline Datum piece_value(const IndexState *state, const IndexPiece *piece)
{
    const IndexColumn *column = &state->columns[piece->column];

    return fetch_att(piece + 1, column->by_value, column->length);
}

/* The position of one block of the piece's value. */
static inline TreePosition piece_position(IndexState *state, const IndexPiece *piece,
                                          BlockNumber block)
{
    return (TreePosition){.column = piece->column,
                          .isnull = piece->value_size == 0,
                          .value = piece->value_size == 0 ? (Datum)0 : piece_value(state, piece),
                          .comparer = &state->columns[piece->column].comparer,
                          .block = block};
}

/* Below zero if this block of the piece's value comes before the position, and so on. */
extern int piece_compare(IndexState *state, const IndexPiece *piece, BlockNumber block,
                         const TreePosition *position);

/* Fills in a piece that has a column and a value, and no rows. */
extern void piece_start(const IndexState *state, IndexPiece *piece, int column, Datum value,
                        bool isnull);

/* Copies a piece without its rows. */
static inline void piece_copy_key(IndexPiece *target, const IndexPiece *source)
{
    memcpy(target, source, sizeof(IndexPiece) + source->value_size);
    target->size = sizeof(IndexPiece) + source->value_size;
    target->width = 0;
}

static inline bool piece_same_value(const IndexPiece *a, const IndexPiece *b)
{
    return a->column == b->column && a->value_size == b->value_size &&
           memcmp(a + 1, b + 1, a->value_size) == 0;
}

#endif
