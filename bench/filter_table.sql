-- Filter tables beside a primary key, on 10M URLs of about 63 bytes, and the recipes that use them.
-- The rows that add keys leave them there, so the large table has a tenth more capacity.
--
-- For a primary key ten times the size of the buffers, where every "primary key" row with a rate
-- has the target 2x, run: SHARED_BUFFERS=80MB make bench T=filter_table ROWS='4 clients'

-- @load
CREATE FUNCTION url(n bigint) RETURNS text IMMUTABLE
    RETURN 'https://example.com/' || to_hex(hashint8extended(n, 0) # n) || '/articles/latest/index.html';
CREATE FUNCTION urls(first bigint, count int) RETURNS text[] IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT url(generate_series(first, first + count - 1)));
END $$;
CREATE PROCEDURE fill(t regclass, first bigint, last bigint, batch int) LANGUAGE plpgsql AS $$
BEGIN
    FOR n IN first..last BY batch LOOP
        PERFORM bloom_table_add_all(t, urls(n, batch));
        COMMIT;
    END LOOP;
END $$;

-- The index is built by sorting, which makes it smaller than inserts would.
CREATE TABLE exact AS SELECT url(generate_series(1, 10000000)) AS url;
SET maintenance_work_mem = '1GB';
ALTER TABLE exact ADD PRIMARY KEY (url);
VACUUM ANALYZE exact;

-- Large batches, which leave the most dead rows, and then steady small ones. Only autovacuum runs.
SELECT bloom_table_create('seen', 'text', 11e6);
CALL fill('seen', 1, 9000000, 100000);
CALL fill('seen', 9000001, 10000000, 1000);

SELECT bloom_table_create('small', 'text', 1e6), bloom_table_create('overfull', 'text', 1e6);
CALL fill('small', 1, 1000000, 100000);
CALL fill('overfull', 1, 10000000, 500000);

