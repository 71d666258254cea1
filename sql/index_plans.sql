-- When the planner takes the count scan, and the ways that a query can reach it.
\i sql/index_compare.psql
CREATE TABLE t WITH (autovacuum_enabled = off) AS
SELECT g AS id, g % 5 AS a, g % 101 AS b, g % 2 = 0 AS f, g % 3 AS other
FROM generate_series(1, 30000) g;
CREATE INDEX CONCURRENTLY t_index ON t USING bitmap (a, b, f);
VACUUM ANALYZE t;

-- With default settings.
EXPLAIN (COSTS off) SELECT count(*) FROM t WHERE a IN (1, 2) AND (b <> 7 OR NOT f);
EXPLAIN (COSTS off, VERBOSE) SELECT count(*) FROM t;
EXPLAIN (COSTS off) SELECT b, count(*) FROM t WHERE a = 1 GROUP BY b HAVING count(*) > 59;
EXPLAIN (COSTS off) SELECT sum(id) FROM t WHERE b = 7 AND a > 2;
EXPLAIN (COSTS off) SELECT sum(id) FROM t WHERE a <> 1;
EXPLAIN (COSTS off, VERBOSE)
SELECT a % 2, sum(b) FILTER (WHERE f), count(DISTINCT b) FROM t WHERE a > 0 AND a + b <> 5 GROUP BY 1;
SET enable_sort = off;
EXPLAIN (COSTS off) SELECT DISTINCT a, f FROM t WHERE b < 50;
RESET enable_sort;
EXPLAIN (COSTS off) SELECT string_agg(b::text, ',') FROM t JOIN generate_series(1, 3) g ON a = g WHERE f;
EXPLAIN (COSTS off) SELECT a FROM t LIMIT 1;
EXPLAIN (COSTS off) SELECT a FROM t WHERE b = 7 FOR UPDATE;
SET pgbloom.enable_count_scan = off;
EXPLAIN (COSTS off) SELECT count(*) FROM t WHERE a = 1 AND b = 7;
RESET pgbloom.enable_count_scan;

-- Only pages that are not all-visible are read.
CREATE FUNCTION pg_temp.heap_blocks(query text) RETURNS jsonb
RETURN pg_temp.analyzed(query) #> '{0,Plan,Plans,0,Heap Blocks}';
CREATE TEMP TABLE own AS TABLE t;
CREATE INDEX ON own USING bitmap (a);
VACUUM ANALYZE own;
SELECT pg_temp.heap_blocks('SELECT count(*) FROM own WHERE a = 1');
DELETE FROM own WHERE id IN (1, 10001, 20001);
SELECT pg_temp.heap_blocks('SELECT count(*) FROM own WHERE a = 1');

-- Shapes of query: true where the count scan serves, false where it must decline.
SELECT query, pg_temp.agrees(format('SELECT array_agg(s::text ORDER BY s::text) FROM (%s) s', query),
                             'count') AS counted
