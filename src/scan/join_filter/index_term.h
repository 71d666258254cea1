/* A join filter as one more term of a bitmap index's predicate. */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_INDEX_TERM_H
#define PGBLOOM_SCAN_JOIN_FILTER_INDEX_TERM_H

#include "index/predicate.h"
#include "scan/join_filter/source.h"

/*
 * The rows whose `column`, one of the table's, may be a key; or NULL if the index cannot tell. The
 * filter must be ready. The term lives in the current memory context, until the filter is reset.
 */
extern IndexPredicate *join_filter_term(JoinFilter *filter, IndexState *state, AttrNumber column);

#endif
