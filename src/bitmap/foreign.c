/* bitmap_import and bitmap_export: other products' bitmaps. README.md describes their formats. */
#include "bitmap/call.h"

#include "port/pg_bswap.h"
#include "utils/builtins.h"

#include "base/input.h"
#include "bitmap/bit_string.h"
#include "bitmap/expr.h"
#include "bitmap/ids.h"
#include "bitmap/portable.h"
#include "bitmap/positions.h"
#include "bitmap/query.h"

typedef struct ForeignInput {
    const struct ForeignFormat *format;
    const char *at;
    const char *end;
} ForeignInput;

typedef struct ForeignFormat {
    const char *name;
    FlatBitmap *(*read)(ForeignInput *in);
    bytea *(*write)(Bitmap *set);
    const char *hint; /* where valid bytes come from */
} ForeignFormat;

/* Reading */

static _Noreturn void refuse(const ForeignInput *in, const char *detail)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
            errmsg("invalid bitmap for format \"%s\"", in->format->name),
            errdetail_internal("%s", detail), errhint("%s", in->format->hint));
}

static void require_items(const ForeignInput *in, uint64 count, int width)
{
    if (count > (uint64)(in->end - in->at) / width)
        refuse(in, PORTABLE_TRUNCATED);
}

/* An unsigned little-endian number of up to 8 bytes. */
static uint64 take_number(ForeignInput *in, int width)
{
    uint64 number = 0;

    require_items(in, 1, width);
    memcpy(&number, in->at, width);
    in->at += width;
    return number;
}

