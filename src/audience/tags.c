/*
 *     any     = all { "|" all }
 *     all     = operand { "&" operand }
 *     operand = { "!" } ( tag | "(" any ")" )
 */
#include "audience/tags.h"

#include "mb/pg_wchar.h"

#include "base/input.h"

#define QUOTING_HINT "A tag with a space or any of & | ! ( ) in it goes in double quotes."

typedef struct Mention {
    Tag tag;
    TagTerm *term;
} Mention;

typedef struct Parser {
    const char *text;
    const char *at;
    int depth;
    bool under_not;
    List *mentions;
} Parser;

/* A term's ids or, if it is inverted, all the others. */
typedef struct Operand {
    TagTerm *term;
    bool inverted;
} Operand;

static pg_noinline void refuse(const Parser *parser, int code, const char *detail, const char *hint)
{
    const char *at = parser->at;
    const char *end = at + Max(strcspn(at, "&|!() \t\n\r"), 1);

    ereport(ERROR, errcode(code),
            *at == '\0'
                ? errmsg("invalid tag expression at its end")
                : errmsg("invalid tag expression near %s", input_locate(parser->text, at, end)),
            errdetail_internal("%s", detail), hint != NULL ? errhint("%s", hint) : 0);
}

static void malformed(const Parser *parser, const char *detail, const char *hint)
{
    refuse(parser, ERRCODE_INVALID_TEXT_REPRESENTATION, detail, hint);
}

/* The next character's code point, where that is cheap to know; otherwise 0. */
static pg_wchar code_point(const char *at)
{
    if (!IS_HIGHBIT_SET(*at))
        return (pg_wchar)*at;
    return GetDatabaseEncoding() == PG_UTF8 ? utf8_to_unicode((const unsigned char *)at) : 0;
}

/* Pasted text brings no-break and zero-width spaces, which must not become part of a tag. */
static bool is_space(pg_wchar c)
{
    return c == ' ' || (c >= '\t' && c <= '\r') || c == 0xA0 || (c >= 0x2000 && c <= 0x200B) ||
           c == 0x2028 || c == 0x2029 || c == 0x202F || c == 0x3000 || c == 0xFEFF;
}

static bool is_wrong_quote(pg_wchar c)
{
    return c == '\'' || c == '`' || (c >= 0x2018 && c <= 0x201F);
}

static void next_character(Parser *parser)
{
    parser->at += pg_encoding_mblen(GetDatabaseEncoding(), parser->at);
}

/* Skips spaces, and then this character if it is next. */
static bool accept_character(Parser *parser, char c)
{
    while (is_space(code_point(parser->at)))
        next_character(parser);
    if (*parser->at != c)
        return false;
    parser->at++;
    return true;
}

/* Reads on from an opening quote. Two quotes stand for one. */
static Tag read_quoted(Parser *parser)
{
    const char *start = parser->at;
    const char *end = start;

    while ((end = strchr(end, '"')) != NULL && end[1] == '"')
        end += 2;
    if (end == NULL) {
        parser->at--;
        malformed(parser, "This double quote is never closed.", NULL);
    }

    char *name = palloc(end - start);
    int length = 0;

    for (const char *from = start; from < end; from += *from == '"' ? 2 : 1)
        name[length++] = *from;
    parser->at = end + 1;
    return (Tag){name, length, parser->under_not};
}

static Tag read_bare(Parser *parser)
{
    const char *start = parser->at;

    if (is_wrong_quote(code_point(start)))
        malformed(parser, "Only plain double quotes can enclose a tag.", NULL);
    while (*parser->at != '\0' && strchr("&|!()\"", *parser->at) == NULL &&
           !is_space(code_point(parser->at)))
        next_character(parser);
    if (parser->at == start)
        malformed(parser,
                  *start == '\0' ? "The expression ends where a tag should be."
                                 : "Expected a tag, \"!\" or \"(\".",
                  NULL);
    return (Tag){start, (int)(parser->at - start), parser->under_not};
}

static TagTerm *parse_tag(Parser *parser)
{
    Mention *mention = palloc(sizeof(Mention));

    mention->tag = accept_character(parser, '"') ? read_quoted(parser) : read_bare(parser);
    mention->term = palloc0(sizeof(TagTerm));
    mention->term->mentions = 1;
    parser->mentions = lappend(parser->mentions, mention);
    return mention->term;
}

