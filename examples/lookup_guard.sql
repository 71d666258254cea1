-- A guard against look-ups of keys that do not exist, and a blocklist with removals. Triggers change
-- each filter in the transaction that changes its table, so no reader sees a row that it denies.
-- A statement rewrites the filter and locks its row: write in batches, or shard as deduplication.sql does.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA lookup_guard;
SET search_path = lookup_guard, public;

CREATE TABLE product (sku text PRIMARY KEY, name text NOT NULL);
CREATE TABLE product_guard AS SELECT bloom_empty(10000, 0.01) AS skus;

-- A deleted key can stay: it costs only a look-up.
CREATE FUNCTION guard_products() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE product_guard SET skus = bloom_add_all(skus, ARRAY(SELECT sku FROM added))
    WHERE EXISTS (SELECT FROM added WHERE NOT skus @> sku);
    RETURN NULL;
END $$;
CREATE TRIGGER inserted AFTER INSERT ON product REFERENCING NEW TABLE AS added EXECUTE FUNCTION guard_products();
CREATE TRIGGER updated AFTER UPDATE ON product REFERENCING NEW TABLE AS added EXECUTE FUNCTION guard_products();
-- Also under session_replication_role = replica, which loaders set to skip foreign keys.
ALTER TABLE product ENABLE ALWAYS TRIGGER inserted, ENABLE ALWAYS TRIGGER updated;

-- After many deletes, or a load that bypassed the triggers. Without the lock it would miss new keys.
CREATE PROCEDURE rebuild_product_guard() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'a rebuild needs READ COMMITTED, to see the keys that were added while it waited';
    END IF;
    LOCK product IN SHARE ROW EXCLUSIVE MODE;
    UPDATE product_guard SET skus = (SELECT bloom_agg(sku) FROM product);
END $$;

-- The guard does not depend on the row, so it is tested first, and if it fails the table is not read.
-- IS NOT FALSE asks the table if the guard's row is missing.
CREATE FUNCTION find_product(wanted text) RETURNS SETOF product STABLE BEGIN ATOMIC
    SELECT * FROM product WHERE (SELECT skus @> wanted FROM product_guard) IS NOT FALSE AND sku = wanted;
END;

INSERT INTO product SELECT 'sku-' || n, 'product ' || n FROM generate_series(1, 10000) n;
SELECT * FROM find_product('sku-42');
SELECT * FROM find_product('no-such-sku');

-- A counting filter can forget, if each removal matches an earlier add. The table's deletes see to that.
CREATE TABLE blocked (email text PRIMARY KEY);
CREATE TABLE blocked_guard AS SELECT counting_bloom_empty(5000, 0.01) AS emails;

CREATE FUNCTION guard_blocked() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    filter countingbloom := (SELECT emails FROM blocked_guard FOR UPDATE);
BEGIN
    IF TG_OP <> 'DELETE' THEN
        filter := bloom_add_all(filter, ARRAY(SELECT email FROM added));
    END IF;
    IF TG_OP <> 'INSERT' THEN
        filter := bloom_remove_all(filter, ARRAY(SELECT email FROM removed));
    END IF;
    UPDATE blocked_guard SET emails = filter;
    RETURN NULL;
END $$;
CREATE TRIGGER inserted AFTER INSERT ON blocked REFERENCING NEW TABLE AS added EXECUTE FUNCTION guard_blocked();
CREATE TRIGGER deleted AFTER DELETE ON blocked REFERENCING OLD TABLE AS removed EXECUTE FUNCTION guard_blocked();
CREATE TRIGGER updated AFTER UPDATE ON blocked REFERENCING OLD TABLE AS removed NEW TABLE AS added
    EXECUTE FUNCTION guard_blocked();
ALTER TABLE blocked ENABLE ALWAYS TRIGGER inserted, ENABLE ALWAYS TRIGGER deleted, ENABLE ALWAYS TRIGGER updated;

CREATE FUNCTION is_blocked(who text) RETURNS boolean STABLE
    RETURN (SELECT emails @> who FROM blocked_guard) IS NOT FALSE
           AND EXISTS (SELECT FROM blocked WHERE email = who);

INSERT INTO blocked SELECT 'user' || n || '@example.com' FROM generate_series(1, 5000) n;
DELETE FROM blocked WHERE email LIKE 'user1%';
SELECT is_blocked('user1@example.com') AS removed, is_blocked('user2@example.com') AS still_blocked;
