/* A target whose table has a bitmap index: when it uses that, and which filters it hands to it. */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_INDEX_TARGET_H
#define PGBLOOM_SCAN_JOIN_FILTER_INDEX_TARGET_H

#include "scan/join_filter/trial.h"

/* A scan's own predicate, with a term for each filter that pays there, the most selective first. */
extern IndexPredicate *index_target_add_terms(JoinTarget *target, IndexState *state,
                                              IndexPredicate *own);

/* Chooses between the index and the table, now that the filters' sizes are known. */
extern void index_target_start(JoinTarget *target);

#endif
