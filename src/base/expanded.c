#include "base/expanded.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "plpgsql.h"
#include "utils/guc.h"

#include "base/context.h"

/* A running call of PL/pgSQL, and the values that are writable until it ends. */
typedef struct CallFrame {
    dlist_head values;
} CallFrame;

/* An object's entry in a frame. It is in the object's own memory. */
typedef struct WritableValue {
    ExpandedObjectHeader *object;
    dlist_node link;
} WritableValue;

typedef void (*ErrorCallback)(void *argument);

/* The error callback of running PL/pgSQL code. It tells only a plugin, when a block starts. */
static ErrorCallback learn_plpgsql_callback(void)
{
    PLpgSQL_plugin **slot = (PLpgSQL_plugin **)find_rendezvous_variable("PLpgSQL_plugin");
    PLpgSQL_plugin *other = *slot;
    static PLpgSQL_plugin plugin;
    InlineCodeBlock block = {.type = T_InlineCodeBlock, .source_text = "BEGIN END", .atomic = true};
    PGFunction run =
        load_external_function("$libdir/plpgsql", "plpgsql_inline_handler", true, NULL);

    *slot = &plugin;
    PG_TRY();
    {
        DirectFunctionCall1(run, PointerGetDatum(&block));
    }
    PG_FINALLY();
    {
        *slot = other;
    }
    PG_END_TRY();
    return plugin.error_callback;
}

static ErrorCallback plpgsql_callback = NULL;

/* ANY, ALL and NULLIF are the expressions that use one operand twice without protecting it. */
static bool uses_value_twice(Node *node, void *unused)
{
    if (node == NULL || IsA(node, Param) || IsA(node, Const))
        return false;

    List *operands = IsA(node, ScalarArrayOpExpr) ? ((ScalarArrayOpExpr *)node)->args
                     : IsA(node, NullIfExpr)      ? ((NullIfExpr *)node)->args
                                                  : NIL;

    return (operands != NIL && exprType(linitial(operands)) >= FirstNormalObjectId) ||
           expression_tree_walker(node, uses_value_twice, NULL);
}

/*
 * The PL/pgSQL call that is working out an assignment or a RETURN in this memory context by itself,
 * with no plan node; otherwise NULL. Must follow exec_eval_simple_expr in pl_exec.c.
 */
static PLpgSQL_execstate *assigning_call(MemoryContext context)
{
    if (error_context_stack == NULL || error_context_stack->callback != plpgsql_callback)
        return NULL;

    PLpgSQL_execstate *call = error_context_stack->arg;
    const PLpgSQL_stmt *statement = call->err_stmt;
    const PLpgSQL_expr *expr = NULL;

    if (statement == NULL || call->eval_econtext == NULL ||
        call->eval_econtext->ecxt_per_tuple_memory != context)
        return NULL;
    if (statement->cmd_type == PLPGSQL_STMT_ASSIGN)
        expr = ((const PLpgSQL_stmt_assign *)statement)->expr;
    else if (statement->cmd_type == PLPGSQL_STMT_RETURN)
        expr = ((const PLpgSQL_stmt_return *)statement)->expr;
    return expr != NULL && expr->expr_simple_expr != NULL &&
                   !uses_value_twice((Node *)expr->expr_simple_expr, NULL)
               ? call
               : NULL;
}

/* PL/pgSQL cannot be running until its library has defined its settings. */
static PLpgSQL_execstate *current_assigning_call(void)
{
    if (unlikely(plpgsql_callback == NULL) && error_context_stack != NULL &&
        GetConfigOption("plpgsql.check_asserts", true, false) != NULL)
        plpgsql_callback = learn_plpgsql_callback();
    return assigning_call(CurrentMemoryContext);
}

/* Leaves the entry linked to itself, so that this can be done again. */
static void leave_frame(void *value)
{
    dlist_node *link = &((WritableValue *)value)->link;

    dlist_delete(link);
    link->prev = link->next = link;
}

static void end_frame(void *frame);

/* plpgsql_exec_function keeps its variables in datum_context, which SPI_finish deletes. */
static void join_frame(WritableValue *value, const PLpgSQL_execstate *call)
{
    CallFrame *frame = context_attachment(call->datum_context, end_frame, sizeof(CallFrame));

    dlist_push_head(&frame->values, &value->link);
}

/*
 * A value that outlives the call is its result. Unless that went straight into another assignment,
 * it has left for the executor, which holds only this one pointer to it: make that read-only.
 */
static void end_frame(void *frame)
{
    dlist_mutable_iter each;

    dlist_foreach_modify (each, &((CallFrame *)frame)->values) {
        WritableValue *value = dlist_container(WritableValue, link, each.cur);
        const PLpgSQL_execstate *caller = assigning_call(value->object->eoh_context->parent);

        leave_frame(value);
        SET_VARTAG_EXTERNAL(value->object->eoh_rw_ptr, VARTAG_EXPANDED_RO);
        if (caller != NULL) {
            join_frame(value, caller);
            SET_VARTAG_EXTERNAL(value->object->eoh_rw_ptr, VARTAG_EXPANDED_RW);
        }
    }
}

static Oid called_function(const Node *node)
{
    return IsA(node, OpExpr)     ? ((const OpExpr *)node)->opfuncid
           : IsA(node, FuncExpr) ? ((const FuncExpr *)node)->funcid
                                 : InvalidOid;
}

bool expanded_argument_is_exclusive(FunctionCallInfo fcinfo)
{
    const Node *call = fcinfo->flinfo != NULL ? fcinfo->flinfo->fn_expr : NULL;

    Assert(VARATT_IS_EXTERNAL_EXPANDED(PG_GETARG_POINTER(0)));
    if (VARATT_IS_EXTERNAL_EXPANDED_RW(PG_GETARG_POINTER(0)))
        return true;
    if (call == NULL || called_function(call) == InvalidOid)
        return false;

    /* In a chain such as a | b | c, each result goes only to the next call. */
    List *arguments = IsA(call, OpExpr) ? ((OpExpr *)call)->args : ((FuncExpr *)call)->args;

    return called_function(linitial(arguments)) == called_function(call);
}

bool expanded_result_is_kept(void)
{
    return current_assigning_call() != NULL;
}

Datum expanded_result(ExpandedObjectHeader *object)
{
    const PLpgSQL_execstate *call = current_assigning_call();

    if (call == NULL)
        return EOHPGetRODatum(object);

    WritableValue *value =
        context_attachment(object->eoh_context, leave_frame, sizeof(WritableValue));

    if (value->object == NULL)
        value->link.prev = value->link.next = &value->link;
    value->object = object;
    leave_frame(value);
    join_frame(value, call);
    return EOHPGetRWDatum(object);
}
