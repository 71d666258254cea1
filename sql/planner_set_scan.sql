-- Scans of a table by a bitmap or a filter. Each answer is compared with that of the same test under
-- IS TRUE, which only a sequential scan can check.
SET max_parallel_workers_per_gather = 0;
SET jit = off;

CREATE FUNCTION check_query(query text, test text, OUT same boolean, OUT scans bigint, OUT rows bigint)
LANGUAGE plpgsql AS $$
DECLARE
    listing text := format('SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q', query);
    plan jsonb;
    ours text[];
    theirs text[];
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || format(listing, test) INTO plan;
    SELECT count(*) INTO scans
    FROM jsonb_path_query(plan, 'strict $.** ? (@."Custom Plan Provider" == "Set Scan")');
    EXECUTE format(listing, test) INTO ours;
    EXECUTE format(listing, format('((%s) IS TRUE)', test)) INTO theirs;
    same := ours IS NOT DISTINCT FROM theirs;
    rows := coalesce(cardinality(ours), 0);
END $$;

-- Keys after a NULL, after a column of any length, and in a column that old rows lack. Whole pages
-- have no key, or no live row, and some keys are stored out of line.
CREATE DOMAIN label AS varchar;
CREATE TABLE t WITH (autovacuum_enabled = off) AS
SELECT g AS id, CASE WHEN g % 7 <> 1 AND g NOT BETWEEN 900 AND 1300 THEN g * 1000003::bigint END AS big,
       (CASE WHEN g % 997 = 0 THEN (SELECT string_agg(md5((g * i)::text), '') FROM generate_series(1, 200) i)
             ELSE 'note ' || g END)::label AS note,
       (g % 2000 - 1000)::smallint AS small, md5(g::text)::uuid AS token, g / 4.0 AS amount
FROM generate_series(1, 6000) g;
ALTER TABLE t ADD late integer DEFAULT 30;
VACUUM ANALYZE t;
UPDATE t SET late = id WHERE id % 10 = 0;
DELETE FROM t WHERE id BETWEEN 2000 AND 2400;

CREATE TABLE sets (name text PRIMARY KEY, b bitmap);
INSERT INTO sets VALUES
    ('null', NULL), ('empty', '{}'), ('few', '{-1000,-2,1,30,5999,6000,2000006}'),
    ('ends', '{-9223372036854775808,-65535,1,65537,4294967297,9223372036854775807}'),
    ('all', bitmap_range(-50000000, 50000000));
INSERT INTO sets SELECT 'thirds', bitmap_agg(g * 3) FROM generate_series(-90000, 90000) g;
INSERT INTO sets SELECT 'big', bitmap_agg(big) FROM t WHERE id % 3 = 0;
ANALYZE sets;

SELECT key, bool_and(same) AS same, min(scans) AS scans, sum(rows) AS rows
FROM unnest('{id, big, small, late}'::text[]) key, sets,
     check_query('SELECT ctid, tableoid, id FROM t WHERE %s',
                 format('%s <@ (SELECT b FROM sets WHERE name = %L)', key, name))
GROUP BY key ORDER BY key;

-- Every sort of filter for every key, as a stored value and as one that is computed.
CREATE TABLE filters (key text, sort text, f bloomfilter, c countingbloom);
SELECT format($$INSERT INTO filters SELECT %1$L, sort, bloom_agg(%1$I, capacity, fpp), counting_bloom_agg(%1$I, 3000)
                FROM (VALUES ('short', 1500, NULL, 0.01), ('blocks', 3, NULL, 0.01), ('classic', 3, NULL, 0.1),
                             ('grown', 3, 100, 0.01), ('list', 3, 1e6, 0.01), ('strict', 1, NULL, 1e-9)
                     ) sorts (sort, step, capacity, fpp) JOIN t ON id %% step = 0 GROUP BY sort$$, key)
