/* Recognises sets in a query, and the tests of one id or key against a set. */
#ifndef PGBLOOM_PLANNER_MEMBERSHIP_H
#define PGBLOOM_PLANNER_MEMBERSHIP_H

#include "bitmap/bitmap.h"

#include "nodes/primnodes.h"

typedef struct MembershipTest {
    Node *id;
    Node *set;
    bool is_filter; /* then the id is a key of any kind */
} MembershipTest;

/* Whether a clause is `id <@ set` or `set @> id`, for a bitmap or a Bloom filter. */
extern bool membership_match(Node *clause, MembershipTest *test);

/* The expressions that a key is made of: its fields if it is a ROW(...), or else itself. */
extern List *membership_key_parts(Node *key, bool *is_row);

/* Such a key can be slow to read, so it is not tested for a row that another condition rejects. */
extern bool membership_key_is_varlena(Node *key);

/* `id = ANY (array)`, for these members. */
extern Expr *membership_as_array_test(Node *id, Bitmap *members);

/* Whether a type is `bitmap` or a filter; and whether it is `bitmap`. A domain is neither. */
extern bool membership_is_set_type(Oid type);
extern bool membership_is_bitmap_type(Oid type);

/* Whether a function's result has only members that its operands have, as with `a | b`. */
extern bool membership_is_set_operator(Oid function, bool *intersects);

/* An expression without the casts that only change its type's name. */
static inline Node *membership_strip(Node *node)
{
    while (IsA(node, RelabelType))
        node = (Node *)((RelabelType *)node)->arg;
    return node;
}

#endif
