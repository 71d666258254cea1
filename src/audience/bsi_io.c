/*
 * The exported form is an ExportHeader, the ids as 64-bit portable Roaring, and then for each block
 * its Bounds and its planes.
 */
#include "audience/bsi_io.h"

#include "audience/block.h"
#include "audience/positions.h"
#include "audience/totals.h"
#include "base/excerpt.h"
#include "base/hex.h"
#include "base/input.h"
#include "bitmap/portable.h"

#define EXPORT_MAGIC "BSI"
#define EXPORT_VERSION 1

#define MAX_LISTED_ENTRIES 1000

typedef struct ExportHeader {
    char magic[3];
    uint8 version;
    uint32 ids_size;
} ExportHeader;

typedef struct Bounds {
    int64 least;
    int64 greatest;
} Bounds;

static void require(bool fact, const char *otherwise)
{
    if (!fact)
        ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION), errmsg("invalid bsi"),
                errdetail_internal("%s", otherwise));
}

/* Steps over `size` bytes, and returns where they start. */
static const char *take(const char **at, const char *end, Size size)
{
    require(size <= (Size)(end - *at), "The bytes end before the value does.");
    *at += size;
    return *at - size;
}

FlatBsi *bsi_import(const char *bytes, Size length)
{
    const char *end = bytes + length;
    uint64 planes[BLOCK_VALUES];
    ExportHeader header;
    BsiWriter writer;

    memcpy(&header, take(&bytes, end, sizeof(header)), sizeof(header));
    require(memcmp(header.magic, EXPORT_MAGIC, sizeof(header.magic)) == 0,
            "The bytes do not start with \"" EXPORT_MAGIC "\".");
    require(header.version == EXPORT_VERSION,
            "Its format version is not one that this version of pgbloom can read.");

    FlatBitmap *ids =
        bitmap_import(take(&bytes, end, header.ids_size), header.ids_size, PORTABLE_64);

    bsi_writer_start(&writer);
    for (int64 remaining = flat_count(ids); remaining > 0; remaining -= BLOCK_VALUES) {
        Bounds bounds;

        memcpy(&bounds, take(&bytes, end, sizeof(bounds)), sizeof(bounds));
        require(bounds.least <= bounds.greatest, "A block's least value is above its greatest.");

        Block block = block_shape(bounds.least, bounds.greatest, remaining);

        block.planes = memcpy(planes, take(&bytes, end, block_size(&block)), block_size(&block));
        require(block_is_canonical(&block), "A block's bits do not agree with its bounds.");
        bsi_write_block(&writer, &block);
    }
    require(bytes == end, "There are bytes after the end of the value.");

    FlatBsi *map = bsi_writer_finish(&writer, ids);

    pfree(ids);
    return map;
}

static char *put(char *at, const void *bytes, Size size)
{
    copy_interruptibly(at, bytes, size);
    return at + size;
}

bytea *bsi_export(Bsi *map)
{
    bytea *ids = bitmap_export(bsi_ids(map), PORTABLE_64);
    ExportHeader header = {.version = EXPORT_VERSION, .ids_size = VARSIZE(ids) - VARHDRSZ};
    int64 blocks = block_count(map->header.count);
    Size size = sizeof(header) + VARSIZE(ids) + blocks * sizeof(Bounds) + map->header.planes_size;
    bytea *result = palloc(size);

    SET_VARSIZE(result, size);
    memcpy(header.magic, EXPORT_MAGIC, sizeof(header.magic));

    char *at = put(put(VARDATA(result), &header, sizeof(header)), VARDATA(ids), header.ids_size);

    for (int64 i = 0; i < blocks; i++) {
        Block block = bsi_block(map, i);

        bsi_load_planes(map, &block);
        at = put(at, &(Bounds){block.least, block.greatest}, sizeof(Bounds));
        at = put(at, block.planes, block_size(&block));
    }
    pfree(ids);
    return result;
}

typedef struct Scanner {
    const char *text;
    const char *at;
} Scanner;

#define DELIMITERS ",:{} \t\n\r\f\v"

static void expect(const Scanner *scanner, bool found, const char *what)
{
    if (found)
        return;

    int position = excerpt_position(scanner->text, scanner->at);

    ereport(
        ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
        errmsg("invalid input syntax for type bsi"),
        *scanner->at == '\0'
            ? errdetail("Expected %s at character %d, but the text ends.", what, position)
            : errdetail("Expected %s at character %d, but found \"%s\".", what, position,
                        excerpt_item(scanner->at, DELIMITERS)),
        errhint("Write pairs of id and value, as in {1:250,7:-3}. Scale decimals to integers."));
}

/* Skips spaces, and then this character if it is next. */
static bool accept_character(Scanner *scanner, char c)
{
    scanner->at = skip_space(scanner->at);
    if (*scanner->at != c)
        return false;
    scanner->at++;
    return true;
}

/* The same for JSON's null, in any case. */
static bool accept_null(Scanner *scanner)
{
    scanner->at = skip_space(scanner->at);
    if (likely((*scanner->at | 0x20) != 'n') || pg_strncasecmp(scanner->at, "null", 4) != 0)
        return false;
    scanner->at += 4;
    return true;
}

/* As JSON may have it: in quotes, or with a fraction of zeros. */
static int64 read_integer(Scanner *scanner)
{
    bool quoted = *(scanner->at = skip_space(scanner->at)) == '"';
    const char *digits = scanner->at + quoted;
    char *end;

    errno = 0;

    int64 number = strtoll(digits, &end, 10);

    if (errno == ERANGE)
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("value \"%s\" at character %d of a bsi is out of range for bigint",
                       excerpt_of(digits, end - digits), excerpt_position(scanner->text, digits)));

    const char *rest = end[0] == '.' && end[1] == '0' ? end + 1 + strspn(end + 1, "0") : end;

    if (quoted)
        rest = skip_space(rest);
    expect(scanner, end != digits && (quoted ? *rest == '"' : strchr(DELIMITERS, *rest) != NULL),
           "an integer");
    scanner->at = rest + quoted;
    return number;
}

const FlatBsi *bsi_parse(const char *text)
{
    /* Windows programs start a file with a byte order mark. */
    if (GetDatabaseEncoding() == PG_UTF8 && strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        text += 3;
    if (hex_text_has_prefix(text)) {
        Size length;
        char *bytes = hex_text_to_bytes(text, "bsi", &length);
        FlatBsi *map = bsi_import(bytes, length);

        pfree(bytes);
        return map;
    }

    Scanner scanner = {text, text};
    Totals totals = {.context = CurrentMemoryContext};

    expect(&scanner, accept_character(&scanner, '{'), "\"{\"");
    if (!accept_character(&scanner, '}')) {
        do {
            int64 id = read_integer(&scanner);

            CHECK_FOR_INTERRUPTS();
            expect(&scanner, accept_character(&scanner, ':'), "\":\"");
            if (!accept_null(&scanner))
                totals_add(&totals, id, read_integer(&scanner));
        } while (accept_character(&scanner, ','));
        expect(&scanner, accept_character(&scanner, '}'), "\",\" or \"}\"");
    }
    expect(&scanner, accept_character(&scanner, '\0'), "the end");
    return totals_result(&totals);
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
