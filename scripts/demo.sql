-- "make demo": the two main jobs on generated data, each beside plain SQL.
\set ON_ERROR_STOP on
\set QUIET on
\pset tuples_only on
\pset format unaligned
SET jit = off;
SET max_parallel_workers_per_gather = 0;

-- Runs a query once to warm the caches, then once on the clock.
CREATE FUNCTION timed(query text, OUT answer bigint, OUT ms numeric) LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
BEGIN
    EXECUTE query;
    started := clock_timestamp();
    EXECUTE query INTO answer;
    ms := extract(epoch FROM clock_timestamp() - started) * 1000;
END $$;

CREATE FUNCTION compare(ours text, plain text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    a record := timed(ours);
    b record := timed(plain);
    line text := E'  %-9s  answer %11s  in %9s ms%s\n';
BEGIN
    ASSERT a.answer = b.answer, format('the answers differ: %s and %s', a.answer, b.answer);
    RETURN format(E'%s;\n\n', ours)
        || format(line, 'plain SQL', to_char(b.answer, 'FM999,999,999'), round(b.ms, 2), '')
        || format(line, 'pgbloom', to_char(a.answer, 'FM999,999,999'), round(a.ms, 2),
                  format('  (%sx as fast)', round(b.ms / a.ms, 1)));
END $$;

\echo
\echo '1. Audience segmentation'
\echo '   Tagging 4 million users, as rows of (tag, user_id) with an index ...'
SELECT setseed(0.5) \gset
CREATE UNLOGGED TABLE user_tags AS
SELECT tag, user_id
FROM (VALUES ('active', 0.6), ('buyer', 0.3), ('opted out', 0.05)) v(tag, share),
     LATERAL (SELECT generate_series(1, 4000000)) u(user_id)
WHERE random() < share + 0 * user_id -- naming user_id makes it a draw for each user
UNION ALL
SELECT 'city:' || floor(random() * 20), generate_series(1, 4000000);
CREATE INDEX ON user_tags (tag, user_id);
VACUUM ANALYZE user_tags;

\echo '   Building one bitmap for each tag ...'
CREATE TABLE audience AS SELECT tag, bitmap_agg(user_id) AS users FROM user_tags GROUP BY tag;
ALTER TABLE audience ADD PRIMARY KEY (tag), ALTER users SET NOT NULL;
ANALYZE audience;
SELECT format(E'   The rows take %s, and the bitmaps %s.\n',
              pg_size_pretty(pg_total_relation_size('user_tags')),
              pg_size_pretty(pg_total_relation_size('audience')));

\echo 'How many active buyers have not opted out?'
SELECT compare($$
  SELECT popcount((a.users & b.users) - o.users)
  FROM audience a, audience b, audience o
  WHERE a.tag = 'active' AND b.tag = 'buyer' AND o.tag = 'opted out'$$, $$
  SELECT count(*)
  FROM user_tags a JOIN user_tags b USING (user_id)
  WHERE a.tag = 'active' AND b.tag = 'buyer'
    AND NOT EXISTS (SELECT FROM user_tags o WHERE o.tag = 'opted out' AND o.user_id = a.user_id)$$);

\echo 'How many users are buyers, or live in one of two cities?'
SELECT compare($$
  SELECT popcount(bit_or(users)) FROM audience WHERE tag IN ('buyer', 'city:1', 'city:2')$$, $$
  SELECT count(DISTINCT user_id) FROM user_tags WHERE tag IN ('buyer', 'city:1', 'city:2')$$);

\echo '2. Pre-filtering a join'
\echo '   Making 2 million orders, and 10 million events of which 2% name an order ...\n'
CREATE UNLOGGED TABLE orders AS SELECT 50 * generate_series(1, 2000000)::bigint AS order_id;
CREATE UNLOGGED TABLE events AS
SELECT floor(random() * 1e8)::bigint AS order_id, generate_series(1, 10000000) AS event_id;
VACUUM ANALYZE orders, events;

\echo 'How many events have an order? (The time includes building the filter.)'
SELECT compare($$
  SELECT count(*) FROM events e JOIN orders o USING (order_id)
  WHERE e.order_id <@ (SELECT bloom_agg(order_id) FROM orders)$$, $$
  SELECT count(*) FROM events e JOIN orders o USING (order_id)$$);

\echo 'To try your own queries, run "make psql".'
