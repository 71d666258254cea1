CREATE FUNCTION bitmap_fuse(request internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_fuse' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_fuse(internal) IS 'planner support: fuses nested set operators';

CREATE FUNCTION bitmap_fused(program text, first bitmap, VARIADIC rest "any") RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_fused' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_fused(text, bitmap, "any") IS 'what the planner makes of nested set operators';

CREATE FUNCTION bitmap_fused_count(program text, first bitmap, VARIADIC rest "any") RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_fused_count' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_fused_count(text, bitmap, "any") IS 'what the planner makes of popcount of set operators';

ALTER FUNCTION bitmap_and(bitmap, bitmap) SUPPORT bitmap_fuse;
ALTER FUNCTION bitmap_or(bitmap, bitmap) SUPPORT bitmap_fuse;
ALTER FUNCTION bitmap_xor(bitmap, bitmap) SUPPORT bitmap_fuse;
ALTER FUNCTION bitmap_andnot(bitmap, bitmap) SUPPORT bitmap_fuse;
ALTER FUNCTION popcount(bitmap) SUPPORT bitmap_fuse;
ALTER FUNCTION cardinality(bitmap) SUPPORT bitmap_fuse;
