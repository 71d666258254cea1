/*
 * Tag expressions, such as (buyer | trial) & !"opted out". Parsing turns each negation into a
 * subtraction, so that the result needs no universe. Everything is palloc'd.
 */
#ifndef PGBLOOM_TAGS_H
#define PGBLOOM_TAGS_H

#include "bitmap/chunk.h"

#include "nodes/pg_list.h"

#define TAGS_MAX_BYTES 250000
#define TAGS_MAX_DEPTH 100

typedef struct Tag {
    const char *name;
    int length;
    bool excluded; /* it stands under a ! somewhere */
} Tag;

typedef struct TagTerm {
    List *operands; /* two or more TagTerms, or NIL for a tag */
    BitmapOp op;    /* BITMAP_ANDNOT takes all the others from the first */
    int mentions;   /* of tags, in all */
    int tag;        /* its position in the expression's tags */
} TagTerm;

typedef struct TagExpression {
    TagTerm *root;
    Tag *tags; /* distinct */
    int tag_count;
} TagExpression;

/* The text, in the database's encoding, needs no terminator. An error shows the position. */
extern TagExpression tags_parse(const char *text, Size length);

/* Orders names by length, then by bytes. */
static inline int tag_compare(const Tag *tag, const char *name, int length)
{
    return tag->length != length ? tag->length - length : memcmp(tag->name, name, length);
}

/* The position of a name in expression->tags, or -1. */
static inline int tags_find(const TagExpression *expression, const char *name, int length)
{
    for (int low = 0, high = expression->tag_count; low < high;) {
        int middle = (low + high) / 2;
        int order = tag_compare(&expression->tags[middle], name, length);

        if (order == 0)
            return middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

#endif