FROM unnest(ARRAY[
    'SELECT count(1), count(*) + 1 AS more FROM t WHERE a = 1',
    'SELECT count(*) FROM t WHERE a = 77',
    'SELECT count(*) FROM t WHERE a = 77 GROUP BY b',
    'SELECT count(*) FROM t HAVING count(*) < 5',
    'SELECT a, count(*) FROM t WHERE a = 1 GROUP BY a',
    'SELECT a, count(*) FROM t WHERE a = 77 GROUP BY a',
    'SELECT b * 2, count(*) FROM t GROUP BY b HAVING b > count(*) / 3',
    'SELECT b, count(*) FROM t GROUP BY b ORDER BY b DESC LIMIT 3',
    'SELECT a, sum(count(*)) OVER (ORDER BY a) FROM t GROUP BY a',
    'SELECT a, (SELECT a + 1), count(*) FROM t GROUP BY a',
    'SELECT (SELECT count(*) FROM t WHERE b = g) FROM generate_series(-1, 3) g',
    'SELECT * FROM generate_series(1, 3) g, LATERAL (SELECT a, count(*) FROM t WHERE b < g GROUP BY a ORDER BY a LIMIT 2) l',
    'SELECT count(*) FROM t WHERE a = extract(day FROM now())::int * 0',
    'SELECT count(NULL::int) FROM t', 'SELECT count(b) FROM t', 'SELECT count(DISTINCT 1) FROM t',
    'SELECT count(*) FILTER (WHERE f) FROM t', 'SELECT count(*), max(b) FROM t',
    'SELECT count(*) FROM t GROUP BY a, b', 'SELECT count(*) FROM t GROUP BY other',
    'SELECT a + b, count(*) FROM t WHERE b = 3 GROUP BY a + b, b ORDER BY b, a + b',
    'SELECT count(DISTINCT b), count(DISTINCT b) FILTER (WHERE f), count(DISTINCT f), avg(b), sum(b) FROM t',
    'SELECT a, (SELECT count(DISTINCT t.b) + 1) FROM t GROUP BY a HAVING count(DISTINCT f) > (SELECT 1)',
    'SELECT count(DISTINCT b) FROM t WHERE now() IS NULL', 'SELECT a = 1 AND f FROM t WHERE a = 1 AND f GROUP BY 1',
    'SELECT DISTINCT a, b / 50 FROM t ORDER BY 2, 1', 'SELECT DISTINCT 1, a FROM t WHERE a = 1',
    'SELECT DISTINCT ON (a) a, b FROM t ORDER BY a, b', 'SELECT DISTINCT generate_series(1, a) FROM t',
    'SELECT count(*) FROM t GROUP BY a + (random() * 0)::int', 'SELECT sum(b::float8) FROM t',
    'SELECT count(*) FROM t GROUP BY ROLLUP (a)', 'SELECT count(*), grouping(a) FROM t GROUP BY a',
    'SELECT count(*) FROM t WHERE a < random() * 0 + 2',
    'SELECT count(*) FROM t TABLESAMPLE system (50) REPEATABLE (1)',
    'SELECT count(*) FROM t, generate_series(1, 2) WHERE a = 1',
    'SELECT count(*) FROM (TABLE t UNION ALL TABLE t) u']) query;

