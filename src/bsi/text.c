/* The text form of a bsi. */
#include "bsi/io.h"

#include "base/hex.h"
#include "base/input.h"
#include "bitmap/id_text.h"
#include "bsi/accumulator.h"

/* Larger maps print as hex. */
#define MAX_LISTED_ENTRIES 1000

typedef struct Scanner {
    const char *text;
    const char *at;
} Scanner;

#define DELIMITERS ",:{} \t\n\r\f\v"

/* The current item and its place, for a message. */
static char *locate(const Scanner *scanner)
{
    const char *at = scanner->at;

    return input_locate(scanner->text, at, at + Max(strcspn(at, DELIMITERS), 1));
}

/* Raises a syntax error at the current item, unless what should be there was found. */
static inline void expect(const Scanner *scanner, bool found, const char *what)
{
    if (unlikely(!found))
        ereport(
            ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
            errmsg("invalid input syntax for type bsi"),
            *scanner->at == '\0' ? errdetail("Expected %s, but the text ends.", what)
                                 : errdetail("Expected %s, but found %s.", what, locate(scanner)),
            errhint(
                "Write pairs of id and value, as in {1:250,7:-3}. Scale decimals to integers."));
}

/* Skips spaces, and then this character if it is next. */
static bool accept_character(Scanner *scanner, char c)
{
    scanner->at = input_skip_space(scanner->at);
    if (*scanner->at != c)
        return false;
    scanner->at++;
    return true;
}

/* The same for JSON's null, in any case. */
static bool accept_null(Scanner *scanner)
{
    scanner->at = input_skip_space(scanner->at);
    if (likely((*scanner->at | 0x20) != 'n') || pg_strncasecmp(scanner->at, "null", 4) != 0)
        return false;
    scanner->at += 4;
    return true;
}

/* As JSON may have it: in quotes, or with a fraction of zeros. */
static int64 read_integer(Scanner *scanner)
{
    bool quoted = *(scanner->at = input_skip_space(scanner->at)) == '"';
    const char *digits = scanner->at + quoted;
    char *end;

    errno = 0;

    int64 number = strtoll(digits, &end, 10);

    if (errno == ERANGE)
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("%s of a bsi is out of range for bigint", locate(scanner)));

    const char *rest = id_text_skip_zero_fraction(end);

    if (quoted)
        rest = input_skip_space(rest);
    expect(scanner, end != digits && (quoted ? *rest == '"' : strchr(DELIMITERS, *rest) != NULL),
           "an integer");
    scanner->at = rest + quoted;
    return number;
}

const FlatBsi *bsi_parse(const char *text)
{
    if (hex_text_has_prefix(text)) {
        Size length;
        char *bytes = hex_text_to_bytes(text, "bsi", &length);
        FlatBsi *map = bsi_import(bytes, length);

        pfree(bytes);
        return map;
    }

    Scanner scanner = {text, input_start(text)};
    BsiAccumulator accumulator = {.context = CurrentMemoryContext};

    expect(&scanner, accept_character(&scanner, '{'), "\"{\"");
    if (!accept_character(&scanner, '}')) {
        do {
            int64 id = read_integer(&scanner);

            CHECK_FOR_INTERRUPTS();
            expect(&scanner, accept_character(&scanner, ':'), "\":\"");
            if (!accept_null(&scanner))
                bsi_accumulator_add(&accumulator, id, read_integer(&scanner));
        } while (accept_character(&scanner, ','));
        expect(&scanner, accept_character(&scanner, '}'), "\",\" or \"}\"");
    }
    expect(&scanner, accept_character(&scanner, '\0'), "the end");
    return bsi_accumulator_result(&accumulator);
}

char *bsi_print(Bsi *map)
{
    if (map->header.count > MAX_LISTED_ENTRIES) {
        bytea *bytes = bsi_export(map);
        char *text = hex_text_from_bytes(VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);

        pfree(bytes);
        return text;
    }

    StringInfoData out;
    BsiReader reader;

    initStringInfo(&out);
    appendStringInfoChar(&out, '{');
    bsi_reader_start(&reader, map);
    bsi_reader_next(&reader);
    for (int i = 0; i < reader.count; i++)
        appendStringInfo(&out, "%s" INT64_FORMAT ":" INT64_FORMAT, i > 0 ? "," : "", reader.ids[i],
                         reader.values[i]);
    appendStringInfoChar(&out, '}');
    return out.data;
}
