#include "base/radix_sort.h"

#include "port/pg_bitutils.h"

#define INSERTION_SORT_MAX 40
#define MAX_DIGIT_BITS 11

/* Up to this many values and their copy fit the CPU's second-level cache. */
#define CACHED_VALUES 24000

/* Long loops look for a cancel once in this many values. */
#define CANCEL_INTERVAL ((Size)1 << 20)

#define FOR_EACH_VALUE(i, count)                                                                   \
    for (Size start = 0; start < (count); start += CANCEL_INTERVAL, check_for_interrupts())        \
        for (Size i = start, end = Min(start + CANCEL_INTERVAL, (count)); (i) < end; (i)++)

static inline void check_for_interrupts(void)
{
    CHECK_FOR_INTERRUPTS();
}

bool radix_is_sorted(const int64 *values, Size count)
{
    if (count > 0)
        FOR_EACH_VALUE (i, count - 1)
            if (values[i] > values[i + 1])
                return false;
    return true;
}

/* For few values, or nearly sorted ones. `from` may be `to`. */
static void insertion_sort(const int64 *from, int64 *to, Size count)
{
    if (count == 0)
        return;

    int64 greatest = to[0] = from[0];

    for (Size i = 1; i < count; i++) {
        /* The first step back is the usual one, and is taken without a branch. */
        int64 value = Min(from[i], greatest);
        Size at = i - 1;

        to[i] = greatest = Max(from[i], greatest);
        for (; at > 0 && unlikely(to[at - 1] > value); at--)
            to[at] = to[at - 1];
        to[at] = value;
    }
}

/*
 * Distributes values by `bits` bits of their distance from `least`, keeping their order otherwise.
 * Leaves the end of each digit's values in `ends`, and returns the most that one digit has.
 */
static uint32 distribute(const int64 *restrict from, int64 *restrict to, Size count, uint64 least,
                         int shift, int bits, uint32 *restrict ends)
{
    uint64 mask = ((uint64)1 << bits) - 1;
    uint32 most = 0;

    Assert(bits <= MAX_DIGIT_BITS && count <= PG_UINT32_MAX);
    memset(ends, 0, (mask + 1) * sizeof(uint32));
    FOR_EACH_VALUE (i, count)
        ends[(from[i] - least) >> shift & mask]++;
    for (uint32 digit = 0, total = 0; digit <= mask; digit++) {
        uint32 size = ends[digit];

        ends[digit] = total;
        total += size;
        most = Max(most, size);
    }
    FOR_EACH_VALUE (i, count)
        to[ends[(from[i] - least) >> shift & mask]++] = from[i];
    return most;
}

/* Sorts, and returns whichever of the two arrays holds the result. */
static int64 *sort_into_either(int64 *values, int64 *spare, Size count)
{
    uint32 ends[1 << MAX_DIGIT_BITS];
    int64 least = PG_INT64_MAX;
    int64 greatest = PG_INT64_MIN;

    if (count <= INSERTION_SORT_MAX) {
        insertion_sort(values, values, count);
        return values;
    }
    FOR_EACH_VALUE (i, count) {
        least = Min(least, values[i]);
        greatest = Max(greatest, values[i]);
    }
    if (least == greatest)
        return values;

    int width = pg_leftmost_one_pos64((uint64)greatest - least) + 1;
    int most_bits = Min(pg_leftmost_one_pos64(count) + 1, MAX_DIGIT_BITS);
    int passes = (width + most_bits - 1) / most_bits;

    if (passes == 1 || (count <= CACHED_VALUES && passes <= 3)) {
        int bits = (width + passes - 1) / passes;

        for (int shift = 0; shift < width; shift += bits) {
            int64 *sorted = spare;

            distribute(values, sorted, count, least, shift, bits, ends);
            spare = values;
            values = sorted;
        }
        return values;
    }

    /* Split by the top bits, into parts that fit the cache or are so small as to be nearly done. */
    int bits = count <= CACHED_VALUES ? most_bits
                                      : Min(pg_leftmost_one_pos64(count / 1024), MAX_DIGIT_BITS);

    if (distribute(values, spare, count, least, width - bits, bits, ends) <= INSERTION_SORT_MAX) {
        insertion_sort(spare, values, count);
        return values;
    }
    for (uint32 digit = 0, start = 0; digit < 1U << bits; start = ends[digit++]) {
        Size size = ends[digit] - start;

        if (sort_into_either(spare + start, values + start, size) != values + start)
            copy_interruptibly(values + start, spare + start, size * sizeof(int64));
    }
    return values;
}

/* Sorts in place, with `spare` as large. */
static void sort_in_place(int64 *values, int64 *spare, Size count)
{
    if (sort_into_either(values, spare, count) != values)
        copy_interruptibly(values, spare, count * sizeof(int64));
}

void radix_sort(int64 *values, Size count)
{
    if (count <= INSERTION_SORT_MAX)
        insertion_sort(values, values, count);
    else if (!radix_is_sorted(values, count)) {
        int64 *spare = palloc_extended(count * sizeof(int64), MCXT_ALLOC_HUGE);

        sort_in_place(values, spare, count);
        pfree(spare);
    }
}

/* Once split by their top bits, the hashes of a part share a sign, and so sort as signed values. */
void radix_sort_hashes(const uint64 *from, uint64 *to, Size count)
{
    uint32 ends[1 << MAX_DIGIT_BITS];
    int bits = Min(pg_leftmost_one_pos64(count / 1024 | 1) + 1, MAX_DIGIT_BITS);
    uint32 most = distribute((const int64 *)from, (int64 *)to, count, 0, 64 - bits, bits, ends);
    int64 *spare = palloc_extended(most * sizeof(int64), MCXT_ALLOC_HUGE);

    for (uint32 digit = 0, start = 0; digit < 1U << bits; start = ends[digit++])
        sort_in_place((int64 *)to + start, spare, ends[digit] - start);
    pfree(spare);
}
