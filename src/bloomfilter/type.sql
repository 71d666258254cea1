-- The two types have a category of their own, in which bloomfilter is preferred, so that
-- bloom_add(NULL, key) is not ambiguous.

CREATE TYPE bloomfilter;

CREATE FUNCTION bloomfilter_in(hex cstring)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloomfilter_in'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter_in(cstring) IS
    'text input';

CREATE FUNCTION bloomfilter_out(filter bloomfilter)
RETURNS cstring AS 'MODULE_PATHNAME', 'pgbloom_bloom_out'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter_out(bloomfilter) IS
    'text output';

CREATE FUNCTION bloomfilter_recv(message internal)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloomfilter_recv'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter_recv(internal) IS
    'binary input';

CREATE FUNCTION bloomfilter_send(filter bloomfilter)
RETURNS bytea AS 'MODULE_PATHNAME', 'pgbloom_bloom_send'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter_send(bloomfilter) IS
    'binary output';

CREATE TYPE bloomfilter (
    INPUT = bloomfilter_in, OUTPUT = bloomfilter_out,
    RECEIVE = bloomfilter_recv, SEND = bloomfilter_send,
    INTERNALLENGTH = VARIABLE, ALIGNMENT = double, STORAGE = external,
    CATEGORY = 'f', PREFERRED = true
);
COMMENT ON TYPE bloomfilter IS 'Bloom filter: tells that a key is certainly absent or possibly present';

CREATE FUNCTION bloomfilter(bytes bytea)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloomfilter_from_bytea'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter(bytea) IS
    'reads the exported form';

CREATE CAST (bytea AS bloomfilter) WITH FUNCTION bloomfilter(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS bloomfilter) IS 'reads the exported form';
CREATE CAST (bloomfilter AS bytea) WITH FUNCTION bloomfilter_send(bloomfilter) AS ASSIGNMENT;
COMMENT ON CAST (bloomfilter AS bytea) IS 'gives the exported form';

CREATE TYPE countingbloom;

CREATE FUNCTION countingbloom_in(hex cstring)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_countingbloom_in'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION countingbloom_in(cstring) IS
    'text input';

CREATE FUNCTION countingbloom_out(filter countingbloom)
RETURNS cstring AS 'MODULE_PATHNAME', 'pgbloom_bloom_out'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION countingbloom_out(countingbloom) IS
    'text output';

CREATE FUNCTION countingbloom_recv(message internal)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_countingbloom_recv'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION countingbloom_recv(internal) IS
    'binary input';

CREATE FUNCTION countingbloom_send(filter countingbloom)
RETURNS bytea AS 'MODULE_PATHNAME', 'pgbloom_bloom_send'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION countingbloom_send(countingbloom) IS
    'binary output';

CREATE TYPE countingbloom (
    INPUT = countingbloom_in, OUTPUT = countingbloom_out,
    RECEIVE = countingbloom_recv, SEND = countingbloom_send,
    INTERNALLENGTH = VARIABLE, ALIGNMENT = double, STORAGE = external,
    CATEGORY = 'f'
);
COMMENT ON TYPE countingbloom IS 'Bloom filter of fixed shape from which keys can be removed';

CREATE FUNCTION countingbloom(bytes bytea)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_countingbloom_from_bytea'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION countingbloom(bytea) IS
    'reads the exported form';

CREATE CAST (bytea AS countingbloom) WITH FUNCTION countingbloom(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS countingbloom) IS 'reads the exported form';
CREATE CAST (countingbloom AS bytea) WITH FUNCTION countingbloom_send(countingbloom) AS ASSIGNMENT;
COMMENT ON CAST (countingbloom AS bytea) IS 'gives the exported form';

CREATE FUNCTION bloomfilter(filter countingbloom)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloomfilter_from_counting'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloomfilter(countingbloom) IS
    'the plain filter that gives the same answers';

CREATE CAST (countingbloom AS bloomfilter) WITH FUNCTION bloomfilter(countingbloom) AS ASSIGNMENT;
COMMENT ON CAST (countingbloom AS bloomfilter) IS 'the plain filter that gives the same answers';
