/*
 * Turns a nest of set operators, or the count of one, into a single call that makes one pass over
 * the operands and builds nothing in between. popcount((a & b) | c) is planned as
 * bitmap_fused_count('bb&b|', a, b, c): a postfix program in which "b" takes the next operand.
 */
#include "bitmap/call.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/settings.h"
#include "bitmap/expr.h"
#include "planner/fuse.h"

#define OPERAND 'b'
#define MAX_OPERANDS (FUNC_MAX_ARGS - 1)

static bool enable_fusion = true;

/* In the order of BitmapOp. */
static const char symbols[] = "&|#-";

extern Datum pgbloom_bitmap_and(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_or(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_xor(PG_FUNCTION_ARGS);
extern Datum pgbloom_bitmap_andnot(PG_FUNCTION_ARGS);

static const PGFunction operators[] = {pgbloom_bitmap_and, pgbloom_bitmap_or, pgbloom_bitmap_xor,
                                       pgbloom_bitmap_andnot};

static pg_noinline void report_bad_program(void)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("a fused bitmap call needs a postfix program, and a bitmap for each operand"),
            errhint("Write the expression with operators; the planner fuses them."));
}

/* The operands are declared "any" so that they arrive one by one, and not copied into an array. */
static void check_operand_types(FunctionCallInfo fcinfo)
{
    void **checked = stored_fn_extra(fcinfo->flinfo);
    Oid *declared;
    int count;

    if (*checked != NULL)
        return;
    get_func_signature(fcinfo->flinfo->fn_oid, &declared, &count);
    for (int i = 2; i < PG_NARGS(); i++)
        if (getBaseType(get_fn_expr_argtype(fcinfo->flinfo, i)) != declared[1])
            report_bad_program();
    *checked = fcinfo->flinfo;
}

/* The expression that a call describes, or NULL where its value is. */
static SetExpr *read_program(FunctionCallInfo fcinfo)
{
    SetExpr *stack[FUNC_MAX_ARGS];
    int depth = 0;
    int argument = 1;

    check_operand_types(fcinfo);
    if (PG_ARGISNULL(0))
        return NULL;

    text *program = PG_GETARG_TEXT_PP(0);

    for (Size i = 0; i < VARSIZE_ANY_EXHDR(program); i++) {
        char step = VARDATA_ANY(program)[i];
        const char *symbol = step == OPERAND ? NULL : memchr(symbols, step, lengthof(operators));

        if (step == OPERAND && argument < PG_NARGS()) {
            Bitmap *set = PG_ARGISNULL(argument) ? NULL : palloc(sizeof(Bitmap));

            if (set != NULL)
                bitmap_open_argument(set, fcinfo, argument);
            stack[depth++] = set ? set_expr_leaf(set) : NULL;
            argument++;
        } else if (symbol != NULL && depth >= 2) {
            BitmapOp op = symbol - symbols;
            SetExpr *right = stack[--depth];
            SetExpr *left = stack[depth - 1];

            stack[depth - 1] = left && right     ? set_expr_node(op, left, right)
                               : op != BITMAP_OR ? NULL
                               : left            ? left
                                                 : right;
        } else
            report_bad_program();
    }
    if (depth == 1 && argument == PG_NARGS())
        return stack[0];
    report_bad_program();
    return NULL;
}

PGBLOOM_FUNCTION(bitmap_fused)
{
    SetExpr *expr = read_program(fcinfo);

    if (expr == NULL)
        PG_RETURN_NULL();
    PG_RETURN_POINTER(set_expr_build(expr));
}

PGBLOOM_FUNCTION(bitmap_fused_count)
{
    SetExpr *expr = read_program(fcinfo);

    if (expr == NULL)
        PG_RETURN_NULL();
    PG_RETURN_INT64(set_expr_count(expr));
}

typedef struct Fusion {
    Oid support; /* bitmap_fuse */
    Oid fused;   /* bitmap_fused */
    StringInfoData program;
    List *operands;
} Fusion;

/* Appends a nest of operators to the program, and whatever else as an operand. */
static void add_expression(Fusion *fusion, Node *node)
{
    Oid function = InvalidOid;
    List *arguments = NIL;
    FmgrInfo info = {0};

    check_stack_depth();
    if (IsA(node, OpExpr)) {
        function = ((OpExpr *)node)->opfuncid;
        arguments = ((OpExpr *)node)->args;
    } else if (IsA(node, FuncExpr)) {
        function = ((FuncExpr *)node)->funcid;
        arguments = ((FuncExpr *)node)->args;
    }
    if (OidIsValid(function) && get_func_support(function) == fusion->support)
        fmgr_info(function, &info);
    for (Size op = 0; op < lengthof(operators); op++)
        if (info.fn_addr == operators[op]) {
            add_expression(fusion, linitial(arguments));
            add_expression(fusion, lsecond(arguments));
            appendStringInfoChar(&fusion->program, symbols[op]);
            return;
        }

    Const *program = function == fusion->fused ? linitial(arguments) : NULL;

    /*
     * Arguments are simplified first, so a deeper nest is already a fused call. It stays an operand
     * if taking its own would leave no room for the two that an operator after it may have.
     */
    if (program != NULL && IsA(program, Const) && !program->constisnull &&
        list_length(fusion->operands) + list_length(arguments) - 1 <= MAX_OPERANDS - 2) {
        appendStringInfoString(&fusion->program, TextDatumGetCString(program->constvalue));
        fusion->operands = list_concat(fusion->operands, list_copy_tail(arguments, 1));
    } else {
        appendStringInfoChar(&fusion->program, OPERAND);
        fusion->operands = lappend(fusion->operands, node);
    }
}

