#include "scan/count/id_sets.h"

#include "base/cpu.h"
#include "bitmap/builder.h"
#include "bitmap/expr.h"

/* Reading a chunk of the bitset out costs about as much as this many ids do in an accumulator. */
#define ROWS_PER_CHUNK 128

IdSet *id_set_create(void)
{
    IdSet *set = palloc0(sizeof(IdSet));

    bitmap_accumulator_init(&set->accumulator, BITMAP_OR, CurrentMemoryContext);
    return set;
}

void id_bitset_drain(IdBitset *bitset)
{
    IdSet *set = bitset->owner;
    uint64 *words = bitset->words;
    BitmapBuilder builder;
    Bitmap earlier;

    if (set == NULL || words == NULL)
        return;
    if (set->drained != NULL) {
        bitmap_open_flat(&earlier, set->drained);
        bitmap_accumulator_add(&set->accumulator, &earlier);
        set->has_more = true;
        pfree(set->drained);
    }
    bitmap_builder_start(&builder, Min(bitset->ids * sizeof(uint16),
                                       (bitset->last_key - bitset->first_key + 1) * CHUNK_BYTES));
    for (int64 key = bitset->first_key; key <= bitset->last_key; key++, words += CHUNK_WORDS) {
        bitmap_builder_add(&builder, key, chunk_of_bitset(words));
        memset(words, 0, CHUNK_BYTES);
    }
    set->drained = bitmap_builder_finish(&builder);
    bitset->owner = NULL;
    bitset->ids = 0;
}

/* Gives the bitset to a set, for at least these keys, unless that would not pay. */
static bool take_bitset(IdBitset *bitset, IdSet *set, int64 first, int64 last)
{
    if (bitset->owner == set && first >= bitset->first_key && last <= bitset->last_key)
        return true;

    /* Ids in no order stay within about the same bounds. Ascending ones leave the old behind. */
    if (bitset->words != NULL &&
        Max(last, bitset->last_key) - Min(first, bitset->first_key) <= 2 * (last - first)) {
        first = Min(first, bitset->first_key);
        last = Max(last, bitset->last_key);
    }

    uint64 chunks = last - first + 1;

    if (chunks > bitset->max_chunks || chunks * ROWS_PER_CHUNK > bitset->credit)
        return false;
    id_bitset_drain(bitset);
    if (chunks > bitset->allocated) {
        if (bitset->words != NULL)
            pfree(bitset->words);
        bitset->words = palloc0(chunks * CHUNK_BYTES);
        bitset->allocated = chunks;
    }
    bitset->credit -= chunks * ROWS_PER_CHUNK;
    bitset->owner = set;
    bitset->first_key = first;
    bitset->last_key = last;
    return true;
}

CPU_CLONED(void, set_bits, (uint64 * words, int64 base, const int64 *ids, int count),
           (words, base, ids, count))
{
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        uint64 bit = (uint64)ids[i] - (uint64)base;

        words[bit / 64] |= UINT64CONST(1) << (bit % 64);
    }
}

void id_set_add_run(IdSet *set, IdBitset *bitset, const int64 *ids, int count, int64 least,
                    int64 greatest)
{
    bitset->credit += count;
    if (take_bitset(bitset, set, chunk_key_of(least), chunk_key_of(greatest))) {
        bitset->ids += count;
        set_bits(bitset->words, chunk_base_id(bitset->first_key), ids, count);
        return;
    }
    for (int i = 0; i < count; i++)
        id_set_add(set, ids[i]);
}

const FlatBitmap *id_set_result(IdSet *set)
{
    if (set->drained == NULL)
        return bitmap_accumulator_peek(&set->accumulator);
    if (!set->has_more)
        return set->drained;
    return bitmap_combine_flat(BITMAP_OR, set->drained, bitmap_accumulator_peek(&set->accumulator));
}
