CREATE FUNCTION bitmap_sortsupport(sort internal) RETURNS void
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_sortsupport' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_sortsupport(internal) IS 'sort support';

CREATE OPERATOR CLASS bitmap_ops DEFAULT FOR TYPE bitmap USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 bitmap_cmp(bitmap, bitmap),
    FUNCTION 2 bitmap_sortsupport(internal);
COMMENT ON OPERATOR CLASS bitmap_ops USING btree IS 'orders sets as their sorted arrays are ordered';
COMMENT ON OPERATOR FAMILY bitmap_ops USING btree IS 'the family of the class bitmap_ops';

CREATE FUNCTION bitmap_hash(b bitmap) RETURNS integer
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_hash(bitmap) IS 'a hash of the members';

CREATE FUNCTION bitmap_hash_extended(b bitmap, seed bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_hash_extended' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_hash_extended(bitmap, bigint) IS 'a seeded 64-bit hash of the members';

CREATE OPERATOR CLASS bitmap_ops DEFAULT FOR TYPE bitmap USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 bitmap_hash(bitmap),
    FUNCTION 2 bitmap_hash_extended(bitmap, bigint);
COMMENT ON OPERATOR CLASS bitmap_ops USING hash IS 'hashes sets by their members';
COMMENT ON OPERATOR FAMILY bitmap_ops USING hash IS 'the family of the class bitmap_ops';