FROM unnest('{id, big, small, late, note, token, amount}'::text[]) key \set ECHO none \gexec
\set ECHO all
INSERT INTO filters VALUES ('id', 'null', NULL, NULL), ('id', 'blank', bloom_add(NULL, NULL::int), NULL);
INSERT INTO filters
SELECT 'id', sort, bloom_add_all(f, ARRAY(SELECT generate_series(3, 6000, 3)))
FROM (VALUES ('sliced', bloom_classic(8000000, 3)),
             ('imported', bloom_from_parquet('\x1580401c1c00001c1c00001c1c000000' ||
                                             decode(repeat('00', 4096), 'hex'), 'integer'))) v (sort, f);
ANALYZE filters;
SET pgbloom.cache_size = 0;

SELECT test, bool_and(same) AS same, min(scans) AS scans, sum(rows) > 0 AS rows
FROM unnest(ARRAY['%1$I <@ %2$s', 'bloom_contains(%2$s | NULL, %1$I)', '%3$s @> %1$I']) test, filters,
     format('FROM filters WHERE key = %L AND sort = %L)', key, sort) source,
     check_query('SELECT id FROM t WHERE %s', format(test, key, '(SELECT f ' || source, '(SELECT c ' || source))
GROUP BY test ORDER BY test;

RESET pgbloom.cache_size;

-- Keys of several columns, where a NULL field matches NULL.
SELECT bool_and(same) AS same, min(scans) AS scans, min(rows) AS least_rows
FROM unnest(ARRAY['ROW(big)', 'ROW(small, big, late)', 'ROW(note, token, amount, id)']) key,
     unnest(ARRAY['bloom_agg(%s, 1e6)', 'bloom_agg(%s, 100)', 'counting_bloom_agg(%s, 3000)']) built,
     check_query('SELECT id FROM t WHERE %s',
                 format('(SELECT %s FROM t WHERE id %% 3 = 0) @> %s', format(built, key), key));

-- Constants, other conditions, joins and rescans.
SELECT same, scans, rows > 0 AS rows, format(query, test) AS query FROM (VALUES
    ('SELECT note FROM t WHERE %s', 'id <@ ''{1,5,9}''::bitmap'),
    ('SELECT id FROM t WHERE small > 0 AND %s AND md5(note) > ''1''', 'big <@ bloom_add_all(NULL, ARRAY[1500004500, 5500016500])'),
    ('SELECT id FROM t WHERE %s AND big <@ (SELECT b FROM sets WHERE name = ''big'')', 'id <@ bitmap_range(0, 99)'),
    ('SELECT id FROM t JOIN filters ON %s WHERE key = ''big'' AND sort = ''list''', 'big <@ f'),
    ('SELECT name, id FROM sets LEFT JOIN t ON %s AND small > -900', 'b @> id'),
    ('SELECT name FROM sets WHERE NOT EXISTS (SELECT FROM t WHERE %s)', 'big <@ b'),
    ('SELECT sort, (SELECT sum(small) FROM t WHERE %s) FROM filters WHERE key = ''id''', 'id <@ f'),
    ('SELECT name, id FROM sets, LATERAL (SELECT id FROM t WHERE %s LIMIT 3) l', 'id <@ (b - 1)'),
    ('SELECT id FROM (SELECT ''note 200'' AS n OFFSET 0) q, t WHERE id < 999 AND %s', 'note <@ bloom_add(NULL, n)'),
    ('SELECT id FROM t WHERE %s FOR UPDATE', 'id <@ ''{10,11}''::bitmap')
) queries (query, test), check_query(query, test);

-- Left to a sequential scan: a set that changes from row to row, a key that is not a column, and a
-- table that can be joined by hashing, however few outer rows are expected.
SELECT same, scans, format(query, test) AS query FROM (VALUES
    ('SELECT id FROM t WHERE %s', 'id <@ ARRAY[late]::bitmap'),
    ('SELECT id FROM t WHERE %s', 'id <@ bloom_add(NULL, (random() * 0)::int + 1)'),
    ('SELECT id FROM t WHERE %s', '(id + 1) <@ bloom_add(NULL, 2)'),
    ('SELECT id FROM sets JOIN t ON small = length(name) AND %s WHERE name = ''all''', 'id <@ b')
) queries (query, test), check_query(query, test);

