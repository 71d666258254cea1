\i sql/audience_helpers.psql
SELECT * FROM bitmap_regions(ARRAY['{1,2,3,4}', '{3,4,5}', '{4,9}']::bitmap[]);
-- NULL and empty sets keep their numbers, which start at 1 whatever the array's bounds.
SELECT * FROM bitmap_regions('[5:9]={NULL,"{1,2}","{}","{1,2}","{2}"}');
SELECT count(*) FROM unnest(ARRAY['{}', '{NULL}', '{"{}"}', NULL]) a, bitmap_regions(a::bitmap[]);
SELECT sets, popcount(members)
FROM bitmap_regions(ARRAY[bitmap_range(0, 10000000000), bitmap_range(-5, 7)]);
SELECT pg_temp.error_of($$SELECT bitmap_regions('{{"{1}"},{"{2}"}}')$$);
SELECT cardinality(sets), members FROM bitmap_regions(array_fill('{1}'::bitmap, '{100}'));
SELECT pg_temp.error_of($$SELECT bitmap_regions(array_fill('{1}'::bitmap, '{101}'))$$);

-- Every shape of set, against plain SQL.
CREATE TABLE member AS SELECT n, pg_temp.random_ids(n, 9000) AS id FROM generate_series(1, 14) n;
CREATE TABLE sets AS SELECT n, bitmap_agg(id) AS b FROM member GROUP BY n;
SELECT used, c.* FROM unnest('{9,14}'::int[]) used, LATERAL (
    SELECT count(*) > 20 AS many, count(*) FILTER (WHERE r.members IS DISTINCT FROM e.members) AS differing
    FROM bitmap_regions(ARRAY(SELECT b FROM sets WHERE n <= used ORDER BY n)) r
    FULL JOIN (SELECT sets, bitmap_agg(id) AS members
               FROM (SELECT id, array_agg(n ORDER BY n) AS sets FROM member WHERE n <= used GROUP BY id) s
               GROUP BY sets) e USING (sets)) c;
-- Many sets, of few members and of very many.
SELECT step, count(*), bool_and(members = bitmap_range(step * sets[1], step * (sets[1] + 1)) AND
                                sets = ARRAY(SELECT generate_series(sets[1], 100))) AS right
FROM unnest('{1,1000000}'::bigint[]) step,
     bitmap_regions(ARRAY(SELECT bitmap_range(step, step * (n + 1)) FROM generate_series(1, 100) n))
GROUP BY step ORDER BY step;
DROP TABLE member, sets;
