-- Set operations. "|" ignores a NULL operand, and "b - id" a NULL id.

CREATE FUNCTION bitmap_and(a bitmap, b bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_and' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_and(bitmap, bitmap) IS 'members of both';

CREATE OPERATOR & (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_and, COMMUTATOR = &);
COMMENT ON OPERATOR & (bitmap, bitmap) IS 'members of both';

CREATE FUNCTION bitmap_or(a bitmap, b bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_or' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_or(bitmap, bitmap) IS 'members of either';

CREATE OPERATOR | (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_or, COMMUTATOR = |);
COMMENT ON OPERATOR | (bitmap, bitmap) IS 'members of either';

CREATE FUNCTION bitmap_xor(a bitmap, b bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_xor' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_xor(bitmap, bitmap) IS 'members of exactly one';

CREATE OPERATOR # (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_xor, COMMUTATOR = #);
COMMENT ON OPERATOR # (bitmap, bitmap) IS 'members of exactly one';

CREATE FUNCTION bitmap_andnot(a bitmap, b bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_andnot' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_andnot(bitmap, bitmap) IS 'members of the first but not the second';

CREATE OPERATOR - (LEFTARG = bitmap, RIGHTARG = bitmap, FUNCTION = bitmap_andnot);
COMMENT ON OPERATOR - (bitmap, bitmap) IS 'members of the first but not the second';

-- One width is enough, since the others widen to it; and then an untyped parameter is a bigint.
CREATE FUNCTION bitmap_add(b bitmap, id bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_add(bitmap, bigint) IS 'the set with an id';

CREATE OPERATOR | (LEFTARG = bitmap, RIGHTARG = bigint, FUNCTION = bitmap_add);
COMMENT ON OPERATOR | (bitmap, bigint) IS 'the set with an id';

CREATE FUNCTION bitmap_remove(b bitmap, id bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_remove' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_remove(bitmap, bigint) IS 'the set without an id';

CREATE OPERATOR - (LEFTARG = bitmap, RIGHTARG = bigint, FUNCTION = bitmap_remove);
COMMENT ON OPERATOR - (bitmap, bigint) IS 'the set without an id';
