/*
 * bloom_shard, which picks one of several filters for a key. PostgreSQL's own hash functions will
 * not do: a restore into another encoding would send keys to the wrong filter, which denies them.
 */
#include "bloomfilter/key.h"

PGBLOOM_FUNCTION(bloom_shard)
{
    FmgrInfo *flinfo = fcinfo->flinfo;
    int32 shards = PG_GETARG_INT32(1);

    if (shards < 1)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("shards must be 1 or more"));
    if (flinfo->fn_extra == NULL) {
        Oid type = bloom_key_type(get_fn_expr_argtype(flinfo, 0), PG_GET_COLLATION());

        flinfo->fn_extra =
            memcpy(MemoryContextAlloc(flinfo->fn_mcxt, sizeof(Oid)), &type, sizeof(Oid));
    }

    /* Hashed again, or the keys of one shard would crowd into a few blocks of its filter. */
    uint64 hash = bloom_key_from_datum(*(Oid *)flinfo->fn_extra, PG_GETARG_DATUM(0)).hash;

    PG_RETURN_INT32((int32)(((uint128)bloom_hash_word(hash) * shards) >> 64));
}
