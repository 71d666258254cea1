-- base/packed_state.h says why the states are bytea.

CREATE FUNCTION bitmap_eval_combine(state bytea, other bytea) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_eval_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_eval_combine(bytea, bytea) IS 'combine function of bitmap_eval';

CREATE FUNCTION bitmap_eval_final(state bytea) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_eval_final' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_eval_final(bytea) IS 'final function of bitmap_eval';

CREATE FUNCTION bitmap_eval_step(state bytea, tag text, b bitmap, expr text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_eval_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_eval_step(bytea, text, bitmap, text) IS 'transition function of bitmap_eval';

CREATE AGGREGATE bitmap_eval(tag text, b bitmap, expr text) (
    SFUNC = bitmap_eval_step, COMBINEFUNC = bitmap_eval_combine, FINALFUNC = bitmap_eval_final,
    STYPE = bytea, SSPACE = 2048, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_eval(text, bitmap, text) IS 'the ids that satisfy an expression of tags';

CREATE FUNCTION bitmap_eval_step(state bytea, tag text, b bitmap, expr text, missing_ok boolean) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_eval_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_eval_step(bytea, text, bitmap, text, boolean) IS 'transition function of bitmap_eval';

CREATE AGGREGATE bitmap_eval(tag text, b bitmap, expr text, missing_ok boolean) (
    SFUNC = bitmap_eval_step, COMBINEFUNC = bitmap_eval_combine, FINALFUNC = bitmap_eval_final,
    STYPE = bytea, SSPACE = 2048, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_eval(text, bitmap, text, boolean) IS 'the same; with missing_ok, an excluded tag may have no row';

CREATE FUNCTION bitmap_eval_count_final(state bytea) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_eval_count_final' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_eval_count_final(bytea) IS 'final function of bitmap_eval_count';

CREATE AGGREGATE bitmap_eval_count(tag text, b bitmap, expr text) (
    SFUNC = bitmap_eval_step, COMBINEFUNC = bitmap_eval_combine, FINALFUNC = bitmap_eval_count_final,
    STYPE = bytea, SSPACE = 2048, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_eval_count(text, bitmap, text) IS 'the popcount of bitmap_eval, without building the set';

CREATE AGGREGATE bitmap_eval_count(tag text, b bitmap, expr text, missing_ok boolean) (
    SFUNC = bitmap_eval_step, COMBINEFUNC = bitmap_eval_combine, FINALFUNC = bitmap_eval_count_final,
    STYPE = bytea, SSPACE = 2048, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_eval_count(text, bitmap, text, boolean) IS 'the popcount of bitmap_eval, without building the set';

CREATE FUNCTION bitmap_at_least_combine(state bytea, other bytea) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_at_least_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_at_least_combine(bytea, bytea) IS 'combine function of bitmap_at_least';

CREATE FUNCTION bitmap_at_least_final(state bytea) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_at_least_final' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_at_least_final(bytea) IS 'final function of bitmap_at_least';

CREATE FUNCTION bitmap_at_least_step(state bytea, b bitmap, k bigint) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_at_least_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_at_least_step(bytea, bitmap, bigint) IS 'transition function of bitmap_at_least';

CREATE AGGREGATE bitmap_at_least(b bitmap, k bigint) (
    SFUNC = bitmap_at_least_step, COMBINEFUNC = bitmap_at_least_combine, FINALFUNC = bitmap_at_least_final,
    STYPE = bytea, SSPACE = 1024, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_at_least(bitmap, bigint) IS 'the ids that are in k or more of the sets';

CREATE FUNCTION bitmap_repeated_step(state bytea, id bigint, k bigint) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bitmap_repeated_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bitmap_repeated_step(bytea, bigint, bigint) IS 'transition function of bitmap_repeated';

CREATE AGGREGATE bitmap_repeated(id bigint, k bigint) (
    SFUNC = bitmap_repeated_step, COMBINEFUNC = bitmap_at_least_combine, FINALFUNC = bitmap_at_least_final,
    STYPE = bytea, SSPACE = 1024, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bitmap_repeated(bigint, bigint) IS 'the ids that are in k or more of the rows';
