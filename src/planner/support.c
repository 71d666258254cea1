/*
 * The planner support functions of the tests and of unnest.
 *
 * The planner calls a function's support as it first simplifies the query. So these also load the
 * library, and with it the hooks in scan/hooks.c, before the first path of a connection is made.
 */
#include "planner/estimate.h"

#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/syscache.h"

#include "planner/membership.h"

/* In units of cpu_operator_cost. */
#define MEMBER_TEST_COST 4
#define SET_TEST_COST 5
#define TOAST_READ_COST 500
#define BYTES_PER_COST 32

/* The test for one member reads the header, the directory and one chunk. */
#define MEMBER_TEST_BYTES 32768

/* The planner's own estimate of an array takes time and memory for each element and partition. */
#define MAX_ARRAY_MEMBERS 10000
#define MAX_PARTITIONS_MEMBERS 50000

/* The operator that calls a function, if there is one. */
static Oid operator_of(Oid function)
{
    static const char *const names[] = {"<@", "@>", "&&", "="};
    Oid schema = get_func_namespace(function);
    Oid *types;
    int count;

    get_func_signature(function, &types, &count);
    for (Size i = 0; i < lengthof(names); i++) {
        Oid found = GetSysCacheOid4(OPERNAMENSP, Anum_pg_operator_oid, CStringGetDatum(names[i]),
                                    ObjectIdGetDatum(types[0]), ObjectIdGetDatum(types[1]),
                                    ObjectIdGetDatum(schema));

        if (OidIsValid(found) && get_opcode(found) == function)
            return found;
    }
    return InvalidOid;
}

/* Only operators have estimators and operator classes, so a call by name is made into one. */
static Node *as_operator(FuncExpr *call)
{
    Oid found = operator_of(call->funcid);

    if (!OidIsValid(found))
        return NULL;

    OpExpr *result = (OpExpr *)make_opclause(found, BOOLOID, false, linitial(call->args),
                                             lsecond(call->args), InvalidOid, call->inputcollid);

    result->opfuncid = call->funcid;
    return (Node *)result;
}

/* The table's own pages do not show what it costs to read a column of large sets. */
static double read_cost(PlannerInfo *root, Node *set, double most_bytes)
{
    SetStatistics column;

    if (!statistics_of_column(root, set, &column))
        return 0;

    double bytes = column.histogram->mean_bytes;

    return (bytes > TOAST_TUPLE_THRESHOLD ? TOAST_READ_COST : 0) +
           Min(bytes, most_bytes) / BYTES_PER_COST;
}

/* In units of cpu_operator_cost. */
static double test_cost(PlannerInfo *root, OpExpr *test)
{
    Node *left = linitial(test->args);
    Node *right = lsecond(test->args);
    bool left_is_id = get_typbyval(exprType(left));

    if (!left_is_id && !get_typbyval(exprType(right)))
        return SET_TEST_COST + read_cost(root, left, MAX_EXPORT_BYTES) +
               read_cost(root, right, MAX_EXPORT_BYTES);
    /* A set that meets a column of ids is read once for many of them. */
    if (contain_var_clause(left_is_id ? left : right))
        return MEMBER_TEST_COST;
    return MEMBER_TEST_COST + read_cost(root, left_is_id ? right : left, MEMBER_TEST_BYTES);
}

/*
 * A look-up cannot serve one arm of an OR. If the set is small and constant, `id = ANY (array)`
 * can. Only a first column will do: before version 17 the planner would misjudge the order of rows.
 */
static List *as_array_condition(SupportRequestIndexCondition *request)
{
    IndexOptInfo *index = request->index;
    MembershipTest test;
    Bitmap set;
    ListCell *cell;

    if (index->relam != BTREE_AM_OID || request->opfamily != INTEGER_BTREE_FAM_OID ||
        request->indexcol != 0 || !membership_match(request->node, &test) ||
        !estimate_open_constant(&set, test.set) || set.count > MAX_ARRAY_MEMBERS ||
        (IS_OTHER_REL(index->rel) &&
         set.count * list_length(request->root->append_rel_list) > MAX_PARTITIONS_MEMBERS))
        return NIL;
    foreach (cell, index->rel->baserestrictinfo)
        if ((Node *)lfirst_node(RestrictInfo, cell)->clause == request->node)
            return NIL;

    request->lossy = false;
    return list_make1(membership_as_array_test(test.id, &set));
}

/* The support function of @>, <@, && and =. */
PGBLOOM_FUNCTION(bitmap_test_support)
{
    Node *request = (Node *)PG_GETARG_POINTER(0);

    if (IsA(request, SupportRequestSimplify))
        PG_RETURN_POINTER(as_operator(((SupportRequestSimplify *)request)->fcall));
    if (IsA(request, SupportRequestIndexCondition))
        PG_RETURN_POINTER(as_array_condition((SupportRequestIndexCondition *)request));

    SupportRequestCost *cost = (SupportRequestCost *)request;

    if (!IsA(request, SupportRequestCost) || cost->node == NULL || !IsA(cost->node, OpExpr))
        PG_RETURN_POINTER(NULL);
    cost->startup = 0;
    cost->per_tuple = test_cost(cost->root, (OpExpr *)cost->node) * cpu_operator_cost;
    PG_RETURN_POINTER(cost);
}

PGBLOOM_FUNCTION(bloom_test_support)
{
    SupportRequestSimplify *request = (SupportRequestSimplify *)PG_GETARG_POINTER(0);

    PG_RETURN_POINTER(IsA(request, SupportRequestSimplify) ? as_operator(request->fcall) : NULL);
}

PGBLOOM_FUNCTION(bitmap_unnest_support)
{
    SupportRequestRows *request = (SupportRequestRows *)PG_GETARG_POINTER(0);

    if (!IsA(request, SupportRequestRows) || !is_funcclause(request->node))
        PG_RETURN_POINTER(NULL);
    request->rows = estimate_members(request->root, linitial(((FuncExpr *)request->node)->args));
    PG_RETURN_POINTER(request);
}