-- A bitmap scan that is run again with other keys.
SELECT pg_temp.agrees('SELECT sum((SELECT sum(id) FROM t WHERE b = nullif(g, 2) AND a = ANY (ARRAY[g, 0])))
                       FROM generate_series(1, 5) g', 'bitmap');

-- A cached plan follows its parameters, the rows, and the index's rebuilding and removal.
SET plan_cache_mode = force_generic_plan;
PREPARE counted(int, int[]) AS SELECT count(*) FROM t WHERE ($1 IS NULL OR a = $1) AND b <> ALL ($2);
EXPLAIN (COSTS off) EXECUTE counted(1, '{}');
EXECUTE counted(1, '{}');
EXECUTE counted(NULL, '{}');
EXECUTE counted(1, NULL);
PREPARE guarded(int) AS
SELECT (SELECT count(*) FROM t WHERE $1 = 0 OR a = 4 / $1) AS either,
       (SELECT count(*) FROM t WHERE a < 4 / $1 AND $1 <> 0) AS each;
EXECUTE guarded(0);
EXECUTE guarded(2);
DELETE FROM t WHERE id = 1;
EXECUTE counted(1, '{}');
REINDEX INDEX CONCURRENTLY t_index;
EXECUTE counted(1, '{}');
DROP INDEX t_index;
EXECUTE counted(1, '{}');
RESET plan_cache_mode;

-- A partial index serves only queries that imply its predicate.
CREATE INDEX partial ON t USING bitmap (a) WHERE other = 1;
INSERT INTO t VALUES (0, 1, 0, true, 1), (0, 1, 0, true, 2);
SELECT condition, pg_temp.compare('t', condition, 'a') AS paths
FROM unnest('{other = 1, other = 1 AND a <> 2, a = 2, other > 0 AND a = 2}'::text[]) condition;

-- Partitions, one of them unlogged, one partitioned again, and one with other column numbers.
CREATE TABLE parts (region int, a int, b text) PARTITION BY LIST (region);
CREATE UNLOGGED TABLE part_0 PARTITION OF parts FOR VALUES IN (0);
CREATE TABLE part_1 PARTITION OF parts FOR VALUES IN (1) PARTITION BY HASH (a);
CREATE TABLE part_1_0 PARTITION OF part_1 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part_1_1 PARTITION OF part_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE part_2 (b text, a int, region int);
ALTER TABLE parts ATTACH PARTITION part_2 DEFAULT;
CREATE INDEX parts_index ON parts USING bitmap (region, a, b);
INSERT INTO parts SELECT g % 4, g % 7, 'b' || g % 5 FROM generate_series(1, 30000) g;
VACUUM ANALYZE parts;
EXPLAIN (COSTS off) SELECT b, count(*) FROM parts WHERE region > 0 AND a <> 3 GROUP BY b ORDER BY b;
SELECT condition, pg_temp.compare('parts', condition, 'b') AS paths
FROM unnest('{true, a = 3, region = 0 AND a < 3, region = (SELECT 1), region = 0 AND region = 1}'::text[])
     condition;
-- Partitions are pruned when a scan starts, and again when its parameters change.
EXPLAIN (COSTS off) SELECT sum(a) FROM parts WHERE region = length(current_user) * 0;
SELECT jsonb_path_query_array(pg_temp.analyzed('SELECT (SELECT count(*) FROM parts WHERE region = g AND a = 1)
                                                FROM unnest(''{0,0,2}''::int[]) g'),
                              'strict $.** ? (@."Custom Plan Provider" == "BitmapCount")."Actual Loops"');
SET enable_partitionwise_aggregate = on;
SELECT pg_temp.compare('parts', 'a = 3', 'region');
RESET enable_partitionwise_aggregate;
SELECT sum(entries) FROM pg_partition_tree('parts_index'), bitmap_index_check(relid)
WHERE isleaf AND part = 'a';
SELECT bitmap_index_check('parts_index');

-- Inheritance: every table needs an index.
CREATE TABLE heir () INHERITS (t);
INSERT INTO heir VALUES (0, 1, 0, true, 1);
SELECT pg_temp.compare('t', 'other = 1 AND a = 1');
CREATE INDEX ON heir USING bitmap (a, other);
SELECT pg_temp.compare('t', 'other = 1 AND a = 1');

-- Each window visits all of a range's values. So many are not read in parallel, nor in small windows.
CREATE TABLE names WITH (autovacuum_enabled = off, fillfactor = 10, parallel_workers = 2) AS
SELECT md5(g::text) AS name FROM generate_series(1, 30000) g;
CREATE INDEX ON names USING bitmap (name);
VACUUM ANALYZE names;
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_setup_cost = 0;
EXPLAIN (COSTS off) SELECT count(*) FROM names WHERE name > '8';
ROLLBACK;
SET work_mem = '64kB';
SET enable_bitmapscan = off;
EXPLAIN (COSTS off) SELECT count(*) FROM names WHERE name BETWEEN '10' AND '11';
SELECT jsonb_path_query_array(
    pg_temp.analyzed($$SELECT count(*) FROM names WHERE name BETWEEN (SELECT '1') AND (SELECT 'f')$$),
    'strict $.** ? (@."Relation Name" == "names")."Node Type"') AS scans;
RESET enable_bitmapscan;
RESET work_mem;

-- What the access method does not offer.
CREATE UNIQUE INDEX ON own USING bitmap (id);
CREATE INDEX ON own USING bitmap (a) INCLUDE (b);
CREATE INDEX ON own USING bitmap (a) WITH (pending_list_limit = 1);
CREATE INDEX ON own USING bitmap ((point(a, a)));

DROP TABLE heir, t, own, parts, names;
