/* The executor's "Join Filter" node, which gathers the keys that pass through it into the Hash. */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_SOURCE_H
#define PGBLOOM_SCAN_JOIN_FILTER_SOURCE_H

#include "scan/count/source.h"
#include "scan/join_filter/key.h"
#include "scan/join_filter/key_set.h"

/* What EXPLAIN ANALYZE shows. */
typedef struct JoinFilterCounts {
    JoinKeySetKind kind; /* of the largest filter that was built */
    uint64 bytes;
    uint64 keys;
    uint64 tested;
    uint64 dropped;
    uint64 skipped_partitions;
    uint64 index_scans;
} JoinFilterCounts;

/* For a parallel scan that may fetch its rows by an index. The first process to start decides. */
typedef struct SharedTarget {
    pg_atomic_uint32 choice; /* 0, or 1 plus whether it does */
    CountShared blocks;
} SharedTarget;

typedef struct JoinFilter {
    CustomScanState base;
    HashJoinState *join; /* NULL if it has no targets, as when a changed row is checked again */
    JoinKey key;
    JoinKeySet keys;
    uint64 builds; /* how often `keys` has been built */
    JoinFilterCounts counts;
    struct SharedJoinFilter *shared; /* under a Gather */
} JoinFilter;

/* Goes up whenever such a node begins, so that other queries need not be searched for one. */
extern uint64 join_filters_begun;

extern bool is_join_filter(const PlanState *node);

static inline void *join_filter_private(const JoinFilter *filter, int entry)
{
    return list_nth(((CustomScan *)filter->base.ss.ps.plan)->custom_private, entry);
}

/* For an entry of JOIN_FILTER_TARGETS. NULL unless the filter is under a running Gather. */
extern SharedTarget *join_filter_shared_target(const JoinFilter *filter, const List *entry);

extern void join_filter_build(JoinFilter *filter);

/*
 * For a target: whether the keys are whole and can be tested. A target runs only for its join's
 * probe side, and the join has a table then only if that is whole and is for the current scan.
 */
static inline bool join_filter_is_ready(JoinFilter *filter)
{
    if (filter->join->hj_HashTable == NULL)
        return false;
    if (unlikely(filter->keys.kind == JOIN_KEYS_UNBUILT))
        join_filter_build(filter);
    return filter->keys.kind != JOIN_KEYS_TOO_MANY;
}

#endif
