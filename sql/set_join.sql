-- Joins that only filter become tests against sets, and give the rows that the joins would.
SET jit = off;
SET max_parallel_workers_per_gather = 0;
-- So that every plan here costs enough to be planned a second time.
SET cpu_tuple_cost = 1;

CREATE TABLE users AS SELECT nullif(g, 7)::bigint AS id, g % 10 AS country, g % 3 AS plan FROM generate_series(1, 20000) g;
CREATE UNIQUE INDEX users_id ON users (id);
CREATE TABLE events AS
SELECT nullif(g * 7 % 30011, 14) AS user_id, g % 4 AS kind, g % 30 AS day, g % 100 AS amount FROM generate_series(1, 50000) g;
CREATE INDEX ON users USING bitmap (id, country, plan);
CREATE INDEX ON events USING bitmap (user_id, kind, day, amount);
VACUUM ANALYZE users, events;

-- How many sets a query's plan builds. It fails unless the query gives the same rows without them.
CREATE FUNCTION sets(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    digest CONSTANT text := format('SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q', query);
    plan jsonb;
    with_sets text[];
    plain text[];
BEGIN
    EXECUTE 'EXPLAIN (VERBOSE, FORMAT json) ' || query INTO plan;
    EXECUTE digest INTO with_sets;
    SET LOCAL pgbloom.enable_set_join = off;
    EXECUTE digest INTO plain;
    SET LOCAL pgbloom.enable_set_join = on;
    ASSERT with_sets IS NOT DISTINCT FROM plain;
    RETURN (SELECT count(*) FROM jsonb_path_query(plan, 'strict $.** ? (@.Output[0] like_regex "^bitmap_(agg|repeated)")'));
END $$;

CREATE TABLE trial (expected int, query text);
INSERT INTO trial VALUES
    -- Both key columns have a NULL, and the events repeat their keys.
    (1, 'SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM events WHERE kind = 1)'),
    (1, 'SELECT country, count(*) FROM users u WHERE EXISTS (SELECT FROM events WHERE user_id = u.id AND kind = 1) GROUP BY 1'),
    (1, 'SELECT count(*), count(id) FROM users u WHERE NOT EXISTS (SELECT FROM events WHERE u.id = user_id AND kind = 2)'),
    (1, 'SELECT count(*), count(user_id) FROM events e WHERE NOT EXISTS (SELECT FROM users WHERE id = e.user_id AND plan = 9)'),
    (2, 'SELECT count(*) FROM users u WHERE id IN (SELECT user_id FROM events WHERE kind = 1)
         AND NOT EXISTS (SELECT FROM events e WHERE e.user_id = u.id AND day = 3)'),
    (1, 'SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM events WHERE day < 20 GROUP BY 1 HAVING count(*) >= 2)'),
    (1, 'SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM events GROUP BY user_id HAVING count(*) > 1)'),
    (1, 'SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM events GROUP BY 1 HAVING count(*) > -1)'),
    (1, 'SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM events GROUP BY 1 HAVING count(*) < 2)'),
    (1, 'SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM events GROUP BY 1, kind HAVING count(*) >= 2)'),
    (1, 'SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM events GROUP BY 1 HAVING count(*) FILTER (WHERE day < 9) >= 1)'),
    (1, 'SELECT day, sum(amount) FROM events JOIN users ON id = user_id WHERE kind = 1 AND plan = 2 GROUP BY 1'),
    (1, 'SELECT count(*) FROM users u, events e WHERE e.user_id = u.id AND (plan = 2 OR country = 1)'),
    (1, 'SELECT count(*) FROM (SELECT e.* FROM events e JOIN users u ON u.id = e.user_id AND plan = 1 OFFSET 0) s'),
    (1, 'WITH chosen AS MATERIALIZED (SELECT 1 AS n) SELECT count(*) FROM users
         WHERE id IN (SELECT user_id FROM events WHERE kind = (TABLE chosen))'),
    -- These are more than filters, or are not true just where a test would be.
    (0, 'SELECT count(*) FROM users WHERE id NOT IN (SELECT user_id FROM events WHERE kind = 2)'),
    (0, 'SELECT count(*) FROM users WHERE (id IN (SELECT user_id FROM events WHERE kind = 2)) IS NULL'),
    (0, 'SELECT count(*) FROM users u WHERE EXISTS (SELECT FROM events WHERE user_id = u.id AND kind = u.plan)'),
    (0, 'SELECT count(*) FROM users u WHERE country = 1 AND id < 99 AND EXISTS (SELECT count(*) FROM events WHERE user_id = u.id)'),
    (0, 'SELECT country, count(*) FROM users JOIN events ON id = user_id WHERE kind = 1 GROUP BY 1'),
    (0, 'SELECT count(u) FROM events JOIN users u ON id = user_id WHERE plan = 1'),
    (0, 'SELECT count(*) FROM events JOIN users ON id = user_id WHERE plan = 1 OR kind = 1'),
    (0, 'SELECT sum((SELECT country)) FROM events JOIN users ON id = user_id'),
    (0, 'SELECT count(*) FROM events LEFT JOIN users ON id = user_id AND plan = 1 WHERE id IS NULL'),
    (0, 'SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM events WHERE random() < 2)'),
    (0, 'SELECT id FROM users WHERE id IN (SELECT user_id FROM events WHERE kind = 1) FOR UPDATE'),
    -- A B-tree is far cheaper for this one.
    (0, 'SELECT count(*) FROM events e WHERE (day, amount) = (3, 3) AND user_id < 50 AND EXISTS (SELECT FROM users WHERE id = e.user_id)');
SELECT query, sets(query) FROM trial WHERE sets(query) <> expected;

-- A join filters only while its key is unique, also in a cached plan.
PREPARE paying AS SELECT count(*) FROM events JOIN users ON id = user_id WHERE plan = 2;
EXECUTE paying;
BEGIN;
DROP INDEX users_id;
INSERT INTO users SELECT * FROM users;
EXECUTE paying;
ROLLBACK;

-- A join filter's estimates for the partitions of a table in a subquery, at any place in the plan.
CREATE TABLE parts (LIKE events) PARTITION BY LIST (kind);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES IN (0);
CREATE TABLE parts_1 PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT * FROM events WHERE day < 5;
CREATE INDEX ON parts USING bitmap (user_id, day);
ANALYZE parts;
BEGIN;
SET LOCAL pgbloom.force_join_filter = on;
SET LOCAL enable_nestloop = off;
SET LOCAL enable_mergejoin = off;
SET LOCAL statement_timeout = '20s';
SELECT sum(sets(format('WITH q AS MATERIALIZED (SELECT sum(amount + plan) FROM parts JOIN users ON id = user_id
                        WHERE country = 1 AND id < 900 AND day < 3) SELECT q.* FROM q %s', string_agg)))
FROM (SELECT string_agg(format(', (SELECT) s%s', g), '') OVER (ORDER BY g ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)
      FROM generate_series(1, 6) g) padding;
COMMIT;

-- A set cannot spill, so ids that are too scattered for work_mem stay in a join.
CREATE TABLE scattered AS SELECT hashint8extended(g, 0) AS id FROM generate_series(1, 30000) g;
ANALYZE scattered;
SELECT sets('SELECT count(*) FROM users WHERE id IN (TABLE scattered)');
SET work_mem = '64kB';
SELECT sets('SELECT count(*) FROM users WHERE id IN (TABLE scattered)');
RESET work_mem;

-- The table that becomes a set keeps its privileges and its policies.
CREATE ROLE regress_set_joiner;
GRANT SELECT ON events TO regress_set_joiner;
SET ROLE regress_set_joiner;
SELECT count(*) FROM events JOIN users ON id = user_id WHERE plan = 2;
RESET ROLE;
GRANT SELECT (id, plan) ON users TO regress_set_joiner;
ALTER TABLE users ENABLE ROW LEVEL SECURITY;
CREATE POLICY one_country ON users USING (country = (SELECT 4));
SELECT count(*) FROM events JOIN users ON id = user_id WHERE plan = 2 AND country = 4;
SET ROLE regress_set_joiner;
SELECT count(*) FROM events JOIN users ON id = user_id WHERE plan = 2;
SELECT sets('SELECT count(*) FROM events JOIN users ON id = user_id WHERE plan = 2');
RESET ROLE;

-- A role that may not call the set's functions gets the join, also from another role's cached plan.
ALTER TABLE users DISABLE ROW LEVEL SECURITY;
REVOKE EXECUTE ON FUNCTION bitmap_agg(bigint) FROM PUBLIC;
EXECUTE paying;
SET ROLE regress_set_joiner;
EXECUTE paying;
RESET ROLE;
DROP OWNED BY regress_set_joiner;
DROP ROLE regress_set_joiner;
