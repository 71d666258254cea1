#include "base/hex.h"

#include "utils/builtins.h"

#include "base/cpu.h"
#include "base/input.h"

/* Fixed-size batches are what the compiler turns into vector code. */
#define BATCH ((Size)64)

static inline char digit_char(uint8 nibble)
{
    return (char)(nibble + (nibble < 10 ? '0' : 'a' - 10));
}

/* With hex_encode alone, the text output of a large value takes four times as long. */
CPU_CLONED(void, encode_batch, (const uint8 *restrict in, char *restrict out), (in, out))
{
    for (Size i = 0; i < BATCH; i++) {
        out[2 * i] = digit_char(in[i] >> 4);
        out[2 * i + 1] = digit_char(in[i] & 15);
    }
}

/* Checked before hex_decode, whose own error gives no position. */
static pg_attribute_always_inline bool are_hex_digits(const char *in, Size count)
{
    uint8 faults = 0;

    for (Size i = 0; i < count; i++)
        faults |= ((uint8)(in[i] - '0') > 9) & ((uint8)((in[i] | 0x20) - 'a') > 5);
    return faults == 0;
}

char *hex_text_from_bytes(const char *bytes, Size length)
{
    char *text = palloc(2 * length + 3);
    Size done = 0;

    text[0] = '\\';
    text[1] = 'x';
    for (; done + BATCH <= length; done += BATCH) {
        CHECK_FOR_INTERRUPTS();
        encode_batch((const uint8 *)bytes + done, text + 2 + 2 * done);
    }
    hex_encode(bytes + done, length - done, text + 2 + 2 * done);
    text[2 + 2 * length] = '\0';
    return text;
}

bool hex_text_has_prefix(const char *text)
{
    text = input_start(text);
    return text[0] == '\\' && (text[1] == 'x' || text[1] == 'X');
}

/* Raises the error for the word at `at`. */
static _Noreturn void refuse(const char *text, const char *at, const char *type_name,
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
    char *bytes = palloc((end - in) / 2 + 1);

    for (*length = 0; (in = input_skip_space(in)) < end;) {
        Size digits =
            (Size)(end - in) >= 2 * BATCH && are_hex_digits(in, 2 * BATCH) ? 2 * BATCH : 2;

        CHECK_FOR_INTERRUPTS();
        if (!are_hex_digits(in, 2))
            refuse(text, in, type_name, "a pair of hex digits");
        *length += hex_decode(in, digits, bytes + *length);
        in += digits;
    }
    return bytes;
}
