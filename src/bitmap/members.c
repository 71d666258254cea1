#include "bitmap/members.h"

#include "utils/memutils.h"

#include "bitmap/query.h"

/* Unpacking this many bytes takes about as long as one search of the set. */
#define BYTES_PER_TEST 64

/* Unpacks the set if it fits work_mem, and the tests so far have cost as much as that will. */
static void consider_unpacking(MemberTests *tests, Bitmap *set)
{
    int64 first = chunk_key_of(Max(tests->least, bitmap_first(set)));
    int64 last = chunk_key_of(Min(tests->greatest, bitmap_last(set)));
    int64 bytes = (last - first + 1) * (int64)CHUNK_BYTES;
    BitmapCursor cursor;

    tests->unpack_after = PG_UINT64_MAX;
    if (bytes <= 0 || bytes > Min((int64)work_mem * 1024, (int64)MaxAllocSize))
        return;
    if (tests->tested < (uint64)bytes / BYTES_PER_TEST) {
        tests->unpack_after = bytes / BYTES_PER_TEST;
        return;
    }
    tests->bits = MemoryContextAlloc(tests->context, bytes);
    bitmap_cursor_start(&cursor, set);
    bitmap_cursor_seek(&cursor, first);
    for (int64 key = first; key <= last; key++) {
        uint64 *words = tests->bits + (key - first) * CHUNK_WORDS;

        CHECK_FOR_INTERRUPTS();
        if (cursor.key == key) {
            chunk_to_words(bitmap_cursor_chunk(&cursor), words);
            bitmap_cursor_next(&cursor);
        } else
            memset(words, 0, CHUNK_BYTES);
    }
    tests->bits_from = chunk_base_id(first);
    tests->bit_count = bytes * BITS_PER_BYTE;
}

void member_tests_run(MemberTests *tests, Bitmap *set, const Datum *ids, int count, bool *found)
{
    if (tests->tested >= tests->unpack_after && set->stored.bytes != NULL && set->count > 0)
        consider_unpacking(tests, set);
    tests->tested += count;
    for (int i = 0; i < count; i++) {
        /* A datum of any integer width is sign-extended. */
        int64 id = DatumGetInt64(ids[i]);
        uint64 bit = (uint64)id - (uint64)tests->bits_from;

        found[i] =
            bit < tests->bit_count ? tests->bits[bit / 64] >> (bit % 64) & 1 : bitmap_has(set, id);
    }
}
