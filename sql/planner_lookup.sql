-- Look-ups through a B-tree. Each answer is compared with that of a sequential scan.
SELECT setseed(0.5);
SET max_parallel_workers_per_gather = 0;
SET jit = off;

-- Says whether a query's rows, in order if it has an ORDER BY, are those of a sequential scan, and
-- names the indexes of its look-ups.
CREATE FUNCTION check_query(query text, OUT same boolean, OUT indexes text, OUT rows bigint,
                            OUT table_scan boolean) LANGUAGE plpgsql AS $$
DECLARE
    listing text := format('SELECT array_agg(q::text %s) FROM (%s) q',
                           CASE WHEN query !~ 'ORDER BY' THEN 'ORDER BY q::text' END, query);
    plan jsonb;
    ours text[];
    theirs text[];
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || listing INTO plan;
    SELECT string_agg(DISTINCT n ->> 'Index Name', ' '), bool_or(n ? 'Table Scans')
    INTO indexes, table_scan
    FROM jsonb_path_query(plan, 'strict $.** ? (@."Custom Plan Provider" == "Bitmap Lookup")') n;
    EXECUTE listing INTO ours;
    SET LOCAL enable_indexscan = off;
    SET LOCAL enable_bitmapscan = off;
    EXECUTE listing INTO theirs;
    RESET enable_indexscan;
    RESET enable_bitmapscan;
    same := ours IS NOT DISTINCT FROM theirs;
    rows := coalesce(cardinality(ours), 0);
END $$;

CREATE TABLE t WITH (autovacuum_enabled = off) AS
SELECT g AS id, (g % 2000 - 1000)::smallint AS small,
       CASE WHEN g % 50 <> 0 THEN (g * 7919 % 20011 - 10000) * 1000003::bigint END AS big,
       'tenant' || g % 3 AS tenant, g * 31 % 5000 AS member, g % 97 AS day, -g AS minus, 'x' || g AS note
FROM generate_series(1, 20000) g ORDER BY random();
INSERT INTO t (id, small, big) VALUES (2147483647, 32767, 9223372036854775807),
                                      (-2147483648, -32768, -9223372036854775808);
CREATE UNIQUE INDEX t_id ON t (id);
CREATE INDEX t_small ON t (small, day);
CREATE INDEX t_big ON t (big DESC NULLS LAST) INCLUDE (day);
CREATE INDEX t_member ON t (tenant, member DESC);
CREATE INDEX t_minus ON t (minus) WHERE day < 50;
CREATE INDEX t_twice ON t ((minus * 2));
VACUUM ANALYZE t;
-- Dead versions, HOT chains, and pages that are no longer all visible.
UPDATE t SET note = note || 'y' WHERE id % 400 = 0;
DELETE FROM t WHERE id % 1001 = 0;

CREATE TABLE sets (name text PRIMARY KEY, b bitmap);
INSERT INTO sets VALUES
    ('null', NULL), ('empty', '{}'), ('few', '{-1000,-2,0,1,2,999,19999,20000,20001}'),
    ('ends', '{-9223372036854775808,-4294967295,-2147483649,-2147483648,-65535,-32769,-32768,32767,32768,65537,2147483647,2147483648,4294967297,9223372036854775807}'),
    ('runs', bitmap_range(-300, 300) | bitmap_range(4000, 4400) | bitmap_range(19990, 900000)),
    ('all', bitmap_range(-50000000, 50000000));
INSERT INTO sets SELECT 'one in ' || n, bitmap_agg(g) FROM unnest('{2,30,200}'::int[]) n,
    generate_series(-40000, 40000) g WHERE random() * n < 1 GROUP BY n;
INSERT INTO sets SELECT 'big', bitmap_agg(big + (id % 2)) FROM t WHERE id < 5000;
ANALYZE sets;

