-- No false negative, and the rate: at most fpp up to the capacity, and under twice that beyond it.
\pset format unaligned
CREATE FUNCTION keys(first int, last int) RETURNS int[] RETURN ARRAY(SELECT generate_series(first, last));

-- The measured rate must also agree with the estimate, within four standard deviations.
CREATE FUNCTION trial(fpp float8, keep interval, counting boolean, capacity int, count int,
                      OUT all_found boolean, OUT rate_holds boolean, OUT estimates_hold boolean)
LANGUAGE plpgsql AS $$
DECLARE
    t regclass := bloom_table_create('trial', 'int', capacity, fpp, keep, counting);
    probes CONSTANT int := 5000;
    hits int;
    info record;
BEGIN
    PERFORM bloom_table_add_all(t, keys(n, n + count / 4 - 1)) FROM generate_series(1, count, count / 4) n;
    SELECT * INTO info FROM bloom_table_info(t);
    hits := count(*) FROM generate_series(-probes, -1) n WHERE bloom_table_contains(t, n);
    all_found := bloom_table_add_all(t, keys(1, count)) = '{}';
    rate_holds := info.current_fpp <= fpp * CASE WHEN count > capacity THEN 2 ELSE 1 END;
    estimates_hold := abs(hits - info.current_fpp * probes) <= 1 + 4 * sqrt(info.current_fpp * probes)
                      AND info.estimated_keys BETWEEN 0.9 * count AND 1.1 * count;
    DROP TABLE trial;
END $$;

SELECT cells, fpp, count, t.*
FROM (VALUES ('bits', NULL, false), ('counters', NULL, true), ('stamps', interval '1 day', false)) c (cells, keep, counting),
     (VALUES (0.5, 400000, 400000), (0.01, 60000, 60000), (1e-9, 20000, 20000),
             (0.01, 1, 300000), (1e-9, 1, 80000)) s (fpp, capacity, count),
     trial(fpp, keep, counting, capacity, count) t;

-- Removals from a table that has grown. At this rate many keys test present in several shards.
SELECT bloom_table_create('counted', 'int', 1, 0.3, counting => true);
SELECT count(bloom_table_add_all('counted', keys(n, n + 49999))) FROM generate_series(1, 200000, 25000) n;
SELECT cardinality(bloom_table_remove_all('counted', keys(n, n + 49999))) FROM generate_series(1, 200000, 50000) n;
SELECT count(*) AS missed FROM generate_series(25001, 225000, 5) n WHERE NOT bloom_table_contains('counted', n);
SELECT cardinality(bloom_table_remove_all('counted', keys(25001, 225000)));
-- Only counters that reached 15 are left.
SELECT current_fpp < 0.01 AS emptied FROM bloom_table_info('counted');
