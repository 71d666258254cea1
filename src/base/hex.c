#include "base/hex.h"

#include "base/cpu.h"
#include "base/input.h"

/* Fixed-size batches are what the compiler turns into vector code. */
#define BATCH 64

static inline char digit_char(uint8 nibble)
{
    return (char)(nibble + (nibble < 10 ? '0' : 'a' - 10));
}

/* The value of a hex digit, or 255. */
static inline uint8 digit_value(uint8 c)
{
    uint8 decimal = c - '0';
    uint8 letter = (c | 0x20) - 'a';

    return decimal < 10 ? decimal : letter < 6 ? letter + 10 : 255;
}

static pg_attribute_always_inline void encode(const uint8 *restrict in, Size n, char *restrict out)
{
    for (Size i = 0; i < n; i++) {
        out[2 * i] = digit_char(in[i] >> 4);
        out[2 * i + 1] = digit_char(in[i] & 15);
    }
}

/* Returns false if a character was not a digit. */
static pg_attribute_always_inline bool decode(const uint8 *restrict in, Size n, uint8 *restrict out)
{
    uint8 seen = 0;

    for (Size i = 0; i < n; i++) {
        uint8 high = digit_value(in[2 * i]);
        uint8 low = digit_value(in[2 * i + 1]);

        seen |= high | low;
        out[i] = (uint8)(high << 4 | low);
    }
    return seen < 16;
}

CPU_CLONED(void, encode_batch, (const uint8 *restrict in, char *restrict out), (in, out))
{
    encode(in, BATCH, out);
}

CPU_CLONED(bool, decode_batch, (const uint8 *restrict in, uint8 *restrict out), (in, out))
{
    return decode(in, BATCH, out);
}

char *hex_text_from_bytes(const char *bytes, Size length)
{
    const uint8 *in = (const uint8 *)bytes;
    char *text = palloc(2 * length + 3);
    Size done = 0;

    text[0] = '\\';
    text[1] = 'x';
    for (; done + BATCH <= length; done += BATCH) {
        CHECK_FOR_INTERRUPTS();
        encode_batch(in + done, text + 2 + 2 * done);
    }
    encode(in + done, length - done, text + 2 + 2 * done);
    text[2 + 2 * length] = '\0';
    return text;
}

bool hex_text_has_prefix(const char *text)
{
    text = input_start(text);
    return text[0] == '\\' && (text[1] == 'x' || text[1] == 'X');
}

/* Raises the error for the word at `at`. */
static pg_noinline void refuse(const char *text, const char *at, const char *type_name,
                               const char *expected)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
            errmsg("invalid input syntax for type %s", type_name),
            errdetail("Expected %s, but found %s.", expected,
                      input_locate(text, at, at + strcspn(at, " \t\r\n"))));
}

char *hex_text_to_bytes(const char *text, const char *type_name, Size *length)
{
    if (!hex_text_has_prefix(text))
        refuse(text, input_start(text), type_name, "\\x and hex digits");

    const char *in = input_start(text) + 2;
    const char *end = in + strlen(in);
    uint8 *bytes = palloc((end - in) / 2 + 1);
    uint8 *out = bytes;

    while ((in = skip_space(in)) < end) {
        Size step = BATCH;

        CHECK_FOR_INTERRUPTS();
        if ((Size)(end - in) < 2 * step || !decode_batch((const uint8 *)in, out)) {
            step = 1;
            if (!decode((const uint8 *)in, 1, out))
                refuse(text, in, type_name, "a pair of hex digits");
        }
        in += 2 * step;
        out += step;
    }
    *length = out - bytes;
    return (char *)bytes;
}
