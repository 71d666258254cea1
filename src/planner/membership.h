/* Recognises the tests of one id or key against a set. */
#ifndef PGBLOOM_PLANNER_MEMBERSHIP_H
#define PGBLOOM_PLANNER_MEMBERSHIP_H

#include "base/base.h"

#include "nodes/nodes.h"

typedef struct Membership {
    Node *id;
    Node *set;
    bool is_filter; /* then the id is a key of any kind */
} Membership;

/* Whether a clause is `id <@ set` or `set @> id`, for a bitmap or a Bloom filter. */
extern bool as_membership(Node *clause, Membership *test);

#endif
