/*
 * Reading portable Roaring. CRoaring's own reader ignores the offset table, allocates every
 * container and cannot be cancelled, so the bytes are checked here and go straight to the builder.
 */
#include "bitmap/portable.h"

#include "base/cpu.h"
#include "bitmap/builder.h"

/* Portable data has no alignment at all. */
typedef uint16 Unaligned16 __attribute__((aligned(1)));
typedef uint32 Unaligned32 __attribute__((aligned(1)));
typedef uint64 Unaligned64 __attribute__((aligned(1)));

#define READ16(at) (*(const Unaligned16 *)(at))
#define READ32(at) (*(const Unaligned32 *)(at))

/* One 32-bit bitmap in the input. */
typedef struct Piece {
    const char *bytes;
    PortableLayout layout;
    Size length;
} Piece;

typedef struct Description {
    uint16 key;
    int count;
    ChunkKind kind;
} Description;

static pg_noinline void refuse(const char *detail)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
            errmsg("invalid portable Roaring bitmap"), errdetail_internal("%s", detail));
}

static inline Description describe(const Piece *piece, Size i)
{
    const char *at = piece->bytes + piece->layout.descriptions + 4 * i;
    int count = READ16(at + 2) + 1;
    bool is_runs = piece->layout.has_runs && (piece->bytes[4 + i / 8] >> (i % 8) & 1);

    return (Description){READ16(at), count,
                         is_runs                    ? CHUNK_RUNS
                         : count <= CHUNK_MAX_ARRAY ? CHUNK_ARRAY
                                                    : CHUNK_BITSET};
}

static inline Size data_size(Description chunk, const char *data)
{
    return chunk.kind == CHUNK_RUNS ? 2 + sizeof(ChunkRun) * READ16(data)
                                    : 2 * (Size)Min(chunk.count, CHUNK_BITSET_UNITS);
}

#define CUT_SHORT "The bytes end before the bitmap does."
#define TRAILING "There are bytes after the end of the bitmap."

/* Checks the structure of the piece at the start of some bytes. Returns what is wrong, or NULL. */
static const char *measure(Piece *piece, const char *bytes, Size available)
{
    if (available < 8)
        return CUT_SHORT;
    if (READ16(bytes) == PORTABLE_COOKIE_RUNS)
        piece->layout = portable_layout(READ16(bytes + 2) + 1, true);
    else if (READ32(bytes) == PORTABLE_COOKIE_NO_RUNS && READ32(bytes + 4) <= CHUNK_SPAN)
        piece->layout = portable_layout(READ32(bytes + 4), false);
    else
        return "A bitmap does not start with a valid Roaring header.";
    piece->bytes = bytes;

    Size chunks = piece->layout.chunks;
    Size at = piece->layout.data;

    for (Size i = 0; i < chunks; i++) {
        if (at + 2 > available)
            return CUT_SHORT;

        Description chunk = describe(piece, i);

        if (i > 0 && chunk.key <= describe(piece, i - 1).key)
            return "Containers are not in ascending order.";
        if (piece->layout.has_offsets &&
            READ32(bytes + piece->layout.data - 4 * (chunks - i)) != at)
            return "A container's offset is not where its data starts.";
        at += data_size(chunk, bytes + at);
    }
    piece->length = at;
    return at > available ? CUT_SHORT : NULL;
}

/* The same for the 64-bit format. Finds where the buckets of negative members start. */
static const char *measure_64(const char *bytes, Size length, Size *negative)
{
    Size at = 8;
    int64 previous = -1;
    Piece piece;

    *negative = length;
    if (length < at)
        return CUT_SHORT;
    for (uint64 left = *(const Unaligned64 *)bytes; left > 0; left--) {
        CHECK_FOR_INTERRUPTS();

        const char *problem =
            length - at < 4 ? CUT_SHORT : measure(&piece, bytes + at + 4, length - at - 4);

        if (problem != NULL)
            return problem;
        if (READ32(bytes + at) <= previous)
            return "High words are not in ascending order.";
        previous = READ32(bytes + at);
        if (previous > PG_INT32_MAX)
            *negative = Min(*negative, at);
        at += 4 + piece.length;
    }
    return at < length ? TRAILING : NULL;
}

/* Blocks of a fixed size are what the compiler turns into vector code. */
#define BLOCK 32

