-- Audience tools on 10M users.

-- @load
-- Of the 1,000 tags, six make the segment, ten are dense, and the rest have 5,000 to 50,000 users.
CREATE TABLE tags (tag text PRIMARY KEY, users bitmap NOT NULL);
INSERT INTO tags
    SELECT tag, bitmap_sample(bitmap_range(0, 10000000), size, row_number() OVER ())
    FROM (VALUES ('buyer', 2000000), ('trial', 500000), ('active', 4000000), ('mobile', 3000000),
                 ('opted_out', 300000), ('staff', 20000)
          UNION ALL SELECT 'dense:' || g, 2000000 FROM generate_series(1, 10) g
          UNION ALL SELECT 'other:' || g, 5000 * (1 + g % 10) FROM generate_series(1, 984) g
    ) t (tag, size);
VACUUM ANALYZE tags;

-- @load
-- Plain SQL gets only the six tags that it needs.
CREATE UNLOGGED TABLE user_tags AS
    SELECT tag COLLATE "C", unnest(users)::int AS id FROM tags WHERE tag !~ ':' ORDER BY 1;
SET maintenance_work_mem = '1GB';
ALTER TABLE user_tags ADD PRIMARY KEY (tag, id);
VACUUM ANALYZE user_tags;

-- @load
SELECT setseed(0.5);
CREATE UNLOGGED TABLE spend AS
    SELECT id, (random() * 1000000)::int AS cents FROM generate_series(0, 9999999) id;
CREATE UNLOGGED TABLE buyers AS SELECT unnest(users)::int AS id FROM tags WHERE tag = 'buyer';
SET maintenance_work_mem = '1GB';
ALTER TABLE spend ADD PRIMARY KEY (id) INCLUDE (cents);
CREATE INDEX ON spend (cents DESC, id);
ALTER TABLE buyers ADD PRIMARY KEY (id);
CREATE TABLE metric AS SELECT bsi_agg(id, cents) AS cents FROM spend;
CREATE VIEW buyer_metric AS SELECT cents, users FROM metric, tags WHERE tag = 'buyer';
VACUUM ANALYZE spend, buyers, metric;

-- @load
-- Ten days, on each of which 2M of the users spend.
CREATE UNLOGGED TABLE day_spend AS
    SELECT day, id::int, abs(hashint8(id + day) % 10000) AS cents
    FROM (SELECT substr(tag, 7)::int AS day, unnest(users) AS id FROM tags WHERE tag LIKE 'dense:%') t;
CREATE TABLE day_metric AS SELECT day, bsi_agg(id, cents) AS cents FROM day_spend GROUP BY day;
CREATE UNLOGGED TABLE changes AS SELECT id, cents FROM day_spend WHERE day = 1;
ALTER TABLE changes ADD PRIMARY KEY (id) INCLUDE (cents);
VACUUM ANALYZE day_spend, day_metric, changes;

-- @row bitmap_eval, 6 of 1,000 tags
-- @ours
SELECT bitmap_max(bitmap_eval(tag, users, '(buyer | trial) & active & mobile & !opted_out & !staff'))
FROM tags;
-- @rival operators
-- @target <= 1.5x
SELECT bitmap_max(((((SELECT users FROM tags WHERE tag = 'buyer') | (SELECT users FROM tags WHERE tag = 'trial'))
    & (SELECT users FROM tags WHERE tag = 'active')) & (SELECT users FROM tags WHERE tag = 'mobile'))
    - (SELECT users FROM tags WHERE tag = 'opted_out') - (SELECT users FROM tags WHERE tag = 'staff'));

-- @row bitmap_eval, 6 of 1,000 tags, counted
-- @ours
SELECT popcount(bitmap_eval(tag, users, '(buyer | trial) & active & mobile & !opted_out & !staff'))
FROM tags;
-- @rival operators
-- @target <= 1.5x
SELECT popcount(((((SELECT users FROM tags WHERE tag = 'buyer') | (SELECT users FROM tags WHERE tag = 'trial'))
    & (SELECT users FROM tags WHERE tag = 'active')) & (SELECT users FROM tags WHERE tag = 'mobile'))
    - (SELECT users FROM tags WHERE tag = 'opted_out') - (SELECT users FROM tags WHERE tag = 'staff'));