-- A key is not tested if an earlier condition spares it: a filter of another kind is no error, and
-- a large one is read only in slices.
SELECT key, (SELECT count(*) FROM t WHERE late = wanted AND id <@ f) > 0 AS found
FROM filters JOIN (VALUES ('id', 30), ('token', -1)) v (key, wanted) USING (key)
WHERE sort = 'blocks' ORDER BY key;
CREATE FUNCTION scan_of(query text, wanted text = '@."Custom Plan Provider" == "Set Scan"')
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || query INTO plan;
    RETURN jsonb_path_query_first(plan, format('strict $.** ? (%s)', wanted)::jsonpath);
END $$;
SELECT (scan ->> 'Shared Hit Blocks')::int + (scan ->> 'Shared Read Blocks')::int
           < pg_relation_size('t') / 8192 + 60 AS few_pages
FROM scan_of('SELECT FROM t WHERE late = 3000 AND id <@ (SELECT f FROM filters WHERE sort = ''sliced'')') scan;

-- A volatile condition before the test sees every row.
CREATE SEQUENCE ticks;
SELECT scan_of('SELECT FROM t WHERE nextval(''ticks'') > 0 AND id <@ ''{1}''::bitmap') IS NOT NULL AS scan;
SELECT currval('ticks') = count(*) AS every_row FROM t;
ALTER SEQUENCE ticks RESTART;
CREATE FUNCTION wanted() RETURNS bitmap STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN '{1}'; END $$;
SET cpu_tuple_cost = 0; -- which puts the subquery first
SELECT scan_of('SELECT FROM t WHERE (SELECT nextval(''ticks'') > -id) AND id <@ wanted()') IS NOT NULL AS scan;
RESET cpu_tuple_cost;
SELECT currval('ticks') = count(*) AS every_row FROM t;

-- The errors are the operator's.
SELECT count(*) FROM t WHERE token <@ (SELECT f FROM filters WHERE key = 'id' AND sort = 'blocks');
SELECT count(*) FROM t WHERE bloom_add(NULL, ROW(1, 2)) @> ROW(id, token);

-- A set is worked out once, and every row is counted, in EXPLAIN and in the table's statistics.
CREATE SEQUENCE calls;
CREATE FUNCTION counted(n integer) RETURNS bloomfilter STABLE LANGUAGE plpgsql AS
    $$ BEGIN PERFORM nextval('calls'); RETURN bloom_add(NULL, n); END $$;
BEGIN;
SELECT pg_stat_get_xact_tuples_returned('t'::regclass) AS before \gset
SELECT scan_of('SELECT FROM t WHERE id <@ counted((SELECT 5))') -> 'Rows Removed by Filter' AS removed;
SELECT currval('calls') AS calls, pg_stat_get_xact_tuples_returned('t'::regclass) - :before AS returned;
COMMIT;

-- A generic plan, a PL/pgSQL variable, and cursors.
SET plan_cache_mode = force_generic_plan;
PREPARE find (bloomfilter) AS SELECT id FROM t WHERE id <@ $1 AND small < 0;
EXPLAIN (COSTS OFF) EXECUTE find (NULL);
EXECUTE find (bloom_add_all(NULL, ARRAY[3, 1003, 4003]));
DO $$
DECLARE
    wanted bloomfilter;
BEGIN
    FOR i IN 1..50 LOOP
        wanted := bloom_add(wanted, i);
        ASSERT (SELECT count(*) FROM t WHERE id <@ wanted) = i;
    END LOOP;
