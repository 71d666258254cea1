\i sql/audience_helpers.psql
CREATE TEMP TABLE t AS
    SELECT bsi_agg(id, value) AS v
    FROM (VALUES (1, 10), (2, -5), (3, 0), (1, 20), (-4, 30), (9, 30), (NULL, 1), (5, NULL)) r (id, value);
SELECT v, bsi_ids(v), bsi_get(v, 1) AS "1", bsi_get(v, 3) AS "3", bsi_get(v, 5) AS "5" FROM t;
SELECT bsi_sum(v), bsi_min(v), bsi_max(v), bsi_top(v, 2), bsi_top(v, 0), bsi_top(v, 99) FROM t;
SELECT a, bsi_sum(v, a), bsi_min(v, a), bsi_max(v, a), bsi_top(v, 1, a), bsi_between(v, 0, NULL, a)
FROM t, unnest(ARRAY['{2,3,5}', '{5}', '{}', NULL]::bitmap[]) a;
SELECT lo, hi, bsi_between(v, lo, hi)
FROM t, (VALUES (0, 30), (0, 29), (NULL, 0), (1, NULL), (NULL, NULL), (5, 4)) r (lo, hi);
SELECT e.* FROM t, bsi_each(v) e;
SELECT bsi_add(v, '{2:5,7:1}'), bsi_set(v, '{2:0,7:1}'), bsi_remove(v, '{1,3,5}') FROM t;
SELECT bsi_set(v, '{}'), bsi_set('{}', v), bsi_add('{}', '{}'), bsi_remove(v, bsi_ids(v)), bsi_remove('{}', '{1}') FROM t;
SELECT bsi_bottom(v, 2), bsi_bottom(v, 3), bsi_bottom(v, 1, '{1,9}'), bsi_bottom(v, 0), bsi_bottom(v, 99) FROM t;
SELECT v, bsi_add_agg(v) OVER (ORDER BY n) AS running, bsi_add_agg(v) OVER (ORDER BY n ROWS 1 PRECEDING) AS sliding
FROM unnest(ARRAY[NULL, '{1:5}', '{}', '{1:-5,2:1}', '{2:2}']::bsi[]) WITH ORDINALITY u (v, n);
SELECT v, bsi_sum(v), bsi_min(v), bsi_top(v, 1), bsi_between(v, 0, 9), bsi_get(v, 1)
FROM (SELECT bsi_agg(1, 1) AS v WHERE false) s;
SELECT bsi_agg(g % 2, g) OVER (ORDER BY g) FROM generate_series(1, 4) g;
SELECT pg_temp.error_of('SELECT bsi_top(v, -1) FROM t');

-- Overflow depends on an id's whole sum, not on the order of its rows. bsi_sum cannot overflow.
\set max 9223372036854775807
\set min -9223372036854775808
SELECT bsi_agg(1, x) FROM unnest(ARRAY[:max, :max, :min, :min, 5]) x;
SELECT bsi_agg(7, x) FROM unnest(ARRAY[:max, 1]) x;
SELECT bsi_agg(7, x) FROM unnest(ARRAY[:min, :min]) x;
SELECT bsi_add('{7:9223372036854775807}', '{7:1}');
SELECT bsi_set('{7:9223372036854775807}', '{7:1}');
SELECT pg_temp.error_of(format($$SELECT bsi_add_agg((SELECT bsi_agg(g, x) FROM generate_series(1, %s) g))
                                 FROM unnest(%L::bigint[]) x$$, n, xs))
FROM unnest('{1,600}'::int[]) n, (VALUES (ARRAY[:max, :max, :min, :min]), (ARRAY[:min, -1])) v (xs);
SELECT bsi_sum(bsi_agg(g, :max)) = 5000::numeric * :max, bsi_sum(bsi_agg(g, :min)) = 5000::numeric * :min
FROM generate_series(1, 5000) g;

-- Every shape of ids and of values, against plain SQL. Map 6 has the ids of all the others.
CREATE TABLE entry AS
    SELECT map, id, CASE map
        WHEN 0 THEN floor(random() * 1000000)::bigint
        WHEN 1 THEN floor(random() * 5)::bigint - 2
        WHEN 2 THEN id * 3
        WHEN 3 THEN 7
        WHEN 4 THEN floor((random() - 0.5) * 1.8e19)::bigint
        WHEN 5 THEN id
        ELSE floor(1 / (random() + 1e-9) ^ 2)::bigint END AS value
    FROM (SELECT DISTINCT unnest(ARRAY[shape, 6]) AS map, id
          FROM generate_series(0, 5) shape, pg_temp.random_ids(shape, 30000) id) s;
CREATE INDEX ON entry (map);
ANALYZE entry;
CREATE TABLE maps AS SELECT map, bsi_agg(id, value) AS v FROM entry GROUP BY map;
SELECT count(*) AS differing
FROM ((TABLE entry EXCEPT ALL SELECT map, e.* FROM maps, bsi_each(v) e)
      UNION ALL (SELECT map, e.* FROM maps, bsi_each(v) e EXCEPT ALL TABLE entry)) s;
SELECT count(*) AS differing FROM entry JOIN maps USING (map) WHERE bsi_get(v, id) IS DISTINCT FROM value;

CREATE TABLE audience AS
    SELECT map, share, ARRAY(SELECT id FROM entry WHERE map = m.map AND random() < share
                             UNION SELECT pg_temp.random_ids(map, 20)) AS ids
    FROM maps m, unnest('{0.0003,0.01,0.4,1}'::float8[]) share
    UNION ALL SELECT 6, 0, array_agg(id) FROM entry WHERE map IN (2, 5) GROUP BY map;
