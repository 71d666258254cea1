-- Seeded random joins of all kinds give the same rows with a filter forced wherever one is legal,
-- with filters that may back off, and with none.
LOAD 'pgbloom';
SET client_min_messages = warning;
SET jit = off;
SELECT setseed(0.15);

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text VOLATILE
RETURN choices[1 + floor(random() * cardinality(choices))];

-- Every table has one key in many types, with NULLs and repeats.
CREATE FUNCTION rows_of(count int, spread int, salt int)
RETURNS TABLE (id int, i int, s smallint, b bigint, wide bigint, t text, v varchar, n numeric, f float8,
               u uuid, d date, g int) LANGUAGE sql AS $$
SELECT id, k, k, k, k * 1000000007::bigint, 'k' || k, 'k' || k, round(k, id % 3), k, md5(k::text)::uuid,
       date '2020-01-01' + k, nullif(abs(hashint4(id + salt)) % 8, 7)
FROM generate_series(1, count) id,
     LATERAL (SELECT nullif(hashint4(id * 31 + salt) % spread, 3) AS k) key $$;

CREATE TABLE big AS SELECT * FROM rows_of(3000, 2000, 1);
CREATE TABLE mid AS SELECT * FROM rows_of(500, 800, 2);
CREATE TABLE small AS SELECT * FROM rows_of(60, 90, 3);
CREATE TABLE indexed AS SELECT * FROM rows_of(1500, 900, 4);
CREATE INDEX ON indexed (i);
CREATE INDEX ON indexed (g, b);
CREATE TABLE ranged (LIKE big) PARTITION BY RANGE (i);
CREATE TABLE ranged_1 PARTITION OF ranged FOR VALUES FROM (MINVALUE) TO (-80);
CREATE TABLE ranged_2 PARTITION OF ranged FOR VALUES FROM (-80) TO (5) PARTITION BY HASH (b);
CREATE TABLE ranged_2a PARTITION OF ranged_2 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE ranged_2b PARTITION OF ranged_2 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE ranged_3 PARTITION OF ranged FOR VALUES FROM (5) TO (6);
CREATE TABLE ranged_4 PARTITION OF ranged DEFAULT;
INSERT INTO ranged SELECT * FROM rows_of(1500, 300, 5);
CREATE TABLE listed (LIKE big) PARTITION BY LIST (t);
CREATE TABLE listed_1 PARTITION OF listed FOR VALUES IN ('k1', 'k2', 'k-7');
CREATE TABLE listed_2 PARTITION OF listed FOR VALUES IN ('k4');
CREATE TABLE listed_3 PARTITION OF listed FOR VALUES IN ('k5', NULL);
CREATE TABLE listed_4 PARTITION OF listed DEFAULT;
INSERT INTO listed SELECT * FROM rows_of(200, 60, 6);
DELETE FROM big WHERE id % 17 = 0;
ANALYZE;

CREATE FUNCTION equality(a text, b text) RETURNS text VOLATILE
RETURN format(pick('%s.i = %s.i', '%s.i = %s.i', '%s.i = %s.b', '%s.s = %s.i', '%s.b = %s.s', '%s.wide = %s.wide',
                   '%s.t = %s.t', '%s.v = %s.t', '%s.n = %s.n', '%s.n = %s.i', '%s.f = %s.f', '%s.f = %s.i::float4',
                   '%s.u = %s.u', '%s.d = %s.d', '%s.i + 1 = %s.b', 'upper(%s.t) = upper(%s.t)',
                   'coalesce(%s.i, 0) = coalesce(%s.i, 0)', '%s.id = %s.i', '%s.i = %s.i AND %1$s.g = %2$s.g',
                   '%s.t = %s.t AND %1$s.u = %2$s.u AND %1$s.n = %2$s.n'), a, b);

CREATE FUNCTION mixed_columns(a text, b text) RETURNS text VOLATILE
RETURN (SELECT string_agg(pick(a, b) || '.' || name, ', ') FROM unnest('{id,i,s,b,wide,t,v,n,f,u,d,g}'::text[]) name);

