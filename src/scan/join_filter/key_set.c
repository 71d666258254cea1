#include "scan/join_filter/key_set.h"

#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "base/bits.h"
#include "bloomfilter/key.h"

#define FIRST_WORDS ((Size)1024)

/* The gathered keys take a quarter of the memory, and the filter the rest. */
#define FILTER_BYTES_PER_BUFFER_BYTE 3

/* A larger filter would be no faster to test than the hash table. */
#define MAX_FILTER_BYTES ((Size)192 * 1024 * 1024)

/* A bitset is the faster to test, so it may be this much larger than a Bloom filter would be. */
#define BITSET_BITS_PER_KEY 128
#define BITSET_FREE_BYTES ((Size)256 * 1024)

/* These pass about one absent key in 700, and one in three. */
#define BLOOM_BITS_PER_KEY 16
#define BLOOM_MIN_BITS_PER_KEY 4

void join_keys_init(JoinKeySet *set, bool of_integers)
{
    Size bytes =
        (Size)work_mem * 1024 / (FILTER_BYTES_PER_BUFFER_BYTE + 1) * FILTER_BYTES_PER_BUFFER_BYTE;

    set->context =
        AllocSetContextCreate(CurrentMemoryContext, "pgbloom join filter", ALLOCSET_DEFAULT_SIZES);
    set->of_integers = of_integers;
    set->max_bytes = Min(bytes, MAX_FILTER_BYTES);
    Assert(set->max_bytes % BLOOM_BLOCK_BYTES == 0);
    join_keys_reset(set);
}

void join_keys_reset(JoinKeySet *set)
{
    MemoryContextReset(set->context);
    *set = (JoinKeySet){.context = set->context,
                        .of_integers = set->of_integers,
                        .max_bytes = set->max_bytes,
                        .own = {.least = PG_INT64_MAX, .greatest = PG_INT64_MIN}};
}

static BloomLayer bloom_of_size(Size bytes, uint64 *words)
{
    return (BloomLayer){.head = {.layout = BLOOM_SPLIT_BLOCK,
                                 .hashes = BLOOM_BLOCK_WORDS,
                                 .bits = TYPEALIGN(BLOOM_BLOCK_BYTES, bytes) * BITS_PER_BYTE,
                                 .limit = BLOOM_NO_LIMIT},
                        .words = words};
}

/* A batch of words as the Bloom filter's hashes. */
static inline const uint64 *as_hashes(const JoinKeySet *set, const uint64 *words, Size count,
                                      uint64 hashes[BLOOM_BATCH])
{
    if (!set->of_integers)
        return words;
    for (Size i = 0; i < count; i++)
        hashes[i] = bloom_hash_word(words[i]);
    return hashes;
}

static void add_to_bloom(const JoinKeySet *set, BloomLayer *bloom, const JoinKeyPart *part)
{
    uint64 hashes[BLOOM_BATCH];

    for (Size done = 0; done < part->count; done += BLOOM_BATCH) {
        Size batch = Min(part->count - done, BLOOM_BATCH);

        bloom_layer_add(bloom, as_hashes(set, part->words + done, batch, hashes), batch);
    }
}

/* Whether too many bits are set for the filter to turn most keys away. */
static bool is_saturated(const BloomLayer *bloom)
{
    return pg_popcount((const char *)bloom->words, (int)(bloom->head.bits / BITS_PER_BYTE)) >
           (uint64)bloom->head.bits / 8 * 7;
}

void join_keys_finish(JoinKeySet *set)
{
    JoinKeyPart *part = &set->own;
    int64 least = part->least;
    int64 greatest = part->greatest;

    for (Size i = 0; set->of_integers && i < part->count; i++) {
        least = Min(least, (int64)part->words[i]);
        greatest = Max(greatest, (int64)part->words[i]);
    }
    part->least = least;
    part->greatest = greatest;
    part->total += part->count;
}

void join_keys_make_room(JoinKeySet *set)
{
    JoinKeyPart *part = &set->own;
    Size most = set->max_bytes / FILTER_BYTES_PER_BUFFER_BYTE / sizeof(uint64);

    if (part->allocated < most) {
        part->allocated = Min(Max(2 * part->allocated, FIRST_WORDS), most);
        part->words = part->words != NULL
                          ? repalloc(part->words, part->allocated * sizeof(uint64))
                          : MemoryContextAlloc(set->context, part->allocated * sizeof(uint64));
        return;
    }

    BloomLayer overflow = bloom_of_size(set->max_bytes, part->overflow);

    if (overflow.words == NULL)
        bloom_layer_allocate(&overflow, false, set->context);
    part->overflow = overflow.words;
    join_keys_finish(set);
    add_to_bloom(set, &overflow, part);
    part->count = 0;
    part->too_many = is_saturated(&overflow);
}

