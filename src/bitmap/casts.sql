CREATE FUNCTION bitmap_from_array(ids smallint[]) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_array(smallint[]) IS 'the set of the elements, without NULLs';

CREATE CAST (smallint[] AS bitmap) WITH FUNCTION bitmap_from_array(smallint[]) AS ASSIGNMENT;
COMMENT ON CAST (smallint[] AS bitmap) IS 'see bitmap_from_array';

CREATE FUNCTION bitmap_from_array(ids integer[]) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_array(integer[]) IS 'the set of the elements, without NULLs';

CREATE CAST (integer[] AS bitmap) WITH FUNCTION bitmap_from_array(integer[]) AS ASSIGNMENT;
COMMENT ON CAST (integer[] AS bitmap) IS 'see bitmap_from_array';

CREATE FUNCTION bitmap_from_array(ids bigint[]) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_array(bigint[]) IS 'the set of the elements, without NULLs';

CREATE CAST (bigint[] AS bitmap) WITH FUNCTION bitmap_from_array(bigint[]) AS ASSIGNMENT;
COMMENT ON CAST (bigint[] AS bitmap) IS 'see bitmap_from_array';

CREATE FUNCTION bitmap_to_int4_array(b bitmap) RETURNS integer[]
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_to_int4_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_to_int4_array(bitmap) IS 'the members, ascending';

CREATE CAST (bitmap AS integer[]) WITH FUNCTION bitmap_to_int4_array(bitmap) AS ASSIGNMENT;
COMMENT ON CAST (bitmap AS integer[]) IS 'see bitmap_to_int4_array';

CREATE FUNCTION bitmap_to_int8_array(b bitmap) RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_to_int8_array' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_to_int8_array(bitmap) IS 'the members, ascending';

CREATE CAST (bitmap AS bigint[]) WITH FUNCTION bitmap_to_int8_array(bitmap) AS ASSIGNMENT;
COMMENT ON CAST (bitmap AS bigint[]) IS 'see bitmap_to_int8_array';

CREATE FUNCTION bitmap_from_multirange(ranges int8multirange) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_multirange' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_multirange(int8multirange) IS 'every bigint in the ranges';

CREATE CAST (int8multirange AS bitmap) WITH FUNCTION bitmap_from_multirange(int8multirange) AS ASSIGNMENT;
COMMENT ON CAST (int8multirange AS bitmap) IS 'see bitmap_from_multirange';

CREATE FUNCTION bitmap_to_multirange(b bitmap) RETURNS int8multirange
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_to_multirange' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_to_multirange(bitmap) IS 'the runs of consecutive members';

CREATE CAST (bitmap AS int8multirange) WITH FUNCTION bitmap_to_multirange(bitmap) AS ASSIGNMENT;
COMMENT ON CAST (bitmap AS int8multirange) IS 'see bitmap_to_multirange';

CREATE FUNCTION bitmap_from_varbit(bits varbit) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_varbit' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_varbit(varbit) IS 'the positions of the set bits, from 0 at the left';

CREATE CAST (varbit AS bitmap) WITH FUNCTION bitmap_from_varbit(varbit) AS ASSIGNMENT;
COMMENT ON CAST (varbit AS bitmap) IS 'see bitmap_from_varbit';

CREATE CAST (bit AS bitmap) WITH FUNCTION bitmap_from_varbit(varbit) AS ASSIGNMENT;
COMMENT ON CAST (bit AS bitmap) IS 'see bitmap_from_varbit';

CREATE FUNCTION bitmap_to_varbit(b bitmap) RETURNS varbit
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_to_varbit' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_to_varbit(bitmap) IS 'a bit string up to the greatest member';

CREATE CAST (bitmap AS varbit) WITH FUNCTION bitmap_to_varbit(bitmap) AS ASSIGNMENT;
COMMENT ON CAST (bitmap AS varbit) IS 'see bitmap_to_varbit';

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
