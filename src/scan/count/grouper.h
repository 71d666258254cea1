/*
 * The last stage of BitmapCount. It takes in batches until they end or its memory is full, and then
 * puts out its groups and starts afresh. The Finalize Aggregate combines a group that comes twice.
 */
#ifndef PGBLOOM_SCAN_COUNT_GROUPER_H
#define PGBLOOM_SCAN_COUNT_GROUPER_H

#include "scan/count/source.h"

#include "index/condition.h"

typedef struct Grouper Grouper;

/* It lives in the current memory context. It evaluates the arguments of filters' programs. */
extern Grouper *grouper_create(ScanState *node, const ConditionEvaluator *evaluator);

/* What the grouper needs of its source, besides the keys. */
extern Bitmapset *grouper_columns(const Grouper *grouper);
extern List *grouper_filters(const Grouper *grouper);

/* Fills the scan slot's keys and aggregates for a group that passes the filter. False at the end.
 */
extern bool grouper_next(Grouper *grouper, CountSource *source);

#endif
