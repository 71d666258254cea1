-- The index through a table's life: builds, changes of every kind, VACUUM, and reused space.
\i sql/index_compare.psql
SELECT setseed(0.5);

-- A build that spills gives the same index as one that does not, and so do inserts in any order.
CREATE TEMP TABLE t (id int, shuffled int8, a int, b text, note int) WITH (fillfactor = 70);
INSERT INTO t SELECT g, hashint4(g), g % 3, 'v' || (random() ^ 4 * 500)::int
FROM generate_series(1, 60000) g;
CREATE INDEX in_memory ON t USING bitmap (id, shuffled, a, b);
SET maintenance_work_mem = '1MB';
CREATE INDEX t_index ON t USING bitmap (id, shuffled, a, b) WITH (pending_list_limit = 64);
SELECT part, distinct_values, entries FROM bitmap_index_check('t_index');
SELECT count(DISTINCT b) AS b FROM t;
SELECT pg_relation_size('t_index') < 1.2 * pg_relation_size('in_memory') AS as_compact;
DROP INDEX in_memory;

CREATE FUNCTION pg_temp.sound() RETURNS boolean LANGUAGE sql AS $$
    SELECT count(*) > 0 FROM bitmap_index_check('t_index');
    SELECT bool_and(pg_temp.compare('t', condition, 'b') = 'bitmap count group')
    FROM unnest(ARRAY['a = 1 AND b <> ''v0''', 'shuffled > 0 AND id < 50000']) condition
$$;

-- HOT chains: the index points at their roots, also when it is built over them.
UPDATE t SET note = 1 WHERE id % 9 = 0;
UPDATE t SET note = 2 WHERE id % 18 = 0;
SELECT pg_temp.holds_exactly('t_index', 60000) AS all_updates_were_hot, pg_temp.sound();
REINDEX INDEX t_index;
SELECT pg_temp.sound();

-- A transaction sees its own writes, except through a cursor from before them.
VACUUM t;
BEGIN;
DECLARE earlier CURSOR FOR SELECT count(*) FROM t WHERE a = 1;
DELETE FROM t WHERE id <= 3000;
INSERT INTO t SELECT g, g, 1, 'new' FROM generate_series(60001, 65000) g;
SAVEPOINT s;
UPDATE t SET a = 1 WHERE id % 10 = 0;
SELECT pg_temp.sound();
ROLLBACK TO s;
SELECT count(*) FROM t WHERE a = 1;
FETCH earlier;
ROLLBACK;

-- Aborted rows are not counted, whether VACUUM leaves their entries or removes them.
VACUUM (INDEX_CLEANUP off) t;
SELECT count(*), pg_temp.sound() FROM t WHERE a = 1;
VACUUM (INDEX_CLEANUP on) t;
SELECT pg_temp.holds_exactly('t_index', 60000), pg_temp.sound();

-- Row ids are reused for other values.
DELETE FROM t WHERE a = 1;
VACUUM t;
INSERT INTO t SELECT g, -g, 2, 'reused' FROM generate_series(70001, 90000) g;
SELECT count(*), pg_temp.sound() FROM t WHERE a = 1;

-- VACUUM truncates the table, which then grows again.
SELECT pg_relation_size('t') AS size_before \gset
DELETE FROM t WHERE ctid > '(50,0)';
VACUUM t;
SELECT pg_relation_size('t') < :size_before / 4 AS truncated;
SELECT pg_temp.holds_exactly('t_index', count(*)), pg_temp.sound() FROM t;
INSERT INTO t SELECT g, g, 1, NULL FROM generate_series(1, 9000) g;
SELECT pg_temp.sound();

VACUUM FULL t;
SELECT pg_temp.holds_exactly('t_index', count(*)), pg_temp.sound() FROM t;
TRUNCATE t;
SELECT pg_temp.holds_exactly('t_index', 0), pg_temp.sound();

-- A queue reuses the pages of values that are gone.
CREATE TEMP TABLE sizes (round int, bytes bigint);
SELECT format('INSERT INTO t SELECT g, g, 0, g FROM generate_series(%s, %s) g',
              round * 10000, round * 10000 + 9999),
       format('DELETE FROM t WHERE id < %s', round * 10000 + 9000), 'VACUUM t',
       format('INSERT INTO sizes VALUES (%s, pg_relation_size(''t_index''))', round)
FROM generate_series(1, 8) round
\set ECHO none
\gexec
\set ECHO all
SELECT max(bytes) < 1.2 * min(bytes) AS steady FROM sizes WHERE round >= 3;
SELECT pg_temp.holds_exactly('t_index', 1000);

