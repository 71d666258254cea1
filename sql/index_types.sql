-- Each operator class: its extreme values, keys of other types, and equal values spelt differently.
\i sql/index_compare.psql
SELECT opcname, opcintype::regtype, amvalidate(c.oid)
FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod WHERE amname = 'bitmap' ORDER BY 1;

-- Indexes the values twice over, once by a build and once by inserts, and tries each key with each
-- operator before and after the merge. Returns whether the index served all of them.
CREATE FUNCTION pg_temp.try(type text, stored text[], keys text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    served boolean := true;
BEGIN
    EXECUTE format('CREATE TEMP TABLE v AS SELECT x::%s FROM unnest($1) x', type) USING stored;
    CREATE INDEX v_index ON v USING bitmap (x);
    INSERT INTO v SELECT * FROM v;
    FOR round IN 1..2 LOOP
        PERFORM bitmap_index_check('v_index');
        served := served AND (
            SELECT bool_and(pg_temp.compare('v', condition, 'x') = 'bitmap count group')
            FROM (SELECT format('x %s (SELECT %s)', op, key)
                  FROM unnest(keys) key, unnest('{<,<=,=,>=,>,<>}'::text[]) op
                  WHERE (type, op) <> ('boolean', '<>') -- only counts serve this on version 15
                  UNION ALL
                  SELECT format('x = ANY (ARRAY[%s])', array_to_string(keys, ','))) s (condition));
        ALTER INDEX v_index SET (pending_list_limit = 8);
        INSERT INTO v SELECT x FROM v, generate_series(1, 60) WHERE round = 1;
    END LOOP;
    DROP TABLE v;
    RETURN served;
END $$;

SELECT pg_temp.try('int2', '{-32768,-1,0,1,32767,NULL}',
                   '{(-1)::int2,65535,65537,4294967297,-9223372036854775807}');
SELECT pg_temp.try('int4', '{-2147483648,-1,0,3,2147483647,NULL}', '{(-1)::int2,3,4294967299}');
SELECT pg_temp.try('int8', '{-9223372036854775808,-1,3,4294967299,9223372036854775807}',
                   '{(-1)::int2,3,4294967299}');
SELECT pg_temp.try('boolean', '{t,f,NULL,t,f}', '{true,false}');
CREATE TEMP TABLE flags AS SELECT unnest('{t,t,f,NULL}'::boolean[]) AS f;
CREATE INDEX ON flags USING bitmap (f);
SELECT condition, pg_temp.agrees('SELECT count(*) FROM flags WHERE ' || condition, 'count') AS counted
FROM unnest(ARRAY['f <> (SELECT true)', '(SELECT false) <> f', 'f <> ALL (ARRAY(SELECT false))']) condition;
SELECT pg_temp.try('float8', '{NaN,-0,0,Infinity,-Infinity,0.1,NULL}',
                   $${'NaN'::float8,-'NaN'::float8,'-0'::float8,0::float4,0.1::float4}$$);
SELECT pg_temp.try('float4', '{NaN,-0,0,Infinity,0.1}', $${'NaN'::float4,0::float8,0.1::float8}$$);
SELECT pg_temp.try('numeric', '{NaN,1,1.0,1.00,-0,0.0,Infinity,1e40,NULL}',
                   $${1.000,0.0,'NaN'::numeric,1e40}$$);
SELECT pg_temp.try('text', '{"",a,"a ",A,ab,é,NULL}', $${''::text,'a'::text,'é'::text,'b'::varchar}$$);
SELECT pg_temp.try('varchar(5)', '{"",a,"a ",A,ab}', $${'a'::varchar,'a '::text}$$);
SELECT pg_temp.try('bpchar', '{"",a,"a ","a  ",b}', $${"'a '::bpchar","'b'::char(4)"}$$);
SELECT pg_temp.try('uuid', ARRAY[md5('a'), md5('b'), md5('c'), repeat('0', 32), repeat('f', 32)],
                   $${md5('b')::uuid,md5('z')::uuid}$$);
SELECT pg_temp.try('time', '{00:00,12:00:00.000001,24:00,NULL}', $${'12:00'::time,'24:00'::time}$$);
SELECT pg_temp.try('interval', '{1 day,24 hours,1 month,-1 second,NULL}', $${'1 day'::interval}$$);
SELECT pg_temp.try('inet', '{10.0.0.1,10.0.0.1/8,::1,NULL}', $${'10.0.0.1'::inet,'10.0.0.2'::inet}$$);
SELECT pg_temp.try('bytea', ARRAY['', '\x00', '\x0000', '\xff', NULL], $${''::bytea,'a'::bytea}$$);
SELECT pg_temp.try('jsonb', ARRAY['null', '1', '1.0', '"a"', '[]', '[1]', '{"a": 1}', NULL],
                   $${'1.00'::jsonb,'[]'::jsonb,'null'::jsonb}$$);
SET timezone = 'Asia/Tokyo';
SELECT pg_temp.try(type, '{-infinity,1999-12-31,2024-03-01,2024-03-01 12:00,infinity,NULL}',
                   $${'2024-03-01'::date,'2024-03-01 12:00'::timestamp,'infinity'::date,
                      '2024-02-29 15:00+00'::timestamptz}$$)
FROM unnest('{date,timestamp,timestamptz}'::text[]) type;

-- Where the clocks jump, timestamps are out of order as instants: 02:30 may stand for 03:30.
CREATE FUNCTION pg_temp.try_jump(zone text, jump timestamp, step interval) RETURNS boolean
LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    keys text[] := ARRAY(SELECT (jump + g * step)::text FROM unnest('{-1,0,2,5,8}'::int[]) g);
    served boolean;
BEGIN
    PERFORM set_config('timezone', zone, true);
    CREATE TEMP TABLE times AS SELECT x AS local, x::timestamptz AS instant
    FROM generate_series(jump - 2 * step, jump + 9 * step, step) x;
    CREATE INDEX ON times USING bitmap (local, instant);
    INSERT INTO times TABLE times;
    SELECT bool_and(pg_temp.compare('times', concat_ws(' ', name, op, operand)) ~ 'count') INTO served
    FROM (VALUES ('local', 'timestamptz'), ('instant', 'timestamp')) columns (name, type),
         unnest('{<,<=,=,>=,>,<>}'::text[]) op,
         LATERAL (SELECT format('%L::%s', key, type) FROM unnest(keys) key
                  UNION ALL
                  SELECT format('%s (%L::%s[])', quantifier, keys[2:4], type)
                  FROM unnest('{ANY,ALL}'::text[]) quantifier) operands (operand);
    DROP TABLE times;
    RETURN served;
END $$;
SELECT pg_temp.try_jump('America/New_York', '2024-03-10 02:00', '15 minutes') AS forward,
       pg_temp.try_jump('America/New_York', '2024-11-03 01:00', '15 minutes') AS back,
       pg_temp.try_jump('Pacific/Apia', '2011-12-30', '6 hours') AS whole_day;

-- Samoa skipped 30 December 2011, so two dates, or two timestamps, may be one instant. Every pair of
-- types is compared with every pair of keys, in the tree and in the pending list.
SET timezone = 'Pacific/Apia';
CREATE TEMP TABLE days AS SELECT x::date AS d, x AS ts, x::timestamptz AS tz
FROM generate_series(timestamp '2011-12-29', '2012-01-01', '12 hours') x UNION ALL SELECT NULL, NULL, NULL;
CREATE INDEX ON days USING bitmap (d, ts, tz);
INSERT INTO days TABLE days;
SELECT pg_temp.answer($$SELECT count(*) FROM days WHERE tz = ALL ('{2011-12-30,2011-12-31}'::date[])$$,
                      'count') AS both_dates;
SELECT bool_and(pg_temp.compare('days', format('%s %s %s (%L::%s[])', name, op, quantifier, keys, type))
                ~ 'count') AS served
FROM unnest('{d,ts,tz}'::text[]) name, unnest('{date,timestamp,timestamptz}'::text[]) type,
     unnest('{<,<=,=,>=,>,<>}'::text[]) op, unnest('{ANY,ALL}'::text[]) quantifier,
     unnest(ARRAY['{2011-12-31,2011-12-30}', '{2011-12-30,2011-12-31,2012-01-01}',
                  '{2011-12-30 12:00,2011-12-31}', '{2011-12-30,NULL,2011-12-31}']) keys;
RESET timezone;

-- Keys that differ in their type or their spelling, and are equal to one value or to none.
CREATE TEMP TABLE numbers AS SELECT x::float4 AS f4, x::float8 AS f8, x::numeric AS n
FROM unnest('{0,-0,0.0,0.1,1,1.0,16777216,16777217,NaN,NULL}'::text[]) x;
CREATE INDEX ON numbers USING bitmap (f4, f8, n);
INSERT INTO numbers TABLE numbers;
SELECT bool_and(pg_temp.compare('numbers', format('%s %s %s (%L::%s[])', name, op, quantifier, keys, type))
                ~ 'count') AS served
FROM (VALUES ('f4', 'float8'), ('f8', 'float4'), ('n', 'numeric')) columns (name, type),
     unnest('{<,=,>=,<>}'::text[]) op, unnest('{ANY,ALL}'::text[]) quantifier,
     unnest(ARRAY['{0,-0,0.00}', '{16777216,16777217}', '{0.1,0.10000000149011612}', '{NaN,NaN}']) keys;

CREATE TYPE size AS ENUM ('small', 'large');
ALTER TYPE size ADD VALUE 'medium' BEFORE 'large';
SELECT pg_temp.try('size', '{large,small,medium,NULL}', $${'medium'::size,'large'::size}$$);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
SELECT pg_temp.try('positive', '{1,2,3,4,NULL}', '{2,3::int8}');

-- A group is shown as one of its own rows spells it, not as a row outside it does.
CREATE TABLE spelling (x numeric, keep boolean);
INSERT INTO spelling VALUES (1.0, false), (1.00, true), (1.000, false);
CREATE INDEX ON spelling USING bitmap (x, keep);
SELECT pg_temp.answer('SELECT (x, count(*)) FROM spelling WHERE keep GROUP BY x', 'count');

-- Long values: as long as allowed, stored compressed or out of line, and longer keys to search for.
CREATE TABLE long (a text, b text, c text, d text);
ALTER TABLE long ALTER a SET STORAGE external;
CREATE INDEX long_index ON long USING bitmap (a, b, c, d) WITH (pending_list_limit = 64);
CREATE FUNCTION pg_temp.noise(seed int, length int) RETURNS text LANGUAGE sql IMMUTABLE AS
    $$ SELECT left(string_agg(md5(seed || ' ' || g), ''), length) FROM generate_series(1, 70) g $$;
INSERT INTO long SELECT pg_temp.noise(g % 150, 1996), repeat('x', 1996 - g % 5),
                        pg_temp.noise(g % 3, 1996), pg_temp.noise(g, 1796)
FROM generate_series(1, 400) g;
SELECT pg_temp.compare('long', condition, 'a') FROM unnest(ARRAY[
    'a = pg_temp.noise(7, 1996)', 'b = (SELECT min(b) FROM long)', 'a > ''8'' AND d < ''c''',
    'b < repeat(''x'', 100000)', 'b = repeat(''x'', 100000)']) condition;
DELETE FROM long WHERE d > '2';
VACUUM long;
SELECT pg_temp.holds_exactly('long_index', count(*)) FROM long;
REINDEX INDEX long_index;
SELECT pg_temp.holds_exactly('long_index', count(*)) FROM long;

-- Inserts and builds refuse the same rows.
INSERT INTO long (a) VALUES (repeat('x', 1997));
INSERT INTO long SELECT x, x, x, x FROM repeat('x', 1990) x;
DROP INDEX long_index;
INSERT INTO long (a) VALUES (repeat('x', 1997));
CREATE INDEX long_index ON long USING bitmap (a);

-- amvalidate finds what is wrong with a class.
CREATE OPERATOR CLASS lacking FOR TYPE oid USING bitmap AS OPERATOR 3 =;
CREATE OPERATOR CLASS mistyped FOR TYPE time USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 time_eq(time, time);
SELECT opcname, amvalidate(oid) FROM pg_opclass WHERE opcname = 'lacking';
SELECT opcname, amvalidate(oid) FROM pg_opclass WHERE opcname = 'mistyped';
CREATE INDEX ON long USING bitmap ((length(a)::oid) lacking);

-- A class for another type is a few lines.
CREATE OPERATOR CLASS timetz_ops DEFAULT FOR TYPE timetz USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 timetz_cmp(timetz, timetz);
SELECT pg_temp.try('timetz', '{12:00+01,11:00+00,24:00-03,NULL}', $${'11:00+00'::timetz}$$);

DROP TABLE spelling, long;
DROP TYPE size;
DROP DOMAIN positive;
DROP OPERATOR FAMILY lacking USING bitmap;
DROP OPERATOR FAMILY mistyped USING bitmap;
DROP OPERATOR FAMILY timetz_ops USING bitmap;
