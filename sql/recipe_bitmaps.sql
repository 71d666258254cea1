-- Each answer of the recipes that use bitmaps, against plain SQL. Every line should be "t".
\set recipe tag_audiences
\i sql/recipe_helpers.psql
CREATE TABLE flags AS
    SELECT user_id, bool_or(tag = 'buyer') AS buyer, bool_or(tag = 'active') AS active,
           bool_or(tag IN ('buyer', 'trial')) AND bool_or(tag = 'city:oslo')
           AND NOT bool_or(tag = 'opted out') AS chosen
    FROM user_tags GROUP BY user_id;
SELECT pg_temp.same('TABLE pair', $$
    SELECT count(*) FILTER (WHERE buyer AND active), count(*) FILTER (WHERE buyer OR active),
           count(*) FILTER (WHERE buyer <> active), count(*) FILTER (WHERE buyer AND NOT active) FROM flags$$);
SELECT pg_temp.same($$SELECT unnest(segment('everyone & !active'))$$, 'SELECT user_id FROM flags WHERE NOT active');
SELECT pg_temp.same('SELECT unnest(users) FROM campaign', 'SELECT user_id FROM flags WHERE chosen');
SELECT pg_temp.same('SELECT tag, users FROM profile',
    'SELECT tag, count(*) FILTER (WHERE chosen) FROM user_tags JOIN flags USING (user_id) GROUP BY tag');
SELECT pg_temp.same('TABLE third_page', 'SELECT user_id FROM flags WHERE chosen ORDER BY 1 LIMIT 10 OFFSET 20');
SELECT pg_temp.same('TABLE next_page', 'SELECT user_id FROM flags WHERE chosen AND user_id > 5000 ORDER BY 1 LIMIT 10');
SELECT pg_temp.same('SELECT unnest(held_out) FROM experiment UNION ALL SELECT unnest(treated) FROM experiment',
    'SELECT user_id FROM flags WHERE chosen');
SELECT pg_temp.same('TABLE overlap', $$
    SELECT tags, count(*) FROM (SELECT array_agg(tag ORDER BY tag) AS tags FROM user_tags
                                WHERE tag IN ('active', 'buyer', 'trial') GROUP BY user_id) u GROUP BY tags$$);
SELECT unknown_tags('(byer | trial) & !"opted-out"') = '{byer,opted-out}' AND unknown_tags('buyer') = '{}';
-- A misspelt tag is an error, wherever it stands.
SELECT bool_and(pg_temp.fails(format('SELECT segment(%L)', expr), 'unknown tag "byer"'))
FROM unnest(ARRAY['byer', 'byer | trial', 'active & byer', 'active & !byer']) expr;
CREATE TABLE earlier AS TABLE experiment;
UPDATE campaign SET users = segment('everyone');
SELECT e.held_out <@ x.held_out AND e.treated <@ x.treated AND popcount(x.held_out) BETWEEN 1850 AND 2150
FROM earlier e, experiment x;
DROP SCHEMA tag_audiences CASCADE;

\set recipe daily_activity
\i sql/recipe_helpers.psql
CREATE TABLE visit AS SELECT day, user_id FROM events WHERE action = 'visit';
ANALYZE visit;
SELECT pg_temp.same('TABLE active_users', $$
    SELECT d.day, count(DISTINCT user_id) FILTER (WHERE v.day = d.day),
           count(DISTINCT user_id) FILTER (WHERE v.day > d.day - 7), count(DISTINCT user_id)
    FROM (SELECT DISTINCT day FROM visit) d JOIN visit v ON v.day BETWEEN d.day - 29 AND d.day GROUP BY 1$$);
SELECT pg_temp.same($$
    SELECT day, new_users, later, n FROM retention, unnest(returned) WITH ORDINALITY r (n, later) WHERE new_users > 0$$, $$
    SELECT f.day, count(*), later, count(v.day)
    FROM (SELECT user_id, min(day) AS day FROM visit GROUP BY 1) f CROSS JOIN generate_series(1, 7) later
    LEFT JOIN visit v ON v.user_id = f.user_id AND v.day = f.day + later GROUP BY 1, 3$$);
ANALYZE events;
DELETE FROM events WHERE action = 'cart' AND day = '2025-01-09';
DELETE FROM activity WHERE action = 'cart' AND day = '2025-01-09';
SELECT pg_temp.same(format($$SELECT step, users FROM funnel('{visit,cart,pay}', '2025-01-03', '2025-01-31', %s)$$, days),
                    format($$
    SELECT step, users
    FROM (SELECT ARRAY[count(DISTINCT v.user_id), count(DISTINCT c.user_id), count(DISTINCT p.user_id)] AS counts
          FROM visit v
          LEFT JOIN events c ON c.action = 'cart' AND c.user_id = v.user_id AND c.day >= v.day AND c.day < v.day + %1$s
          LEFT JOIN events p ON p.action = 'pay' AND p.user_id = c.user_id AND p.day >= c.day AND p.day < v.day + %1$s
          WHERE v.day BETWEEN '2025-01-03' AND '2025-01-31') s, unnest(counts) WITH ORDINALITY u (users, step)$$, days))
FROM unnest('{1,7,30}'::int[]) days;
SELECT array_agg(users ORDER BY step) = '{0,0}' FROM funnel('{unheard of,pay}', '2025-01-01', '2025-01-31', 7);
INSERT INTO visit VALUES ('2025-02-15', 7);
SELECT pg_temp.same('TABLE streak', $$
    SELECT user_id, min(day), count(*)
    FROM (SELECT *, day - row_number() OVER (PARTITION BY user_id ORDER BY day)::int AS island FROM visit) v
    GROUP BY user_id, island$$);
