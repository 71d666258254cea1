#include "bloomfilter/probe.h"

#ifdef CPU_X86
#include <immintrin.h>
#endif

#include "bloomfilter/counting.h"
#include "bloomfilter/datum.h"
#include "bloomfilter/growth.h"

/* Building a prefilter costs about as much as searching for an eighth of its hashes. */
#define HASHES_PER_PROBE 8
#define PREFILTER_BITS_PER_HASH 14

/* What a call in a query remembers from row to row. */
typedef struct ProbeSite {
    Oid key_type; /* from bloom_key_type */

    /* A layer of the hashes in the long list that this call keeps probing. */
    BloomLayer prefilter;
    uint64 list_digest;
    Size list_probes;
} ProbeSite;

/* Tests the layer whose words are at `offset` of a value. */
static pg_attribute_always_inline bool probe_layer(StoredValue *value, StoredWindow *window,
                                                   Size offset, const BloomLayerHeader *head,
                                                   bool counting, uint64 hash)
{
    if (counting) {
        for (int i = 0; i < head->hashes; i++) {
            uint32 position = bloom_layer_position(head, hash, i);
            const char *byte =
                stored_read(value, window, offset + position / 2, 1, BLOOM_BLOCK_BITS / 2);

            if (bloom_counter_in_byte(*byte, position) == 0)
                return false;
        }
        return true;
    }
    if (head->layout == BLOOM_SPLIT_BLOCK) {
        offset += bloom_block_number(head->bits, hash) * BLOOM_BLOCK_BYTES;
        return bloom_block_contains(stored_read(value, window, offset, BLOOM_BLOCK_BYTES, 0), hash);
    }

    /* In memory, a branch on each bit would be a coin toss; four bits mostly decide it. */
    int group = value->bytes != NULL ? 4 : 1;

    for (int i = 0; i < head->hashes;) {
        uint32 present = 1;

        for (int end = Min(i + group, head->hashes); i < end; i++) {
            uint32 position = bloom_classic_position(head->bits, hash, i);

            present &=
                (uint8)*stored_read(value, window, offset + position / 8, 1, 0) >> position % 8;
        }
        if (!present)
            return false;
    }
    return true;
}

/* Tests a filter in memory, with its unsorted tail. */
CPU_CLONED(bool, probe_memory, (const BloomFilter *filter, uint64 hash), (filter, hash))
{
    const BloomHashList *list = &filter->list;
    StoredWindow window = {0};
    StoredValue value;

    for (int i = 0; i < filter->layer_count; i++) {
        value.bytes = (const char *)filter->layers[i].words;
        if (probe_layer(&value, &window, 0, &filter->layers[i].head, filter->counting, hash))
            return true;
    }
    for (Size i = list->sorted; i < list->count; i++)
        if (list->hashes[i] == hash)
            return true;
    value.bytes = (const char *)list->hashes;
    return bloom_hashlist_search(&value, &window, 0, list->sorted, hash);
}

bool bloom_probe(BloomFilter *filter, uint64 hash)
{
    Size tail = filter->list.count - filter->list.sorted;

    /* Where adds and probes alternate, scanning a short tail beats merging it every time. */
    if (tail > 0 && (filter->list.count > filter->list_limit || tail * tail > filter->list.sorted))
        bloom_flush(filter);
    return probe_memory(filter, hash);
}

/*
 * Searching a long list takes several times as long as testing a block. So a call that keeps
 * probing one value, known by its digest, builds a layer of the list to turn most keys away.
 */
static pg_noinline void build_prefilter(FmgrInfo *flinfo, ProbeSite *site, const uint64 *hashes,
                                        Size count)
{
    uint32 blocks = count * PREFILTER_BITS_PER_HASH / BLOOM_BLOCK_BITS + 1;
    BloomLayer prefilter = {.head = {.layout = BLOOM_SPLIT_BLOCK,
                                     .hashes = BLOOM_BLOCK_WORDS,
                                     .bits = blocks * BLOOM_BLOCK_BITS,
                                     .limit = BLOOM_NO_LIMIT}};

    bloom_layer_allocate(&prefilter, false, flinfo->fn_mcxt);
    bloom_layer_add(&prefilter, hashes, count);
    site->prefilter = prefilter;
}

