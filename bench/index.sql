-- The bitmap index beside six B-trees, one GIN and contrib/bloom, on six columns of 10M rows.
-- Queries get enough work_mem to keep the rivals' bitmap scans exact.

-- @load
-- @needs btree_gin bloom
SELECT setseed(0.7);
CREATE UNLOGGED TABLE users WITH (autovacuum_enabled = off) AS
SELECT g AS id, (random() ^ 3 * 50)::int AS country, random()::int AS gender,
       (random() * 7)::int AS age, (random() ^ 2 * 4)::int AS plan, (random() * 5)::int AS device,
       (random() ^ 2 * 999)::int AS city
FROM generate_series(1, 10000000) g;
VACUUM ANALYZE users;

CREATE PROCEDURE add_index(relation text, method text) LANGUAGE plpgsql AS $$
DECLARE
    every text := 'country, gender, age, plan, device, city';
    columns text;
BEGIN
    FOREACH columns IN ARRAY CASE method WHEN 'btree' THEN string_to_array(every, ',')
                                         ELSE ARRAY[every] END LOOP
        EXECUTE format('CREATE INDEX ON %s USING %s (%s)', relation, method, columns);
    END LOOP;
END $$;

CREATE VIEW indexes AS
SELECT indrelid::regclass AS relation, amname AS method, indexrelid::regclass AS index
FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam;

