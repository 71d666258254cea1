-- Merging many filters, against only reading them.

-- @load
-- Each day sees 300,000 of 900,000 users, and 20,000 new orders.
CREATE TABLE days AS
SELECT day,
       (SELECT bloom_agg(abs(hashint8(day * 1000000 + g)) % 900000, 1e6)
        FROM generate_series(1, 360000) g) AS users,
       (SELECT bloom_agg(day * 20000 + g, 2.5e6) FROM generate_series(1, 20000) g) AS orders
FROM generate_series(1, 100) day;
CREATE TABLE visits AS
SELECT bloom_agg(abs(hashint8(g)) % 1800000, 2e6) AS pages
FROM generate_series(1, 10000000) g GROUP BY g / 10;
CREATE TABLE shops AS
SELECT g % 500 AS shop, bloom_agg(abs(hashint8(g * 1000 + i)) % 900, 1000) AS buyers
FROM generate_series(1, 50000) g, generate_series(1, 250) i GROUP BY g;
CREATE TABLE overfull AS
SELECT (SELECT bloom_agg(day * 50000 + g, 1e5) FROM generate_series(1, 50000) g) AS users
FROM generate_series(1, 30) day;
CREATE TABLE keys AS SELECT hashint8extended(g, 0) AS key FROM generate_series(1, 5000000) g;
VACUUM (FREEZE, ANALYZE) days, visits, shops, overfull, keys;

-- @row bit_or of 100 stored filters of 1.3 MB
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT bloom_count(bit_or(users)) FROM days;
-- @floor reading them
SELECT sum(length(users::bytea)) FROM days;

-- @row bit_or of 100 stored lists of 20,000 keys
-- @ours
SELECT bloom_count(bit_or(orders)) FROM days;
-- @floor bloom_agg of as many keys
SELECT bloom_count(bloom_agg(key, 2.5e6)) FROM (TABLE keys LIMIT 2000000) some_keys;

-- @row bit_or of 1M filters of 10 keys
-- @ours
SELECT bloom_count(bit_or(pages)) FROM visits;
-- @floor reading them
SELECT sum(length(pages::bytea)) FROM visits;

-- @row bit_or of 1M filters of 10 keys, in parallel
-- @before
SET max_parallel_workers_per_gather = 1;
-- @ours
SELECT bloom_count(bit_or(pages)) FROM visits;
-- @floor reading them
SELECT sum(length(pages::bytea)) FROM visits;

-- @row bit_or of 50,000 filters of 1.3 kB, in 500 groups
-- @ours
SELECT sum(bloom_count(f)) FROM (SELECT bit_or(buyers) AS f FROM shops GROUP BY shop) groups;
-- @floor reading them
SELECT sum(n) FROM (SELECT sum(length(buyers::bytea)) AS n FROM shops GROUP BY shop) groups;

-- @row Running bit_or of 100 stored filters of 1.3 MB
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT sum(bloom_count(f)) FROM (SELECT bit_or(users) OVER (ORDER BY day) AS f FROM days) frames;
-- @floor reading them
SELECT sum(length(users::bytea)) FROM days;

-- @row bit_or of 30 half-full filters, 15 times their capacity
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT bloom_count(bit_or(users)) FROM overfull;
-- @floor reading them
SELECT sum(length(users::bytea)) FROM overfull;

-- @row bloom_agg, self-sized, 5M bigints, in parallel
-- @before
SET max_parallel_workers_per_gather = 1;
-- @ours
SELECT bloom_count(bloom_agg(key)) FROM keys;
-- @floor count(key)
SELECT count(key) FROM keys;

-- @row bloom_agg with a capacity, 5M bigints, in parallel
-- @before
SET max_parallel_workers_per_gather = 1;
-- @ours
SELECT bloom_count(bloom_agg(key, 5e6)) FROM keys;
-- @floor count(key)
SELECT count(key) FROM keys;
