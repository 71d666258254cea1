CREATE FUNCTION popcount(b bitmap) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_popcount' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION popcount(bitmap) IS 'the number of members';

CREATE FUNCTION cardinality(b bitmap) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_popcount' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cardinality(bitmap) IS 'the number of members';

CREATE FUNCTION unnest(b bitmap) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_unnest' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION unnest(bitmap) IS 'the members as rows, ascending';

CREATE FUNCTION bitmap_range(lo bigint, hi bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_range' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_range(bigint, bigint) IS 'the set of lo <= x < hi';

CREATE FUNCTION bitmap_clip(b bitmap, lo bigint, hi bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_clip' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_clip(bitmap, bigint, bigint) IS 'the members with lo <= x < hi; a NULL bound is open';

CREATE FUNCTION bitmap_min(b bitmap) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_min(bitmap) IS 'the least member';

CREATE FUNCTION bitmap_max(b bitmap) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_max(bitmap) IS 'the greatest member';

CREATE FUNCTION bitmap_nth(b bitmap, n bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_nth' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_nth(bitmap, bigint) IS 'the nth least member, counting from 1';

CREATE FUNCTION bitmap_rank(b bitmap, id bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_rank' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_rank(bitmap, bigint) IS 'the number of members <= id';

CREATE FUNCTION bitmap_page(b bitmap, take bigint, skip bigint DEFAULT 0, descending boolean DEFAULT false) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_page' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_page(bitmap, bigint, bigint, boolean) IS 'one page of members';

CREATE FUNCTION bitmap_shift(b bitmap, n bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_shift' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_shift(bitmap, bigint) IS 'adds n to each member';

CREATE FUNCTION bitmap_jaccard(a bitmap, b bitmap) RETURNS float8
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_jaccard' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_jaccard(bitmap, bitmap) IS 'the share of their union that both sets have';
