#include "planner/lookup_table.h"

#include "access/tableam.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "bitmap/query.h"
#include "planner/lookup.h"

/* For a table that has never been analyzed. */
#define ROWS_PER_PAGE 100

/* Unpacks the chunks with these keys, if they fit work_mem and are small beside the table. */
static void unpack_members(TablePass *pass, int64 first, int64 last, MemoryContext context)
{
    int64 bytes = (last - first + 1) * CHUNK_WORDS * (int64)sizeof(uint64);
    int64 kilobytes = Min((int64)RelationGetNumberOfBlocks(pass->table), work_mem);
    BitmapCursor cursor;

    pass->bit_count = 0;
    if (bytes > Min(kilobytes * 1024, (int64)MaxAllocSize))
        return;
    pass->bits = MemoryContextAllocZero(context, bytes);
    pass->bits_from = key_base(first);
    pass->bit_count = bytes * BITS_PER_BYTE;
    cursor_start(&cursor, &pass->set);
    for (cursor_seek(&cursor, first); cursor.key <= last; cursor_next(&cursor))
        chunk_to_words(cursor_chunk(&cursor), pass->bits + (cursor.key - first) * CHUNK_WORDS);
}

void table_pass_start(TablePass *pass, Bitmap *set, int64 first, int64 likely_last,
                      MemoryContext context)
{
    /* The table's ids come in any order, so slices will not do. */
    bitmap_open_flat(&pass->set, (const FlatBitmap *)stored_whole(&set->stored));
    unpack_members(pass, id_key(first), id_key(likely_last), context);
    pass->first = first;
    pass->started++;
    if (pass->scan == NULL)
        pass->scan = table_beginscan(pass->table, pass->snapshot, 0, NULL);
    else
        table_rescan(pass->scan, NULL);
}

static inline bool is_member(TablePass *pass, int64 id)
{
    uint64 bit = (uint64)id - (uint64)pass->bits_from;

    return bit < pass->bit_count ? (pass->bits[bit / 64] >> (bit % 64)) & 1
                                 : bitmap_has(&pass->set, id);
}

bool table_pass_next(TablePass *pass, TupleTableSlot *slot)
{
    while (table_scan_getnextslot(pass->scan, ForwardScanDirection, slot)) {
        bool is_null;
        int64 id = DatumGetInt64(slot_getattr(slot, pass->attribute, &is_null));

        CHECK_FOR_INTERRUPTS();
        if (!is_null && id >= pass->first && is_member(pass, id))
            return true;
    }
    return false;
}

void table_pass_close(TablePass *pass)
{
    if (pass->scan != NULL)
        table_endscan(pass->scan);
}

double table_pass_work(const TablePass *pass)
{
    Form_pg_class known = pass->table->rd_rel;
    double rows_per_page = known->relpages > 0 && known->reltuples > 0
                               ? (double)known->reltuples / known->relpages
                               : ROWS_PER_PAGE;

    return RelationGetNumberOfBlocks(pass->table) * (WORK_PAGE + rows_per_page * WORK_TABLE_ROW);
}
