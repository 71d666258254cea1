-- Fetching an audience's rows through a B-tree. "id" follows the table's order and "shuffled" does
-- not. Every set comes from a subquery, so its size is unknown to the planner.

-- @load
CREATE UNLOGGED TABLE users AS
SELECT g AS id, (g * 6180339::bigint % 10000019)::int AS shuffled, g % 100 AS age, g::bigint AS visits
FROM generate_series(1, 10000000) g;
SET maintenance_work_mem = '512MB';
CREATE UNIQUE INDEX ON users (id);
CREATE UNIQUE INDEX ON users (shuffled);
SELECT setseed(0.5);
CREATE TABLE audience (size int PRIMARY KEY, b bitmap NOT NULL);
INSERT INTO audience
SELECT n, (SELECT bitmap_agg((random() * 1e7)::int) FROM generate_series(1, n))
FROM unnest('{10,1000,100000,1000000}'::int[]) n;
INSERT INTO audience VALUES (50000000, bitmap_range(0, 50000000));
VACUUM ANALYZE users, audience;

-- @row Rows of 1,000 members among 10M, by B-tree
-- @target >= 100x
-- @ours
SELECT sum(age) FROM users WHERE shuffled <@ (SELECT b FROM audience WHERE size = 1000);
-- @rival sequential scan
SELECT sum(age) FROM users WHERE (shuffled <@ (SELECT b FROM audience WHERE size = 1000)) IS TRUE;

-- @row Rows of 10 members, against the best forced plan
-- @target <= 2x
-- @ours
SELECT sum(age) FROM users WHERE shuffled <@ (SELECT b FROM audience WHERE size = 10);
-- @rival id = ANY (array)
SELECT sum(age) FROM users WHERE shuffled = ANY ((SELECT b::int[] FROM audience WHERE size = 10)::int[]);

-- @row Rows of 100,000 members, against the best forced plan
-- @target <= 2x
-- @ours
SELECT sum(age) FROM users WHERE shuffled <@ (SELECT b FROM audience WHERE size = 100000);
-- @rival id = ANY (array)
SELECT sum(age) FROM users WHERE shuffled = ANY ((SELECT b::int[] FROM audience WHERE size = 100000)::int[]);
-- @rival set scan
SELECT sum(age) FROM users WHERE shuffled <@ (SELECT b FROM audience WHERE size = 100000);
-- @before
SET enable_indexscan = off;

-- @row Rows of 100,000 members in table order, against the best forced plan
-- @target <= 2x
-- @ours
SELECT sum(age) FROM users WHERE id <@ (SELECT b FROM audience WHERE size = 100000);
-- @rival id = ANY (array)
SELECT sum(age) FROM users WHERE id = ANY ((SELECT b::int[] FROM audience WHERE size = 100000)::int[]);
-- @rival set scan
SELECT sum(age) FROM users WHERE id <@ (SELECT b FROM audience WHERE size = 100000);
-- @before
SET enable_indexscan = off;

-- @row Rows of 1M members, against the best forced plan
-- @target <= 2x
-- @ours
SELECT sum(age) FROM users WHERE shuffled <@ (SELECT b FROM audience WHERE size = 1000000);
-- @rival id = ANY (array)
SELECT sum(age) FROM users WHERE shuffled = ANY ((SELECT b::int[] FROM audience WHERE size = 1000000)::int[]);
-- @rival set scan
SELECT sum(age) FROM users WHERE shuffled <@ (SELECT b FROM audience WHERE size = 1000000);
-- @before
SET enable_indexscan = off;

-- @row Rows of 50M members, against the best forced plan
-- @target <= 2x
-- @ours
SELECT sum(age) FROM users WHERE shuffled <@ (SELECT b FROM audience WHERE size = 50000000);
-- @rival set scan
SELECT sum(age) FROM users WHERE shuffled <@ (SELECT b FROM audience WHERE size = 50000000);
-- @before
SET enable_indexscan = off;

-- @row Last 50 rows of 100,000 members, by ORDER BY and LIMIT
-- @target >= 2x
-- @ours
SELECT sum(age) FROM (SELECT age FROM users WHERE shuffled <@ (SELECT b FROM audience WHERE size = 100000)
                      ORDER BY shuffled DESC LIMIT 50) page;
-- @rival id = ANY (array)
SELECT sum(age) FROM (SELECT age FROM users
                      WHERE shuffled = ANY ((SELECT b::int[] FROM audience WHERE size = 100000)::int[])
                      ORDER BY shuffled DESC LIMIT 50) page;

-- @load
-- @needs roaringbitmap
CREATE TABLE rival AS SELECT size, rb_build(b::int[]) AS b FROM audience WHERE size <= 1000000;
ANALYZE rival;

-- @row Rows of 100,000 members among 10M, where both descend for each
-- @target >= 1x
-- @ours
SELECT sum(age) FROM users WHERE id <@ (SELECT b FROM audience WHERE size = 100000);
-- @rival pg_roaringbitmap
SELECT sum(age) FROM users WHERE id = ANY ((SELECT rb_to_array(b) FROM rival WHERE size = 100000)::int[]);

-- @row Rows of 1M members among 10M
-- @target >= 2x
-- @ours
SELECT sum(age) FROM users WHERE id <@ (SELECT b FROM audience WHERE size = 1000000);
-- @rival pg_roaringbitmap
SELECT sum(age) FROM users WHERE id = ANY ((SELECT rb_to_array(b) FROM rival WHERE size = 1000000)::int[]);
