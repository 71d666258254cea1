-- The star queries with a hand-written pre-filter for each table that has a condition, beside the
-- plain queries. The first row takes every timing, the least of two runs, into the table `timings`.

-- @load
\i bench/star.psql

-- @load
CREATE TABLE dimensions (prefix, name, key, reference) AS VALUES
    ('d', 'calendar', 'd_key', 'date_key'), ('c', 'customer', 'c_key', 'customer_key'),
    ('s', 'supplier', 's_key', 'supplier_key'), ('p', 'part', 'p_key', 'part_key');
-- The server prints a view's conditions joined by AND, and each starts with its table's column or a bracket.
CREATE TABLE queries AS
SELECT viewname AS name, aggregate,
       CASE aggregate WHEN '' THEN query ELSE replace(query, 'WHERE ', 'WHERE ' || (
           SELECT string_agg(format('%s <@ (SELECT %s(%s) FROM %s WHERE %s) AND ', reference, aggregate, key, name, own), '')
           FROM dimensions, LATERAL (
               SELECT string_agg(condition, ' AND ')
               FROM string_to_table(substring(query FROM 'WHERE ([^\n]*)'), ' AND ') condition
               WHERE condition ~ format('^\(?(%s\.)?%s_', name, prefix)) conditions (own)
           WHERE own IS NOT NULL)) END AS query
FROM pg_views, rtrim(pg_get_viewdef(viewname::regclass, true), ';') query, unnest('{"", bitmap_agg, bloom_agg}'::text[]) aggregate
WHERE schemaname = current_schema AND viewname ~ '^q\d\d$';
CREATE TABLE timings (name text, aggregate text, join_filter boolean, ms float8, answer text);

CREATE FUNCTION time_queries() RETURNS void LANGUAGE plpgsql SET work_mem = '64MB' AS $$
DECLARE
    run record;
    started timestamptz;
    answer text;
BEGIN
    DELETE FROM timings;
    PERFORM pg_prewarm('sales');
    FOR run IN SELECT * FROM generate_series(1, 2) round, queries, unnest('{f, t}'::boolean[]) join_filter
               ORDER BY round, name LOOP
        PERFORM set_config('pgbloom.enable_join_filter', run.join_filter::text, true);
        started := clock_timestamp();
        EXECUTE format('SELECT md5(string_agg(q::text, '''')) FROM (%s) q', run.query) INTO answer;
        INSERT INTO timings VALUES (run.name, run.aggregate, run.join_filter,
                                    1000 * extract(epoch FROM clock_timestamp() - started), answer);
    END LOOP;
    ASSERT NOT EXISTS (SELECT FROM timings GROUP BY name HAVING count(DISTINCT coalesce(timings.answer, '')) > 1),
           'the answers differ';
END $$;

CREATE VIEW pairs AS
SELECT name, ours.aggregate, join_filter, min(ours.ms) AS ours, min(plain.ms) AS plain
FROM timings ours JOIN timings plain USING (name, join_filter)
WHERE plain.aggregate = '' AND ours.aggregate <> '' GROUP BY 1, 2, 3;

-- @row Star queries with bitmap_agg by hand, mean
-- @measure ms
-- @target >= 2.5x
-- @ours
SELECT time_queries();
SELECT round(avg(ours)) FROM pairs WHERE aggregate = 'bitmap_agg' AND NOT join_filter;
-- @rival plain join
SELECT round(avg(plain)) FROM pairs WHERE aggregate = 'bitmap_agg' AND NOT join_filter;

-- @row Star queries with bitmap_agg by hand, the worst
-- @measure x the plain join
-- @target <= 1
-- @ours
SELECT round(max(ours / plain)::numeric, 2) FROM pairs WHERE aggregate = 'bitmap_agg' AND NOT join_filter;

-- @row Star queries with bitmap_agg by hand and join filters too, mean
-- @measure ms
-- @target <= 1.25x
-- @ours
SELECT round(avg(ours)) FROM pairs WHERE aggregate = 'bitmap_agg' AND join_filter;
-- @rival join filters alone
SELECT round(avg(plain)) FROM pairs WHERE aggregate = 'bitmap_agg' AND join_filter;

-- @row Star queries with bloom_agg by hand, mean
-- @measure ms
-- @target >= 2.5x
-- @ours
SELECT round(avg(ours)) FROM pairs WHERE aggregate = 'bloom_agg' AND NOT join_filter;
-- @rival plain join
SELECT round(avg(plain)) FROM pairs WHERE aggregate = 'bloom_agg' AND NOT join_filter;

-- @row Star queries with bloom_agg by hand, the worst
-- @measure x the plain join
-- @target <= 1
-- @ours
SELECT round(max(ours / plain)::numeric, 2) FROM pairs WHERE aggregate = 'bloom_agg' AND NOT join_filter;

-- @row Star queries with bloom_agg by hand and join filters too, mean
-- @measure ms
-- @target <= 1.25x
-- @ours
SELECT round(avg(ours)) FROM pairs WHERE aggregate = 'bloom_agg' AND join_filter;
-- @rival join filters alone
SELECT round(avg(plain)) FROM pairs WHERE aggregate = 'bloom_agg' AND join_filter;
