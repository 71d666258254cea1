#include "bsi/block.h"

#include "base/cpu.h"

/* Words in a fixed group, which the compiler turns into vector code. */
#define LANES 4

/* A mask with so few words in use is served word by word, which reads less of each plane. */
#define FEW_WORDS 6

/* matrix[i][w] is value 64 * w + i before it is transposed, and word w of plane i afterwards. */
typedef uint64 Matrix[64][BSI_BLOCK_WORDS];

/* Swaps the masked bits of `high` with those `shift` higher in `low`. */
static pg_attribute_always_inline void swap_bits(uint64 *restrict low, uint64 *restrict high,
                                                 int shift, uint64 mask)
{
    for (int i = 0; i < LANES; i++) {
        uint64 differing = (low[i] >> shift ^ high[i]) & mask;

        high[i] ^= differing;
        low[i] ^= differing << shift;
    }
}

/* A narrow block has two values in each word of half the matrix, which is the largest swap made. */
static inline bool is_narrow(const BsiBlock *block)
{
    return block->width <= 32 && block->count == BSI_BLOCK_VALUES;
}

/*
 * Transposes the 64 x 64 bits of each column, by swapping ever smaller squares or, to decode, ever
 * larger ones. In those orders the planes past the block's width are zero, and can be left out.
 */
CPU_CLONED(void, transpose, (Matrix matrix, const BsiBlock *block, bool decode),
           (matrix, block, decode))
{
    int steps = is_narrow(block) ? 5 : 6;
    int words = block->words;

    for (int step = 0; step < steps; step++) {
        int side = decode ? 1 << step : 1 << (steps - 1 - step);
        uint64 mask = PG_UINT64_MAX / ((UINT64CONST(1) << side) + 1);

        for (int first = 0; first < block->width; first += 2 * side)
            for (int row = first; row < first + side; row++)
                for (int w = 0; w < words; w += LANES)
                    swap_bits(&matrix[row][w], &matrix[row + side][w], side, mask);
    }
}

static inline void clear_columns(Matrix matrix, int first, int words)
{
    for (int w = first; w < words; w += LANES)
        for (int row = 0; row < 64; row++)
            memset(&matrix[row][w], 0, LANES * sizeof(uint64));
}

typedef int64 ValueLanes __attribute__((vector_size(LANES * sizeof(int64)), aligned(8), may_alias));

/* Finds the bounds. Two pairs of vectors take turns, so that neither waits for its last step. */
CPU_CLONED(BsiBlock, shape_of, (const int64 *values, int count), (values, count))
{
    int64 least = values[0];
    int64 greatest = values[0];
    ValueLanes first = {least, least, least, least};
    ValueLanes lows[2] = {first, first};
    ValueLanes highs[2] = {first, first};
    int at = 0;

    for (; at + 2 * LANES <= count; at += 2 * LANES)
#pragma GCC unroll 2
        for (int i = 0; i < 2; i++) {
            ValueLanes next = ((const ValueLanes *)(values + at))[i];

            lows[i] ^= (lows[i] ^ next) & (next < lows[i]);
            highs[i] ^= (highs[i] ^ next) & (next > highs[i]);
        }
    for (int i = 0; i < LANES; i++) {
        least = Min(least, Min(lows[0][i], lows[1][i]));
        greatest = Max(greatest, Max(highs[0][i], highs[1][i]));
    }
    for (; at < count; at++) {
        least = Min(least, values[at]);
        greatest = Max(greatest, values[at]);
    }
    return bsi_block_shape(least, greatest, count);
}

BsiBlock bsi_block_encode(const int64 *values, int count, uint64 *planes)
{
    uint64(*matrix)[BSI_BLOCK_WORDS] = (uint64(*)[BSI_BLOCK_WORDS])planes;
    BsiBlock block = shape_of(values, count);
    uint64 least = block.least;

    Assert(count <= BSI_BLOCK_VALUES);
    if (is_narrow(&block))
        for (Size w = 0; w < BSI_BLOCK_WORDS; w++, values += 64)
#pragma GCC unroll 8
            for (int row = 0; row < 32; row++)
                matrix[row][w] = (values[row] - least) | (values[row + 32] - least) << 32;
    else {
        clear_columns(matrix, count / 64 / LANES * LANES, block.words);
        for (Size i = 0; i < (Size)count; i++)
            matrix[i % 64][i / 64] = values[i] - least;
    }
    transpose(matrix, &block, false);
    for (Size i = 1; block.words < BSI_BLOCK_WORDS && i < (Size)block.width; i++)
        memmove(planes + i * block.words, matrix[i], block.words * sizeof(uint64));
    block.planes = planes;
    return block;
}

static inline const BitsetWord *plane_of(const BsiBlock *block, int bit)
{
    return block->planes + (Size)bit * block->words;
}

void bsi_block_decode(const BsiBlock *block, int64 *values)
{
    Matrix matrix;
    uint64 least = block->least;

    if (is_narrow(block))
        memset(matrix[block->width], 0, (32 - block->width) * sizeof(matrix[0]));
    else
        clear_columns(matrix, 0, block->words);
    for (int bit = 0; bit < block->width; bit++)
        memmove(matrix[bit], plane_of(block, bit), block->words * sizeof(uint64));
    transpose(matrix, block, true);
    if (is_narrow(block))
        for (Size w = 0; w < BSI_BLOCK_WORDS; w++, values += 64)
#pragma GCC unroll 8
            for (int row = 0; row < 32; row++) {
                values[row] = (int64)(least + (uint32)matrix[row][w]);
                values[row + 32] = (int64)(least + (matrix[row][w] >> 32));
            }
    else
        for (Size i = 0, count = block->count; i < count; i++)
            values[i] = (int64)(least + matrix[i % 64][i / 64]);
}

