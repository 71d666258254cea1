CREATE FUNCTION bitmap_tags(expr text) RETURNS text[]
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_tags' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bitmap_tags(text) IS 'the tags that an expression names, sorted by their bytes';

CREATE FUNCTION bitmap_sample(b bitmap, n bigint, seed bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_sample' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bitmap_sample(bitmap, bigint, bigint) IS 'n members chosen uniformly; the same for the same set and seed';

CREATE FUNCTION bitmap_split(b bitmap, weights float8[], seed bigint) RETURNS bitmap[]
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_split' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bitmap_split(bitmap, float8[], bigint) IS 'disjoint parts in these proportions; an id stays in its part as the set changes';

CREATE FUNCTION bitmap_regions(bitmaps bitmap[], OUT sets integer[], OUT members bitmap) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_regions' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100 ROWS 30;
COMMENT ON FUNCTION bitmap_regions(bitmap[]) IS 'for each combination of the sets, counted from 1, the ids that are in just those';
