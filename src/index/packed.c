#include "index/packed.h"

#include "base/cpu.h"

#ifdef CPU_X86
#include <immintrin.h>
#endif

/* Up to this width, a code lies within the 8 bytes, or the 4, from its first. Wider ones take 64.
 */
#define WORD_CODE_BITS 57
#define LANE_CODE_BITS 25

/* To list and test one row takes as long as to test this many places with vector code. */
#define PLACES_PER_LISTED_ROW 6

/* Past this many blocks with no rows, a new piece is smaller. */
#define MAX_EMPTY_BLOCKS 24

StaticAssertDecl(sizeof(PackedPiece) + (MaxHeapTuplesPerPage + 1) * sizeof(int64) <= PIECE_MAX_SIZE,
                 "any one block fits a piece");

/* A code is a value's distance from the least, plus one. A place with no value has the code 0. */
static inline int code_bits(int64 least, int64 greatest)
{
    int bits = pg_leftmost_one_pos64((uint64)greatest - least + 1) + 1;

    return bits > WORD_CODE_BITS ? 64 : bits;
}

static inline Size packed_size(uint64 blocks, uint64 places, int bits)
{
    return offsetof(PackedPiece, ends) + blocks * sizeof(uint16) + (places * bits + 7) / 8;
}

/* Some of a piece's blocks, open for reading. */
typedef struct Codes {
    const uint8 *bytes;
    const uint16 *ends; /* of those blocks */
    uint32 blocks;
    uint32 start; /* their first place */
    uint32 end;
    uint32 bits;
    uint64 mask;
    uint64 base; /* a value less its code */
    bool full;   /* every place has a value */
} Codes;

static inline Codes codes_open(const IndexPiece *piece, BlockNumber from, BlockNumber to)
{
    const PackedPiece *packed = packed_piece(piece);
    uint32 blocks = piece->last_block - piece->first_block + 1;
    const uint16 *ends = packed->ends + (from - piece->first_block);
    int bits = code_bits(packed->least, packed->greatest);

    Assert(piece->first_block <= from && from < to && to - 1 <= piece->last_block);
    return (Codes){.bytes = (const uint8 *)(packed->ends + blocks),
                   .ends = ends,
                   .blocks = to - from,
                   .start = from == piece->first_block ? 0 : ends[-1],
                   .end = ends[to - from - 1],
                   .bits = bits,
                   .mask = PG_UINT64_MAX >> (64 - bits),
                   .base = (uint64)packed->least - 1,
                   .full = packed->rows == packed->ends[blocks - 1]};
}

static inline uint64 code_at(const Codes *codes, uint32 place)
{
    uint32 bit = place * codes->bits;
    uint64 word;

    memcpy(&word, codes->bytes + bit / 8, sizeof(word));
    return word >> bit % 8 & codes->mask;
}

/* A word's share of a block's first `count` slots. */
static inline uint64 first_slots(uint32 count, uint32 word)
{
    return count >= 64 * word + 64 ? PG_UINT64_MAX
           : count <= 64 * word    ? 0
                                   : (UINT64CONST(1) << count % 64) - 1;
}

bool packed_is_valid(const IndexPiece *piece)
{
    const PackedPiece *packed = packed_piece(piece);
    uint64 blocks = (uint64)piece->last_block - piece->first_block + 1;
    uint32 places = 0;
    bool valid = true;

    if (piece->value_size != 0 || piece->size < packed_size(blocks, 0, 0) ||
        packed->least > packed->greatest || packed->least == PG_INT64_MIN)
        return false;
    for (uint64 i = 0; i < blocks; i++) {
        valid &= packed->ends[i] - places <= MaxHeapTuplesPerPage;
        places = packed->ends[i];
    }
    return valid && places <= PACKED_MAX_PLACES &&
           piece->size == packed_size(blocks, places, code_bits(packed->least, packed->greatest));
}

