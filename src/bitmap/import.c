/*
 * Reading portable Roaring. CRoaring's own reader ignores the offset table, allocates every
 * container and cannot be cancelled, so the bytes are checked here and go straight to the builder.
 */
#include "bitmap/portable.h"

#include "base/cpu.h"

/* Portable data has no alignment at all. */
typedef uint16 Unaligned16 __attribute__((aligned(1)));
typedef uint32 Unaligned32 __attribute__((aligned(1)));
typedef uint64 Unaligned64 __attribute__((aligned(1)));

#define READ16(at) (*(const Unaligned16 *)(at))
#define READ32(at) (*(const Unaligned32 *)(at))

/* One 32-bit bitmap in the input. */
typedef struct Roaring32 {
    const char *bytes;
    PortableLayout layout;
    Size length;
} Roaring32;

typedef struct ContainerHeader {
    uint16 key;
    int count;
    ChunkKind kind;
} ContainerHeader;

static _Noreturn void refuse(const char *detail, bool may_be_foreign)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
            errmsg("invalid portable Roaring bitmap"), errdetail_internal("%s", detail),
            may_be_foreign
                ? errhint("For a bitmap of ClickHouse, Doris, StarRocks, Redis or Java's "
                          "Roaring64NavigableMap, use bitmap_import(bytes, format).")
                : 0);
}

static inline ContainerHeader container_header(const Roaring32 *roaring, Size i)
{
    const char *at = roaring->bytes + roaring->layout.descriptions + 4 * i;
    int count = READ16(at + 2) + 1;
    bool is_runs = roaring->layout.has_runs && (roaring->bytes[4 + i / 8] >> (i % 8) & 1);

    return (ContainerHeader){READ16(at), count,
                             is_runs                    ? CHUNK_RUNS
                             : count <= CHUNK_MAX_ARRAY ? CHUNK_ARRAY
                                                        : CHUNK_BITSET};
}

/* The bytes that a container takes. */
static inline Size data_size(ContainerHeader chunk, const char *data)
{
    return chunk.kind == CHUNK_RUNS ? 2 + sizeof(ChunkRun) * READ16(data)
                                    : 2 * (Size)Min(chunk.count, CHUNK_BITSET_UNITS);
}

/* Checks the structure of the 32-bit bitmap at `bytes`. Returns what is wrong, or NULL. */
static const char *check_structure_32(Roaring32 *roaring, const char *bytes, Size available)
{
    if (available < 8)
        return PORTABLE_TRUNCATED;
    if (READ16(bytes) == PORTABLE_COOKIE_RUNS)
        roaring->layout = portable_layout(READ16(bytes + 2) + 1, true);
    else if (READ32(bytes) == PORTABLE_COOKIE_NO_RUNS && READ32(bytes + 4) <= CHUNK_SPAN)
        roaring->layout = portable_layout(READ32(bytes + 4), false);
    else
        return "A bitmap does not start with a valid Roaring header.";
    roaring->bytes = bytes;

    Size chunks = roaring->layout.chunks;
    Size at = roaring->layout.data;

    for (Size i = 0; i < chunks; i++) {
        if (at + 2 > available)
            return PORTABLE_TRUNCATED;

        ContainerHeader chunk = container_header(roaring, i);

        if (i > 0 && chunk.key <= container_header(roaring, i - 1).key)
            return "Containers are not in ascending order.";
        if (roaring->layout.has_offsets &&
            READ32(bytes + roaring->layout.data - 4 * (chunks - i)) != at)
            return "A container's offset is not where its data starts.";
        at += data_size(chunk, bytes + at);
    }
    roaring->length = at;
    return at > available ? PORTABLE_TRUNCATED : NULL;
}

/* The same for the 64-bit format. Finds where the buckets of negative members start. */
static const char *check_structure_64(const char *bytes, Size length, Size *negative)
{
    Size at = 8;
    int64 previous = -1;
    Roaring32 roaring;

    *negative = length;
    if (length < at)
        return PORTABLE_TRUNCATED;
    for (uint64 left = *(const Unaligned64 *)bytes; left > 0; left--) {
        CHECK_FOR_INTERRUPTS();

        const char *problem = length - at < 4
                                  ? PORTABLE_TRUNCATED
                                  : check_structure_32(&roaring, bytes + at + 4, length - at - 4);

        if (problem != NULL)
            return problem;
        if (READ32(bytes + at) <= previous)
            return PORTABLE_UNORDERED;
        previous = READ32(bytes + at);
        if (previous > PG_INT32_MAX)
            *negative = Min(*negative, at);
        at += 4 + roaring.length;
    }
    return at < length ? PORTABLE_TRAILING : NULL;
}

/* Loops of a fixed length are what the compiler turns into vector code. */
#define VECTOR_STEP 32

CPU_CLONED(bool, strictly_ascends, (const uint16 *values, int count), (values, count))
{
    uint16 faults = 0;

    for (; count > VECTOR_STEP; count -= VECTOR_STEP, values += VECTOR_STEP)
        for (int i = 0; i < VECTOR_STEP; i++)
            faults |= values[i] >= values[i + 1];
    for (int i = 1; i < count; i++)
        faults |= values[i - 1] >= values[i];
    return faults == 0;
}

