/*
 * The stored form of a bsi, version 1; docs/audience.md describes it in full.
 *
 *     FlatBsi | planes | a BlockEntry for each block | the ids, a FlatBitmap | digest, if large
 *
 * Values are in the order of their ids, so they take no more room when the ids are sparse. They are
 * cut into blocks. Plane i of a block has bit i of each value's distance from the block's least.
 * The form is canonical: equal maps have equal bytes.
 */
#ifndef PGBLOOM_BSI_H
#define PGBLOOM_BSI_H

#include "bitmap/bitmap.h"

#include "lib/stringinfo.h"
#include "port/pg_bitutils.h"

#define BSI_FORMAT_VERSION 1

#define BLOCK_VALUES 4096
#define BLOCK_WORDS (BLOCK_VALUES / 64)

typedef int64 StoredInt64 __attribute__((aligned(4)));

typedef struct FlatBsi {
    int32 vl_len_;
    uint8 version;
    uint8 reserved[3];
    StoredInt64 count;
    uint32 planes_size;
    uint32 ids_size;
} FlatBsi;

typedef struct BlockEntry {
    StoredInt64 least;
    StoredInt64 greatest;
    uint32 planes_at; /* from the start of the FlatBsi */
} BlockEntry;

typedef struct Block {
    int64 least;
    int64 greatest;
    int count;
    int words; /* in each plane; the bits past `count` are zero */
    int width; /* the number of planes */
    Size planes_at;
    const BitsetWord *planes;
} Block;

static inline int64 block_count(int64 values)
{
    return (values + BLOCK_VALUES - 1) / BLOCK_VALUES;
}

/* A block of the first of so many remaining values, without its planes. */
static inline Block block_shape(int64 least, int64 greatest, int64 remaining)
{
    int count = (int)Min(remaining, BLOCK_VALUES);
    uint64 spread = (uint64)greatest - least;

    return (Block){least, greatest, count, (count + 63) / 64,
                   spread == 0 ? 0 : pg_leftmost_one_pos64(spread) + 1};
}

static inline Size block_size(const Block *block)
{
    return (Size)block->width * block->words * sizeof(uint64);
}

/* An open bsi, read only as far as it is looked at. It must not be moved or copied. */
typedef struct Bsi {
    FlatBsi header;
    StoredValue stored;
    StoredWindow entry_window;
    StoredWindow plane_window;
    StoredWindow id_window;
    bool ids_are_open;
    Bitmap ids;
} Bsi;

/* flinfo and argument are as for stored_open, which also says who owns the memory. */
extern void bsi_open(Bsi *map, Datum datum, FmgrInfo *flinfo, int argument);

extern Bitmap *bsi_ids(Bsi *map);

/* A block's bounds and shape. */
extern Block bsi_block(Bsi *map, int64 number);

/* Sets block->planes, which stay valid until the next call. */
extern void bsi_load_planes(Bsi *map, Block *block);

/* Lists the entries in the order of their ids, a block at a time. */
typedef struct BsiReader {
    Bsi *map;
    MemberReader members;
    int64 next_block;
    int count;
    int64 ids[BLOCK_VALUES];
    int64 values[BLOCK_VALUES];
} BsiReader;

extern void bsi_reader_start(BsiReader *reader, Bsi *map);

/* Fills count, ids and values; false at the end. */
extern bool bsi_reader_next(BsiReader *reader);

/* Whether there is an entry at *at, which starts at 0, after moving to the next block if need be.
 */
static inline bool bsi_reader_has(BsiReader *reader, int *at)
{
    if (likely(*at < reader->count))
        return true;
    *at = 0;
    return bsi_reader_next(reader);
}

/* The only writer. It enforces the size limit. Memory comes from the current context. */
typedef struct BsiWriter {
    StringInfoData data;
    StringInfoData entries;
    int count;
    int64 values[BLOCK_VALUES];
} BsiWriter;

extern void bsi_writer_start(BsiWriter *writer);

/* Adds a block that is known to be canonical, instead of its values. */
extern void bsi_write_block(BsiWriter *writer, const Block *block);

extern void bsi_writer_flush(BsiWriter *writer);

static inline void bsi_write(BsiWriter *writer, int64 value)
{
    writer->values[writer->count++] = value;
    if (unlikely(writer->count == BLOCK_VALUES))
        bsi_writer_flush(writer);
}

extern void bsi_write_many(BsiWriter *writer, const int64 *values, int count);

/* There must be one id for each value. */
extern FlatBsi *bsi_writer_finish(BsiWriter *writer, const FlatBitmap *ids);

#endif
