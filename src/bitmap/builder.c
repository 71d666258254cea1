#include "bitmap/builder.h"

#include "base/stored.h"

/* An upper bound on the size of the 64-bit portable form. */
static inline uint64 export_size(uint64 data_bytes, uint64 chunks, uint64 run_chunks,
                                 uint64 buckets)
{
    return 8 + 12 * buckets + 8 * chunks + chunks / 8 + 2 * run_chunks + data_bytes;
}

static inline void check_export_size(uint64 size)
{
    if (unlikely(size > MAX_EXPORT_BYTES))
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("bitmap would take more than %zu MB", MAX_EXPORT_BYTES / 1000000),
                errhint("Split the set over several rows by id range."));
}

void bitmap_check_run_chunks(uint64 chunks)
{
    check_export_size(export_size(chunks * sizeof(ChunkRun), chunks, chunks, chunks / CHUNK_SPAN));
}

static inline void part_start(BitmapBuilderPart *part, Size size)
{
    part->bytes = (char *)part->small;
    part->size = size;
    part->capacity = sizeof(part->small);
}

static inline bool part_is_allocated(const BitmapBuilderPart *part)
{
    return part->bytes != (const char *)part->small;
}

static pg_noinline void part_resize(BitmapBuilder *builder, BitmapBuilderPart *part, Size capacity)
{
    if (part_is_allocated(part))
        part->bytes = repalloc(part->bytes, capacity);
    else
        part->bytes =
            memmove(MemoryContextAlloc(builder->context, capacity), part->small, part->size);
    part->capacity = capacity;
}

/* Makes a part longer, and returns the new bytes. */
static inline void *part_extend(BitmapBuilder *builder, BitmapBuilderPart *part, Size length)
{
    if (unlikely(part->size + length > part->capacity)) {
        Size guess = Max(2 * part->capacity, part == &builder->data ? builder->expected_size : 0);

        part_resize(builder, part, Max(part->size + length, Min(guess, MAX_EXPORT_BYTES)));
    }
    part->size += length;
    return part->bytes + part->size - length;
}

#define APPEND(builder, part, type, value)                                                         \
    (*(type *)part_extend(builder, &(builder)->parts[part], sizeof(type)) = (value))

void bitmap_builder_start(BitmapBuilder *builder, Size expected_size)
{
    builder->context = CurrentMemoryContext;
    builder->count = 0;
    builder->chunks = builder->run_chunks = 0;
    builder->high = PG_INT64_MIN;
    builder->expected_size = expected_size;
    part_start(&builder->data, sizeof(FlatBitmap));
    for (int part = 0; part < BITMAP_PART_COUNT; part++)
        part_start(&builder->parts[part], 0);
}

static inline uint32 bucket_count(const BitmapBuilder *builder)
{
    return builder->parts[BITMAP_PART_BUCKETS].size / sizeof(BitmapBucket);
}

static inline void check_size(const BitmapBuilder *builder)
{
    check_export_size(export_size(builder->data.size - sizeof(FlatBitmap), builder->chunks,
                                  builder->run_chunks, bucket_count(builder)));
}

/* The chunk is canonical, and has `count` members. */
static pg_attribute_always_inline void append_chunk(BitmapBuilder *builder, int64 key,
                                                    BitmapChunk chunk, int count)
{
    Assert(key >> 16 > builder->high ||
           (key >> 16 == builder->high &&
            (uint16)key > ((uint16 *)builder->parts[BITMAP_PART_KEYS].bytes)[builder->chunks - 1]));
    if (key >> 16 != builder->high) {
        builder->high = key >> 16;
        APPEND(builder, BITMAP_PART_BUCKETS, BitmapBucket,
               ((BitmapBucket){(int32)builder->high, builder->chunks}));
    }
    if (builder->chunks % BITMAP_RANK_STRIDE == 0 && builder->chunks > 0) {
        CHECK_FOR_INTERRUPTS();
        check_size(builder);
        APPEND(builder, BITMAP_PART_RANKS, BitmapRank, builder->count);
    }

    chunk_copy_data(chunk, part_extend(builder, &builder->data, chunk.units * sizeof(uint16)));

    uint32 end = (builder->data.size - sizeof(FlatBitmap)) / sizeof(uint16);

    APPEND(builder, BITMAP_PART_ENDS, uint32, end << 2 | chunk.kind);
    APPEND(builder, BITMAP_PART_KEYS, uint16, (uint16)key);
    builder->chunks++;
    builder->run_chunks += chunk.kind == CHUNK_RUNS;
    builder->count += count;
}

static pg_noinline void append_canonicalized(BitmapBuilder *builder, int64 key, BitmapChunk chunk)
{
    ChunkBuffer buffer;
    int count;

    chunk = chunk_canonical(chunk, &buffer, &count);
    if (count > 0)
        append_chunk(builder, key, chunk, count);
}

void bitmap_builder_add(BitmapBuilder *builder, int64 key, BitmapChunk chunk)
{
    if (chunk.units == 0)
        return;
    if (chunk.kind == CHUNK_ARRAY && (chunk.canonical || chunk.units <= 2))
        append_chunk(builder, key, chunk, chunk.units);
    else if (chunk.kind == CHUNK_RUNS && chunk.units == 2 &&
             ((const ChunkRun *)chunk.data)->last_offset >= 2)
        append_chunk(builder, key, chunk, ((const ChunkRun *)chunk.data)->last_offset + 1);
    else
        append_canonicalized(builder, key, chunk);
}

FlatBitmap *bitmap_builder_finish(BitmapBuilder *builder)
{
    BitmapBuilderPart *data = &builder->data;
    Size at = INTALIGN(data->size);
    Size size =
        at + bitmap_directory_offset(builder->chunks, bucket_count(builder), BITMAP_PART_COUNT);

    check_size(builder);
    /*
     * Room to spare is kept, within reason. malloc maps fresh pages for any request larger than the
     * largest block yet freed, so after a shrunk result it would do so again at every call.
     */
    if (!part_is_allocated(data) || stored_sealed_size(size) > data->capacity ||
        size < data->capacity / 2)
        part_resize(builder, data, stored_sealed_size(size));
    if (at > data->size)
        *(uint16 *)(data->bytes + data->size) = 0;
    for (int i = 0; i < BITMAP_PART_COUNT; i++) {
        BitmapBuilderPart *part = &builder->parts[i];

        if (part_is_allocated(part)) {
            copy_interruptibly(data->bytes + at, part->bytes, part->size);
            pfree(part->bytes);
        } else
            memmove(data->bytes + at, part->bytes, part->size);
        at += part->size;
    }

    FlatBitmap *flat = (FlatBitmap *)data->bytes;

    *flat = (FlatBitmap){.version = BITMAP_FORMAT_VERSION,
                         .count_high = builder->count >> 32,
                         .count_low = (uint32)builder->count,
                         .chunks = builder->chunks,
                         .buckets = bucket_count(builder)};
    stored_seal(flat, size);
    return flat;
}

FlatBitmap *bitmap_empty(void)
{
    BitmapBuilder builder;

    bitmap_builder_start(&builder, 0);
    return bitmap_builder_finish(&builder);
}
