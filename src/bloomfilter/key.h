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
    BLOOM_KEY_NONE,
    BLOOM_KEY_INTEGER,
    BLOOM_KEY_TEXT,
    BLOOM_KEY_BYTEA,
    BLOOM_KEY_UUID,
    BLOOM_KEY_NUMERIC,
    BLOOM_KEY_FLOAT,
    BLOOM_KEY_DATE,
    BLOOM_KEY_TIMESTAMP,
    BLOOM_KEY_TIMESTAMPTZ,
    BLOOM_KEY_INET,
    BLOOM_KEY_ROW
};

/* One of the above in the low four bits; for BLOOM_KEY_ROW, its fields' kinds follow, four bits
 * each. */
typedef uint64 BloomKeyKind;

#define BLOOM_MAX_FIELDS 15

typedef struct BloomKey {
    BloomKeyKind kind;
    uint64 hash;
} BloomKey;

/* The type to pass below for keys of this type and collation; an error if they cannot be keys. */
extern Oid bloom_key_type(Oid type, Oid collation);

/* The kind of a type's values; an error if they cannot be keys, or if it is `record`. */
extern BloomKeyKind bloom_key_kind_of_type(Oid type);

/* bloom_key_from_datum for the types that it does not handle inline. */
extern BloomKey bloom_key_from_other(Oid type, Datum value);

static inline __attribute__((flatten)) uint64 bloom_hash_word(uint64 word)
{
    return XXH64(&word, sizeof(word), 0);
}

/* The kind and hash of a value that is not NULL, whose type is from bloom_key_type. */
static pg_attribute_always_inline BloomKey bloom_key_from_datum(Oid type, Datum value)
{
    if (type == INT8OID)
        return (BloomKey){BLOOM_KEY_INTEGER, bloom_hash_word(DatumGetInt64(value))};
    if (type == INT4OID)
        return (BloomKey){BLOOM_KEY_INTEGER, bloom_hash_word((int64)DatumGetInt32(value))};
    return bloom_key_from_other(type, value);
}

/* The fields of a row key. Zero it, and then add each field. */
typedef struct BloomRowType {
    int width;
    BloomKeyKind field_kinds;
    Oid types[BLOOM_MAX_FIELDS];
} BloomRowType;

extern void bloom_key_add_field(BloomRowType *shape, Oid type, Oid collation);
extern BloomKey bloom_key_from_fields(const BloomRowType *shape, const Datum *values,
                                      const bool *nulls);

/*
 * The hash that a Parquet writer gives this key in a column of 32-bit integers or of text. It
 * differs from key.hash for integers that fit 32 bits and for text that ends in a space.
 */
extern uint64 bloom_key_parquet_hash(Oid type, Datum value, BloomKey key);

extern bool bloom_key_kind_is_valid(BloomKeyKind kind);
extern char *bloom_key_kind_name(BloomKeyKind kind);
/* Raises the error for a key of another kind than the filter holds. */
extern void bloom_key_kind_mismatch(BloomKeyKind held, BloomKeyKind given);

#endif