-- Until the transaction is rolled back, the table has indexes of one kind. A rival is made to use
-- them; the plan without is a rival of its own.
CREATE PROCEDURE keep_only(target regclass, kept text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (SELECT 'DROP INDEX ' || string_agg(index::text, ', ') FROM indexes
             WHERE relation = target AND method <> kept);
    PERFORM set_config('enable_seqscan', (kept IN ('bitmap', 'none'))::text, true);
END $$;

CALL add_index('users', 'bitmap');
CALL add_index('users', 'btree');
CALL add_index('users', 'gin');
CALL add_index('users', 'bloom');

-- @load
-- @needs btree_gin bloom
CREATE UNLOGGED TABLE updated WITH (autovacuum_enabled = off) AS TABLE users;
VACUUM ANALYZE updated;
CALL add_index('updated', 'bitmap');
CALL add_index('updated', 'btree');
CALL add_index('updated', 'gin');
CALL add_index('updated', 'bloom');
UPDATE updated SET age = (age + 1) % 8 WHERE random() < 0.001;
ANALYZE updated;

-- @load
-- @needs btree_gin bloom
CREATE TABLE logged_bitmap WITH (autovacuum_enabled = off) AS TABLE users;
CREATE TABLE logged_btree WITH (autovacuum_enabled = off) AS TABLE users;
CALL add_index('logged_bitmap', 'bitmap');
CALL add_index('logged_btree', 'btree');
VACUUM ANALYZE logged_bitmap, logged_btree;

-- @load
CREATE TABLE orders_bitmap (id bigint, customer int, status text, country int, placed timestamptz,
                            amount numeric(10, 2)) WITH (autovacuum_enabled = off);
CREATE FUNCTION new_order(n bigint) RETURNS SETOF orders_bitmap LANGUAGE sql STABLE AS $$
    SELECT n, abs(hashint8(n) % 1000000), 'status ' || n % 5, abs(hashint8(n + 1) % 50),
           timestamptz '2026-01-01 00:00Z' + n * interval '1 s', (abs(hashint8(n + 2) % 20000) * 0.01)::numeric(10, 2)
$$;
INSERT INTO orders_bitmap SELECT o.* FROM generate_series(1, 5000000) g, new_order(g) o;
CREATE TABLE orders_btree WITH (autovacuum_enabled = off) AS TABLE orders_bitmap;
CREATE INDEX ON orders_bitmap USING bitmap (id, customer, status, country, placed, amount);
SELECT format('CREATE INDEX ON orders_btree (%s)', name)
FROM unnest('{id,customer,status,country,placed,amount}'::text[]) name \gexec
VACUUM ANALYZE orders_bitmap, orders_btree;

-- Inserts rows one by one, and gives the slowest's milliseconds and the WAL for each.
CREATE FUNCTION insert_orders(target regclass, rows int, OUT slowest numeric, OUT wal numeric)
LANGUAGE plpgsql AS $$
DECLARE
    first pg_lsn := pg_current_wal_insert_lsn();
    start timestamptz;
BEGIN
    FOR id IN 5000001 .. 5000000 + rows LOOP
        start := clock_timestamp();
        EXECUTE format('INSERT INTO %s SELECT * FROM new_order($1)', target) USING id;
        slowest := greatest(slowest, 1000 * extract(epoch FROM clock_timestamp() - start));
    END LOOP;
    wal := round((pg_current_wal_insert_lsn() - first) / rows);
END $$;

-- @row Index: count by five columns, 10M rows
-- @target >= 30x
-- @headline
-- @before
SELECT $$SELECT count(*) FROM users WHERE country IN (1, 2, 3) AND gender = 1
    AND (age = 2 OR age = 3) AND plan <> 0 AND device = 2$$ AS query \gset
BEGIN;
SET LOCAL work_mem = '256MB';
-- @after
ROLLBACK;
-- @ours
:query;
-- @before
CALL keep_only('users', 'bitmap');
-- @rival six B-trees
:query;
-- @before
CALL keep_only('users', 'btree');
-- @rival GIN
:query;
-- @before
CALL keep_only('users', 'gin');
-- @rival contrib/bloom
:query;
-- @before
CALL keep_only('users', 'bloom');
-- @rival no index
:query;
-- @before
CALL keep_only('users', 'none');

-- @row Index: count by three columns, 10M rows
-- @target >= 30x
-- @before
SELECT $$SELECT count(*) FROM users WHERE gender = 1 AND age = 2 AND device = 2$$ AS query \gset
BEGIN;
SET LOCAL work_mem = '256MB';
-- @after
ROLLBACK;
-- @ours
:query;
-- @before
CALL keep_only('users', 'bitmap');
-- @rival six B-trees
:query;
-- @before
CALL keep_only('users', 'btree');
-- @rival GIN
:query;
-- @before
CALL keep_only('users', 'gin');
-- @rival contrib/bloom
:query;
-- @before
CALL keep_only('users', 'bloom');
-- @rival no index
:query;
-- @before
CALL keep_only('users', 'none');

-- @row Index: count by five columns, 0.1% updated, not vacuumed
-- @target >= 3x
-- @before
SELECT $$SELECT count(*) FROM updated WHERE country IN (1, 2, 3) AND gender = 1
    AND (age = 2 OR age = 3) AND plan <> 0 AND device = 2$$ AS query \gset
BEGIN;
SET LOCAL work_mem = '256MB';
-- @after
ROLLBACK;
-- @ours
:query;
-- @before
CALL keep_only('updated', 'bitmap');
-- @rival six B-trees
:query;
-- @before
CALL keep_only('updated', 'btree');
-- @rival GIN
:query;
-- @before
CALL keep_only('updated', 'gin');
-- @rival contrib/bloom
:query;
-- @before
CALL keep_only('updated', 'bloom');
-- @rival no index
:query;
-- @before
CALL keep_only('updated', 'none');

-- @row Index: count by three columns, 0.1% updated, not vacuumed
-- @target >= 3x
-- @before
SELECT $$SELECT count(*) FROM updated WHERE gender = 1 AND age = 2 AND device = 2$$ AS query \gset
BEGIN;
SET LOCAL work_mem = '256MB';
-- @after
ROLLBACK;
-- @ours
:query;
-- @before
CALL keep_only('updated', 'bitmap');
-- @rival six B-trees
:query;
-- @before
CALL keep_only('updated', 'btree');
-- @rival GIN
:query;
-- @before
CALL keep_only('updated', 'gin');
-- @rival contrib/bloom
:query;
-- @before
CALL keep_only('updated', 'bloom');
-- @rival no index
:query;
-- @before
CALL keep_only('updated', 'none');

-- @row Index: fetch rows by three columns
-- @target >= 2x
-- @before
SELECT $$SELECT sum(id) FROM users WHERE city = 500 AND gender = 1 AND age = 2$$ AS query \gset
BEGIN;
SET LOCAL work_mem = '256MB';
-- @after
ROLLBACK;
-- @ours
:query;
-- @before
CALL keep_only('users', 'bitmap');
-- @rival six B-trees
:query;
-- @before
CALL keep_only('users', 'btree');
-- @rival GIN
:query;
-- @before
CALL keep_only('users', 'gin');
-- @rival contrib/bloom
:query;
-- @before
CALL keep_only('users', 'bloom');
-- @rival no index
:query;
-- @before
CALL keep_only('users', 'none');

-- @row Index: count by two columns, grouped by a third
-- @before
SELECT $$SELECT country, count(*) FROM users WHERE gender = 1 AND age = 2
    GROUP BY 1 ORDER BY 1$$ AS query \gset
BEGIN;
SET LOCAL work_mem = '256MB';
-- @after
ROLLBACK;
-- @ours
:query;
-- @before
CALL keep_only('users', 'bitmap');
-- @rival six B-trees
:query;
-- @before
CALL keep_only('users', 'btree');
-- @rival GIN
:query;
-- @before
CALL keep_only('users', 'gin');
-- @rival contrib/bloom
:query;
-- @before
CALL keep_only('users', 'bloom');
-- @rival no index
:query;
-- @before
CALL keep_only('users', 'none');

-- @row Index: size on six columns
-- @measure bytes
-- @ours
SELECT sum(pg_relation_size(index)) FROM indexes WHERE relation = 'users'::regclass AND method = 'bitmap';
-- @rival GIN
-- @target >= 1x
SELECT sum(pg_relation_size(index)) FROM indexes WHERE relation = 'users'::regclass AND method = 'gin';
-- @rival six B-trees
-- @target >= 4x
SELECT sum(pg_relation_size(index)) FROM indexes WHERE relation = 'users'::regclass AND method = 'btree';

-- @row Index: build on six columns
-- @runs 1
-- @before
BEGIN;
CALL keep_only('users', 'none');
-- @check
SELECT count(*) FROM users WHERE city = 500 AND gender = 1;
-- @after
ROLLBACK;
-- @ours
CALL add_index('users', 'bitmap');
-- @rival GIN
-- @target >= 2x
CALL add_index('users', 'gin');
-- @rival six B-trees
-- @target >= 4x
CALL add_index('users', 'btree');

-- @row Index: insert 1M rows into a logged table of 10M
-- @target >= 1x
-- @runs 1
-- @before
CHECKPOINT;
-- @ours
INSERT INTO logged_bitmap SELECT -id, country, gender, age, plan, device, city
FROM users WHERE ctid < '(7400,0)' LIMIT 1000000;
-- @check
SELECT count(*) FROM logged_bitmap WHERE city = 500;
-- @after
DELETE FROM logged_bitmap WHERE id < 0;
VACUUM logged_bitmap;
-- @rival six B-trees
INSERT INTO logged_btree SELECT -id, country, gender, age, plan, device, city
FROM users WHERE ctid < '(7400,0)' LIMIT 1000000;
-- @check
SELECT count(*) FROM logged_btree WHERE city = 500;
-- @after
DELETE FROM logged_btree WHERE id < 0;
VACUUM logged_btree;

-- @row Index: insert single rows from 4 clients
-- @target >= 1x
-- @rate tps
-- @before
CHECKPOINT;
-- @ours
\! pgbench -n -c 4 -T 5 -D table=logged_bitmap -f bench/index_insert.pgbench | sed -n 's/^tps = \([0-9.]*\).*/\1/p'
-- @after
DELETE FROM logged_bitmap WHERE id < 0;
VACUUM (INDEX_CLEANUP on) logged_bitmap;
-- @rival six B-trees
\! pgbench -n -c 4 -T 5 -D table=logged_btree -f bench/index_insert.pgbench | sed -n 's/^tps = \([0-9.]*\).*/\1/p'
-- @after
DELETE FROM logged_btree WHERE id < 0;
VACUUM (INDEX_CLEANUP on) logged_btree;

-- @row Index: the slowest single insert, 5M rows with a unique column
-- @measure ms
-- @target <= 20
-- @ours
SELECT slowest FROM insert_orders('orders_bitmap', 100000);
-- @after
DELETE FROM orders_bitmap WHERE id > 5000000;
VACUUM (INDEX_CLEANUP on) orders_bitmap;

-- @row Index: WAL for each insert, 5M rows with a unique column
-- @measure bytes
-- @target >= 1x
-- @before
CHECKPOINT;
-- @ours
SELECT wal FROM insert_orders('orders_bitmap', 100000);
-- @after
DELETE FROM orders_bitmap WHERE id > 5000000;
VACUUM (INDEX_CLEANUP on) orders_bitmap;
-- @rival six B-trees
SELECT wal FROM insert_orders('orders_btree', 100000);
-- @after
DELETE FROM orders_btree WHERE id > 5000000;
VACUUM (INDEX_CLEANUP on) orders_btree;