int packed_fit(const RowId *rows, const int64 *values, int count)
{
    int64 least = values[0];
    int64 greatest = values[0];
    uint64 places = 0;

    for (int taken = 0, i = 0; i < count; taken = i) {
        BlockNumber block = row_block(rows[i]);

        for (; i < count && row_block(rows[i]) == block; i++) {
            least = Min(least, values[i]);
            greatest = Max(greatest, values[i]);
        }
        places += row_slot(rows[i - 1]) + 1;
        if (taken > 0 &&
            (places > PACKED_MAX_PLACES || block - row_block(rows[taken - 1]) > MAX_EMPTY_BLOCKS ||
             packed_size(block - row_block(rows[0]) + 1, places, code_bits(least, greatest)) >
                 PIECE_SIZE))
            return taken;
    }
    return count;
}

void packed_encode(IndexPiece *piece, const RowId *rows, const int64 *values, int count)
{
    PackedPiece *packed = (PackedPiece *)piece;
    int64 least = values[0];
    int64 greatest = values[0];
    uint64 words[PIECE_MAX_SIZE / sizeof(uint64) + 2] = {0};

    for (int i = 0; i < count; i++) {
        least = Min(least, values[i]);
        greatest = Max(greatest, values[i]);
    }

    BlockNumber first = row_block(rows[0]);
    uint32 blocks = row_block(rows[count - 1]) - first + 1;
    int bits = code_bits(least, greatest);
    uint32 places = 0;
    int i = 0;

    Assert(least != PG_INT64_MIN);
    for (uint32 block = 0; block < blocks; block++) {
        uint32 start = places;

        for (; i < count && row_block(rows[i]) == first + block; i++) {
            uint64 code = (uint64)values[i] - least + 1;
            uint32 bit = (start + row_slot(rows[i])) * bits;

            Assert(bit / 64 + 1 < lengthof(words));
            words[bit / 64] |= code << bit % 64;
            words[bit / 64 + 1] |= code >> 1 >> (63 - bit % 64);
            places = start + row_slot(rows[i]) + 1;
        }
        packed->ends[block] = places;
    }
    piece->first_block = first;
    piece->last_block = first + blocks - 1;
    piece->size = packed_size(blocks, places, bits);
    piece->width = PIECE_PACKED;
    packed->least = least;
    packed->greatest = greatest;
    packed->rows = count;
    Assert(piece->size <= PIECE_MAX_SIZE);
    memcpy(packed->ends + blocks, words, (places * bits + 7) / 8);
}

int packed_decode(const IndexPiece *piece, RowId *rows, int64 *values)
{
    Codes codes = codes_open(piece, piece->first_block, piece->last_block + 1);
    int count = 0;

    for (uint32 block = 0, place = 0; block < codes.blocks; block++) {
        for (RowId row = row_id(piece->first_block + block, 0); place < codes.ends[block]; row++) {
            uint64 code = code_at(&codes, place++);

            rows[count] = row;
            values[count] = (int64)(codes.base + code);
            count += code != 0;
        }
    }
    return count;
}

#ifdef CPU_X86
/* Takes apart groups of 8 codes, which start on a byte, into 32-bit lanes. */
typedef struct Unpacker {
    __m256i shuffle;
    __m256i shifts;
    __m256i mask;
} Unpacker;

CPU_TARGET_AVX2 static inline Unpacker unpacker_for(const Codes *codes)
{
    int bits = (int)codes->bits;
    /* Each half of the register is loaded from the byte in which its first code starts. */
    __m256i starts = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), _mm256_set1_epi32(bits)),
        _mm256_set_m128i(_mm_set1_epi32(4 * bits % 8), _mm_setzero_si128()));
    __m256i bytes = _mm256_mullo_epi32(_mm256_srli_epi32(starts, 3), _mm256_set1_epi32(0x01010101));

    return (Unpacker){_mm256_add_epi32(bytes, _mm256_set1_epi32(0x03020100)),
                      _mm256_and_si256(starts, _mm256_set1_epi32(7)),
                      _mm256_set1_epi32((int)codes->mask)};
}

CPU_TARGET_AVX2 static inline __m256i unpack(const Unpacker *unpacker, const Codes *codes,
                                             Size group)
{
    const uint8 *bytes = codes->bytes + group * codes->bits;
    __m256i both =
        _mm256_loadu2_m128i((const __m128i *)(bytes + codes->bits / 2), (const __m128i *)bytes);

    return _mm256_and_si256(
        _mm256_srlv_epi32(_mm256_shuffle_epi8(both, unpacker->shuffle), unpacker->shifts),
        unpacker->mask);
}

