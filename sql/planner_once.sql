-- A set that does not depend on the row is worked out once, on demand, under any plan.
SET max_parallel_workers_per_gather = 0;
SET jit = off;
CREATE TABLE t AS SELECT g AS id, g % 10 AS a, g AS copy FROM generate_series(1, 2000) g;
CREATE INDEX ON t (id);
CREATE TABLE parted (LIKE t) PARTITION BY HASH (a);
SELECT format('CREATE TABLE parted_%s PARTITION OF parted FOR VALUES WITH (MODULUS 4, REMAINDER %1$s)', i)
FROM generate_series(0, 3) i \gexec
INSERT INTO parted SELECT * FROM t WHERE id <= 1000;
CREATE TABLE big AS SELECT g AS id, g % 10 AS a FROM generate_series(1, 50000) g;
CREATE TABLE nothing (id int PRIMARY KEY);
ANALYZE t, parted, big;

CREATE SEQUENCE calls MINVALUE 0;
CREATE FUNCTION below(n int) RETURNS bitmap STABLE LANGUAGE plpgsql AS
    $$ BEGIN PERFORM nextval('calls'); RETURN bitmap_range(1, n); END $$;
CREATE FUNCTION anew(n int) RETURNS bitmap VOLATILE LANGUAGE plpgsql AS $$ BEGIN RETURN below(n); END $$;
CREATE FUNCTION keys(n int) RETURNS bloomfilter STABLE LANGUAGE plpgsql AS
    $$ BEGIN RETURN bloom_add_all(NULL, below(n)::int[]); END $$;
CREATE FUNCTION run(query text, OUT answer bigint, OUT calls bigint) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM setval('calls', 0);
    EXECUTE query INTO answer;
    calls := currval('calls');
END $$;

SELECT answer, calls, query FROM unnest(ARRAY[
    'SELECT count(*) FROM t WHERE id <@ below(11)',
    'SELECT count(*) FROM t WHERE copy <@ below(11) AND id <@ below(11)',
    'SELECT count(*) FROM t WHERE id + 0 <@ below(11) OR a = 11',
    'SELECT count(*) FROM t WHERE id + 0 <@ keys(11)',
    'SELECT count(*) FILTER (WHERE id <@ below(11)) FROM t',
    'SELECT sum(popcount(ARRAY[id]::bitmap & below(11))) FROM t',
    'SELECT count(*) FROM (SELECT id <@ below(11) FROM t GROUP BY 1 ORDER BY 1) q',
    'SELECT count(*) FROM (SELECT FROM t GROUP BY id HAVING max(copy) <@ below(11)) q',
    'SELECT count(*) FROM t x LEFT JOIN t y ON x.id = y.id AND x.a + y.a <@ below(11) WHERE y.id > 1990',
    'SELECT count(*) FROM parted WHERE id <@ (below(11) | below(21))',
    'SELECT count(*) FROM generate_series(1, 100) g WHERE g <@ below(11)',
    'SELECT count(*) FROM (SELECT id FROM t OFFSET 0) q WHERE id <@ below(11)',
    'SELECT count(*) FROM t WHERE id + 0 <@ below((SELECT 11))',
    'SELECT count(*) FROM (TABLE t UNION ALL TABLE t) q WHERE id + 0 <@ below(11)',
    'SELECT max(id) - min(id) FROM t WHERE id + 0 <@ below(1991)',
    -- Again for each value of a parameter, and for each row if it is volatile.
    'SELECT sum((SELECT count(*) FROM parted WHERE id + 0 <@ below(n))) FROM generate_series(2, 4) n',
    'SELECT sum((SELECT min(id) FROM t WHERE NOT id <@ below(n))) FROM generate_series(2, 4) n',
    'SELECT count(*) FROM t WHERE id <@ anew(11)',
    'SELECT count(*) FROM t WHERE CASE a WHEN 1 THEN id <@ below(id + 1) END',
    -- Not at all.
    'SELECT count(*) FROM nothing WHERE id <@ below(11)',
    'SELECT count(*) FROM big WHERE a = 11 AND id <@ below(11)',
    'SELECT count(*) FROM t WHERE id > 0 OR id <@ below(11)',
    -- Once more for the estimate, where many rows are to be tested.
    'SELECT count(*) FROM big WHERE id <@ below(11)'
]) query, run(query);

EXPLAIN (COSTS OFF) SELECT FROM t WHERE id + 0 <@ below(11) \g | grep -o 'Set.*'

