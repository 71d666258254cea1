/*
 * The exported form is an ExportHeader, the ids as 64-bit portable Roaring, and then for each block
 * its Bounds and its planes.
 */
#include "audience/bsi_io.h"

#include "mb/pg_wchar.h"
#include "parser/scansup.h"

#include "audience/block.h"
#include "audience/positions.h"
#include "audience/totals.h"
#include "base/hex.h"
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

static int character_number(const Scanner *scanner)
{
    return pg_mbstrlen_with_len(scanner->text, (int)(scanner->at - scanner->text)) + 1;
}

static void expect(const Scanner *scanner, bool found, const char *what)
{
    if (!found)
        ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("invalid input syntax for type bsi"),
                errdetail("Expected %s at character %d.", what, character_number(scanner)),
                errhint("Write pairs of id and value, as in {1:250,7:-3}."));
}

/* Skips spaces, and then this character if it is next. */
static bool accept_character(Scanner *scanner, char c)
{
    while (scanner_isspace(*scanner->at))
        scanner->at++;
    if (*scanner->at != c)
        return false;
    scanner->at++;
    return true;
}

/* It may be quoted, as the keys of JSON are. */
static int64 read_integer(Scanner *scanner)
{
    bool quoted = accept_character(scanner, '"');
    char *end;

    errno = 0;

    int64 number = strtoll(scanner->at, &end, 10);

    if (errno == ERANGE)
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("the number at character %d of a bsi is out of range for bigint",
                       character_number(scanner)));
    expect(scanner, end != scanner->at, "an integer");
    scanner->at = end;
    expect(scanner, !quoted || accept_character(scanner, '"'), "a closing quote");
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

    Scanner scanner = {text, text};
    Totals totals = {.context = CurrentMemoryContext};

    expect(&scanner, accept_character(&scanner, '{'), "\"{\"");
    if (!accept_character(&scanner, '}')) {
        do {
            int64 id = read_integer(&scanner);

            CHECK_FOR_INTERRUPTS();
            expect(&scanner, accept_character(&scanner, ':'), "\":\"");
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
