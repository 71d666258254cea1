/* The differences between PostgreSQL 15 to 18 that only the index meets. */
#ifndef PGBLOOM_INDEX_COMPAT_H
#define PGBLOOM_INDEX_COMPAT_H

#include "base/base.h"

#include "access/relscan.h"
#include "commands/explain.h"
#include "commands/vacuum.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

/* Version 15 matches a bare boolean column only to its built-in operator families. */
#define COMPAT_BOOLEAN_NEEDS_BUILTIN_FAMILY (PG_VERSION_NUM < 160000)

/* Raises "snapshot too old" if old_snapshot_threshold applies and the locked page is newer. */
static inline void compat_test_old_snapshot(Snapshot snapshot, Relation index, Page page)
{
#if PG_VERSION_NUM < 170000
    TestForOldSnapshot(snapshot, index, page);
#endif
}

/* Gives index expressions the search path that CREATE INDEX gives them. */
static inline void compat_restrict_search_path(void)
{
#if PG_VERSION_NUM >= 170000
    RestrictSearchPath();
#endif
}

/* Feeds the "Index Searches" line of EXPLAIN ANALYZE. */
static inline void compat_count_search(IndexScanDesc scan)
{
#if PG_VERSION_NUM >= 180000
    if (scan->instrument)
        scan->instrument->nsearches++;
#endif
}

#endif
