-- Subqueries in the conditions of a look-up or a set scan.
SET max_parallel_workers_per_gather = 0;
SET jit = off;
CREATE TABLE t AS SELECT g % 2 AS side, g AS id, g AS copy FROM generate_series(1, 60000) g ORDER BY md5(g::text);
CREATE INDEX ON t (side, id);
CREATE TABLE n AS SELECT generate_series(0, 3) AS n;
ANALYZE t, n;

CREATE FUNCTION plan_has(query text, pattern text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN plan ~ pattern;
END $$;

-- A hashed subquery whose parameter changes. For odd n, the 30,000 odd ids sum to 900,000,000.
CREATE VIEW looked_up AS
SELECT n, (SELECT sum(copy) FROM t WHERE id <@ (SELECT bitmap_range(1, 60001))
           AND side = (1 IN (SELECT (m.n * 2 + n.n) % 2 FROM n m))::int) FROM n;
SELECT plan_has('TABLE looked_up', 'hashed SubPlan'), plan_has('TABLE looked_up', 'Table Scans');
TABLE looked_up;
CREATE VIEW scanned AS
SELECT n, (SELECT sum(copy) FROM t WHERE side IN (SELECT (m.n * 2 + n.n) % 2 FROM n m) IS TRUE
           AND copy <@ bitmap_range(1, 60001 + (1 IN (SELECT m.n + n.n FROM n m))::int * -50000)) FROM n;
SELECT plan_has('TABLE scanned', 'hashed SubPlan'), plan_has('TABLE scanned', 'Set Scan');
TABLE scanned;

-- A volatile subquery runs for every row, however deep the volatile call is. Each count is 60,000.
CREATE SEQUENCE ticks;
SELECT 'ALTER SEQUENCE ticks RESTART',
       format('SELECT count(*) FROM n JOIN t ON %s WHERE n.n = 0', test),
       'SELECT currval(''ticks'')'
FROM unnest(ARRAY[
    'copy <@ (SELECT bitmap_range(n.n, 70000 + nextval(''ticks'')))',
    'copy <@ (SELECT (SELECT bitmap_range(m.n, 70000 + nextval(''ticks''))) FROM n m WHERE m.n = n.n)']) test \gexec

DROP VIEW looked_up, scanned;
DROP TABLE t, n;
DROP SEQUENCE ticks;
DROP FUNCTION plan_has;