/* The prefilter of a value's list, which this many more keys are about to probe; or NULL. */
static pg_attribute_always_inline const BloomLayer *prefilter_of(FmgrInfo *flinfo, ProbeSite *site,
                                                                 const StoredValue *value,
                                                                 Size offset, Size count,
                                                                 Size probes)
{
    if (value->bytes == NULL || value->size < STORED_DIGEST_FROM)
        return NULL;

    const uint64 *hashes = (const uint64 *)(value->bytes + offset);
    uint64 digest = hashes[count];

    if (unlikely(digest != site->list_digest)) {
        if (site->prefilter.words != NULL)
            pfree(site->prefilter.words);
        site->prefilter.words = NULL;
        site->list_digest = digest;
        site->list_probes = 0;
    }
    if (unlikely(site->prefilter.words == NULL)) {
        site->list_probes += probes;
        if (site->list_probes * HASHES_PER_PROBE <= count)
            return NULL;
        build_prefilter(flinfo, site, hashes, count);
    }
    return &site->prefilter;
}

/* Tests a stored value, and reads only the parts that the hash points to. */
CPU_CLONED(bool, probe_stored,
           (FmgrInfo * flinfo, ProbeSite *site, StoredValue *value, const BloomHeader *header,
            uint64 hash),
           (flinfo, site, value, header, hash))
{
    const BloomLayerHeader *heads = (const BloomLayerHeader *)(header + 1);
    bool counting = header->magic == BLOOM_MAGIC_COUNTING;
    Size offset = bloom_layer_offset(header->layer_count);
    StoredWindow window = {0};

    for (uint32 i = 0; i < header->layer_count; i++) {
        if (probe_layer(value, &window, offset, &heads[i], counting, hash))
            return true;
        offset += bloom_layer_bytes(&heads[i], counting);
    }
    if (header->list_count == 0)
        return false;

    const BloomLayer *prefilter = prefilter_of(flinfo, site, value, offset, header->list_count, 1);

    if (prefilter != NULL &&
        !bloom_block_contains(
            (BloomBlock *)prefilter->words + bloom_block_number(prefilter->head.bits, hash), hash))
        return false;
    return bloom_hashlist_search(value, &window, offset, header->list_count, hash);
}

/* The same for a batch, as a mask, of a plain filter that is whole in memory. */
static uint64 probe_batch(FmgrInfo *flinfo, ProbeSite *site, StoredValue *value,
                          const uint64 *hashes, int count)
{
    const BloomHeader *header = (const BloomHeader *)value->bytes;
    const BloomLayerHeader *heads = (const BloomLayerHeader *)(header + 1);
    Size offset = bloom_layer_offset(header->layer_count);
    StoredWindow window = {0};
    uint64 present = 0;

    for (uint32 i = 0; i < header->layer_count; i++) {
        present |= bloom_layer_test(&(BloomLayer){heads[i], (uint64 *)(value->bytes + offset)},
                                    hashes, count);
        offset += bloom_layer_bytes(&heads[i], false);
    }
    if (header->list_count == 0)
        return present;

    const BloomLayer *prefilter =
        prefilter_of(flinfo, site, value, offset, header->list_count, count);
    uint64 admitted = prefilter != NULL ? bloom_layer_test(prefilter, hashes, count)
                                        : PG_UINT64_MAX >> (BLOOM_BATCH - count);

    for (uint64 left = admitted & ~present; left != 0; left &= left - 1) {
        int i = __builtin_ctzll(left);

        present |=
            (uint64)bloom_hashlist_search(value, &window, offset, header->list_count, hashes[i])
            << i;
    }
    return present;
}

