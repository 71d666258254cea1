#include "bloomfilter/layer.h"

#include <math.h>

/* Words between checks for a cancel. */
#define CANCEL_INTERVAL ((Size)64 * 1024)

static inline Size word_count(const BloomLayer *layer)
{
    return bloom_layer_bytes(&layer->head, false) / sizeof(uint64);
}

void bloom_layer_allocate(BloomLayer *layer, bool counting, MemoryContext context)
{
    Size words = bloom_layer_bytes(&layer->head, counting) / sizeof(uint64);

    layer->words = MemoryContextAlloc(context, words * sizeof(uint64));
    for (Size i = 0; i < words; i += CANCEL_INTERVAL) {
        CHECK_FOR_INTERRUPTS();
        memset(layer->words + i, 0, Min(CANCEL_INTERVAL, words - i) * sizeof(uint64));
    }
}

/* Finds each hash's block, and starts to fetch it. */
static pg_attribute_always_inline void find_blocks(const BloomLayer *layer, const uint64 *hashes,
                                                   Size count, BloomBlock **blocks)
{
    for (Size i = 0; i < count; i++) {
        blocks[i] = (BloomBlock *)layer->words + bloom_block_number(layer->head.bits, hashes[i]);
        /* A block may straddle two cache lines. */
        __builtin_prefetch(blocks[i]);
        __builtin_prefetch((char *)blocks[i] + BLOOM_BLOCK_BYTES - 1);
    }
}

/* Returns how many bits changed. */
CPU_CLONED(uint32, add_batch, (BloomLayer * layer, const uint64 *hashes, Size count),
           (layer, hashes, count))
{
    const BloomLayerHeader head = layer->head;
    uint64 *words = layer->words;
    uint32 changed = 0;

    if (head.layout == BLOOM_CLASSIC) {
        uint32 positions[BLOOM_BATCH * BLOOM_MAX_HASHES];
        Size total = 0;

        /* Words arrive while positions are computed. They are too many for the nearest cache. */
        for (Size i = 0; i < count; i++)
            for (int j = 0; j < head.hashes; j++) {
                positions[total] = bloom_classic_position(head.bits, hashes[i], j);
                __builtin_prefetch(&words[positions[total++] / 64], 0, 2);
            }
        for (Size i = 0; i < total; i++) {
            uint64 *word = &words[positions[i] / 64];

            changed += ~*word >> (positions[i] % 64) & 1;
            *word |= UINT64CONST(1) << (positions[i] % 64);
        }
        return changed;
    }

    BloomBlock *blocks[BLOOM_BATCH];
    BloomBlock changes = {0};

    find_blocks(layer, hashes, count, blocks);
    for (Size i = 0; i < count; i++) {
        BloomBlock mask = BLOOM_BLOCK_MASK(hashes[i]);

        changes -= (BloomBlock)((*blocks[i] & mask) == 0);
        *blocks[i] |= mask;
    }
    for (int i = 0; i < BLOOM_BLOCK_WORDS; i++)
        changed += changes[i];
    return changed;
}

Size bloom_layer_add(BloomLayer *layer, const uint64 *hashes, Size count)
{
    BloomLayerHeader *head = &layer->head;
    Size done = 0;

    while (done < count && bloom_layer_has_room(head)) {
        Size sure_to_fit = (head->limit - head->set) / head->hashes;
        Size batch = Min(Min(count - done, BLOOM_BATCH), sure_to_fit);

        CHECK_FOR_INTERRUPTS();
        if (head->layout == BLOOM_SPLIT_BLOCK)
            head->weight = BLOOM_WEIGHT_STALE;
        head->set += add_batch(layer, hashes + done, batch);
        done += batch;
    }
    return done;
}

CPU_CLONED(uint64, test_batch, (const BloomLayer *layer, const uint64 *hashes, Size count),
           (layer, hashes, count))
{
    uint64 present = 0;

    if (layer->head.layout == BLOOM_SPLIT_BLOCK) {
        BloomBlock *blocks[BLOOM_BATCH];

        find_blocks(layer, hashes, count, blocks);
        for (Size i = 0; i < count; i++)
            present |= (uint64)bloom_block_contains(blocks[i], hashes[i]) << i;
        return present;
    }

    /* One position of every surviving key at a time, so that no branch waits for memory. */
    present = PG_UINT64_MAX >> (BLOOM_BATCH - count);
    for (int j = 0; j < layer->head.hashes && present != 0; j++)
        for (uint64 left = present; left != 0; left &= left - 1) {
            int i = __builtin_ctzll(left);
            uint32 position = bloom_classic_position(layer->head.bits, hashes[i], j);

            present &= ~((~layer->words[position / 64] >> (position % 64) & 1) << i);
        }
    return present;
}

