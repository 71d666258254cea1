/*
 * Aggregate states of SQL type bytea, for results that have no form of their own to build in.
 *
 * Citus cannot move an "internal" state. This one is an expanded object, as in base/aggstate.h,
 * that is packed into bytes only to leave its process. SQL can forge those bytes, so they are
 * checked like any other input. They are never stored.
 */
#ifndef PGBLOOM_PACKED_STATE_H
#define PGBLOOM_PACKED_STATE_H

#include "base/aggstate.h"

#include "lib/stringinfo.h"

/* The start of every state. All that it points to is in header.eoh_context. */
typedef struct PackedState {
    ExpandedObjectHeader header;
    const struct PackedStateKind *kind;
    char *packed; /* its bytes, from when they are asked for until it next changes */
} PackedState;

typedef struct PackedStateKind {
    char code; /* the first byte of a packed state; a new layout takes a new code */
    Size size; /* a state starts zeroed */
    void (*pack)(PackedState *state, StringInfo out);
    void (*merge)(PackedState *state, StringInfo in);
} PackedStateKind;

extern const ExpandedObjectMethods packed_state_methods;

/* The slow half of packed_state_to_change. */
extern PackedState *packed_state_prepare(FunctionCallInfo fcinfo, const PackedStateKind *kind);

/* The state in argument 0, or a new one, for a transition function to change and return. */
static inline void *packed_state_to_change(FunctionCallInfo fcinfo, const PackedStateKind *kind)
{
    PackedState *state = aggstate_to_change(fcinfo, &packed_state_methods);

    return likely(state != NULL && state->kind == kind && state->packed == NULL)
               ? state
               : packed_state_prepare(fcinfo, kind);
}

/* The same for a final function. */
extern void *packed_state_to_read(FunctionCallInfo fcinfo, const PackedStateKind *kind);

/* The body of a combine function. */
extern Datum packed_state_combine(FunctionCallInfo fcinfo, const PackedStateKind *kind);

/* After the code comes a series of fields, each a length and so many bytes. */
extern void packed_put(StringInfo out, const void *bytes, Size length);
extern void packed_put_bytea(StringInfo out, bytea *value); /* and frees it */
extern void packed_put_number(StringInfo out, int64 number);
extern StringInfoData packed_take(StringInfo in); /* points into `in` */
extern int64 packed_take_number(StringInfo in);

/* Raises invalid_binary_representation unless a fact about packed bytes holds. */
extern void packed_require(bool fact);

#endif
