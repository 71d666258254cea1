-- Keys that are equal in SQL match, and keys of another kind are an error.
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE DOMAIN label AS varchar(10);
CREATE TYPE pair AS (id integer, gone text, name text);
ALTER TYPE pair DROP ATTRIBUTE gone;
CREATE DOMAIN known_pair AS pair;

-- Filters this small are exact, so every way to add a and probe b must agree with a = b.
CREATE FUNCTION agrees(a text, b text, OUT equal boolean, OUT agrees boolean)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        SELECT a = b, (a = b) = ALL (ARRAY[
            bloom_add(NULL, a) @> b, a <@ bloom_add(NULL, b),
            bloom_contains(bloom_add_all(NULL, ARRAY[a]), b),
            bloom_add(NULL, a) @> ANY (ARRAY[b]),
            (SELECT bloom_agg(k) FROM (SELECT a) s (k)) @> b,
            (SELECT bloom_agg(k, 100, 0.001) FROM (SELECT b) s (k)) @> a,
            (SELECT counting_bloom_agg(k, 100) FROM (SELECT a) s (k)) @> b])
        FROM (SELECT %s AS a, %s AS b OFFSET 0) keys$sql$, a, b) INTO STRICT equal, agrees;
END $$;

SELECT a, b, (agrees(a, b)).* FROM (VALUES
    ('7::int2', '7::int8'), ('(-7)::int2', '(-7)::int4'), ('(-7)::int4', '(-7)::int8'),
    ('3', '4294967299'), ('-1', '4294967295'), ('7::positive', '7::int8'),
    ($$'ab '::varchar$$, $$'ab'::char(5)$$), ($$'ab'::name$$, $$'ab'::text$$),
    ($$'ab'::label$$, $$'ab'::text$$), ($$''::text$$, $$''::char(3)$$),
    ($$'ab'::text$$, $$'AB'::text$$), ($$' ab'::text$$, $$'ab'::text$$),
    ($$'ab'::text COLLATE "C"$$, $$'ab'::text$$),
    ($$'\x6120'::bytea$$, $$'\x61'::bytea$$), ($$'\x61'::bytea$$, $$'a'::bytea$$),
    ($$md5('a')::uuid$$, $$upper(md5('a'))::uuid$$), ($$md5('a')::uuid$$, $$md5('b')::uuid$$),
    ('2.50', '2.5'), ('1e3', '1000.000'), ('-0.00', '0::numeric'), ('2.5', '25.0'),
    ($$'NaN'::numeric$$, $$'NaN'::numeric$$), ($$'inf'::numeric$$, $$'-inf'::numeric$$),
    ($$'-0'::float8$$, '0::float8'), ($$'-0'::float4$$, '0::float8'),
    ($$'NaN'::float4$$, $$-('NaN'::float8)$$), ('0.5::float4', '0.5::float8'),
    ('0.1::float4', '0.1::float8'),
    ($$date '1999-12-31'$$, $$date 'Dec 31, 1999'$$), ($$date 'infinity'$$, $$date '-infinity'$$),
    ($$timestamp '2020-01-01'$$, $$timestamp '2020-01-01 00:00:00.000001'$$),
    ($$timestamptz '2020-01-01 01:00+01'$$, $$timestamptz '2020-01-01 00:00Z'$$),
    ($$inet '10.0.0.1'$$, $$cidr '10.0.0.1/32'$$), ($$inet '10.0.0.1'$$, $$inet '10.0.0.1/8'$$),
    ($$inet '::1'$$, $$inet '0::0:1'$$), ($$inet '0.0.0.0/0'$$, $$inet '::/0'$$),
    ($$(1, 'a')::pair$$, $$(1, 'a')::pair::known_pair$$), ($$(1, 'a')::pair$$, $$(1, 'b')::pair$$),
    ($$(1, NULL)::pair$$, $$(1, NULL)::pair$$), ($$(1, NULL)::pair$$, $$(1, '')::pair$$)
) cases (a, b);

