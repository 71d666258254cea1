-- No false negative, however a filter is built, stored or probed.
CREATE TABLE ids AS SELECT i, i % 7 AS part FROM generate_series(1, 100000) i;
ANALYZE ids;

-- Every sort of filter, read by slices, from the cache, and compressed by a user's setting.
CREATE TABLE stored (name text, n integer, f bloomfilter);
INSERT INTO stored
SELECT name, n, bloom_agg(i, capacity, fpp)
FROM (VALUES ('short', 3, NULL, 0.01), ('inline', 500, NULL, 0.01), ('blocks', 50000, NULL, 0.01),
             ('classic', 50000, NULL, 1e-5), ('list', 50000, 1e7, 0.01), ('grown', 52000, 6000, 0.01)
     ) sorts (name, n, capacity, fpp) JOIN ids ON i <= n
GROUP BY name, n;
ALTER TABLE stored ALTER f SET STORAGE extended;
INSERT INTO stored VALUES
    ('packed', 3, bloom_add_all(bloom_classic(80000, 3), '{1,2,3}'::int[])),
    ('packed out of line', 3, bloom_add_all(bloom_classic(8000000, 3), '{1,2,3}'::int[]));
SELECT name, count(*) FILTER (WHERE i <= n AND NOT i <@ f) AS missed,
       count(*) FILTER (WHERE i > n AND i <@ f) <= 0.02 * count(*) AS selective
FROM stored, LATERAL (SELECT i FROM ids WHERE i <= 2 * n + 100 OFFSET 0) ids
GROUP BY name ORDER BY name;

SET pgbloom.cache_size = 0;
CREATE FUNCTION probe_once(wanted text, key integer) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT f @> key FROM stored WHERE name = wanted);
END $$;
SELECT bool_and(probe_once(name, i) = (whole @> i)) AS slices_agree
FROM (SELECT name, f::bytea::bloomfilter AS whole FROM stored OFFSET 0) s,
     generate_series(1, 100000, 331) i;
RESET pgbloom.cache_size;

-- One call that keeps probing a long list, and then another.
SELECT part, count(*) FILTER (WHERE i <@ f) AS present, count(*) FILTER (WHERE i % 7 = part) AS added
FROM (SELECT part, bloom_agg(i, 1e7) AS f FROM ids WHERE part < 3 GROUP BY part) lists,
     LATERAL (SELECT i FROM ids WHERE i > part - 7 OFFSET 0) ids
GROUP BY part ORDER BY part;

-- The portable code gives the same bytes and answers.
CREATE VIEW outcome AS
SELECT capacity, fpp, f::bytea, (f | bloom_add(NULL, 0))::bytea AS merged,
       (SELECT sum(i) FROM ids WHERE i <= 20000 AND -i <@ f) AS hits
FROM (VALUES (20000, 0.01), (20000, 1e-4), (500, 0.01), (1e6, 0.01)) shapes (capacity, fpp),
     LATERAL (SELECT bloom_agg(i, capacity, fpp) FROM ids WHERE i <= 20000) built (f);
CREATE TABLE by_vector_code AS TABLE outcome;
SET pgbloom.use_vector_code = off;
SELECT count(*) AS same FROM (TABLE outcome INTERSECT TABLE by_vector_code) s;
RESET pgbloom.use_vector_code;

-- Parallel plans give the serial bytes within capacity, and a merge past it.
CREATE VIEW built AS
SELECT bloom_agg(i) AS fitted, bloom_agg(i, 1e5) AS at_capacity, bloom_agg(i % 5000, 1e6) AS sparse,
       bloom_agg(i::text, NULL, 1e-4) AS texts, counting_bloom_agg(i / 20, 5000) AS counted,
       bloom_agg(i, 1000) AS grown, bloom_agg(NULL::int) AS nulls,
       bit_or(CASE WHEN i <= 5000 THEN bloom_add(NULL, i) END) AS singletons
FROM ids;
CREATE TABLE serial AS TABLE built;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
EXPLAIN (COSTS OFF) TABLE built;
CREATE TABLE parallel AS TABLE built;
SELECT p.fitted::bytea = s.fitted::bytea AS fitted,
       p.at_capacity::bytea = s.at_capacity::bytea AS at_capacity,
       p.sparse::bytea = s.sparse::bytea AS sparse, p.texts::bytea = s.texts::bytea AS texts,
       p.counted::bytea = s.counted::bytea AS counted, p.nulls::bytea = s.nulls::bytea AS nulls,
       bloom_count(p.singletons) AS singletons, bloom_fpp(p.grown) < 0.04 AS grown,
       (SELECT count(*) FROM ids WHERE i <@ p.grown) AS held
FROM parallel p, serial s;