-- The rows of a subquery reach its test, and an assignment, through parameters: 3, 2 and 1000.
CREATE TABLE sets AS SELECT ARRAY[g]::bitmap AS b FROM generate_series(1, 3) g;
SELECT count(*) FROM parted WHERE (id <@ ANY (SELECT b FROM sets)) IS TRUE;
SELECT count(*) FROM parted WHERE ARRAY[id]::bitmap NOT IN (SELECT b FROM sets) AND id <= 5;
ALTER TABLE parted ADD listed text, ADD bytes bytea;
UPDATE parted SET (listed, bytes) = (SELECT ARRAY[id]::bitmap, ARRAY[id]::bitmap::bytea);
SELECT count(DISTINCT listed) FROM parted;

-- Sort keys that were made before the set was hoisted still find their expressions.
SET enable_sort = off;
SELECT popcount(b & below(3)), count(*) FROM (TABLE sets OFFSET 0) q, generate_series(0, 1) g
WHERE popcount(b & below(3)) = g GROUP BY 1 ORDER BY 1;
RESET enable_sort;
SET enable_hashagg = off;
SELECT g <@ below(3) AS member FROM generate_series(1, 4) g UNION SELECT true;
RESET enable_hashagg;

-- A grouping set makes a set NULL as it does any other key that does not depend on the row.
SELECT (a <@ below(3) IS NULL) = (a || version() IS NULL) AS same
FROM t WHERE a = 1 GROUP BY GROUPING SETS ((a, below(3), version()), (a));

-- A set that no row needs raises no error, neither in the planner nor before workers start.
CREATE FUNCTION failing() RETURNS bitmap STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$ BEGIN RAISE 'needed'; END $$;
CREATE FUNCTION evens(n int) RETURNS bitmap STABLE PARALLEL SAFE
    RETURN (SELECT bitmap_agg(g) FROM generate_series(2, n, 2) g);
\set VERBOSITY terse
SELECT count(*) FROM big WHERE a + 0 > 10 AND id <@ failing();
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
EXPLAIN (ANALYZE) SELECT count(*) FROM big WHERE a + 0 > 10 AND id <@ failing() \g | grep -c 'Gather'
SELECT count(*) FROM big WHERE a + 0 > 10 AND id <@ failing();
SELECT count(*) FROM big WHERE a + 0 > 5 AND id <@ failing();
SET parallel_leader_participation = off;
SET plan_cache_mode = force_generic_plan;
PREPARE counted (int) AS SELECT count(*) FROM big WHERE id <@ evens($1 + (SELECT max(a) FROM t)) OR a > 10;
EXECUTE counted (991);
EXECUTE counted (91);
RESET parallel_leader_participation;
RESET plan_cache_mode;
SET max_parallel_workers_per_gather = 0;

-- A cursor, a PL/pgSQL expression, and a policy.
BEGIN;
DECLARE c SCROLL CURSOR FOR SELECT id FROM t WHERE copy <@ below(4);
FETCH ALL c;
FETCH BACKWARD 2 c;
COMMIT;
DO $$ BEGIN FOR n IN 1..4 LOOP ASSERT (2 <@ below(n)) = (n > 2); END LOOP; END $$;
CREATE ROLE regress_once;
GRANT ALL ON t, calls TO regress_once;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON t USING (copy + 0 <@ below(6));
SET ROLE regress_once;
SELECT * FROM run('SELECT count(*) FROM t');
RESET ROLE;

-- The table that a function took its set from is truncated during the scan.
CREATE TABLE stored AS SELECT bitmap_agg(g * 7) AS b FROM generate_series(1, 300000) g;
CREATE TABLE spare AS TABLE stored;
CREATE FUNCTION from_stored(int) RETURNS bitmap STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT b FROM stored); END $$;
CREATE FUNCTION truncating(id int) RETURNS int LANGUAGE plpgsql AS
    $$ BEGIN IF id = 70000 THEN TRUNCATE stored; END IF; RETURN id; END $$;
CREATE TABLE spread AS SELECT g * 70000 AS id, g * 70000 AS copy FROM generate_series(1, 3000) g;
CREATE INDEX ON spread (id);
ANALYZE spread;
SET pgbloom.cache_size = 0;
SELECT 'TRUNCATE stored; INSERT INTO stored TABLE spare',
       format('SELECT count(truncating(id)) FROM (VALUES (1) OFFSET 0) v (n), spread WHERE %s', test)
FROM unnest(ARRAY['id <@ from_stored(1)', 'copy <@ from_stored(1)', 'id + 0 <@ from_stored(1)',
                  'id <@ (SELECT from_stored(1))', 'copy <@ (SELECT from_stored(1))',
                  'id <@ from_stored(n)']) test \gexec

DROP OWNED BY regress_once;
DROP ROLE regress_once;
SET client_min_messages = warning;
DROP TABLE t, sets, parted, big, nothing, stored, spare, spread;
DROP FUNCTION keys, below, anew, run, failing, evens, from_stored, truncating;
DROP SEQUENCE calls;
