-- A join across servers. The "other" server is this one, reached through its own socket, so rows pay
-- for the protocol and for text, but not for a network.

-- @load
-- @needs postgres_fdw
CREATE TABLE far_events AS
    SELECT (g * 7919::bigint % 2000003) AS order_id, 'order-' || g * 7919::bigint % 2000003 AS code, g % 500 AS amount
    FROM generate_series(1, 2000000) g;
CREATE TABLE orders AS SELECT g::bigint AS order_id, 'order-' || g AS code FROM generate_series(100, 2000000, 100) g;
VACUUM ANALYZE far_events, orders;

SELECT split_part(current_setting('unix_socket_directories'), ',', 1) AS host, current_setting('port') AS port,
       current_schema AS schema \gset
DROP SERVER IF EXISTS scale_loopback CASCADE;
CREATE SERVER scale_loopback FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host :'host', port :'port', dbname :'DBNAME', options '-c jit=off', extensions 'pgbloom',
             fetch_size '10000');
CREATE USER MAPPING FOR CURRENT_USER SERVER scale_loopback;
CREATE FOREIGN TABLE events (order_id bigint, code text, amount int) SERVER scale_loopback
    OPTIONS (schema_name :'schema', table_name 'far_events');
ANALYZE events;

-- @row Join to 2M remote rows, 1% match, bigint key
-- @needs postgres_fdw
-- @ours
SELECT count(*), sum(amount) FROM events e JOIN orders o USING (order_id)
WHERE e.order_id <@ (SELECT bloom_agg(order_id) FROM orders);
-- @rival plain join
-- @target >= 5x
SELECT count(*), sum(amount) FROM events e JOIN orders o USING (order_id);
-- @rival shipping the keys as an array
-- @target >= 1x
SELECT count(*), sum(amount) FROM events e JOIN orders o USING (order_id)
WHERE e.order_id = ANY (ARRAY(SELECT order_id FROM orders));

-- @row Join to 2M remote rows, 1% match, text key
-- @needs postgres_fdw
-- @ours
SELECT count(*), sum(amount) FROM events e JOIN orders o USING (code)
WHERE e.code <@ (SELECT bloom_agg(code) FROM orders);
-- @rival plain join
-- @target >= 5x
SELECT count(*), sum(amount) FROM events e JOIN orders o USING (code);
-- @rival shipping the keys as an array
-- @target >= 1x
SELECT count(*), sum(amount) FROM events e JOIN orders o USING (code)
WHERE e.code = ANY (ARRAY(SELECT code FROM orders));

-- @row Share of the remote rows that the filter lets through
-- @needs postgres_fdw
-- @measure %
-- @target <= 3
-- @ours
SELECT count(*) / 20000.0 FROM events WHERE order_id <@ (SELECT bloom_agg(order_id) FROM orders);
