#include "index/piece.h"

#include "base/cpu.h"

/*
 * A list holds the 16-bit gap from each row to the next. A zero moves on by the longest gap and
 * names no row, so that removing a row never makes a list longer.
 */
#define LONGEST_GAP PG_UINT16_MAX

/* Past this many zeros in a row, a new piece is smaller. */
#define MAX_FILLERS 16

/* A bitset is several times faster to read, so it is chosen until it is this much larger. */
#define BITSET_ALLOWANCE 1.5

/* The sizes of the two forms, as rows are added. */
typedef struct PayloadSizes {
    BlockNumber first_block;
    RowId previous;
    unsigned top_slot;
    uint64 list;
} PayloadSizes;

static inline PayloadSizes sizes_start(RowId first)
{
    return (PayloadSizes){.first_block = row_block(first),
                          .previous = row_id(row_block(first), 0) - 1};
}

static inline void sizes_add(PayloadSizes *sizes, RowId row)
{
    uint64 gap = row - sizes->previous;

    Assert((int64)gap > 0);
    sizes->list += sizeof(uint16) * (likely(gap <= LONGEST_GAP) ? 1 : (gap - 1) / LONGEST_GAP + 1);
    sizes->top_slot = Max(sizes->top_slot, row_slot(row));
    sizes->previous = row;
}

static inline int sizes_width(const PayloadSizes *sizes)
{
    return (int)(sizes->top_slot / BITS_PER_BYTE + 1);
}

static inline uint64 sizes_bitset(const PayloadSizes *sizes)
{
    return ((uint64)row_block(sizes->previous) - sizes->first_block + 1) * sizes_width(sizes);
}

static int set_fit(const IndexPiece *piece, const RowId *rows, int count)
{
    uint64 limit = piece_payload_limit(piece);
    PayloadSizes sizes = sizes_start(rows[0]);

    for (int i = 0; i < count; i++) {
        bool far = rows[i] - sizes.previous > (uint64)MAX_FILLERS * LONGEST_GAP;

        sizes_add(&sizes, rows[i]);
        if (far || (sizes.list > limit && sizes_bitset(&sizes) > limit))
            return row_ids_before(rows, i, row_block(rows[i]));
    }
    return count;
}

static void set_encode(IndexPiece *piece, const RowId *rows, int count, int limit)
{
    PayloadSizes sizes = sizes_start(rows[0]);
    RowId previous = sizes.previous;
    uint8 *payload = (uint8 *)piece + piece_payload_start(piece);

    Assert(count > 0 && count <= PIECE_MAX_ROWS);
    for (int i = 0; i < count; i++)
        sizes_add(&sizes, rows[i]);

    uint64 bitset = sizes_bitset(&sizes);
    bool as_bitset =
        bitset <= (uint64)limit && (double)bitset <= BITSET_ALLOWANCE * (double)sizes.list;
    uint64 size = as_bitset ? bitset : sizes.list;

    if (size > (uint64)limit)
        elog(ERROR, "rows do not fit their bitmap index piece");
    piece->first_block = sizes.first_block;
    piece->last_block = row_block(rows[count - 1]);
    piece->size = piece_payload_start(piece) + size;
    piece->width = as_bitset ? sizes_width(&sizes) : 0;
    if (piece->value_size % 2 != 0)
        payload[-1] = 0;

    if (as_bitset) {
        Size width = piece->width;

        memset(payload, 0, size);
        for (int i = 0; i < count; i++) {
            unsigned slot = row_slot(rows[i]);

            payload[(row_block(rows[i]) - sizes.first_block) * width + slot / 8] |= 1 << slot % 8;
        }
        return;
    }

    uint16 *gaps = (uint16 *)payload;

    for (int i = 0; i < count; i++) {
        for (; rows[i] - previous > LONGEST_GAP; previous += LONGEST_GAP)
            *gaps++ = 0;
        *gaps++ = rows[i] - previous;
        previous = rows[i];
    }
}

/* Reads a list's rows within [from, to). */
typedef struct ListReader {
    const uint16 *gap;
    const uint16 *last_gap;
    int64 row; /* relative to `from`, as is `end` */
    int64 end;
} ListReader;

