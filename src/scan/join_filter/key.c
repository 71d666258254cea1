#include "scan/join_filter/key.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "bloomfilter/key.h"

JoinKeyForm join_key_form(Oid equality, Oid collation)
{
    switch (get_opcode(equality)) {
    case F_INT2EQ:
    case F_INT24EQ:
    case F_INT28EQ:
    case F_INT42EQ:
    case F_INT4EQ:
    case F_INT48EQ:
    case F_INT82EQ:
    case F_INT84EQ:
    case F_INT8EQ:
    case F_DATE_EQ:
    case F_TIMESTAMP_EQ:
    case F_TIMESTAMPTZ_EQ:
        return JOIN_KEY_INTEGER;
    case F_UUID_EQ:
        return JOIN_KEY_UUID;
    case F_BYTEAEQ:
        return JOIN_KEY_BYTES;
    case F_TEXTEQ:
        return OidIsValid(collation) && get_collation_isdeterministic(collation) ? JOIN_KEY_BYTES
                                                                                 : JOIN_KEY_HASHED;
    default:
        return JOIN_KEY_HASHED;
    }
}

void join_key_init(JoinKey *key, List *operators, List *collations, List *expressions,
                   bool is_build_side)
{
    key->width = list_length(operators);
    Assert(key->width >= 1 && key->width <= JOIN_KEY_MAX_WIDTH);
    for (int i = 0; i < key->width; i++) {
        JoinKeyColumn *column = &key->columns[i];
        Oid equality = list_nth_oid(operators, i);
        Expr *expression = list_nth(expressions, i);
        RegProcedure probe_hash;
        RegProcedure build_hash;

        *column = (JoinKeyColumn){.collation = list_nth_oid(collations, i)};
        column->form = join_key_form(equality, column->collation);
        if (column->form == JOIN_KEY_INTEGER)
            column->spare_bits = 64 - BITS_PER_BYTE * get_typlen(exprType((Node *)expression));
        if (IsA(expression, Var))
            column->attribute = ((Var *)expression)->varattno;
        else
            column->expression = ExecInitExpr(expression, NULL);
        if (column->form != JOIN_KEY_HASHED)
            continue;
        if (!get_op_hash_functions(equality, &probe_hash, &build_hash))
            elog(ERROR, "could not find hash function for hash operator %u", equality);
        fmgr_info(is_build_side ? build_hash : probe_hash, &column->hash);
    }
}

static pg_attribute_always_inline uint64 word_of(JoinKeyColumn *column, JoinKeyForm form,
                                                 Datum value)
{
    const struct varlena *bytes;

    switch (form) {
    case JOIN_KEY_INTEGER:
        return join_key_integer(column, value);
    case JOIN_KEY_UUID:
        return XXH3_64bits(DatumGetPointer(value), UUID_LEN);
    case JOIN_KEY_BYTES:
        bytes = (const struct varlena *)DatumGetPointer(value);
        if (unlikely(VARATT_IS_EXTERNAL(bytes) || VARATT_IS_COMPRESSED(bytes)))
            bytes = PG_DETOAST_DATUM_PACKED(value);
        return XXH3_64bits(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
    default:
        return bloom_hash_word(
            DatumGetUInt32(FunctionCall1Coll(&column->hash, column->collation, value)));
    }
}

void join_key_fold(JoinKey *key, int column, const Datum *values, const bool *nulls, int count,
                   uint64 *words)
{
    JoinKeyColumn *part = &key->columns[column];
    JoinKeyForm form = part->form;

    if (join_key_is_integer(key)) {
        for (int i = 0; i < count; i++)
            words[i] = join_key_integer(part, values[i]);
        return;
    }
    for (int i = 0; i < count; i++) {
        uint64 word = nulls[i] ? 0 : word_of(part, form, values[i]);

        /* The multiplier is odd, so that each step keeps distinct words apart. */
        words[i] =
            column == 0 ? word : bloom_hash_word(words[i] * UINT64CONST(0x9e3779b97f4a7c15) + word);
    }
}

bool join_key_of_any_row(JoinKey *key, TupleTableSlot *row, ExprContext *context, uint64 *word)
{
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    bool is_null = false;

    context->ecxt_outertuple = row;
    for (int i = 0; i < key->width && !is_null; i++) {
        const JoinKeyColumn *column = &key->columns[i];
        Datum value = column->attribute != 0 ? slot_getattr(row, column->attribute, &is_null)
                                             : ExecEvalExpr(column->expression, context, &is_null);

        join_key_fold(key, i, &value, &is_null, 1, word);
    }
    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
    return !is_null;
}
