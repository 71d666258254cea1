/*
 * Lists with nothing around them. Each gap between two ids fits some of the four separators, and
 * one separator must fit every gap. Otherwise the text may be a table, or numbers like 1,234.
 */
#include "bitmap/id_list.h"

#include "base/input.h"
#include "bitmap/accumulator.h"
#include "bitmap/id_text.h"

#define LIST_HINT                                                                                  \
    "Write a list such as 1,2,3 or {1,2,3}, or \\x and the hex of a portable Roaring bitmap."

#define CELL_ENDS ",; \t\r\n"

typedef enum Separator {
    BY_COMMAS = 1,
    BY_SEMICOLONS = 2,
    BY_BLANKS = 4,
    BY_LINES = 8,
    BY_ANY = 15,
} Separator;

/* What lies before, between or after ids. */
typedef struct Gap {
    int seen;       /* the Separators that occur in it */
    int delimiters; /* its commas and semicolons */
    int column;     /* those of them on its last line */
} Gap;

/* Reads a gap, and returns its end. Empty cells and invisible characters are part of it. */
static inline const char *read_gap(const char *at, Gap *gap)
{
    for (*gap = (Gap){0}; *at < '0' || *at > '9'; at++) {
        CHECK_FOR_INTERRUPTS();
        if (*at == '\n' || *at == '\r') {
            gap->seen |= BY_LINES;
            gap->column = 0;
        } else if (*at == ',' || *at == ';') {
            gap->seen |= *at == ',' ? BY_COMMAS : BY_SEMICOLONS;
            gap->delimiters++;
            gap->column++;
        } else if (*at == ' ' || *at == '\t' || *at == '\f' || *at == '\v')
            gap->seen |= BY_BLANKS;
        else if (strncmp(at, "\"\"", 2) == 0 || strncmp(at, "\xC2\xA0", 2) == 0)
            at += 1; /* an empty cell, or a no-break space */
        else if (strncmp(at, INPUT_BYTE_ORDER_MARK, 3) == 0 || strncmp(at, "\xE2\x80\x8B", 3) == 0)
            at += 2; /* a byte-order mark, or a zero-width space */
        else
            break;
    }
    return at;
}

/* The Separators that a gap between two ids fits, where the first id of all is in `column`. */
static inline int separators_that_fit(Gap gap, int column)
{
    return (gap.delimiters == 1 ? gap.seen & (BY_COMMAS | BY_SEMICOLONS) : 0) |
           (gap.seen == BY_BLANKS ? BY_BLANKS : 0) |
           (gap.column == column ? gap.seen & BY_LINES : 0);
}

/* Reads an id, perhaps in quotes. Returns its end, or NULL. */
static inline const char *read_cell(const char *at, bool allow_fraction, int64 *id)
{
    bool quoted = *at == '"';

    at = id_text_read(quoted ? input_skip_space(at + 1) : at, id);
    if (at != NULL && allow_fraction)
        at = id_text_skip_zero_fraction(at);
    if (at == NULL || !quoted)
        return at;
    return *(at = input_skip_space(at)) == '"' ? at + 1 : NULL;
}

static const char *line_end(const char *at)
{
    return at + strcspn(at, "\r\n");
}

/* Raises an error if the text from `first` on is one word that may be hex without its \x. */
static void check_not_hex(const char *text, const char *first)
{
    const char *word = first + (*first == '"');
    Size length = strspn(word, ID_TEXT_DIGITS "abcdefABCDEF");

    if (length > 1 && *input_skip_space(word + length + (word[length] == '"')) == '\0' &&
        (*word == '0' || (length >= 16 && strspn(word, ID_TEXT_DIGITS) < length)))
        id_text_syntax_error(
            psprintf("%s may be hex without its \\x.", input_locate(text, word, word + length)),
            "Put \\x before hex. Write a single id without leading zeros, or in braces.");
}