/* The format allows runs that touch; they are joined. */
static BitmapChunk read_runs(const char *data, ChunkRun *runs)
{
    int count = 0;
    int next = 0;

    for (Size i = 0; i < READ16(data); i++) {
        ChunkRun run = {READ16(data + 2 + 4 * i), READ16(data + 4 + 4 * i)};

        if (run.first < next || chunk_run_last(run) >= CHUNK_SPAN)
            refuse("Runs overlap, or pass the end of their container.", false);
        if (count > 0 && run.first == next)
            runs[count - 1].last_offset += run.last_offset + 1;
        else
            runs[count++] = run;
        next = chunk_run_last(run) + 1;
    }
    return chunk_of_runs(runs, count);
}

/* Checks the members of one container, and adds it. */
static void add_chunk(BitmapBuilder *builder, int64 key, ContainerHeader header, const char *data)
{
    ChunkBuffer buffer;
    ChunkRun *many_runs = NULL;
    int64 count_before = builder->count;
    BitmapChunk chunk;

    if (header.kind == CHUNK_RUNS) {
        if (READ16(data) > CHUNK_MAX_RUNS)
            many_runs = palloc(READ16(data) * sizeof(ChunkRun));
        chunk = read_runs(data, many_runs ? many_runs : buffer.runs);
    } else {
        Size size = data_size(header, data);

        chunk = (BitmapChunk){data, (int32)size / 2, header.kind, false};
        if ((uintptr_t)data % 2 != 0)
            chunk.data = memmove(&buffer, data, size);
        if (chunk.kind == CHUNK_ARRAY && !strictly_ascends(chunk.data, chunk.units))
            refuse("An array container is not in ascending order.", false);
    }
    bitmap_builder_add(builder, key, chunk);
    if (builder->count - count_before != header.count)
        refuse("A container does not have as many members as its header says.", false);
    if (many_runs != NULL)
        pfree(many_runs);
}

/* Adds the chunks whose 16-bit keys are in [least, end), under the keys base + key. */
static void add_roaring32(BitmapBuilder *builder, const Roaring32 *roaring, int64 base, int least,
                          int end)
{
    const char *data = roaring->bytes + roaring->layout.data;

    for (Size i = 0; i < roaring->layout.chunks; i++) {
        ContainerHeader chunk = container_header(roaring, i);

        if (chunk.key >= least && chunk.key < end)
            add_chunk(builder, base + chunk.key, chunk, data);
        data += data_size(chunk, data);
    }
}

const char *portable_add_32(BitmapBuilder *builder, int32 high, const char **at, const char *end)
{
    Roaring32 roaring;
    const char *problem = check_structure_32(&roaring, *at, end - *at);

    CHECK_FOR_INTERRUPTS();
    if (problem == NULL) {
        add_roaring32(builder, &roaring, (int64)high * CHUNK_SPAN, 0, CHUNK_SPAN);
        *at += roaring.length;
    }
    return problem;
}

/* Adds buckets of the 64-bit format, whose structure has been checked. */
static void add_buckets(BitmapBuilder *builder, const char *at, const char *end)
{
    while (at < end) {
        int32 high = (int32)READ32(at);

        at += sizeof(high);
        portable_add_32(builder, high, &at, end);
    }
}

FlatBitmap *portable_import(const char *bytes, Size length, PortableFormat format)
{
    BitmapBuilder builder;
    Roaring32 roaring = {0};

    bitmap_builder_start(&builder, length + 64);
    if (format == PORTABLE_EITHER || format == PORTABLE_64) {
        Size negative;
        const char *problem = check_structure_64(bytes, length, &negative);

        if (problem == NULL) {
            add_buckets(&builder, bytes + negative, bytes + length);
            add_buckets(&builder, bytes + 8, bytes + negative);
            return bitmap_builder_finish(&builder);
        }
        if (format == PORTABLE_64 || length < 4 ||
            (READ16(bytes) != PORTABLE_COOKIE_RUNS && READ32(bytes) != PORTABLE_COOKIE_NO_RUNS))
            refuse(problem, format == PORTABLE_EITHER);
    }

    const char *problem = check_structure_32(&roaring, bytes, length);
    int first_negative = format == PORTABLE_32_SIGNED ? CHUNK_SPAN / 2 : CHUNK_SPAN;

    if (problem != NULL || roaring.length < length)
        refuse(problem ? problem : PORTABLE_TRAILING, false);
    if (format == PORTABLE_EITHER && roaring.layout.chunks > 0 &&
        container_header(&roaring, roaring.layout.chunks - 1).key >= CHUNK_SPAN / 2)
        ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
                errmsg("32-bit Roaring bitmap needs bitmap_from_roaring32 to say its sign"),
                errdetail("It has a member that is either negative, or 2147483648 or more."),
                errhint("Use bitmap_from_roaring32(bytes, signed => true) for pg_roaringbitmap's "
                        "values, or signed => false for unsigned ids."));
    if (format == PORTABLE_32_SIGNED)
        add_roaring32(&builder, &roaring, -CHUNK_SPAN, first_negative, CHUNK_SPAN);
    add_roaring32(&builder, &roaring, 0, 0, first_negative);
    return bitmap_builder_finish(&builder);
}
