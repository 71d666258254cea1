-- A merge of many rows has at most the larger of fpp and the sum of their rates, in any order and plan.
CREATE FUNCTION keys(lo integer, n integer, capacity float8, fpp float8 = 0.01) RETURNS bloomfilter
RETURN (SELECT bloom_agg(i, capacity, fpp) FROM generate_series(lo, lo + n - 1) i);
CREATE FUNCTION hits(f bloomfilter, lo integer, n integer) RETURNS bigint
RETURN (SELECT count(*) FROM generate_series(lo, lo + n - 1) i WHERE i <@ f);

-- Each trial has rows of the given fills, in percent of their capacity. Those of capacity 600 lie in
-- the table itself, and the others mostly out of line. In odd trials, rows share half of their keys.
SELECT setseed(0.4);
CREATE TABLE parts (trial integer, place integer, lo integer, n integer, fpp float8, f bloomfilter)
PARTITION BY HASH (place);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 3, REMAINDER 0);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES WITH (MODULUS 3, REMAINDER 1);
CREATE TABLE parts_2 PARTITION OF parts FOR VALUES WITH (MODULUS 3, REMAINDER 2);
INSERT INTO parts
SELECT trial, place, lo, n, fpp, keys(lo, n, capacity, fpp)
FROM (SELECT trial, place, n, capacity, fpp,
             (sum(n) OVER (PARTITION BY trial ORDER BY place) - n) / (1 + trial % 2)
      FROM (SELECT (row_number() OVER ())::int AS trial, *
            FROM (VALUES (array_fill(10, '{12}') || '{100,100}'), (array_fill(50, '{20}')),
                         ('{50,50,100}'), (array_fill(5, '{60}')), ('{2,30,30,30,60,95,400,10,10}'),
                         (ARRAY(SELECT (1 + random() ^ 2 * 70)::int FROM generate_series(1, 25)))
                 ) mixes (fills),
                 (VALUES (600, 0.01), (4000, 0.01), (4000, 0.001), (600, 1e-5), (600, 0.1)
                 ) shapes (capacity, fpp)) trials,
           unnest(fills) WITH ORDINALITY filled (fill, place), div(capacity * fill, 100) sizes (n)
     ) specs (trial, place, count, capacity, fpp, start), int4(start) lo, int4(count) n;
CREATE TABLE bounds AS
SELECT trial, max(lo + n) AS keys, greatest(max(fpp), sum(bloom_fpp(f))) AS bound
FROM parts GROUP BY trial;
ANALYZE parts;

CREATE FUNCTION judge(query text, OUT trials bigint, OUT holds boolean, OUT bounded boolean,
                      OUT truthful boolean, OUT valid boolean) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'CREATE TABLE united (trial, u) AS ' || query;
    SELECT count(*), bool_and(hits(u, 0, keys) = keys), bool_and(bloom_fpp(u) <= bound * (1 + 1e-9)),
           abs(sum(hits(u, -2000, 2000)) / sum(2000 * bloom_fpp(u)) - 1) < 0.1,
           bool_and(u::bytea::bloomfilter::bytea = u::bytea)
    INTO trials, holds, bounded, truthful, valid FROM united JOIN bounds USING (trial);
    DROP TABLE united;
END $$;

SELECT call, j.*
FROM unnest(ARRAY['f ORDER BY n', 'f ORDER BY n DESC', 'f ORDER BY hashint4(place)', 'f | NULL',
                  'f::bytea::bloomfilter']) call,
     judge(format('SELECT trial, bit_or(%s) FROM parts GROUP BY trial', call)) j;

-- Groups that share a temporary file.
SET work_mem = '64kB';
SET hash_mem_multiplier = 1000;
SET enable_sort = off;
SELECT * FROM judge('SELECT trial, bit_or(f | NULL) FROM parts GROUP BY trial');

-- The file is gone after an error too.
SELECT bit_or(CASE WHEN trial < 30 THEN f | NULL ELSE bloom_add(NULL, 'text') END) IS NULL
FROM (SELECT * FROM parts WHERE trial IN (2, 7, 8, 30) ORDER BY trial) rows \set VERBOSITY terse \g
\set VERBOSITY default
DO $$
BEGIN
    PERFORM bit_or(CASE WHEN trial < 30 THEN f | NULL ELSE bloom_add(NULL, 'text') END) OVER ()
    FROM (SELECT * FROM parts WHERE trial IN (2, 7, 8, 30) ORDER BY trial) rows;
EXCEPTION WHEN datatype_mismatch THEN
    RAISE NOTICE 'caught';
END $$;
SELECT count(*) AS files FROM pg_ls_tmpdir() WHERE name LIKE '%tmp' || pg_backend_pid() || '.%';

-- It lies in temp_tablespaces, and lasts as long as its cursor.
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE bloom_spill LOCATION '';
BEGIN;
SET LOCAL temp_tablespaces = bloom_spill;
DECLARE running CURSOR FOR
SELECT bit_or(f | NULL) OVER (ROWS UNBOUNDED PRECEDING) IS NULL AS null
FROM keys(1, 30000, 30000) f, generate_series(1, 9);
SAVEPOINT fetching;
MOVE 4 FROM running;
ROLLBACK TO fetching;
FETCH 1 FROM running;
SELECT count(*) > 0 AS spilled FROM pg_tablespace t, pg_ls_tmpdir(t.oid) WHERE spcname = 'bloom_spill';
COMMIT;
DROP TABLESPACE bloom_spill;
RESET ALL;

