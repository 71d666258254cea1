-- What a segment builder asks, as an ORM or an analyst writes it: the bitmap index beside DuckDB and
-- ClickHouse. The server needs 2GB of shared buffers, and the data takes 10 GB of disk.

-- @load
-- A consumer app: 10M users, and 20M events of 90 days in time order.
CREATE FUNCTION pg_temp.pick(n bigint, salt int, choices int) RETURNS int IMMUTABLE
    RETURN (hashint8extended(n, salt) & 9223372036854775807) % choices;

CREATE TABLE users AS
    SELECT g::bigint AS id, 'c' || floor(50 * power(pg_temp.pick(g, 1, 1000000) / 1e6::float8, 3)) AS country,
           18 + pg_temp.pick(g, 2, 60) AS age,
           ('{free,free,free,basic,pro}'::text[])[1 + pg_temp.pick(g, 3, 5)] AS plan,
           ('{ios,android,web}'::text[])[1 + pg_temp.pick(g, 4, 3)] AS device,
           pg_temp.pick(g, 5, 10) = 0 AS churned, date '2022-01-01' + pg_temp.pick(g, 6, 1800) AS signup,
           pg_temp.pick(g, 7, 100000) AS spend, pg_temp.pick(g, 8, 2000) AS city,
           ARRAY['a' || pg_temp.pick(g, 9, 4), 'b' || pg_temp.pick(g, 10, 30), 'c' || pg_temp.pick(g, 15, 500)] AS tags
    FROM (SELECT generate_series(1, 10000000)) rows (g);
CREATE TABLE events AS
    SELECT 1 + 3::bigint * pg_temp.pick(g, 11, 3000000) AS user_id, date '2026-10-01' + g / 222223 AS day,
           ('{view,view,view,view,search,search,cart,buy}'::text[])[1 + pg_temp.pick(g, 12, 8)] AS kind,
           pg_temp.pick(g, 13, 200) AS category, (pg_temp.pick(g, 14, 20000) * 0.01)::numeric(10, 2) AS amount
    FROM (SELECT generate_series(1, 20000000)) rows (g);

ALTER TABLE users ADD PRIMARY KEY (id);
CREATE INDEX ON users USING bitmap (id, country, age, plan, device, churned, signup, spend, city, tags);
CREATE INDEX ON events USING bitmap (user_id, day, kind, category, amount);
VACUUM ANALYZE users, events;
\getenv scratch PGBLOOM_SCRATCH
\cd :scratch
\copy (SELECT id, country, age, plan, device, churned::int, signup, spend, city, array_to_string(tags, ' ') FROM users) TO 'users.csv' CSV
\copy events TO 'events.csv' CSV

-- @load
-- The same rows, after 1% of them were updated and with no VACUUM since.
DROP SCHEMA IF EXISTS bench_changed CASCADE;
CREATE SCHEMA bench_changed;
SET search_path = bench_changed, public;
SET synchronize_seqscans = off;
CREATE TABLE users WITH (autovacuum_enabled = off) AS TABLE bench_segments.users;
CREATE TABLE events WITH (autovacuum_enabled = off) AS TABLE bench_segments.events;
ALTER TABLE users ADD PRIMARY KEY (id);
CREATE INDEX ON users USING bitmap (id, country, age, plan, device, churned, signup, spend, city, tags);
CREATE INDEX ON events USING bitmap (user_id, day, kind, category, amount);
VACUUM ANALYZE users, events;
UPDATE users SET spend = spend WHERE hashtid(ctid) % 100 = 0;
UPDATE events SET amount = amount WHERE hashtid(ctid) % 100 = 0;
ANALYZE users, events;

-- @load DuckDB
CREATE TABLE users (id bigint, country text, age int, plan text, device text, churned boolean,
                    signup date, spend int, city int, tags text[]);
CREATE TABLE events (user_id bigint, day date, kind text, category int, amount numeric(10, 2));
INSERT INTO users SELECT * REPLACE (string_split(column9, ' ') AS column9) FROM read_csv('users.csv', header = false);
COPY events FROM 'events.csv' (HEADER false);
CHECKPOINT;

-- @load ClickHouse
CREATE TABLE users (id Int64, country LowCardinality(String), age Int32, plan LowCardinality(String),
                    device LowCardinality(String), churned Bool, signup Date, spend Int32, city Int32,
                    tags Array(LowCardinality(String))) ENGINE = MergeTree ORDER BY id;
CREATE TABLE events (user_id Int64, day Date, kind LowCardinality(String), category Int32,
                     amount Decimal(10, 2)) ENGINE = MergeTree ORDER BY day;
