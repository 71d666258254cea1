-- Random queries of every kind that the count scan answers, against the same SQL without the index.
\i sql/index_compare.psql
SELECT setseed(0.16);

CREATE FUNCTION pg_temp.pick(choices text[]) RETURNS text LANGUAGE sql AS $$
    SELECT choices[1 + floor(random() * cardinality(choices))::int]
$$;
CREATE FUNCTION pg_temp.some_of(choices text[], fewest int, most int) RETURNS text[] LANGUAGE sql AS $$
    SELECT ARRAY(SELECT pg_temp.pick(choices)
                 FROM generate_series(1, fewest + floor(random() * (most - fewest + 1))::int))
$$;

CREATE TABLE t (id int NOT NULL, part int, small smallint, skewed int, wide bigint, flag boolean,
                word text, day date, moment timestamptz, price numeric(10, 2), mixed numeric,
                ratio float8, tags text[], other int) WITH (autovacuum_enabled = off, fillfactor = 90);
CREATE FUNCTION pg_temp.make_rows(first int, last int) RETURNS SETOF t LANGUAGE sql AS $$
    SELECT g, g % 3, nullif(floor(random() * 7) - 3, 3), floor(300 * random() ^ 6),
           CASE WHEN random() < 0.1 THEN NULL
                WHEN random() < 0.1 THEN pg_temp.pick('{9223372036854775807,-9223372036854775808}')::bigint
                ELSE hashint8extended(g % 2000, 0) END,
           CASE WHEN random() < 0.9 THEN random() < 0.3 END,
           nullif('w' || floor(random() * 12), 'w0'), date '2025-12-20' + g / 300,
           CASE WHEN g % 997 = 0 THEN 'infinity' ELSE timestamptz '2026-01-01 UTC' + g * interval '7 min' END,
           CASE WHEN g = 4321 THEN 'NaN' WHEN random() < 0.9 THEN (random() * 2000 - 500)::numeric END,
           CASE g WHEN 100 THEN 'Infinity' WHEN 3001 THEN '-Infinity' WHEN 77 THEN 1e30 WHEN 78 THEN 1e-25
                ELSE round((random() * 100 - 20)::numeric, nullif(g % 7, 6)) END,
           floor(random() * 40) / 4 - 2,
           CASE WHEN random() < 0.9 THEN pg_temp.some_of('{a,b,c,d,NULL}', 0, 3) END, g % 5
    FROM generate_series(first, last) g
$$;
INSERT INTO t SELECT * FROM pg_temp.make_rows(1, 6000);
CREATE INDEX ON t USING bitmap (id, part, small, skewed, wide, flag, word, day, moment, price, mixed, ratio, tags);
VACUUM ANALYZE t;

CREATE FUNCTION pg_temp.condition() RETURNS text LANGUAGE sql AS $$
    SELECT format(pg_temp.pick(ARRAY[
        'small < %s %% 4', 'small IS NULL', 'skewed <= %s', 'skewed = 0', 'wide > %s', 'flag', 'NOT flag',
        'word IN (''w1'', ''w2'', ''w3'')', 'word <> ''w4''', 'day >= date ''2025-12-20'' + %s / 5',
        'price > %s * 10', 'mixed < %s', 'ratio >= %s / 20.0', 'id > %s * 60', 'id = -%s',
        '(flag OR small = 1)', 'part = (SELECT %s %% 3)', 'id <@ (SELECT bitmap_agg(g * %s) FROM generate_series(0, 999) g)',
        'NOT small <@ ''{-1,2}''::bitmap', 'tags @> ''{a}''', 'NOT tags && ''{b,c}''', '''d'' = ANY (tags)',
        -- The index cannot decide these.
        'word LIKE ''w1%%''', 'small + part = 1', 'abs(price) > %s']), floor(random() * 100))
$$;

