#include "bloomfilter/hashlist.h"

#include "port/pg_bitutils.h"

#define ST_SORT sort_by_comparing
#define ST_ELEMENT_TYPE uint64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* A bucket is sorted within the CPU's first cache levels. */
#define BUCKET_BITS 13
#define BUCKET_HASHES ((Size)1 << BUCKET_BITS)
#define MAX_SPLIT_BITS 10
#define MAX_SPLITS 2
#define CANCEL_INTERVAL ((Size)256 * 1024)

void bloom_hashlist_resize(BloomHashList *list, Size allocated, MemoryContext context)
{
    Size bytes = allocated * sizeof(uint64);

    list->hashes = list->hashes == NULL ? MemoryContextAllocHuge(context, bytes)
                                        : repalloc_huge(list->hashes, bytes);
    list->allocated = allocated;
}

/* Counting sort on the `bits` bits that follow the top `skip`. Leaves each bin's end in `ends`. */
static void distribute(const uint64 *from, uint64 *to, Size count, int skip, int bits, uint32 *ends)
{
    Size bins = (Size)1 << bits;
    int shift = 64 - bits;

    memset(ends, 0, bins * sizeof(uint32));
    for (Size i = 0; i < count; i++)
        ends[from[i] << skip >> shift]++;
    for (uint32 bin = 0, start = 0; bin < bins; bin++) {
        uint32 size = ends[bin];

        ends[bin] = start;
        start += size;
    }
    for (Size start = 0; start < count; start += CANCEL_INTERVAL) {
        CHECK_FOR_INTERRUPTS();
        for (Size i = start, end = Min(start + CANCEL_INTERVAL, count); i < end; i++)
            to[ends[from[i] << skip >> shift]++] = from[i];
    }
}

/* Insertion sort of hashes that are nearly in order. False, with none lost, if they are not. */
static bool finish_sort(uint64 *hashes, Size count)
{
    int64 moves_left = 8 * (int64)count;
    uint64 greatest = hashes[0];

    for (Size i = 1; i < count; i++) {
        /* The first step back is the usual one, and is taken without a branch. */
        uint64 hash = Min(hashes[i], greatest);
        Size j = i - 1;

        hashes[i] = greatest = Max(hashes[i], greatest);
        for (; j > 0 && unlikely(hashes[j - 1] > hash); j--, moves_left--)
            hashes[j] = hashes[j - 1];
        hashes[j] = hash;
        if (unlikely(moves_left < 0))
            return false;
    }
    return true;
}

static pg_noinline void sort_bucket(const uint64 *from, uint64 *to, Size count, int skip)
{
    uint32 ends[2 * BUCKET_HASHES];

    distribute(from, to, count, skip, (int)Min(pg_ceil_log2_64(count), BUCKET_BITS) + 1, ends);
    if (!finish_sort(to, count))
        sort_by_comparing(to, count);
}

/*
 * Sorts hashes that share their top `skip` bits into `to`, and may scramble `from` if `skip` is not
 * 0. Hashes are uniform, so their top bits place them almost exactly. Those that are not (many
 * repeats, or bytes made by hand) get a comparison sort.
 */
static void sort_uniform(uint64 *from, uint64 *to, Size count, int skip, int splits)
{
    if (count > BUCKET_HASHES && splits > 0) {
        int bits = Min((int)pg_ceil_log2_64(count) - BUCKET_BITS + 1, MAX_SPLIT_BITS);
        uint32 ends[1 << MAX_SPLIT_BITS];
        Size largest = 0;

        distribute(from, to, count, skip, bits, ends);
        for (Size bin = 0, start = 0; bin < (Size)1 << bits; start = ends[bin++])
            largest = Max(largest, ends[bin] - start);

        uint64 *spare =
            skip > 0 ? from : palloc_extended(largest * sizeof(uint64), MCXT_ALLOC_HUGE);

        for (Size bin = 0, start = 0; bin < (Size)1 << bits; start = ends[bin++]) {
            memcpy(spare, to + start, (ends[bin] - start) * sizeof(uint64));
            sort_uniform(spare, to + start, ends[bin] - start, skip + bits, splits - 1);
        }
        if (spare != from)
            pfree(spare);
    } else if (count > 0)
        sort_bucket(from, to, count, skip);
}