CPU_TARGET_AVX2 static void compare_avx2(Codes codes, uint64 low, uint64 span, uint8 *passed)
{
    Unpacker unpacker = unpacker_for(&codes);
    /* With its top bit flipped, a distance can be compared as a signed number. */
    __m256i shift = _mm256_set1_epi32((int)(0x80000000 - low));
    __m256i limit = _mm256_set1_epi32((int)(0x80000000 + span + 1));

#pragma GCC unroll 4
    for (Size group = codes.start / 8; group < (codes.end + 7) / 8; group++) {
        __m256i distances = _mm256_add_epi32(unpack(&unpacker, &codes, group), shift);

        passed[group] =
            _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(limit, distances)));
    }
}

/* As compare_avx2, by whether a code plus `offset` is the number of a bit that is set. */
CPU_TARGET_AVX2 static void look_up_avx2(Codes codes, const uint64 *bits, int offset, int last_bit,
                                         uint8 *passed)
{
    Unpacker unpacker = unpacker_for(&codes);
    __m256i offsets = _mm256_set1_epi32(offset);
    __m256i last = _mm256_set1_epi32(last_bit);

#pragma GCC unroll 2
    for (Size group = codes.start / 8; group < (codes.end + 7) / 8; group++) {
        __m256i lanes = unpack(&unpacker, &codes, group);
        __m256i bit = _mm256_add_epi32(lanes, offsets);
        __m256i nearest = _mm256_min_epu32(bit, last);
        __m256i words = _mm256_i32gather_epi32((const int *)bits, _mm256_srli_epi32(nearest, 5), 4);
        __m256i at_top = _mm256_sllv_epi32(words, _mm256_andnot_si256(bit, _mm256_set1_epi32(31)));
        __m256i within = _mm256_andnot_si256(_mm256_cmpeq_epi32(lanes, _mm256_setzero_si256()),
                                             _mm256_cmpeq_epi32(bit, nearest));

        passed[group] = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_and_si256(at_top, within)));
    }
}

/* Writes the values of whole groups from a place that starts one. Returns the place after them. */
CPU_TARGET_AVX2 static uint32 read_groups_avx2(Codes codes, uint32 place, int64 *values)
{
    Unpacker unpacker = unpacker_for(&codes);
    __m256i base = _mm256_set1_epi64x((int64)codes.base);

    for (; place + 8 <= codes.end; place += 8, values += 8) {
        __m256i lanes = unpack(&unpacker, &codes, place / 8);
        __m256i low = _mm256_cvtepu32_epi64(_mm256_castsi256_si128(lanes));
        __m256i high = _mm256_cvtepu32_epi64(_mm256_extracti128_si256(lanes, 1));

        _mm256_storeu_si256((__m256i *)values, _mm256_add_epi64(low, base));
        _mm256_storeu_si256((__m256i *)(values + 4), _mm256_add_epi64(high, base));
    }
    return place;
}
#endif

static inline bool has_vector_code(uint32 bits)
{
    return cpu_use_avx2 && bits <= LANE_CODE_BITS;
}

bool packed_compares_quickly(const IndexPiece *piece)
{
    return has_vector_code(code_bits(packed_piece(piece)->least, packed_piece(piece)->greatest));
}

/* Sets a bit for each place, and maybe its neighbours, by whether its code is in [low, low + span].
 */
static pg_attribute_always_inline void compare_codes(const Codes *codes, uint64 low, uint64 span,
                                                     uint8 *passed)
{
#ifdef CPU_X86
    if (has_vector_code(codes->bits)) {
        compare_avx2(*codes, low, span, passed);
        return;
    }
#endif
    for (uint32 group = codes->start / 8; group < (codes->end + 7) / 8; group++) {
        unsigned byte = 0;

#pragma GCC unroll 8
        for (uint32 i = 0; i < 8; i++)
            byte |= (unsigned)(code_at(codes, 8 * group + i) - low <= span) << i;
        passed[group] = byte;
    }
}

