-- Columns with many values, which the index packs: each type, each width, and changes of form.
\i sql/index_compare.psql
SET check_function_bodies = off;

CREATE FUNCTION pg_temp.packed(index regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(part, ' ') FROM bitmap_index_check(index)
    WHERE distinct_values IS NULL AND part !~ '^\('
$$;

-- Fills a column from an expression of g and from some odd values: by a build, by merges, and into
-- the room that VACUUM frees. After each, tries the keys with every operator.
CREATE PROCEDURE pg_temp.fill(type text, expression text, odd text[], first int) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO v SELECT CASE WHEN g %% 97 = 0 THEN ($1)[1 + g / 97 %% cardinality($1)]::%s
                                              ELSE (%s)::%1$s END, g %% 3
                    FROM generate_series($2, $2 + 2499) g', type, expression) USING odd, first;
END $$;
CREATE FUNCTION pg_temp.served(keys text[]) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_temp.packed('v_index'::text::regclass) = 'x' AND pg_temp.compare('v', 'y = 1', 'x') = 'bitmap count group' AND
           bool_and(pg_temp.compare('v', condition) ~ 'count')
    FROM (SELECT format('x %s (SELECT %s)', op, key)
          FROM unnest(keys) key, unnest('{<,<=,=,>=,>,<>}'::text[]) op
          UNION ALL
          SELECT format(shape, n) FROM unnest('{2,6,7,300}'::int[]) n, unnest(ARRAY[
              'x = ANY (ARRAY(SELECT x FROM v ORDER BY hashtid(ctid) LIMIT %s))',
              'y = 2 AND x <> ALL (ARRAY(SELECT x FROM v WHERE x IS NOT NULL ORDER BY 1 LIMIT %s))']) shape
          UNION ALL
          SELECT format('y = 1 AND (x IS NULL OR x BETWEEN %s AND %s)', keys[1], keys[2])) s (condition)
$$;
CREATE FUNCTION pg_temp.try(type text, expression text, odd text[], keys text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    served boolean;
BEGIN
    EXECUTE format('CREATE TEMP TABLE v (x %s, y int)', type);
    CALL pg_temp.fill(type, expression, odd, 1);
    CREATE INDEX v_index ON v USING bitmap (x, y, y, y, y) WITH (pending_list_limit = 16);
    CALL pg_temp.fill(type, expression, odd, 2501);
    served := pg_temp.served(keys);
    SET LOCAL pgbloom.use_vector_code = off;
    served := served AND pg_temp.served(keys[:2]);
    SET LOCAL pgbloom.use_vector_code = on;
    DROP TABLE v;
    RETURN served;
END $$;

SELECT pg_temp.try('int2', 'g % 100 - 50', '{NULL}', '{-50,(-1)::int2,49,50,65537::int8}');
SELECT pg_temp.try('int4', 'hashint4(g)', '{-2147483648,2147483647,NULL}',
                   '{-2147483648,hashint4(5),2147483647,4294967299}');
SELECT pg_temp.try('int8', 'hashint4extended(g, 0)', '{-9223372036854775808,-9223372036854775807,9223372036854775807}',
                   $${-9223372036854775807,"hashint4extended(7, 0)",9223372036854775807,"'-9223372036854775808'::int8"}$$);
SELECT pg_temp.try('numeric(10, 2)', '(g % 900 - 450) * 0.01', '{NaN,NULL,99999999.99}',
                   $${-0.005,1.5,0.0,-4.50,1e30,'NaN'::numeric,'-Infinity'::numeric}$$);
SELECT pg_temp.try('numeric', 'g * 0.00001', '{1,1.0,0.010,1e40,Infinity,-9999999999999.99999,99999999999999.99999}',
                   '{0.01,1.0,0.00001,1e40}');
SELECT pg_temp.try('numeric(6, -2)', 'g * 100', '{0}', '{150.0,20000.0}');
SELECT pg_temp.try('float8', '(g - 900) / 7.0', '{NaN,-0,0,Infinity,-Infinity,NULL}',
                   $${'-0'::float8,1::float4,'NaN'::float8,'Infinity'::float8}$$);
SELECT pg_temp.try('float4', '(g - 900) / 10.0', '{NaN,-0,0,-Infinity}', $${0::float8,0.1::float8,0.1::float4}$$);
SELECT pg_temp.try('time', $$time '00:00' + g * interval '1 s'$$, '{24:00}', $${'00:10'::time,'24:00'::time}$$);
SET timezone = 'America/New_York';
SELECT pg_temp.try(type, $$timestamp '2024-03-01' + g * interval '10 min'$$, '{-infinity,infinity,NULL}',
                   $${'2024-03-10'::date,'2024-03-10 02:30'::timestamp,'infinity'::date,
                      '2024-03-10 07:30+00'::timestamptz,'5000000-01-01'::date}$$)
FROM unnest('{date,timestamp,timestamptz}'::text[]) type;
RESET timezone;

-- Every width of a code.
CREATE TABLE widths AS
SELECT bits, (hashint4extended(g, bits) >> (64 - bits)) AS x FROM generate_series(1, 64) bits, generate_series(1, 1500) g
ORDER BY bits DESC, g;
CREATE INDEX widths_index ON widths USING bitmap (x, bits);
SELECT pg_temp.packed('widths_index');
SELECT pg_temp.compare('widths', condition, 'x % 1000') ~ 'count' AS served
FROM unnest(ARRAY['x > 0', 'x BETWEEN -3 AND 70000', 'x IN (0, 1, -1)', 'bits > 20 AND x < 0']) condition;
SELECT pg_temp.agrees('SELECT (sum(x), min(x), max(x)) FROM widths WHERE ' || condition, 'count')
FROM unnest(ARRAY['bits > 0', 'x > 0']) condition;

-- An index on an empty table packs a column once that has many values, and keeps its first rows.
CREATE TABLE t (id int8, few int, late int, rare int, key int8, pad text) WITH (autovacuum_enabled = off);
CREATE INDEX t_index ON t USING bitmap (id, few, late, rare, key) WITH (pending_list_limit = 32);
CREATE PROCEDURE pg_temp.add(first int, last int) LANGUAGE sql AS $$
    INSERT INTO t SELECT g, g % 5, g / 1000, CASE WHEN g % 50 = 0 THEN g END, hashint4(g), repeat('x', g % 300)
    FROM generate_series(first, last) g
$$;
CREATE FUNCTION pg_temp.all_agree() RETURNS boolean LANGUAGE sql AS $$
    SELECT bool_and(pg_temp.compare('t', condition, 'late') ~ 'count group') FROM unnest(ARRAY[
        'id = 7', 'id = 20002', 'id > 9000 AND few = 2', 'late BETWEEN 10 AND 20', 'late <> 3', 'rare > 100',
        'key = hashint4(4)', 'key = hashint4(29998)', 'key = 0', 'key IN (hashint4(2), hashint4(25001), 5)',
        'few = 1 AND key = hashint4(20006)', 'NOT (id < 500 OR key > 0) OR late = 17',
        $q$id <@ '{1,5,20002,-7,9000000000}'::bitmap$q$, $q$NOT id <@ '{}'::bitmap$q$,
        'few = 3 AND id <@ (SELECT bitmap_agg(g * 3) FROM generate_series(1, 9000) g)',
        'NOT rare <@ (SELECT bitmap_agg(g * 4) FROM generate_series(1, 5000) g)',
        'late <@ (SELECT bitmap_agg(g * 2) FROM generate_series(1, 5000) g)',
        'NOT id <@ (SELECT NULL::bitmap)', $q$id <@ ANY (ARRAY['{1,2}', NULL, '{9}']::bitmap[])$q$,
        $q$NOT id <@ ANY (ARRAY['{1,2}', '{9}']::bitmap[])$q$, $q$NOT id <@ ALL (ARRAY['{1,2}', NULL]::bitmap[])$q$
    ]) condition
$$;
CALL pg_temp.add(1, 10000);
SELECT pg_temp.packed('t_index'), pg_temp.all_agree();
CALL pg_temp.add(10001, 30000);
SELECT pg_temp.packed('t_index'), pg_temp.all_agree();

-- New rows take the ids of dead ones, with values far from their neighbours'.
DELETE FROM t WHERE id % 3 = 0 OR id BETWEEN 5000 AND 12000;
VACUUM t;
SELECT pg_temp.holds_exactly('t_index', count(*)), pg_temp.all_agree() FROM t;
UPDATE t SET id = id * 1000000007, late = NULL WHERE id % 7 = 1;
CALL pg_temp.add(30001, 42000);
SELECT pg_temp.packed('t_index'), pg_temp.all_agree();
VACUUM t;
SELECT pg_temp.holds_exactly('t_index', count(*)), pg_temp.all_agree() FROM t;
SET maintenance_work_mem = '1MB';
REINDEX INDEX t_index;
RESET maintenance_work_mem;
SELECT pg_temp.holds_exactly('t_index', count(*)), pg_temp.all_agree() FROM t;
DELETE FROM t;
VACUUM t;
SELECT pg_temp.holds_exactly('t_index', 0);

-- A look-up of a scattered value reads a small part of its column.
CREATE TABLE keys AS SELECT hashint4extended(g, 0) AS key FROM generate_series(1, 600000) g;
CREATE INDEX keys_index ON keys USING bitmap (key);
VACUUM ANALYZE keys;
CREATE FUNCTION pg_temp.pages_read(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT json) ' || query INTO plan;
    RETURN (plan -> 0 -> 'Plan' ->> 'Shared Hit Blocks')::int + (plan -> 0 -> 'Plan' ->> 'Shared Read Blocks')::int;
END $$;
SELECT avg(pg_temp.pages_read(format('SELECT ctid FROM keys WHERE key = hashint4extended(%s, 0)', g)))
       < pg_relation_size('keys_index') / 8192 / 4 AS reads_little,
       bool_and(pg_temp.compare('keys', format('key = hashint4extended(%s, 0)', g)) = 'bitmap count') AS found
FROM generate_series(1, 600000, 149999) g;

-- A type that is widened in place keeps its index, and the scale that was packed.
CREATE TABLE prices AS SELECT (g * 0.25)::numeric(8, 2) AS price FROM generate_series(1, 5000) g;
CREATE INDEX prices_index ON prices USING bitmap (price);
ALTER TABLE prices ALTER price TYPE numeric;
INSERT INTO prices SELECT g * 0.125 FROM generate_series(1, 1000) g;
VACUUM prices;
SELECT pg_temp.packed('prices_index'), pg_temp.compare('prices', 'price <= 100', 'price');

-- Values are read by their numbers. Those run out, and VACUUM frees them for other values.
CREATE TABLE words (word text, n int) WITH (autovacuum_enabled = off);
CREATE INDEX words_index ON words USING bitmap (word, n) WITH (pending_list_limit = 32);
CREATE FUNCTION pg_temp.words_agree() RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_temp.packed('words_index') IS NULL AND pg_temp.agrees($q$
        SELECT md5(string_agg(s::text, '' ORDER BY s)) FROM (SELECT word, n, count(*) FROM words GROUP BY 1, 2) s
    $q$, 'count')
$$;
INSERT INTO words SELECT 'a' || nullif(g % 3000, 7), nullif(g % 50, 3) FROM generate_series(1, 9000) g;
SELECT pg_temp.words_agree();
INSERT INTO words SELECT 'b' || g % 3000, g % 70 FROM generate_series(1, 9000) g;
SELECT pg_temp.words_agree();
DELETE FROM words WHERE word < 'a5';
VACUUM words;
INSERT INTO words SELECT 'c' || g % 2000, g % 90 FROM generate_series(1, 9000) g;
SELECT pg_temp.words_agree();
DELETE FROM words;
VACUUM words;
SELECT sum(bytes) AS bytes_left FROM bitmap_index_check('words_index');

-- An insert merges only part of the list where each row needs a leaf of its own.
ALTER INDEX words_index RESET (pending_list_limit);
INSERT INTO words SELECT md5(g::text), 1 FROM generate_series(1, 12000) g;
SELECT entries BETWEEN 8000 AND 11000 AS mostly_pending FROM bitmap_index_check('words_index') WHERE part = '(pending)';

DROP TABLE widths, t, keys, prices, words;

-- Sets that are tested a piece at a time: at either end of the integers, with NULLs between the
-- values, and overlapping the column from below, from above and not at all.
CREATE TABLE ends AS
SELECT nullif(g % 7, 0) * 0 + lowest + hashint4(g) % 20000 AS v, g % 3 AS a, lowest
FROM unnest('{-9223372036854700000, 0, 9223372036854700000}'::bigint[]) lowest, generate_series(1, 12000) g;
CREATE INDEX ON ends USING bitmap (v, a);
VACUUM ANALYZE ends;
SELECT pg_temp.compare('ends', format('%s v <@ (SELECT bitmap_agg(%s + g::bigint) FROM generate_series(%s, %s, %s) g)',
                                      other, lowest, first, first + 30000, step)) AS paths, count(*)
FROM (SELECT DISTINCT lowest FROM ends) l, unnest('{-60000, -35000, -9, 19000}'::int[]) first,
     unnest('{3, 50}'::int[]) step, unnest(ARRAY['', 'a = 1 AND', 'a = 1 AND NOT']) other
GROUP BY 1;
DROP TABLE ends;
