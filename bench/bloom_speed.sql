-- Building and probing filters, against the executor's floor, and pre-filtering joins.

-- @load
-- 2% of the events belong to an order.
CREATE TABLE orders AS
SELECT hashint8extended(g, 0) AS order_id, g % 100 AS shop FROM generate_series(1, 2000000) g;
CREATE TABLE events AS
SELECT hashint8extended(CASE WHEN g % 50 = 0 THEN g / 5 ELSE 2000000 + g END, 0) AS order_id
FROM generate_series(1, 10000000) g;
CREATE TABLE lines AS SELECT order_id, (order_id & 63)::int AS line FROM events;
CREATE TABLE returns AS SELECT order_id, (order_id & 63)::int AS line FROM orders;
CREATE TABLE urls AS
SELECT 'https://www.example.com/catalog/products/items/id=' || lpad(g::text, 10, '0') AS url
FROM generate_series(1, 10000000) g;
CREATE TABLE few AS SELECT order_id FROM orders LIMIT 100000;
CREATE TABLE hundred AS TABLE orders LIMIT 100;
CREATE TABLE bound AS SELECT -8850000000000000000 AS below;
CREATE TABLE stored AS
SELECT 'fitted' AS name, bloom_agg(order_id) AS f FROM few
UNION ALL SELECT 'sparse', bloom_agg(order_id, 1e7) FROM few
UNION ALL SELECT '100 kB', bloom_agg(order_id, 75000) FROM (TABLE few LIMIT 75000) some_keys
UNION ALL SELECT '100 MB', bloom_agg(g, 75e6) FROM (SELECT generate_series(1, 13000000) g) many;
VACUUM (FREEZE, ANALYZE) orders, events, lines, returns, urls, few, hundred, bound, stored;

-- The most memory that this connection has held, less the shared buffers that it has touched.
CREATE FUNCTION peak_bytes() RETURNS numeric LANGUAGE sql
RETURN (SELECT 1024 * (substring(status FROM 'VmHWM:\s*(\d+)')::numeric
                       - substring(status FROM 'RssShmem:\s*(\d+)')::numeric)
        FROM pg_read_file('/proc/self/status') status);

CREATE FUNCTION add_in_loop(capacity float8) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    f bloomfilter := bloom_empty(capacity);
BEGIN
    FOR i IN 1..100000 LOOP
        f := bloom_add(f, i);
    END LOOP;
    RETURN f @> 100000;
END $$;