static inline ListReader list_open(const IndexPiece *piece, BlockNumber from, BlockNumber to)
{
    const uint16 *gaps = (const uint16 *)((const char *)piece + piece_payload_start(piece));
    ListReader list = {.gap = gaps,
                       .last_gap = gaps + piece_payload_size(piece) / sizeof(uint16) - 1,
                       .row = (int64)row_id(piece->first_block, 0) - (int64)row_id(from, 0) - 1,
                       .end = (int64)row_id(to - from, 0)};

    for (; list.gap <= list.last_gap; list.gap++) {
        int64 next = list.row + (*list.gap != 0 ? *list.gap : LONGEST_GAP);

        if (next >= 0)
            break;
        list.row = next;
    }
    return list;
}

static inline bool list_next(ListReader *list)
{
    while (list->gap <= list->last_gap) {
        uint16 gap = *list->gap++;

        if (likely(gap != 0)) {
            list->row += gap;
            return list->row < list->end;
        }
        list->row += LONGEST_GAP;
    }
    return false;
}

/* Reads a bitset's blocks within [from, to), a word at a time. */
typedef struct BitsetReader {
    const char *bytes; /* of `block` */
    uint32 block;      /* relative to `from`, as is `end` */
    uint32 end;
    int width;
    /* Of the bytes that belong to a block. Kept outside, so that the rest can stay in registers. */
    const uint64 *masks;
} BitsetReader;

static inline BitsetReader bitset_open(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                                       BlockRows *masks)
{
    BlockNumber first = Max(from, piece->first_block);

    memset(masks, 0, sizeof(BlockRows));
    memset(masks, 0xFF, piece->width);
    return (BitsetReader){.bytes = (const char *)piece + piece_payload_start(piece) +
                                   (Size)(first - piece->first_block) * piece->width,
                          .block = first - from,
                          .end = Max(Min(to, piece->last_block + 1), from) - from,
                          .width = piece->width,
                          .masks = masks->words};
}

static inline uint64 bitset_word(const BitsetReader *bitset, int i)
{
    uint64 word;

    memcpy(&word, bitset->bytes + i * sizeof(uint64), sizeof(word));
    return word & bitset->masks[i];
}

static inline void bitset_advance(BitsetReader *bitset)
{
    bitset->block++;
    bitset->bytes += bitset->width;
}

static int set_decode(const IndexPiece *piece, RowId *rows)
{
    int count = 0;

    Assert(piece_is_valid(piece));
    if (piece->width == 0) {
        for (ListReader list = list_open(piece, 0, InvalidBlockNumber); list_next(&list);)
            rows[count++] = list.row;
        return count;
    }

    BlockRows masks;

    for (BitsetReader bitset = bitset_open(piece, 0, InvalidBlockNumber, &masks);
         bitset.block < bitset.end; bitset_advance(&bitset)) {
        for (int i = 0; i < ROWSET_BLOCK_WORDS; i++) {
            for (uint64 word = bitset_word(&bitset, i); word != 0; word &= word - 1)
                rows[count++] = row_id(bitset.block, i * 64 + pg_rightmost_one_pos64(word));
        }
    }
    return count;
}

int piece_fit(const IndexPiece *piece, PieceRows rows)
{
    return rows.values ? packed_fit(rows.rows, rows.values, rows.count)
                       : set_fit(piece, rows.rows, rows.count);
}

void piece_encode(IndexPiece *piece, PieceRows rows, int limit)
{
    if (rows.values)
        packed_encode(piece, rows.rows, rows.values, rows.count);
    else
        set_encode(piece, rows.rows, rows.count, limit);
}

PieceRows piece_decode(const IndexPiece *piece, PieceRowsBuffer *buffer)
{
    if (piece->width == PIECE_PACKED)
        return (PieceRows){buffer->rows, buffer->values,
                           packed_decode(piece, buffer->rows, buffer->values)};
    return (PieceRows){buffer->rows, NULL, set_decode(piece, buffer->rows)};
}

CPU_CLONED(int, add_to_set,
           (const IndexPiece *piece, BlockNumber from, BlockNumber to, BlockRows *restrict set),
           (piece, from, to, set))
{
    if (piece->width == 0) {
        for (ListReader list = list_open(piece, from, to); list_next(&list);)
            block_rows_add(&set[row_block(list.row)], row_slot(list.row));
        return 0;
    }

    BlockRows masks;

    for (BitsetReader bitset = bitset_open(piece, from, to, &masks); bitset.block < bitset.end;
         bitset_advance(&bitset)) {
        uint64 *words = set[bitset.block].words;
        int i = 0;

        for (; i + ROWSET_VECTOR_WORDS <= ROWSET_BLOCK_WORDS; i += ROWSET_VECTOR_WORDS)
            *(RowsetVector *)&words[i] |= *(const RowsetVector *)&bitset.bytes[i * sizeof(uint64)] &
                                          *(const RowsetVector *)&bitset.masks[i];
        for (; i < ROWSET_BLOCK_WORDS && bitset.masks[i] != 0; i++)
            words[i] |= bitset_word(&bitset, i);
    }
    return 0;
}

