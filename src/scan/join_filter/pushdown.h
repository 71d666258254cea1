/* Follows a hash join's keys down its probe side, to the lowest nodes that may drop rows by them.
 */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_PUSHDOWN_H
#define PGBLOOM_SCAN_JOIN_FILTER_PUSHDOWN_H

#include "scan/join_filter/key.h"
#include "scan/join_filter/scope.h"

/* A join's key may be split, where its columns come from different tables. */
#define PUSHDOWN_SUBSETS (1 << JOIN_KEY_MAX_WIDTH)

typedef struct Pushdown {
    const PlanScope *scope;
    HashJoin *join;
    bool runs_once;       /* so the nodes that keep rows cannot keep those of an earlier filter */
    Bitmapset **narrowed; /* gets the plan_node_id of each lower Hash whose input gets a filter */
    double loops;         /* how often the node being visited runs for one run of the join */

    /* The results, for each subset of the join's first conditions, as bits. */
    List *targets[PUSHDOWN_SUBSETS];
    List *groupings[PUSHDOWN_SUBSETS];
    double rows[PUSHDOWN_SUBSETS]; /* that those are expected to test */
} Pushdown;

extern void pushdown_run(Pushdown *pushdown);

/* A key without the casts that only change its type's name. */
extern Node *pushdown_strip(Node *key);

#endif
