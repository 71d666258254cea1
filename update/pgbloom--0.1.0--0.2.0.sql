\echo Use "ALTER EXTENSION pgbloom UPDATE" to load this file. \quit

-- This runs as a superuser, with the extension's schema on the search path. So every operator and
-- function that it calls must match one of pg_catalog exactly, or that schema's owner could supply it.

-- Before PostgreSQL 18, a library that is named with $libdir is not sought in dynamic_library_path.
UPDATE pg_catalog.pg_proc SET probin = 'MODULE_PATHNAME'
WHERE probin = '$libdir/pgbloom' AND oid IN (
    SELECT objid FROM pg_catalog.pg_depend JOIN pg_catalog.pg_extension e ON e.oid = refobjid
    WHERE classid = 'pg_catalog.pg_proc'::pg_catalog.regclass::pg_catalog.oid
      AND deptype = 'e' AND extname = 'pgbloom');

-- The sections follow the folders of src/.

-- base

CREATE FUNCTION pgbloom_cache_info(OUT bytes bigint, OUT hits bigint, OUT misses bigint, OUT evictions bigint)
    AS 'MODULE_PATHNAME', 'pgbloom_cache_info' LANGUAGE c VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION pgbloom_cache_info() IS 'this connection''s cache of stored values';


-- bitmap

CREATE FUNCTION bitmap_from_range(ids int4range) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_range' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_range(int4range) IS 'every integer in the range';

CREATE CAST (int4range AS bitmap) WITH FUNCTION bitmap_from_range(int4range) AS ASSIGNMENT;
COMMENT ON CAST (int4range AS bitmap) IS 'see bitmap_from_range';

CREATE FUNCTION bitmap_from_range(ids int8range) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_range' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_range(int8range) IS 'every integer in the range';

CREATE CAST (int8range AS bitmap) WITH FUNCTION bitmap_from_range(int8range) AS ASSIGNMENT;
COMMENT ON CAST (int8range AS bitmap) IS 'see bitmap_from_range';

CREATE FUNCTION bitmap_from_jsonb(ids jsonb) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_jsonb' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_jsonb(jsonb) IS 'the set of the elements of a JSON array, without nulls';

CREATE CAST (jsonb AS bitmap) WITH FUNCTION bitmap_from_jsonb(jsonb) AS ASSIGNMENT;
COMMENT ON CAST (jsonb AS bitmap) IS 'see bitmap_from_jsonb';

CREATE FUNCTION bitmap_to_jsonb(b bitmap) RETURNS jsonb
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_to_jsonb' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_to_jsonb(bitmap) IS 'the members as a JSON array, ascending';

CREATE CAST (bitmap AS jsonb) WITH FUNCTION bitmap_to_jsonb(bitmap) AS ASSIGNMENT;
COMMENT ON CAST (bitmap AS jsonb) IS 'see bitmap_to_jsonb';

-- bloomfilter

ALTER FUNCTION bloom_from_parquet(bytea, pg_catalog.text) CALLED ON NULL INPUT;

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


-- bsi and audience

CREATE FUNCTION bitmap_tags(expr text) RETURNS text[]
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_tags' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bitmap_tags(text) IS 'the tags that an expression names, sorted by their bytes';

-- index


-- planner and scan