-- Every kind of index with every set, which is unknown until run time.
SELECT bool_and(same) AS same, string_agg(DISTINCT indexes, ' ') AS indexes, sum(rows) > 0 AS rows, query
FROM (VALUES
    ('SELECT id, note FROM t WHERE id <@ %s'),
    ('SELECT id FROM t WHERE %s @> id'),
    ('SELECT id FROM t WHERE bitmap_contains(%s, id) AND id > 300 AND 19995 >= id'),
    ('SELECT id, note FROM t WHERE id <@ %s ORDER BY id'),
    ('SELECT id FROM t WHERE id <@ %s ORDER BY id DESC'),
    ('SELECT id FROM t WHERE id <@ %s AND id < 4100 ORDER BY id DESC LIMIT 200'),
    ('SELECT id FROM t WHERE small <@ %s AND note <> ''x1'''),
    ('SELECT id FROM t WHERE small <@ %s AND day < 40'),
    ('SELECT small, day FROM t WHERE small <@ %s ORDER BY small DESC, day DESC LIMIT 999'),
    ('SELECT id FROM t WHERE big <@ %s'),
    ('SELECT big, day FROM t WHERE big <@ %s ORDER BY big DESC NULLS LAST'),
    ('SELECT big FROM t WHERE big <@ %s ORDER BY big NULLS FIRST'),
    ('SELECT id FROM t WHERE tenant = ''tenant1'' AND member <@ %s'),
    ('SELECT member FROM t WHERE tenant = ''tenant1'' AND member <@ %s ORDER BY member LIMIT 99'),
    ('SELECT id FROM t WHERE minus <@ %s AND day < 45'),
    ('SELECT id FROM t WHERE (minus * 2) <@ %s'),
    ('SELECT ctid, tableoid, t.note FROM t WHERE id <@ %s AND id <@ (SELECT bitmap_range(0, 5000))')
) queries (query), sets, check_query(format(query, format('(SELECT b FROM sets WHERE name = %L)', name)))
GROUP BY query ORDER BY query;

-- The counts follow from the table's definition.
SELECT name, c.* FROM sets,
    check_query(format('SELECT note FROM t WHERE id <@ (SELECT b FROM sets WHERE name = %L)', name)) c
WHERE name IN ('null', 'empty', 'few', 'ends', 'runs', 'all') ORDER BY name;

SELECT * FROM check_query('SELECT id FROM t WHERE id <@ (SELECT b FROM sets WHERE name = ''all'')');

-- A repeated id must not be split between the index and the table, whatever the size of a batch.
SET work_mem = '64kB';
SELECT * FROM check_query('SELECT id FROM t WHERE small <@ (SELECT bitmap_range(-1000, 1000))');
SET enable_seqscan = off;
SELECT * FROM check_query('SELECT id FROM t WHERE small <@ (SELECT bitmap_range(-1000, 1000))');
RESET enable_seqscan;
RESET work_mem;

-- Constants, joins and rescans.
SELECT same, indexes, query FROM (VALUES
    ('SELECT note FROM t WHERE id <@ ''{1,5,9}''::bitmap'),
    ('SELECT name, id, note FROM sets JOIN t ON id <@ b'),
    ('SELECT name, id FROM sets LEFT JOIN t ON b @> small AND day > length(name) * 18'),
    ('SELECT name FROM sets WHERE NOT EXISTS (SELECT FROM t WHERE big <@ b)'),
    ('SELECT name, (SELECT sum(day) FROM t WHERE id <@ b) FROM sets'),
    ('SELECT name, id FROM sets, LATERAL (SELECT id FROM t WHERE id <@ b ORDER BY id DESC LIMIT 3) l'),
    ('SELECT x.name, y.name, id FROM sets x, sets y, t WHERE id <@ (x.b & y.b) AND x.name = ''runs'''),
    ('SELECT name, id FROM sets JOIN t ON member <@ b AND tenant = ''tenant'' || length(name) % 4'),
    ('SELECT id FROM t WHERE tenant = (SELECT NULL) AND member <@ ''{31}''::bitmap')
) queries (query), check_query(query);

-- A boolean column or expression can come before the id.
CREATE TABLE flagged AS SELECT id, day, nullif(day % 3, 2) = 0 AS active FROM t;
CREATE INDEX flagged_active ON flagged (active, id);
CREATE INDEX flagged_early ON flagged ((day < 40), id);
ANALYZE flagged;
SELECT bool_and(same) AS same, string_agg(DISTINCT indexes, ' ') AS indexes, sum(rows) > 0 AS rows, test
FROM unnest(ARRAY['active', 'active = true', 'NOT active', 'active = false', '(day < 40)']) test,
     unnest(ARRAY['', 'ORDER BY id DESC']) ordering, sets,
     check_query(format('SELECT * FROM flagged WHERE %s AND id <@ (SELECT b FROM sets WHERE name = %L) %s',
                        test, name, ordering))