-- Offset 291 needs rows with no data, whose index is on an expression.
CREATE TEMP TABLE narrow ();
CREATE INDEX narrow_inserted ON narrow USING bitmap ((1));
INSERT INTO narrow SELECT FROM generate_series(1, 1000);
CREATE INDEX narrow_built ON narrow USING bitmap ((1));
SELECT max((ctid::text::point)[1]) AS last_offset, pg_temp.compare('narrow', 'true') FROM narrow;
DELETE FROM narrow WHERE (ctid::text::point)[1] NOT IN (1, 64, 65, 256, 257, 291);
VACUUM narrow;
SELECT pg_temp.holds_exactly('narrow_inserted', count(*)),
       pg_temp.holds_exactly('narrow_built', count(*)), count(*) FROM narrow;

-- Many blocks, with long gaps between a value's rows; then bitsets that have to widen, and more
-- blocks with dead rows than VACUUM has memory for at once.
CREATE TEMP TABLE sparse (id int, rare int, common int, pad text) WITH (fillfactor = 10);
INSERT INTO sparse SELECT g, CASE WHEN g % 2500 = 0 THEN 0 WHEN g % 300 = 0 THEN 1 END, g % 2,
                          repeat('x', 800)
FROM generate_series(1, 13000) g;
CREATE INDEX sparse_index ON sparse USING bitmap (id, rare, common);
ALTER TABLE sparse SET (fillfactor = 100);
UPDATE sparse SET pad = NULL, common = 1 - common WHERE id % 600 <> 0;
VACUUM sparse;
SELECT pg_temp.holds_exactly('sparse_index', 13000);
INSERT INTO sparse SELECT g, nullif(g % 1000, 1) / 999, g % 2 FROM generate_series(1, 40000) g;
VACUUM sparse;
SELECT pg_temp.holds_exactly('sparse_index', 53000);
SET work_mem = '64kB';
SELECT pg_temp.compare('sparse', condition, 'id') FROM unnest(ARRAY[
    'rare = 1', 'rare IS NULL AND common = 1', 'id > 5 AND common = 0', 'id = 12600 AND rare = 1'
]) condition;

-- 32 columns.
SELECT format('CREATE TEMP TABLE wide AS SELECT %s FROM generate_series(1, 2000) g',
              string_agg(format('nullif(g %% %s, 1) AS c%s', n + 1, n), ', ')),
       format('CREATE INDEX wide_index ON wide USING bitmap (%s)', string_agg('c' || n, ', '))
FROM generate_series(1, 32) n
\set ECHO none
\gexec
\set ECHO all
INSERT INTO wide SELECT * FROM wide;
SELECT pg_temp.compare('wide', 'c32 > 20 AND c1 = 0 AND c17 IS NOT NULL', 'c32');
VACUUM wide;
SELECT pg_temp.holds_exactly('wide_index', 4000);

DROP TABLE t, sizes, narrow, sparse, wide;

-- When values only rise and old rows leave, the pages above the leaves are reused too.
CREATE TEMP TABLE queue (n int, v text);
CREATE INDEX queue_index ON queue USING bitmap (v) WITH (pending_list_limit = 8);
CREATE TEMP TABLE sizes (round int, bytes bigint);
\set ECHO none
SELECT format($$INSERT INTO queue SELECT g, lpad(g::text, 6, '0') || repeat('x', 900)
                FROM generate_series(%s, %s) g$$, round * 600, round * 600 + 599),
       format('DELETE FROM queue WHERE n < %s', round * 600 + 500),
       'VACUUM queue',
       format($$INSERT INTO sizes VALUES (%s, pg_relation_size('queue_index'))$$, round)
FROM generate_series(1, 16) round \gexec
\set ECHO all
SELECT max(bytes) < 1.1 * max(bytes) FILTER (WHERE round <= 8) AS steady FROM sizes;
SELECT pg_temp.holds_exactly('queue_index', 100), pg_temp.compare('queue', $$v > '010150'$$, 'v');

-- A range over many values reads them once, though the table is larger than the usual window.
CREATE TEMP TABLE spread WITH (fillfactor = 10) AS
SELECT g % 2 AS a, lpad(g::text, 450, '0') AS v FROM generate_series(1, 4500) g;
CREATE INDEX spread_index ON spread USING bitmap (a, v);
RESET work_mem;
SET enable_seqscan = off;
SELECT (scan ->> 'Local Hit Blocks')::int + (scan ->> 'Local Read Blocks')::int <
       3 * pg_relation_size('spread_index') / 8192 AS once
FROM pg_temp.analyzed($$SELECT ctid FROM spread WHERE a = 1 AND v > ''$$) plan,
     jsonb_path_query(plan, '$[0].Plan.Plans[0]') scan;
RESET enable_seqscan;
SELECT pg_temp.compare('spread', $$a = 1 AND v > ''$$);

-- A commit rebuilds this index with no snapshot, and so must not evaluate its predicate.
CREATE FUNCTION pg_temp.cutoff() RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN (SELECT 1); END';
CREATE TEMP TABLE emptied (a int) ON COMMIT DELETE ROWS;
CREATE INDEX emptied_index ON emptied USING bitmap (a) WHERE a > pg_temp.cutoff();
INSERT INTO emptied VALUES (2);
DELETE FROM spread;
SELECT pg_temp.holds_exactly('emptied_index', 0);