-- A FROM item with the columns of a table.
CREATE FUNCTION relation(depth int) RETURNS text VOLATILE LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 THEN
        RETURN format(pick('%s', '%s', '(SELECT * FROM %s WHERE g = 2)', '(SELECT * FROM %s WHERE g < 5)',
                           '(SELECT * FROM %s WHERE i BETWEEN -9 AND 9)'),
                      pick('big', 'big', 'mid', 'small', 'small', 'indexed', 'ranged', 'listed', 'shared'));
    END IF;
    CASE pick('join', 'join', 'join', 'join', 'exists', 'wrap', 'wrap', 'union', 'table')
    WHEN 'join' THEN
        RETURN format('(SELECT %s FROM %s x %s JOIN %s y ON %s)', mixed_columns('x', 'y'), relation(depth - 1),
                      pick('', '', '', 'LEFT', 'RIGHT', 'FULL'), relation(0), equality('x', 'y'));
    WHEN 'exists' THEN
        RETURN format('(SELECT * FROM %s x WHERE %s EXISTS (SELECT FROM %s y WHERE %s))', relation(depth - 1),
                      pick('', 'NOT'), relation(depth - 1), equality('x', 'y'));
    WHEN 'union' THEN
        RETURN format('(SELECT * FROM %s x UNION %s SELECT * FROM %s y)', relation(depth - 1), pick('ALL', ''), relation(0));
    WHEN 'wrap' THEN
        RETURN format(pick(
            '(SELECT * FROM %s x OFFSET 0)', '(SELECT * FROM %s x ORDER BY x LIMIT 150)', '(SELECT * FROM %s x ORDER BY id)',
            '(SELECT DISTINCT * FROM %s x)', '(SELECT DISTINCT ON (g) * FROM %s x ORDER BY g, x)',
            '(SELECT (rank() OVER (ORDER BY id))::int AS id, i, s, b, wide, t, v, n, f, u, d, g FROM %s x)',
            '(SELECT count(*)::int AS id, i, s, b, max(wide) AS wide, t, min(v) AS v, n, min(f) AS f, u, d, max(g) AS g
              FROM %s x GROUP BY i, s, b, t, n, u, d)',
            '(SELECT count(*)::int AS id, i, s, b, wide, t, v, n, f, u, d, g
              FROM %s x GROUP BY ROLLUP (g, (i, s, b, wide, t, v, n, f, u, d)))'), relation(depth - 1));
    ELSE
        RETURN relation(0);
    END CASE;
END $$;

-- The later forms run the join again with other parameters.
CREATE FUNCTION random_query() RETURNS text VOLATILE
RETURN 'WITH shared AS MATERIALIZED (SELECT * FROM mid WHERE g > 1) ' || format(
    pick('%s', '%s', '%s', 'SELECT sum(count)::bigint, sum(sum) FROM generate_series(0, 3) p, LATERAL (%s AND b.g = p) q',
         'SELECT sum(count)::bigint, sum(sum) FROM generate_series(0, 2) p, LATERAL (%s AND a.g = p) q'),
    format('SELECT count(*), sum(hashtext(concat(a.id, a.i, a.t, a.g, b.id, b.u))) FROM %s a %s JOIN %s b ON %s WHERE true',
           relation(2), pick('', '', '', 'LEFT', 'RIGHT'), relation(pick('0', '0', '1')::int), equality('a', 'b')));

CREATE TABLE trial (query text, plan jsonb, differs boolean);

DO $$
DECLARE
    query text;
    expected text;
    forced text;
    chosen text;
    plan jsonb;
    setting text;
BEGIN
    SET parallel_setup_cost = 0;
    SET parallel_tuple_cost = 0;
    SET min_parallel_table_scan_size = 0;
    SET enable_nestloop = off;
    FOR i IN 1..coalesce(current_setting('test.trials', true)::int, 250) LOOP
        query := random_query();
        PERFORM set_config('work_mem', pick('64kB', '4MB'), true),
                set_config('max_parallel_workers_per_gather', pick('0', '0', '0', '0', '0', '2'), true);
        FOREACH setting IN ARRAY '{enable_mergejoin, enable_hashagg, enable_seqscan, enable_parallel_hash,
                                   parallel_leader_participation, enable_partitionwise_join}'::text[] LOOP
            PERFORM set_config(setting, pick('on', 'on', 'off'), true);
        END LOOP;

        SET LOCAL pgbloom.enable_join_filter = off;
        EXECUTE format('SELECT q::text FROM (%s) q', query) INTO expected;
        SET LOCAL pgbloom.enable_join_filter = on;
        SET LOCAL pgbloom.force_join_filter = off;
        EXECUTE format('SELECT q::text FROM (%s) q', query) INTO chosen;
        SET LOCAL pgbloom.force_join_filter = on;
        EXECUTE format('SELECT q::text FROM (%s) q', query) INTO forced;
        EXECUTE 'EXPLAIN (ANALYZE, TIMING off, FORMAT json) ' || query INTO plan;
        INSERT INTO trial VALUES (query, plan, forced <> expected OR chosen <> expected);
    END LOOP;
END $$;

SELECT query FROM trial WHERE differs;

-- The trials are worth something only if their filters were of every kind, and dropped rows.
SELECT count(*) FILTER (WHERE plan @? '$.** ? (@."Rows Dropped" > 0)') > 100 AS dropped,
       bool_or(plan @? '$.** ? (@."Filter Kind" == "bitset")') AS bitset,
       bool_or(plan @? '$.** ? (@."Filter Kind" == "Bloom")') AS bloom,
       bool_or(plan @? '$.** ? (@."Partitions Skipped" > 0)') AS skipped,
       bool_or(plan @? '$.** ? (@."Rows Dropped" > 0 && @."Parallel Aware" == true)') AS parallel,
       bool_or(plan @? '$.** ? (@."Rows Dropped" > 0 && @."Actual Loops" > 3)') AS rescanned,
       bool_or(plan @? '$.** ? (@."Hash Batches" > 1 && @.Plans[*]."Rows Dropped" > 0)') AS spilled
FROM trial;
