/* The union of the ids comes first. Each block of the result then collects its values. */
#include "bsi/merge.h"

#include "utils/memutils.h"

#include "bitmap/accumulator.h"
#include "bitmap/expr.h"

#define GUIDE_BITS 15

/* The block of the result that is being made. */
typedef struct MergedBlock {
    BsiCarryHandler handler;
    void *owner;
    int count;
    int shift;
    int64 ids[BSI_BLOCK_VALUES];
    int64 values[BSI_BLOCK_VALUES];
    uint16 guide[1 << GUIDE_BITS]; /* by an id's top bits: the place of the first with the same */
} MergedBlock;

typedef struct MergeSource {
    BsiReader reader;
    int at;
    bool has_values; /* a block is decoded only when it is needed */
} MergeSource;

void bsi_refuse_carry(void *owner, int64 id, int carry)
{
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("the sum for id " INT64_FORMAT " is out of range for bigint", id));
}

/* Whether a source's next id belongs to the block. */
static bool source_reaches(MergeSource *source, const MergedBlock *block)
{
    if (source->at == source->reader.count) {
        source->at = 0;
        source->has_values = false;
        if (!bsi_reader_next_ids(&source->reader))
            return false;
    }
    return source->reader.ids[source->at] <= block->ids[block->count - 1];
}

static void make_guide(MergedBlock *block)
{
    uint64 first = block->ids[0];
    uint64 span = block->ids[block->count - 1] - first;
    int shift = Max(pg_leftmost_one_pos64(span | 1) + 1 - GUIDE_BITS, 0);

    block->shift = shift;
    for (int i = block->count - 1; i >= 0; i--)
        block->guide[(block->ids[i] - first) >> shift] = i;
}

/* Takes the block's share of the entries that a source has read. */
static void collect_values(MergedBlock *block, MergeSource *source)
{
    const BsiReader *reader = &source->reader;
    uint64 first = block->ids[0];
    int64 last = block->ids[block->count - 1];
    int shift = block->shift;
    int64 kept = block->handler != NULL ? -1 : 0;
    int at = source->at;

    if (!source->has_values)
        bsi_reader_decode(&source->reader);
    source->has_values = true;
    for (int count = reader->count, place = 0; at < count && reader->ids[at] <= last; at++) {
        int64 id = reader->ids[at];
        int64 value = reader->values[at];
        int64 *sum;

        for (place = Max(place, block->guide[(id - first) >> shift]); block->ids[place] != id;)
            place++;
        sum = &block->values[place];
        if (unlikely(__builtin_add_overflow(*sum & kept, value, sum)))
            block->handler(block->owner, id, value > 0 ? 1 : -1);
    }
    source->at = at;
}

static void write_block(MergedBlock *block, MergeSource *sources, int count, BsiWriter *writer)
{
    MergeSource *end = sources + count;
    MergeSource *first = sources;
    bool alone = true;

    while (!source_reaches(first, block))
        first++;
    Assert(first < end);
    for (MergeSource *source = first + 1; source < end; source++)
        alone = alone && !source_reaches(source, block);

    /* Often the first map has all the ids, and its block is the one to start from. */
    BsiReader *reader = &first->reader;
    bool same_ids = first->at == 0 && reader->count == block->count &&
                    reader->ids[reader->count - 1] <= block->ids[block->count - 1];

    if (same_ids) {
        BsiBlock start = bsi_read_block(reader->map, reader->next_block - 1);

        first->at = reader->count;
        if (alone) {
            bsi_writer_add_block(writer, &start);
            return;
        }
        bsi_block_decode(&start, block->values);
    } else
        memset(block->values, 0, block->count * sizeof(int64));
    make_guide(block);
    for (MergeSource *source = first; source < end; source++)
        while (source_reaches(source, block))
            collect_values(block, source);
    bsi_writer_add_many(writer, block->values, block->count);
}

static const FlatBitmap *unite_ids(Bsi *maps, int count)
{
    BitmapAccumulator ids;

    if (count == 2)
        return bitmap_combine(BITMAP_OR, bsi_ids(&maps[0]), bsi_ids(&maps[1]));
    bitmap_accumulator_init(&ids, BITMAP_OR, CurrentMemoryContext);
    for (int i = 0; i < count; i++)
        bitmap_accumulator_add(&ids, bsi_ids(&maps[i]));
    return bitmap_accumulator_finish(&ids);
}

FlatBsi *bsi_merge(Bsi *maps, int count, BsiCarryHandler handler, void *owner)
{
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "bsi_merge", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    const FlatBitmap *united = unite_ids(maps, count);
    MergeSource *sources = palloc(count * sizeof(MergeSource));
    MergedBlock *block = palloc(sizeof(MergedBlock));
    Size expected_size = VARSIZE(united);
    MemberReader members;
    BsiWriter writer;
    Bitmap ids;

    Assert(count <= BSI_MAX_MERGED);
    MemoryContextSwitchTo(caller);
    for (int i = 0; i < count; i++) {
        bsi_reader_start(&sources[i].reader, &maps[i]);
        sources[i].at = 0;
        expected_size = Max(expected_size, maps[i].stored.size);
    }
    block->handler = handler;
    block->owner = owner;
    bitmap_open_flat(&ids, united);
    member_reader_start(&members, &ids, PG_INT64_MIN);
    bsi_writer_start(&writer, expected_size);
    while ((block->count = (int)member_reader_read(&members, block->ids, BSI_BLOCK_VALUES)) > 0)
        write_block(block, sources, count, &writer);

    FlatBsi *result = bsi_writer_finish(&writer, united);

    MemoryContextDelete(scratch);
    return result;
}
