/*
 * bitmap_eval. Rows only note where each tag's value is. The final function then reads those values
 * in one pass, through the cache, as the operators would.
 */
#include "audience/packed_set.h"

#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "audience/tags.h"
#include "base/input.h"
#include "base/keep.h"
#include "bitmap/accumulator.h"
#include "bitmap/builder.h"
#include "bitmap/expr.h"
#include "bitmap/positions.h"

/* Each tag in a pass needs buffers, so a term with more than this is evaluated in parts. */
#define MAX_MENTIONS_IN_PASS 32

/* A longer expression costs more to compare in every row than the row itself does. */
#define SHORT_EXPRESSION_BYTES 256

/* The rows of one tag: none, one as it came, or the union of several. */
typedef struct TagRows {
    Datum only;
    BitmapAccumulator *several;
} TagRows;

typedef struct EvalState {
    PackedState base;
    const char *text; /* of the expression; NULL before the first row */
    Size text_length;
    bool missing_ok;
    bool text_is_fixed; /* the query gives every row the same */
    Datum toasted_text; /* the text as it came, if that was compressed or out of line; or 0 */
    TagExpression expression;
    TagRows *rows;
} EvalState;

/* Parses the expression of the first row, and checks that of any other against it. */
static inline void use_expression(EvalState *state, const char *text, Size length, bool missing_ok)
{
    if (unlikely(state->text == NULL)) {
        MemoryContext caller = MemoryContextSwitchTo(state->base.header.eoh_context);

        state->expression = tags_parse(text, length);
        state->rows = palloc0(state->expression.tag_count * sizeof(TagRows));
        state->text = pnstrdup(text, length);
        state->text_length = length;
        state->missing_ok = missing_ok;
        MemoryContextSwitchTo(caller);
    } else if (length != state->text_length || missing_ok != state->missing_ok ||
               memcmp(text, state->text, length) != 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("expr and missing_ok of bitmap_eval must be the same in every row"),
                errhint("To evaluate several expressions, group by the expression."));
}

static void accumulate(BitmapAccumulator *accumulator, Datum datum, FmgrInfo *flinfo)
{
    Bitmap set;

    bitmap_open(&set, datum, flinfo, 0);
    bitmap_accumulator_add(accumulator, &set);
    bitmap_close(&set);
}

/* fcinfo may be NULL for a set that is inline. */
static void add_row(EvalState *state, TagRows *rows, Datum set, FunctionCallInfo fcinfo)
{
    FmgrInfo *flinfo = fcinfo != NULL ? fcinfo->flinfo : NULL;
    MemoryContext context = state->base.header.eoh_context;

    if (rows->only == 0 && rows->several == NULL) {
        rows->only = keep_copy(fcinfo, set, context);
        return;
    }
    if (rows->several == NULL) {
        rows->several = MemoryContextAlloc(context, sizeof(BitmapAccumulator));
        bitmap_accumulator_init(rows->several, BITMAP_OR, context);
        accumulate(rows->several, rows->only, flinfo);
        pfree(DatumGetPointer(rows->only));
        rows->only = 0;
    }
    accumulate(rows->several, set, flinfo);
}

/* The tag's set, or 0 if it has no row. */
static Datum rows_set(TagRows *rows)
{
    return rows->several != NULL ? PointerGetDatum(bitmap_accumulator_result(rows->several))
                                 : rows->only;
}

/* The set of a term that is a tag; empty if that has no row. */
static Datum tag_set(EvalState *state, const TagTerm *term)
{
    Datum set = rows_set(&state->rows[term->tag]);

    return set != 0 ? set : PointerGetDatum(bitmap_empty());
}

static int compare_sizes(const ListCell *a, const ListCell *b)
{
    Size left = ((SetExpr *)lfirst(a))->expected_size;
    Size right = ((SetExpr *)lfirst(b))->expected_size;

    return (left > right) - (left < right);
}

/* A term as a tree of open sets. Each mention of a tag is a call site of its own, counted in
 * *sites. */
