-- base/packed_state.h says why the state is bytea.

CREATE FUNCTION bsi_agg_combine(state bytea, other bytea) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_agg_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_agg_combine(bytea, bytea) IS 'combine function of bsi_agg';

CREATE FUNCTION bsi_agg_final(state bytea) RETURNS bsi
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_agg_final' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_agg_final(bytea) IS 'final function of bsi_agg';

CREATE FUNCTION bsi_agg_step(state bytea, id bigint, value bigint) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_agg_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bsi_agg_step(bytea, bigint, bigint) IS 'transition function of bsi_agg';

CREATE AGGREGATE bsi_agg(id bigint, value bigint) (
    SFUNC = bsi_agg_step, COMBINEFUNC = bsi_agg_combine, FINALFUNC = bsi_agg_final,
    STYPE = bytea, SSPACE = 512, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_agg(bigint, bigint) IS 'the map from each id to the sum of its values';

CREATE FUNCTION bsi_add_agg_step(state bytea, v bsi) RETURNS bytea
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_add_agg_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_add_agg_step(bytea, bsi) IS 'transition function of bsi_add_agg';

CREATE AGGREGATE bsi_add_agg(v bsi) (
    SFUNC = bsi_add_agg_step, COMBINEFUNC = bsi_agg_combine, FINALFUNC = bsi_agg_final,
    STYPE = bytea, SSPACE = 512, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bsi_add_agg(bsi) IS 'the ids of all the maps, with their values added';
