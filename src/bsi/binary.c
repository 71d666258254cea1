/*
 * The exported form is an ExportHeader, the ids as 64-bit portable Roaring, and then for each block
 * its Bounds and its planes.
 */
#include "bsi/io.h"

#include "bitmap/portable.h"
#include "bitmap/positions.h"

#define EXPORT_MAGIC "BSI"
#define EXPORT_VERSION 1

typedef struct ExportHeader {
    char magic[3];
    uint8 version;
    uint32 ids_size;
} ExportHeader;

typedef struct Bounds {
    int64 least;
    int64 greatest;
} Bounds;

static void require(bool fact, const char *otherwise)
{
    if (!fact)
        ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION), errmsg("invalid bsi"),
                errdetail_internal("%s", otherwise));
}

/* Steps over `size` bytes, and returns where they start. */
static const char *take(const char **at, const char *end, Size size)
{
    require(size <= (Size)(end - *at), "The bytes end before the value does.");
    *at += size;
    return *at - size;
}

FlatBsi *bsi_import(const char *bytes, Size length)
{
    const char *end = bytes + length;
    uint64 planes[BSI_BLOCK_VALUES];
    ExportHeader header;
    BsiWriter writer;

    memcpy(&header, take(&bytes, end, sizeof(header)), sizeof(header));
    require(memcmp(header.magic, EXPORT_MAGIC, sizeof(header.magic)) == 0,
            "The bytes do not start with \"" EXPORT_MAGIC "\".");
    require(header.version == EXPORT_VERSION,
            "Its format version is not one that this version of pgbloom can read.");

    FlatBitmap *ids =
        portable_import(take(&bytes, end, header.ids_size), header.ids_size, PORTABLE_64);

    bsi_writer_start(&writer, length);
    for (int64 remaining = bitmap_flat_count(ids); remaining > 0; remaining -= BSI_BLOCK_VALUES) {
        Bounds bounds;

        memcpy(&bounds, take(&bytes, end, sizeof(bounds)), sizeof(bounds));
        require(bounds.least <= bounds.greatest, "A block's least value is above its greatest.");

        BsiBlock block = bsi_block_shape(bounds.least, bounds.greatest, remaining);

        block.planes =
            memcpy(planes, take(&bytes, end, bsi_block_size(&block)), bsi_block_size(&block));
        require(bsi_block_is_canonical(&block), "A block's bits do not agree with its bounds.");
        bsi_writer_add_block(&writer, &block);
    }
    require(bytes == end, "There are bytes after the end of the value.");

    FlatBsi *map = bsi_writer_finish(&writer, ids);

    pfree(ids);
    return map;
}

/* Unlike pq_sendbytes, it can be cancelled. */
static char *put(char *at, const void *bytes, Size size)
{
    copy_interruptibly(at, bytes, size);
    return at + size;
}

bytea *bsi_export(Bsi *map)
{
    bytea *ids = portable_export(bsi_ids(map), PORTABLE_64);
    ExportHeader header = {.version = EXPORT_VERSION, .ids_size = VARSIZE(ids) - VARHDRSZ};
    int64 blocks = bsi_block_count(map->header.count);
    Size size = sizeof(header) + VARSIZE(ids) + blocks * sizeof(Bounds) + map->header.planes_size;
    bytea *result = palloc(size);

    SET_VARSIZE(result, size);
    memcpy(header.magic, EXPORT_MAGIC, sizeof(header.magic));

    char *at = put(put(VARDATA(result), &header, sizeof(header)), VARDATA(ids), header.ids_size);

    for (int64 i = 0; i < blocks; i++) {
        BsiBlock block = bsi_read_block(map, i);

        at = put(at, &(Bounds){block.least, block.greatest}, sizeof(Bounds));
        at = put(at, block.planes, bsi_block_size(&block));
    }
    pfree(ids);
    return result;
}