-- The WAL for each of 20,000 new keys, which a statement adds so many at a time.
CREATE PROCEDURE wal_per_key(statement text, batch int, INOUT bytes numeric DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    first bigint := 1e9 + random() * 1e15;
    start pg_lsn := pg_current_wal_insert_lsn();
BEGIN
    FOR n IN 0..19999 BY batch LOOP
        EXECUTE statement USING urls(first + n, batch);
        COMMIT;
    END LOOP;
    bytes := round((pg_current_wal_insert_lsn() - start) / 20000);
END $$;

SELECT bloom_table_create('recent', 'text', 2e6, keep => '30 days');
CALL fill('recent', 1, 1000000, 100000);
CREATE TABLE timed AS SELECT url(generate_series(1, 1000000)) AS url, now() AS seen;
ALTER TABLE timed ADD PRIMARY KEY (url);
CREATE INDEX ON timed (seen);

-- The guards have the first million of the keys.
DROP SCHEMA IF EXISTS lookup_guard, blocklist CASCADE;
\i examples/lookup_guard.sql
\i examples/blocklist.sql
RESET search_path;
INSERT INTO lookup_guard.product SELECT url(generate_series(1, 1000000)), 'a product';
INSERT INTO blocklist.blocked SELECT url(generate_series(1, 1000000));
CREATE TABLE product (LIKE lookup_guard.product INCLUDING ALL);
CREATE TABLE blocked (LIKE blocklist.blocked INCLUDING ALL);
INSERT INTO product TABLE lookup_guard.product;
INSERT INTO blocked TABLE blocklist.blocked;
VACUUM ANALYZE product, blocked, lookup_guard.product, blocklist.blocked;

-- @row Filter table: size after steady writing, 10M keys
-- @measure bytes
-- @target >= 30x
-- @ours
SELECT pg_total_relation_size('seen');
-- @rival primary key
SELECT pg_total_relation_size('exact');

-- @row Filter table: false positives in a million, at capacity
-- @measure keys
-- @target <= 10000
-- @ours
SELECT 5 * count(*) FROM generate_series(-200000, -1) n WHERE bloom_table_contains('small', url(n));

-- @row Filter table: false positives in a million, at 10 times the capacity
-- @measure keys
-- @target <= 20000
-- @ours
SELECT 5 * count(*) FROM generate_series(-200000, -1) n WHERE bloom_table_contains('overfull', url(n));

-- @row Filter table: WAL for each key, single adds after a checkpoint
-- @measure bytes
-- @target >= 1x
-- @before
CHECKPOINT;
-- @ours
CALL wal_per_key($$SELECT bloom_table_add_all('seen', $1)$$, 1);
-- @rival primary key
CALL wal_per_key('INSERT INTO exact SELECT unnest($1) ON CONFLICT DO NOTHING', 1);

-- @row Filter table: WAL for each key, batches of 1,000 after a checkpoint
-- @measure bytes
-- @target >= 1x
-- @before
CHECKPOINT;
-- @ours
CALL wal_per_key($$SELECT bloom_table_add_all('seen', $1)$$, 1000);
-- @rival primary key
CALL wal_per_key('INSERT INTO exact SELECT unnest($1) ON CONFLICT DO NOTHING', 1000);

-- @row Filter table: WAL for each key, single adds, full-page images aside
-- @needs pg_walinspect
-- @measure bytes
-- @target >= 1x
-- @before
SELECT pg_current_wal_insert_lsn() AS start \gset
-- @ours
CALL wal_per_key($$SELECT bloom_table_add_all('seen', $1)$$, 1);
SELECT sum(record_size) / 20000 FROM pg_get_wal_stats(:'start', pg_current_wal_flush_lsn());
-- @rival primary key
CALL wal_per_key('INSERT INTO exact SELECT unnest($1) ON CONFLICT DO NOTHING', 1);
SELECT sum(record_size) / 20000 FROM pg_get_wal_stats(:'start', pg_current_wal_flush_lsn());

-- @row Filter table: single look-ups, 4 clients
-- @target >= 1x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT bloom_table_contains('seen', url(:any))"
-- @rival primary key
\! bench/filter_table_rate "SELECT EXISTS (SELECT FROM exact WHERE url = url(:any))"

-- @row Filter table: single adds, 4 clients
-- @target >= 1x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT bloom_table_add('seen', url(:new))"
-- @rival primary key
\! bench/filter_table_rate "INSERT INTO exact VALUES (url(:new)) ON CONFLICT DO NOTHING"

-- @row Filter table: batches of 1,000, 4 clients
-- @target >= 2x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT cardinality(bloom_table_add_all('seen', urls(:new, 1000)))"
-- @rival primary key
\! bench/filter_table_rate "INSERT INTO exact SELECT unnest(urls(:new, 1000)) ON CONFLICT DO NOTHING"

-- @row Filter table: a batch of 1,000, one client
-- @target >= 2x
-- @runs 100
-- @reset
SELECT (1e9 + random() * 1e15)::bigint AS first \gset
-- @ours
SELECT cardinality(bloom_table_add_all('seen', urls(:first, 1000))) > 960;
-- @rival primary key
WITH new AS (INSERT INTO exact SELECT unnest(urls(:first, 1000)) ON CONFLICT DO NOTHING RETURNING url)
SELECT count(*) > 960 FROM new;

-- These may take 1.5 times as long as with a tenth of the keys.
-- @row Filter table: look-ups at 10M keys
-- @target >= 0.667x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT bloom_table_contains('seen', url(:any))"
-- @floor 1M keys
\! bench/filter_table_rate "SELECT bloom_table_contains('small', url(:any))" 1000000

-- @row Filter table: adds at 10M keys
-- @target >= 0.667x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT bloom_table_add('seen', url(:new))"
-- @floor 1M keys
\! bench/filter_table_rate "SELECT bloom_table_add('small', url(:new))"

-- @row Filter table: look-ups at 10 times its capacity
-- @target >= 0.667x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT bloom_table_contains('overfull', url(:any))"
-- @floor 1M keys
\! bench/filter_table_rate "SELECT bloom_table_contains('small', url(:any))" 1000000

-- @row Filter table: adds at 10 times its capacity
-- @target >= 0.667x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT bloom_table_add('overfull', url(:new))"
-- @floor 1M keys
\! bench/filter_table_rate "SELECT bloom_table_add('small', url(:new))"

-- deduplication.sql is the adds above, with keep. Its rival also stores the time, to delete by.
-- @row Recipe: de-duplication with expiry, batches of 1,000, 1M keys
-- @target >= 1x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT cardinality(bloom_table_add_all('recent', urls(:new, 1000)))"
-- @rival primary key
\! bench/filter_table_rate "INSERT INTO timed SELECT unnest(urls(:new, 1000)), now() ON CONFLICT (url) DO UPDATE SET seen = now()"

-- @row Recipe: look-up guard, absent keys
-- @target >= 1x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT * FROM lookup_guard.find_product(url(:new))"
-- @rival plain SQL
\! bench/filter_table_rate "SELECT * FROM product WHERE sku = url(:new)"

-- @row Recipe: look-up guard, inserts
-- @rate tps
-- @ours
\! bench/filter_table_rate "INSERT INTO lookup_guard.product VALUES (url(:new), 'new')"
-- @rival plain SQL
\! bench/filter_table_rate "INSERT INTO product VALUES (url(:new), 'new')"

-- @row Recipe: blocklist, absent keys
-- @target >= 1x
-- @rate tps
-- @ours
\! bench/filter_table_rate "SELECT blocklist.is_blocked(url(:new))"
-- @rival plain SQL
\! bench/filter_table_rate "SELECT EXISTS (SELECT FROM blocked WHERE email = url(:new))"

-- @row Recipe: blocklist, inserts
-- @rate tps
-- @ours
\! bench/filter_table_rate "INSERT INTO blocklist.blocked VALUES (url(:new))"
-- @rival plain SQL
\! bench/filter_table_rate "INSERT INTO blocked VALUES (url(:new))"
