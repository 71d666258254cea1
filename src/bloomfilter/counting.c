#include "bloomfilter/counting.h"

/* Counters whose cache misses overlap. */
#define BATCH_POSITIONS 512
/* Words between checks for a cancel. */
#define CANCEL_INTERVAL ((Size)64 * 1024)
/* The lowest bit of each counter in a word. */
#define LOW_BITS UINT64CONST(0x1111111111111111)
/* The counter in the low half of each byte. */
#define LOW_HALVES UINT64CONST(0x0f0f0f0f0f0f0f0f)

static inline int counter_get(const BloomLayer *layer, uint32 position)
{
    return bloom_counter_in_byte(((const uint8 *)layer->words)[position / 2], position);
}

static inline void counter_step(BloomLayer *layer, uint32 position, int step)
{
    ((uint8 *)layer->words)[position / 2] += step * (1 << (position % 2 * 4));
}

void bloom_counting_add(BloomLayer *layer, BloomHashList *list)
{
    const BloomLayerHeader head = layer->head;

    Assert(list->sorted == 0);
    while (list->count > 0) {
        uint32 positions[BATCH_POSITIONS];
        int count = 0;

        CHECK_FOR_INTERRUPTS();
        while (list->count > 0 && count + head.hashes <= BATCH_POSITIONS) {
            uint64 hash = list->hashes[--list->count];

            for (int i = 0; i < head.hashes; i++) {
                positions[count] = bloom_layer_position(&head, hash, i);
                __builtin_prefetch((uint8 *)layer->words + positions[count++] / 2);
            }
        }
        for (int i = 0; i < count; i++)
            counter_step(layer, positions[i],
                         counter_get(layer, positions[i]) != BLOOM_COUNTER_FULL);
    }
}

void bloom_counting_remove(BloomLayer *layer, uint64 hash)
{
    for (int i = 0; i < layer->head.hashes; i++)
        if (counter_get(layer, bloom_layer_position(&layer->head, hash, i)) == 0)
            return;
    for (int i = 0; i < layer->head.hashes; i++) {
        uint32 position = bloom_layer_position(&layer->head, hash, i);
        int counter = counter_get(layer, position);

        /* 0 is possible where a key that was never added has the same position twice. */
        if (counter != 0 && counter != BLOOM_COUNTER_FULL)
            counter_step(layer, position, -1);
    }
}

bool bloom_counting_raise(BloomLayer *layer, uint64 hash, int least)
{
    bool changed = false;

    Assert(least <= BLOOM_COUNTER_FULL);
    for (int i = 0; i < layer->head.hashes; i++) {
        uint32 position = bloom_layer_position(&layer->head, hash, i);
        int step = Max(least - counter_get(layer, position), 0);

        counter_step(layer, position, step);
        changed |= step > 0;
    }
    return changed;
}

/* Each byte borrows from a 16 put above its counter, which is left only if the counter sufficed. */
static inline uint64 lower_low_counters(uint64 word, int amount)
{
    const uint64 ones = LOW_BITS & LOW_HALVES;
    uint64 rests = ((word & LOW_HALVES) | ones << 4) - ones * amount;

    return rests & (rests >> 4 & ones) * BLOOM_COUNTER_FULL;
}

void bloom_counting_lower(BloomLayer *layer, int amount)
{
    Assert(amount >= 0 && amount <= BLOOM_COUNTER_FULL);
    for (Size i = 0, words = bloom_layer_bytes(&layer->head, true) / sizeof(uint64); i < words; i++)
        layer->words[i] = lower_low_counters(layer->words[i], amount) |
                          lower_low_counters(layer->words[i] >> 4, amount) << 4;
}

/* Saturating sums of the counters in the low half of each byte. */
static inline uint64 add_low_counters(uint64 a, uint64 b)
{
    uint64 sums = (a & LOW_HALVES) + (b & LOW_HALVES);

    return (sums | (sums >> 4 & LOW_HALVES) * BLOOM_COUNTER_FULL) & LOW_HALVES;
}

void bloom_counting_merge(BloomLayer *layer, const BloomLayer *other)
{
    for (Size i = 0, words = bloom_layer_bytes(&layer->head, true) / sizeof(uint64); i < words;
         i++) {
        uint64 a = layer->words[i];
        uint64 b = other->words[i];

        layer->words[i] = add_low_counters(a, b) | add_low_counters(a >> 4, b >> 4) << 4;
        if (i % CANCEL_INTERVAL == 0)
            CHECK_FOR_INTERRUPTS();
    }
}

void bloom_counting_to_bits(const BloomLayer *layer, BloomLayer *plain)
{
    Assert(bloom_layers_alike(&layer->head, &plain->head));
    for (Size i = 0, words = bloom_layer_bytes(&layer->head, true) / sizeof(uint64); i < words;
         i++) {
        uint64 bits = layer->words[i];

        /* One bit for each counter, then those 16 bits drawn together. */
        bits = (bits | bits >> 1 | bits >> 2 | bits >> 3) & LOW_BITS;
        bits = (bits | bits >> 3) & UINT64CONST(0x0303030303030303);
        bits = (bits | bits >> 6) & UINT64CONST(0x000f000f000f000f);
        bits = (bits | bits >> 12) & UINT64CONST(0x000000ff000000ff);
        bits = (bits | bits >> 24) & 0xffff;
        plain->words[i / 4] |= bits << (i % 4 * 16);
        if (i % CANCEL_INTERVAL == 0)
            CHECK_FOR_INTERRUPTS();
    }
    plain->head = bloom_layer_measure(plain, plain);
}