/* Raises the error for the cell at `at`. `first` is the first cell of all. */
static _Noreturn void refuse_cell(const char *text, const char *first, const char *at)
{
    const char *closer = *at == '"' ? at + 1 + strcspn(at + 1, "\"\r\n") : at;
    bool quoted = *closer == '"' && strcspn(closer + 1, CELL_ENDS) == 0;
    const char *end = quoted ? closer : at + strcspn(at, CELL_ENDS);
    char *item = pnstrdup(at + quoted, end - at - quoted);
    char *where = input_locate(text, at + quoted, end);

    if (*item == '"')
        id_text_syntax_error(psprintf("%s does not end with a closing quote.", where), LIST_HINT);
    /* A program that sends the word "null" for a missing set must not get an empty one. */
    if (pg_strcasecmp(item, "NULL") == 0)
        id_text_syntax_error(psprintf("%s is allowed only in braces or brackets.", where),
                             "Leave it out, or write a list such as {1,NULL}.");
    if (at < line_end(first) && *input_skip_space(line_end(first)) != '\0' &&
        strcspn(item, ID_TEXT_DIGITS) > (Size)(*item == '-' || *item == '+'))
        id_text_syntax_error(psprintf("%s is not an integer, and may be a header line.", where),
                             "Remove any header, so that the list holds only ids.");
    id_text_refuse(item, where,
                   *at == '(' ? "For a range, write '(1,10]'::int8range::bitmap." : LIST_HINT);
}

/* Raises the error for a mix of separators, which shows in the line from `at` on. */
static _Noreturn void refuse_mix(const char *text, const char *at)
{
    id_text_syntax_error(
        psprintf("The list has a mix of separators: %s may be %sa row of a table with several "
                 "columns.",
                 input_locate(text, at, line_end(at)),
                 id_text_is_grouped(at) ? "a number with thousands separators, or " : ""),
        "Give one column of plain digits, or separate all the ids in the same way.");
}

/* Raises the error for an empty item, which lies before the id at `at`. */
static _Noreturn void refuse_empty_item(const char *text, const char *at)
{
    id_text_syntax_error(psprintf("An item is missing before %s.",
                                  input_locate(text, at, at + strcspn(at, CELL_ENDS))),
                         "Remove the extra separator.");
}

FlatBitmap *id_list_parse_bare(const char *text)
{
    Gap gap;
    const char *first = read_gap(text, &gap);
    int column = gap.column;
    int separators = BY_ANY;
    const char *row = NULL; /* the first id that has another after it on its line */
    int64 cells = 0;
    int64 lines = 1;
    int64 first_line_cells = 0;
    /* Tools that hold ids as floats save a column of 7.0. In a row, 1,000.0 would be misread. */
    bool is_column = *line_end(first) != '\0';
    BitmapAccumulator ids;

    if (*first == '\0')
        id_text_syntax_error("The text has no ids.", "The empty set is {}.");
    check_not_hex(text, first);
    bitmap_accumulator_init(&ids, BITMAP_OR, CurrentMemoryContext);
    for (const char *at = first, *next; *at != '\0'; at = next) {
        int64 id;
        const char *end = read_cell(at, is_column && row == NULL, &id);

        if (end == NULL || (*(next = read_gap(end, &gap)) != '\0' && gap.seen == 0))
            refuse_cell(text, first, at);
        bitmap_accumulator_add_id(&ids, id);
        cells++;
        first_line_cells += lines == 1;
        if (column > 0 && cells == 1 && !(gap.seen & BY_LINES))
            refuse_empty_item(text, first);
        if (*next == '\0')
            break;
        if (gap.seen & BY_LINES)
            lines++;
        else if (row == NULL)
            row = at;
        separators &= separators_that_fit(gap, column);
        if (separators != 0)
            continue;
        if (read_cell(next, true, &id) == NULL)
            refuse_cell(text, first, next);
        if (lines == 1 && gap.delimiters > 1)
            refuse_empty_item(text, next);
        refuse_mix(text, row != NULL ? row : next);
    }
    /* Lines of equal length that all end in a delimiter: a table whose last column is empty. */
    if (row != NULL && lines > 1 && gap.delimiters > 0 && cells == lines * first_line_cells)
        refuse_mix(text, row);
    return bitmap_accumulator_finish(&ids);
}
