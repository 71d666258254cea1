CREATE FUNCTION bloom_or_step(state bloomfilter, filter bloomfilter)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_or_step'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_or_step(bloomfilter, bloomfilter) IS
    'aggregate combine function';

CREATE FUNCTION counting_bloom_or_step(state countingbloom, filter countingbloom)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_counting_bloom_or_step'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION counting_bloom_or_step(countingbloom, countingbloom) IS
    'aggregate combine function';

CREATE FUNCTION bloom_and_step(state bloomfilter, filter bloomfilter)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_and_step'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_and_step(bloomfilter, bloomfilter) IS
    'aggregate transition and combine function';

CREATE FUNCTION bloom_final(state bloomfilter)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_final'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_final(bloomfilter) IS
    'aggregate final function';

CREATE FUNCTION counting_bloom_final(state countingbloom)
RETURNS countingbloom AS 'MODULE_PATHNAME', 'pgbloom_counting_bloom_final'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION counting_bloom_final(countingbloom) IS
    'aggregate final function';

CREATE FUNCTION bloom_and_final(state bloomfilter)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_final'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_and_final(bloomfilter) IS
    'aggregate final function';

-- bit_or's state holds TOAST pointers, so it is internal. Citus knows bit_or by its name.

CREATE FUNCTION bloom_or_step(state internal, filter bloomfilter)
RETURNS internal AS 'MODULE_PATHNAME', 'pgbloom_bloom_or_step'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_or_step(internal, bloomfilter) IS
    'aggregate transition function';

CREATE FUNCTION bloom_or_serialize(state internal)
RETURNS bytea AS 'MODULE_PATHNAME', 'pgbloom_bloom_or_serialize'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_or_serialize(internal) IS
    'aggregate serialization function';

CREATE FUNCTION bloom_or_deserialize(bytes bytea, unused internal)
RETURNS internal AS 'MODULE_PATHNAME', 'pgbloom_bloom_or_deserialize'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_or_deserialize(bytea, internal) IS
    'aggregate deserialization function';

CREATE FUNCTION bloom_or_combine(state internal, other internal)
RETURNS internal AS 'MODULE_PATHNAME', 'pgbloom_bloom_or_combine'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION bloom_or_combine(internal, internal) IS
    'aggregate combine function';

CREATE FUNCTION bloom_or_final(state internal)
RETURNS bloomfilter AS 'MODULE_PATHNAME', 'pgbloom_bloom_final'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION bloom_or_final(internal) IS
    'aggregate final function';

CREATE AGGREGATE bit_or(filter bloomfilter) (
    STYPE = internal, SFUNC = bloom_or_step, COMBINEFUNC = bloom_or_combine,
    SERIALFUNC = bloom_or_serialize, DESERIALFUNC = bloom_or_deserialize,
    FINALFUNC = bloom_or_final, SSPACE = 8192, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bit_or(bloomfilter) IS 'a filter that holds every key of any row';

CREATE AGGREGATE bit_and(filter bloomfilter) (
    STYPE = bloomfilter, SFUNC = bloom_and_step, COMBINEFUNC = bloom_and_step,
    FINALFUNC = bloom_and_final, SSPACE = 8192, PARALLEL = SAFE
);
COMMENT ON AGGREGATE bit_and(bloomfilter) IS 'a filter that holds every key that is in all rows';

-- bloom_agg(key [, capacity [, fpp]]) and counting_bloom_agg(key, capacity [, fpp]) for each key
-- type, since Citus pushes no polymorphic aggregate to its workers. The other key types reach these
-- by implicit casts; smallint and integer would reach float8, and so have their own.
DO $$
DECLARE
    key_type pg_catalog.text;
    form record;
BEGIN
    FOREACH key_type IN ARRAY ARRAY['int2', 'int4', 'int8', 'text', 'bytea', 'uuid', 'numeric',
                                    'float8', 'date', 'timestamp', 'timestamptz', 'inet', 'record']
    LOOP
        FOR form IN
            SELECT * FROM (VALUES
                ('bloom', 'bloomfilter', '', 512,
                 'a filter sized to the keys, with 1% false positives'),
                ('bloom', 'bloomfilter', ', capacity float8', 512,
                 'a filter of the keys with that capacity and 1% false positives'),
                ('bloom', 'bloomfilter', ', capacity float8, fpp float8', 512,
                 'a filter of the keys with that capacity and false-positive rate'),
                ('counting_bloom', 'countingbloom', ', capacity float8', 65536,
                 'a counting filter of the keys with that capacity and 1% false positives'),
                ('counting_bloom', 'countingbloom', ', capacity float8, fpp float8', 65536,
                 'a counting filter of the keys with that capacity and false-positive rate')
            ) AS forms (prefix, state, shape, space, comment)
        LOOP
            EXECUTE pg_catalog.format($sql$
                CREATE FUNCTION %1$s_agg_step(state %2$s, key pg_catalog.%3$s %4$s)
                RETURNS %2$s AS 'MODULE_PATHNAME', 'pgbloom_%1$s_agg_%3$s'
                LANGUAGE c IMMUTABLE PARALLEL SAFE;
                COMMENT ON FUNCTION %1$s_agg_step(%2$s, pg_catalog.%3$s %4$s) IS
                    'aggregate transition function';

                CREATE AGGREGATE %1$s_agg(key pg_catalog.%3$s %4$s) (
                    STYPE = %2$s, SFUNC = %1$s_agg_step, COMBINEFUNC = %1$s_or_step,
                    FINALFUNC = %1$s_final, SSPACE = %5$s, PARALLEL = SAFE
                );
                COMMENT ON AGGREGATE %1$s_agg(pg_catalog.%3$s %4$s) IS %6$L;
            $sql$, form.prefix, form.state, key_type, form.shape, form.space, form.comment);
        END LOOP;
    END LOOP;
END
$$;
