#include "bitmap/ids.h"

#include "port/pg_bitutils.h"

#include "base/stored.h"
#include "bitmap/builder.h"

#define INSERTION_SORT_MAX 40
#define MAX_DIGIT_BITS 11

/* Up to this many ids and their copy fit the CPU's second-level cache. */
#define CACHED_IDS 24000

/* Long loops look for a cancel once in this many ids. */
#define STEP ((Size)1 << 20)

#define FOR_EACH_ID(i, count)                                                                      \
    for (Size start = 0; start < (count); start += STEP, check_for_interrupts())                   \
        for (Size i = start, end = Min(start + STEP, (count)); (i) < end; (i)++)

static inline void check_for_interrupts(void)
{
    CHECK_FOR_INTERRUPTS();
}

bool ids_ascend(const int64 *ids, Size count)
{
    if (count > 0)
        FOR_EACH_ID (i, count - 1)
            if (ids[i] > ids[i + 1])
                return false;
    return true;
}

static void insertion_sort(const int64 *from, int64 *to, Size count)
{
    for (Size i = 0; i < count; i++) {
        int64 id = from[i];
        Size at = i;

        for (; at > 0 && to[at - 1] > id; at--)
            to[at] = to[at - 1];
        to[at] = id;
    }
}

/*
 * Distributes ids by `bits` bits of their distance from `least`, keeping their order otherwise.
 * Leaves the end of each digit's ids in `ends`, and returns the most that one digit has.
 */
static uint32 distribute(const int64 *restrict from, int64 *restrict to, Size count, uint64 least,
                         int shift, int bits, uint32 *restrict ends)
{
    uint64 mask = ((uint64)1 << bits) - 1;
    uint32 most = 0;

    memset(ends, 0, (mask + 1) * sizeof(uint32));
    FOR_EACH_ID (i, count)
        ends[(from[i] - least) >> shift & mask]++;
    for (uint32 digit = 0, total = 0; digit <= mask; digit++) {
        uint32 size = ends[digit];

        ends[digit] = total;
        total += size;
        most = Max(most, size);
    }
    FOR_EACH_ID (i, count)
        to[ends[(from[i] - least) >> shift & mask]++] = from[i];
    return most;
}

/* Radix sort. Returns whichever of the two arrays holds the result. */
static int64 *sort_into_either(int64 *ids, int64 *spare, Size count)
{
    uint32 ends[1 << MAX_DIGIT_BITS];
    int64 least = PG_INT64_MAX;
    int64 greatest = PG_INT64_MIN;

    if (count <= INSERTION_SORT_MAX) {
        insertion_sort(ids, ids, count);
        return ids;
    }
    FOR_EACH_ID (i, count) {
        least = Min(least, ids[i]);
        greatest = Max(greatest, ids[i]);
    }
    if (least == greatest)
        return ids;

    int width = pg_leftmost_one_pos64((uint64)greatest - least) + 1;
    int most_bits = Min(pg_leftmost_one_pos64(count) + 1, MAX_DIGIT_BITS);
    int passes = (width + most_bits - 1) / most_bits;

    if (passes == 1 || (count <= CACHED_IDS && passes <= 3)) {
        int bits = (width + passes - 1) / passes;

        for (int shift = 0; shift < width; shift += bits) {
            int64 *sorted = spare;

            distribute(ids, sorted, count, least, shift, bits, ends);
            spare = ids;
            ids = sorted;
        }
        return ids;
    }

    /* Split by the top bits, into parts that fit the cache or are so small as to be nearly done. */
    int bits =
        count <= CACHED_IDS ? most_bits : Min(pg_leftmost_one_pos64(count / 1024), MAX_DIGIT_BITS);

    if (distribute(ids, spare, count, least, width - bits, bits, ends) <= INSERTION_SORT_MAX) {
        insertion_sort(spare, ids, count);
        return ids;
    }
    for (uint32 digit = 0, start = 0; digit < 1U << bits; start = ends[digit++]) {
        Size size = ends[digit] - start;

        if (sort_into_either(spare + start, ids + start, size) != ids + start)
            copy_interruptibly(ids + start, spare + start, size * sizeof(int64));
    }
    return ids;
}

void ids_sort(int64 *ids, Size count)
{
    if (count <= INSERTION_SORT_MAX)
        insertion_sort(ids, ids, count);
    else if (!ids_ascend(ids, count)) {
        int64 *spare = palloc_extended(count * sizeof(int64), MCXT_ALLOC_HUGE);

        if (sort_into_either(ids, spare, count) != ids)
            copy_interruptibly(ids, spare, count * sizeof(int64));
        pfree(spare);
    }
}

BitmapChunk ids_take_chunk(const int64 *ids, Size count, BitmapOp op, ChunkBuffer *buffer,
                           Size *used)
{
    int64 last = ids[0] | (CHUNK_SPAN - 1);
    uint16 *values = buffer->values;
    Size i = 0;

    if (count > CHUNK_MAX_ARRAY && ids[CHUNK_MAX_ARRAY] <= last) {
        memset(buffer->words, 0, CHUNK_BYTES);
        while (i < count && ids[i] <= last) {
            int64 word_last = ids[i] | 63;
            uint64 word = 0;

            for (; i < count && ids[i] <= word_last; i++) {
                uint64 bit = UINT64CONST(1) << (ids[i] & 63);

                word = op == BITMAP_OR ? word | bit : word ^ bit;
            }
            buffer->words[(uint16)word_last / 64] = word;
        }
        *used = i;
        return chunk_of_bitset(buffer->words);
    }

    int size = 0;

    for (int previous = -1; i < count && ids[i] <= last; i++) {
        uint16 low = (uint16)ids[i];

        if (likely(low != previous))
            previous = values[size++] = low;
        else if (op == BITMAP_XOR) {
            size--;
            previous = -1;
        }
    }
    *used = i;
    return chunk_of_array(values, size);
}

FlatBitmap *bitmap_from_ids(int64 *ids, Size count, BitmapOp op)
{
    BitmapBuilder builder;
    ChunkBuffer buffer;

    ids_sort(ids, count);
    bitmap_builder_start(&builder, 0);
    for (Size at = 0, used; at < count; at += used)
        bitmap_builder_add(&builder, chunk_key_of(ids[at]),
                           ids_take_chunk(ids + at, count - at, op, &buffer, &used));
    return bitmap_builder_finish(&builder);
}
