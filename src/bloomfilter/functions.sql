-- Making filters

CREATE FUNCTION bloom_empty(capacity float8, fpp float8 DEFAULT 0.01)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_empty'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_empty(float8, float8) IS
    'an empty filter for that many keys at that false-positive rate';

CREATE FUNCTION counting_bloom_empty(capacity float8, fpp float8 DEFAULT 0.01)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_counting_bloom_empty'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION counting_bloom_empty(float8, float8) IS
    'an empty counting filter for that many keys at that false-positive rate';

CREATE FUNCTION bloom_classic(bits bigint, hashes integer)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_classic'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_classic(bigint, integer) IS
    'an empty textbook filter that never grows';

CREATE FUNCTION bloom_from_parquet(bytes bytea, column_type text)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_from_parquet'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_from_parquet(bytea, text) IS
    'reads the Bloom filter of a Parquet column, header and bitset';

-- Adding, removing and probing. Keys are polymorphic: that takes an untyped key as text, and shows
-- the C code a type such as citext before any cast hides it.

CREATE FUNCTION bloom_change_support(request internal)
RETURNS internal AS 'MODULE_PATHNAME', 'pgbloom_bloom_change_support'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_change_support(internal) IS
    'lets PL/pgSQL change a filter variable in place';

CREATE FUNCTION bloom_add(filter bloomfilter, key anycompatible)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_add'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100 SUPPORT bloom_change_support;
COMMENT ON FUNCTION bloom_add(bloomfilter, anycompatible) IS
    'the filter with one more key';

CREATE FUNCTION bloom_add_all(filter bloomfilter, keys anycompatiblearray)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_add_all'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_add_all(bloomfilter, anycompatiblearray) IS
    'the filter with every key of an array added';

CREATE FUNCTION bloom_add(filter countingbloom, key anycompatible)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_counting_bloom_add'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100 SUPPORT bloom_change_support;
COMMENT ON FUNCTION bloom_add(countingbloom, anycompatible) IS
    'the filter with one more key';

CREATE FUNCTION bloom_add_all(filter countingbloom, keys anycompatiblearray)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_counting_bloom_add_all'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_add_all(countingbloom, anycompatiblearray) IS
    'the filter with every key of an array added';

CREATE FUNCTION bloom_remove(filter countingbloom, key anycompatible)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_bloom_remove'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100 SUPPORT bloom_change_support;
COMMENT ON FUNCTION bloom_remove(countingbloom, anycompatible) IS
    'the filter with one earlier add of a key undone';

CREATE FUNCTION bloom_remove_all(filter countingbloom, keys anycompatiblearray)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_bloom_remove_all'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_remove_all(countingbloom, anycompatiblearray) IS
    'the filter with one earlier add of each element of an array undone';

CREATE FUNCTION bloom_contains(filter bloomfilter, key anycompatible)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_contains'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_contains(bloomfilter, anycompatible) IS
    'false if the key is certainly absent';

CREATE FUNCTION bloom_contained(key anycompatible, filter bloomfilter)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_contained'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_contained(anycompatible, bloomfilter) IS
    'false if the key is certainly absent';

CREATE OPERATOR @> (
    LEFTARG = bloomfilter, RIGHTARG = anycompatible, FUNCTION = bloom_contains, COMMUTATOR = <@
);
COMMENT ON OPERATOR @> (bloomfilter, anycompatible) IS 'false if the key is certainly absent';

CREATE OPERATOR <@ (
    LEFTARG = anycompatible, RIGHTARG = bloomfilter, FUNCTION = bloom_contained, COMMUTATOR = @>
);
COMMENT ON OPERATOR <@ (anycompatible, bloomfilter) IS 'false if the key is certainly absent';

CREATE FUNCTION bloom_contains(filter countingbloom, key anycompatible)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_contains'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_contains(countingbloom, anycompatible) IS
    'false if the key is certainly absent';