void piece_add_to_set(const IndexPiece *piece, BlockNumber from, BlockNumber to, BlockRows *set)
{
    Assert(piece_is_valid(piece) && from < to);
    add_to_set(piece, from, to, set);
}

CPU_CLONED(uint32, count_in_set,
           (const IndexPiece *piece, BlockNumber from, BlockNumber to, const BlockRows *set),
           (piece, from, to, set))
{
    uint32 count = 0;

    if (piece->width == 0) {
        for (ListReader list = list_open(piece, from, to); list_next(&list);)
            count += block_rows_has(&set[row_block(list.row)], row_slot(list.row));
        return count;
    }

    BlockRows masks;

    for (BitsetReader bitset = bitset_open(piece, from, to, &masks); bitset.block < bitset.end;
         bitset_advance(&bitset)) {
#pragma GCC unroll 8
        for (int i = 0; i < ROWSET_BLOCK_WORDS; i++)
            count += __builtin_popcountll(set[bitset.block].words[i] & bitset_word(&bitset, i));
    }
    return count;
}

uint32 piece_count_in_set(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                          const BlockRows *set)
{
    Assert(piece_is_valid(piece) && from < to);
    return count_in_set(piece, from, to, set);
}

/* Rows of a list are sifted this many at a time, with no branch that depends on the set. */
#define SIFT_ROWS 256

/* Marks the row of a word's lowest bit. */
static pg_attribute_always_inline void mark_lowest(const RowMarks *marks, Size word, uint64 bits)
{
    uint64 before = ((const uint64 *)marks->set)[word] & ~bits & (bits - 1);

    marks->entries[marks->ranks[word] + __builtin_popcountll(before)] = marks->mark;
}

static pg_attribute_always_inline bool mark_list(ListReader list, RowMarks marks)
{
    const uint64 *words = (const uint64 *)marks.set;
    uint64 found[SIFT_ROWS]; /* bits of the set */
    bool any = false;

    for (bool more = true; more;) {
        int count = 0;

        for (int i = 0; i < SIFT_ROWS && (more = list_next(&list)); i++) {
            uint64 row = list.row;
            uint64 bit = row / INDEX_BLOCK_SLOTS * ROWSET_BLOCK_WORDS * 64 +
                         Min(row_slot(row), ROWSET_BLOCK_WORDS * 64 - 1);

            found[count] = bit;
            count += (int)(words[bit / 64] >> bit % 64 & 1);
        }
        for (int i = 0; i < count; i++)
            /* NOLINTNEXTLINE(clang-analyzer-core.*): the analyser lets count outrun i */
            mark_lowest(&marks, found[i] / 64, UINT64CONST(1) << found[i] % 64);
        any |= count > 0;
    }
    return any;
}

CPU_CLONED(bool, mark_rows,
           (const IndexPiece *piece, BlockNumber from, BlockNumber to, RowMarks marks),
           (piece, from, to, marks))
{
    if (piece->width == 0)
        return mark_list(list_open(piece, from, to), marks);

    int words = (piece->width + 7) / 8;
    BlockRows masks;
    uint64 any = 0;

    for (BitsetReader bitset = bitset_open(piece, from, to, &masks); bitset.block < bitset.end;
         bitset_advance(&bitset)) {
        for (int i = 0; i < words; i++) {
            uint64 bits = marks.set[bitset.block].words[i] & bitset_word(&bitset, i);

            for (any |= bits; bits != 0; bits &= bits - 1)
                mark_lowest(&marks, (Size)bitset.block * ROWSET_BLOCK_WORDS + i, bits);
        }
    }
    return any != 0;
}

bool piece_mark_rows(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                     const RowMarks *marks)
{
    Assert(piece_is_valid(piece) && from < to);
    return mark_rows(piece, from, to, *marks);
}
