#include "index/am.h"

#include "access/reloptions.h"
#include "commands/vacuum.h"

#include "index/value.h"

/* In kilobytes. */
#define MIN_PENDING_LIMIT (BLCKSZ / 1024)
#define MAX_PENDING_LIMIT (64 * 1024)

static relopt_kind options_kind;

void am_options_init(void)
{
    options_kind = add_reloption_kind();
    add_int_reloption(options_kind, "pending_list_limit",
                      "Kilobytes of new rows that may wait to be merged into the index",
                      INDEX_DEFAULT_PENDING_LIMIT, MIN_PENDING_LIMIT, MAX_PENDING_LIMIT,
                      ShareUpdateExclusiveLock);
}

static bytea *parse_options(Datum options, bool validate)
{
    static const relopt_parse_elt table[] = {
        {.optname = "pending_list_limit",
         .opttype = RELOPT_TYPE_INT,
         .offset = offsetof(IndexOptions, pending_limit)},
    };

    return build_reloptions(options, validate, options_kind, sizeof(IndexOptions), table,
                            lengthof(table));
}

bool am_is_bitmap_index(const IndexOptInfo *index)
{
    return (void (*)(void))index->amcostestimate == (void (*)(void))am_cost_estimate;
}

bool am_is_bitmap_relation(Relation index)
{
    return index->rd_indam->amcostestimate == am_cost_estimate;
}

PGBLOOM_FUNCTION(bitmap_index_handler)
{
    IndexAmRoutine *am = makeNode(IndexAmRoutine);

    am->amstrategies = INDEX_STRATEGIES;
    am->amsupport = INDEX_COMPARE_PROC;
    am->amcanmulticol = true;
    am->amoptionalkey = true;
    am->amsearcharray = true;
    am->amsearchnulls = true;
    am->amusemaintenanceworkmem = true;
    am->amparallelvacuumoptions = VACUUM_OPTION_PARALLEL_BULKDEL | VACUUM_OPTION_PARALLEL_CLEANUP;

    am->ambuild = am_build;
    am->ambuildempty = am_build_empty;
    am->ambuildphasename = am_build_phase_name;
    am->aminsert = am_insert;
    am->ambulkdelete = am_bulk_delete;
    am->amvacuumcleanup = am_vacuum_cleanup;
    am->amcostestimate = am_cost_estimate;
    am->amoptions = parse_options;
    am->amvalidate = am_validate;
    am->ambeginscan = am_begin_scan;
    am->amrescan = am_rescan;
    am->amgetbitmap = am_get_bitmap;
    am->amendscan = am_end_scan;
    PG_RETURN_POINTER(am);
}