CREATE TABLE expected AS
    SELECT map, ids::bitmap AS a, k, lo, hi, e.*
    FROM audience a,
         LATERAL (SELECT min(value) AS lo, max(value) AS hi
                  FROM (SELECT value FROM entry WHERE map = a.map ORDER BY random() LIMIT 2) s) bounds,
         unnest(ARRAY[3, ceil(random() * cardinality(ids))::int]) k,
         LATERAL (SELECT coalesce(sum(value), 0) AS sum, min(value), max(value),
                         bitmap_agg(id) FILTER (WHERE value BETWEEN lo AND hi) AS inside,
                         (array_agg(id ORDER BY value DESC, id))[:k]::bitmap AS top,
                         (array_agg(id ORDER BY value, id))[:k]::bitmap AS bottom
                  FROM entry WHERE map = a.map AND id IN (SELECT unnest(ids))) e;
CREATE VIEW verdict AS
    SELECT count(*), count(*) FILTER (WHERE bsi_sum(v, a) = sum) AS sum,
           count(*) FILTER (WHERE bsi_min(v, a) IS NOT DISTINCT FROM min) AS min,
           count(*) FILTER (WHERE bsi_max(v, a) IS NOT DISTINCT FROM max) AS max,
           count(*) FILTER (WHERE bsi_between(v, lo, hi, a) = inside AND (bsi_between(v, lo, hi) & a) = inside) AS between,
           count(*) FILTER (WHERE bsi_top(v, k, a) = coalesce(top, '{}')) AS top,
           count(*) FILTER (WHERE bsi_bottom(v, k, a) = coalesce(bottom, '{}')) AS bottom
    FROM expected JOIN maps USING (map);
TABLE verdict;
SET pgbloom.cache_size = 0;
SET pgbloom.use_vector_code = off;
TABLE verdict;
RESET ALL;
SELECT bsi_top(bsi_agg(g, g % 9000), 2), bsi_top(bsi_agg(g, g), 2, bitmap_range(0, 80000)) FROM generate_series(1, 100000) g;
SELECT bsi_bottom(bsi_agg(g, g % 9000), 2), bsi_bottom(bsi_agg(g, -g), 2, bitmap_range(0, 80000)) FROM generate_series(1, 100000) g;
SELECT count(*) AS right FROM maps JOIN
    (SELECT map, sum(value), min(value), max(value), bitmap_agg(id) AS ids,
            (array_agg(id ORDER BY value DESC, id))[:500]::bitmap AS top FROM entry GROUP BY map) e USING (map)
WHERE (bsi_sum(v), bsi_min(v), bsi_max(v), bsi_ids(v), bsi_top(v, 500)) = (sum, min, max, ids, top);

-- Changes give the bytes of a map that is built from the changed rows.
SELECT count(*), count(*) FILTER (WHERE bsi_remove(v, ids::bitmap)::bytea = (
    SELECT bsi_agg(id, value)::bytea FROM entry WHERE map = a.map AND id NOT IN (SELECT unnest(ids)))) AS right
FROM (SELECT map, ids FROM audience
      UNION ALL SELECT map, bitmap_page(bsi_ids(v), 4096, 4096)::bigint[] FROM maps) a JOIN maps USING (map);
SELECT count(*), count(*) FILTER (WHERE bsi_set(a.v, b.v)::bytea = (
    SELECT bsi_agg(id, value)::bytea
    FROM (SELECT DISTINCT ON (id) * FROM entry WHERE map IN (a.map, b.map) ORDER BY id, map = a.map) s)) AS right
FROM maps a JOIN maps b ON (b.map - a.map + 7) % 7 IN (1, 3);
-- Many maps of every size, so that they are merged in several rounds.
CREATE TABLE portion AS
    SELECT map, floor(40 * random() ^ 6) AS part, id, value / 8 AS value FROM entry;
CREATE TABLE portions AS SELECT bsi_agg(id, value) AS v FROM portion GROUP BY map, part;
CREATE VIEW added AS
    SELECT bsi_add_agg(v)::bytea = (SELECT bsi_agg(id, total)::bytea
                                    FROM (SELECT id, sum(value)::bigint AS total FROM portion GROUP BY id) s) AS right
    FROM portions;
TABLE added;
CALL pg_temp.go_parallel();
SELECT pg_temp.plan_has('SELECT bsi_add_agg(v) FROM portions', 'Partial');
TABLE added;
RESET ALL;

-- The same bytes from rows in pieces and any order, whose partial sums overflow, and in parallel.
CREATE TABLE piece AS
    SELECT map, id, unnest(ARRAY[value, :max, -:max]) AS value FROM entry ORDER BY random();
ANALYZE piece;
CREATE VIEW rebuilt AS SELECT map, bsi_agg(id, value)::bytea AS bytes FROM piece GROUP BY map;
SELECT count(*) AS right FROM rebuilt JOIN maps USING (map) WHERE bytes = v::bytea;
CALL pg_temp.go_parallel();
SELECT pg_temp.plan_has('TABLE rebuilt', 'Partial');
SELECT count(*) AS right FROM rebuilt JOIN maps USING (map) WHERE bytes = v::bytea;
SELECT bsi_agg(id, :max) FROM piece WHERE map = 2 AND id = -2999;
RESET ALL;

-- Round trips, and a column whose setting compresses.
SELECT count(*) AS right FROM maps WHERE v::text::bsi::bytea = v::bytea AND v::bytea::bsi::text = v::text;
ALTER TABLE maps ALTER v SET STORAGE extended;
UPDATE maps SET v = v::bytea::bsi;
SELECT bool_or(pg_column_compression(v) IS NOT NULL) AS compressed FROM maps;
TABLE verdict;

DROP VIEW verdict, rebuilt, added;
DROP TABLE entry, maps, audience, expected, piece, portion, portions;