/* Adds the rows of the places that passed, and returns their number. `wanted` may be NULL. */
static pg_attribute_always_inline int add_passed(const Codes *codes, const uint64 *passed,
                                                 const BlockRows *wanted, BlockRows *set)
{
    int count = 0;

    for (uint32 block = 0, place = codes->start; block < codes->blocks;
         place = codes->ends[block++]) {
        for (uint32 i = 0, end = codes->ends[block]; place < end; i++, place += 64) {
            uint64 bits = passed[place / 64] >> place % 64 | passed[place / 64 + 1]
                                                                 << 1 << (63 - place % 64);

            bits &= PG_UINT64_MAX >> (64 - Min(end - place, 64));
            bits &= wanted ? wanted[block].words[i] : PG_UINT64_MAX;
            set[block].words[i] |= bits;
            count += __builtin_popcountll(bits);
        }
    }
    return count;
}

CPU_CLONED(void, add_between,
           (const IndexPiece *piece, BlockNumber from, BlockNumber to, int64 least, int64 greatest,
            BlockRows *set),
           (piece, from, to, least, greatest, set))
{
    Codes codes = codes_open(piece, from, to);
    uint64 passed[PACKED_MAX_PLACES / 64 + 1];

    if (codes.full && least == packed_piece(piece)->least &&
        greatest == packed_piece(piece)->greatest) {
        memset(passed, 0xFF, sizeof(passed));
    } else {
        memset(passed, 0, sizeof(passed));
        compare_codes(&codes, least - codes.base, (uint64)greatest - least, (uint8 *)passed);
    }
    add_passed(&codes, passed, NULL, set);
}

void packed_add_between(const IndexPiece *piece, BlockNumber from, BlockNumber to, int64 least,
                        int64 greatest, BlockRows *set)
{
    least = Max(least, packed_piece(piece)->least);
    greatest = Min(greatest, packed_piece(piece)->greatest);
    if (least <= greatest)
        add_between(piece, from, to, least, greatest, set);
}

#ifdef CPU_X86
CPU_TARGET_AVX2 static bool add_in_bitset_avx2(Codes codes, IntegerBits bitset,
                                               const BlockRows *wanted, BlockRows *set,
                                               PackedCounts *counts)
{
    uint32 places = codes.end - codes.start;
    uint32 rows = wanted ? 0 : places;

    for (uint32 block = 0; wanted && block < codes.blocks; block++)
        rows += block_rows_count(&wanted[block]);
    if (rows * PLACES_PER_LISTED_ROW < places)
        return false;

    uint64 passed[PACKED_MAX_PLACES / 64 + 1] = {0};

    look_up_avx2(codes, bitset.words, (int)(codes.base - bitset.least),
                 (int)(bitset.greatest - bitset.least), (uint8 *)passed);
    *counts = (PackedCounts){(int)rows, add_passed(&codes, passed, wanted, set)};
    return true;
}
#endif

bool packed_add_in_bitset(const IndexPiece *piece, BlockNumber from, BlockNumber to,
                          IntegerBits bitset, const BlockRows *wanted, BlockRows *set,
                          PackedCounts *counts)
{
#ifdef CPU_X86
    const PackedPiece *packed = packed_piece(piece);

    /* The bounds overlap and the spans are small, so each bit's number fits a lane. */
    if (packed_compares_quickly(piece) && packed->least <= bitset.greatest &&
        bitset.least <= packed->greatest &&
        (uint64)bitset.greatest - bitset.least < PG_INT32_MAX / 2)
        return add_in_bitset_avx2(codes_open(piece, from, to), bitset, wanted, set, counts);
#endif
    return false;
}

static pg_attribute_always_inline void read_every_place(const Codes *codes, int64 *restrict values)
{
    uint32 place = codes->start;

    for (; place < codes->end && place % 8 != 0; place++)
        values[place - codes->start] = (int64)(codes->base + code_at(codes, place));
#ifdef CPU_X86
    if (has_vector_code(codes->bits))
        place = read_groups_avx2(*codes, place, values + (place - codes->start));
#endif
    for (; place < codes->end; place++)
        values[place - codes->start] = (int64)(codes->base + code_at(codes, place));
}

