\echo Use "ALTER EXTENSION pgbloom UPDATE" to load this file. \quit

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