GROUP BY test ORDER BY test;
DROP TABLE flagged;

-- A stable function is run for the row estimate, for the cost, and then once by the scan.
CREATE SEQUENCE calls;
CREATE FUNCTION counted() RETURNS bitmap STABLE LANGUAGE plpgsql AS
    $$ BEGIN PERFORM nextval('calls'); RETURN '{1,2,3}'; END $$;
SELECT id FROM t WHERE id <@ counted() ORDER BY id;
SELECT currval('calls');
DROP FUNCTION counted;
DROP SEQUENCE calls;

-- A sample, and a set that changes from row to row, are left alone.
SELECT indexes FROM check_query('SELECT id FROM t TABLESAMPLE SYSTEM (100) WHERE id <@ ''{1}''::bitmap');
SELECT indexes FROM check_query('SELECT id FROM t WHERE id <@ ARRAY[day]::bitmap');
SELECT indexes FROM check_query('SELECT id FROM t WHERE id <@ ARRAY[(random() * 0)::int]::bitmap');

-- Each switch turns off one scan.
SET pgbloom.enable_lookup = off;
EXPLAIN (COSTS OFF) SELECT note FROM t WHERE id <@ '{1}'::bitmap;
SET pgbloom.enable_set_scan = off;
EXPLAIN (COSTS OFF) SELECT note FROM t WHERE id <@ '{1}'::bitmap;
RESET pgbloom.enable_lookup;
EXPLAIN (COSTS OFF) SELECT note FROM t WHERE id <@ '{1}'::bitmap;
RESET pgbloom.enable_set_scan;

-- Constant sets can be arms of an OR.
EXPLAIN (COSTS OFF) SELECT note FROM t WHERE id <@ '{1,4294967298}'::bitmap OR '{7}'::bitmap @> small;
SELECT same, rows FROM check_query(
    'SELECT note FROM t WHERE id <@ ''{1,4294967298}''::bitmap OR ''{7}''::bitmap @> small');

-- A generic plan, a PL/pgSQL variable, and cursors.
SET plan_cache_mode = force_generic_plan;
PREPARE page (bitmap, int) AS SELECT id FROM t WHERE id <@ $1 AND id > $2 ORDER BY id LIMIT 2;
EXPLAIN (COSTS OFF) EXECUTE page ('{}', 0);
EXECUTE page ('{3,5,7,9}', 3);
EXECUTE page (NULL, 3);
RESET plan_cache_mode;
DO $$
DECLARE
    wanted bitmap := '{}';
    total bigint := 0;
    found_id int;
BEGIN
    FOR i IN 1..600 LOOP wanted := wanted | i; END LOOP;
    FOR found_id IN SELECT id FROM t WHERE id <@ wanted LOOP
        wanted := wanted - (found_id + 1);
        total := total + found_id;
    END LOOP;
    ASSERT total = 600 * 601 / 2;
END $$;
BEGIN;
DECLARE scrolling SCROLL CURSOR FOR SELECT id FROM t WHERE id <@ '{3,5,7}'::bitmap ORDER BY id;
FETCH LAST scrolling;
FETCH PRIOR scrolling;
DECLARE editing NO SCROLL CURSOR FOR SELECT id FROM t WHERE id <@ '{3,5,7}'::bitmap;
FETCH editing;
DELETE FROM t WHERE CURRENT OF editing RETURNING id;
DECLARE locking CURSOR FOR SELECT id FROM t WHERE id <@ '{5,7}'::bitmap FOR UPDATE;
FETCH locking;
DELETE FROM t WHERE CURRENT OF locking RETURNING id;
ROLLBACK;