CREATE FUNCTION copy_in_loop(bytes bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..100000 LOOP
        bytes := set_byte(bytes, 0, 0);
    END LOOP;
END $$;

CREATE FUNCTION probe_afresh(wanted text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..1000 LOOP
        PERFORM f @> i FROM stored WHERE name = wanted;
    END LOOP;
END $$;

-- @row bloom_agg with a capacity, 10M bigints
-- @target <= 1.5x
-- @ours
SELECT bloom_count(bloom_agg(order_id, 1e7)) FROM events;
-- @floor count(key)
SELECT count(order_id) FROM events;

-- @row bloom_agg, self-sized, 10M bigints
-- @target <= 2.5x
-- @ours
SELECT bloom_count(bloom_agg(order_id)) FROM events;
-- @floor count(key)
SELECT count(order_id) FROM events;

-- @row bloom_agg, self-sized, 10M rows of 1,000 keys
-- @target <= 2.5x
-- @ours
SELECT bloom_count(bloom_agg(order_id & 1023)) FROM events;
-- @floor count(key)
SELECT count(order_id & 1023) FROM events;

-- @row bloom_agg growing to 100 times its capacity, 10M bigints
-- @ours
SELECT bloom_count(bloom_agg(order_id, 1e5)) FROM events;
-- @floor count(key)
SELECT count(order_id) FROM events;

-- @row bloom_agg at a rate of one in a million, 10M bigints
-- @ours
SELECT bloom_count(bloom_agg(order_id, 1e7, 1e-6)) FROM events;
-- @floor count(key)
SELECT count(order_id) FROM events;

-- @row counting_bloom_agg, 10M bigints
-- @ours
SELECT pg_column_size(counting_bloom_agg(order_id, 1e7)) FROM events;
-- @floor count(key)
SELECT count(order_id) FROM events;

-- @row bloom_agg with a capacity, 10M URLs of 60 bytes
-- @target <= 2x
-- @ours
SELECT bloom_count(bloom_agg(url, 1e7)) FROM urls;
-- @floor count(key)
SELECT count(url) FROM urls;

-- @row key <@ filter of 100k keys, 10M rows: a constant
-- @target <= 1.25x
-- @ours
EXECUTE probe;
-- @before
SELECT f AS filter FROM stored WHERE name = 'fitted' \gset
PREPARE probe AS SELECT count(*) FROM events WHERE order_id <@ :'filter'::bloomfilter;
-- @floor key < constant
SELECT count(*) FROM events WHERE order_id < -8850000000000000000;

-- @row key <@ filter of 100k keys, 10M rows: a subquery
-- @target <= 1.25x
-- @ours
SELECT count(*) FROM events WHERE order_id <@ (SELECT bloom_agg(order_id) FROM few);
-- @floor key < constant
SELECT count(*) FROM events WHERE order_id < -8850000000000000000;

-- @row key <@ filter of 100k keys, 10M rows: a stored column
-- @target <= 1.25x
-- @ours
SELECT count(*) FROM events WHERE order_id <@ (SELECT f FROM stored WHERE name = 'fitted');
-- @floor key < constant
SELECT count(*) FROM events WHERE order_id < -8850000000000000000;

-- @row key <@ filter of 100k keys, 10M rows: a join operand
-- @target <= 1.25x
-- @ours
SELECT count(*) FROM events JOIN stored ON order_id <@ f WHERE name = 'fitted';
-- @floor key < constant
SELECT count(*) FROM events WHERE order_id < -8850000000000000000;
-- @floor the same join on key < column
-- @target <= 1.25x
SELECT count(*) FROM events JOIN bound ON order_id < below;

-- @row key <@ filter of 100k keys, 10M rows: capacity 10M
-- @target <= 1.25x
-- @ours
SELECT count(*) FROM events WHERE order_id <@ (SELECT bloom_agg(order_id, 1e7) FROM few);
-- @floor key < constant
SELECT count(*) FROM events WHERE order_id < -8850000000000000000;

-- @row key <@ filter of 100k keys, 10M rows: a rate of one in a million
-- @ours
SELECT count(*) FROM events WHERE order_id <@ (SELECT bloom_agg(order_id, NULL, 1e-6) FROM few);
-- @floor key < constant
SELECT count(*) FROM events WHERE order_id < -8850000000000000000;

-- @row key <@ filter of 100k keys, 10M rows: an expression for a key
-- @ours
SELECT count(*) FROM events WHERE (order_id | 1) <@ (SELECT bloom_agg(order_id | 1) FROM few);
-- @floor key < constant
SELECT count(*) FROM events WHERE (order_id | 1) < -8850000000000000000;

-- @row key <@ filter of 100k keys, 10M rows: URLs of 60 bytes
-- @ours
SELECT count(*) FROM urls WHERE url <@ (SELECT bloom_agg(url) FROM (TABLE urls LIMIT 100000) few_urls);
-- @floor key = constant
SELECT count(*) FROM urls WHERE url = 'https://www.example.com/catalog/products/items/id=0000000042';

-- @row 1,000 single probes of a stored 100 MB filter, cache off
-- @target <= 2x
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT probe_afresh('100 MB');
-- @floor a 100 kB filter
SELECT probe_afresh('100 kB');

-- @row 100,000 bloom_add calls in PL/pgSQL, capacity 10M
-- @target <= 3x
-- @needs >=18
-- @ours
SELECT add_in_loop(1e7);
-- @floor capacity 100k
SELECT add_in_loop(1e5);

-- @row 100,000 bloom_add calls in PL/pgSQL, capacity 100k
-- @target <= 1.25x
-- @needs <18
-- @ours
SELECT add_in_loop(1e5);
-- @floor one copy for each
SELECT copy_in_loop(f::bytea) FROM stored WHERE name = 'fitted';

-- @row Join of 10M rows to 2M, 2% matching, work_mem 4MB
-- @target >= 1.7x
-- @before
SET pgbloom.enable_join_filter = off;
SET work_mem = '4MB';
-- @ours
SELECT count(*), sum(o.shop) FROM events e JOIN orders o USING (order_id)
WHERE e.order_id <@ (SELECT bloom_agg(order_id) FROM orders);
-- @rival plain join
SELECT count(*), sum(o.shop) FROM events e JOIN orders o USING (order_id);

-- @row Join of 10M rows to 2M, 2% matching, work_mem 1GB
-- @target >= 2.5x
-- @before
SET pgbloom.enable_join_filter = off;
SET work_mem = '1GB';
-- @ours
SELECT count(*), sum(o.shop) FROM events e JOIN orders o USING (order_id)
WHERE e.order_id <@ (SELECT bloom_agg(order_id) FROM orders);
-- @rival plain join
SELECT count(*), sum(o.shop) FROM events e JOIN orders o USING (order_id);

-- @row Join of 10M rows to 2M, 2% matching, in parallel
-- @before
SET pgbloom.enable_join_filter = off;
SET max_parallel_workers_per_gather = 2;
-- @ours
SELECT count(*), sum(o.shop) FROM events e JOIN orders o USING (order_id)
WHERE e.order_id <@ (SELECT bloom_agg(order_id) FROM orders);
-- @rival plain join
SELECT count(*), sum(o.shop) FROM events e JOIN orders o USING (order_id);

-- @row Join of 10M rows to 2M on two columns, 2% matching
-- @before
SET pgbloom.enable_join_filter = off;
-- @ours
SELECT count(*) FROM lines l JOIN returns USING (order_id, line)
WHERE (SELECT bloom_agg(ROW(order_id, line)) FROM returns) @> ROW(l.order_id, l.line);
-- @rival plain join
SELECT count(*) FROM lines JOIN returns USING (order_id, line);

-- @row Join where a pre-filter does not pay: every row matches
-- @before
SET pgbloom.enable_join_filter = off;
-- @ours
SELECT count(*), sum(o.shop) FROM orders e JOIN orders o USING (order_id)
WHERE e.order_id <@ (SELECT bloom_agg(order_id) FROM orders);
-- @rival plain join
SELECT count(*), sum(o.shop) FROM orders e JOIN orders o USING (order_id);

-- @row Join of 10M rows to 100
-- @before
SET pgbloom.enable_join_filter = off;
-- @ours
SELECT count(*), sum(o.shop) FROM events e JOIN hundred o USING (order_id)
WHERE e.order_id <@ (SELECT bloom_agg(order_id) FROM hundred);
-- @rival plain join
SELECT count(*), sum(o.shop) FROM events e JOIN hundred o USING (order_id);

-- @row Memory of a self-sized bloom_agg, 5M keys twice each
-- @target <= 16
-- @measure bytes a key
-- @before
SET work_mem = '1GB';
SELECT bloom_agg(1) AS loaded, peak_bytes() AS at_start \gset
-- @ours
SELECT bloom_count(bloom_agg(g / 2)) FROM (SELECT generate_series(1, 10000000) g) keys;
SELECT round((peak_bytes() - :at_start) / 5e6, 1);

-- @row Memory of 100,000 groups of 10 keys at capacity 1M
-- @target <= 100
-- @measure MB
-- @before
SET work_mem = '1GB';
SELECT bloom_agg(1) AS loaded, peak_bytes() AS at_start \gset
-- @ours
SET enable_sort = off;
SELECT sum(bloom_count(f)) FROM (
    SELECT bloom_agg(g, 1e6) AS f FROM (SELECT generate_series(1, 1000000) g) keys GROUP BY g % 100000
) groups;
SELECT round((peak_bytes() - :at_start) / 1e6, 1);