CPU_CLONED(bool, strictly_ascends, (const uint16 *values, int count), (values, count))
{
    uint16 faults = 0;

    for (; count > BLOCK; count -= BLOCK, values += BLOCK)
        for (int i = 0; i < BLOCK; i++)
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
            refuse("Runs overlap, or pass the end of their container.");
        if (count > 0 && run.first == next)
            runs[count - 1].more += run.more + 1;
        else
            runs[count++] = run;
        next = chunk_run_last(run) + 1;
    }
    return chunk_of_runs(runs, count);
}

static void add_chunk(BitmapBuilder *builder, int64 key, Description description, const char *data)
{
    ChunkBuffer buffer;
    ChunkRun *many_runs = NULL;
    int64 count_before = builder->count;
    BitmapChunk chunk;

    if (description.kind == CHUNK_RUNS) {
        if (READ16(data) > CHUNK_MAX_RUNS)
            many_runs = palloc(READ16(data) * sizeof(ChunkRun));
        chunk = read_runs(data, many_runs ? many_runs : buffer.runs);
    } else {
        Size size = data_size(description, data);

        chunk = (BitmapChunk){data, (int32)size / 2, description.kind, false};
        if ((uintptr_t)data % 2 != 0)
            chunk.data = memmove(&buffer, data, size);
        if (chunk.kind == CHUNK_ARRAY && !strictly_ascends(chunk.data, chunk.units))
            refuse("An array container is not in ascending order.");
    }
    bitmap_builder_add(builder, key, chunk);
    if (builder->count - count_before != description.count)
        refuse("A container does not have as many members as its header says.");
    if (many_runs != NULL)
        pfree(many_runs);
}

/* Adds the chunks whose 16-bit keys are in [least, end), under the keys base + key. */
static void add_piece(BitmapBuilder *builder, const Piece *piece, int64 base, int least, int end)
{
    const char *data = piece->bytes + piece->layout.data;

    for (Size i = 0; i < piece->layout.chunks; i++) {
        Description chunk = describe(piece, i);

        if (chunk.key >= least && chunk.key < end)
            add_chunk(builder, base + chunk.key, chunk, data);
        data += data_size(chunk, data);
    }
}

static void add_buckets(BitmapBuilder *builder, const char *at, const char *end)
{
    for (Piece piece = {0}; at < end; at += 4 + piece.length) {
        CHECK_FOR_INTERRUPTS();
        measure(&piece, at + 4, end - at - 4);
        add_piece(builder, &piece, (int64)(int32)READ32(at) * CHUNK_SPAN, 0, CHUNK_SPAN);
    }
}

FlatBitmap *bitmap_import(const char *bytes, Size length, PortableFormat format)
{
    BitmapBuilder builder;
    Piece piece = {0};

    bitmap_builder_start(&builder, length + 64);
    if (format == PORTABLE_EITHER || format == PORTABLE_64) {
        Size negative;
        const char *problem = measure_64(bytes, length, &negative);

        if (problem == NULL) {
            add_buckets(&builder, bytes + negative, bytes + length);
            add_buckets(&builder, bytes + 8, bytes + negative);
            return bitmap_builder_finish(&builder);
        }
        if (format == PORTABLE_64 || length < 4 ||
            (READ16(bytes) != PORTABLE_COOKIE_RUNS && READ32(bytes) != PORTABLE_COOKIE_NO_RUNS))
            refuse(problem);
    }

    const char *problem = measure(&piece, bytes, length);
    int first_negative = format == PORTABLE_32_SIGNED ? CHUNK_SPAN / 2 : CHUNK_SPAN;

    if (problem != NULL || piece.length < length)
        refuse(problem ? problem : TRAILING);
    if (format == PORTABLE_EITHER && piece.layout.chunks > 0 &&
        describe(&piece, piece.layout.chunks - 1).key >= CHUNK_SPAN / 2)
        ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
                errmsg("32-bit Roaring bitmap needs bitmap_from_roaring32 to say its sign"),
                errdetail("It has a member that is either negative, or 2147483648 or more."),
                errhint("Use bitmap_from_roaring32(bytes, signed => true) for pg_roaringbitmap's "
                        "values, or signed => false for unsigned ids."));
    if (format == PORTABLE_32_SIGNED)
        add_piece(&builder, &piece, -CHUNK_SPAN, first_negative, CHUNK_SPAN);
    add_piece(&builder, &piece, 0, 0, first_negative);
    return bitmap_builder_finish(&builder);
}
