/*
 * A join's key as one 64-bit word. Keys that the join's operators take for equal give the same word
 * on both sides. One integer column is its own word; any other key gives a hash.
 */
#ifndef PGBLOOM_SCAN_JOIN_FILTER_KEY_H
#define PGBLOOM_SCAN_JOIN_FILTER_KEY_H

#include "base/base.h"

#include "nodes/execnodes.h"

/* A filter covers at most this many of a join's conditions. */
#define JOIN_KEY_MAX_WIDTH 4

typedef enum JoinKeyForm {
    JOIN_KEY_INTEGER, /* also a date or a timestamp */
    JOIN_KEY_UUID,
    JOIN_KEY_BYTES, /* bytea, and text under a deterministic collation */
    JOIN_KEY_HASHED /* by the operator's own hash function */
} JoinKeyForm;

typedef struct JoinKeyColumn {
    JoinKeyForm form;
    int spare_bits; /* of the datum of an integer */
    Oid collation;
    FmgrInfo hash;
    int attribute;         /* its place in a node's output, or 0 if ... */
    ExprState *expression; /* ... it must be worked out from that */
} JoinKeyColumn;

typedef struct JoinKey {
    int width;
    JoinKeyColumn columns[JOIN_KEY_MAX_WIDTH];
} JoinKey;

extern JoinKeyForm join_key_form(Oid equality, Oid collation);

/* The expressions refer to a node's output by OUTER_VAR. */
extern void join_key_init(JoinKey *key, List *operators, List *collations, List *expressions,
                          bool is_build_side);

static inline bool join_key_is_integer(const JoinKey *key)
{
    return key->width == 1 && key->columns[0].form == JOIN_KEY_INTEGER;
}

/* A datum's spare bits can be anything: hashtext leaves them zero in a negative result. */
static inline int64 join_key_integer(const JoinKeyColumn *column, Datum value)
{
    return (int64)(value << column->spare_bits) >> column->spare_bits;
}

/*
 * Folds one column of many keys into their words; the first column sets them. A NULL leaves a
 * word that means nothing. It may allocate in the current memory context.
 */
extern void join_key_fold(JoinKey *key, int column, const Datum *values, const bool *nulls,
                          int count, uint64 *words);

extern bool join_key_of_any_row(JoinKey *key, TupleTableSlot *row, ExprContext *context,
                                uint64 *word);

/* The word of a row's key. False if part of the key is NULL. It resets `context`. */
static inline bool join_key_of_row(JoinKey *key, TupleTableSlot *row, ExprContext *context,
                                   uint64 *word)
{
    bool is_null;

    if (!join_key_is_integer(key) || key->columns[0].attribute == 0)
        return join_key_of_any_row(key, row, context, word);
    *word =
        join_key_integer(&key->columns[0], slot_getattr(row, key->columns[0].attribute, &is_null));
    return !is_null;
}

#endif
