-- Row estimates on skewed data. Each must be within a factor of 3 of the true count.
SELECT setseed(0.75);
SET max_parallel_workers_per_gather = 0;
SET jit = off;

CREATE FUNCTION plan_of(query text, options text DEFAULT '') RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (%s FORMAT JSON) %s', options, query) INTO plan;
    RETURN plan -> 0 -> 'Plan';
END $$;

-- Lists the queries whose estimate is off, and then counts those that were checked.
CREATE FUNCTION misjudged(VARIADIC queries text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format('%s: %s rows, estimated %s', left(query, 100), actual, estimated)
    FROM unnest(queries) query, plan_of(query, 'ANALYZE, TIMING OFF,') plan,
         greatest((plan ->> 'Actual Rows')::float8, 1) actual, float8(plan ->> 'Plan Rows') estimated
    WHERE estimated NOT BETWEEN actual / 3 AND actual * 3
    UNION ALL SELECT cardinality(queries) || ' checked'
$$;

-- Small ids are common, sizes vary from 0 to 60, and a tenth of the rows are NULL.
CREATE TABLE posts AS
SELECT g AS id, CASE WHEN g % 10 <> 0 THEN
           (SELECT bitmap_agg((random() ^ 4 * 20000)::int) FROM generate_series(1, (g % 100) * (g % 100) / 160))
       END AS tags
FROM generate_series(1, 50000) g;
CREATE TABLE users AS SELECT g AS id, g * 1000003::bigint AS sparse, 'user' || g AS name
FROM generate_series(1, 100000) g;
CREATE TABLE events AS SELECT (random() ^ 3 * 20000)::int AS user_id FROM generate_series(1, 200000);
ANALYZE posts, users, events;

SELECT (most_common_elems::text::bigint[])[1:3] AS common,
       elem_count_histogram[1] AS smallest, elem_count_histogram[101] BETWEEN 50 AND 61 AS largest
FROM pg_stats WHERE tablename = 'posts' AND attname = 'tags';

SELECT misjudged(VARIADIC ARRAY(SELECT 'SELECT FROM posts WHERE ' || unnest(ARRAY[
    'tags @> 0', 'tags @> 7::smallint', '150 <@ tags', 'bitmap_contains(tags, 1000)', 'tags @> 6000',
    'tags @> 30000', 'tags @> -1', 'NOT tags @> 0',
    $$tags && '{0,1,2}'$$, $$'{900,5000,15000}' && tags$$, 'tags && bitmap_range(10000, 10100)',
    'tags && bitmap_range(5000, 9000000)', 'tags && bitmap_range(30000, 9000000)', $$tags && '{}'$$,
    $$tags @> '{0,1}'$$, $$tags @> '{1,20}'$$, $$tags @> '{}'$$, $$tags @> '{0,30000}'$$,
    $$tags <@ '{}'$$, 'tags <@ bitmap_range(0, 2000)', 'tags <@ bitmap_range(0, 30000)', $$tags = '{}'$$
])));

SELECT misjudged(VARIADIC ARRAY(
    SELECT format(query, b) FROM (VALUES ('SELECT FROM users WHERE id <@ %L::bitmap'),
                                         ('SELECT FROM events WHERE %L::bitmap @> user_id')) q (query),
    (SELECT bitmap_agg(g) FROM generate_series(50, 100000, 97) g
     UNION ALL SELECT bitmap_agg(g) FROM generate_series(9000, 19000, 500) g
     UNION ALL VALUES ('{}'::bitmap), (bitmap_range(0, 100)), (bitmap_range(15000, 16000)),
         (bitmap_range(-5000000, 5000000)), (bitmap_range(200000, 900000))) s (b)));

SELECT misjudged(
    format('SELECT FROM users WHERE sparse <@ %L::bitmap', (SELECT bitmap_agg(sparse) FROM users WHERE id % 200 = 0)),
    'SELECT FROM users WHERE sparse <@ bitmap_range(5000000000, 5100000000)',
    'SELECT FROM unnest(bitmap_range(0, 12345))',
    $$SELECT unnest('{1,2,3}'::bitmap)$$,
    'SELECT unnest(tags) FROM posts',
    'SELECT FROM posts, unnest(tags)',
    'SELECT FROM posts JOIN users ON users.id <@ tags WHERE posts.id BETWEEN 30 AND 69',
    'SELECT FROM users WHERE EXISTS (SELECT FROM posts WHERE users.id <@ tags AND posts.id BETWEEN 50 AND 59)');

-- Most ids here are too rare for ANALYZE to see.
CREATE TABLE clicks AS SELECT floor(1e6 ^ random())::int AS user_id FROM generate_series(1, 300000);
ANALYZE clicks;
SELECT misjudged(VARIADIC ARRAY(
    SELECT unnest(ARRAY[format('SELECT FROM clicks WHERE user_id <@ %L::bitmap', bitmap_agg(g)),
                        format('SELECT FROM clicks WHERE user_id <@ %L::bloomfilter', bloom_agg(g))])
    FROM (VALUES (300, 400, 1), (5000, 900000, 97), (500000, 570000, 7)) v (lo, hi, step),
         generate_series(lo, hi, step) g
    GROUP BY lo));

-- Filters: the keys that they hold, and their false positives.
SELECT misjudged(VARIADIC ARRAY(
    SELECT format('SELECT FROM users WHERE name <@ %L::bloomfilter', bloom_agg(name, NULL, fpp))
    FROM users, (VALUES (2, 0.01), (50, 0.001), (1000, 0.01), (1000, 1e-6)) v (step, fpp)
    WHERE id % step = 0 GROUP BY step, fpp
    UNION ALL
    SELECT format('SELECT FROM events WHERE bloom_contains(%L::bloomfilter, user_id)', bloom_agg(g))
    FROM (VALUES (0, 20), (100, 3000), (12000, 20000)) v (lo, hi), generate_series(lo, hi) g GROUP BY lo
    UNION ALL
    SELECT format('SELECT FROM users WHERE %L::countingbloom @> id', counting_bloom_agg(g, 5000))
    FROM generate_series(1, 5000) g));

-- Sets of billions are analyzed by slices, and do not hide the small ones.
CREATE TABLE mixed AS SELECT tags FROM posts WHERE id <= 5000
UNION ALL SELECT bitmap_range(0, 3000000000 + g) FROM generate_series(1, 20) g;
CREATE TABLE odd (nothing bitmap, empty bitmap, ends bitmap);
INSERT INTO odd VALUES (NULL, '{}', '{-9223372036854775808,9223372036854775807}');
ANALYZE mixed, odd;
SELECT misjudged('SELECT FROM mixed WHERE tags @> 0', 'SELECT FROM mixed WHERE tags @> 40',
                 'SELECT FROM mixed WHERE tags @> 2000000000', 'SELECT FROM odd WHERE nothing @> 1',
                 $$SELECT FROM odd WHERE empty <@ '{1}'$$, 'SELECT FROM odd WHERE ends && ends',
                 'SELECT FROM odd WHERE ends @> -9223372036854775808');

-- Reading large sets is slow, so their few table pages do not win over an index.
CREATE TABLE large AS
SELECT (SELECT bitmap_agg(g * 10 + i * 7) FROM generate_series(1, 1500) i WHERE g > 0) AS b
FROM generate_series(1, 100) g;
CREATE INDEX ON large USING gin (b);
ANALYZE large;
SELECT plan_of('SELECT FROM large WHERE b @> 17') ->> 'Node Type' AS scan;

-- On an operator of other types, the estimators give their defaults.
CREATE OPERATOR <@@ (LEFTARG = text, RIGHTARG = text, FUNCTION = starts_with, RESTRICT = bitmap_selectivity);
CREATE OPERATOR @@> (LEFTARG = text, RIGHTARG = text, FUNCTION = starts_with, RESTRICT = bloom_selectivity);
SELECT plan_of($$SELECT FROM users WHERE name <@@ 'u'$$) -> 'Plan Rows' AS as_set,
       plan_of($$SELECT FROM users WHERE name @@> 'u'$$) -> 'Plan Rows' AS as_filter;
DROP OPERATOR <@@ (text, text), @@> (text, text);

-- One who may not read every row gets the same estimate for common and for absent members.
CREATE ROLE regress_estimate_reader;
GRANT SELECT ON posts, events TO regress_estimate_reader;
ALTER TABLE posts ENABLE ROW LEVEL SECURITY;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON posts USING (id < 25000);
CREATE POLICY some_rows ON events USING (user_id % 2 = 0 OR user_id > 5);
CREATE VIEW revealing AS
SELECT plan_of(format(query, 0)) -> 'Plan Rows' <> plan_of(format(query, 99999)) -> 'Plan Rows' AS differs, query
FROM unnest(ARRAY['SELECT FROM posts WHERE tags @> %s', $$SELECT FROM posts WHERE tags && '{%s}'$$,
                  $$SELECT FROM posts WHERE tags = '{%s}'$$,
                  $$SELECT FROM events WHERE user_id <@ '{%s}'::bitmap$$,
                  'SELECT FROM events WHERE user_id <@ bloom_add(bloom_empty(10), %s)']) query;
GRANT SELECT ON revealing TO regress_estimate_reader;
SELECT * FROM revealing;
SET ROLE regress_estimate_reader;
SELECT * FROM revealing;
SELECT count(*) FROM pg_stats WHERE tablename = 'posts';
RESET ROLE;

-- So does one who sees the rows through a barrier view, also where other views come between.
ALTER TABLE posts DISABLE ROW LEVEL SECURITY;
ALTER TABLE events DISABLE ROW LEVEL SECURITY;
REVOKE SELECT ON posts, events FROM regress_estimate_reader;
CREATE VIEW plain AS SELECT * FROM posts WHERE id < 25000;
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM plain;
CREATE VIEW nested WITH (security_barrier) AS SELECT * FROM (SELECT * FROM plain ORDER BY id) p;
CREATE VIEW joined WITH (security_barrier) AS SELECT * FROM plain UNION ALL SELECT * FROM plain;
CREATE VIEW some_events WITH (security_barrier) AS SELECT * FROM events WHERE user_id % 2 = 1;
CREATE OR REPLACE VIEW revealing AS
SELECT plan_of(format(query, 0)) -> 'Plan Rows' <> plan_of(format(query, 99999)) -> 'Plan Rows' AS differs, query
FROM unnest(ARRAY['SELECT FROM plain WHERE tags @> %s', 'SELECT FROM barrier WHERE tags @> %s',
                  $$SELECT FROM nested WHERE tags && '{%s}'$$, $$SELECT FROM joined WHERE tags @> '{%s}'$$,
                  $$SELECT FROM some_events WHERE user_id <@ '{%s}'::bitmap$$]) query;
GRANT SELECT ON plain, barrier, nested, joined, some_events TO regress_estimate_reader;
SELECT * FROM revealing;
SET ROLE regress_estimate_reader;
SELECT * FROM revealing;
RESET ROLE;

DROP VIEW revealing, plain, barrier, nested, joined, some_events;
DROP TABLE posts, users, events, clicks, mixed, odd, large;
DROP FUNCTION plan_of, misjudged;
DROP ROLE regress_estimate_reader;
