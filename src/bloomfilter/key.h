/*
 * From a SQL value to its key kind and its 64-bit hash. Values that are equal in SQL get the same
 * hash, on any machine and under any setting; docs/bloomfilter-format.md gives the bytes hashed.
 */
#ifndef PGBLOOM_BLOOMFILTER_KEY_H
#define PGBLOOM_BLOOMFILTER_KEY_H

#include "base/base.h"

#include "catalog/pg_type_d.h"

#include "base/xxh.h"

/* These numbers are stored. */
enum {
    KEY_NONE,
    KEY_INTEGER,
    KEY_TEXT,
    KEY_BYTEA,
    KEY_UUID,
    KEY_NUMERIC,
    KEY_FLOAT,
    KEY_DATE,
    KEY_TIMESTAMP,
    KEY_TIMESTAMPTZ,
    KEY_INET,
    KEY_ROW
};

/* One of the above in the low four bits; for KEY_ROW, its fields' kinds follow, four bits each. */
typedef uint64 KeyKind;

#define MAX_ROW_FIELDS 15

typedef struct Key {
    KeyKind kind;
    uint64 hash;
} Key;

/* The type to pass below for keys of this type and collation; an error if they cannot be keys. */
extern Oid key_type_resolve(Oid type, Oid collation);

extern Key key_from_other(Oid type, Datum value);

static inline __attribute__((flatten)) uint64 key_hash_word(uint64 word)
{
    return XXH64(&word, sizeof(word), 0);
}

static pg_attribute_always_inline Key key_from_datum(Oid type, Datum value)
{
    if (type == INT8OID)
        return (Key){KEY_INTEGER, key_hash_word(DatumGetInt64(value))};
    if (type == INT4OID)
        return (Key){KEY_INTEGER, key_hash_word((int64)DatumGetInt32(value))};
    return key_from_other(type, value);
}

/* The fields of a row key. Zero it, and then add each field. */
typedef struct RowShape {
    int width;
    KeyKind field_kinds;
    Oid types[MAX_ROW_FIELDS];
} RowShape;

extern void key_add_field(RowShape *shape, Oid type, Oid collation);
extern Key key_from_fields(const RowShape *shape, const Datum *values, const bool *nulls);

/*
 * The hash that a Parquet writer gives this key in a column of 32-bit integers or of text. It
 * differs from key.hash for integers that fit 32 bits and for text that ends in a space.
 */
extern uint64 key_parquet_hash(Oid type, Datum value, Key key);

extern bool key_kind_is_valid(KeyKind kind);
extern char *key_kind_name(KeyKind kind);
extern void key_kind_mismatch(KeyKind held, KeyKind given);

#endif
