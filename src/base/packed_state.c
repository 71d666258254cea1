#include "base/packed_state.h"

#include "libpq/pqformat.h"
#include "utils/memutils.h"

/* Only packing tells the size, so this keeps the bytes for copy_packed. */
static Size packed_size(ExpandedObjectHeader *header)
{
    PackedState *state = (PackedState *)header;

    if (state->packed == NULL) {
        /* The caller's context may be a sort's bump allocator, which cannot free or grow. */
        MemoryContext scratch =
            AllocSetContextCreate(header->eoh_context, "pgbloom packing", ALLOCSET_DEFAULT_SIZES);
        MemoryContext caller = MemoryContextSwitchTo(scratch);
        StringInfoData out;

        pq_begintypsend(&out);
        pq_sendbyte(&out, state->kind->code);
        state->kind->pack(state, &out);
        state->packed = MemoryContextAlloc(header->eoh_context, out.len);
        copy_interruptibly(state->packed, pq_endtypsend(&out), out.len);
        MemoryContextSwitchTo(caller);
        MemoryContextDelete(scratch);
    }
    return VARSIZE(state->packed);
}

static void copy_packed(ExpandedObjectHeader *header, void *result, Size size)
{
    copy_interruptibly(result, ((PackedState *)header)->packed, size);
}

const ExpandedObjectMethods packed_state_methods = {packed_size, copy_packed};

void packed_require(bool fact)
{
    if (!fact)
        ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
                errmsg("invalid partial state of an aggregate"),
                errhint("Every server of a cluster needs the same version of pgbloom."));
}

/* The next bytes. pq_getmsgbytes alone would call their absence a protocol violation. */
static const char *take_bytes(StringInfo in, uint32 length)
{
    packed_require(length <= (uint32)(in->len - in->cursor));
    return pq_getmsgbytes(in, (int)length);
}

static void merge_argument(PackedState *state, FunctionCallInfo fcinfo, int argument)
{
    bytea *bytes = PG_GETARG_BYTEA_PP(argument);
    StringInfoData in = {.data = VARDATA_ANY(bytes), .len = (int)VARSIZE_ANY_EXHDR(bytes)};

    packed_require(*take_bytes(&in, 1) == state->kind->code);
    state->kind->merge(state, &in);
    packed_require(in.cursor == in.len);
}

PackedState *packed_state_prepare(FunctionCallInfo fcinfo, const PackedStateKind *kind)
{
    PackedState *state = aggstate_to_change(fcinfo, &packed_state_methods);

    if (state == NULL || state->kind != kind) {
        state = aggstate_new(fcinfo, &packed_state_methods, kind->size);
        state->kind = kind;
        if (!PG_ARGISNULL(0))
            merge_argument(state, fcinfo, 0);
    } else if (state->packed != NULL) {
        pfree(state->packed);
        state->packed = NULL;
    }
    return state;
}

Datum packed_state_combine(FunctionCallInfo fcinfo, const PackedStateKind *kind)
{
    if (PG_ARGISNULL(1))
        return aggstate_unchanged(fcinfo);

    PackedState *state = packed_state_to_change(fcinfo, kind);

    merge_argument(state, fcinfo, 1);
    return EOHPGetRWDatum(&state->header);
}

void *packed_state_to_read(FunctionCallInfo fcinfo, const PackedStateKind *kind)
{
    PackedState *state = aggstate_get(fcinfo, &packed_state_methods);

    return state != NULL && state->kind == kind ? state : packed_state_prepare(fcinfo, kind);
}

void packed_put(StringInfo out, const void *bytes, Size length)
{
    uint32 prefix = length;

    pq_sendbytes(out, (const char *)&prefix, sizeof(prefix));
    pq_sendbytes(out, bytes, (int)length);
}

void packed_put_bytea(StringInfo out, bytea *value)
{
    packed_put(out, VARDATA(value), VARSIZE(value) - VARHDRSZ);
    pfree(value);
}

void packed_put_number(StringInfo out, int64 number)
{
    packed_put(out, &number, sizeof(number));
}

StringInfoData packed_take(StringInfo in)
{
    uint32 length;

    memcpy(&length, take_bytes(in, sizeof(length)), sizeof(length));
    return (StringInfoData){.data = (char *)take_bytes(in, length), .len = (int)length};
}

int64 packed_take_number(StringInfo in)
{
    StringInfoData field = packed_take(in);
    int64 number;

    packed_require(field.len == sizeof(number));
    pq_copymsgbytes(&field, (char *)&number, sizeof(number));
    return number;
}
