#include "bitmap/query.h"

#include "base/digest.h"

bool bitmap_has(Bitmap *set, int64 id)
{
    BitmapCursor cursor;

    bitmap_cursor_start(&cursor, set);
    if (cursor.key < chunk_key_of(id)) {
        /* Most large sets have no gaps between their keys, so the chunk's position is known. */
        int64 position = chunk_key_of(id) - cursor.key;

        if (position < cursor.bucket_end &&
            cursor.bucket_key + BITMAP_ENTRY(set, BITMAP_PART_KEYS, uint16, position) ==
                chunk_key_of(id))
            bitmap_cursor_move_in_bucket(&cursor, position);
        else
            bitmap_cursor_search(&cursor, chunk_key_of(id));
    }
    return cursor.key == chunk_key_of(id) &&
           chunk_contains(bitmap_cursor_chunk(&cursor), (uint16)id);
}

/* The number of members before chunk stride * BITMAP_RANK_STRIDE. */
static inline int64 stride_rank(Bitmap *set, uint32 stride)
{
    return stride == 0 ? 0 : (int64)BITMAP_ENTRY(set, BITMAP_PART_RANKS, BitmapRank, stride - 1);
}

int64 bitmap_rank(Bitmap *set, int64 id)
{
    BitmapCursor cursor;

    bitmap_cursor_start(&cursor, set);
    bitmap_cursor_seek(&cursor, chunk_key_of(id));
    if (cursor.key == CHUNK_KEY_END)
        return set->count;

    uint32 stride = cursor.position / BITMAP_RANK_STRIDE;
    int64 rank = stride_rank(set, stride);

    for (uint32 position = stride * BITMAP_RANK_STRIDE; position < cursor.position; position++)
        rank += chunk_count(bitmap_chunk(set, position));
    if (cursor.key == chunk_key_of(id))
        rank += chunk_rank(bitmap_cursor_chunk(&cursor), (uint16)id);
    return rank;
}

int64 bitmap_select(Bitmap *set, int64 position)
{
    BitmapCursor cursor;
    uint32 stride = 0;

    Assert(position >= 0 && position < set->count);
    for (uint32 high = (set->chunks - 1) / BITMAP_RANK_STRIDE; stride < high;) {
        uint32 middle = high - (high - stride) / 2;

        if (stride_rank(set, middle) <= position)
            stride = middle;
        else
            high = middle - 1;
    }
    position -= stride_rank(set, stride);
    for (bitmap_cursor_start_at(&cursor, set, stride * BITMAP_RANK_STRIDE);;
         bitmap_cursor_next(&cursor)) {
        BitmapChunk chunk = bitmap_cursor_chunk(&cursor);
        int count = chunk_count(chunk);

        if (position < count)
            return chunk_base_id(cursor.key) + chunk_select(chunk, (int)position);
        position -= count;
    }
}

int64 bitmap_first(Bitmap *set)
{
    BitmapCursor cursor;

    Assert(set->count > 0);
    bitmap_cursor_start(&cursor, set);
    return chunk_base_id(cursor.key) + chunk_select(bitmap_cursor_chunk(&cursor), 0);
}

int64 bitmap_last(Bitmap *set)
{
    BitmapCursor cursor = {.set = set};

    Assert(set->count > 0);
    bitmap_cursor_enter_bucket(&cursor, set->buckets - 1);
    bitmap_cursor_move_in_bucket(&cursor, set->chunks - 1);

    BitmapChunk chunk = bitmap_cursor_chunk(&cursor);

    return chunk_base_id(cursor.key) + chunk_select(chunk, chunk_count(chunk) - 1);
}

void bitmap_require_range(Bitmap *set, int64 least, int64 greatest, const char *target)
{
    if (set->count == 0)
        return;

    int64 first = bitmap_first(set);
    int64 member = first < least ? first : bitmap_last(set);

    if (member < least || member > greatest)
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("bitmap member " INT64_FORMAT " is out of range for %s", member, target));
}

bool bitmap_is_subset(Bitmap *part, Bitmap *whole)
{
    BitmapCursor inner;
    BitmapCursor outer;

    if (part->count > whole->count || part->chunks > whole->chunks)
        return false;
    bitmap_cursor_start(&outer, whole);
    for (bitmap_cursor_start(&inner, part); inner.key != CHUNK_KEY_END;
         bitmap_cursor_next(&inner)) {
        CHECK_FOR_INTERRUPTS();
        bitmap_cursor_seek(&outer, inner.key);
        if (outer.key != inner.key)
            return false;

        BitmapChunk chunk = bitmap_cursor_chunk(&inner);

        if (chunk_and_count(chunk, bitmap_cursor_chunk(&outer)) != chunk_count(chunk))
            return false;
    }
    return true;
}

uint64 bitmap_digest(Bitmap *set)
{
    StoredValue *value = &set->stored;
    StoredWindow window = {0};
    uint64 digest;

    if (value->size < STORED_DIGEST_FROM)
        return digest_bytes(stored_whole(value) + VARHDRSZ, value->size - VARHDRSZ);
    memcpy(&digest, stored_read(value, &window, value->size - sizeof(digest), sizeof(digest), 0),
           sizeof(digest));
    stored_window_close(&window);
    return digest;
}

bool bitmap_equal(Bitmap *a, Bitmap *b)
{
    Size size = a->stored.size;

    if (size != b->stored.size || a->count != b->count)
        return false;
    if (size < STORED_DIGEST_FROM)
        return memcmp(stored_whole(&a->stored), stored_whole(&b->stored), size) == 0;
    return bitmap_digest(a) == bitmap_digest(b) && bitmap_compare(a, b) == 0;
}

/* Whether the set has a member after `low` of the current chunk. */
static bool has_member_after(BitmapCursor *cursor, uint16 low)
{
    BitmapChunk chunk = bitmap_cursor_chunk(cursor);

    return cursor->position + 1 < cursor->set->chunks ||
           chunk_rank(chunk, low) < chunk_count(chunk);
}

/* The least member of one set only decides: the other is the greater, unless it ends there. */
int bitmap_compare(Bitmap *a, Bitmap *b)
{
    BitmapCursor left;
    BitmapCursor right;
    ChunkBuffer buffer;

    bitmap_cursor_start(&left, a);
    bitmap_cursor_start(&right, b);
    for (; left.key == right.key; bitmap_cursor_next(&left), bitmap_cursor_next(&right)) {
        if (left.key == CHUNK_KEY_END)
            return 0;
        CHECK_FOR_INTERRUPTS();

        BitmapChunk x = bitmap_cursor_chunk(&left);
        BitmapChunk y = bitmap_cursor_chunk(&right);

        if (x.kind == y.kind && x.units == y.units &&
            memcmp(x.data, y.data, x.units * sizeof(uint16)) == 0)
            continue;
        if (x.kind == CHUNK_ARRAY && y.kind == CHUNK_ARRAY) {
            const uint16 *p = x.data;
            const uint16 *q = y.data;

            for (int i = 0; i < Min(x.units, y.units); i++)
                if (p[i] != q[i])
                    return p[i] < q[i] ? -1 : 1;
        }

        uint16 low = chunk_select(chunk_combine(BITMAP_XOR, x, y, &buffer), 0);

        if (chunk_contains(x, low))
            return has_member_after(&right, low) ? -1 : 1;
        return has_member_after(&left, low) ? 1 : -1;
    }
    if (left.key < right.key)
        return right.key != CHUNK_KEY_END ? -1 : 1;
    return left.key != CHUNK_KEY_END ? 1 : -1;
}