static void build_bitset(JoinKeySet *set, const JoinKeyPart *parts, int count)
{
    set->kind = JOIN_KEYS_BITSET;
    set->bits = MemoryContextAllocZero(set->context, set->bytes);
    for (const JoinKeyPart *part = parts; part < parts + count; part++) {
        CHECK_FOR_INTERRUPTS();
        for (Size i = 0; i < part->count; i++) {
            uint64 bit = part->words[i] - (uint64)set->least;

            set->bits[bit / 64] |= UINT64CONST(1) << (bit % 64);
        }
    }
}

/* Halves a filter that is far too large. Neighbouring blocks share a key's block in the half. */
static void shrink_bloom(JoinKeySet *set)
{
    BloomBlock *blocks = (BloomBlock *)set->bloom.words;

    while (set->bytes % (2 * (Size)BLOOM_BLOCK_BYTES) == 0 &&
           set->bytes * BITS_PER_BYTE / 2 >= set->keys * BLOOM_BITS_PER_KEY) {
        CHECK_FOR_INTERRUPTS();
        set->bytes /= 2;
        for (Size i = 0; i < set->bytes / BLOOM_BLOCK_BYTES; i++)
            blocks[i] = blocks[2 * i] | blocks[2 * i + 1];
        set->bloom = bloom_of_size(set->bytes, set->bloom.words);
    }
}

static void build_bloom(JoinKeySet *set, const JoinKeyPart *parts, int count)
{
    /* This process's overflow becomes the filter, so that there are never two of them. */
    set->bloom = bloom_of_size(set->bytes, set->own.overflow);
    if (set->bloom.words == NULL)
        bloom_layer_allocate(&set->bloom, false, set->context);
    for (const JoinKeyPart *part = parts; part < parts + count; part++) {
        if (part->overflow != NULL)
            bloom_layer_combine(&set->bloom, &(BloomLayer){set->bloom.head, part->overflow}, true);
        add_to_bloom(set, &set->bloom, part);
    }
    shrink_bloom(set);
    set->kind =
        set->keys * BLOOM_MIN_BITS_PER_KEY > set->bloom.head.bits && is_saturated(&set->bloom)
            ? JOIN_KEYS_TOO_MANY
            : JOIN_KEYS_BLOOM;
}

void join_keys_build(JoinKeySet *set, const JoinKeyPart *parts, int count)
{
    bool overflowed = false;
    bool too_many = false;

    Assert(set->kind == JOIN_KEYS_UNBUILT);
    set->least = PG_INT64_MAX;
    set->greatest = PG_INT64_MIN;
    for (int i = 0; i < count; i++) {
        set->keys += parts[i].total;
        set->least = Min(set->least, parts[i].least);
        set->greatest = Max(set->greatest, parts[i].greatest);
        overflowed |= parts[i].overflow != NULL;
        too_many |= parts[i].too_many;
    }

    Size bitset_bytes = (((uint64)set->greatest - (uint64)set->least) / 64 + 1) * sizeof(uint64);
    Size bitset_allowance = Max(set->keys * BITSET_BITS_PER_KEY / BITS_PER_BYTE, BITSET_FREE_BYTES);

    if (too_many)
        set->kind = JOIN_KEYS_TOO_MANY;
    else if (set->of_integers && !overflowed &&
             bitset_bytes <= Min(bitset_allowance, set->max_bytes)) {
        set->bytes = bitset_bytes;
        build_bitset(set, parts, count);
    } else {
        Size wanted = set->keys * BLOOM_BITS_PER_KEY / BITS_PER_BYTE + BLOOM_BLOCK_BYTES;

        set->bytes = overflowed ? set->max_bytes : Min(wanted, set->max_bytes);
        build_bloom(set, parts, count);
    }
    if (set->own.words != NULL)
        pfree(set->own.words);
    set->own.words = NULL;
}

void join_keys_test(const JoinKeySet *set, const uint64 *words, int count, bool *passes)
{
    if (set->kind == JOIN_KEYS_BITSET) {
        bits_test(set->bits, set->least, set->bytes * BITS_PER_BYTE, (const int64 *)words, count,
                  passes);
        return;
    }
    Assert(set->kind == JOIN_KEYS_BLOOM);
    for (int done = 0; done < count; done += BLOOM_BATCH) {
        int batch = Min(count - done, BLOOM_BATCH);
        uint64 hashes[BLOOM_BATCH];
        uint64 present =
            bloom_layer_test(&set->bloom, as_hashes(set, words + done, batch, hashes), batch);

        for (int i = 0; i < batch; i++)
            passes[done + i] = present >> i & 1;
    }
}

bool join_keys_next(const JoinKeySet *set, int64 from, int64 *next)
{
    Assert(set->of_integers && set->kind >= JOIN_KEYS_BITSET);
    *next = Max(from, set->least);
    if (*next > set->greatest)
        return false;
    if (set->kind == JOIN_KEYS_BITSET) {
        uint64 bit = (uint64)*next - (uint64)set->least;
        Size word = bit / 64;
        uint64 rest = set->bits[word] & (PG_UINT64_MAX << (bit % 64));

        /* The greatest key ends the search. */
        while (rest == 0)
            rest = set->bits[++word];
        *next = (int64)((uint64)set->least + word * 64 + pg_rightmost_one_pos64(rest));
    }
    return true;
}
