/*
 * The stored form of a bsi, version 1; README.md describes it in full.
 *
 *     FlatBsi | planes | a BsiBlockEntry for each block | the ids, a FlatBitmap | digest, if large
 *
 * Values are in the order of their ids, so they take no more room when the ids are sparse. They are
 * cut into blocks, all full but the last. The form is canonical: equal maps have equal bytes.
 */
#ifndef PGBLOOM_BSI_H
#define PGBLOOM_BSI_H

#include "bitmap/bitmap.h"

#include "lib/stringinfo.h"

#include "bsi/block.h"

#define BSI_FORMAT_VERSION 1

/* A stored value is aligned only to four bytes. */
typedef int64 BsiStoredInt64 __attribute__((aligned(4)));

typedef struct FlatBsi {
    int32 vl_len_;
    uint8 version;
    uint8 reserved[3];
    BsiStoredInt64 count;
    uint32 planes_size;
    uint32 ids_size;
} FlatBsi;

typedef struct BsiBlockEntry {
    BsiStoredInt64 least;
    BsiStoredInt64 greatest;
    uint32 planes_at; /* from the start of the FlatBsi */
} BsiBlockEntry;

/* How many blocks so many values take. */
static inline int64 bsi_block_count(int64 values)
{
    return (values + BSI_BLOCK_VALUES - 1) / BSI_BLOCK_VALUES;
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

/* A block without its planes, from the directory alone. */
extern BsiBlock bsi_read_bounds(Bsi *map, int64 number);

/* The same with its planes, which stay valid until the next call. */
extern BsiBlock bsi_read_block(Bsi *map, int64 number);

/* Lists the entries in the order of their ids, a block at a time. */
typedef struct BsiReader {
    Bsi *map;
    MemberReader members;
    int64 next_block;
    int count;
    int64 ids[BSI_BLOCK_VALUES];
    int64 values[BSI_BLOCK_VALUES];
} BsiReader;

extern void bsi_reader_start(BsiReader *reader, Bsi *map);

/* Fills count and ids; false at the end. */
extern bool bsi_reader_next_ids(BsiReader *reader);

/* Fills the values of those ids. */
extern void bsi_reader_decode(BsiReader *reader);

/* Does both. */
static inline bool bsi_reader_next(BsiReader *reader)
{
    if (!bsi_reader_next_ids(reader))
        return false;
    bsi_reader_decode(reader);
    return true;
}

/* Whether there is an entry at *at, which starts at 0. It moves to the next block if need be. */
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
    int64 values[BSI_BLOCK_VALUES];
} BsiWriter;

/* expected_size is a guess at the result's size in bytes, or 0. */
extern void bsi_writer_start(BsiWriter *writer, Size expected_size);

/* Adds a block that is known to be canonical, instead of its values. */
extern void bsi_writer_add_block(BsiWriter *writer, const BsiBlock *block);

/* Makes a block of the values so far. */
extern void bsi_writer_flush(BsiWriter *writer);

static inline void bsi_writer_add(BsiWriter *writer, int64 value)
{
    writer->values[writer->count++] = value;
    if (unlikely(writer->count == BSI_BLOCK_VALUES))
        bsi_writer_flush(writer);
}

extern void bsi_writer_add_many(BsiWriter *writer, const int64 *values, int count);

/* There must be one id for each value. */
extern FlatBsi *bsi_writer_finish(BsiWriter *writer, const FlatBitmap *ids);

#endif
