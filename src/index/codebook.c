/* An entry is a piece with the value, and with one row, whose block is the number. */
#include "index/codebook.h"

#include "index/tree_add.h"

static void note_entry(Codebook *codebook, const IndexColumn *type, Datum value, uint32 number)
{
    codebook->numbers[dictionary_code(&codebook->values, value)] = number;
    codebook->taken[number] = true;
    codebook->end = Max(codebook->end, number + 1);
    codebook->bytes += value_size(type, value);
}

Codebook *codebook_load(IndexState *state, int column)
{
    Codebook *codebook = palloc0(sizeof(Codebook));
    TreeCursor *cursor = tree_cursor_create(state);
    TreePosition start = {.column = index_part(state, column, PART_CODEBOOK)};

    dictionary_init(&codebook->values, &state->columns[column], CurrentMemoryContext);
    codebook->end = codebook->next_free = 1;
    for (const IndexPiece *piece = tree_seek(cursor, &start);
         piece && piece->column == start.column; piece = tree_next(cursor)) {
        if (piece->value_size == 0 || piece->first_block == 0 ||
            piece->first_block >= CODEBOOK_MAX_NUMBERS)
            page_corrupt(state->index, "A value's number is damaged.");
        /* Beside VACUUM and a merge, a number may be met twice. No row that matters has it then. */
        if (!codebook->taken[piece->first_block])
            note_entry(codebook, &state->columns[column], piece_value(state, piece),
                       piece->first_block);
    }
    pfree(cursor);
    return codebook;
}

int codebook_number(Codebook *codebook, TreeWriter *writer, int column, Datum value)
{
    const IndexState *state = writer->state;
    int64 code = dictionary_find(&codebook->values, value);

    if (code >= 0)
        return codebook->numbers[code];
    while (codebook->next_free < CODEBOOK_MAX_NUMBERS && codebook->taken[codebook->next_free])
        codebook->next_free++;
    if (codebook->next_free == CODEBOOK_MAX_NUMBERS || codebook->bytes >= CODEBOOK_MAX_BYTES)
        return -1;

    RowId number = row_id(codebook->next_free, 0);
    PieceBuffer key;

    piece_start(state, &key.piece, index_part(state, column, PART_CODEBOOK), value, false);
    tree_add_rows(writer, &key.piece, (PieceRows){&number, NULL, 1});
    note_entry(codebook, &state->columns[column], value, codebook->next_free);
    return (int)codebook->next_free;
}

Datum *codebook_values(const Codebook *codebook)
{
    Datum *values = palloc0(codebook->end * sizeof(Datum));

    for (uint32 number = 1; number < codebook->end; number++)
        values[number] = codebook->values.values[0];
    for (uint32 code = 0; code < codebook->values.count; code++)
        values[codebook->numbers[code]] = codebook->values.values[code];
    return values;
}

bool codebook_entry_is_unused(IndexState *state, const IndexPiece *entry)
{
    TreeCursor cursor = {.state = state, .block = InvalidBlockNumber};
    PieceBuffer key;

    piece_copy_key(&key.piece, entry);
    key.piece.column = index_part_column(state, entry->column);

    TreePosition position = piece_position(state, &key.piece, 0);
    const IndexPiece *piece = tree_seek(&cursor, &position);

    return piece == NULL || !piece_same_value(piece, &key.piece);
}
