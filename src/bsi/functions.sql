CREATE FUNCTION bsi_get(v bsi, id bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_get' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bsi_get(bsi, bigint) IS 'the value of an id, or NULL';

CREATE FUNCTION bsi_ids(v bsi) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_ids' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_ids(bsi) IS 'the ids that have a value';

CREATE FUNCTION bsi_each(v bsi, OUT id bigint, OUT value bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_each' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bsi_each(bsi) IS 'the ids and values as rows, by ascending id';

CREATE FUNCTION bsi_add(a bsi, b bsi) RETURNS bsi
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_add' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_add(bsi, bsi) IS 'the ids of both maps, with their values added';

CREATE FUNCTION bsi_between(v bsi, lo bigint, hi bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_between' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_between(bsi, bigint, bigint) IS 'the ids with lo <= value <= hi; a NULL bound is open';

CREATE FUNCTION bsi_between(v bsi, lo bigint, hi bigint, audience bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_between' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_between(bsi, bigint, bigint, bitmap) IS 'within an audience, the ids with lo <= value <= hi; a NULL bound is open';

CREATE FUNCTION bsi_sum(v bsi) RETURNS numeric
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_sum' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_sum(bsi) IS 'the sum of the values';

CREATE FUNCTION bsi_sum(v bsi, audience bitmap) RETURNS numeric
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_sum' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_sum(bsi, bitmap) IS 'within an audience, the sum of the values';

CREATE FUNCTION bsi_min(v bsi) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_min(bsi) IS 'the least value';

CREATE FUNCTION bsi_min(v bsi, audience bitmap) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_min' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_min(bsi, bitmap) IS 'within an audience, the least value';

CREATE FUNCTION bsi_max(v bsi) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_max(bsi) IS 'the greatest value';

CREATE FUNCTION bsi_max(v bsi, audience bitmap) RETURNS bigint
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_max' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_max(bsi, bitmap) IS 'within an audience, the greatest value';

CREATE FUNCTION bsi_top(v bsi, k bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_top' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_top(bsi, bigint) IS 'the k ids with the greatest values; ties go to the smaller id';

CREATE FUNCTION bsi_top(v bsi, k bigint, audience bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_top' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_top(bsi, bigint, bitmap) IS 'within an audience, the k ids with the greatest values; ties go to the smaller id';

CREATE FUNCTION bsi_bottom(v bsi, k bigint) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_bottom' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_bottom(bsi, bigint) IS 'the k ids with the least values; ties go to the smaller id';

CREATE FUNCTION bsi_bottom(v bsi, k bigint, audience bitmap) RETURNS bitmap
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_bottom' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_bottom(bsi, bigint, bitmap) IS 'within an audience, the k ids with the least values; ties go to the smaller id';

CREATE FUNCTION bsi_set(a bsi, b bsi) RETURNS bsi
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_set' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_set(bsi, bsi) IS 'the ids of both maps, with the second one''s values where both have one';

CREATE FUNCTION bsi_remove(v bsi, ids bitmap) RETURNS bsi
    AS 'MODULE_PATHNAME', 'pgbloom_bsi_remove' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bsi_remove(bsi, bitmap) IS 'the map without these ids';