/* The hashes under which a filter may hold a key. Returns how many there are. */
static int key_hashes(BloomKeyKind held, uint8 hashed, Oid type, Datum value, BloomKey key,
                      uint64 hashes[2])
{
    int count = 0;

    if (held == BLOOM_KEY_NONE)
        return 0;
    if (held != key.kind)
        bloom_key_kind_mismatch(held, key.kind);
    if ((hashed & BLOOM_HASHED_NATIVE) || held == BLOOM_KEY_TEXT)
        hashes[count++] = key.hash;
    if (hashed & BLOOM_HASHED_PARQUET) {
        hashes[count] = bloom_key_parquet_hash(type, value, key);
        count += count == 0 || hashes[1] != hashes[0];
    }
    return count;
}

/* The general probe: of `filter` or else of `value`, however its keys were hashed. */
static pg_noinline bool probe_any(FmgrInfo *flinfo, ProbeSite *site, StoredValue *value,
                                  BloomFilter *filter, Datum key_value, BloomKey key)
{
    const BloomHeader *header = NULL;
    StoredWindow window = {0};
    uint64 hashes[2];
    int count;

    if (filter != NULL)
        count = key_hashes(filter->kind, filter->hashed, site->key_type, key_value, key, hashes);
    else {
        header = bloom_read_headers(value, &window);
        count = key_hashes(header->kind, bloom_header_hashed(header), site->key_type, key_value,
                           key, hashes);
    }
    for (int i = 0; i < count; i++)
        if (filter != NULL ? bloom_probe(filter, hashes[i])
                           : probe_stored(flinfo, site, value, header, hashes[i]))
            return true;
    return false;
}

static pg_noinline ProbeSite *new_site(FunctionCallInfo fcinfo, int key_argument)
{
    FmgrInfo *flinfo = fcinfo->flinfo;
    Oid type = bloom_key_type(get_fn_expr_argtype(flinfo, key_argument), PG_GET_COLLATION());
    ProbeSite *site = MemoryContextAllocZero(flinfo->fn_mcxt, sizeof(ProbeSite));

    site->key_type = type;
    return *stored_fn_extra(flinfo) = site;
}

static inline ProbeSite *site_of(FunctionCallInfo fcinfo, int key_argument)
{
    ProbeSite *site = *stored_fn_extra(fcinfo->flinfo);

    return likely(site != NULL) ? site : new_site(fcinfo, key_argument);
}

/* Whether a value that is whole in memory can be probed with just the native hash. */
static inline bool holds_natively(const BloomHeader *header, BloomKeyKind kind)
{
    return header->version == BLOOM_FORMAT_VERSION && header->kind == kind &&
           bloom_header_hashed(header) == BLOOM_HASHED_NATIVE;
}

/* Both operators, which differ in the argument that has the filter. */
static pg_noinline Datum contains(FunctionCallInfo fcinfo, int filter_argument)
{
    FmgrInfo *flinfo = fcinfo->flinfo;
    ProbeSite *site = site_of(fcinfo, 1 - filter_argument);
    Datum key_value = PG_GETARG_DATUM(1 - filter_argument);
    BloomKey key = bloom_key_from_datum(site->key_type, key_value);
    BloomFilter *filter = expanded_object(PG_GETARG_DATUM(filter_argument), &bloom_methods);
    StoredValue value;

    if (filter != NULL)
        PG_RETURN_BOOL(probe_any(flinfo, site, NULL, filter, key_value, key));
    stored_open(&value, PG_GETARG_DATUM(filter_argument), flinfo, 0);

    const BloomHeader *header = (const BloomHeader *)value.bytes;

    if (likely(header != NULL && holds_natively(header, key.kind)))
        PG_RETURN_BOOL(probe_stored(flinfo, site, &value, header, key.hash));
    PG_RETURN_BOOL(probe_any(flinfo, site, &value, NULL, key_value, key));
}