-- @rival plain SQL
-- @target >= 100x
-- @runs 2
SELECT count(DISTINCT id) FROM user_tags u
WHERE tag IN ('buyer', 'trial')
  AND EXISTS (SELECT FROM user_tags WHERE tag = 'active' AND id = u.id)
  AND EXISTS (SELECT FROM user_tags WHERE tag = 'mobile' AND id = u.id)
  AND NOT EXISTS (SELECT FROM user_tags WHERE tag IN ('opted_out', 'staff') AND id = u.id);
-- @before
SET work_mem = '1GB';

-- @row bitmap_at_least, 3 of 10 dense tags
-- @target >= 100x
-- @ours
SELECT popcount(bitmap_at_least(users, 3)) FROM tags WHERE tag LIKE 'dense:%';
-- @rival unnest and GROUP BY
-- @runs 1
SELECT count(*) FROM (SELECT FROM (SELECT unnest(users) AS id FROM tags WHERE tag LIKE 'dense:%') u
                      GROUP BY id HAVING count(*) >= 3) s;
-- @before
SET work_mem = '1GB';

-- @row bitmap_at_least, 5 of 984 sparse tags
-- @ours
SELECT popcount(bitmap_at_least(users, 5)) FROM tags WHERE tag LIKE 'other:%';
-- @floor bit_or
SELECT popcount(bit_or(users)) FROM tags WHERE tag LIKE 'other:%';

-- @row bitmap_sample, 1,000 of 2M
-- @target >= 100x
-- @ours
SELECT popcount(bitmap_sample(users, 1000, 1)) FROM tags WHERE tag = 'buyer';
-- @rival ORDER BY random()
SELECT count(*) FROM (SELECT id FROM buyers ORDER BY random() LIMIT 1000) s;

-- @row bitmap_split, 2M into 10% and 90%
-- @ours
SELECT popcount(parts[1]) + popcount(parts[2])
FROM tags, bitmap_split(users, '{1,9}', 1) parts WHERE tag = 'buyer';
-- @rival GROUP BY a hash
SELECT sum(n) FROM (SELECT count(*) AS n FROM buyers GROUP BY hashint4(id) % 10 = 0) s;

-- @row bsi_sum over 2M of 10M
-- @target >= 20x
-- @ours
SELECT bsi_sum(cents, users) FROM buyer_metric;
-- @rival plain SQL, merge join
SELECT sum(cents) FROM spend JOIN buyers USING (id);
-- @before
SET enable_hashjoin = off;
-- @rival plain SQL, hash join
-- @runs 1
SELECT sum(cents) FROM spend JOIN buyers USING (id);
-- @before
SET work_mem = '1GB';
SET enable_mergejoin = off;

-- @row bsi_between over 2M of 10M, 30% in range
-- @target >= 20x
-- @ours
SELECT popcount(bsi_between(cents, 200000, 500000) & users) FROM buyer_metric;
-- @rival plain SQL, merge join
SELECT count(*) FROM spend JOIN buyers USING (id) WHERE cents BETWEEN 200000 AND 500000;
-- @before
SET enable_hashjoin = off;
-- @rival plain SQL, hash join
-- @runs 2
SELECT count(*) FROM spend JOIN buyers USING (id) WHERE cents BETWEEN 200000 AND 500000;
-- @before
SET work_mem = '1GB';
SET enable_mergejoin = off;

-- @row bsi_top, 100 of 2M of 10M
-- @target >= 20x
-- @ours
SELECT sum(id) FROM buyer_metric, unnest(bsi_top(cents, 100, users)) id;
-- @rival plain SQL, with a B-tree on the value
SELECT sum(id) FROM (SELECT id FROM spend JOIN buyers USING (id) ORDER BY cents DESC, id LIMIT 100) s;
-- @rival plain SQL, without that index
-- @target >= 20x
SELECT sum(id) FROM (SELECT id FROM spend JOIN buyers USING (id) ORDER BY cents + 0 DESC, id LIMIT 100) s;
-- @before
SET enable_hashjoin = off;

