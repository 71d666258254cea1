/*
 * Encoding and checking rows. Each piece of a row has its own check: an UPDATE logs everything
 * between the first and the last byte that changed, so one check for the row would lengthen that.
 */
#include "filter_table/format.h"

#include "bloomfilter/shape.h"

#define PIECE_BYTES BLOOM_BLOCK_BYTES
#define CHECKED_PIECE_BYTES (PIECE_BYTES + sizeof(uint32))
#define MAX_PIECES 256

StaticAssertDecl(sizeof(FilterSettings) == 64 && offsetof(FilterShard, words) == PIECE_BYTES &&
                     sizeof(FilterShard) <= (Size)MAX_PIECES * PIECE_BYTES,
                 "the stored structs have no padding, and are whole pieces");

static inline __attribute__((flatten)) uint32 piece_check(const char *piece, uint64 seed)
{
    return (uint32)XXH64(piece, PIECE_BYTES, seed);
}

static bytea *encode(const void *source, Size pieces, uint64 seed)
{
    Size size = VARHDRSZ + pieces * CHECKED_PIECE_BYTES;
    bytea *value = palloc(size);

    SET_VARSIZE(value, size);
    for (Size i = 0; i < pieces; i++) {
        const char *from = (const char *)source + i * PIECE_BYTES;
        char *to = VARDATA(value) + i * CHECKED_PIECE_BYTES;
        uint32 check = piece_check(from, seed + i);

        memcpy(to, from, PIECE_BYTES);
        memcpy(to + PIECE_BYTES, &check, sizeof(check));
    }
    return value;
}

/* Returns the number of pieces, or 0 if they are damaged or do not fit. */
static Size decode(void *target, Size room, const bytea *value, uint64 seed)
{
    Size pieces = VARSIZE_ANY_EXHDR(value) / CHECKED_PIECE_BYTES;

    if (VARSIZE_ANY_EXHDR(value) % CHECKED_PIECE_BYTES != 0 || pieces > room / PIECE_BYTES)
        return 0;
    for (Size i = 0; i < pieces; i++) {
        const char *from = VARDATA_ANY(value) + i * CHECKED_PIECE_BYTES;
        uint32 check;

        memcpy(&check, from + PIECE_BYTES, sizeof(check));
        if (check != piece_check(from, seed + i))
            return 0;
        memcpy((char *)target + i * PIECE_BYTES, from, PIECE_BYTES);
    }
    return pieces;
}

bytea *filter_settings_encode(const FilterSettings *settings)
{
    return encode(settings, sizeof(*settings) / PIECE_BYTES, 0);
}

bool filter_settings_decode(FilterSettings *settings, const bytea *value)
{
    if (VARSIZE_ANY_EXHDR(value) < offsetof(FilterSettings, cells))
        return false;
    memcpy(settings, VARDATA_ANY(value), offsetof(FilterSettings, cells));
    if (settings->magic != FILTER_TABLE_MAGIC)
        return false;
    if (settings->version > FILTER_TABLE_VERSION)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("this filter table has format version %d, but this pgbloom reads up to %d",
                       settings->version, FILTER_TABLE_VERSION),
                errhint("Install the release of pgbloom that made it."));
    return decode(settings, sizeof(*settings), value, 0) == sizeof(*settings) / PIECE_BYTES &&
           settings->version == FILTER_TABLE_VERSION && settings->cells >= FILTER_BITS &&
           settings->cells <= FILTER_STAMPS && settings->roots >= 1 &&
           settings->roots <= FILTER_MAX_ROOTS && settings->kind != BLOOM_KEY_NONE &&
           bloom_key_kind_is_valid(settings->kind) && settings->fpp >= BLOOM_MIN_FPP &&
           settings->fpp <= BLOOM_MAX_FPP &&
           (settings->cells == FILTER_STAMPS) == (settings->tick > 0);
}

static Size shard_pieces(const FilterShard *shard, const FilterSettings *settings)
{
    BloomLayerHeader head = filter_shard_head(shard);
    Size bytes = bloom_layer_bytes(&head, settings->cells != FILTER_BITS);

    return 1 + (bytes + PIECE_BYTES - 1) / PIECE_BYTES;
}

static uint64 shard_seed(const FilterSettings *settings, int64 number)
{
    return settings->seed + (uint64)number * MAX_PIECES;
}

bytea *filter_shard_encode(const FilterShard *shard, const FilterSettings *settings, int64 number)
{
    Assert(shard_pieces(shard, settings) * PIECE_BYTES <= sizeof(*shard));
    return encode(shard, shard_pieces(shard, settings), shard_seed(settings, number));
}

bool filter_shard_decode(FilterShard *shard, const FilterSettings *settings, int64 number,
                         const bytea *value)
{
    Size pieces = decode(shard, sizeof(*shard), value, shard_seed(settings, number));

    if (pieces == 0 || pieces != shard_pieces(shard, settings) || shard->bits == 0 ||
        shard->limit > shard->bits || shard->base < 0)
        return false;
    if (shard->layout == BLOOM_SPLIT_BLOCK)
        return shard->hashes == BLOOM_BLOCK_WORDS && shard->bits % BLOOM_BLOCK_BITS == 0;
    return shard->layout == BLOOM_CLASSIC && shard->hashes >= 1 &&
           shard->hashes <= BLOOM_MAX_HASHES && shard->bits % 64 == 0;
}