static SetExpr *plan_pass(EvalState *state, const TagTerm *term, FmgrInfo *flinfo, int *sites)
{
    if (term->operands == NIL) {
        Bitmap *set = palloc(sizeof(Bitmap));

        bitmap_open(set, tag_set(state, term), flinfo, (*sites)++);
        return set_expr_leaf(set);
    }

    List *operands = NIL;
    SetExpr *result = NULL;
    ListCell *cell;

    foreach (cell, term->operands)
        operands = lappend(operands, plan_pass(state, lfirst(cell), flinfo, sites));
    if (term->op != BITMAP_ANDNOT)
        list_sort(operands, compare_sizes);
    foreach (cell, operands)
        result = result == NULL ? lfirst(cell) : set_expr_node(term->op, result, lfirst(cell));
    return result;
}

static FlatBitmap *evaluate(EvalState *state, const TagTerm *term, FmgrInfo *flinfo);

/* Folds operands one at a time, in the memory of one and of the result. */
static FlatBitmap *fold(EvalState *state, BitmapOp op, const List *operands, int first,
                        FmgrInfo *flinfo)
{
    MemoryContext caller = CurrentMemoryContext;
    MemoryContext scratch = AllocSetContextCreate(caller, "bitmap_eval", ALLOCSET_DEFAULT_SIZES);
    BitmapAccumulator accumulator;
    ListCell *cell;

    bitmap_accumulator_init(&accumulator, op, caller);
    MemoryContextSwitchTo(scratch);
    for_each_from (cell, operands, first) {
        const TagTerm *term = lfirst(cell);

        CHECK_FOR_INTERRUPTS();
        accumulate(&accumulator,
                   term->operands == NIL ? tag_set(state, term)
                                         : PointerGetDatum(evaluate(state, term, flinfo)),
                   flinfo);
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    return bitmap_accumulator_finish(&accumulator);
}

/* In one pass if the term is small enough, and otherwise by its operands. */
static FlatBitmap *evaluate(EvalState *state, const TagTerm *term, FmgrInfo *flinfo)
{
    int sites = 0;

    check_stack_depth();
    if (term->mentions <= MAX_MENTIONS_IN_PASS)
        return set_expr_build(plan_pass(state, term, flinfo, &sites));
    if (term->op != BITMAP_ANDNOT)
        return fold(state, term->op, term->operands, 0, flinfo);

    FlatBitmap *kept = evaluate(state, linitial(term->operands), flinfo);

    return bitmap_combine_flat(BITMAP_ANDNOT, kept,
                               fold(state, BITMAP_OR, term->operands, 1, flinfo));
}

static void require_excluded_tags(EvalState *state)
{
    for (int i = 0; i < state->expression.tag_count; i++) {
        const Tag *tag = &state->expression.tags[i];

        if (tag->excluded && !state->missing_ok && rows_set(&state->rows[i]) == 0)
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("excluded tag %s has no row",
                           input_quote(tag->name, tag->name + tag->length)),
                    errhint("Check its spelling, or pass true as missing_ok to take it as empty."));
    }
}

/* The expression and missing_ok, then the number and the set of each tag that has rows. */
static void eval_pack(PackedState *base, StringInfo out)
{
    EvalState *state = (EvalState *)base;

    packed_put(out, state->text, state->text_length);
    packed_put_number(out, state->missing_ok);
    for (int i = 0; i < state->expression.tag_count; i++)
        if (rows_set(&state->rows[i]) != 0) {
            packed_put_number(out, i);
            packed_put_bitmap(out, rows_set(&state->rows[i]));
        }
}

static void eval_merge(PackedState *base, StringInfo in)
{
    EvalState *state = (EvalState *)base;
    StringInfoData text = packed_take(in);

    use_expression(state, text.data, text.len, packed_take_number(in) != 0);
    while (in->cursor < in->len) {
        int64 tag = packed_take_number(in);
        FlatBitmap *set = packed_take_bitmap(in);

        CHECK_FOR_INTERRUPTS();
        packed_require(tag >= 0 && tag < state->expression.tag_count);
        add_row(state, &state->rows[tag], PointerGetDatum(set), NULL);
        pfree(set);
    }
}

