-- An aggregate without keys gives the empty filter of the shape that it was asked for.
CREATE TABLE ids (i integer, part integer, capacity integer) PARTITION BY LIST (part);
CREATE TABLE ids_0 PARTITION OF ids FOR VALUES IN (0);
CREATE TABLE ids_1 PARTITION OF ids FOR VALUES IN (1);
INSERT INTO ids SELECT i, i % 2, 700 FROM generate_series(1, 2000) i;
ANALYZE ids;
CREATE FUNCTION expected_keys() RETURNS integer LANGUAGE plpgsql PARALLEL SAFE AS 'BEGIN RETURN 700; END';

-- Lists the calls and clauses that give any other filter.
CREATE FUNCTION check_shapes(suffix text = '', OUT wrong text[])
LANGUAGE plpgsql AS $$
DECLARE
    call text;
    right_one text;
    clauses text;
    query text;
    same boolean;
    BEGIN
    FOR call, right_one, clauses IN
        SELECT * FROM (VALUES
            ('bloom_agg(%s, 700)', 'bloom_empty(700)'),
            ('bloom_agg(%s::text, 1e6, 1e-6)', 'bloom_empty(1e6, 1e-6)'),
            ('bloom_agg(%s, NULL, 1e-6)', 'bloom_empty(1e5, 1e-6)'),
            ('bloom_agg(%s, (SELECT max(capacity) FROM ids_0), 0.1)', 'bloom_empty(700, 0.1)'),
            ('bloom_agg(%s, $1 * 7)', 'bloom_empty(700)'),
            ('bloom_agg(%s, expected_keys())', 'bloom_empty(700)'),
            ('bloom_agg(%s)', 'bloom_add(NULL, NULL::int)'),
            ('counting_bloom_agg(%s, 700)', 'counting_bloom_empty(700)'),
            ('counting_bloom_agg(%s, 900, 0.001)', 'counting_bloom_empty(900, 0.001)')) calls,
        (VALUES ('@ ^ FROM ids WHERE i < 0'), ('@ FILTER (WHERE i < 0) ^ FROM ids'),
                ('@ FILTER (WHERE i < 0) ^ FROM ids GROUP BY i % 3, i < 0'), ('nulls')) clauses
        WHERE suffix = '' OR clauses.column1 !~ 'GROUP|WHERE i < 0$'
    LOOP
        query := CASE clauses WHEN 'nulls' THEN format(call, 'nullif(i, i)') || suffix || ' FROM ids'
                 ELSE replace(replace(clauses, '@', format(call, 'i')), '^', suffix) END;
        EXECUTE format('SELECT bool_and(f::bytea = %s::bytea) FROM (SELECT %s LIMIT 5) s (f)', right_one, query)
        INTO same USING 100;
        IF same IS NOT TRUE THEN
            wrong := wrong || query;
        END IF;
    END LOOP;
END $$;

SELECT * FROM check_shapes();
SELECT * FROM check_shapes(' OVER (ORDER BY i ROWS 1 PRECEDING)');
SET enable_partitionwise_aggregate = on;
SET cpu_tuple_cost = 1;
SELECT * FROM check_shapes();
EXPLAIN (COSTS OFF) SELECT bloom_agg(i, 700) FILTER (WHERE i < 0) FROM ids;
RESET ALL;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT * FROM check_shapes();
EXPLAIN (COSTS OFF) SELECT bloom_agg(i, 700) FILTER (WHERE i < 0) FROM ids;
RESET ALL;

-- Each call in a window has its own shape.
SELECT (bloom_info(a)).capacity, (bloom_info(b)).capacity, (bloom_info(c)).capacity, n
FROM (SELECT row_number() OVER w AS n, bloom_agg(i, 10) OVER w AS a, count(*) OVER w,
             counting_bloom_agg(i, 20) OVER w AS b, bloom_agg(i, 30) OVER w AS c
      FROM generate_series(1, 2) i WINDOW w AS (ORDER BY i ROWS BETWEEN 1 PRECEDING AND 1 PRECEDING)) s;

-- An outer query's columns, parameters of a generic plan, ORDER BY and DISTINCT.
SELECT n, (bloom_info((SELECT bloom_agg(i, n) FROM ids WHERE i < 0))).capacity FROM unnest('{5,50}'::int[]) n;
SET plan_cache_mode = force_generic_plan;
PREPARE shaped(integer, float8) AS
SELECT a.capacity, a.target_fpp, b.capacity, b.target_fpp
FROM (SELECT bloom_agg(i, $1 ORDER BY random()), bloom_agg(DISTINCT i, $1, $2) FROM ids WHERE i < 0) s (f, g),
     bloom_info(f) a, bloom_info(g) b;
EXECUTE shaped(40, 0.2);
RESET ALL;

-- A capacity that comes from the rows, or counts them, is unknown. The rate is kept.
SELECT (bloom_info(f)).capacity, (bloom_info(f)).target_fpp
FROM (SELECT ARRAY[bloom_agg(i, capacity), bloom_agg(i, capacity, 0.001),
                   bloom_agg(i, (SELECT count(*) FROM ids WHERE i < 0), 0.001)]
      FROM ids WHERE i < 0) s (filters), unnest(filters) f;
SELECT bloom_agg(1, 10, 5) WHERE false;

-- Such filters keep their rate when they are filled.
SELECT avg((c @> -g)::int) < 0.012 AS counting, sum((f @> -g)::int) AS plain
FROM (SELECT bloom_add_all(counting_bloom_agg(i, 3e5), (SELECT array_agg(k) FROM generate_series(1, 300000) k)),
             bloom_add_all(bloom_agg(i, 3e5, 1e-6), (SELECT array_agg(k) FROM generate_series(1, 300000) k))
      FROM ids WHERE i < 0) filled (c, f), generate_series(1, 20000) g;

DROP TABLE ids;
DROP FUNCTION check_shapes, expected_keys;