-- A pre-filter runs in the workers, and changes no answer.
CREATE FUNCTION filters_in_parallel(query text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN plan @? '$.** ? (@."Parallel Aware" == true && @.Filter like_regex "<@")';
END $$;
CREATE TABLE wanted AS SELECT i * 50 AS i, i % 3 AS part FROM generate_series(1, 3000) i;
ANALYZE wanted;
CREATE VIEW prefiltered AS
SELECT count(*) FROM ids JOIN wanted USING (i) WHERE ids.i <@ (SELECT bloom_agg(i) FROM wanted);
SELECT filters_in_parallel('TABLE prefiltered'), (TABLE prefiltered),
       (SELECT count(*) FROM ids JOIN wanted USING (i)) AS plain;
SELECT count(*), (SELECT count(*) FROM ids JOIN wanted USING (i, part)) AS plain
FROM ids JOIN wanted USING (i, part)
WHERE (SELECT bloom_agg(ROW(i, part)) FROM wanted) @> ROW(ids.i, ids.part);
RESET ALL;

-- Spilling hash aggregation and grouping sets give what sorting does.
CREATE VIEW grouped AS
SELECT i % 5000 AS a, part, bloom_agg(i)::bytea AS fitted, bloom_agg(i, 1e6)::bytea AS fixed
FROM ids GROUP BY GROUPING SETS ((i % 5000), (part), ());
SET enable_hashagg = off;
CREATE TABLE by_sorting AS TABLE grouped;
RESET enable_hashagg;
SET enable_sort = off;
SET work_mem = '64kB';
CREATE TABLE by_hashing AS TABLE grouped;
RESET ALL;
SELECT count(*) AS same FROM (TABLE by_hashing INTERSECT TABLE by_sorting) s;

-- Each row of a window gets the filter of its own frame.
SELECT bool_and(running::bytea = (SELECT bloom_agg(k)::bytea FROM generate_series(1, i) k)) AS running,
       bool_and(moving::bytea = (SELECT bloom_agg(k, 50)::bytea
                                 FROM generate_series(greatest(i - 29, 1), i) k)) AS moving,
       bool_and(bloom_count(united) = i) AS united, bool_and(bloom_count(common) = 1 + (i = 1)::int) AS common
FROM (SELECT i, bloom_agg(i) OVER w AS running, bloom_agg(i, 50) OVER (w ROWS 29 PRECEDING) AS moving,
             bit_or(bloom_add(NULL, i)) OVER w AS united,
             bit_and(bloom_add_all(NULL, ARRAY[0, i])) OVER w AS common
      FROM generate_series(1, 300) i WINDOW w AS (ORDER BY i)) frames;

-- A sort stores filters that still have work pending.
SELECT bool_and(f @> i) AS held
FROM (SELECT * FROM (SELECT i, bloom_add(NULL, i) AS f FROM ids WHERE i < 100 OFFSET 0) unsorted
      ORDER BY -i) sorted;

-- Adding changes no argument.
SELECT bloom_add(f, -1) @> -1 AS result, f @> -1 AS argument FROM stored WHERE name = 'list';
SELECT f @> -1 AS table FROM stored WHERE name = 'list';
DO $$
DECLARE
    f bloomfilter := bloom_empty(1000);
    earlier bloomfilter;
    seen integer := 0;
BEGIN
    FOR i IN 1..20000 LOOP
        seen := seen + (f @> i)::int;
        f := bloom_add(f, i);
        ASSERT f @> i AND f @> (i / 2 + 1);
        IF i = 100 THEN
            earlier := f;
        END IF;
    END LOOP;
    BEGIN
        f := bloom_add(f, 'text');
    EXCEPTION WHEN datatype_mismatch THEN
    END;
    RAISE NOTICE 'held: %, rate kept: %, earlier copy: %',
        (SELECT count(*) FROM ids WHERE i <= 20000 AND i <@ f), seen < 400, bloom_count(earlier);
END $$;

-- NULL keys are skipped, and a NULL filter is blank.
SELECT bloom_count(bloom_add(f, NULL::int)) AS add, bloom_count(bloom_add_all(f, NULL::int[])) AS no_array,
       bloom_count(bloom_add_all(f, '{{2,NULL},{3,3}}'::int[])) AS add_all,
       (f @> NULL::int) IS NULL AS probe, (NULL::bloomfilter @> 1) IS NULL AS no_filter,
       bloom_add(NULL, 1) @> 1 AS blank
FROM (SELECT bloom_agg(k) FROM (VALUES (NULL), (1)) v (k)) s (f);

DROP VIEW outcome, built, prefiltered, grouped;
DROP TABLE ids, stored, by_vector_code, serial, parallel, wanted, by_sorting, by_hashing;
DROP FUNCTION probe_once, filters_in_parallel;