/* A term of these operands, or the only one. */
static TagTerm *join(BitmapOp op, List *operands)
{
    if (list_length(operands) == 1) {
        TagTerm *only = linitial(operands);

        list_free(operands);
        return only;
    }

    TagTerm *term = palloc0(sizeof(TagTerm));
    ListCell *cell;

    term->op = op;
    term->operands = operands;
    foreach (cell, operands)
        term->mentions += ((TagTerm *)lfirst(cell))->mentions;
    return term;
}

static Operand parse_series(Parser *parser, char symbol);

static Operand parse_operand(Parser *parser)
{
    bool was_under_not = parser->under_not;
    bool inverted = false;
    Operand operand = {0};

    for (; accept_character(parser, '!'); inverted = !inverted)
        parser->under_not = true;
    if (accept_character(parser, '(')) {
        if (++parser->depth > TAGS_MAX_DEPTH) {
            parser->at--;
            refuse(parser, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                   "Parentheses nest more than " CppAsString2(TAGS_MAX_DEPTH) " deep.",
                   "A series such as a | b | c needs no parentheses.");
        }
        operand = parse_series(parser, '|');
        if (!accept_character(parser, ')'))
            malformed(parser, "Expected \"&\", \"|\" or \")\".",
                      *parser->at != '\0' ? QUOTING_HINT : NULL);
        parser->depth--;
    } else
        operand.term = parse_tag(parser);
    parser->under_not = was_under_not;
    operand.inverted ^= inverted;
    return operand;
}

/* Operands joined by & or by |. Since a | b is !(!a & !b), one rule serves both. */
static Operand parse_series(Parser *parser, char symbol)
{
    bool is_or = symbol == '|';
    List *kept = NIL;
    List *removed = NIL;

    do {
        Operand operand = is_or ? parse_series(parser, '&') : parse_operand(parser);

        if (operand.inverted == is_or)
            kept = lappend(kept, operand.term);
        else
            removed = lappend(removed, operand.term);
    } while (accept_character(parser, symbol));
    if (kept == NIL)
        return (Operand){join(BITMAP_OR, removed), !is_or};
    return (Operand){join(BITMAP_ANDNOT, lcons(join(BITMAP_AND, kept), removed)), is_or};
}

static int compare_mentions(const ListCell *a, const ListCell *b)
{
    const Tag *tag = &((Mention *)lfirst(b))->tag;

    return tag_compare(&((Mention *)lfirst(a))->tag, tag->name, tag->length);
}

/* Lists the distinct tags, and gives each mention the number of its own. */
static void number_tags(TagExpression *expression, List *mentions)
{
    Tag *tags = palloc(list_length(mentions) * sizeof(Tag));
    int last = -1;
    ListCell *cell;

    list_sort(mentions, compare_mentions);
    foreach (cell, mentions) {
        Mention *mention = lfirst(cell);

        if (last < 0 || tag_compare(&tags[last], mention->tag.name, mention->tag.length) != 0)
            tags[++last] = mention->tag;
        tags[last].excluded |= mention->tag.excluded;
        mention->term->tag = last;
    }
    list_free_deep(mentions);
    expression->tags = tags;
    expression->tag_count = last + 1;
}

TagExpression tags_parse(const char *text, Size length)
{
    if (length > TAGS_MAX_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("tag expression is longer than %d bytes", TAGS_MAX_BYTES),
                errhint("To unite very many tags, use bit_or with a WHERE clause."));
    pg_verifymbstr(text, (int)length, false);

    Parser parser = {.text = pnstrdup(text, length)};

    parser.at = parser.text;

    Operand whole = parse_series(&parser, '|');

    if (*parser.at == ')')
        malformed(&parser, "This parenthesis was never opened.", NULL);
    if (*parser.at != '\0')
        malformed(&parser, "Expected \"&\" or \"|\".", QUOTING_HINT);
    if (whole.inverted)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the result of the tag expression would be unbounded"),
                errdetail("It is true of every id that has none of its tags."),
                errhint("Say which ids to start from, as in everyone & !a."));

    TagExpression expression = {.root = whole.term};

    number_tags(&expression, parser.mentions);
    return expression;
}
