-- Where join filters go and where they must not, what EXPLAIN shows, and what they leave unchanged.
LOAD 'pgbloom';
SET jit = off;
SET max_parallel_workers_per_gather = 0;
SET enable_mergejoin = off;
SET enable_nestloop = off;

CREATE TABLE sales AS
SELECT g AS id, g % 1000 AS shop, g % 365 AS day, 'c' || g % 5000 AS customer, CASE WHEN g % 1000 < 10 THEN '7' ELSE 'x' END AS code
FROM generate_series(1, 40000) g;
CREATE TABLE shop AS SELECT g AS shop, g / 10 AS city FROM generate_series(0, 999) g;
CREATE TABLE day AS SELECT g AS day, g / 31 AS month FROM generate_series(0, 364) g;
CREATE TABLE customer AS SELECT 'c' || g AS customer, g % 100 AS segment FROM generate_series(0, 4999) g;
ANALYZE;

-- A query's filters. It fails unless the query gives the same rows without them.
CREATE FUNCTION filters(query text)
RETURNS TABLE (key text, applied_to text, kind text, dropped text, skipped int) LANGUAGE plpgsql AS $$
DECLARE
    digest CONSTANT text := format('SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q', query);
    plan jsonb;
    filtered text[];
    plain text[];
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || query INTO plan;
    EXECUTE digest INTO filtered;
    SET LOCAL pgbloom.enable_join_filter = off;
    EXECUTE digest INTO plain;
    SET LOCAL pgbloom.enable_join_filter = on;
    ASSERT filtered IS NOT DISTINCT FROM plain;
    RETURN QUERY
    SELECT f->>'Filter Key', f->>'Applied To', f->>'Filter Kind',
           CASE WHEN (f->>'Rows Dropped')::int * 2 > (f->>'Rows Tested')::int THEN 'most'
                WHEN (f->>'Rows Dropped')::int > 0 THEN 'some' ELSE 'none' END, (f->>'Partitions Skipped')::int
    FROM jsonb_path_query(plan, 'strict $.** ? (@."Custom Plan Provider" == "Join Filter")') f ORDER BY 1;
END $$;

EXPLAIN (COSTS off) SELECT count(*) FROM sales JOIN shop USING (shop) WHERE city = 3;

