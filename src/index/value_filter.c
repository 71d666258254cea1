#include "index/value_filter.h"

#include "index/piece.h"
#include "index/tree_add.h"

/* A value sets a few bits of one line. In the filter's set, a line is a block and a bit a slot. */
#define FILTER_LINES 2048
#define LINE_BITS 256
#define BITS_PER_VALUE 4

StaticAssertDecl(LINE_BITS <= MaxHeapTuplesPerPage || BLCKSZ < 8192, "a line's bits are slots");

/* SplitMix64's last step. It is part of the format. */
static inline uint64 hash_value(int64 value)
{
    uint64 hash = (uint64)value;

    hash = (hash ^ hash >> 30) * UINT64CONST(0xBF58476D1CE4E5B9);
    hash = (hash ^ hash >> 27) * UINT64CONST(0x94D049BB133111EB);
    return hash ^ hash >> 31;
}

static inline BlockNumber hash_line(uint64 hash)
{
    return (hash >> 32) % FILTER_LINES;
}

static inline unsigned hash_slot(uint64 hash, int bit)
{
    return (hash >> 8 * bit) % Min(LINE_BITS, MaxHeapTuplesPerPage);
}

static inline uint32 segment_of(ColumnForm form, BlockNumber block)
{
    return block >> form.filter_shift;
}

static void start_key(IndexState *state, int column, uint32 segment, PieceBuffer *key)
{
    piece_start(state, &key->piece, index_part(state, column, PART_FILTER), UInt32GetDatum(segment),
                false);
}

/* Writes the lines' bits, and clears them. */
static void write_lines(TreeWriter *writer, const IndexPiece *key, BlockRows *lines, RowId *bits)
{
    int count = 0;

    for (BlockNumber line = 0; line < FILTER_LINES; line++) {
        for (int i = 0; i < ROWSET_BLOCK_WORDS; i++) {
            for (uint64 *word = &lines[line].words[i]; *word != 0; *word &= *word - 1)
                bits[count++] = row_id(line, 64 * i + pg_rightmost_one_pos64(*word));
        }
        if (line == FILTER_LINES - 1 || count + LINE_BITS > PIECE_MAX_ROWS) {
            tree_add_rows(writer, key, (PieceRows){bits, NULL, count});
            count = 0;
        }
    }
}

void value_filter_add(TreeWriter *writer, int column, ColumnForm form, const RowId *rows,
                      const int64 *values, int count)
{
    BlockRows *lines = rowset_allocate(CurrentMemoryContext, FILTER_LINES);
    RowId *bits = palloc(sizeof(RowId[PIECE_MAX_ROWS]));
    PieceBuffer key;

    for (int i = 0; i < count;) {
        uint32 segment = segment_of(form, row_block(rows[i]));

        for (; i < count && segment_of(form, row_block(rows[i])) == segment; i++) {
            uint64 hash = hash_value(values[i]);

            for (int bit = 0; bit < BITS_PER_VALUE; bit++)
                block_rows_add(&lines[hash_line(hash)], hash_slot(hash, bit));
        }
        start_key(writer->state, column, segment, &key);
        write_lines(writer, &key.piece, lines, bits);
    }
    pfree(bits);
    pfree(lines);
}

static bool line_has(const BlockRows *line, uint64 hash)
{
    bool all = true;

    for (int bit = 0; bit < BITS_PER_VALUE; bit++)
        all &= block_rows_has(line, hash_slot(hash, bit));
    return all;
}

static bool may_have(TreeCursor *cursor, const IndexPiece *key, int64 value)
{
    uint64 hash = hash_value(value);
    TreePosition position = piece_position(cursor->state, key, hash_line(hash));
    BlockRows line[2] = {0}; /* the second is for the slots that a damaged piece may name */

    tree_cursor_release(cursor);

    const IndexPiece *piece = tree_seek(cursor, &position);

    if (piece && piece_same_value(piece, key))
        piece_add_to_set(piece, position.block, position.block + 1, line);
    return line_has(line, hash);
}

/* Whether there is a filter from this one on. If so, makes `key` the first of them. */
static bool find_filter(TreeCursor *cursor, IndexPiece *key)
{
    TreePosition position = piece_position(cursor->state, key, 0);

    tree_cursor_release(cursor);

    const IndexPiece *piece = tree_seek(cursor, &position);

    if (piece == NULL || piece->column != key->column)
        return false;
    piece_copy_key(key, piece);
    return true;
}

/* A run of segments is checked for its end only this often, since that costs as much as a test. */
#define SEGMENTS_PER_FIND 16

BlockNumber value_filter_next(IndexState *state, int column, ColumnForm form, const int64 *values,
                              int count, BlockNumber from, BlockNumber *end)
{
    TreeCursor cursor = {.state = state, .block = InvalidBlockNumber};
    uint32 first = segment_of(form, from);
    PieceBuffer key;

    *end = InvalidBlockNumber;
    for (uint32 segment = first, tested = 1;; segment++, tested++) {
        start_key(state, column, segment, &key);
        if (tested % SEGMENTS_PER_FIND == 0) {
            if (!find_filter(&cursor, &key.piece))
                return InvalidBlockNumber;
            segment = DatumGetUInt32(piece_value(state, &key.piece));
        }
        for (int i = 0; i < count; i++) {
            if (!may_have(&cursor, &key.piece, values[i]))
                continue;
            *end = Min(((uint64)segment + 1) << form.filter_shift, InvalidBlockNumber);
            return Max(from, segment << form.filter_shift);
        }
    }
}

bool value_filter_has_all(IndexState *state, int column, ColumnForm form, PieceRows rows)
{
    BlockRows *lines = rowset_allocate(CurrentMemoryContext, FILTER_LINES);
    TreeCursor cursor = {.state = state};
    bool all = true;
    PieceBuffer key;

    for (int i = 0; i < rows.count;) {
        uint32 segment = segment_of(form, row_block(rows.rows[i]));

        start_key(state, column, segment, &key);
        tree_cursor_release(&cursor);
        memset(lines, 0, FILTER_LINES * sizeof(BlockRows));

        TreePosition start = piece_position(state, &key.piece, 0);

        for (const IndexPiece *piece = tree_seek(&cursor, &start);
             piece && piece_same_value(piece, &key.piece); piece = tree_next(&cursor))
            piece_add_to_set(piece, 0, FILTER_LINES, lines);
        for (; i < rows.count && segment_of(form, row_block(rows.rows[i])) == segment; i++)
            all &=
                line_has(&lines[hash_line(hash_value(rows.values[i]))], hash_value(rows.values[i]));
    }
    pfree(lines);
    return all;
}