-- An open cursor keeps its index, and a cached plan locks it even where it reads nothing.
CREATE INDEX t_day ON t USING bitmap (day);
BEGIN;
DECLARE looking CURSOR FOR SELECT note FROM t WHERE id <@ '{7,42}'::bitmap;
DECLARE counting CURSOR FOR SELECT count(*) FROM t WHERE day = 5;
\set ON_ERROR_ROLLBACK on
DROP INDEX t_id;
REINDEX INDEX t_id;
DROP INDEX t_day;
FETCH looking;
FETCH counting;
\unset ON_ERROR_ROLLBACK
COMMIT;
PREPARE unread AS SELECT (SELECT note FROM t WHERE id <@ '{7}'::bitmap), (SELECT count(*) FROM t WHERE day = 5)
WHERE now() IS NULL;
EXECUTE unread;
BEGIN;
EXPLAIN (COSTS OFF, FORMAT JSON) EXECUTE unread \g /dev/null
SELECT relation::regclass FROM pg_locks WHERE pid = pg_backend_pid() AND relation::regclass::text ~ '^t_' ORDER BY 1;
COMMIT;
DROP INDEX t_day;

-- Changes. A row that is moved ahead in the index is not met again.
BEGIN;
SET LOCAL enable_seqscan = off;
EXPLAIN (COSTS OFF) UPDATE t SET small = small + 1 WHERE small <@ bitmap_range(0, 2);
WITH changed AS (UPDATE t SET small = small + 1 WHERE small <@ (SELECT bitmap_range(-1000, 1000)) RETURNING *)
SELECT count(*), bool_and(small = id % 2000 - 999) FROM changed;
UPDATE t SET (day, note) = (SELECT id, 'z') WHERE id <@ '{2,4}'::bitmap RETURNING id, day, note;
WITH gone AS (DELETE FROM t USING sets WHERE name = 'few' AND id <@ b RETURNING id)
SELECT bitmap_agg(id) FROM gone;
SELECT * FROM check_query('SELECT id FROM t WHERE id <@ ''{1,2,3,4}''::bitmap FOR UPDATE');
ROLLBACK;

-- Partitions, one with its columns in another order, and a domain.
CREATE DOMAIN user_id AS int CHECK (VALUE <> 0);
CREATE TABLE p (id user_id PRIMARY KEY, day int) PARTITION BY RANGE (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (MINVALUE) TO (10000);
CREATE TABLE p2 (day int, id user_id NOT NULL);
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (10000) TO (MAXVALUE);
INSERT INTO p SELECT id, day FROM t;
CREATE TABLE q (id user_id, b bitmap) PARTITION BY RANGE (id);
CREATE TABLE q1 PARTITION OF q FOR VALUES FROM (MINVALUE) TO (10000);
CREATE TABLE q2 PARTITION OF q FOR VALUES FROM (10000) TO (MAXVALUE);
INSERT INTO q VALUES (1, '{1,2}'), (3, '{4}'), (15000, '{15000}');
ANALYZE p, q;
SELECT same, indexes, query FROM (VALUES
    ('SELECT * FROM p WHERE id <@ (SELECT b FROM sets WHERE name = ''one in 30'')'),
    ('SELECT * FROM p WHERE id <@ (SELECT b FROM sets WHERE name = ''runs'') ORDER BY id DESC LIMIT 30'),
    ('SELECT name, day FROM sets JOIN p ON id <@ b')
) queries (query), check_query(query);
SET enable_partitionwise_join = on;
SELECT same, rows FROM check_query('SELECT p.* FROM q JOIN p ON p.id = q.id AND p.id <@ q.b');
RESET enable_partitionwise_join;

-- Row security: the policy still holds, and comes before a function that could leak.
CREATE ROLE regress_lookup_reader;
GRANT SELECT ON t, sets TO regress_lookup_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON t USING (id % 2 = 0);
CREATE FUNCTION leak(id int) RETURNS boolean LANGUAGE plpgsql COST 0.001 AS
    $$ BEGIN ASSERT id % 2 = 0; RETURN true; END $$;
SET ROLE regress_lookup_reader;
SELECT id FROM t WHERE leak(id) AND id <@ '{1,2,3,4}'::bitmap;
SELECT * FROM check_query('SELECT note FROM t WHERE leak(id) AND id <@ (SELECT bitmap_range(1, 20001))');
RESET ROLE;

DROP TABLE t, sets, p, q;
DROP DOMAIN user_id;
DROP FUNCTION check_query, leak;
DROP ROLE regress_lookup_reader;
