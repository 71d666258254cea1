#include "audience/state.h"

#include "utils/memutils.h"

#include "bitmap/portable.h"

static Size packed_size(ExpandedObjectHeader *header)
{
    AudienceState *state = (AudienceState *)header;

    if (state->packed == NULL) {
        /* The caller's context may be a sort's bump allocator, which cannot free or grow. */
        MemoryContext scratch =
            AllocSetContextCreate(header->eoh_context, "pgbloom packing", ALLOCSET_DEFAULT_SIZES);
        MemoryContext caller = MemoryContextSwitchTo(scratch);
        StringInfoData out;

        initStringInfo(&out);
        appendStringInfoSpaces(&out, VARHDRSZ);
        appendStringInfoChar(&out, state->kind->code);
        state->kind->pack(state, &out);
        SET_VARSIZE(out.data, out.len);
        state->packed = MemoryContextAlloc(header->eoh_context, out.len);
        copy_interruptibly(state->packed, out.data, out.len);
        MemoryContextSwitchTo(caller);
        MemoryContextDelete(scratch);
    }
    return VARSIZE(state->packed);
}

static void copy_packed(ExpandedObjectHeader *header, void *result, Size size)
{
    copy_interruptibly(result, ((AudienceState *)header)->packed, size);
}

const ExpandedObjectMethods audience_state_methods = {packed_size, copy_packed};

void state_require(bool fact)
{
    if (!fact)
        ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
                errmsg("invalid partial state of an aggregate"),
                errhint("Every server of a cluster needs the same version of pgbloom."));
}

AudienceState *state_unpack(AudienceState *state, const StateKind *kind, Span bytes)
{
    if (state == NULL) {
        state = palloc0(kind->size);
        EOH_init_header(&state->header, &audience_state_methods, CurrentMemoryContext);
        state->kind = kind;
    }
    state_require(bytes.length > 0 && bytes.bytes[0] == kind->code);
    bytes = (Span){bytes.bytes + 1, bytes.length - 1};
    kind->merge(state, &bytes);
    state_require(bytes.length == 0);
    return state;
}

static void merge_argument(AudienceState *state, FunctionCallInfo fcinfo, int argument)
{
    bytea *bytes = PG_GETARG_BYTEA_PP(argument);

    state_unpack(state, state->kind, (Span){VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)});
}

AudienceState *state_prepare(FunctionCallInfo fcinfo, const StateKind *kind)
{
    AudienceState *state = aggstate_to_change(fcinfo, &audience_state_methods);

    if (state == NULL || state->kind != kind) {
        state = aggstate_new(fcinfo, &audience_state_methods, kind->size);
        state->kind = kind;
        if (!PG_ARGISNULL(0))
            merge_argument(state, fcinfo, 0);
    } else if (state->packed != NULL) {
        pfree(state->packed);
        state->packed = NULL;
    }
    return state;
}

Datum state_combine(FunctionCallInfo fcinfo, const StateKind *kind)
{
    if (PG_ARGISNULL(1))
        return aggstate_unchanged(fcinfo);

    AudienceState *state = state_to_change(fcinfo, kind);

    merge_argument(state, fcinfo, 1);
    return EOHPGetRWDatum(&state->header);
}

void *state_to_read(FunctionCallInfo fcinfo, const StateKind *kind)
{
    AudienceState *state = aggstate_get(fcinfo, &audience_state_methods);

    return state != NULL && state->kind == kind ? state : state_prepare(fcinfo, kind);
}

Datum state_final(FunctionCallInfo fcinfo, const StateKind *kind)
{
    return kind->result(state_to_read(fcinfo, kind), fcinfo->flinfo);
}

void state_put(StringInfo out, const void *bytes, Size length)
{
    uint32 prefix = length;

    appendBinaryStringInfo(out, (const char *)&prefix, sizeof(prefix));
    appendBinaryStringInfo(out, bytes, (int)length);
}

Span state_take(Span *in)
{
    uint32 length;

    state_require(in->length >= sizeof(length));
    memcpy(&length, in->bytes, sizeof(length));
    state_require(length <= in->length - sizeof(length));

    Span field = {in->bytes + sizeof(length), length};

    *in = (Span){field.bytes + length, in->length - sizeof(length) - length};
    return field;
}

void state_put_number(StringInfo out, int64 number)
{
    state_put(out, &number, sizeof(number));
}

int64 state_take_number(Span *in)
{
    Span field = state_take(in);
    int64 number;

    state_require(field.length == sizeof(number));
    memcpy(&number, field.bytes, sizeof(number));
    return number;
}

void state_put_bitmap(StringInfo out, Datum set)
{
    Bitmap open;

    bitmap_open(&open, set, NULL, 0);

    bytea *bytes = bitmap_export(&open, PORTABLE_64);

    state_put(out, VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);
    pfree(bytes);
    bitmap_close(&open);
}

FlatBitmap *state_take_bitmap(Span *in)
{
    Span field = state_take(in);

    return bitmap_import(field.bytes, field.length, PORTABLE_64);
}
