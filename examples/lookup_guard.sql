-- A guard against look-ups of keys that do not exist. Triggers add each key to a filter table in
-- the transaction that writes its row, so no later statement sees a row that the guard denies.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA lookup_guard;
SET search_path = lookup_guard, public, pg_temp;  -- last, or a temporary table could take the guard's place

CREATE TABLE product (sku text PRIMARY KEY, name text NOT NULL);
SELECT bloom_table_create('product_guard', 'text', 1000000);

-- A deleted key can stay: it costs only a look-up.
CREATE FUNCTION guard_products() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM bloom_table_add_all('product_guard', array_agg(sku)) FROM added;
    RETURN NULL;
END $$;
CREATE TRIGGER inserted AFTER INSERT ON product REFERENCING NEW TABLE AS added EXECUTE FUNCTION guard_products();
CREATE TRIGGER updated AFTER UPDATE ON product REFERENCING NEW TABLE AS added EXECUTE FUNCTION guard_products();
-- Also under session_replication_role = replica, which loaders set to skip foreign keys.
ALTER TABLE product ENABLE ALWAYS TRIGGER inserted, ENABLE ALWAYS TRIGGER updated;

-- The guard does not depend on the row, so it is tested first, and if it fails the table is not read.
CREATE FUNCTION find_product(wanted text) RETURNS SETOF product STABLE BEGIN ATOMIC
    SELECT * FROM product WHERE bloom_table_contains('product_guard', wanted) AND sku = wanted;
END;

INSERT INTO product SELECT 'sku-' || n, 'product ' || n FROM generate_series(1, 10000) n;
SELECT * FROM find_product('sku-42');
SELECT * FROM find_product('no-such-sku');
