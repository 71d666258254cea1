#include "bsi/bsi.h"

#include "bitmap/positions.h"

#define ENTRY_READ_AHEAD ((Size)8 * 1024)
#define PLANE_READ_AHEAD ((Size)112 * 1024)

void bsi_open(Bsi *map, Datum datum, FmgrInfo *flinfo, int argument)
{
    stored_open(&map->stored, datum, flinfo, argument);
    map->entry_window = map->plane_window = map->id_window = (StoredWindow){0};
    map->ids_are_open = false;
    map->header =
        *(const FlatBsi *)stored_read(&map->stored, &map->plane_window, 0, sizeof(FlatBsi), 0);
    if (unlikely(map->header.version != BSI_FORMAT_VERSION))
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("bsi has stored format version %d, which is not supported", map->header.version),
            errhint("Install a later version of pgbloom."));
}

static inline Size entry_offset(const Bsi *map, int64 number)
{
    return sizeof(FlatBsi) + map->header.planes_size + number * sizeof(BsiBlockEntry);
}

Bitmap *bsi_ids(Bsi *map)
{
    if (!map->ids_are_open) {
        Size offset = entry_offset(map, bsi_block_count(map->header.count));

        bitmap_open_flat(&map->ids,
                         (const FlatBitmap *)stored_read(&map->stored, &map->id_window, offset,
                                                         map->header.ids_size, 0));
        map->ids_are_open = true;
    }
    return &map->ids;
}

static inline const BsiBlockEntry *read_entry(Bsi *map, int64 number)
{
    Assert(number >= 0 && number < bsi_block_count(map->header.count));
    return (const BsiBlockEntry *)stored_read(&map->stored, &map->entry_window,
                                              entry_offset(map, number), sizeof(BsiBlockEntry),
                                              ENTRY_READ_AHEAD);
}

BsiBlock bsi_read_bounds(Bsi *map, int64 number)
{
    const BsiBlockEntry *entry = read_entry(map, number);

    return bsi_block_shape(entry->least, entry->greatest,
                           map->header.count - number * BSI_BLOCK_VALUES);
}

/* It reads ever further ahead while the blocks asked for follow each other. */
BsiBlock bsi_read_block(Bsi *map, int64 number)
{
    BsiBlock block = bsi_read_bounds(map, number);
    Size at = read_entry(map, number)->planes_at;
    StoredWindow *window = &map->plane_window;
    bool follows = at >= window->start && at <= window->end;

    block.planes = (const BitsetWord *)stored_read(
        &map->stored, window, at, bsi_block_size(&block),
        follows ? Min(4 * (window->end - window->start), PLANE_READ_AHEAD) : 0);
    return block;
}

void bsi_reader_start(BsiReader *reader, Bsi *map)
{
    reader->map = map;
    reader->next_block = 0;
    reader->count = 0;
    member_reader_start(&reader->members, bsi_ids(map), PG_INT64_MIN);
}

bool bsi_reader_next_ids(BsiReader *reader)
{
    reader->count = (int)member_reader_read(&reader->members, reader->ids, BSI_BLOCK_VALUES);
    reader->next_block += reader->count > 0;
    return reader->count > 0;
}

void bsi_reader_decode(BsiReader *reader)
{
    BsiBlock block = bsi_read_block(reader->map, reader->next_block - 1);

    Assert(block.count == reader->count);
    bsi_block_decode(&block, reader->values);
}

void bsi_writer_start(BsiWriter *writer, Size expected_size)
{
    initStringInfo(&writer->data);
    initStringInfo(&writer->entries);
    enlargeStringInfo(&writer->data, (int)Min(expected_size, MAX_EXPORT_BYTES));
    writer->data.len = sizeof(FlatBsi);
    writer->count = 0;
}

/* The exported form is no larger than the stored one, except for its ids. */
static void check_size(const BsiWriter *writer, Size more)
{
    if (writer->data.len + writer->entries.len + more > MAX_EXPORT_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("bsi would take more than %zu MB", MAX_EXPORT_BYTES / 1000000),
                errhint("Split the map over several rows by id range."));
}

void bsi_writer_add_block(BsiWriter *writer, const BsiBlock *block)
{
    BsiBlockEntry entry = {block->least, block->greatest, writer->data.len};

    CHECK_FOR_INTERRUPTS();
    check_size(writer, bsi_block_size(block));
    appendBinaryStringInfoNT(&writer->entries, (const char *)&entry, sizeof(entry));
    appendBinaryStringInfoNT(&writer->data, (const char *)block->planes,
                             (int)bsi_block_size(block));
}

static void encode_block(BsiWriter *writer, const int64 *values, int count)
{
    uint64 planes[BSI_BLOCK_VALUES];
    BsiBlock block = bsi_block_encode(values, count, planes);

    bsi_writer_add_block(writer, &block);
}

void bsi_writer_flush(BsiWriter *writer)
{
    if (writer->count > 0)
        encode_block(writer, writer->values, writer->count);
    writer->count = 0;
}

void bsi_writer_add_many(BsiWriter *writer, const int64 *values, int count)
{
    for (int taken; count > 0; count -= taken, values += taken) {
        taken = Min(count, BSI_BLOCK_VALUES - writer->count);
        if (taken == BSI_BLOCK_VALUES) {
            encode_block(writer, values, taken);
            continue;
        }
        memcpy(writer->values + writer->count, values, taken * sizeof(int64));
        if ((writer->count += taken) == BSI_BLOCK_VALUES)
            bsi_writer_flush(writer);
    }
}

FlatBsi *bsi_writer_finish(BsiWriter *writer, const FlatBitmap *ids)
{
    bsi_writer_flush(writer);
    Assert(writer->entries.len == bsi_block_count(bitmap_flat_count(ids)) * sizeof(BsiBlockEntry));
    check_size(writer, VARSIZE(ids) + 4 * ((Size)ids->buckets + ids->chunks));

    Size ids_at = writer->data.len + writer->entries.len;
    Size size = ids_at + VARSIZE(ids);
    char *bytes = repalloc(writer->data.data, stored_sealed_size(size));

    *(FlatBsi *)bytes = (FlatBsi){.version = BSI_FORMAT_VERSION,
                                  .count = bitmap_flat_count(ids),
                                  .planes_size = writer->data.len - sizeof(FlatBsi),
                                  .ids_size = VARSIZE(ids)};
    copy_interruptibly(bytes + writer->data.len, writer->entries.data, writer->entries.len);
    copy_interruptibly(bytes + ids_at, ids, VARSIZE(ids));
    pfree(writer->entries.data);
    stored_seal(bytes, size);
    return (FlatBsi *)bytes;
}
