/*
 * What the aggregates of this folder share.
 *
 * A state's SQL type is bytea, because Citus cannot move an "internal" one. It is an expanded
 * object that is packed into bytes only to leave its process. SQL can forge those bytes, so they
 * hold sets in their exported form and are checked like any other input. They are never stored.
 */
#ifndef PGBLOOM_STATE_H
#define PGBLOOM_STATE_H

#include "bitmap/bitmap.h"

#include "lib/stringinfo.h"

/* The start of every state. All that it points to is in header.eoh_context. */
typedef struct AudienceState {
    ExpandedObjectHeader header;
    const struct StateKind *kind;
    char *packed; /* its bytes, from when they are asked for until it next changes */
} AudienceState;

/* Bytes that remain to be read. */
typedef struct Span {
    const char *bytes;
    Size length;
} Span;

typedef struct StateKind {
    char code; /* the first byte of a packed state; a new layout takes a new code */
    Size size; /* a state starts zeroed */
    void (*pack)(AudienceState *state, StringInfo out);
    void (*merge)(AudienceState *state, Span *in);
    Datum (*result)(AudienceState *state, FmgrInfo *flinfo); /* flinfo is as for stored_open */
} StateKind;

extern const StateKind eval_state_kind;
extern const StateKind at_least_state_kind;
extern const StateKind bsi_state_kind;

extern const ExpandedObjectMethods audience_state_methods;

extern AudienceState *state_prepare(FunctionCallInfo fcinfo, const StateKind *kind);

/* The state in argument 0, or a new one, for a transition function to change and return. */
static inline void *state_to_change(FunctionCallInfo fcinfo, const StateKind *kind)
{
    AudienceState *state = aggstate_to_change(fcinfo, &audience_state_methods);

    return likely(state != NULL && state->kind == kind && state->packed == NULL)
               ? state
               : state_prepare(fcinfo, kind);
}

/* The same for a final function. */
extern void *state_to_read(FunctionCallInfo fcinfo, const StateKind *kind);

/* The bodies of a combine function and of a final function. */
extern Datum state_combine(FunctionCallInfo fcinfo, const StateKind *kind);
extern Datum state_final(FunctionCallInfo fcinfo, const StateKind *kind);

/* Merges packed bytes into a state, or into a new one in the current context if that is NULL. */
extern AudienceState *state_unpack(AudienceState *state, const StateKind *kind, Span bytes);

/* A packed state is a series of fields, each a length and so many bytes. */
extern void state_put(StringInfo out, const void *bytes, Size length);
extern Span state_take(Span *in);
extern void state_put_number(StringInfo out, int64 number);
extern int64 state_take_number(Span *in);
extern void state_put_bitmap(StringInfo out, Datum set);
extern FlatBitmap *state_take_bitmap(Span *in);

/* Raises invalid_binary_representation unless a fact about packed bytes holds. */
extern void state_require(bool fact);

#endif
