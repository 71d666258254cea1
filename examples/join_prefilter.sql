-- Join pre-filtering. A filter of one side drops most rows of the other before they are hashed,
-- sorted or sent anywhere. The join removes the false positives, so the answer is exact.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA join_prefilter;
SET search_path = join_prefilter, public;

CREATE TABLE orders AS
    SELECT 50 * n AS order_id, 'shop-' || n % 7 AS shop, n AS cents FROM generate_series(1, 1000) n;
CREATE TABLE events AS
    SELECT n % 50000 AS order_id, 'shop-' || n % 5 * 3 % 7 AS shop FROM generate_series(1, 100000) n;

-- On one column. The subquery runs once.
CREATE VIEW by_order AS
    SELECT count(*) AS events, sum(cents) AS cents
    FROM events e JOIN orders o USING (order_id)
    WHERE e.order_id <@ (SELECT bloom_agg(order_id) FROM orders);
TABLE by_order;

-- On several. The filter goes on the left, since ROW(...) <@ (SELECT ...) is a row comparison.
CREATE VIEW by_order_and_shop AS
    SELECT count(*) AS events, sum(cents) AS cents
    FROM events e JOIN orders o USING (order_id, shop)
    WHERE (SELECT bloom_agg(ROW(order_id, shop)) FROM orders) @> ROW(e.order_id, e.shop);
TABLE by_order_and_shop;

-- For an integer key a bitmap has no false positives, and can replace a semi-join outright.
CREATE VIEW with_an_order AS
    SELECT count(*) AS events FROM events WHERE order_id <@ (SELECT bitmap_agg(order_id) FROM orders);
TABLE with_an_order;
