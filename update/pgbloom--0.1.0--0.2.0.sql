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

CREATE FUNCTION bitmap_import(bytes bytea, format text) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_import' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_import(bytea, text) IS 'reads another product''s bitmap: clickhouse32, clickhouse64, doris, java64 or redis';

CREATE FUNCTION bitmap_export(b bitmap, format text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_export' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_export(bitmap, text) IS 'writes another product''s bitmap: clickhouse32, clickhouse64, doris, java64 or redis';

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


-- filter tables

CREATE FUNCTION bloom_table_create(
    name text, key_type regtype, capacity float8,
    fpp float8 DEFAULT 0.01, keep interval DEFAULT NULL, counting boolean DEFAULT false)
RETURNS regclass AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_create'
LANGUAGE c VOLATILE PARALLEL UNSAFE COST 10000;
COMMENT ON FUNCTION bloom_table_create(text, regtype, float8, float8, interval, boolean) IS
    'creates a filter table: a Bloom filter that changes in small pieces';

CREATE FUNCTION bloom_table_add(t regclass, key anycompatible)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_add'
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 200;
COMMENT ON FUNCTION bloom_table_add(regclass, anycompatible) IS
    'adds a key to a filter table; true if it was certainly new';

CREATE FUNCTION bloom_table_add_all(t regclass, keys anycompatiblearray)
RETURNS anycompatiblearray AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_add_all'
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 10000;
COMMENT ON FUNCTION bloom_table_add_all(regclass, anycompatiblearray) IS
    'adds keys to a filter table, and gives those that were certainly new';

-- Restricted, as is bloom_table_info, because a parallel worker cannot read a temporary table.
CREATE FUNCTION bloom_table_contains(t regclass, key anycompatible)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_contains'
LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 100;
COMMENT ON FUNCTION bloom_table_contains(regclass, anycompatible) IS
    'false if the key is certainly absent from a filter table';

CREATE FUNCTION bloom_table_remove(t regclass, key anycompatible)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_remove'
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 200;
COMMENT ON FUNCTION bloom_table_remove(regclass, anycompatible) IS
    'undoes one add of a key to a counting filter table; false if it was absent';

CREATE FUNCTION bloom_table_remove_all(t regclass, keys anycompatiblearray)
RETURNS anycompatiblearray AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_remove_all'
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE COST 10000;
COMMENT ON FUNCTION bloom_table_remove_all(regclass, anycompatiblearray) IS
    'undoes one add of each element of an array, and gives those that were present';

CREATE FUNCTION bloom_table_info(
    t regclass,
    OUT key_type text,
    OUT capacity bigint,
    OUT target_fpp float8,
    OUT keep interval,
    OUT counting boolean,
    OUT estimated_keys bigint,
    OUT current_fpp float8,
    OUT bytes bigint)
RETURNS record AS 'MODULE_PATHNAME', 'pgbloom_bloom_table_info'
LANGUAGE c VOLATILE STRICT PARALLEL RESTRICTED COST 10000;
COMMENT ON FUNCTION bloom_table_info(regclass) IS
    'the settings, fill and size of a filter table';

-- bsi and audience

CREATE FUNCTION bitmap_repeated_step(state bytea, id bigint, k bigint) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_repeated_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_repeated_step(bytea, bigint, bigint) IS 'transition function of bitmap_repeated';

CREATE AGGREGATE bitmap_repeated(id bigint, k bigint) (
    SFUNC = bitmap_repeated_step, COMBINEFUNC = bitmap_at_least_combine, FINALFUNC = bitmap_at_least_final,
    STYPE = bytea, SSPACE = 1024, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_repeated(bigint, bigint) IS 'the ids that are in k or more of the rows';

CREATE FUNCTION bitmap_tags(expr text) RETURNS text[]
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_tags' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bitmap_tags(text) IS 'the tags that an expression names, sorted by their bytes';

CREATE FUNCTION bitmap_regions(bitmaps bitmap[], OUT sets integer[], OUT members bitmap) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_regions' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 30;
COMMENT ON FUNCTION bitmap_regions(bitmap[]) IS 'for each combination of the sets, counted from 1, the ids that are in just those';

CREATE FUNCTION bsi_bottom(v bsi, k bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_bottom' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_bottom(bsi, bigint) IS 'the k ids with the least values; ties go to the smaller id';

CREATE FUNCTION bsi_bottom(v bsi, k bigint, audience bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_bottom' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_bottom(bsi, bigint, bitmap) IS 'within an audience, the k ids with the least values; ties go to the smaller id';

CREATE FUNCTION bsi_set(a bsi, b bsi) RETURNS bsi
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_set' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_set(bsi, bsi) IS 'the ids of both maps, with the second one''s values where both have one';

CREATE FUNCTION bsi_remove(v bsi, ids bitmap) RETURNS bsi
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_remove' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_remove(bsi, bitmap) IS 'the map without these ids';

CREATE FUNCTION bsi_add_agg_step(state bytea, v bsi) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_add_agg_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_add_agg_step(bytea, bsi) IS 'transition function of bsi_add_agg';

CREATE AGGREGATE bsi_add_agg(v bsi) (
    SFUNC = bsi_add_agg_step, COMBINEFUNC = bsi_agg_combine, FINALFUNC = bsi_agg_final,
    STYPE = bytea, SSPACE = 512, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_add_agg(bsi) IS 'the ids of all the maps, with their values added';

-- index

ALTER OPERATOR FAMILY integer_ops USING bitmap ADD
    OPERATOR 9 <@ (int2, bitmap), OPERATOR 9 <@ (int4, bitmap), OPERATOR 9 <@ (int8, bitmap);

-- A user may have made a class for one of these types. It stays as it is, and stays the default.
DO $$
DECLARE
    class record;
    name pg_catalog.text;
BEGIN
    FOR class IN
        SELECT * FROM (VALUES ('time', 'time', 'time_cmp'), ('interval', 'interval', 'interval_cmp'),
                              ('inet', 'inet', 'network_cmp'), ('bytea', 'bytea', 'byteacmp'),
                              ('jsonb', 'jsonb', 'jsonb_cmp'), ('array', 'anyarray', NULL))
            classes (stem, type, function)
    LOOP
        CONTINUE WHEN EXISTS (
            SELECT FROM pg_catalog.pg_opclass JOIN pg_catalog.pg_am a ON a.oid = opcmethod
            WHERE amname = 'bitmap' AND opcdefault
              AND opcintype = pg_catalog.format('pg_catalog.%I', class.type)::pg_catalog.regtype::pg_catalog.oid);
        name := pg_catalog.concat(class.stem, '_ops');
        WHILE EXISTS (
            SELECT FROM pg_catalog.pg_am a,
                 LATERAL (SELECT opcname FROM pg_catalog.pg_opclass WHERE opcmethod = a.oid UNION
                          SELECT opfname FROM pg_catalog.pg_opfamily WHERE opfmethod = a.oid) taken
            WHERE amname = 'bitmap' AND opcname::pg_catalog.text = name)
        LOOP
            name := pg_catalog.concat('pgbloom_', name);
        END LOOP;
        EXECUTE pg_catalog.format(
            'CREATE OPERATOR CLASS %1$I DEFAULT FOR TYPE pg_catalog.%2$I USING bitmap AS %3$s;
             COMMENT ON OPERATOR CLASS %1$I USING bitmap IS %4$L;
             COMMENT ON OPERATOR FAMILY %1$I USING bitmap IS %4$L',
            name, class.type,
            CASE WHEN class.function IS NULL THEN 'OPERATOR 7 &&, OPERATOR 8 @>'
                 ELSE pg_catalog.format(
                     'OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
                      OPERATOR 6 <>, FUNCTION 1 pg_catalog.%I(pg_catalog.%2$I, pg_catalog.%2$I)',
                     class.function, class.type) END,
            pg_catalog.concat('bitmap index on ', CASE WHEN class.function IS NULL
                                                       THEN 'the elements of arrays' ELSE class.type END));
    END LOOP;
END $$;


-- planner and scan

