\i sql/audience_helpers.psql
CREATE TEMP TABLE t (n int, b bitmap);
INSERT INTO t VALUES (1, '{1,2,3}'), (2, '{2,3,4}'), (3, NULL), (4, '{3,4,5}'), (5, '{}');
SELECT k, bitmap_at_least(b, k) FROM t, unnest('{1,2,3,4,9223372036854775807}'::bigint[]) k GROUP BY k ORDER BY k;
SELECT bitmap_at_least(b, 2) AS no_rows FROM t WHERE false;
SELECT n, bitmap_at_least(b, 2) OVER (ORDER BY n) AS running,
       bitmap_at_least(b, 2) OVER (ORDER BY n ROWS 2 PRECEDING) AS moving FROM t;
SELECT k, pg_temp.error_of(format('SELECT bitmap_at_least(b, %s) FROM t', k))
FROM unnest('{0,-1,NULL::int,n}'::text[]) k;

-- Against GROUP BY. Family 0 mixes every shape; 7 has enough rows to be counted in several passes.
CREATE TABLE member AS
    SELECT 0 AS family, n, pg_temp.random_ids(n, 6000) AS id FROM generate_series(1, 18) n
    UNION ALL SELECT family, n, pg_temp.random_ids(family, CASE WHEN n % 2 = 0 THEN 12000 ELSE 80 END)
              FROM generate_series(1, 6) family, generate_series(1, 9) n
    UNION ALL SELECT 7, n, pg_temp.random_ids(5 + n % 2, 4) FROM generate_series(1, 30000) n;
CREATE TABLE sets AS SELECT family, n, bitmap_agg(id) AS b FROM member GROUP BY 1, 2 ORDER BY random();
CREATE TABLE counts AS SELECT family, id, count(*) FROM member GROUP BY 1, 2;
CREATE TABLE expected AS
    SELECT family, k, bitmap_agg(id) FILTER (WHERE count >= k) AS b
    FROM counts, unnest('{1,2,3,4,5,8,100}'::int[]) k GROUP BY 1, 2;
ANALYZE sets;
CREATE VIEW answer AS
    SELECT family, k, bitmap_at_least(b, k) AS b FROM sets, unnest('{1,2,3,4,5,8,100}'::int[]) k GROUP BY 1, 2;
SELECT count(*) FILTER (WHERE b <> '{}') > 35 AS varied FROM expected;
SELECT count(*) AS right FROM answer NATURAL JOIN expected;
SELECT bool_and(b = (SELECT b FROM expected WHERE family = s.family AND k = 3)) AS last_of_window_is_right
FROM (SELECT family, n, bitmap_at_least(b, 3) OVER (PARTITION BY family ORDER BY n) AS b
      FROM sets WHERE family BETWEEN 1 AND 6) s WHERE n = 9;

SET pgbloom.use_vector_code = off;
SELECT count(*) AS right FROM answer NATURAL JOIN expected;
RESET pgbloom.use_vector_code;

-- Many short arrays at one key, with ids that are in more sets than a byte can count.
CREATE TABLE crowd AS
    SELECT n, floor(70000 * random() ^ 9)::bigint AS id FROM generate_series(1, 700) n, generate_series(1, 90)
    GROUP BY 1, 2;
SELECT k, (SELECT bitmap_at_least(b, k) FROM (SELECT bitmap_agg(id) AS b FROM crowd GROUP BY n) s) = b AS right,
       popcount(b) > 0 AS some
FROM unnest('{2,5,64,255,256,700}'::int[]) k,
     LATERAL (SELECT bitmap_agg(id) AS b FROM (SELECT id FROM crowd GROUP BY id HAVING count(*) >= k) s) e;
DROP TABLE crowd;

-- Many groups spill.
SET work_mem = '256kB';
SET enable_sort = off;
SELECT pg_temp.plan_has('SELECT bitmap_at_least(b, 2) FROM sets GROUP BY n / 3', 'Disk Usage');
SELECT (SELECT sum(popcount(b)) FROM (SELECT bitmap_at_least(b, 2) AS b FROM sets GROUP BY n / 3) s) =
       (SELECT count(*) FROM (SELECT FROM member GROUP BY n / 3, id HAVING count(*) >= 2) s) AS right;
RESET work_mem;
RESET enable_sort;

CALL pg_temp.go_parallel();
SELECT pg_temp.plan_has('TABLE answer', 'Partial');
SELECT count(*) AS right FROM answer NATURAL JOIN expected;

-- Single ids, with more rows than wait in memory at once, in parallel and in a window.
CREATE TABLE visit AS SELECT nullif(hashint4(g) % (1 + g % 3 * 40000), 5) AS id FROM generate_series(1, 600000) g;
CREATE TABLE visits AS SELECT id, count(*) FROM visit GROUP BY id;
SELECT k, (SELECT bitmap_repeated(id, k) FROM visit) = (SELECT bitmap_agg(id) FROM visits WHERE count >= k) AS right
FROM unnest(ARRAY[1, 2, 5, 1000]) k;
SELECT pg_temp.plan_has('SELECT bitmap_repeated(id, 4) FROM visit', 'Partial');
SELECT (SELECT bitmap_repeated(id, 4) FROM visit) = (SELECT bitmap_agg(id) FROM visits WHERE count >= 4) AS right;
SELECT bitmap_repeated(id, 2) OVER (ORDER BY n) FROM unnest(ARRAY[7, 3, 7, NULL, 3]) WITH ORDINALITY v (id, n);

DROP VIEW answer;
DROP TABLE member, sets, counts, expected;