INSERT INTO users SELECT c1, c2, c3, c4, c5, c6, c7, c8, c9, splitByChar(' ', assumeNotNull(c10)) FROM file('users.csv', CSV);
INSERT INTO events SELECT * FROM file('events.csv', CSV, 'a Int64, b Date, c String, d Int32, e Decimal(10, 2)');
OPTIMIZE TABLE users FINAL;
OPTIMIZE TABLE events FINAL;

-- @row Segments: count
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT count(id) FROM users
WHERE country IN ('c0', 'c1', 'c7') AND age BETWEEN 25 AND 44 AND plan <> 'free' AND NOT churned;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: wide ranges
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT count(*) FROM users
WHERE signup BETWEEN '2023-01-01' AND '2025-06-30' AND spend >= 60000 AND device = 'ios';
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: tags
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT count(*) FROM users WHERE tags @> ARRAY['a1'] AND tags && ARRAY['b3', 'b4', 'c7'] AND NOT churned;
-- @rival DuckDB
-- @rival ClickHouse
SELECT count(*) FROM users WHERE has(tags, 'a1') AND hasAny(tags, ['b3', 'b4', 'c7']) AND NOT churned;

-- @row Segments: by one column
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT country, count(*) FROM users WHERE age BETWEEN 25 AND 44 AND NOT churned GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: by two columns
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT plan, device, count(*) FROM users WHERE country IN ('c0', 'c1', 'c7') AND NOT churned
GROUP BY 1, 2 ORDER BY 1, 2;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: by month
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT date_trunc('month', signup)::date, count(*) FROM users WHERE plan = 'pro' GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: top cities
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT city, count(*) FROM users
WHERE country IN ('c0', 'c1', 'c7') AND age BETWEEN 25 AND 44 AND plan <> 'free' AND NOT churned
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: distinct values
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT DISTINCT city FROM users WHERE country = 'c7' ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: filtered counts
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT count(*) FILTER (WHERE churned), count(*) FILTER (WHERE plan = 'pro'), count(*)
FROM users WHERE country = 'c0';
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: totals
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT count(*), sum(spend), max(spend) FROM users
WHERE country IN ('c0', 'c1', 'c7') AND age BETWEEN 25 AND 44 AND plan <> 'free' AND NOT churned;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: totals by group
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT country, sum(spend) FROM users WHERE age BETWEEN 25 AND 44 AND NOT churned GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: revenue
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT category, sum(amount) FROM events WHERE kind = 'buy' GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: buyers
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT count(DISTINCT user_id) FROM events WHERE kind = 'buy' AND day >= '2026-11-30';
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: daily users
-- @target >= 2x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT day, count(DISTINCT user_id) FROM events WHERE day >= '2026-11-30' GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Segments: mean of the 14 queries
-- @mean 14
-- @target >= 5x
-- @headline

-- @row Behaviour: abandoned a cart
-- @target >= 2x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT count(*) FROM users u
WHERE country IN ('c0', 'c1', 'c7') AND age BETWEEN 25 AND 44 AND plan <> 'free' AND NOT churned
  AND id IN (SELECT user_id FROM events WHERE kind = 'cart' AND day >= '2026-11-30')
  AND NOT EXISTS (SELECT 1 FROM events e WHERE e.user_id = u.id AND kind = 'buy' AND day >= '2026-11-30');
-- @rival DuckDB
-- @rival ClickHouse
SELECT count(*) FROM users u
WHERE country IN ('c0', 'c1', 'c7') AND age BETWEEN 25 AND 44 AND plan <> 'free' AND NOT churned
  AND id IN (SELECT user_id FROM events WHERE kind = 'cart' AND day >= '2026-11-30')
  AND id NOT IN (SELECT user_id FROM events WHERE kind = 'buy' AND day >= '2026-11-30');

-- @row Behaviour: buyers by country
-- @target >= 2x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT country, count(*) FROM users u
WHERE EXISTS (SELECT 1 FROM events e WHERE e.user_id = u.id AND kind = 'buy' AND day >= '2026-11-30')
GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse
SELECT country, count(*) FROM users u
WHERE id IN (SELECT user_id FROM events WHERE kind = 'buy' AND day >= '2026-11-30')
GROUP BY 1 ORDER BY 1;

-- @row Behaviour: a segment's revenue
-- @target >= 2x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT day, sum(amount) FROM events JOIN users ON id = user_id
WHERE kind = 'buy' AND plan = 'pro' AND age < 30 GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row Behaviour: bought twice
-- @target >= 2x
-- @before
LOAD 'pgbloom';
SET work_mem = '64MB';
-- @ours
SELECT count(*) FROM users
WHERE device = 'ios' AND id IN (
    SELECT user_id FROM events WHERE kind = 'buy' AND day >= '2026-11-30' GROUP BY 1 HAVING count(*) >= 2);