/* LEB128. Nine bytes hold any count or length that could be true. */
static uint64 take_varint(ForeignInput *in)
{
    uint64 number = 0;

    for (int shift = 0; shift < 63; shift += 7) {
        uint64 byte = take_number(in, 1);

        number |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
    refuse(in, "A count is too large.");
}

/* Distinct numbers in any order. */
static FlatBitmap *take_list(ForeignInput *in, uint64 count, int width)
{
    require_items(in, count, width);

    int64 *ids = palloc_extended(count * sizeof(int64), MCXT_ALLOC_HUGE);

    for (uint64 i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        ids[i] = (int64)take_number(in, width);
    }

    FlatBitmap *set = bitmap_from_ids(ids, count, BITMAP_OR);

    if (bitmap_flat_count(set) != count)
        refuse(in, "A member is listed twice.");
    pfree(ids);
    return set;
}

/* Adds one 32-bit bitmap under a high word. */
typedef void (*BucketReader)(ForeignInput *in, BitmapBuilder *builder, int32 high);

static void add_portable(ForeignInput *in, BitmapBuilder *builder, int32 high)
{
    const char *problem = portable_add_32(builder, high, &in->at, in->end);

    if (problem != NULL)
        refuse(in, problem);
}

/* CRoaring's own form: a list or portable Roaring, whichever is shorter. */
static void add_native(ForeignInput *in, BitmapBuilder *builder, int32 high)
{
    enum {
        NATIVE_LIST = 1,
        NATIVE_PORTABLE = 2
    };
    uint64 kind = take_number(in, 1);

    if (kind == NATIVE_PORTABLE) {
        add_portable(in, builder, high);
        return;
    }
    if (kind != NATIVE_LIST)
        refuse(in, "A bitmap is neither a list nor Roaring.");

    FlatBitmap *flat = take_list(in, take_number(in, 4), 4);
    Bitmap list;
    BitmapCursor cursor;

    bitmap_open_flat(&list, flat);
    for (bitmap_cursor_start(&cursor, &list); cursor.key != CHUNK_KEY_END;
         bitmap_cursor_next(&cursor))
        bitmap_builder_add(builder, (int64)high * CHUNK_SPAN + cursor.key,
                           bitmap_cursor_chunk(&cursor));
    pfree(flat);
}

static FlatBitmap *take_32(ForeignInput *in, BucketReader add)
{
    BitmapBuilder builder;

    bitmap_builder_start(&builder, in->end - in->at + 64);
    add(in, &builder, 0);
    return bitmap_builder_finish(&builder);
}

typedef enum HighWords {
    HIGH_WORDS_LITTLE_ENDIAN,     /* in unsigned order */
    HIGH_WORDS_BIG_ENDIAN,        /* in unsigned order */
    HIGH_WORDS_BIG_ENDIAN_SIGNED, /* in signed order */
} HighWords;

/* Pairs of a high word and a 32-bit bitmap. */
static FlatBitmap *take_buckets(ForeignInput *in, uint64 count, HighWords form, BucketReader add)
{
    BitmapBuilder negative;
    BitmapBuilder rest;
    int64 previous = PG_INT64_MIN;

    bitmap_builder_start(&negative, 0);
    bitmap_builder_start(&rest, in->end - in->at + 64);
    for (; count > 0; count--) {
        uint32 word = take_number(in, 4);
        int32 high = (int32)(form == HIGH_WORDS_LITTLE_ENDIAN ? word : pg_bswap32(word));
        int64 place = form == HIGH_WORDS_BIG_ENDIAN_SIGNED ? high : (int64)(uint32)high;

        CHECK_FOR_INTERRUPTS();
        if (place <= previous)
            refuse(in, PORTABLE_UNORDERED);
        previous = place;
        add(in, high < 0 ? &negative : &rest, high);
    }
    if (negative.chunks == 0)
        return bitmap_builder_finish(&rest);
    return bitmap_combine_flat(BITMAP_OR, bitmap_builder_finish(&negative),
                               bitmap_builder_finish(&rest));
}

/* Writing */

/* Room for the longest header: a byte and a varint. */
typedef struct ForeignHeader {
    uint8 bytes[16];
    Size size;
} ForeignHeader;

static ForeignHeader header_with_varint(uint8 first, uint64 number)
{
    ForeignHeader header = {{first}, 1};

    for (; number >= 0x80; number >>= 7)
        header.bytes[header.size++] = number | 0x80;
    header.bytes[header.size++] = number;
    return header;
}

static bytea *join(ForeignHeader header, const void *body, Size size)
{
    bytea *result = palloc(VARHDRSZ + header.size + size);

    SET_VARSIZE(result, VARHDRSZ + header.size + size);
    memcpy(VARDATA(result), header.bytes, header.size);
    copy_interruptibly(VARDATA(result) + header.size, body, size);
    return result;
}

/* The header, and then `body` without its first bytes. */
static bytea *join_bytea(ForeignHeader header, const bytea *body, Size skipped)
{
    return join(header, VARDATA(body) + skipped, VARSIZE(body) - VARHDRSZ - skipped);
}

#define MAX_LISTED 32

/* The header, and then each member in `width` bytes. */
static bytea *join_list(ForeignHeader header, Bitmap *set, Size width)
{
    int64 ids[MAX_LISTED];
    char list[sizeof(ids)];
    MemberReader reader;

    Assert(set->count <= MAX_LISTED);
    member_reader_start(&reader, set, PG_INT64_MIN);

    Size count = member_reader_read(&reader, ids, MAX_LISTED);

    for (Size i = 0; i < count; i++)
        memcpy(list + i * width, &ids[i], width);
    return join(header, list, count * width);
}

/* ClickHouse */

enum {
    CLICKHOUSE_LIST = 0,
    CLICKHOUSE_ROARING = 1
};

static FlatBitmap *read_clickhouse(ForeignInput *in, int width)
{
    uint64 kind = take_number(in, 1);

    if (kind != CLICKHOUSE_LIST && kind != CLICKHOUSE_ROARING)
        refuse(in, "The first byte is neither 0 nor 1.");

    uint64 size = take_varint(in);

    if (kind == CLICKHOUSE_LIST) {
        if (size > MAX_LISTED)
            refuse(in, "A list is longer than ClickHouse allows.");
        return take_list(in, size, width);
    }
    if (size != in->end - in->at)
        refuse(in, size > in->end - in->at ? PORTABLE_TRUNCATED : PORTABLE_TRAILING);
    return width == 4
               ? take_32(in, add_portable)
               : take_buckets(in, take_number(in, 8), HIGH_WORDS_LITTLE_ENDIAN, add_portable);
}

static bytea *write_clickhouse(Bitmap *set, int width)
{
    if (set->count <= MAX_LISTED)
        return join_list(header_with_varint(CLICKHOUSE_LIST, set->count), set, width);

    bytea *body = portable_export(set, width == 4 ? PORTABLE_32 : PORTABLE_64);

    return join_bytea(header_with_varint(CLICKHOUSE_ROARING, VARSIZE(body) - VARHDRSZ), body, 0);
}

static FlatBitmap *read_clickhouse32(ForeignInput *in)
{
    return read_clickhouse(in, 4);
}

static FlatBitmap *read_clickhouse64(ForeignInput *in)
{
    return read_clickhouse(in, 8);
}

static bytea *write_clickhouse32(Bitmap *set)
{
    bitmap_require_range(set, 0, PG_UINT32_MAX, "format clickhouse32");
    return write_clickhouse(set, 4);
}

static bytea *write_clickhouse64(Bitmap *set)
{
    return write_clickhouse(set, 8);
}

/* Doris and StarRocks */

enum {
    DORIS_EMPTY = 0,
    DORIS_ONE_32 = 1,
    DORIS_PORTABLE_32 = 2,
    DORIS_ONE_64 = 3,
    DORIS_PORTABLE_64 = 4,
    DORIS_SHORT_LIST = 5,
    DORIS_LIST = 10,
    DORIS_NATIVE_32 = 12,
    DORIS_NATIVE_64 = 13,
};

static FlatBitmap *read_doris(ForeignInput *in)
{
    switch (take_number(in, 1)) {
    case DORIS_EMPTY:
        return bitmap_empty();
    case DORIS_ONE_32:
        return take_list(in, 1, 4);
    case DORIS_ONE_64:
        return take_list(in, 1, 8);
    case DORIS_SHORT_LIST:
        return take_list(in, take_number(in, 1), 8);
    case DORIS_LIST:
        return take_list(in, take_number(in, 4), 8);
    case DORIS_PORTABLE_32:
        return take_32(in, add_portable);
    case DORIS_NATIVE_32:
        return take_32(in, add_native);
    case DORIS_PORTABLE_64:
        return take_buckets(in, take_varint(in), HIGH_WORDS_LITTLE_ENDIAN, add_portable);
    case DORIS_NATIVE_64:
        return take_buckets(in, take_varint(in), HIGH_WORDS_LITTLE_ENDIAN, add_native);
    default:
        refuse(in, "The first byte is not a known type of bitmap.");
    }
}

/* Only the oldest types, which every release of both products reads. */
static bytea *write_doris(Bitmap *set)
{
    if (set->count == 0)
        return join_list((ForeignHeader){{DORIS_EMPTY}, 1}, set, 0);

    bool narrow = bitmap_first(set) >= 0 && bitmap_last(set) <= PG_UINT32_MAX;

    if (set->count == 1)
        return join_list((ForeignHeader){{narrow ? DORIS_ONE_32 : DORIS_ONE_64}, 1}, set,
                         narrow ? 4 : 8);
    if (narrow)
        return join_bytea((ForeignHeader){{DORIS_PORTABLE_32}, 1},
                          portable_export(set, PORTABLE_32), 0);
    return join_bytea(header_with_varint(DORIS_PORTABLE_64, set->buckets),
                      portable_export(set, PORTABLE_64), sizeof(uint64));
}

/* Java */

static FlatBitmap *read_java64(ForeignInput *in)
{
    uint64 is_signed = take_number(in, 1);

    if (is_signed > 1)
        refuse(in, "The first byte is neither 0 nor 1.");
    return take_buckets(in, pg_bswap32(take_number(in, 4)),
                        is_signed ? HIGH_WORDS_BIG_ENDIAN_SIGNED : HIGH_WORDS_BIG_ENDIAN,
                        add_portable);
}

/* In unsigned order, which is the library's default. */
static bytea *write_java64(Bitmap *set)
{
    uint32 count = pg_bswap32(set->buckets);
    ForeignHeader header = {{0}, 1 + sizeof(count)};

    memcpy(header.bytes + 1, &count, sizeof(count));
    return join_bytea(header, portable_export(set, PORTABLE_64_SWAPPED), sizeof(uint64));
}

/* Redis */

static FlatBitmap *read_redis(ForeignInput *in)
{
    FlatBitmap *set = bitmap_from_bit_string((const uint8 *)in->at, in->end - in->at);

    in->at = in->end;
    return set;
}

static bytea *write_redis(Bitmap *set)
{
    bitmap_require_range(set, 0, PG_UINT32_MAX, "format redis");

    Size size = set->count > 0 ? bitmap_last(set) / 8 + 1 : 0;
    bytea *result = palloc(VARHDRSZ + size);

    SET_VARSIZE(result, VARHDRSZ + size);
    bitmap_to_bit_string(set, (uint8 *)VARDATA(result), size);
    return result;
}

/* The SQL functions */

#define CLICKHOUSE_HINT                                                                            \
    "Use clickhouse32 for a groupBitmap of UInt32, and clickhouse64 for one of UInt64 or Int64. "  \
    "Pass hex text through decode(text, 'hex')."
#define DORIS_HINT "Pass the result of bitmap_to_base64 through decode(text, 'base64')."
#define JAVA_HINT                                                                                  \
    "This format is that of Roaring64NavigableMap.serialize. Cast the bytes of serializePortable " \
    "or of a 32-bit RoaringBitmap to bitmap."

static const ForeignFormat formats[] = {
    {"clickhouse32", read_clickhouse32, write_clickhouse32, CLICKHOUSE_HINT},
    {"clickhouse64", read_clickhouse64, write_clickhouse64, CLICKHOUSE_HINT},
    {"doris", read_doris, write_doris, DORIS_HINT},
    {"starrocks", read_doris, write_doris, DORIS_HINT},
    {"java64", read_java64, write_java64, JAVA_HINT},
    {"redis", read_redis, write_redis, NULL /* any bytes are valid */},
};

static const ForeignFormat *find_format(const text *given)
{
    const char *name = text_to_cstring(given);

    for (Size i = 0; i < lengthof(formats); i++)
        if (pg_strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("unknown bitmap format %s", input_quote(name, name + strlen(name))),
            errhint("The formats are clickhouse32, clickhouse64, doris, starrocks, java64 and "
                    "redis. For portable Roaring, cast to or from bytea."));
}

PGBLOOM_FUNCTION(bitmap_import)
{
    const ForeignFormat *format = find_format(PG_GETARG_TEXT_PP(1));
    bytea *bytes = PG_GETARG_BYTEA_PP(0);
    ForeignInput in = {format, VARDATA_ANY(bytes), VARDATA_ANY(bytes) + VARSIZE_ANY_EXHDR(bytes)};
    FlatBitmap *set = format->read(&in);

    if (in.at < in.end)
        refuse(&in, PORTABLE_TRAILING);
    PG_RETURN_POINTER(set);
}

PGBLOOM_FUNCTION(bitmap_export)
{
    const ForeignFormat *format = find_format(PG_GETARG_TEXT_PP(1));
    BITMAP_ARGUMENT(set, 0);

    PG_RETURN_BYTEA_P(format->write(&set));
}