CPU_CLONED(int, list_values,
           (Codes codes, const BlockRows *wanted, uint32 *restrict bits, int64 *restrict values),
           (codes, wanted, bits, values))
{
    bool takes_all = wanted == NULL && codes.full;
    int count = 0;

    if (takes_all)
        read_every_place(&codes, values);
    for (uint32 block = 0, start = codes.start; block < codes.blocks; start = codes.ends[block++]) {
        uint32 places = codes.ends[block] - start;

        if (takes_all) {
            /* Whole vectors, which may run past the block's places. */
            for (Size slot = 0; slot < places; slot += 8)
                for (Size i = 0; i < 8; i++)
                    bits[count + slot + i] = (Size)block * ROWSET_BLOCK_WORDS * 64 + slot + i;
            count += (int)places;
            continue;
        }
        for (uint32 i = 0; 64 * i < places; i++) {
            uint64 word =
                first_slots(places, i) & (wanted ? wanted[block].words[i] : PG_UINT64_MAX);

            for (; word != 0; word &= word - 1) {
                uint32 slot = 64 * i + __builtin_ctzll(word);
                uint64 code = code_at(&codes, start + slot);

                bits[count] = block * ROWSET_BLOCK_WORDS * 64 + slot;
                values[count] = (int64)(codes.base + code);
                count += code != 0;
            }
        }
    }
    return count;
}

int packed_list(const IndexPiece *piece, BlockNumber from, BlockNumber to, const BlockRows *wanted,
                uint32 *bits, int64 *values)
{
    return list_values(codes_open(piece, from, to), wanted, bits, values);
}

/* How many of the set's rows lie past their block's places, and how many there are in all. */
typedef struct RowCounts {
    uint32 beyond;
    uint32 all;
} RowCounts;

static pg_attribute_always_inline RowCounts count_rows(const Codes *codes, const BlockRows *set)
{
    RowCounts counts = {0};

    for (uint32 block = 0, start = codes->start; block < codes->blocks;
         start = codes->ends[block++]) {
        uint32 places = codes->ends[block] - start;
        const uint64 *words = set[block].words;
        int all = block_rows_count(&set[block]);

        counts.all += all;
        counts.beyond +=
            all - __builtin_popcountll(words[places / 64] & ((UINT64CONST(1) << places % 64) - 1));
        for (uint32 i = 0; i < places / 64; i++)
            counts.beyond -= __builtin_popcountll(words[i]);
    }
    return counts;
}

CPU_CLONED(int, read_values,
           (Codes codes, const BlockRows *set, int64 *restrict values, bool *absent,
            bool *any_absent),
           (codes, set, values, absent, any_absent))
{
    RowCounts counts = count_rows(&codes, set);
    int64 *value = values;

    if (counts.beyond == 0 && counts.all == codes.end - codes.start) {
        read_every_place(&codes, values);
    } else {
        for (uint32 block = 0, start = codes.start; block < codes.blocks;
             start = codes.ends[block++]) {
            uint32 places = codes.ends[block] - start;

            for (uint32 i = 0; 64 * i < places; i++) {
                uint64 word = set[block].words[i];

                if (unlikely(counts.beyond > 0))
                    word &= first_slots(places, i);
                for (; word != 0; word &= word - 1)
                    *value++ = (int64)(codes.base +
                                       code_at(&codes, start + 64 * i + __builtin_ctzll(word)));
            }
            if (unlikely(counts.beyond > 0)) {
                for (int i = block_rows_rank(&set[block], places);
                     i < block_rows_count(&set[block]); i++)
                    *value++ = (int64)codes.base;
            }
        }
    }
    if (!codes.full || counts.beyond > 0) {
        bool any = false;

        for (uint32 i = 0; i < counts.all; i++)
            any |= absent[i] = values[i] == (int64)codes.base;
        *any_absent |= any;
    }
    return (int)counts.all;
}

int packed_read(const IndexPiece *piece, BlockNumber from, BlockNumber to, const BlockRows *set,
                int64 *values, bool *absent, bool *any_absent)
{
    return read_values(codes_open(piece, from, to), set, values, absent, any_absent);
}
