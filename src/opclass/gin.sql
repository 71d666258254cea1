CREATE FUNCTION bitmap_gin_extract_value(b bitmap, count internal, nulls internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_gin_extract_value' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_gin_extract_value(bitmap, internal, internal) IS 'GIN support: the keys of a row';

CREATE FUNCTION bitmap_gin_extract_query(query bitmap, count internal, strategy smallint,
    partial internal, extra internal, nulls internal, mode internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_gin_extract_query' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_gin_extract_query(bitmap, internal, smallint, internal, internal, internal, internal)
    IS 'GIN support: the keys to search for';

CREATE FUNCTION bitmap_gin_compare_partial(first bigint, key bigint, strategy smallint,
    extra internal) RETURNS integer
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_gin_compare_partial' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_gin_compare_partial(bigint, bigint, smallint, internal)
    IS 'GIN support: whether a large query set has a key';

CREATE FUNCTION bitmap_gin_consistent(found internal, strategy smallint, query bitmap,
    count integer, extra internal, keys internal, nulls internal) RETURNS "char"
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_gin_consistent' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_gin_consistent(internal, smallint, bitmap, integer, internal, internal, internal)
    IS 'GIN support: whether a row with these keys matches';

CREATE OPERATOR CLASS bitmap_ops DEFAULT FOR TYPE bitmap USING gin AS
    OPERATOR 1 &&, OPERATOR 2 @>, OPERATOR 3 <@, OPERATOR 4 =,
    OPERATOR 5 @> (bitmap, smallint), OPERATOR 6 @> (bitmap, integer), OPERATOR 7 @> (bitmap, bigint),
    FUNCTION 1 btint8cmp(bigint, bigint),
    FUNCTION 2 bitmap_gin_extract_value(bitmap, internal, internal),
    FUNCTION 3 bitmap_gin_extract_query(bitmap, internal, smallint, internal, internal, internal, internal),
    FUNCTION 5 bitmap_gin_compare_partial(bigint, bigint, smallint, internal),
    FUNCTION 6 bitmap_gin_consistent(internal, smallint, bitmap, integer, internal, internal, internal),
    STORAGE bigint;
COMMENT ON OPERATOR CLASS bitmap_ops USING gin IS 'indexes sets by their members';
COMMENT ON OPERATOR FAMILY bitmap_ops USING gin IS 'the family of the class bitmap_ops';
