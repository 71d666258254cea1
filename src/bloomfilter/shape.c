#include "bloomfilter/shape.h"

#include <math.h>

/* A full layer's rate, as a share of fpp. What is left is room for the layers of a merge. */
#define FULL_SHARE 0.95

#define SPARE_BITS (56 * 8)

/*
 * The rate of a split-block layer with `load` keys in the average block: the mean of
 * (1 - (31/32)^L)^8 for a Poisson L, expanded by the binomial theorem.
 */
static double split_block_rate(double load)
{
    double rate = 0;
    double coefficient = 1;
    double clear = 1;

    for (int j = 0; j <= BLOOM_BLOCK_WORDS; j++) {
        rate += coefficient * exp(-load * (1 - clear));
        coefficient *= -(double)(BLOOM_BLOCK_WORDS - j) / (j + 1);
        clear *= 31.0 / 32;
    }
    return rate;
}

/*
 * A layer knows how full it is only from its set bits, whose count varies as if the number of keys
 * did by 0.67 sqrt(n/k). A margin of 4.5 times that keeps it from growing before its capacity.
 */
static double with_margin(double capacity, int hashes)
{
    return capacity + 3 * sqrt(capacity / hashes) + 1;
}

/* Keys fall unevenly on few blocks, which moves the rate by 0.6 / sqrt(blocks) of itself. */
static double split_block_bound(double blocks, double keys)
{
    return blocks >= 1 ? split_block_rate(keys / blocks) * (1 + 2 / sqrt(blocks)) : 1;
}

static BloomLayerHeader make_header(uint8 layout, int hashes, double bits, double fill)
{
    bits = Min(bits, PG_UINT32_MAX);
    return (BloomLayerHeader){
        .layout = layout, .hashes = hashes, .bits = (uint32)bits, .limit = (uint32)(bits * fill)};
}

/* The smallest split-block layer within the budget, or else a classic one. */
static BloomLayerHeader compute_layer(double capacity, double fpp, BloomBudget budget)
{
    double rate = FULL_SHARE * fpp;
    double textbook = -capacity * log(fpp) / (M_LN2 * M_LN2);
    double spare = fpp <= BLOOM_MAX_ROOMY_FPP ? SPARE_BITS : 0;
    double allowed = budget == BLOOM_BUDGET_FIRST   ? 1.2 * textbook + spare
                     : budget == BLOOM_BUDGET_GROWN ? 1.4 * textbook
                     : budget == BLOOM_BUDGET_SHARD ? 2 * textbook
                                                    : 0;
    double keys = with_margin(capacity, BLOOM_BLOCK_WORDS);
    int64 enough = (int64)(allowed / BLOOM_BLOCK_BITS);

    if (split_block_bound((double)enough, keys) <= rate) {
        for (int64 too_few = (int64)(textbook / BLOOM_BLOCK_BITS); enough - too_few > 1;) {
            int64 middle = (too_few + enough) / 2;

            if (split_block_bound((double)middle, keys) <= rate)
                enough = middle;
            else
                too_few = middle;
        }

        double bits = (double)enough * BLOOM_BLOCK_BITS;

        return make_header(BLOOM_SPLIT_BLOCK, BLOOM_BLOCK_WORDS, bits,
                           -expm1(keys * log1p(-BLOOM_BLOCK_WORDS / bits)));
    }

    int hashes = (int)Min(rint(-log2(rate)), BLOOM_MAX_HASHES);
    double fill = pow(rate, 1.0 / hashes);
    double bits = -hashes * with_margin(capacity, hashes) / log1p(-fill);

    return make_header(BLOOM_CLASSIC, hashes, 64 * ceil(bits / 64), fill);
}

BloomLayerHeader bloom_shape_layer(double capacity, double fpp, BloomBudget budget)
{
    /* The groups of an aggregate ask for the same few shapes again and again. */
    static struct Remembered {
        double capacity;
        double fpp;
        BloomBudget budget;
        BloomLayerHeader head;
    } remembered[64];
    struct Remembered *slot = &remembered[(uint64)capacity % lengthof(remembered)];

    if (slot->capacity != capacity || slot->fpp != fpp || slot->budget != budget)
        *slot = (struct Remembered){capacity, fpp, budget, compute_layer(capacity, fpp, budget)};
    return slot->head;
}

double bloom_shape_keys(const BloomLayerHeader *head, uint32 set)
{
    /* With every bit set there is no telling; half a bit less gives a finite lower bound. */
    double fill = Min(set, head->bits - 0.5) / head->bits;

    return -log1p(-fill) * head->bits / head->hashes;
}

double bloom_shape_room(const BloomLayerHeader *head)
{
    double room = Max(bloom_shape_keys(head, head->limit) - bloom_shape_keys(head, head->set), 0);

    return room - (with_margin(room, head->hashes) - room);
}

double bloom_shape_full_rate(const BloomLayerHeader *head)
{
    if (head->layout == BLOOM_CLASSIC)
        return pow((double)head->limit / head->bits, head->hashes);
    return split_block_bound((double)head->bits / BLOOM_BLOCK_BITS,
                             bloom_shape_keys(head, head->limit));
}