int64 bsi_block_value(const BsiBlock *block, int position)
{
    uint64 distance = 0;

    Assert(position >= 0 && position < block->count);
    for (int bit = 0; bit < block->width; bit++)
        distance |= (uint64)chunk_words_test(plane_of(block, bit), position) << bit;
    return (int64)(block->least + distance);
}

static inline int words_in_use(const BsiBlock *block, const uint64 *mask)
{
    int count = 0;

    for (int w = 0; w < block->words; w++)
        count += mask[w] != 0;
    return count;
}

/* These two work on words first to first + words - 1, and are compiled for each constant count. */

static pg_attribute_always_inline int128 sum_words(const BsiBlock *block, const uint64 *mask,
                                                   int first, int words)
{
    int128 sum = 0;
    int64 count = 0;

    for (int bit = 0; bit < block->width; bit++) {
        const BitsetWord *plane = plane_of(block, bit) + first;
        int64 ones = 0;

#pragma GCC unroll 8
        for (int w = 0; w < words; w++)
            ones += __builtin_popcountll(plane[w] & mask[first + w]);
        sum += (int128)((uint128)(uint64)ones * (UINT64CONST(1) << bit));
    }
    for (int w = 0; w < words; w++)
        count += __builtin_popcountll(mask[first + w]);
    return sum + (int128)block->least * count;
}

/*
 * Keeps the distances >= bound or, if `flip` is all ones, <= ~bound. It goes from the top plane
 * down, and stops once no value is still level with the bound.
 */
static pg_attribute_always_inline void keep_words(const BsiBlock *block, uint64 bound, uint64 flip,
                                                  uint64 *restrict mask, int first, int words)
{
    uint64 level[BSI_BLOCK_WORDS];
    uint64 any = 1;

    memcpy(level, mask + first, words * sizeof(uint64));
    for (int bit = block->width - 1; bit >= 0 && any != 0; bit--) {
        const BitsetWord *restrict plane = plane_of(block, bit) + first;
        uint64 needed = -(bound >> bit & 1);

        any = 0;
        for (int w = 0; w < words; w++) {
            uint64 parted = level[w] & (plane[w] ^ flip ^ needed);

            mask[first + w] &= ~(parted & needed);
            any |= level[w] ^= parted;
        }
    }
}

CPU_CLONED(int128, sum_masked, (const BsiBlock *block, const uint64 *mask), (block, mask))
{
    int128 sum = 0;

    if (block->words == BSI_BLOCK_WORDS && words_in_use(block, mask) > FEW_WORDS)
        return sum_words(block, mask, 0, BSI_BLOCK_WORDS);
    for (int w = 0; w < block->words; w++)
        if (mask[w] != 0)
            sum += sum_words(block, mask, w, 1);
    return sum;
}

int128 bsi_block_sum(const BsiBlock *block, const uint64 *mask)
{
    return sum_masked(block, mask);
}

CPU_CLONED(void, keep_masked,
           (const BsiBlock *block, uint64 bound, uint64 flip, uint64 *restrict mask),
           (block, bound, flip, mask))
{
    if (block->words == BSI_BLOCK_WORDS && words_in_use(block, mask) > FEW_WORDS)
        keep_words(block, bound, flip, mask, 0, BSI_BLOCK_WORDS);
    else
        for (int w = 0; w < block->words; w++)
            if (mask[w] != 0)
                keep_words(block, bound, flip, mask, w, 1);
}

void bsi_block_keep_between(const BsiBlock *block, int64 lo, int64 hi, uint64 *mask)
{
    Assert(lo <= block->greatest && hi >= block->least);
    if (lo > block->least)
        keep_masked(block, (uint64)lo - block->least, 0, mask);
    if (hi < block->greatest)
        keep_masked(block, ~((uint64)hi - block->least), PG_UINT64_MAX, mask);
}

int64 bsi_block_extreme(const BsiBlock *block, bool greatest, uint64 *mask)
{
    uint64 flip = greatest ? 0 : PG_UINT64_MAX;
    uint64 distance = 0;

    Assert(words_in_use(block, mask) > 0);
    for (int bit = block->width - 1; bit >= 0; bit--) {
        const BitsetWord *plane = plane_of(block, bit);
        uint64 any = 0;

        for (int w = 0; w < block->words; w++)
            any |= mask[w] & (plane[w] ^ flip);
        for (int w = 0; any != 0 && w < block->words; w++)
            mask[w] &= plane[w] ^ flip;
        distance = 2 * distance + ((any != 0) == greatest);
    }
    return (int64)(block->least + distance);
}

bool bsi_block_is_canonical(const BsiBlock *block)
{
    uint64 last = PG_UINT64_MAX >> (-block->count & 63);
    uint64 masks[2][BSI_BLOCK_WORDS];

    for (int bit = 0; bit < block->width; bit++)
        if (plane_of(block, bit)[block->words - 1] & ~last)
            return false;
    memset(masks, 0xFF, sizeof(masks));
    masks[0][block->words - 1] = masks[1][block->words - 1] = last;
    return bsi_block_extreme(block, false, masks[0]) == block->least &&
           bsi_block_extreme(block, true, masks[1]) == block->greatest;
}
