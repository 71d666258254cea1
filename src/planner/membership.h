/* Recognises the tests of one id or key against a set. */
#ifndef PGBLOOM_PLANNER_MEMBERSHIP_H
#define PGBLOOM_PLANNER_MEMBERSHIP_H

#include "base/base.h"

#include "nodes/pg_list.h"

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

#endif
