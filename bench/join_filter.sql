-- Join filters: unchanged joins, beside the same server with pgbloom.enable_join_filter off.

-- @load
\i bench/star.psql

-- @load
-- 2% of the events belong to an order. Each kind of key has its own pair of tables.
CREATE UNLOGGED TABLE orders AS SELECT hashint8extended(g, 0) AS id FROM generate_series(1, 2000000) g;
CREATE UNLOGGED TABLE events AS
SELECT hashint8extended(CASE WHEN g % 50 = 0 THEN g / 5 ELSE 2000000 + g END, 0) AS id FROM generate_series(1, 10000000) g;
SELECT format('CREATE UNLOGGED TABLE %1$s_%2$s AS SELECT %3$s FROM %1$s; ANALYZE %1$s_%2$s', side, kind, key)
FROM unnest('{orders, events}'::text[]) side,
     (VALUES ('uuid', 'md5(id::text)::uuid AS id'), ('text', '''order-'' || id AS id'), ('pair', 'id, (id & 63)::int AS line')) keys (kind, key) \gexec
CREATE TABLE account AS SELECT g AS id, g % 100 AS branch FROM generate_series(1, 100000) g;
ALTER TABLE account ADD PRIMARY KEY (id);
CREATE TABLE branch AS SELECT generate_series(0, 99) AS branch;
VACUUM (FREEZE, ANALYZE) orders, events, orders_uuid, events_uuid, orders_text, events_text, orders_pair, events_pair, account, branch;

-- @row Star query 1.1
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q11;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 1.2
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q12;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 1.3
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q13;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 2.1
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q21;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 2.2
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q22;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 2.3
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q23;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 3.1
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q31;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 3.2
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q32;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 3.3
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q33;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 3.4
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q34;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 4.1
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q41;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 4.2
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q42;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 4.3
-- @target >= 2x
-- @before
\i bench/star_warm.psql
-- @ours
TABLE q43;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row The 13 star queries, unchanged
-- @mean 13
-- @target >= 3.5x
-- @headline

-- @row Star query 1.1, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q11;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 1.2, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q12;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 1.3, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q13;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 2.1, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q21;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 2.2, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q22;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 2.3, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q23;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 3.1, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q31;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 3.2, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q32;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 3.3, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q33;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 3.4, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q34;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 4.1, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q41;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 4.2, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q42;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Star query 4.3, in parallel
-- @before
\i bench/star_warm.psql
SET max_parallel_workers_per_gather = 1;
-- @ours
TABLE q43;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row The 13 star queries, unchanged, in parallel
-- @mean 13
-- @target >= 3x

-- @row Join of 10M rows to 2M, 2% matching, on bigint, work_mem 4MB
-- @before
LOAD 'pgbloom';
SET work_mem = '4MB';
-- @ours
SELECT count(*) FROM events e JOIN orders o USING (id);
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;
-- @rival a hand-written filter
SELECT count(*) FROM events e JOIN orders o USING (id) WHERE e.id <@ (SELECT bloom_agg(id) FROM orders);
-- @target >= 1x
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Join of 10M rows to 2M, 2% matching, on bigint
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT count(*) FROM events e JOIN orders o USING (id);
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;
-- @rival a hand-written filter
SELECT count(*) FROM events e JOIN orders o USING (id) WHERE e.id <@ (SELECT bloom_agg(id) FROM orders);
-- @target >= 1x
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Join of 10M rows to 2M, 2% matching, on uuid
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT count(*) FROM events_uuid e JOIN orders_uuid o USING (id);
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;
-- @rival a hand-written filter
SELECT count(*) FROM events_uuid e JOIN orders_uuid o USING (id) WHERE e.id <@ (SELECT bloom_agg(id) FROM orders_uuid);
-- @target >= 1x
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Join of 10M rows to 2M, 2% matching, on text
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT count(*) FROM events_text e JOIN orders_text o USING (id);
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;
-- @rival a hand-written filter
SELECT count(*) FROM events_text e JOIN orders_text o USING (id) WHERE e.id <@ (SELECT bloom_agg(id) FROM orders_text);
-- @target >= 1x
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Join of 10M rows to 2M, 2% matching, on two columns
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT count(*) FROM events_pair e JOIN orders_pair o USING (id, line);
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;
-- @rival a hand-written filter
SELECT count(*) FROM events_pair e JOIN orders_pair o USING (id, line) WHERE (SELECT bloom_agg(ROW(id, line)) FROM orders_pair) @> ROW(e.id, e.line);
-- @target >= 1x
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Join of 12M rows to 2,557, all matching
-- @target <= 1.05x
-- @before
\i bench/star_warm.psql
-- @ours
SELECT count(*) FROM sales JOIN calendar ON date_key = d_key;
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Join of 2M rows to 2M, all matching
-- @target <= 1.05x
-- @before
\i bench/star_warm.psql
-- @ours
SELECT count(*) FROM orders a JOIN orders b USING (id);
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Join of 12M rows to 3,200, 80% matching
-- @target <= 1.05x
-- @before
\i bench/star_warm.psql
-- @ours
SELECT count(*) FROM sales JOIN supplier ON supplier_key = s_key WHERE s_region <> 'region 1';
-- @rival plain join
-- @before
SET pgbloom.enable_join_filter = off;

-- @row Look-ups by a primary key
-- @target >= 0.98x
-- @rate a second
-- @runs 3
-- @ours
\! PGOPTIONS="$PGOPTIONS -c session_preload_libraries=pgbloom" pgbench -n -M simple -T 4 -f bench/short_select.pgbench | sed -n 's/^tps = \([0-9.]*\).*/\1/p'
-- @rival without pgbloom
\! pgbench -n -M simple -T 4 -f bench/short_select.pgbench | sed -n 's/^tps = \([0-9.]*\).*/\1/p'

-- @row Short prepared joins
-- @target >= 0.98x
-- @rate a second
-- @runs 3
-- @ours
\! PGOPTIONS="$PGOPTIONS -c session_preload_libraries=pgbloom" pgbench -n -M prepared -T 4 -f bench/short_join.pgbench | sed -n 's/^tps = \([0-9.]*\).*/\1/p'
-- @rival without pgbloom
\! pgbench -n -M prepared -T 4 -f bench/short_join.pgbench | sed -n 's/^tps = \([0-9.]*\).*/\1/p'