static Size drop_repeats(uint64 *hashes, Size count)
{
    Size kept = 1;

    for (Size i = 1; i < count; i++) {
        uint64 hash = hashes[i];
        bool is_new = hash != hashes[i - 1];

        hashes[kept] = hash;
        kept += is_new;
    }
    return kept;
}

/* How many of the sorted hashes are below this one. */
static inline Size count_below(const uint64 *hashes, Size count, uint64 hash)
{
    Size base = 0;

    for (; count > 1; count -= count / 2)
        base += hashes[base + count / 2 - 1] < hash ? count / 2 : 0;
    return base + (count == 1 && hashes[base] < hash);
}

/* Merges from the back, so that the run needs no copy. Returns its new length. */
static Size merge_into(uint64 *run, Size count, const uint64 *extra, Size extra_count)
{
    Size total = count + extra_count;
    Size out = total;

    if (extra_count < count / 32)
        for (; extra_count > 0; extra_count--) {
            uint64 hash = extra[extra_count - 1];
            Size below = count_below(run, count, hash);
            bool is_new = below == count || run[below] != hash;

            out -= count - below;
            memmove(run + out, run + below, (count - below) * sizeof(uint64));
            count = below;
            if (is_new)
                run[--out] = hash;
        }
    while (count > 0 && extra_count > 0) {
        uint64 a = run[count - 1];
        uint64 b = extra[extra_count - 1];

        run[--out] = Max(a, b);
        count -= a >= b;
        extra_count -= b >= a;
    }
    memcpy(run, extra, extra_count * sizeof(uint64));
    count += extra_count;
    if (out > count)
        memmove(run + count, run + out, (total - out) * sizeof(uint64));
    return count + total - out;
}

void bloom_hashlist_sort(BloomHashList *list)
{
    Size count = list->count - list->sorted;

    if (count == 0)
        return;

    uint64 *tail = palloc_extended(count * sizeof(uint64), MCXT_ALLOC_HUGE);

    sort_uniform(list->hashes + list->sorted, tail, count, 0, MAX_SPLITS);
    list->count = merge_into(list->hashes, list->sorted, tail, drop_repeats(tail, count));
    list->sorted = list->count;
    pfree(tail);
}

/*
 * Interpolation finds a uniform hash in a few reads, which counts most when each is a TOAST slice.
 * Bisection takes over if it does not.
 */
bool bloom_hashlist_search(StoredValue *value, StoredWindow *window, Size offset, Size count,
                           uint64 hash)
{
    const Size span = value->bytes != NULL ? 32 : 512;
    Size low = 0;
    Size high = count;
    int64 guess = (int64)(((hash >> 32) * count) >> 32);

    for (int step = 0; low < high; step++) {
        Size length = Min(span, high - low);
        int64 middle = step < 5 ? guess : (int64)(low + high) / 2;
        Size start = Min(Max(middle - (int64)length / 2, (int64)low), (int64)(high - length));
        const uint64 *hashes = (const uint64 *)stored_read(
            value, window, offset + start * sizeof(uint64), length * sizeof(uint64), 0);

        if (hash < hashes[0]) {
            high = start;
            guess = (int64)(high - ((((hashes[0] - hash) >> 32) * count) >> 32));
        } else if (hash > hashes[length - 1]) {
            low = start + length;
            guess = (int64)(low + ((((hash - hashes[length - 1]) >> 32) * count) >> 32));
        } else
            return hashes[count_below(hashes, length, hash)] == hash;
    }
    return false;
}
