/* The access method's callbacks, and what they share. */
#ifndef PGBLOOM_INDEX_AM_H
#define PGBLOOM_INDEX_AM_H

#include "base/base.h"

#include "access/amapi.h"
#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

/* In kilobytes. A longer list makes inserts a little cheaper, and every scan has to read it. */
#define INDEX_DEFAULT_PENDING_LIMIT 512

typedef struct IndexOptions {
    int32 varlena_header;
    int pending_limit;
} IndexOptions;

/* am.c */
extern void am_options_init(void);
extern bool am_is_bitmap_index(const IndexOptInfo *index);
extern bool am_is_bitmap_relation(Relation index);

/* build.c */
extern IndexBuildResult *am_build(Relation heap, Relation index, IndexInfo *info);
extern void am_build_empty(Relation index);
extern char *am_build_phase_name(int64 phase);

/* insert.c */
extern bool am_insert(Relation index, Datum *values, bool *isnull, ItemPointer tid, Relation heap,
                      IndexUniqueCheck unique, bool unchanged, IndexInfo *info);

/* vacuum.c */
extern IndexBulkDeleteResult *am_bulk_delete(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
                                             IndexBulkDeleteCallback is_dead, void *argument);
extern IndexBulkDeleteResult *am_vacuum_cleanup(IndexVacuumInfo *info,
                                                IndexBulkDeleteResult *stats);

/* scan.c */
extern IndexScanDesc am_begin_scan(Relation index, int nkeys, int norderbys);
extern void am_rescan(IndexScanDesc scan, ScanKey keys, int nkeys, ScanKey orderbys, int norderbys);
extern int64 am_get_bitmap(IndexScanDesc scan, TIDBitmap *bitmap);
extern void am_end_scan(IndexScanDesc scan);

/* cost.c */
extern void am_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count,
                             Cost *startup_cost, Cost *total_cost, Selectivity *selectivity,
                             double *correlation, double *pages);

/* validate.c */
extern bool am_validate(Oid opclass);

#endif
