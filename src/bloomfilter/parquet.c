#include "bloomfilter/parquet.h"

#include "bloomfilter/datum.h"

/* Types of Thrift's compact protocol. */
#define THRIFT_STOP 0
#define THRIFT_I32 5
#define THRIFT_STRUCT 12

/* Fields of Parquet's BloomFilterHeader. The last three are unions with one member so far. */
enum {
    FIELD_NUM_BYTES = 1,
    FIELD_ALGORITHM,
    FIELD_HASH,
    FIELD_COMPRESSION
};

static const struct ColumnType {
    const char *name;
    BloomKeyKind kind;
    uint8 hashed;
} column_types[] = {{"smallint", BLOOM_KEY_INTEGER, BLOOM_HASHED_BOTH},
                    {"int2", BLOOM_KEY_INTEGER, BLOOM_HASHED_BOTH},
                    {"integer", BLOOM_KEY_INTEGER, BLOOM_HASHED_BOTH},
                    {"int", BLOOM_KEY_INTEGER, BLOOM_HASHED_BOTH},
                    {"int4", BLOOM_KEY_INTEGER, BLOOM_HASHED_BOTH},
                    {"bigint", BLOOM_KEY_INTEGER, BLOOM_HASHED_BOTH},
                    {"int8", BLOOM_KEY_INTEGER, BLOOM_HASHED_BOTH},
                    {"text", BLOOM_KEY_TEXT, BLOOM_HASHED_PARQUET},
                    {"varchar", BLOOM_KEY_TEXT, BLOOM_HASHED_PARQUET},
                    {"bytea", BLOOM_KEY_BYTEA, BLOOM_HASHED_NATIVE},
                    {"uuid", BLOOM_KEY_UUID, BLOOM_HASHED_NATIVE}};

typedef struct Input {
    const uint8 *next;
    const uint8 *end;
} Input;

static void require(bool condition, const char *problem)
{
    if (!condition)
        ereport(
            ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
            errmsg("invalid Parquet Bloom filter"), errdetail_internal("%s", problem),
            errhint("Pass the bytes from the column chunk's bloom_filter_offset on, or NULL if it "
                    "has no filter."));
}

static uint8 read_byte(Input *in)
{
    require(in->next < in->end, "The header is cut short.");
    return *in->next++;
}

/* Thrift's signed variable-length integer. */
static int64 read_zigzag(Input *in)
{
    uint64 value = 0;
    uint8 byte = 0x80;

    for (int shift = 0; byte & 0x80; shift += 7) {
        require(shift < 32, "A number in the header is too long.");
        byte = read_byte(in);
        value |= (uint64)(byte & 0x7f) << shift;
    }
    return (int64)(value >> 1) ^ -(int64)(value & 1);
}

/* Returns the next field's type, and moves `id` on to it. */
static int read_field(Input *in, int64 *id)
{
    uint8 byte = read_byte(in);

    if (byte != THRIFT_STOP)
        *id = byte >> 4 != 0 ? *id + (byte >> 4) : read_zigzag(in);
    return byte & 15;
}

/* Whether a union holds its first member, an empty struct. */
static bool read_first_member(Input *in)
{
    int64 id = 0;

    return read_field(in, &id) == THRIFT_STRUCT && id == 1 && read_byte(in) == THRIFT_STOP &&
           read_byte(in) == THRIFT_STOP;
}

/* Returns the size of the bitset. */
static int64 read_header(Input *in)
{
    int64 size = 0;
    int64 id = 0;
    int seen = 0;

    for (int type; (type = read_field(in, &id)) != THRIFT_STOP; seen |= 1 << (id - 1)) {
        require(id >= FIELD_NUM_BYTES && id <= FIELD_COMPRESSION && (seen & 1 << (id - 1)) == 0 &&
                    type == (id == FIELD_NUM_BYTES ? THRIFT_I32 : THRIFT_STRUCT),
                "The bytes do not start with a BloomFilterHeader.");
        if (id == FIELD_NUM_BYTES)
            size = read_zigzag(in);
        else
            require(read_first_member(in),
                    "Only uncompressed split-block filters with XXH64 can be read.");
    }
    require(seen == (1 << FIELD_COMPRESSION) - 1, "The header lacks a field.");
    return size;
}

static const struct ColumnType *find_column_type(const char *name)
{
    for (Size i = 0; i < lengthof(column_types); i++)
        if (pg_strcasecmp(name, column_types[i].name) == 0)
            return &column_types[i];
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("unknown Parquet column type \"%s\"", name),
            errhint("Use integer, bigint, text, bytea or uuid."));
}

/* Reads the header, and returns the size of the bitset, which any other bytes may follow. */
static int64 find_bitset(Input *in)
{
    int64 size = read_header(in);

    require(size > 0 && size % BLOOM_BLOCK_BYTES == 0,
            "The bitset is not a whole number of blocks.");
    require(size <= in->end - in->next, psprintf("The header calls for %lld bytes, but %zu follow.",
                                                 (long long)size, (Size)(in->end - in->next)));
    return size;
}

BloomFilter *bloom_parse_parquet(const bytea *bytes, const char *column_type)
{
    const struct ColumnType *type = find_column_type(column_type);
    BloomFilter *filter = bloom_new(false);

    if (bytes != NULL) {
        const uint8 *start = (const uint8 *)VARDATA_ANY(bytes);
        Input in = {start, start + VARSIZE_ANY_EXHDR(bytes)};
        int64 size = find_bitset(&in);

        bloom_set_fixed(filter, BLOOM_SPLIT_BLOCK, size * 8, BLOOM_BLOCK_WORDS);
        copy_interruptibly(filter->layers->words, in.next, size);
    } else {
        bloom_set_fixed(filter, BLOOM_SPLIT_BLOCK, BLOOM_BLOCK_BITS, BLOOM_BLOCK_WORDS);
        memset(filter->layers->words, 0xff, BLOOM_BLOCK_BYTES);
    }
    filter->layers->head = bloom_layer_measure(filter->layers, filter->layers);
    filter->kind = type->kind;
    filter->hashed = type->hashed;
    return filter;
}