END $$;
RESET plan_cache_mode;
BEGIN;
DECLARE scrolling CURSOR FOR SELECT id FROM t WHERE id <@ '{3,5,5999}'::bitmap;
MOVE FORWARD ALL scrolling;
FETCH BACKWARD ALL scrolling;
FETCH 2 scrolling;
DELETE FROM t WHERE CURRENT OF scrolling RETURNING id;
DECLARE forward NO SCROLL CURSOR FOR SELECT id FROM t WHERE id <@ '{3,7,9}'::bitmap;
FETCH 2 forward;
UPDATE t SET late = 0 WHERE CURRENT OF forward RETURNING id;
WITH changed AS (UPDATE t SET id = id + 1 WHERE id <@ bitmap_range(100, 200) RETURNING id)
SELECT count(*), min(id), max(id) FROM changed;
ROLLBACK;

-- Parallel plans, also one that is run again, and partitions.
CREATE TABLE p (id integer, big bigint) PARTITION BY HASH (id);
CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE p1 (big bigint, id integer);
ALTER TABLE p ATTACH PARTITION p1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO p SELECT id, big FROM t;
ANALYZE p;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET enable_material = off;
SELECT same, scans, rows, scan_of(format(query, test)) -> 'Parallel Aware' AS parallel FROM (VALUES
    ('SELECT id FROM t WHERE %s', 'big <@ (SELECT b FROM sets WHERE name = ''big'')'),
    ('SELECT id FROM p WHERE %s', 'big <@ (SELECT f FROM filters WHERE key = ''big'' AND sort = ''list'')'),
    ('SELECT * FROM (VALUES (1), (2), (3)) v LEFT JOIN (SELECT count(*) FROM t WHERE %s) c ON true',
     'id <@ bitmap_range(0, 3000)')
) queries (query, test), check_query(query, test);
RESET ALL;

-- A small part that is scanned or looked up by the set leaves the join its index on the large part.
CREATE TABLE parted (id integer, k integer, v integer) PARTITION BY RANGE (id);
CREATE TABLE parted_large PARTITION OF parted FOR VALUES FROM (0) TO (30000);
CREATE TABLE parted_scanned PARTITION OF parted FOR VALUES FROM (30000) TO (30020);
CREATE TABLE parted_indexed PARTITION OF parted FOR VALUES FROM (30020) TO (30400);
CREATE TABLE parted_nested PARTITION OF parted DEFAULT PARTITION BY HASH (id);
CREATE TABLE parted_nested_0 PARTITION OF parted_nested FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parted_nested_1 PARTITION OF parted_nested FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted SELECT i, i % 100, i FROM generate_series(0, 30440) i;
CREATE INDEX parted_large_v ON parted_large (v);
CREATE INDEX ON parted_indexed (k);
CREATE TABLE few AS SELECT * FROM unnest(ARRAY[101, 30001, 30101, 30401]) v;
ANALYZE parted, few;
SELECT same, rows,
       scan_of(format(query, test), '@."Index Name" == "parted_large_v" && exists(@."Index Cond")')
           IS NOT NULL AS uses_index
FROM unnest(ARRAY['SELECT id FROM few JOIN parted USING (v) WHERE %s']) query,
     unnest(ARRAY['k <@ ''{1,2,3}''::bitmap', 'k <@ bloom_add(NULL, 1)']) test, check_query(query, test);

-- Row security comes before a probe, whose errors could tell of a hidden row.
CREATE ROLE regress_set_reader;
GRANT SELECT ON t TO regress_set_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON t USING (id % 2 = 0);
SET ROLE regress_set_reader;
SELECT c.* FROM unnest(ARRAY['id <@ bitmap_range(1, 5)', 'id <@ bloom_add_all(NULL, ARRAY[1, 2, 3, 4])']) test,
                check_query('SELECT id FROM t WHERE %s', test) c;
RESET ROLE;

DROP TABLE t, sets, filters, p, parted, few;
DROP DOMAIN label;
DROP SEQUENCE calls, ticks;
DROP FUNCTION check_query, counted, scan_of, wanted;
DROP ROLE regress_set_reader;