-- trim_scale, because it is up to the plan which of two equal numerics is the least.
CREATE FUNCTION pg_temp.aggregate() RETURNS text LANGUAGE sql AS $$
    SELECT format(pg_temp.pick(ARRAY[
        'count(*)%s', 'count(id)%s', 'count(1)%s', 'count(small)%s', 'count(word)%s', 'count(mixed)%s',
        'count(nullif(part, 1))%s', 'count(DISTINCT id)%s', 'count(DISTINCT small)%s',
        'count(DISTINCT wide)%s', 'count(DISTINCT day)%s', 'count(DISTINCT word)%s',
        'count(DISTINCT mixed)%s', 'count(DISTINCT skewed / 7)%s', 'count(DISTINCT ratio)%s',
        'sum(small)%s', 'sum(skewed)%s', 'sum(wide)%s', 'sum(price)%s', 'sum(mixed)%s',
        'sum(small * 2::smallint)%s', 'sum(flag::int)%s', 'sum(part::bigint)%s', 'sum(small * 1.50)%s',
        'avg(small)%s', 'avg(id)%s', 'avg(wide)%s', 'avg(price)%s', 'avg(mixed)%s', 'avg(part - 1)%s',
        'min(small)%s', 'max(skewed)%s', 'min(wide)%s', 'max(wide)%s', 'min(day)%s', 'max(moment)%s',
        'min(price)%s', 'max(price)%s', 'trim_scale(min(mixed)%s)', 'trim_scale(max(mixed)%s)',
        'min(word)%s', 'max(ratio)%s', 'max(-small)%s', 'bool_and(flag)%s',
        'bitmap_agg(id)%s', 'bitmap_agg(small)%s', 'bitmap_agg(wide)%s']),
        CASE WHEN random() < 0.3 THEN format(' FILTER (WHERE %s)', pg_temp.condition()) END)
$$;

