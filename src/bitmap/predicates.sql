-- Membership, subsets and order. The planner folder attaches the row estimates.

CREATE FUNCTION bitmap_contains(b bitmap, id smallint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_contains_int2' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_contains(bitmap, smallint) IS 'whether the id is a member';

CREATE OPERATOR @> (LEFTARG = bitmap, RIGHTARG = smallint, FUNCTION = bitmap_contains, COMMUTATOR = <@);
COMMENT ON OPERATOR @> (bitmap, smallint) IS 'whether the id is a member';

CREATE FUNCTION bitmap_contained_by(id smallint, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_contained_by_int2' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_contained_by(smallint, bitmap) IS 'whether the id is a member';

CREATE OPERATOR <@ (LEFTARG = smallint, RIGHTARG = bitmap, FUNCTION = bitmap_contained_by, COMMUTATOR = @>);
COMMENT ON OPERATOR <@ (smallint, bitmap) IS 'whether the id is a member';

CREATE FUNCTION bitmap_contains(b bitmap, id integer) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_contains_int4' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_contains(bitmap, integer) IS 'whether the id is a member';

CREATE OPERATOR @> (LEFTARG = bitmap, RIGHTARG = integer, FUNCTION = bitmap_contains, COMMUTATOR = <@);
COMMENT ON OPERATOR @> (bitmap, integer) IS 'whether the id is a member';

CREATE FUNCTION bitmap_contained_by(id integer, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_contained_by_int4' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_contained_by(integer, bitmap) IS 'whether the id is a member';

CREATE OPERATOR <@ (LEFTARG = integer, RIGHTARG = bitmap, FUNCTION = bitmap_contained_by, COMMUTATOR = @>);
COMMENT ON OPERATOR <@ (integer, bitmap) IS 'whether the id is a member';

CREATE FUNCTION bitmap_contains(b bitmap, id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_contains_int8' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_contains(bitmap, bigint) IS 'whether the id is a member';

CREATE OPERATOR @> (LEFTARG = bitmap, RIGHTARG = bigint, FUNCTION = bitmap_contains, COMMUTATOR = <@);
COMMENT ON OPERATOR @> (bitmap, bigint) IS 'whether the id is a member';

CREATE FUNCTION bitmap_contained_by(id bigint, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_contained_by_int8' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_contained_by(bigint, bitmap) IS 'whether the id is a member';

CREATE OPERATOR <@ (LEFTARG = bigint, RIGHTARG = bitmap, FUNCTION = bitmap_contained_by, COMMUTATOR = @>);
COMMENT ON OPERATOR <@ (bigint, bitmap) IS 'whether the id is a member';

CREATE FUNCTION bitmap_contains(a bitmap, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_contains' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_contains(bitmap, bitmap) IS 'whether the first has every member of the second';

CREATE OPERATOR @> (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_contains, COMMUTATOR = <@);
COMMENT ON OPERATOR @> (bitmap, bitmap) IS 'whether the first has every member of the second';

CREATE FUNCTION bitmap_contained_by(a bitmap, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_contained_by' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_contained_by(bitmap, bitmap) IS 'whether the second has every member of the first';

CREATE OPERATOR <@ (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_contained_by, COMMUTATOR = @>);
COMMENT ON OPERATOR <@ (bitmap, bitmap) IS 'whether the second has every member of the first';

CREATE FUNCTION bitmap_overlaps(a bitmap, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_overlaps' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_overlaps(bitmap, bitmap) IS 'whether the sets share a member';

CREATE OPERATOR && (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_overlaps, COMMUTATOR = &&);
COMMENT ON OPERATOR && (bitmap, bitmap) IS 'whether the sets share a member';

CREATE FUNCTION bitmap_eq(a bitmap, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_eq' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_eq(bitmap, bitmap) IS 'whether the members are the same';

CREATE OPERATOR = (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES);
COMMENT ON OPERATOR = (bitmap, bitmap) IS 'whether the members are the same';

CREATE FUNCTION bitmap_ne(a bitmap, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_ne' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_ne(bitmap, bitmap) IS 'whether the members differ';

CREATE OPERATOR <> (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel);
COMMENT ON OPERATOR <> (bitmap, bitmap) IS 'whether the members differ';

CREATE FUNCTION bitmap_lt(a bitmap, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_lt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_lt(bitmap, bitmap) IS 'less, as sorted arrays';

CREATE OPERATOR < (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_lt,
    COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel);
COMMENT ON OPERATOR < (bitmap, bitmap) IS 'less, as sorted arrays';

CREATE FUNCTION bitmap_le(a bitmap, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_le' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_le(bitmap, bitmap) IS 'less or equal, as sorted arrays';

CREATE OPERATOR <= (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_le,
    COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel);
COMMENT ON OPERATOR <= (bitmap, bitmap) IS 'less or equal, as sorted arrays';

CREATE FUNCTION bitmap_gt(a bitmap, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_gt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_gt(bitmap, bitmap) IS 'greater, as sorted arrays';

CREATE OPERATOR > (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_gt,
    COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel);
COMMENT ON OPERATOR > (bitmap, bitmap) IS 'greater, as sorted arrays';

CREATE FUNCTION bitmap_ge(a bitmap, b bitmap) RETURNS boolean
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_ge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_ge(bitmap, bitmap) IS 'greater or equal, as sorted arrays';

CREATE OPERATOR >= (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_ge,
    COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel);
COMMENT ON OPERATOR >= (bitmap, bitmap) IS 'greater or equal, as sorted arrays';

CREATE FUNCTION bitmap_cmp(a bitmap, b bitmap) RETURNS integer
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_cmp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_cmp(bitmap, bitmap) IS '-1, 0 or 1, as sorted arrays compare';
