CREATE FUNCTION bloom_shard(key anycompatible, shards integer)
RETURNS integer AS 'MODULE_PATHNAME', 'pgbloom_bloom_shard'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_shard(anycompatible, integer) IS
    'which of so many filters a key belongs in, from 0';

-- A key without a type would be taken as text, and so go to another shard than the uuid or number
-- that it stands for. It prefers a string type to anycompatible, and this one refuses all input.
CREATE TYPE bloom_untyped_key;

CREATE FUNCTION bloom_untyped_key_in(key cstring)
RETURNS bloom_untyped_key AS 'MODULE_PATHNAME', 'pgbloom_bloom_untyped_key'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_untyped_key_in(cstring) IS 'refuses a key without a type';

CREATE FUNCTION bloom_untyped_key_recv(message internal)
RETURNS bloom_untyped_key AS 'MODULE_PATHNAME', 'pgbloom_bloom_untyped_key'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_untyped_key_recv(internal) IS 'refuses a key without a type';

CREATE FUNCTION bloom_untyped_key_out(key bloom_untyped_key)
RETURNS cstring AS 'MODULE_PATHNAME', 'pgbloom_bloom_untyped_key'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_untyped_key_out(bloom_untyped_key) IS 'refuses a key without a type';

CREATE TYPE bloom_untyped_key (
    INPUT = bloom_untyped_key_in, OUTPUT = bloom_untyped_key_out, RECEIVE = bloom_untyped_key_recv,
    INTERNALLENGTH = VARIABLE, CATEGORY = 'S'
);
COMMENT ON TYPE bloom_untyped_key IS 'lets bloom_shard refuse a key without a type; it has no values';

CREATE FUNCTION bloom_shard(key bloom_untyped_key, shards integer)
RETURNS integer AS 'MODULE_PATHNAME', 'pgbloom_bloom_untyped_key'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_shard(bloom_untyped_key, integer) IS 'refuses a key without a type';
