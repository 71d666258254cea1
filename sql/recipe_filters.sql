-- Each answer of the recipes that use filters, against plain SQL. Every line should be "t", but for one refusal.
\set recipe join_prefilter
\i sql/recipe_helpers.psql
SELECT pg_temp.same('TABLE by_order', 'SELECT count(*), sum(cents) FROM events JOIN orders USING (order_id)');
SELECT pg_temp.same('SELECT * FROM by_order_and_shop WHERE events > 0',
    'SELECT count(*), sum(cents) FROM events JOIN orders USING (order_id, shop)');
SELECT pg_temp.same('TABLE with_an_order', 'SELECT count(*) FROM events WHERE order_id IN (SELECT order_id FROM orders)');
DROP SCHEMA join_prefilter CASCADE;

\set recipe deduplication
\i sql/recipe_helpers.psql
CREATE VIEW url AS SELECT n, 'https://example.com/' || n AS url FROM generate_series(0, 39999) n;
CREATE VIEW admitted AS SELECT admit(shard) FROM generate_series(0, 7) shard;
SELECT pg_temp.same('SELECT url FROM seen', 'SELECT url FROM url WHERE n < 7000');
-- Past the capacity, with repeats, and with a very long URL.
INSERT INTO inbox SELECT url FROM url UNION ALL SELECT url FROM url WHERE n % 3 = 0;
SELECT pg_temp.same('TABLE admitted', 'SELECT url FROM url WHERE n >= 7000');
INSERT INTO inbox SELECT string_agg(md5(url), '') FROM url, generate_series(1, 2) copy WHERE n < 500 GROUP BY copy;
SELECT count(*) > 0 FROM admitted;
-- Rebuilding loses nothing, and a rotation forgets only the generation before last.
DO $$ BEGIN FOR s IN 0..7 LOOP CALL rebuild(s); CALL rotate(s); CALL rebuild(s); END LOOP; END $$;
INSERT INTO inbox SELECT url FROM url;
SELECT pg_temp.same('TABLE admitted', 'SELECT url FROM url WHERE n < 7000 AND bloom_shard(url, 8) = 0');
SELECT NOT EXISTS (TABLE admitted) AND count(*) = count(DISTINCT url) FROM seen;
-- Another number of shards, by the steps of docs/recipes.md, forgets nothing.
CREATE OR REPLACE FUNCTION shard_count() RETURNS int IMMUTABLE PARALLEL SAFE RETURN 5;
DELETE FROM filters WHERE shard >= 5;
UPDATE filters SET generation = 9;
UPDATE seen SET shard = bloom_shard(url, shard_count()), generation = 9;
DO $$ BEGIN FOR s IN 0..4 LOOP CALL rebuild(s); END LOOP; END $$;
INSERT INTO inbox SELECT url FROM url UNION ALL VALUES ('new');
SELECT pg_temp.same('SELECT admit(shard) FROM filters', $$VALUES ('new')$$);
DROP SCHEMA deduplication CASCADE;

\set recipe lookup_guard
\i sql/recipe_helpers.psql
UPDATE product SET sku = 'sku-' || 10000 + substr(sku, 5)::int WHERE sku LIKE '%7';
DELETE FROM product WHERE sku LIKE '%3';
SELECT pg_temp.same($$SELECT p.* FROM generate_series(1, 20000) n, find_product('sku-' || n) p$$, 'TABLE product');
BEGIN;
SELECT pg_stat_get_xact_numscans('product_pkey'::regclass) + pg_stat_get_xact_numscans('product'::regclass) AS before \gset
SELECT count(*) = 0 FROM generate_series(1, 5000) n, find_product('absent-' || n);
SELECT pg_stat_get_xact_numscans('product_pkey'::regclass) + pg_stat_get_xact_numscans('product'::regclass)
       - :before BETWEEN 1 AND 150;
COMMIT;
UPDATE blocked SET email = 'user' || 5000 + substring(email FROM '\d+')::int || '@example.com' WHERE email LIKE 'user2%';
CREATE VIEW everyone AS SELECT 'user' || n || '@example.com' AS email FROM generate_series(1, 10000) n;
SELECT pg_temp.same('SELECT email FROM everyone WHERE is_blocked(email)', 'TABLE blocked');
-- The filter itself has forgotten.
SELECT count(*) < 100 FROM (TABLE everyone EXCEPT TABLE blocked) e, blocked_guard WHERE emails @> email;
ALTER TABLE product DISABLE TRIGGER inserted;
INSERT INTO product SELECT 'loaded-' || n, '' FROM generate_series(1, 100) n;
CALL rebuild_product_guard();
SELECT pg_temp.same('SELECT f.* FROM product p, find_product(p.sku) f', 'TABLE product');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT pg_temp.fails('CALL rebuild_product_guard()', 'a rebuild needs READ COMMITTED%');
COMMIT;
-- No key is denied after a load that skips ordinary triggers, or if a guard has lost its row.
ALTER TABLE product ENABLE ALWAYS TRIGGER inserted;
SET session_replication_role = replica;
UPDATE product SET sku = 'moved-' || sku WHERE sku LIKE 'loaded%';
INSERT INTO blocked SELECT 'loaded-' || n FROM generate_series(1, 100) n;
RESET session_replication_role;
CREATE VIEW all_found AS
    SELECT (SELECT count(*) FROM product p, find_product(p.sku)) = (SELECT count(*) FROM product)
           AND (SELECT bool_and(is_blocked(email) IS TRUE) FROM blocked);
TABLE all_found;
TRUNCATE product_guard, blocked_guard;
TABLE all_found;
DROP SCHEMA lookup_guard CASCADE;

\set recipe banned_words
\i sql/recipe_helpers.psql
SELECT pg_temp.same('SELECT id, unnest(words) FROM flagged',
    $$SELECT id, word FROM post, regexp_split_to_table(lower(body), '\W+') word JOIN banned USING (word)$$);
SELECT pg_temp.same($$SELECT banned_in('Ｂａｄ１２, notbad3 or bad4?')$$, $$VALUES ('bad12'), ('bad4')$$);
INSERT INTO banned VALUES ('worse');
UPDATE banned SET word = 'worst' WHERE word = 'bad4';
SELECT pg_temp.same($$SELECT banned_in('bad4, worse, worst')$$, $$VALUES ('worse'), ('worst')$$);
SET session_replication_role = replica;
INSERT INTO banned VALUES ('loaded');
RESET session_replication_role;
SELECT pg_temp.same($$SELECT banned_in('loaded dice')$$, $$VALUES ('loaded')$$);
TRUNCATE banned_filter;
SELECT pg_temp.same($$SELECT banned_in('loaded dice')$$, $$VALUES ('loaded')$$);
\set VERBOSITY terse
INSERT INTO banned VALUES ('two words');
DROP SCHEMA banned_words CASCADE;

\set recipe two_tiers
\i sql/recipe_helpers.psql
SELECT bool_and(may_exist(key)) FROM keys;
SELECT coarse < 0.105 AND precise < 0.0011 FROM measured;
-- The tiers are independent: the count is within four standard deviations of the product.
SELECT abs(combined - coarse * precise) * probes < 4 * sqrt(coarse * precise * probes) FROM measured;
DROP SCHEMA two_tiers CASCADE;