uint64 bloom_layer_test(const BloomLayer *layer, const uint64 *hashes, Size count)
{
    Assert(count >= 1 && count <= BLOOM_BATCH);
    return test_batch(layer, hashes, count);
}

Size bloom_layer_drop_present(const BloomLayer *layer, uint64 *hashes, Size count)
{
    Size kept = 0;

    for (Size done = 0; done < count; done += BLOOM_BATCH) {
        Size batch = Min(count - done, BLOOM_BATCH);
        uint64 keep = ~test_batch(layer, hashes + done, batch);

        for (Size i = 0; i < batch; i++) {
            hashes[kept] = hashes[done + i];
            kept += keep >> i & 1;
        }
        CHECK_FOR_INTERRUPTS();
    }
    return kept;
}

/* Adds the set bits and the weight of a | b to the header's. */
CPU_CLONED(void, measure_words,
           (const uint64 *a, const uint64 *b, Size count, BloomLayerHeader *head),
           (a, b, count, head))
{
    uint32 set = 0;
    uint64 weight = 0;

    if (head->layout == BLOOM_CLASSIC)
        for (Size i = 0; i < count; i++)
            set += __builtin_popcountll(a[i] | b[i]);
    else
        for (Size block = 0; block < count; block += BLOOM_BLOCK_BYTES / sizeof(uint64)) {
            uint64 product = 1;

#pragma GCC unroll 4
            for (Size i = 0; i < BLOOM_BLOCK_BYTES / sizeof(uint64); i++) {
                uint64 pair = a[block + i] | b[block + i];
                uint64 low = __builtin_popcount((uint32)pair);
                uint64 high = __builtin_popcountll(pair >> 32);

                set += low + high;
                product *= low * high;
            }
            weight += product;
        }
    head->set += set;
    head->weight += weight;
}

BloomLayerHeader bloom_layer_measure(const BloomLayer *a, const BloomLayer *b)
{
    BloomLayerHeader head = a->head;
    Size words = word_count(a);

    Assert(bloom_layers_alike(&a->head, &b->head));
    head.set = 0;
    head.weight = 0;
    for (Size i = 0; i < words; i += CANCEL_INTERVAL) {
        CHECK_FOR_INTERRUPTS();
        measure_words(a->words + i, b->words + i, Min(CANCEL_INTERVAL, words - i), &head);
    }
    return head;
}

double bloom_layer_rate(BloomLayer *layer)
{
    if (layer->head.layout == BLOOM_CLASSIC)
        return pow((double)layer->head.set / layer->head.bits, layer->head.hashes);
    if (layer->head.weight == BLOOM_WEIGHT_STALE)
        layer->head = bloom_layer_measure(layer, layer);
    return (double)layer->head.weight / pow(32, BLOOM_BLOCK_WORDS) * BLOOM_BLOCK_BITS /
           layer->head.bits;
}

bool bloom_layer_covers(const BloomLayer *layer, const BloomLayer *other)
{
    Assert(bloom_layers_alike(&layer->head, &other->head));
    for (Size i = 0, words = word_count(layer); i < words; i++) {
        if ((other->words[i] & ~layer->words[i]) != 0)
            return false;
        if (i % CANCEL_INTERVAL == 0)
            CHECK_FOR_INTERRUPTS();
    }
    return true;
}

void bloom_layer_combine(BloomLayer *layer, const BloomLayer *other, bool unite)
{
    uint64 *to = layer->words;
    const uint64 *from = other->words;

    Assert(bloom_layers_alike(&layer->head, &other->head));
    for (Size start = 0, words = word_count(layer); start < words; start += CANCEL_INTERVAL) {
        Size end = Min(start + CANCEL_INTERVAL, words);

        CHECK_FOR_INTERRUPTS();
        if (unite)
            for (Size i = start; i < end; i++)
                to[i] |= from[i];
        else
            for (Size i = start; i < end; i++)
                to[i] &= from[i];
    }
}
