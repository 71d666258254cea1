/* Whether a bitmap index of a target's table can apply a join filter. */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_INDEX_PLAN_H
#define PGBLOOM_SCAN_JOIN_FILTER_INDEX_PLAN_H

#include "scan/join_filter/scope.h"

/* The entries of a target's JOIN_TARGET_INDEX. */
enum {
    JOIN_INDEX_OID,
    JOIN_INDEX_DISTINCT,  /* a Float: how many values the column is thought to have */
    JOIN_INDEX_PROGRAM,   /* the scan's own conditions that the index decides, as in condition.h */
    JOIN_INDEX_ARGUMENTS, /* of the program */
    JOIN_INDEX_SHARE,     /* a Float: of the rows that pass the program */
};

/* For a scan and one of its table's columns, whose key is an integer. NIL if no index serves. */
extern List *join_index_plan(const ScannedRelation *relation, Plan *scan, AttrNumber column);

#endif
