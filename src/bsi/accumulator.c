#include "bsi/accumulator.h"

#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "base/radix_sort.h"
#include "bitmap/ids.h"
#include "bsi/merge.h"

/* The buffer grows with the maps, or while its whole memory context is within the allowance. */
#define MIN_BUFFER_PAIRS 256
#define BUFFER_ALLOWANCE ((Size)2 * 1024 * 1024)
#define INDEX_BITS 20
#define MAX_BUFFER_PAIRS (1U << INDEX_BITS)

/* Maps may take three times the size of the first, or more within this allowance. */
#define MAPS_ALLOWANCE ((Size)64 * 1024 * 1024)

/* A map of up to this many ids costs less as pairs. */
#define FEW_IDS 512

#define ST_SORT sort_any_pairs
#define ST_ELEMENT_TYPE BsiPair
#define ST_COMPARE(a, b) (((a)->id > (b)->id) - ((a)->id < (b)->id))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

BsiAccumulator *bsi_accumulator_carries(BsiAccumulator *accumulator)
{
    if (accumulator->carries == NULL) {
        accumulator->carries = MemoryContextAllocZero(accumulator->context, sizeof(BsiAccumulator));
        accumulator->carries->context = accumulator->context;
    }
    return accumulator->carries;
}

static void note_carry(void *accumulator, int64 id, int carry)
{
    bsi_accumulator_add(bsi_accumulator_carries(accumulator), id, carry);
}

/* Replaces the maps from this one on by their sum. */
static void merge_from(BsiAccumulator *accumulator, int first)
{
    int count = list_length(accumulator->maps) - first;

    if (count < 2)
        return;

    Bsi *maps = palloc(count * sizeof(Bsi));

    for (int i = 0; i < count; i++)
        bsi_open(&maps[i], PointerGetDatum(list_nth(accumulator->maps, first + i)), NULL, 0);

    FlatBsi *sum = bsi_merge(maps, count, note_carry, accumulator);

    for (int i = 0; i < count; i++)
        pfree(list_nth(accumulator->maps, first + i));
    accumulator->maps = lappend(list_truncate(accumulator->maps, first), sum);
    pfree(maps);
}

/*
 * Merges once the maps are too many or too large, starting at the first that is not much heavier
 * than all those after it. The cost is then n log n.
 */
static void push_map(BsiAccumulator *accumulator, FlatBsi *map)
{
    List *maps = accumulator->maps = lappend(accumulator->maps, map);
    int first = list_length(maps);
    int64 later = 0;
    Size size = 0;

    for (int i = list_length(maps) - 1; i >= 0; i--) {
        map = list_nth(maps, i);
        if (map->count <= 2 * later)
            first = i;
        later += map->count;
        size += VARSIZE(map);
    }
    if (list_length(maps) == BSI_MAX_MERGED)
        merge_from(accumulator, Min(first, BSI_MAX_MERGED - 2));
    else if (size > 3 * (Size)VARSIZE(map) &&
             MemoryContextMemAllocated(accumulator->context, false) > MAPS_ALLOWANCE)
        merge_from(accumulator, first);
}

/*
 * Sets `order` to the indexes of the pairs by ascending id, in its low INDEX_BITS. Ids that leave
 * room for those bits, as nearly all do, get the radix sort.
 */
static void order_pairs(BsiPair *pairs, Size count, int64 *order)
{
    int64 least = PG_INT64_MAX;
    int64 greatest = PG_INT64_MIN;

    for (Size i = 0; i < count; i++) {
        least = Min(least, pairs[i].id);
        greatest = Max(greatest, pairs[i].id);
    }

    bool fits = ((uint64)greatest - least) >> (63 - INDEX_BITS) == 0;

    Assert(count <= MAX_BUFFER_PAIRS);
    if (!fits)
        sort_any_pairs(pairs, count);
    for (Size i = 0; i < count; i++)
        order[i] = (fits ? (pairs[i].id - least) << INDEX_BITS : 0) | (int64)i;
    radix_sort(order, count);
}

#define PREFETCH_DISTANCE 16

