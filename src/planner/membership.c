#include "planner/membership.h"

#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

extern Datum pgbloom_bitmap_contains_int2(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contains_int4(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contains_int8(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contained_by_int2(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contained_by_int4(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_contained_by_int8(PG_FUNCTION_ARGS);
extern Datum pgbloom_bloom_contains(PG_FUNCTION_ARGS);
extern Datum pgbloom_bloom_contained(PG_FUNCTION_ARGS);

static const struct {
    PGFunction function;
    int id_argument;
    bool is_filter;
} tests[] = {{pgbloom_bitmap_contained_by_int2, 0, false}, {pgbloom_bitmap_contains_int2, 1, false},
             {pgbloom_bitmap_contained_by_int4, 0, false}, {pgbloom_bitmap_contains_int4, 1, false},
             {pgbloom_bitmap_contained_by_int8, 0, false}, {pgbloom_bitmap_contains_int8, 1, false},
             {pgbloom_bloom_contained, 0, true},           {pgbloom_bloom_contains, 1, true}};

bool membership_match(Node *clause, MembershipTest *test)
{
    OpExpr *call = (OpExpr *)clause;
    FmgrInfo function;

    if (!is_opclause(clause) || list_length(call->args) != 2 || call->opno < FirstNormalObjectId)
        return false;
    fmgr_info(get_opcode(call->opno), &function);
    for (Size i = 0; i < lengthof(tests); i++)
        if (function.fn_addr == tests[i].function) {
            *test = (MembershipTest){list_nth(call->args, tests[i].id_argument),
                                     list_nth(call->args, 1 - tests[i].id_argument),
                                     tests[i].is_filter};
            return true;
        }
    return false;
}

List *membership_key_parts(Node *key, bool *is_row)
{
    *is_row = IsA(key, RowExpr) && ((RowExpr *)key)->row_typeid == RECORDOID;
    return *is_row ? ((RowExpr *)key)->args : list_make1(key);
}

bool membership_key_is_varlena(Node *key)
{
    bool is_row;
    ListCell *cell;

    foreach (cell, membership_key_parts(key, &is_row))
        if (get_typlen(exprType(lfirst(cell))) < 0)
            return true;
    return false;
}