CREATE FUNCTION bloom_contained(key anycompatible, filter countingbloom)
RETURNS boolean AS 'MODULE_PATHNAME', 'pgbloom_bloom_contained'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_contained(anycompatible, countingbloom) IS
    'false if the key is certainly absent';

CREATE OPERATOR @> (
    LEFTARG = countingbloom, RIGHTARG = anycompatible, FUNCTION = bloom_contains, COMMUTATOR = <@
);
COMMENT ON OPERATOR @> (countingbloom, anycompatible) IS 'false if the key is certainly absent';

CREATE OPERATOR <@ (
    LEFTARG = anycompatible, RIGHTARG = countingbloom, FUNCTION = bloom_contained, COMMUTATOR = @>
);
COMMENT ON OPERATOR <@ (anycompatible, countingbloom) IS 'false if the key is certainly absent';

-- Combining

CREATE FUNCTION bloom_or(a bloomfilter, b bloomfilter)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_or'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_or(bloomfilter, bloomfilter) IS
    'a filter that holds every key of either';

CREATE OPERATOR | (LEFTARG = bloomfilter, RIGHTARG = bloomfilter, FUNCTION = bloom_or);
COMMENT ON OPERATOR | (bloomfilter, bloomfilter) IS 'a filter that holds every key of either';

CREATE FUNCTION bloom_and(a bloomfilter, b bloomfilter)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_and'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_and(bloomfilter, bloomfilter) IS
    'a filter that holds every key that is in both';

CREATE OPERATOR & (LEFTARG = bloomfilter, RIGHTARG = bloomfilter, FUNCTION = bloom_and);
COMMENT ON OPERATOR & (bloomfilter, bloomfilter) IS 'a filter that holds every key that is in both';

-- Describing

CREATE FUNCTION popcount(filter bloomfilter)
RETURNS bigint AS 'MODULE_PATHNAME', 'pgbloom_bloom_popcount'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION popcount(bloomfilter) IS
    'number of bits set';

CREATE FUNCTION bloom_count(filter bloomfilter)
RETURNS bigint AS 'MODULE_PATHNAME', 'pgbloom_bloom_count'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_count(bloomfilter) IS
    'estimated number of distinct keys';

CREATE FUNCTION bloom_fpp(filter bloomfilter)
RETURNS float8 AS 'MODULE_PATHNAME', 'pgbloom_bloom_fpp'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_fpp(bloomfilter) IS
    'the false-positive rate as it is now';

CREATE FUNCTION bloom_info(
    filter bloomfilter,
    OUT key_type text,
    OUT layout text,
    OUT layers integer,
    OUT bits bigint,
    OUT hashes integer,
    OUT capacity bigint,
    OUT target_fpp float8,
    OUT current_fpp float8,
    OUT estimated_keys bigint)
RETURNS record AS 'MODULE_PATHNAME', 'pgbloom_bloom_info'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_info(bloomfilter) IS
    'the key type, shape and fill of a filter';

CREATE FUNCTION popcount(filter countingbloom)
RETURNS bigint AS 'MODULE_PATHNAME', 'pgbloom_bloom_popcount'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION popcount(countingbloom) IS
    'number of counters above zero';

CREATE FUNCTION bloom_count(filter countingbloom)
RETURNS bigint AS 'MODULE_PATHNAME', 'pgbloom_bloom_count'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_count(countingbloom) IS
    'estimated number of distinct keys';

CREATE FUNCTION bloom_fpp(filter countingbloom)
RETURNS float8 AS 'MODULE_PATHNAME', 'pgbloom_bloom_fpp'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_fpp(countingbloom) IS
    'the false-positive rate as it is now';

CREATE FUNCTION bloom_info(
    filter countingbloom,
    OUT key_type text,
    OUT layout text,
    OUT layers integer,
    OUT bits bigint,
    OUT hashes integer,
    OUT capacity bigint,
    OUT target_fpp float8,
    OUT current_fpp float8,
    OUT estimated_keys bigint)
RETURNS record AS 'MODULE_PATHNAME', 'pgbloom_bloom_info'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_info(countingbloom) IS
    'the key type, shape and fill of a filter';
