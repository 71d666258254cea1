\echo Use "ALTER EXTENSION pgbloom UPDATE" to load this file. \quit

-- Before PostgreSQL 18, a library that is named with $libdir is not sought in dynamic_library_path.
UPDATE pg_catalog.pg_proc SET probin = 'MODULE_PATHNAME'
WHERE probin = '$libdir/pgbloom' AND oid IN (
    SELECT objid FROM pg_catalog.pg_depend JOIN pg_catalog.pg_extension e ON e.oid = refobjid
    WHERE classid = 'pg_catalog.pg_proc'::pg_catalog.regclass AND deptype = 'e' AND extname = 'pgbloom');

-- The sections follow the folders of src/.

-- base


-- bitmap


-- bloomfilter


-- bsi and audience

CREATE FUNCTION bitmap_tags(expr text) RETURNS text[]
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_tags' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bitmap_tags(text) IS 'the tags that an expression names, sorted by their bytes';

-- index


-- planner and scan

