#include "bitmap/ids.h"

#include "base/radix_sort.h"
#include "bitmap/builder.h"

BitmapChunk chunk_from_ids(const int64 *ids, Size count, BitmapOp op, ChunkBuffer *buffer,
                           Size *used)
{
    int64 last = ids[0] | (CHUNK_SPAN - 1);
    uint16 *values = buffer->values;
    Size i = 0;

    Assert(count > 0 && (op == BITMAP_OR || op == BITMAP_XOR));
    if (count > CHUNK_MAX_ARRAY && ids[CHUNK_MAX_ARRAY] <= last) {
        memset(buffer->words, 0, CHUNK_BYTES);
        while (i < count && ids[i] <= last) {
            int64 word_last = ids[i] | 63;
            uint64 word = 0;

            for (; i < count && ids[i] <= word_last; i++) {
                uint64 bit = UINT64CONST(1) << (ids[i] & 63);

                word = op == BITMAP_OR ? word | bit : word ^ bit;
            }
            buffer->words[(uint16)word_last / 64] = word;
        }
        *used = i;
        return chunk_of_bitset(buffer->words);
    }

    int size = 0;

    for (int previous = -1; i < count && ids[i] <= last; i++) {
        uint16 low = (uint16)ids[i];

        if (likely(low != previous))
            previous = values[size++] = low;
        else if (op == BITMAP_XOR) {
            size--;
            previous = -1;
        }
    }
    *used = i;
    return chunk_of_array(values, size);
}

FlatBitmap *bitmap_from_ids(int64 *ids, Size count, BitmapOp op)
{
    BitmapBuilder builder;
    ChunkBuffer buffer;

    radix_sort(ids, count);
    bitmap_builder_start(&builder, 0);
    for (Size at = 0, used; at < count; at += used)
        bitmap_builder_add(&builder, chunk_key_of(ids[at]),
                           chunk_from_ids(ids + at, count - at, op, &buffer, &used));
    return bitmap_builder_finish(&builder);
}