-- Partial aggregates.
SET enable_partitionwise_aggregate = on;
EXPLAIN (COSTS OFF) SELECT bit_or(f) FROM parts;
SELECT * FROM judge('SELECT trial, (SELECT bit_or(f) FROM parts WHERE trial = b.trial) FROM bounds b');
RESET ALL;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET enable_sort = off;
EXPLAIN (COSTS OFF) SELECT trial, bit_or(f) FROM parts GROUP BY trial;
SELECT * FROM judge('SELECT trial, bit_or(f) FROM parts GROUP BY trial');
RESET ALL;

-- Every frame of a window.
SELECT bool_and(bloom_fpp(u) <= greatest(fpp, rates) * (1 + 1e-9)) AS bounded,
       bool_and(u @> lo AND u @> first) AS holds
FROM (SELECT lo, fpp, bit_or(f) OVER w AS u, sum(bloom_fpp(f)) OVER w AS rates,
             first_value(lo) OVER w AS first
      FROM parts WINDOW w AS (PARTITION BY trial ORDER BY place)) frames;

-- bloom_agg past its capacity, as a merge of twenty partitions' half-full filters.
CREATE TABLE ids (i integer) PARTITION BY RANGE (i);
SELECT format('CREATE TABLE ids_%s PARTITION OF ids FOR VALUES FROM (%s) TO (%s)', p, p * 1000,
              p * 1000 + 1000)
FROM generate_series(0, 19) p \set ECHO none \gexec
\set ECHO all
INSERT INTO ids SELECT generate_series(0, 19999);
ANALYZE ids;
SET enable_partitionwise_aggregate = on;
SELECT layers, current_fpp <= 0.01 AS bounded, hits(f, 0, 20000) AS held
FROM (SELECT bloom_agg(i, 2000) FROM ids) built (f), bloom_info(f);

-- Lists that together pass their capacity become one layer of the size that they need.
CREATE TABLE days AS
SELECT n, keys(i, n, 5000) AS f FROM unnest('{10, 500}'::int[]) n, generate_series(0, 19999, n) i;
SELECT n, layers, current_fpp <= 0.01 AS bounded, hits(f, 0, 20000) AS held
FROM (SELECT n, bit_or(f) FROM days GROUP BY n) built (n, f), bloom_info(f) ORDER BY n;

-- Only the largest fpp decides whether a merge is useless, wherever its row comes. The hint counts
-- the keys of every partial aggregate.
TRUNCATE parts;
INSERT INTO parts (place, f)
SELECT day, keys(day * 1000, 1000, NULL, CASE day WHEN 30 THEN 0.1 ELSE 0.01 END)
FROM generate_series(1, 60) day;
SELECT hits(bit_or(f), 1000, 60000) AS held FROM parts;
SELECT hits(bit_or(f ORDER BY place), 1000, 60000) AS held FROM parts;
SELECT bloom_fpp(bit_or(f) FILTER (WHERE place <> 30)) FROM parts;
SELECT bloom_or_step(bloom_add(f, 1), f) @> 1 FROM parts;
RESET ALL;

-- More rows than a filter has layers, within their capacity and past it.
CREATE TABLE many AS SELECT i, keys(i % 700, 200, 1000) AS f FROM generate_series(1, 1100) i;
SELECT bit_or(f)::bytea = keys(0, 899, 1000)::bytea AS same FROM many;
INSERT INTO many VALUES (1101, keys(1000, 1000, 1000)), (1102, keys(2000, 950, 1000));
SELECT greatest(bloom_fpp(bit_or(f ORDER BY i)), bloom_fpp(bit_or(f ORDER BY i DESC)))
           <= greatest(0.01, sum(bloom_fpp(f))) AS bounded
FROM many;

-- More listed hashes than are kept in memory, and then full filters.
CREATE TABLE lists AS SELECT keys(i, 250000, 3e6) AS f FROM generate_series(0, 2999999, 250000) i;
CREATE VIEW computed AS SELECT f | NULL AS f FROM lists;
SELECT bit_or(f)::bytea = (SELECT bit_or(f)::bytea FROM lists) AS same FROM computed;
INSERT INTO lists VALUES (keys(-1000, 1000, NULL)), (keys(-3000, 2000, NULL));
SELECT bloom_fpp(u) <= rates AS bounded, hits(u, -3000, 3003000) AS held
FROM (SELECT bit_or(f), sum(bloom_fpp(f)) FROM computed) united (u, rates);

-- Past 500 MB of rows there is no second pass: they merge if the first keeps the rate.
CREATE TABLE large AS SELECT i, keys(i * 200000, 200000, 1e6) AS f FROM generate_series(0, 4) i;
SELECT bit_or(f | NULL)::bytea = (SELECT bit_or(f)::bytea FROM large) AS same
FROM large, generate_series(1, 80);
SELECT bloom_fpp(bit_or(f | NULL))
FROM (SELECT f FROM large, generate_series(1, 80) UNION ALL SELECT keys(-1000, 1000, NULL)) rows;

-- The second pass has rows whose table a function has since truncated.
CREATE TABLE scratch (f bloomfilter);
CREATE FUNCTION rebuilt(i integer) RETURNS bloomfilter LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE scratch;
    INSERT INTO scratch VALUES (keys(i * 1000, 1000, 10000));
    RETURN (SELECT f FROM scratch);
END $$;
SELECT hits(bit_or(rebuilt(i)), 1000, 30000) AS held FROM generate_series(1, 30) i;

-- In a user's aggregate with no final function, the state is stored as its result.
CREATE AGGREGATE unite(bloomfilter) (STYPE = bloomfilter, SFUNC = bloom_or_step);
SELECT unite(f)::bytea = bit_or(f)::bytea AS same FROM many WHERE i > 1000;

DROP AGGREGATE unite(bloomfilter);
DROP VIEW computed;
DROP TABLE parts, bounds, ids, days, many, lists, large, scratch;
DROP FUNCTION keys, hits, judge, rebuilt;
