#include "bloomfilter/hashlist.h"

#include "base/radix_sort.h"

void bloom_hashlist_resize(BloomHashList *list, Size allocated, MemoryContext context)
{
    Size bytes = allocated * sizeof(uint64);

    Assert(allocated >= list->count);
    list->hashes = list->hashes == NULL ? MemoryContextAllocHuge(context, bytes)
                                        : repalloc_huge(list->hashes, bytes);
    list->allocated = allocated;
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

    radix_sort_hashes(list->hashes + list->sorted, tail, count);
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
