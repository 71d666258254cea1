#include "bsi/accumulator.h"

#include "common/int.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"

#include "base/merge_stack.h"
#include "base/radix_sort.h"
#include "bitmap/expr.h"
#include "bitmap/ids.h"

/* The buffer grows with the stack, or while its whole memory context is within the allowance. */
#define MIN_BUFFER_PAIRS 256
#define BUFFER_ALLOWANCE ((Size)2 * 1024 * 1024)
#define INDEX_BITS 20
#define MAX_BUFFER_PAIRS (1U << INDEX_BITS)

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

/* a + b, wrapped around; an overflow is noted among the id's carries. */
static inline int64 add_with_carry(BsiAccumulator *accumulator, int64 id, int64 a, int64 b)
{
    int64 sum;

    if (unlikely(pg_add_s64_overflow(a, b, &sum)))
        bsi_accumulator_add(bsi_accumulator_carries(accumulator), id, b > 0 ? 1 : -1);
    return (int64)((uint64)a + b);
}

typedef struct MergeSide {
    Bsi map;
    BsiReader reader;
} MergeSide;

static void write_rest(BsiWriter *writer, BsiReader *reader, int at)
{
    for (; bsi_reader_has(reader, &at); at = reader->count)
        bsi_writer_add_many(writer, reader->values + at, reader->count - at);
}

/* Writes the rest of a block at once if it all comes before an id, as it does when ids ascend. */
static inline bool write_if_before(BsiWriter *writer, const BsiReader *reader, int *at, int64 id)
{
    if (reader->ids[reader->count - 1] >= id)
        return false;
    bsi_writer_add_many(writer, reader->values + *at, reader->count - *at);
    *at = reader->count;
    return true;
}

/* The sum of two maps, in one pass over both. */
static void *merge(void *accumulator, const void *first, const void *second)
{
    MergeSide *sides = palloc(2 * sizeof(MergeSide));
    BsiReader *a = &sides[0].reader;
    BsiReader *b = &sides[1].reader;
    BsiWriter writer;
    int i = 0;
    int j = 0;

    for (int side = 0; side < 2; side++) {
        bsi_open(&sides[side].map, PointerGetDatum(side == 0 ? first : second), NULL, 0);
        bsi_reader_start(&sides[side].reader, &sides[side].map);
    }

    FlatBitmap *ids = bitmap_combine(BITMAP_OR, bsi_ids(a->map), bsi_ids(b->map));

    bsi_writer_start(&writer);
    while (bsi_reader_has(a, &i) && bsi_reader_has(b, &j)) {
        if (write_if_before(&writer, a, &i, b->ids[j]) ||
            write_if_before(&writer, b, &j, a->ids[i]))
            continue;

        int64 in_a = a->ids[i] <= b->ids[j];
        int64 in_b = b->ids[j] <= a->ids[i];

        bsi_writer_add(&writer, add_with_carry(accumulator, a->ids[i], a->values[i] & -in_a,
                                               b->values[j] & -in_b));
        i += (int)in_a;
        j += (int)in_b;
    }
    write_rest(&writer, a, i);
    write_rest(&writer, b, j);

    FlatBsi *sum = bsi_writer_finish(&writer, ids);

    pfree(ids);
    pfree(sides);
    return sum;
}

static int64 weigh(const void *map)
{
    return ((const FlatBsi *)map)->count;
}

static const MergeStackMethods stack_methods = {weigh, merge};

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

/* Turns the buffer into a map on the stack. */
static void flush_pairs(BsiAccumulator *accumulator)
{
    Size count = accumulator->count;
    int64 *order = palloc(count * sizeof(int64)); /* the distinct ids overwrite it */
    Size distinct = 0;
    BsiWriter writer;
    int64 sum = 0;

    order_pairs(accumulator->pairs, count, order);
    bsi_writer_start(&writer);
    for (Size i = 0; i < count; i++) {
        BsiPair pair = accumulator->pairs[(uint64)order[i] % MAX_BUFFER_PAIRS];

        if (i + PREFETCH_DISTANCE < count)
            __builtin_prefetch(
                &accumulator->pairs[(uint64)order[i + PREFETCH_DISTANCE] % MAX_BUFFER_PAIRS]);
        if (distinct > 0 && pair.id == order[distinct - 1]) {
            sum = add_with_carry(accumulator, pair.id, sum, pair.value);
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
    merge_stack_push(&accumulator->stack, &stack_methods, accumulator,
                     bsi_writer_finish(&writer, ids));
    pfree(ids);
}

void bsi_accumulator_make_room(BsiAccumulator *accumulator)
{
    MemoryContext caller = MemoryContextSwitchTo(accumulator->context);
    int64 stacked =
        accumulator->stack == NIL ? 0 : ((FlatBsi *)linitial(accumulator->stack))->count;

    if (accumulator->capacity < MAX_BUFFER_PAIRS &&
        (accumulator->capacity < Max(MIN_BUFFER_PAIRS, stacked / 2) ||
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

    merge_stack_push(&accumulator->stack, &stack_methods, accumulator, map);
    MemoryContextSwitchTo(caller);
}

const FlatBsi *bsi_accumulator_wrapped(BsiAccumulator *accumulator)
{
    MemoryContext caller = MemoryContextSwitchTo(accumulator->context);

    if (accumulator->count > 0 || accumulator->stack == NIL)
        flush_pairs(accumulator);
    merge_stack_collapse(&accumulator->stack, &stack_methods, accumulator);
    MemoryContextSwitchTo(caller);
    return linitial(accumulator->stack);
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
                ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                        errmsg("the sum for id " INT64_FORMAT " is out of range for bigint",
                               reader.ids[i]));
}

const FlatBsi *bsi_accumulator_result(BsiAccumulator *accumulator)
{
    const FlatBsi *result = bsi_accumulator_wrapped(accumulator);

    if (accumulator->carries != NULL)
        refuse_carries(bsi_accumulator_wrapped(accumulator->carries));
    return result;
}