DROP SCHEMA daily_activity CASCADE;

\set recipe frequency
\i sql/recipe_helpers.psql
CREATE VIEW recent AS SELECT * FROM orders WHERE day > date '2025-02-15' - 30 AND day <= '2025-02-15';
SELECT pg_temp.same($$SELECT unnest(on_days(2, '2025-02-15'))$$,
    'SELECT user_id FROM recent GROUP BY user_id HAVING count(DISTINCT day) >= 2');
SELECT pg_temp.same($$SELECT unnest(with_orders(2, '2025-02-15'))$$,
    'SELECT user_id FROM recent GROUP BY user_id HAVING count(*) >= 2');
SELECT on_days(2, '2025-02-15') <> with_orders(2, '2025-02-15');
DROP SCHEMA frequency CASCADE;

-- test/t/recipe_concurrent.pl adds concurrency.
\set recipe concurrent_writers
\i sql/recipe_helpers.psql
SELECT members('active') = '{1,3,4}' AND NOT EXISTS (TABLE pending);
SELECT bool_and(pg_temp.fails(statement, 'unknown tag "activ"'))
FROM unnest(ARRAY[$$SELECT members('activ')$$, $$CALL set_tag('activ', 1, false)$$, $$CALL fold('activ')$$]) statement;
INSERT INTO audience VALUES ('new', '{}');
CREATE TABLE event AS
    SELECT n, abs(hashint4(n) % 200) AS user_id, hashint4(-n) > 0 AS present FROM generate_series(1, 1050) n;
DO $$
DECLARE
    e event;
BEGIN
    FOR e IN TABLE event ORDER BY n LOOP
        CALL set_tag('new', e.user_id, e.present);
        IF e.n % 100 = 0 THEN CALL fold('new'); END IF;
    END LOOP;
END $$;
SELECT pg_temp.same($$SELECT unnest(members('new'))$$,
    'SELECT user_id FROM (SELECT DISTINCT ON (user_id) * FROM event ORDER BY user_id, n DESC) e WHERE present');
DROP SCHEMA concurrent_writers CASCADE;

\set recipe live_audiences
\i sql/recipe_helpers.psql
CALL set_tag(7, 'vip', true);
SELECT tags FROM users WHERE id = 7;
SELECT pg_temp.same('SELECT unnest(members) FROM vips',
                    'SELECT g::bigint FROM generate_series(30, 20000, 10) g UNION ALL SELECT 7');
EXPLAIN (COSTS off) TABLE vips;
DROP SCHEMA live_audiences CASCADE;

\set recipe dense_ids
\i sql/recipe_helpers.psql
SELECT pg_temp.same('TABLE active_staff', $$
    SELECT user_key FROM user_tags WHERE tag = 'active' INTERSECT SELECT user_key FROM user_tags WHERE tag = 'staff'$$);
SELECT pg_temp.same('SELECT tag, to_keys(users) FROM audience', 'TABLE user_tags');
SELECT max(id) = (SELECT count(DISTINCT user_key) FROM user_tags) FROM dictionary;
DROP SCHEMA dense_ids CASCADE;
-- With text keys, as the recipe says to adapt it.
\set adapted `sed s/uuid/text/g examples/dense_ids.sql`
\o /dev/null
:adapted
\o
CREATE TABLE typed AS SELECT to_bitmap('{a@example.com,B,B,NULL}') AS users;
SELECT pg_temp.same('SELECT to_keys(users) FROM typed', $$VALUES ('a@example.com'), ('B')$$);
SELECT pg_temp.same('SELECT tag, to_keys(users) FROM audience', 'TABLE user_tags');
DROP SCHEMA dense_ids CASCADE;

\set recipe ipv4
\i sql/recipe_helpers.psql
SELECT pg_temp.same('TABLE distinct_ips',
    'SELECT day, count(DISTINCT ip) FROM log WHERE family(ip) = 4 GROUP BY ROLLUP (day)');
CREATE FUNCTION by_rules(ip inet) RETURNS boolean
    RETURN (SELECT NOT bool_or(allow) FROM rule WHERE ip <<= network);
SELECT pg_temp.same('TABLE blocked_visitors', 'SELECT DISTINCT ip FROM log WHERE by_rules(ip)');
INSERT INTO log SELECT '2025-01-01', unnest('{9.255.255.255,10.0.0.0,10.127.255.255,10.128.0.0,192.0.2.6,192.0.2.7,
                                              192.0.2.8,0.0.0.0,255.255.255.255}'::inet[]);
SELECT pg_temp.same('TABLE blocked_requests', 'SELECT * FROM log WHERE by_rules(ip)');
-- The blocklist follows its rules.
INSERT INTO rule VALUES ('128.0.0.0/4', false);
DELETE FROM rule WHERE allow;
SELECT pg_temp.same('TABLE blocked_requests', 'SELECT * FROM log WHERE by_rules(ip)');
SET session_replication_role = replica;
INSERT INTO rule VALUES ('144.0.0.0/4', false);
RESET session_replication_role;
SELECT pg_temp.same('SELECT * FROM log WHERE NOT is_blocked(ip)', 'SELECT * FROM log WHERE by_rules(ip) IS NOT TRUE');
SELECT ip_number('::ffff:10.0.0.1') = ip_number('10.0.0.1') AND ip_number('::ffff:255.255.255.255') = 4294967295
       AND ip_number('::fffe:10.0.0.1') IS NULL;
SELECT pg_column_size(bitmap_range(ip_number('10.0.0.0'), ip_number('11.0.0.0'))) < 3000;
DROP SCHEMA ipv4 CASCADE;