-- @rival DuckDB
-- @rival ClickHouse

-- @row Behaviour: mean of the 4 queries
-- @mean 4
-- @target >= 3x
-- @headline

-- @row 1% updated: count
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT count(id) FROM users
WHERE country IN ('c0', 'c1', 'c7') AND age BETWEEN 25 AND 44 AND plan <> 'free' AND NOT churned;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: wide ranges
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT count(*) FROM users
WHERE signup BETWEEN '2023-01-01' AND '2025-06-30' AND spend >= 60000 AND device = 'ios';
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: tags
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT count(*) FROM users WHERE tags @> ARRAY['a1'] AND tags && ARRAY['b3', 'b4', 'c7'] AND NOT churned;
-- @rival DuckDB
-- @rival ClickHouse
SELECT count(*) FROM users WHERE has(tags, 'a1') AND hasAny(tags, ['b3', 'b4', 'c7']) AND NOT churned;

-- @row 1% updated: by one column
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT country, count(*) FROM users WHERE age BETWEEN 25 AND 44 AND NOT churned GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: by two columns
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT plan, device, count(*) FROM users WHERE country IN ('c0', 'c1', 'c7') AND NOT churned
GROUP BY 1, 2 ORDER BY 1, 2;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: by month
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT date_trunc('month', signup)::date, count(*) FROM users WHERE plan = 'pro' GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: top cities
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT city, count(*) FROM users
WHERE country IN ('c0', 'c1', 'c7') AND age BETWEEN 25 AND 44 AND plan <> 'free' AND NOT churned
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: distinct values
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT DISTINCT city FROM users WHERE country = 'c7' ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: filtered counts
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT count(*) FILTER (WHERE churned), count(*) FILTER (WHERE plan = 'pro'), count(*)
FROM users WHERE country = 'c0';
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: totals
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT count(*), sum(spend), max(spend) FROM users
WHERE country IN ('c0', 'c1', 'c7') AND age BETWEEN 25 AND 44 AND plan <> 'free' AND NOT churned;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: totals by group
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT country, sum(spend) FROM users WHERE age BETWEEN 25 AND 44 AND NOT churned GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: revenue
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT category, sum(amount) FROM events WHERE kind = 'buy' GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: buyers
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT count(DISTINCT user_id) FROM events WHERE kind = 'buy' AND day >= '2026-11-30';
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: daily users
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
-- @ours
SELECT day, count(DISTINCT user_id) FROM events WHERE day >= '2026-11-30' GROUP BY 1 ORDER BY 1;
-- @rival DuckDB
-- @rival ClickHouse

-- @row 1% updated: mean of the 14 queries
-- @mean 14
-- @target >= 1.5x

-- @row 1% updated, a connection's first query: count
-- @target >= 1x
-- @runs 1
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
SELECT count(*) FROM users WHERE ctid IS NOT NULL;
-- @ours
SELECT count(id) FROM users
WHERE country IN ('c0', 'c1', 'c7') AND age BETWEEN 25 AND 44 AND plan <> 'free' AND NOT churned;
-- @rival no index
-- @before
SET pgbloom.enable_count_scan = off; SET enable_bitmapscan = off;

-- @row 1% updated, a connection's first query: revenue
-- @target >= 1x
-- @runs 1
-- @before
SET work_mem = '64MB'; SET search_path = bench_changed, public;
SELECT count(*) FROM events WHERE ctid IS NOT NULL;
-- @ours
SELECT category, sum(amount) FROM events WHERE kind = 'buy' GROUP BY 1 ORDER BY 1;
-- @rival no index
-- @before
SET pgbloom.enable_count_scan = off; SET enable_bitmapscan = off;

-- @row Two processes: daily users
-- @target >= 1.6x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT day, count(DISTINCT user_id) FROM events WHERE day >= '2026-11-30' GROUP BY 1 ORDER BY 1;
-- @before
SET max_parallel_workers_per_gather = 1;
-- @rival one process

-- @row Two processes: totals by age and device
-- @target >= 1.6x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT age, device, sum(spend), max(signup) FROM users GROUP BY 1, 2 ORDER BY 1, 2;
-- @before
SET max_parallel_workers_per_gather = 1;
-- @rival one process

-- @row Two processes: a sum of products
-- @target >= 1.6x
-- @before
SET work_mem = '64MB';
-- @ours
SELECT sum(spend::bigint * city) FROM users WHERE NOT churned;
-- @before
SET max_parallel_workers_per_gather = 1;
-- @rival one process