void bloom_probe_many(FunctionCallInfo fcinfo, int filter_argument, const BloomRowType *row,
                      const Datum *values, const bool *nulls, int count, bool *present)
{
    ProbeSite *site = site_of(fcinfo, 1 - filter_argument);
    Datum filter = PG_GETARG_DATUM(filter_argument);
    Oid type = site->key_type;
    Size width = row != NULL ? row->width : 1;
    BloomFilter *expanded = expanded_object(filter, &bloom_methods);
    StoredValue value = {0};

    if (expanded == NULL)
        stored_open(&value, filter, fcinfo->flinfo, 0);

    const BloomHeader *header = (const BloomHeader *)value.bytes;

    for (int done = 0; done < count; done += BLOOM_BATCH) {
        int batch = Min(count - done, BLOOM_BATCH);
        uint64 hashes[BLOOM_BATCH];
        BloomKeyKind kind = BLOOM_KEY_NONE;

        for (int i = 0; i < batch; i++) {
            Size at = (done + i) * width;
            BloomKey key = row != NULL ? bloom_key_from_fields(row, values + at, nulls + at)
                                       : bloom_key_from_datum(type, values[at]);

            hashes[i] = key.hash;
            kind = key.kind;
        }
        if (header != NULL && header->magic == BLOOM_MAGIC_PLAIN && holds_natively(header, kind)) {
            uint64 mask = probe_batch(fcinfo->flinfo, site, &value, hashes, batch);

            for (int i = 0; i < batch; i++)
                present[done + i] = mask >> i & 1;
        } else
            for (int i = 0; i < batch; i++)
                present[done + i] =
                    probe_any(fcinfo->flinfo, site, &value, expanded, values[(done + i) * width],
                              (BloomKey){kind, hashes[i]});
    }
}

#ifdef CPU_X86
CPU_TARGET_AVX2 static inline bool blocks_contain(const void *blocks, uint32 bits, uint64 hash)
{
    const BloomBlock *block = (const BloomBlock *)blocks + bloom_block_number(bits, hash);

    return _mm256_testc_si256((__m256i)*block, (__m256i)BLOOM_BLOCK_MASK(hash));
}

/*
 * The usual pre-filter, an integer against one split-block layer or a prefilter, in a function that
 * calls nothing. The scan waits for each answer, so every cycle on the way to it shows.
 */
CPU_TARGET_AVX2 static Datum contains_quickly(FunctionCallInfo fcinfo, int filter_argument)
{
    if (fcinfo->flinfo->fn_extra == NULL)
        return contains(fcinfo, filter_argument);

    const ProbeSite *site = *stored_fn_extra(fcinfo->flinfo);
    const BloomHeader *header =
        (const BloomHeader *)stored_peek(PG_GETARG_DATUM(filter_argument), fcinfo->flinfo, 0);

    if (site == NULL || (site->key_type != INT8OID && site->key_type != INT4OID) ||
        header == NULL || !holds_natively(header, BLOOM_KEY_INTEGER))
        return contains(fcinfo, filter_argument);

    uint64 hash = bloom_key_from_datum(site->key_type, PG_GETARG_DATUM(1 - filter_argument)).hash;
    const BloomLayerHeader *head = (const BloomLayerHeader *)(header + 1);

    if (likely(header->layer_count == 1 && header->list_count == 0 &&
               header->magic == BLOOM_MAGIC_PLAIN && head->layout == BLOOM_SPLIT_BLOCK))
        return blocks_contain(head + 1, head->bits, hash);
    if (header->layer_count == 0 && site->prefilter.words != NULL &&
        VARSIZE(header) >= STORED_DIGEST_FROM &&
        ((const uint64 *)(header + 1))[header->list_count] == site->list_digest &&
        !blocks_contain(site->prefilter.words, site->prefilter.head.bits, hash))
        PG_RETURN_BOOL(false);
    return contains(fcinfo, filter_argument);
}
#else
#define contains_quickly contains
#endif

PGBLOOM_FUNCTION(bloom_contains)
{
    return cpu_use_avx2 ? contains_quickly(fcinfo, 0) : contains(fcinfo, 0);
}

PGBLOOM_FUNCTION(bloom_contained)
{
    return cpu_use_avx2 ? contains_quickly(fcinfo, 1) : contains(fcinfo, 1);
}