-- Several on one scan, of several kinds.
SELECT * FROM filters('SELECT id FROM sales JOIN shop USING (shop) JOIN day USING (day) JOIN customer USING (customer)
                       WHERE city < 30 AND month < 2 AND segment < 5');
-- Semi-joins, right joins and keys of two columns.
SELECT * FROM filters('SELECT id FROM sales WHERE shop IN (SELECT shop / 2 FROM shop WHERE city = 3)');
SELECT * FROM filters('SELECT id FROM shop LEFT JOIN sales USING (shop) WHERE city = 3');
SELECT * FROM filters('SELECT id FROM sales s JOIN shop h ON (s.shop, s.day) = (h.shop, h.city)');
-- Through a grouping on the key, and to the scan of a CTE.
SELECT * FROM filters('SELECT n FROM (SELECT customer, count(*) n FROM sales GROUP BY 1) s JOIN customer USING (customer) WHERE segment = 3');
SELECT * FROM filters('WITH s AS MATERIALIZED (TABLE sales) SELECT id FROM s JOIN shop USING (shop) WHERE city = 3');

-- None for the side that a join keeps, for a short join, or when they are off.
SELECT * FROM filters('SELECT id FROM sales s LEFT JOIN shop h ON s.shop = h.shop AND city = 3');
SELECT * FROM filters('SELECT id FROM sales s WHERE NOT EXISTS (SELECT FROM shop h WHERE s.shop = h.shop AND city = 3)');
SELECT * FROM filters('SELECT city FROM shop JOIN day ON day = shop WHERE month = 3');
SET pgbloom.enable_join_filter = off;
EXPLAIN (COSTS off) SELECT count(*) FROM sales JOIN shop USING (shop) WHERE city = 3;
RESET pgbloom.enable_join_filter;

-- They stay above a limit, a window, and a grouping on other columns.
SELECT * FROM filters('SELECT id FROM (TABLE sales LIMIT 30000) s JOIN shop USING (shop) WHERE city = 3');
SELECT * FROM filters('SELECT r FROM (SELECT shop, rank() OVER (ORDER BY id) r FROM sales) s JOIN shop USING (shop) WHERE city = 3');
SELECT * FROM filters('SELECT shop FROM (SELECT max(shop) shop FROM sales GROUP BY id) s JOIN shop USING (shop) WHERE city = 3');

-- A key that can fail is not worked out for the rows that a lower join removes.
SET join_collapse_limit = 1;
SET pgbloom.force_join_filter = on;
SELECT * FROM filters('SELECT id FROM sales s JOIN shop h ON s.shop = h.shop AND city = 0 JOIN day d ON code::int = d.day AND month = 0');
CREATE TABLE listed AS SELECT shop, ARRAY[code] AS codes FROM sales;
ANALYZE listed;
SELECT count(*) FROM listed s JOIN shop h ON s.shop + 0 = h.shop AND city = 0
JOIN (VALUES ('{7}'::int[]), ('{8}')) v (codes) ON s.codes::int[] = v.codes;
RESET join_collapse_limit;

-- A volatile function sees every row that it would without them.
CREATE SEQUENCE calls;
SELECT count(*) FROM sales JOIN shop USING (shop) WHERE city = 3 AND nextval('calls') + id > 0;
SELECT currval('calls');
SELECT count(*) FROM (SELECT id FROM sales JOIN shop USING (shop) WHERE city = 3 ORDER BY id) s WHERE nextval('calls') + id > 0;
SELECT currval('calls');
RESET pgbloom.force_join_filter;

-- A filter that rests drops a part of some groups. Nothing is worked out from their totals.
CREATE TABLE visits AS SELECT g % 4000 AS id FROM generate_series(1, 40000) g;
CREATE TABLE most AS SELECT generate_series(1000, 2999) AS id;
ALTER TABLE most ADD PRIMARY KEY (id);
ANALYZE visits, most;
SELECT * FROM filters('SELECT share FROM (SELECT id, 100 / (count(*) / 10) AS share FROM visits GROUP BY 1) s JOIN most USING (id)');
SELECT * FROM filters('SELECT id FROM (SELECT id FROM visits GROUP BY 1 HAVING 100 / (count(*) / 10) > 0 OR id = 0) s JOIN most USING (id)');

-- A filter that drops nothing is tried now and then, and so finds the rows where it pays.
CREATE FUNCTION share_tested(query text, OUT tested numeric, OUT dropped numeric) LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || query INTO plan;
    tested := round(jsonb_path_query_first(plan, '$.**."Rows Tested"')::numeric / 40000, 1);
    dropped := round(jsonb_path_query_first(plan, '$.**."Rows Dropped"')::numeric / 40000, 1);
END $$;
SELECT * FROM share_tested('SELECT count(*) FROM sales JOIN shop USING (shop)');
CREATE TABLE first_sales AS SELECT generate_series(1, 3000) AS id;
ANALYZE first_sales;
SELECT * FROM share_tested('SELECT count(*) FROM sales JOIN first_sales USING (id)');

-- Keys that outgrow their buffer go into a Bloom filter, until that is too full for work_mem.
SET pgbloom.force_join_filter = on;
SET work_mem = '64kB';
CREATE TABLE many AS SELECT g * 7 AS id FROM generate_series(1, 150000) g;
ANALYZE many;
SELECT * FROM filters('SELECT shop FROM many JOIN (TABLE sales LIMIT 20000) s USING (id)');
SELECT * FROM filters('SELECT count(*) FROM (TABLE many UNION ALL TABLE many) twice JOIN many USING (id)');
RESET work_mem;

-- Extreme integers, and equal values whose bytes differ.
CREATE TABLE extreme AS SELECT unnest('{-9223372036854775808, -1, 0, 9223372036854775807, NULL}'::bigint[]) AS id;
ANALYZE extreme;
SELECT * FROM filters('SELECT id FROM extreme a JOIN extreme b USING (id)');
SELECT * FROM filters('SELECT id FROM extreme a JOIN (SELECT id FROM extreme WHERE id > 0) b USING (id)');
SELECT * FROM filters('SELECT id FROM sales JOIN (VALUES (1.0), (2.000)) v (n) ON n = id');
CREATE TABLE hashes AS SELECT hashint4(g) AS hash FROM generate_series(1, 100) g;
ANALYZE hashes;
SELECT count(*) FROM sales JOIN hashes ON hashint4(id) = hash;
CREATE TABLE long AS SELECT repeat('long', 5000) || g % 3 AS key FROM generate_series(1, 300) g;
ANALYZE long;
SELECT * FROM filters($$SELECT length(key) FROM long JOIN (VALUES (repeat('long', 5000) || 1), ('')) v (key) USING (key)$$);
RESET pgbloom.force_join_filter;

-- Partitions that can hold no key are not read.
CREATE TABLE by_day (LIKE sales) PARTITION BY RANGE (day);
SELECT format('CREATE TABLE by_day_%s PARTITION OF by_day FOR VALUES FROM (%s) TO (%s)', i, i * 50, i * 50 + 50)
FROM generate_series(0, 7) i \gexec
CREATE TABLE by_shop (LIKE sales) PARTITION BY HASH (shop);
SELECT format('CREATE TABLE by_shop_%s PARTITION OF by_shop FOR VALUES WITH (MODULUS 4, REMAINDER %1$s)', i)
FROM generate_series(0, 3) i \gexec
CREATE TABLE by_code (LIKE sales) PARTITION BY LIST (code);
CREATE TABLE by_code_7 PARTITION OF by_code FOR VALUES IN ('7');
CREATE TABLE by_code_x PARTITION OF by_code FOR VALUES IN ('x', 'y');
INSERT INTO by_day TABLE sales;
INSERT INTO by_shop TABLE sales;
INSERT INTO by_code TABLE sales;
ANALYZE by_day, by_shop, by_code;
SELECT * FROM filters('SELECT id FROM by_day JOIN day USING (day) WHERE month IN (0, 11)');
SELECT * FROM filters('SELECT id FROM by_shop JOIN shop USING (shop) WHERE city = 3 AND shop.shop % 10 = 0');
SELECT * FROM filters($$SELECT id FROM by_code JOIN (VALUES ('7'), ('8')) v (code) USING (code)$$);

-- A bitmap index applies the filters: when it has all the columns, or when they leave few rows.
CREATE TABLE indexed AS TABLE sales;
CREATE INDEX ON indexed USING bitmap (shop, day);
VACUUM ANALYZE indexed;
SET pgbloom.enable_set_join = off;
CREATE FUNCTION index_scans(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    PERFORM filters(query);
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || query INTO plan;
    RETURN jsonb_path_query_array(plan, 'strict $.**."Bitmap Index Scans"');
END $$;
SELECT index_scans('SELECT day FROM indexed JOIN shop USING (shop) WHERE city = 3') AS covered,
       index_scans('SELECT id FROM indexed JOIN shop USING (shop) WHERE city = 3') AS few,
       index_scans('SELECT id FROM indexed JOIN shop USING (shop) WHERE city < 30') AS many,
       index_scans('SELECT id FROM indexed JOIN shop USING (shop) JOIN day USING (day) WHERE city < 20 AND month < 3') AS two;
SELECT count(*) FROM (SELECT id FROM indexed JOIN shop USING (shop) WHERE city = 3 LIMIT 5) stopped_early;
RESET pgbloom.enable_set_join;

-- A prepared statement, a cursor that is rewound, and JIT.
SET plan_cache_mode = force_generic_plan;
PREPARE in_city(int) AS SELECT count(*), min(shop) FROM sales JOIN shop USING (shop) WHERE city = $1;
EXECUTE in_city(3);
EXECUTE in_city(4);
BEGIN;
DECLARE rewound SCROLL CURSOR FOR SELECT id FROM sales JOIN shop USING (shop) WHERE city = 3;
MOVE ALL IN rewound;
FETCH ABSOLUTE 2 FROM rewound;
COMMIT;
SET jit = on;
SET jit_above_cost = 0;
EXECUTE in_city(5);
SELECT count(*) FROM sales JOIN customer USING (customer) WHERE segment = 3;
SET jit = off;

-- The leader's keys count in a Parallel Hash of a custom scan's subquery. The pauses let workers take part.
CREATE FUNCTION pause(id int) RETURNS boolean STABLE PARALLEL SAFE COST 1 LANGUAGE plpgsql AS $$
BEGIN
    IF id % 2000 = 0 THEN
        PERFORM pg_sleep(0.02);
    END IF;
    RETURN true;
END $$;
CREATE TABLE serial_sales WITH (parallel_workers = 0) AS TABLE sales;
ANALYZE serial_sales;
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT id FROM serial_sales
WHERE id <@ (SELECT bitmap_agg(a.id) FROM sales a JOIN sales b USING (id) WHERE b.day = 3 AND pause(a.id)) \g /dev/null
\echo :ROW_COUNT
COMMIT;

-- The counts take in only rows that the user may see: 400, less the one that the join reads first.
CREATE ROLE regress_joiner;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO regress_joiner;
ALTER TABLE sales ENABLE ROW LEVEL SECURITY;
CREATE POLICY first_shops ON sales USING (shop < 10);
CREATE VIEW some_sales WITH (security_barrier) AS SELECT by_day.* FROM by_day JOIN shop USING (shop) WHERE city = 0;
CREATE VIEW end_sales WITH (security_barrier) AS
SELECT * FROM serial_sales WHERE id < 100 UNION ALL SELECT * FROM serial_sales WHERE id > 39900;
GRANT SELECT ON some_sales, end_sales TO regress_joiner;
SET ROLE regress_joiner;
SET pgbloom.force_join_filter = on;
DO $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) SELECT * FROM sales JOIN (VALUES (1), (500)) v (shop) USING (shop)' INTO plan;
    RAISE NOTICE 'tested %', jsonb_path_query_first(plan, '$.**."Rows Tested"');
END $$;
-- Only the view's own filter goes into a barrier view.
SELECT * FROM filters('SELECT id FROM some_sales JOIN (VALUES (1), (200)) v (day) USING (day)');
SELECT * FROM filters('SELECT id FROM end_sales JOIN (VALUES (1), (200)) v (day) USING (day)');
RESET ROLE;
DROP OWNED BY regress_joiner;
DROP ROLE regress_joiner;