/* The server may yet turn a join's column into an expression. */
static bool is_plain_column(const Query *query, Node *node)
{
    const Var *column = (Var *)node;

    return IsA(node, Var) &&
           (column->varlevelsup > 0 || rt_fetch(column->varno, query->rtable)->rtekind != RTE_JOIN);
}

/*
 * After GROUP BY a & b, only that very expression has a value, and its operands have none.
 *
 * The server finds a key in HAVING by comparing expressions, and it simplifies the keys between
 * our calls. So where a key has operators in it, the answer must be the same before and after.
 */
static bool may_group_by_operators(const Query *query, Oid bitmap_type)
{
    bool has_bitmap = false;
    bool has_expression = false;
    ListCell *cell;

    foreach (cell, query->groupClause) {
        Node *key = get_sortgroupclause_expr(lfirst(cell), query->targetList);

        has_bitmap |= getBaseType(exprType(key)) == bitmap_type;
        has_expression |= !is_plain_column(query, key);
    }
    return has_bitmap && has_expression;
}

static Oid find_function(const char *name, Oid schema, const Oid *types, int count)
{
    return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                           PointerGetDatum(buildoidvector(types, count)), ObjectIdGetDatum(schema));
}

/* popcount(bitmap_eval(...)) has an aggregate of its own, which builds no set either. */
static Aggref *counting_aggregate(const Aggref *aggregate, Oid schema)
{
    Oid *types;
    int count;

    if (aggregate->agglevelsup != 0 || get_func_namespace(aggregate->aggfnoid) != schema ||
        strcmp(get_func_name(aggregate->aggfnoid), "bitmap_eval") != 0)
        return NULL;
    get_func_signature(aggregate->aggfnoid, &types, &count);

    Aggref *counting = copyObjectImpl(aggregate);

    counting->aggfnoid = find_function("bitmap_eval_count", schema, types, count);
    counting->aggtype = INT8OID;
    return OidIsValid(counting->aggfnoid) ? counting : NULL;
}

/* The support function of the four set operators, popcount and cardinality. */
PGBLOOM_FUNCTION(bitmap_fuse)
{
    SupportRequestSimplify *request = (SupportRequestSimplify *)PG_GETARG_POINTER(0);

    if (!IsA(request, SupportRequestSimplify))
        PG_RETURN_POINTER(NULL);

    const Query *query = request->root != NULL ? request->root->parse : NULL;

    /* Index expressions come with no query and stay cached, and ON CONFLICT must match them. */
    if (!enable_fusion && query != NULL && query->onConflict == NULL)
        PG_RETURN_POINTER(NULL);

    FuncExpr *call = request->fcall;
    bool counts = list_length(call->args) == 1;
    Node *expression = counts ? linitial(call->args) : (Node *)call;
    Oid type = exprType(expression);
    Oid schema = get_func_namespace(call->funcid);

    if (IsA(expression, Aggref))
        PG_RETURN_POINTER(counting_aggregate((Aggref *)expression, schema));

    Oid types[] = {TEXTOID, type, ANYOID};
    Fusion fusion = {.support = fcinfo->flinfo->fn_oid,
                     .fused = find_function("bitmap_fused", schema, types, 3)};
    Oid function = counts ? find_function("bitmap_fused_count", schema, types, 3) : fusion.fused;

    if (!OidIsValid(fusion.fused) || !OidIsValid(function) ||
        (query != NULL && may_group_by_operators(query, type)))
        PG_RETURN_POINTER(NULL);
    initStringInfo(&fusion.program);
    add_expression(&fusion, expression);
    if (list_length(fusion.operands) < (counts ? 2 : 3) ||
        list_length(fusion.operands) > MAX_OPERANDS)
        PG_RETURN_POINTER(NULL);

    Const *program = makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1,
                               CStringGetTextDatum(fusion.program.data), false, false);

    /* With an input collation, postgres_fdw would not ship the call. */
    PG_RETURN_POINTER(makeFuncExpr(function, call->funcresulttype, lcons(program, fusion.operands),
                                   InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

void fuse_init(void)
{
    settings_define_switch("pgbloom.enable_fusion",
                           "Enables the planner's fusing of nested bitmap operators.",
                           &enable_fusion);
}
