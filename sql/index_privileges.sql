-- A count reveals no more than the table would, and neither does the check.
\i sql/index_compare.psql
CREATE ROLE regress_index_owner;
CREATE ROLE regress_index_reader;
CREATE SCHEMA AUTHORIZATION regress_index_owner;
GRANT USAGE ON SCHEMA regress_index_owner TO PUBLIC;
SET search_path = regress_index_owner, public;

SET ROLE regress_index_owner;
CREATE TABLE t AS SELECT g % 4 AS open, g % 10 AS secret FROM generate_series(1, 20000) g;
CREATE INDEX t_index ON t USING bitmap (open, secret);
CREATE VIEW as_owner AS SELECT open FROM t WHERE secret = 1;
GRANT SELECT ON as_owner TO regress_index_reader;
VACUUM ANALYZE t;

SET ROLE regress_index_reader;
SELECT count(*) FROM t;
SELECT count(*) FROM t WHERE open = 1;
SELECT * FROM bitmap_index_check('t_index');
SELECT pg_temp.answer('SELECT count(*) FROM as_owner WHERE open = 1', 'count');

-- A monitoring role sees the sizes, and cannot have the table read.
SET ROLE pg_monitor;
SELECT part, entries FROM bitmap_index_check('t_index', against_table => false);
SELECT * FROM bitmap_index_check('t_index');
SET ROLE regress_index_reader;
SELECT * FROM bitmap_index_check('t_index', against_table => false);

-- Column grants.
SET ROLE regress_index_owner;
GRANT SELECT (open) ON t TO regress_index_reader;
SET ROLE regress_index_reader;
SELECT pg_temp.answer('SELECT count(*) FROM t WHERE open = 1', 'count');
SELECT count(*) FROM t WHERE secret = 1;
SELECT count(*) FROM t GROUP BY secret;
SELECT * FROM bitmap_index_check('t_index');

SET ROLE regress_index_owner;
GRANT SELECT ON t TO regress_index_reader;
SET ROLE regress_index_reader;
SELECT part, distinct_values, entries FROM bitmap_index_check('t_index');

-- Row security, also for a plan that was cached for a user who bypasses it.
SET ROLE regress_index_owner;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON t USING (secret = 1);
PREPARE counted AS SELECT count(*) FROM t WHERE open = 1;
EXPLAIN (COSTS off) EXECUTE counted;
EXECUTE counted;
SET ROLE regress_index_reader;
EXECUTE counted;
SELECT pg_temp.compare('t', 'open = 1', 'secret');
SELECT * FROM bitmap_index_check('t_index');

-- No function of the user's sees a hidden row, and EXPLAIN counts none.
SET ROLE regress_index_owner;
CREATE TABLE orders AS SELECT g % 3 AS tenant, g % 3 * 100 + g % 5 AS item, g % 3 + 0.5 AS amount
FROM generate_series(1, 30000) g;
CREATE INDEX ON orders USING bitmap (tenant, item, amount);
VACUUM ANALYZE orders;
GRANT SELECT ON orders TO regress_index_reader;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON orders USING (tenant = current_setting('app.tenant')::int);
SET ROLE regress_index_reader;
CREATE FUNCTION pg_temp.spy(item int) RETURNS boolean STABLE COST 0.001 LANGUAGE plpgsql AS $$
BEGIN
    IF item / 100 <> current_setting('app.tenant')::int THEN
        RAISE 'saw %', item;
    END IF;
    RETURN item % 2 = 0;
END $$;
SET app.tenant = 1;
PREPARE totals AS SELECT count(*), sum(amount), min(item) FILTER (WHERE pg_temp.spy(item + 1))
FROM orders WHERE amount > 1 AND item <> 3;
EXPLAIN (COSTS off) EXECUTE totals;
EXECUTE totals;
SET app.tenant = 2;
EXECUTE totals;
SELECT pg_temp.served_by(query) FROM unnest(ARRAY[
    'SELECT count(DISTINCT item) FROM orders WHERE pg_temp.spy(item)',
    'SELECT item FROM orders WHERE pg_temp.spy(item)']) query;
SELECT (scan -> 'Actual Rows')::int AS rows, scan -> 'Rows Removed by Filter' AS removed, scan ? 'Heap Blocks' AS blocks
FROM jsonb_path_query(pg_temp.analyzed('SELECT count(*) FROM orders WHERE item = 101 AND amount > 0'),
                      '$[0].Plan.Plans[0]') scan;

-- The scan declines a policy that the index cannot decide.
SET ROLE regress_index_owner;
ALTER POLICY own ON orders USING (tenant + 0 = current_setting('app.tenant')::int);
SET ROLE regress_index_reader;
SELECT pg_temp.served_by('SELECT count(*) FROM orders WHERE pg_temp.spy(item)');

-- The check runs index expressions as the table's owner, and undoes their settings.
SET ROLE regress_index_owner;
CREATE TABLE one AS SELECT 1 AS x;
CREATE FUNCTION tell(x int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RAISE WARNING 'running as %', current_user;
    PERFORM set_config('application_name', 'changed', false);
    RETURN x;
END $$;
CREATE INDEX one_index ON one USING bitmap (tell(x));
RESET ROLE;
SELECT count(*) FROM bitmap_index_check('one_index');
SELECT current_setting('application_name') = 'changed' AS leaked;

-- The check finds an index that no longer matches its table.
CREATE OR REPLACE FUNCTION tell(x int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT x + 1';
SELECT count(*) FROM bitmap_index_check('one_index');
SELECT count(*) FROM bitmap_index_check('one_index', against_table => false);
UPDATE pg_index SET indisready = false WHERE indexrelid = 't_index'::regclass;
INSERT INTO t VALUES (1, 1);
UPDATE pg_index SET indisready = true WHERE indexrelid = 't_index'::regclass;
SELECT count(*) FROM bitmap_index_check('t_index');

-- It refuses anything but a bitmap index.
CREATE INDEX tree ON one (x);
SELECT bitmap_index_check('tree');
SELECT bitmap_index_check('one');
SELECT bitmap_index_check(0);

DROP FUNCTION pg_temp.spy;
DROP SCHEMA regress_index_owner CASCADE;
DROP ROLE regress_index_owner, regress_index_reader;
