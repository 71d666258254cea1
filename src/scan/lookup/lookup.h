/*
 * The look-up: a custom scan that finds the rows of `id <@ set` through a B-tree on the id.
 *
 * It sees the set only as it runs. It starts in the index, and switches to reading the table if
 * the members that are left would cost more than that.
 */
#ifndef PGBLOOM_SCAN_LOOKUP_LOOKUP_H
#define PGBLOOM_SCAN_LOOKUP_LOOKUP_H

#include "scan/paths.h"

#define LOOKUP_NAME "Bitmap Lookup"

/*
 * A plan's custom_exprs are the membership test, and then the other index conditions, each with the
 * index's column on its left. Its custom_private is three lists: of the index's OID, of the column
 * of each of those conditions, and of these integers.
 */
typedef enum LookupOption {
    LOOKUP_COLUMN,     /* of the index, from 0 */
    LOOKUP_ATTRIBUTE,  /* of the table, or 0 if the table must not be scanned */
    LOOKUP_ORDER,      /* the ScanDirection whose order is promised, or NoMovementScanDirection */
    LOOKUP_INDEX_ONLY, /* whether the index has every column that is needed */
    LOOKUP_ROWS_PER_ID /* on average, rounded up */
} LookupOption;

extern const CustomScanMethods lookup_scan_methods;

/* A table's cheapest look-up in no order, and what a choice between it and a rival needs. */
typedef struct LookupOffer {
    Path *path; /* a copy, or NULL if there is none */
    Node *set;
    double members;
    double rows_per_member; /* that the index finds */
    double other_share;     /* of those, that passes the other conditions */
    bool gives_order;       /* whether any look-up has the query's order */
} LookupOffer;

/* Its arguments are as for set_scan_add_paths. */
extern LookupOffer lookup_add_paths(PlannerInfo *root, RelOptInfo *rel, ParamPathInfo *parameters,
                                    List *clauses);

#endif