CREATE FUNCTION pg_temp.query(relation text, shape text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    keys text[] := pg_temp.some_of(ARRAY[
        'part', 'small', 'skewed', 'wide', 'flag', 'word', 'day', 'price', 'ratio', 'trim_scale(mixed)',
        'upper(word)', 'small * part', 'date_trunc(''month'', moment)'], (shape <> 'aggregate')::int, 3);
    source text := format('FROM %s WHERE %s', relation,
                          array_to_string('true'::text || ARRAY(SELECT pg_temp.condition()
                                          FROM generate_series(1, floor(random() * 3)::int)), ' AND '));
    aggregates text[] := ARRAY(SELECT pg_temp.aggregate() FROM generate_series(0, floor(random() * 3)::int));
BEGIN
    RETURN CASE shape
        WHEN 'rows' THEN format('SELECT %s, mixed %s OFFSET 0', array_to_string(keys, ', '), source)
        WHEN 'distinct' THEN format('SELECT DISTINCT %s %s', array_to_string(keys, ', '), source)
        ELSE concat('SELECT ', array_to_string(keys || aggregates, ', '), ' ', source,
                    ' GROUP BY ' || nullif(array_to_string(keys, ', '), ''),
                    CASE WHEN random() < 0.2 THEN ' HAVING count(DISTINCT part) > 1 OR count(*) = 1' END)
    END;
END $$;

-- Runs some queries of each shape, and names the nodes that served them.
CREATE FUNCTION pg_temp.try(relation text, queries int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    query text;
    nodes text[];
BEGIN
    FOR i IN 1..queries LOOP
        query := pg_temp.query(relation, (ARRAY['rows', 'distinct', 'aggregate'])[least(i % 8 + 1, 3)]);
        nodes := nodes || pg_temp.served_by(query);
    END LOOP;
    RETURN (SELECT string_agg(DISTINCT node, ' ') FROM unnest(nodes) node);
END $$;

SELECT pg_temp.try('t', 100);

-- Counts by columns with few values come from their sets.
CREATE VIEW few AS SELECT keys, pg_temp.served_by(format(
    'SELECT %s, count(*), count(*) FILTER (WHERE price > 0) FROM t WHERE id > 50 GROUP BY %1$s', keys))
FROM unnest('{word, "flag, small", "part, flag, part + 1", "word, small"}'::text[]) keys;
TABLE few;

-- Pending rows, dead rows and HOT chains. Later queries find the pages remembered.
INSERT INTO t SELECT * FROM pg_temp.make_rows(6001, 6400);
DELETE FROM t WHERE id % 37 = 0;
UPDATE t SET other = -1 WHERE id % 41 = 0;
UPDATE t SET small = small + 1, price = -price, word = 'new' WHERE id % 43 = 0;
SELECT pg_temp.try('t', 60);
TABLE few;

-- The transaction's own changes, and what is left when it rolls them back.
BEGIN;
DELETE FROM t WHERE id % 11 = 0;
UPDATE t SET skewed = -skewed WHERE id % 13 = 0;
SELECT pg_temp.try('t', 16);
ROLLBACK;

-- A cursor keeps its rows and their values while its own transaction changes and merges them.
BEGIN;
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
SET LOCAL work_mem = 64;
DO $$
DECLARE
    query text := 'SELECT concat_ws(''/'', id, wide, word, price) AS line FROM t WHERE small <> 0';
    expected text := pg_temp.answer(format('SELECT array_agg(line ORDER BY line) FROM (%s) s', query), 'table');
    lines text[];
    line text;
BEGIN
    ASSERT pg_temp.served_by(query) = '{BitmapRows}';
    FOR line IN EXECUTE query LOOP
        lines := lines || line;
        IF cardinality(lines) % 2500 = 100 THEN
            UPDATE t SET word = word || '!', price = price / 2;
        END IF;
    END LOOP;
    ASSERT ARRAY(SELECT unnest(lines) ORDER BY 1)::text = expected;
END $$;
ROLLBACK;

SET work_mem = 64;
SET pgbloom.use_vector_code = off;
SELECT pg_temp.try('t', 40);
RESET pgbloom.use_vector_code;
RESET work_mem;

-- Partitions, with other column numbers and in two levels.
CREATE TABLE parts (LIKE t) PARTITION BY LIST (part);
CREATE TABLE part_0 (gone int, LIKE t);
ALTER TABLE part_0 DROP gone;
ALTER TABLE parts ATTACH PARTITION part_0 FOR VALUES IN (0);
CREATE TABLE part_1 PARTITION OF parts DEFAULT PARTITION BY RANGE (id);
CREATE TABLE part_1_0 PARTITION OF part_1 FOR VALUES FROM (0) TO (1000);
CREATE UNLOGGED TABLE part_1_1 PARTITION OF part_1 DEFAULT;
CREATE INDEX ON parts USING bitmap (tags, ratio, mixed, price, moment, day, word, flag, wide, skewed, small, part, id);
INSERT INTO parts TABLE t;
ANALYZE parts;
SELECT pg_temp.try('parts', 40);

SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 20;
SELECT pg_temp.try('t', 16), pg_temp.try('parts', 16);
SET max_parallel_workers_per_gather = 0;

-- Rescans, some of which stop early, and some of which prune every partition.
SELECT pg_temp.served_by(format('SELECT * FROM generate_series(-1, 3) g, LATERAL (%s) l', query))
FROM unnest(ARRAY[
    'SELECT count(*), sum(price) FILTER (WHERE small < g) FROM parts WHERE part = nullif(g, 3)',
    'SELECT count(DISTINCT id), count(*), bitmap_agg(small), max(day) FROM parts WHERE part = nullif(g, 3)',
    'SELECT small, count(DISTINCT word) FROM t WHERE part < g GROUP BY 1 ORDER BY 1 LIMIT 2',
    'SELECT part + g, sum(small * g) FROM t WHERE small + part > g GROUP BY 1',
    'SELECT count(*) FROM (SELECT word FROM t WHERE small = g LIMIT 7) s']) query;

-- A distinct count of something that is the same in all rows.
SELECT pg_temp.served_by(query) FROM unnest(ARRAY[
    'SELECT count(DISTINCT 1), count(*) FROM t WHERE small % 2 = 0',
    'SELECT flag, count(DISTINCT source), count(*) FROM (SELECT text ''web'' AS source, * FROM parts) v GROUP BY 1',
    'SELECT count(DISTINCT (SELECT 3)), count(*) FROM parts']) query;

-- A FILTER cannot fail if no row reaches it.
SELECT pg_temp.served_by('SELECT count(*) FILTER (WHERE small = 1 / (SELECT 0)) FROM parts WHERE id < 0');
SELECT pg_temp.served_by($$SELECT count(*) FILTER (WHERE current_setting('app.unset', true) IS NOT NULL AND
                                                  small = current_setting('app.unset')::int),
                                  count(*) FILTER (WHERE day < current_date AND id <> ALL (ARRAY[1, pg_backend_pid() * 0]))
                           FROM t$$);

-- Many ids: in long runs of one group, spread over groups, and too many to keep as sets.
CREATE TABLE visits AS
SELECT g / 40000 AS day, g % 7 AS kind, abs(hashint4(g)) % 300000 - 70000 AS visitor, g AS serial,
       hashint8extended(g % 50000, 1) AS token
FROM generate_series(1, 120000) g;
CREATE INDEX ON visits USING bitmap (day, kind, visitor, serial, token);
VACUUM ANALYZE visits;
CREATE VIEW many AS SELECT query, pg_temp.served_by(query) FROM unnest(ARRAY[
    'SELECT day, count(DISTINCT visitor), bitmap_agg(serial) FROM visits GROUP BY 1',
    'SELECT kind, count(DISTINCT visitor) FROM visits GROUP BY 1',
    'SELECT count(DISTINCT token), bitmap_agg(visitor) FROM visits']) query;
TABLE many;
SET work_mem = 256;
TABLE many;

DROP VIEW few, many;
DROP TABLE t, parts, visits CASCADE;
