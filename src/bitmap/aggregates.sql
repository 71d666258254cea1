CREATE FUNCTION bitmap_or_step(state bitmap, b bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_or_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_or_step(bitmap, bitmap) IS 'transition and combine function of bit_or';

CREATE FUNCTION bitmap_and_step(state bitmap, b bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_and_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_and_step(bitmap, bitmap) IS 'transition and combine function of bit_and';

CREATE FUNCTION bitmap_xor_step(state bitmap, b bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_xor_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_xor_step(bitmap, bitmap) IS 'transition and combine function of bit_xor';

CREATE FUNCTION bitmap_agg_final(state bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_agg_final' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_agg_final(bitmap) IS 'final function that gives {} over no rows';

CREATE FUNCTION bitmap_and_final(state bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_agg_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_and_final(bitmap) IS 'final function that gives NULL over no rows';

CREATE FUNCTION bitmap_agg_step(state bitmap, id smallint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_agg_step_int2' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_agg_step(bitmap, smallint) IS 'transition function of bitmap_agg';

CREATE AGGREGATE bitmap_agg(id smallint) (
    SFUNC = bitmap_agg_step, COMBINEFUNC = bitmap_or_step, FINALFUNC = bitmap_agg_final,
    STYPE = bitmap, SSPACE = 256, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_agg(smallint) IS 'the set of the ids';

CREATE FUNCTION bitmap_agg_step(state bitmap, id integer) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_agg_step_int4' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_agg_step(bitmap, integer) IS 'transition function of bitmap_agg';

CREATE AGGREGATE bitmap_agg(id integer) (
    SFUNC = bitmap_agg_step, COMBINEFUNC = bitmap_or_step, FINALFUNC = bitmap_agg_final,
    STYPE = bitmap, SSPACE = 256, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_agg(integer) IS 'the set of the ids';

CREATE FUNCTION bitmap_agg_step(state bitmap, id bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_agg_step_int8' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_agg_step(bitmap, bigint) IS 'transition function of bitmap_agg';

CREATE AGGREGATE bitmap_agg(id bigint) (
    SFUNC = bitmap_agg_step, COMBINEFUNC = bitmap_or_step, FINALFUNC = bitmap_agg_final,
    STYPE = bitmap, SSPACE = 256, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_agg(bigint) IS 'the set of the ids';

CREATE FUNCTION bitmap_or_frame_add(frame internal, b bitmap) RETURNS internal
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_or_frame_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_or_frame_add(internal, bitmap) IS 'adds a row to a sliding bit_or';

CREATE FUNCTION bitmap_or_frame_remove(frame internal, b bitmap) RETURNS internal
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_or_frame_remove' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_or_frame_remove(internal, bitmap) IS 'takes a row out of a sliding bit_or';

CREATE FUNCTION bitmap_or_frame_final(frame internal) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_or_frame_final' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_or_frame_final(internal) IS 'final function of a sliding bit_or';

CREATE AGGREGATE bit_or(b bitmap) (
    SFUNC = bitmap_or_step, COMBINEFUNC = bitmap_or_step, FINALFUNC = bitmap_agg_final,
    MSFUNC = bitmap_or_frame_add, MINVFUNC = bitmap_or_frame_remove,
    MFINALFUNC = bitmap_or_frame_final, MSTYPE = internal,
    STYPE = bitmap, SSPACE = 1024, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bit_or(bitmap) IS 'members of any set';

CREATE AGGREGATE bit_and(b bitmap) (
    SFUNC = bitmap_and_step, COMBINEFUNC = bitmap_and_step, FINALFUNC = bitmap_and_final,
    STYPE = bitmap, SSPACE = 1024, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bit_and(bitmap) IS 'members of every set';

CREATE AGGREGATE bit_xor(b bitmap) (
    SFUNC = bitmap_xor_step, COMBINEFUNC = bitmap_xor_step, FINALFUNC = bitmap_agg_final,
    STYPE = bitmap, SSPACE = 1024, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bit_xor(bitmap) IS 'members of an odd number of sets';