-- Rows match field by field.
SELECT f @> ROW(1::int8, 'a'::varchar) AS widths, f @> ROW(1, 'a') AS literal,
       f @> (1, 'a')::pair AS named, f @> ROW(1::positive, 'a'::char(3)) AS domain,
       f @> ROW(2, 'a') AS other
FROM (SELECT bloom_agg(ROW(1::int2, 'a'::text))) s (f);
SELECT bloom_agg(ROW(1, 2)) @> ROW(2, 1) AS swapped,
       bloom_agg(ROW('ab', 'c')) @> ROW('a', 'bc') AS shifted;

-- A key is not hashed as it is displayed, nor as it is stored.
CREATE TABLE shown AS
SELECT bloom_agg('\x00ff'::bytea) AS b, bloom_agg(timestamptz '2020-02-03 04:05Z') AS t,
       bloom_agg(date '2020-02-03') AS d, bloom_agg(1 / 3::float8) AS x;
SET bytea_output = escape;
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'German';
SET extra_float_digits = -10;
SELECT b @> '\x00ff'::bytea AS b, t @> timestamptz '2020-02-03 04:05Z' AS t,
       d @> date '2020-02-03' AS d, x @> (1 / 3::float8) AS x
FROM shown;
RESET ALL;
CREATE TABLE toasted AS SELECT repeat('ab', n) AS key, n FROM unnest('{1, 5000, 500000}'::int[]) n;
SELECT bool_and(repeat('ab', n) <@ (SELECT bloom_agg(key) FROM toasted)) FROM toasted;

-- An untyped key is text.
PREPARE untyped AS SELECT bloom_agg('a') @> 'a' AS literal, bloom_agg('a') @> $1 AS parameter;
EXECUTE untyped('a');
SELECT bloom_agg(1) @> '1';
\echo :LAST_ERROR_SQLSTATE

-- bloom_shard has no filter to check the kind against, so it refuses such a key.
SELECT bloom_shard('c4ca4238-a0b9-2382-0dcc-509a6f75849b', 16);
\echo :LAST_ERROR_SQLSTATE
\set VERBOSITY sqlstate
SELECT bloom_shard('1', '16');
SELECT bloom_shard(shards => 16::int2, key => '1');
SELECT bloom_shard(ROW(1, '1'), 16);
PREPARE shard AS SELECT bloom_shard($1, $2);
EXECUTE shard('1', 16);
\set VERBOSITY default
SELECT bloom_shard('a'::text, 1000) = ALL (ARRAY[bloom_shard('a'::varchar, 1000), bloom_shard('a'::char(3), '1000'),
                                                 bloom_shard('a'::name, 1000), bloom_shard('a'::label, 1000)]) AS typed,
       bloom_shard(ROW(1, 'a'::text), 1000) = bloom_shard((1, 'a')::pair, 1000) AS row,
       bloom_shard(NULL, 16) IS NULL AS null;

SELECT bloom_add(bloom_agg(1), 1.0);
SELECT bloom_agg(date '2020-01-01') @> timestamp '2020-01-01';
SELECT bloom_agg(ROW(1, 'a')) @> ROW('a', 1);
SELECT bloom_agg(1) | bloom_agg('a');
SELECT bloom_agg(1) & bloom_agg('a');
SELECT bloom_agg(1) @> ARRAY[1];
SELECT bloom_add(NULL, true);
SELECT bloom_agg(ROW(1, ROW(2)));
SELECT key_type FROM bloom_info(bloom_add(NULL, ROW(1,2,3,4,5,6,7,8,9,10,11,12,13,14,'z')));
SELECT bloom_agg(ROW(1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16));

-- The polymorphic operators leave built-in ones as they were.
SELECT ARRAY[1] <@ '{1,2}', '{1,2}' @> ARRAY[1], int4range(1, 2) <@ '[1,5)', '{"a":1}' @> '{}'::jsonb;

DROP TABLE shown, toasted;
DROP FUNCTION agrees;
DROP DOMAIN positive, label, known_pair;
DROP TYPE pair;