-- @row bsi_top, 100,000 of 2M of 10M
-- @target >= 20x
-- @check
SELECT sum(id) FROM top, unnest(ids) id;
-- @before
CREATE TEMP TABLE top (ids bitmap);
-- @reset
TRUNCATE top;
-- @ours
INSERT INTO top SELECT bsi_top(cents, 100000, users) FROM buyer_metric;
-- @rival plain SQL, with a B-tree on the value
INSERT INTO top SELECT bitmap_agg(id)
FROM (SELECT id FROM spend JOIN buyers USING (id) ORDER BY cents DESC, id LIMIT 100000) s;

-- @row bsi_bottom, 100,000 of 2M of 10M
-- @target >= 20x
-- @ours
SELECT popcount(b), bitmap_max(b) FROM buyer_metric, bsi_bottom(cents, 100000, users) b;
-- @rival plain SQL, with a B-tree on the value
SELECT count(*), max(id)
FROM (SELECT id FROM spend JOIN buyers USING (id) ORDER BY cents, id LIMIT 100000) s;

-- @row bsi_add_agg, 10 maps of 2M of 10M
-- @target >= 20x
-- @ours
SELECT bsi_max(bsi_add_agg(cents)) FROM day_metric;
-- @rival plain SQL
-- @runs 1
SELECT max(total) FROM (SELECT sum(cents) AS total FROM day_spend GROUP BY id) s;
-- @before
SET work_mem = '2GB';

-- @row bsi_set, 2M of 10M
-- @target >= 20x
-- @ours
SELECT bsi_sum(bsi_set(m.cents, d.cents)) FROM metric m, day_metric d WHERE day = 1;
-- @rival plain SQL, merge join
-- @runs 2
SELECT sum(coalesce(c.cents, s.cents)) FROM spend s FULL JOIN changes c USING (id);
-- @before
SET enable_hashjoin = off;

-- @row bsi_remove, 2M of 10M
-- @target >= 20x
-- @ours
SELECT bsi_sum(bsi_remove(cents, users)) FROM buyer_metric;
-- @rival plain SQL, merge join
-- @runs 2
SELECT sum(cents) FROM spend s WHERE NOT EXISTS (SELECT FROM buyers WHERE id = s.id);
-- @before
SET enable_hashjoin = off;

-- @row bitmap_regions of 6 tags
-- @target >= 20x
-- @ours
SELECT popcount(members)
FROM bitmap_regions(ARRAY(SELECT users FROM tags WHERE tag !~ ':')) ORDER BY 1;
-- @rival plain SQL
-- @runs 1
SELECT count(*)
FROM (SELECT bit_or(1 << array_position('{buyer,trial,active,mobile,opted_out,staff}', tag)) AS region
      FROM user_tags GROUP BY id) s
GROUP BY region ORDER BY 1;
-- @before
SET work_mem = '2GB';

-- @row bitmap_regions of 100 sparse tags
-- @ours
SELECT count(*) FROM bitmap_regions(ARRAY(SELECT users FROM tags WHERE tag LIKE 'other:%' ORDER BY tag LIMIT 100));
-- @rival unnest and GROUP BY
-- @runs 1
SELECT count(DISTINCT region)
FROM (SELECT array_agg(tag ORDER BY tag) AS region
      FROM (SELECT * FROM tags WHERE tag LIKE 'other:%' ORDER BY tag LIMIT 100) t, unnest(users) id GROUP BY id) s;
-- @before
SET work_mem = '1GB';

-- @row bsi_agg, 10M rows
-- @ours
SELECT bsi_max(bsi_agg(id, cents)) FROM spend;
-- @floor sum
SELECT sum(cents) FROM spend;

-- @row Size of a bsi of 10M values below 1M
-- @measure bytes
-- @ours
SELECT pg_column_size(cents) FROM metric;
-- @rival a table
SELECT pg_table_size('spend');
