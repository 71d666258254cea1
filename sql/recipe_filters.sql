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
CREATE VIEW url AS SELECT n, 'https://example.com/' || n AS url FROM generate_series(1, 20000) n;
SELECT pg_temp.same('TABLE to_fetch', 'SELECT url FROM url WHERE n = 2');
-- With repeats, and with a very long URL. No repeat passes, and at most one new URL in a thousand is lost.
CALL admit(array_fill(repeat('long', 100000), '{2}'));
DO $$ BEGIN FOR i IN 2..4 LOOP
    EXECUTE 'CALL admit($1)' USING ARRAY(SELECT url FROM url WHERE n % i = 0 OR i = 4);
END LOOP; END $$;
SELECT count(*) = count(DISTINCT url) AND count(*) BETWEEN 19980 AND 20000 FROM to_fetch;
SELECT pg_temp.same('TABLE to_fetch EXCEPT SELECT url FROM url', $$SELECT repeat('long', 100000)$$);
DROP SCHEMA deduplication CASCADE;

\set recipe lookup_guard
\i sql/recipe_helpers.psql
CREATE TEMP TABLE product_guard ();
UPDATE product SET sku = 'sku-' || 10000 + substr(sku, 5)::int WHERE sku LIKE '%7';
DELETE FROM product WHERE sku LIKE '%3';
SELECT pg_temp.same($$SELECT p.* FROM generate_series(1, 20000) n, find_product('sku-' || n) p$$, 'TABLE product');
BEGIN;
SELECT pg_stat_get_xact_numscans('product_pkey'::regclass) + pg_stat_get_xact_numscans('product'::regclass) AS before \gset
SELECT count(*) = 0 FROM generate_series(1, 5000) n, find_product('absent-' || n);
SELECT pg_stat_get_xact_numscans('product_pkey'::regclass) + pg_stat_get_xact_numscans('product'::regclass)
       - :before <= 50;
COMMIT;
-- No key is denied after a load that skips ordinary triggers, or after the steps of docs/recipes.md.
SET session_replication_role = replica;
INSERT INTO product SELECT 'replica-' || n, '' FROM generate_series(1, 100) n;
RESET session_replication_role;
SELECT pg_temp.same('SELECT f.* FROM product p, find_product(p.sku) f', 'TABLE product');
ALTER TABLE product DISABLE TRIGGER inserted;
INSERT INTO product SELECT 'loaded-' || n, '' FROM generate_series(1, 100) n;
SELECT cardinality(bloom_table_add_all('product_guard', array_agg(sku))) = 100 FROM product;
SELECT pg_temp.same('SELECT f.* FROM product p, find_product(p.sku) f', 'TABLE product');
DROP SCHEMA lookup_guard CASCADE;

\set recipe blocklist
\i sql/recipe_helpers.psql
CREATE TEMP TABLE blocked_guard ();
UPDATE blocked SET email = 'user' || 5000 + substring(email FROM '\d+')::int || '@example.com' WHERE email LIKE 'user2%';
SET session_replication_role = replica;
INSERT INTO blocked VALUES ('user1@example.com');
RESET session_replication_role;
CREATE VIEW everyone AS SELECT 'user' || n || '@example.com' AS email FROM generate_series(1, 10000) n;
SELECT pg_temp.same('SELECT email FROM everyone WHERE is_blocked(email)', 'TABLE blocked');
-- The filter itself has forgotten.
SELECT count(*) < 50 FROM (TABLE everyone EXCEPT TABLE blocked) e WHERE bloom_table_contains('blocked_guard', email);
DROP SCHEMA blocklist CASCADE;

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
