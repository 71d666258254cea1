#include "bitmap/bit_string.h"

#include "bitmap/builder.h"

/* A bit string counts the bits of each byte from the top, and a bitset from the bottom. */
static void reverse_each_byte(uint64 *words)
{
    for (int i = 0; i < CHUNK_WORDS; i++) {
        uint64 word = words[i];

        word = (word & 0x5555555555555555) << 1 | (word >> 1 & 0x5555555555555555);
        word = (word & 0x3333333333333333) << 2 | (word >> 2 & 0x3333333333333333);
        words[i] = (word & 0x0F0F0F0F0F0F0F0F) << 4 | (word >> 4 & 0x0F0F0F0F0F0F0F0F);
    }
}

FlatBitmap *bitmap_from_bit_string(const uint8 *bytes, Size size)
{
    uint64 words[CHUNK_WORDS];
    BitmapBuilder builder;

    bitmap_builder_start(&builder, 0);
    for (Size at = 0; at < size; at += CHUNK_BYTES) {
        CHECK_FOR_INTERRUPTS();
        memset(words, 0, CHUNK_BYTES);
        memcpy(words, bytes + at, Min(size - at, CHUNK_BYTES));
        reverse_each_byte(words);
        bitmap_builder_add(&builder, (int64)(at / CHUNK_BYTES), chunk_of_bitset(words));
    }
    return bitmap_builder_finish(&builder);
}

void bitmap_to_bit_string(Bitmap *set, uint8 *bytes, Size size)
{
    uint64 words[CHUNK_WORDS];
    BitmapCursor cursor;

    bitmap_cursor_start(&cursor, set);
    for (Size at = 0; at < size; at += CHUNK_BYTES) {
        CHECK_FOR_INTERRUPTS();
        if (cursor.key == (int64)(at / CHUNK_BYTES)) {
            chunk_to_words(bitmap_cursor_chunk(&cursor), words);
            reverse_each_byte(words);
            memcpy(bytes + at, words, Min(size - at, CHUNK_BYTES));
            bitmap_cursor_next(&cursor);
        } else
            memset(bytes + at, 0, CHUNK_BYTES);
    }
}