static const PackedStateKind eval_state_kind = {'e', sizeof(EvalState), eval_pack, eval_merge};

/* Whether expr is a constant or a parameter. Of a window function that cannot be known. */
static bool expression_is_fixed(FunctionCallInfo fcinfo)
{
    Aggref *call = AggGetAggref(fcinfo);

    if (call == NULL || list_length(call->args) < 3)
        return false;

    Node *argument = strip_implicit_coercions((Node *)lthird_node(TargetEntry, call->args)->expr);

    return IsA(argument, Const) || IsA(argument, Param);
}

/* Reads a long or toasted expression only once, where it can. */
static inline void use_arguments(EvalState *state, FunctionCallInfo fcinfo, bool missing_ok)
{
    Datum given = PG_GETARG_DATUM(3);
    const char *raw = DatumGetPointer(given);

    if (missing_ok == state->missing_ok &&
        (state->text_is_fixed ||
         (state->toasted_text != 0 && datumIsEqual(given, state->toasted_text, false, -1))))
        return;

    bool is_first = state->text == NULL;
    text *expression = DatumGetTextPP(given);

    use_expression(state, VARDATA_ANY(expression), VARSIZE_ANY_EXHDR(expression), missing_ok);
    if (likely(!is_first))
        return;
    state->text_is_fixed =
        state->text_length > SHORT_EXPRESSION_BYTES && expression_is_fixed(fcinfo);
    if ((VARATT_IS_COMPRESSED(raw) || VARATT_IS_EXTERNAL(raw)) && keep_is_safe(fcinfo, given))
        state->toasted_text = keep_copy(fcinfo, given, state->base.header.eoh_context);
}

PGBLOOM_FUNCTION(bitmap_eval_step)
{
    bool has_missing_ok = PG_NARGS() > 4;

    if (PG_ARGISNULL(3) || (has_missing_ok && PG_ARGISNULL(4)))
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("%s of bitmap_eval must not be NULL", PG_ARGISNULL(3) ? "expr" : "missing_ok"));

    EvalState *state = packed_state_to_change(fcinfo, &eval_state_kind);

    use_arguments(state, fcinfo, has_missing_ok && PG_GETARG_BOOL(4));
    if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2)) {
        text *name = PG_GETARG_TEXT_PP(1);
        int tag = tags_find(&state->expression, VARDATA_ANY(name), (int)VARSIZE_ANY_EXHDR(name));

        if (tag >= 0)
            add_row(state, &state->rows[tag], PG_GETARG_DATUM(2), fcinfo);
    }
    return EOHPGetRWDatum(&state->base.header);
}

PGBLOOM_FUNCTION(bitmap_eval_combine)
{
    return packed_state_combine(fcinfo, &eval_state_kind);
}

PGBLOOM_FUNCTION(bitmap_eval_final)
{
    EvalState *state = packed_state_to_read(fcinfo, &eval_state_kind);

    if (state->text == NULL)
        PG_RETURN_POINTER(bitmap_empty());
    require_excluded_tags(state);
    PG_RETURN_POINTER(evaluate(state, state->expression.root, fcinfo->flinfo));
}

/* The final function of bitmap_eval_count, which builds no result where one pass will do. */
PGBLOOM_FUNCTION(bitmap_eval_count_final)
{
    EvalState *state = packed_state_to_read(fcinfo, &eval_state_kind);
    const TagTerm *root = state->expression.root;
    int sites = 0;

    if (root == NULL)
        PG_RETURN_INT64(0);
    require_excluded_tags(state);
    PG_RETURN_INT64(root->mentions <= MAX_MENTIONS_IN_PASS
                        ? set_expr_count(plan_pass(state, root, fcinfo->flinfo, &sites))
                        : bitmap_flat_count(evaluate(state, root, fcinfo->flinfo)));
}