/* Turns the buffer into a map. */
static void flush_pairs(BsiAccumulator *accumulator)
{
    Size count = accumulator->count;
    int64 *order = palloc(count * sizeof(int64)); /* the distinct ids overwrite it */
    Size distinct = 0;
    BsiWriter writer;
    int64 sum = 0;

    order_pairs(accumulator->pairs, count, order);
    bsi_writer_start(&writer, 0);
    for (Size i = 0; i < count; i++) {
        BsiPair pair = accumulator->pairs[(uint64)order[i] % MAX_BUFFER_PAIRS];

        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(
                &accumulator->pairs[(uint64)order[i + PREFETCH_DISTANCE] % MAX_BUFFER_PAIRS]);
        if (distinct > 0 && pair.id == order[distinct - 1]) {
            if (unlikely(__builtin_add_overflow(sum, pair.value, &sum)))
                note_carry(accumulator, pair.id, pair.value > 0 ? 1 : -1);
            continue;
        }
        if (distinct > 0)
            bsi_writer_add(&writer, sum);
        order[distinct++] = pair.id;
        sum = pair.value;
    }
    if (distinct > 0)
        bsi_writer_add(&writer, sum);

    FlatBitmap *ids = bitmap_from_ids(order, distinct, BITMAP_OR);

    accumulator->count = 0;
    pfree(order);
    push_map(accumulator, bsi_writer_finish(&writer, ids));
    pfree(ids);
}

void bsi_accumulator_make_room(BsiAccumulator *accumulator)
{
    MemoryContext caller = MemoryContextSwitchTo(accumulator->context);
    int64 first_count =
        accumulator->maps == NIL ? 0 : ((FlatBsi *)linitial(accumulator->maps))->count;

    if (accumulator->capacity < MAX_BUFFER_PAIRS &&
        (accumulator->capacity < Max(MIN_BUFFER_PAIRS, first_count / 2) ||
         MemoryContextMemAllocated(accumulator->context, false) < BUFFER_ALLOWANCE)) {
        accumulator->capacity = Max(2 * accumulator->capacity, 4);

        Size size = accumulator->capacity * sizeof(BsiPair);

        accumulator->pairs =
            accumulator->pairs == NULL ? palloc(size) : repalloc(accumulator->pairs, size);
    } else
        flush_pairs(accumulator);
    MemoryContextSwitchTo(caller);
}

void bsi_accumulator_add_map(BsiAccumulator *accumulator, FlatBsi *map)
{
    MemoryContext caller = MemoryContextSwitchTo(accumulator->context);

    push_map(accumulator, map);
    MemoryContextSwitchTo(caller);
}

void bsi_accumulator_add_copy(BsiAccumulator *accumulator, Bsi *map)
{
    if (map->header.count > FEW_IDS) {
        FlatBsi *copy = MemoryContextAlloc(accumulator->context, map->stored.size);

        stored_copy(&map->stored, copy);
        bsi_accumulator_add_map(accumulator, copy);
        return;
    }

    BsiReader reader;

    bsi_reader_start(&reader, map);
    bsi_reader_next(&reader);
    for (int i = 0; i < reader.count; i++)
        bsi_accumulator_add(accumulator, reader.ids[i], reader.values[i]);
}

const FlatBsi *bsi_accumulator_wrapped(BsiAccumulator *accumulator)
{
    MemoryContext caller = MemoryContextSwitchTo(accumulator->context);

    if (accumulator->count > 0 || accumulator->maps == NIL)
        flush_pairs(accumulator);
    merge_from(accumulator, 0);
    MemoryContextSwitchTo(caller);
    return linitial(accumulator->maps);
}

/* Raises an error for the first id whose carries do not cancel. */
static void refuse_carries(const FlatBsi *carries)
{
    BsiReader reader;
    Bsi map;

    bsi_open(&map, PointerGetDatum(carries), NULL, 0);
    for (bsi_reader_start(&reader, &map); bsi_reader_next(&reader);)
        for (int i = 0; i < reader.count; i++)
            if (reader.values[i] != 0)
                bsi_refuse_carry(NULL, reader.ids[i], 0);
}

const FlatBsi *bsi_accumulator_result(BsiAccumulator *accumulator)
{
    const FlatBsi *result = bsi_accumulator_wrapped(accumulator);

    if (accumulator->carries != NULL)
        refuse_carries(bsi_accumulator_wrapped(accumulator->carries));
    return result;
}
