#include "planner/membership.h"

#include "access/transam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "catalog/pg_language_d.h"
#include "catalog/pg_opfamily_d.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "bitmap/arrays.h"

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

Expr *membership_as_array_test(Node *id, Bitmap *members)
{
    ScalarArrayOpExpr *any = makeNode(ScalarArrayOpExpr);

    any->opno = get_opfamily_member(INTEGER_BTREE_FAM_OID, getBaseType(exprType(id)), INT8OID,
                                    BTEqualStrategyNumber);
    any->opfuncid = get_opcode(any->opno);
    any->useOr = true;
    any->args =
        list_make2(id, makeConst(INT8ARRAYOID, -1, InvalidOid, -1,
                                 PointerGetDatum(bitmap_to_array(members, INT8OID)), false, false));
    any->location = -1;
    return (Expr *)any;
}

/* The symbol of a C function, or "". Unlike its address, that loads no other extension's library.
 */
static const char *symbol_of(Oid function)
{
    HeapTuple row = function < FirstNormalObjectId
                        ? NULL
                        : SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    const char *symbol = "";
    bool is_null;

    if (!HeapTupleIsValid(row))
        return symbol;
    if (((Form_pg_proc)GETSTRUCT(row))->prolang == ClanguageId)
        symbol = TextDatumGetCString(SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosrc, &is_null));
    ReleaseSysCache(row);
    return symbol;
}

static const char *input_symbol_of(Oid type)
{
    return type < FirstNormalObjectId
               ? ""
               : symbol_of(GetSysCacheOid1(TYPEOID, Anum_pg_type_typinput, ObjectIdGetDatum(type)));
}

bool membership_is_bitmap_type(Oid type)
{
    return strcmp(input_symbol_of(type), "pgbloom_bitmap_in") == 0;
}

bool membership_is_set_type(Oid type)
{
    const char *symbol = input_symbol_of(type);

    return strcmp(symbol, "pgbloom_bitmap_in") == 0 ||
           strcmp(symbol, "pgbloom_bloomfilter_in") == 0 ||
           strcmp(symbol, "pgbloom_countingbloom_in") == 0;
}

bool membership_is_set_operator(Oid function, bool *intersects)
{
    static const char *const operators[] = {"pgbloom_bitmap_and", "pgbloom_bitmap_or",
                                            "pgbloom_bitmap_xor", "pgbloom_bitmap_andnot",
                                            "pgbloom_bitmap_fused"};
    const char *symbol = symbol_of(function);

    *intersects = strcmp(symbol, operators[0]) == 0;
    for (Size i = 0; i < lengthof(operators); i++)
        if (strcmp(symbol, operators[i]) == 0)
            return true;
    return false;
}
