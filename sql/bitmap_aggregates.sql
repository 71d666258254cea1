-- Aggregates in each kind of plan, and at sizes that fill their buffers.
\pset format unaligned
SELECT setseed(0.75);

CREATE FUNCTION plan_has(query text, pattern text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN plan ~ pattern;
END $$;

-- A window must not change a result that it has returned.
SELECT bit_and(b) OVER w, bit_or(b) OVER w, bit_xor(b) OVER w, bitmap_agg(n) OVER w
FROM (VALUES (1, '{1,2}'::bitmap), (2, '{2}'), (3, NULL), (4, '{5}')) v(n, b) WINDOW w AS (ORDER BY n);
SELECT bit_and(b) OVER w, bit_or(b) OVER w, bit_xor(b) OVER w, bitmap_agg(n) OVER w
FROM (VALUES (1, '{1,2}'::bitmap), (2, '{2}'), (3, NULL), (4, NULL), (5, '{5}')) v(n, b)
WINDOW w AS (ORDER BY n ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING);
SELECT g % 2 AS parity, g / 3 AS third, bitmap_agg(g::smallint) FROM generate_series(1, 4) g
GROUP BY GROUPING SETS (1, 2, ()) ORDER BY 1, 2;

-- A sliding bit_or counts rows while its sets are dense, and stops and starts as they change.
CREATE TABLE days AS
SELECT d, CASE WHEN d % 11 > 0 THEN ARRAY(
    SELECT CASE WHEN d IN (30, 31) THEN (random() * 1e10)::bigint
                WHEN d % 7 = 0 THEN 65000 + d * 100 + g
                ELSE (random() * 150000)::bigint + d / 20 * 65536 END
    FROM generate_series(1, CASE WHEN d BETWEEN 45 AND 52 THEN 3 WHEN d % 5 = 0 THEN 14000 ELSE 2500 END) g)
    END AS ids
FROM generate_series(1, 70) d;
SELECT count(*) AS frames, bool_and(b = (SELECT bitmap_agg(id) FROM days, unnest(ids) id WHERE d BETWEEN w.d - 5 AND w.d))
FROM (SELECT d, bit_or(ids::bitmap) OVER (ORDER BY d ROWS 5 PRECEDING) AS b FROM days) w;
SELECT count(*) AS frames, bool_and(b = (SELECT bit_or(ids::bitmap) FROM days WHERE d >= w.d AND d / 25 = w.d / 25))
FROM (SELECT d, bit_or(ids::bitmap) OVER (PARTITION BY d / 25 ORDER BY d ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS b
      FROM days) w;

-- A row whose value has changed since it was counted makes the frame start again.
BEGIN;
SET LOCAL test.lo = 100000;
DECLARE frames CURSOR FOR
SELECT bitmap_min(bit_or(bitmap_clip(ids::bitmap, current_setting('test.lo')::bigint, NULL))
                  OVER (ORDER BY d ROWS 4 PRECEDING)) < 100000 AS sees_low_ids FROM days;
MOVE 8 IN frames;
SET LOCAL test.lo = 0;
FETCH 2 FROM frames;
COMMIT;

-- Ids that take each route: dense, sparse, clustered, ascending, descending, repeated, any bigint.
CREATE TABLE ids AS
SELECT g, (random() * 2e6)::bigint AS dense, ((random() - 0.5) * 1e12)::bigint AS sparse,
       ((random() * 3)::bigint << 50) + (random() * 1e7)::bigint AS clustered, g::bigint * 3 AS ascending,
       -g::bigint AS descending, (random() * 50)::bigint * 1000003 AS repeated,
       hashint8extended(g, 0) AS anything
FROM generate_series(1, 300000) g;
CREATE TABLE singles AS SELECT CASE WHEN g % 6 > 0 THEN ARRAY[g, -1]::bitmap END AS b FROM generate_series(1, 6000) g;
ANALYZE ids, singles;
SET work_mem = '64MB';
CREATE TABLE expected AS
SELECT name, array_agg(DISTINCT id) AS a
FROM ids, LATERAL (VALUES (1, dense), (2, sparse), (3, clustered), (4, ascending), (5, descending),
                          (6, repeated), (7, anything)) v(name, id)
GROUP BY name;
CREATE VIEW ours AS
SELECT ARRAY[bitmap_agg(dense), bitmap_agg(sparse), bitmap_agg(clustered), bitmap_agg(ascending),
             bitmap_agg(descending), bitmap_agg(repeated), bitmap_agg(anything)] AS sets FROM ids;
CREATE VIEW agree AS SELECT count(*) FROM expected WHERE (SELECT sets FROM ours)[name]::bigint[] = a;

SET max_parallel_workers_per_gather = 0;
TABLE agree;
SELECT count(*) AS from_arrays FROM expected WHERE (a || a)::bitmap::bigint[] = a AND a::text::bitmap = a::bitmap;

SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT plan_has('TABLE agree', '"Partial"'), plan_has('SELECT bit_or(b) FROM singles', '"Partial"');
TABLE agree;
SELECT popcount(bit_or(b)), bit_and(b), popcount(bit_xor(b)) FROM singles;
SELECT bit_or(b), bit_and(b), bit_xor(b) FROM singles WHERE b IS NULL;
SET max_parallel_workers_per_gather = 0;

-- Many groups spill.
SET work_mem = '256kB';
SET enable_sort = off;
\set groups 'SELECT g % 60000 AS k, bitmap_agg(g) AS b FROM ids GROUP BY 1'
SELECT plan_has(:'groups', '"Disk Usage": [1-9]');
SELECT count(*) FROM (:groups) t
WHERE b::int[] = ARRAY(SELECT generate_series(CASE k WHEN 0 THEN 60000 ELSE k END, 300000, 60000));
RESET enable_sort;

-- Memory does not follow the input: 400 MB of stored sets, and 160 MB of bitsets that fill into runs.
CREATE FUNCTION megabytes_used() RETURNS numeric LANGUAGE sql
RETURN (SELECT sum(total_bytes) / 1e6 FROM pg_backend_memory_contexts);
CREATE TABLE large AS SELECT sets[4] | sets[1] AS b FROM ours, generate_series(1, 2);
SET pgbloom.cache_size = 0;
SELECT bit_or(b) = (SELECT b FROM large LIMIT 1) AS right_answer,
       max(CASE WHEN g = 800 THEN megabytes_used() END) < 30 AS flat_memory
FROM generate_series(1, 800) g, large;
CREATE TABLE halves AS SELECT ARRAY(SELECT generate_series(p, 65535, 2))::bitmap AS half, p FROM generate_series(0, 1) p;
SELECT bit_or(bitmap_shift(half, g * 65536::bigint)) = bitmap_range(0, 20000 * 65536::bigint) AS right_answer,
       max(CASE WHEN g % 1000 = 0 THEN megabytes_used() END) < 80 AS flat_memory
FROM generate_series(0, 19999) g, LATERAL (SELECT half FROM halves WHERE g >= 0 OFFSET 0) h;

DROP VIEW agree, ours;
DROP TABLE days, ids, singles, expected, large, halves;
DROP FUNCTION plan_has, megabytes_used;
