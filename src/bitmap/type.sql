CREATE TYPE bitmap;

CREATE FUNCTION bitmap_in(input cstring) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_in(cstring) IS 'text input';

CREATE FUNCTION bitmap_out(b bitmap) RETURNS cstring
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_out(bitmap) IS 'text output';

CREATE FUNCTION bitmap_recv(message internal) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_recv(internal) IS 'binary input: portable Roaring of either width';

CREATE FUNCTION bitmap_send(b bitmap) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_send(bitmap) IS 'binary output: 64-bit portable Roaring';

-- Roaring data hardly compresses, and only uncompressed values can be read by slices.
CREATE TYPE bitmap (
    INPUT = bitmap_in, OUTPUT = bitmap_out, RECEIVE = bitmap_recv, SEND = bitmap_send,
    INTERNALLENGTH = VARIABLE, ALIGNMENT = int4, STORAGE = external
);
COMMENT ON TYPE bitmap IS 'an exact set of bigint';

CREATE FUNCTION bitmap_from_bytea(bytes bytea) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_bytea' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_bytea(bytea) IS 'reads portable Roaring of either width';

CREATE CAST (bytea AS bitmap) WITH FUNCTION bitmap_from_bytea(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS bitmap) IS 'see bitmap_from_bytea';

CREATE CAST (bitmap AS bytea) WITH FUNCTION bitmap_send(bitmap) AS ASSIGNMENT;
COMMENT ON CAST (bitmap AS bytea) IS 'see bitmap_send';

CREATE FUNCTION bitmap_from_roaring32(bytes bytea, signed boolean DEFAULT false) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_from_roaring32' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_from_roaring32(bytea, boolean) IS 'reads 32-bit portable Roaring';

CREATE FUNCTION bitmap_to_roaring32(b bitmap, signed boolean DEFAULT false) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_to_roaring32' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_to_roaring32(bitmap, boolean) IS 'writes 32-bit portable Roaring';
