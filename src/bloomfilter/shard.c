/*
 * bloom_shard, which picks one of several filters for a key. PostgreSQL's own hash functions will
 * not do: a restore into another encoding would send keys to the wrong filter, which denies them.
 */
#include "bloomfilter/key.h"

#include "utils/typcache.h"

static void refuse_untyped_key(void)
{
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("the key of bloom_shard needs a type"),
            errdetail("The same characters belong in different shards as text, uuid or bigint."),
            errhint("Cast it to the type of the filters' keys, as in $1::uuid or 'a'::text."));
}

PGBLOOM_FUNCTION(bloom_untyped_key)
{
    refuse_untyped_key();
    PG_RETURN_NULL();
}

/* A literal in ROW(...) stays without a type. */
static void check_fields_are_typed(HeapTupleHeader row)
{
    TupleDesc fields =
        lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));

    for (int i = 0; i < fields->natts; i++)
        if (TupleDescAttr(fields, i)->atttypid == UNKNOWNOID)
            refuse_untyped_key();
    ReleaseTupleDesc(fields);
}

PGBLOOM_FUNCTION(bloom_shard)
{
    FmgrInfo *flinfo = fcinfo->flinfo;
    int32 shards = PG_GETARG_INT32(1);

    if (shards < 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("shards must be 1 or more"));
    if (flinfo->fn_extra == NULL) {
        Oid type = bloom_key_type(get_fn_expr_argtype(flinfo, 0), PG_GET_COLLATION());

        if (type == RECORDOID)
            check_fields_are_typed(PG_GETARG_HEAPTUPLEHEADER(0));
        flinfo->fn_extra =
            memcpy(MemoryContextAlloc(flinfo->fn_mcxt, sizeof(Oid)), &type, sizeof(Oid));
    }

    /* Hashed again, or the keys of one shard would crowd into a few blocks of its filter. */
    uint64 hash = bloom_key_from_datum(*(Oid *)flinfo->fn_extra, PG_GETARG_DATUM(0)).hash;

    PG_RETURN_INT32((int32)(((uint128)bloom_hash_word(hash) * shards) >> 64));
}
