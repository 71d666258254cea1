-- Statistics, estimates and costs, attached to the objects of the other folders.

CREATE FUNCTION bitmap_analyze(stats internal)
    RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bitmap_analyze' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_analyze(internal) IS 'gathers statistics of members and sizes';

ALTER TYPE bitmap SET (ANALYZE = bitmap_analyze);

CREATE FUNCTION bitmap_selectivity(root internal, op oid, args internal, rel integer)
    RETURNS float8 AS 'MODULE_PATHNAME', 'pgbloom_bitmap_selectivity' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_selectivity(internal, oid, internal, integer)
    IS 'row estimate of @>, <@ and &&';

CREATE FUNCTION bitmap_join_selectivity(root internal, op oid, args internal, kind smallint, info internal)
    RETURNS float8 AS 'MODULE_PATHNAME', 'pgbloom_bitmap_join_selectivity' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_join_selectivity(internal, oid, internal, smallint, internal)
    IS 'join estimate of @>, <@ and &&';

ALTER OPERATOR @> (bitmap, smallint) SET (RESTRICT = bitmap_selectivity, JOIN = bitmap_join_selectivity);
ALTER OPERATOR <@ (smallint, bitmap) SET (RESTRICT = bitmap_selectivity, JOIN = bitmap_join_selectivity);
ALTER OPERATOR @> (bitmap, integer) SET (RESTRICT = bitmap_selectivity, JOIN = bitmap_join_selectivity);
ALTER OPERATOR <@ (integer, bitmap) SET (RESTRICT = bitmap_selectivity, JOIN = bitmap_join_selectivity);
ALTER OPERATOR @> (bitmap, bigint) SET (RESTRICT = bitmap_selectivity, JOIN = bitmap_join_selectivity);
ALTER OPERATOR <@ (bigint, bitmap) SET (RESTRICT = bitmap_selectivity, JOIN = bitmap_join_selectivity);
ALTER OPERATOR @> (bitmap, bitmap) SET (RESTRICT = bitmap_selectivity, JOIN = bitmap_join_selectivity);
ALTER OPERATOR <@ (bitmap, bitmap) SET (RESTRICT = bitmap_selectivity, JOIN = bitmap_join_selectivity);
ALTER OPERATOR && (bitmap, bitmap) SET (RESTRICT = bitmap_selectivity, JOIN = bitmap_join_selectivity);

CREATE FUNCTION bitmap_test_support(request internal)
    RETURNS internal AS 'MODULE_PATHNAME', 'pgbloom_bitmap_test_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_test_support(internal) IS 'planner support: costs and index conditions of tests';

-- No error of theirs depends on the members, so they may use an index under row security.
ALTER FUNCTION bitmap_contains(bitmap, smallint) LEAKPROOF COST 4 SUPPORT bitmap_test_support;
ALTER FUNCTION bitmap_contained_by(smallint, bitmap) LEAKPROOF COST 4 SUPPORT bitmap_test_support;
ALTER FUNCTION bitmap_contains(bitmap, integer) LEAKPROOF COST 4 SUPPORT bitmap_test_support;
ALTER FUNCTION bitmap_contained_by(integer, bitmap) LEAKPROOF COST 4 SUPPORT bitmap_test_support;
ALTER FUNCTION bitmap_contains(bitmap, bigint) LEAKPROOF COST 4 SUPPORT bitmap_test_support;
ALTER FUNCTION bitmap_contained_by(bigint, bitmap) LEAKPROOF COST 4 SUPPORT bitmap_test_support;
ALTER FUNCTION bitmap_contains(bitmap, bitmap) LEAKPROOF COST 5 SUPPORT bitmap_test_support;
ALTER FUNCTION bitmap_contained_by(bitmap, bitmap) LEAKPROOF COST 5 SUPPORT bitmap_test_support;
ALTER FUNCTION bitmap_overlaps(bitmap, bitmap) LEAKPROOF COST 5 SUPPORT bitmap_test_support;

-- Were this one leakproof, eqsel would consult the common values of rows that are hidden.
ALTER FUNCTION bitmap_eq(bitmap, bitmap) COST 5 SUPPORT bitmap_test_support;

CREATE FUNCTION bitmap_unnest_support(request internal)
    RETURNS internal AS 'MODULE_PATHNAME', 'pgbloom_bitmap_unnest_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_unnest_support(internal) IS 'planner support: the rows of unnest';

ALTER FUNCTION unnest(bitmap) SUPPORT bitmap_unnest_support;

CREATE FUNCTION bloom_selectivity(root internal, op oid, args internal, rel integer)
    RETURNS float8 AS 'MODULE_PATHNAME', 'pgbloom_bloom_selectivity' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_selectivity(internal, oid, internal, integer)
    IS 'row estimate of a probe';

CREATE FUNCTION bloom_join_selectivity(root internal, op oid, args internal, kind smallint, info internal)
    RETURNS float8 AS 'MODULE_PATHNAME', 'pgbloom_bloom_join_selectivity' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_join_selectivity(internal, oid, internal, smallint, internal)
    IS 'join estimate of a probe';

CREATE FUNCTION bloom_test_support(request internal)
    RETURNS internal AS 'MODULE_PATHNAME', 'pgbloom_bloom_test_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_test_support(internal) IS 'planner support: estimates for a probe by name';

ALTER OPERATOR @> (bloomfilter, anycompatible) SET (RESTRICT = bloom_selectivity, JOIN = bloom_join_selectivity);
ALTER OPERATOR <@ (anycompatible, bloomfilter) SET (RESTRICT = bloom_selectivity, JOIN = bloom_join_selectivity);
ALTER FUNCTION bloom_contains(bloomfilter, anycompatible) COST 2 SUPPORT bloom_test_support;
ALTER FUNCTION bloom_contained(anycompatible, bloomfilter) COST 2 SUPPORT bloom_test_support;
ALTER OPERATOR @> (countingbloom, anycompatible) SET (RESTRICT = bloom_selectivity, JOIN = bloom_join_selectivity);
ALTER OPERATOR <@ (anycompatible, countingbloom) SET (RESTRICT = bloom_selectivity, JOIN = bloom_join_selectivity);
ALTER FUNCTION bloom_contains(countingbloom, anycompatible) COST 2 SUPPORT bloom_test_support;
ALTER FUNCTION bloom_contained(anycompatible, countingbloom) COST 2 SUPPORT bloom_test_support;
