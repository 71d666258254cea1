-- "make demo": the main jobs on generated data, each beside plain PostgreSQL.
\set ON_ERROR_STOP on
\set QUIET on
\pset tuples_only on
\pset format unaligned
SET jit = off;
SET max_parallel_workers_per_gather = 0;
LOAD 'pgbloom';
SET work_mem = '64MB';

CREATE FUNCTION use_pgbloom(wanted boolean) RETURNS bigint
RETURN (SELECT count(set_config(name, wanted::text, false)) FROM pg_settings WHERE name LIKE 'pgbloom.enable%');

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

CREATE FUNCTION compare(ours text, plain text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    a record := timed(ours);
    b record;
    line text := E'  %-15s  answer %15s  in %9s ms%s\n';
BEGIN
    PERFORM use_pgbloom(false);
    b := timed(coalesce(plain, ours));
    PERFORM use_pgbloom(true);
    ASSERT a.answer = b.answer, format('the answers differ: %s and %s', a.answer, b.answer);
    RETURN format(E'%s;\n\n', ours)
        || format(line, CASE WHEN plain IS NULL THEN 'pgbloom off' ELSE 'plain SQL' END,
                  to_char(b.answer, 'FM999,999,999,999'), round(b.ms, 2), '')
        || format(line, 'pgbloom on', to_char(a.answer, 'FM999,999,999,999'), round(a.ms, 2),
                  format('  (%sx as fast)', round(b.ms / a.ms, 1)));
END $$;

\echo
\echo '1. An unchanged join, once the library is loaded'
\echo '   Making 1 million users and 6 million events ...\n'
SELECT setseed(0.5) \gset
CREATE UNLOGGED TABLE users AS
SELECT generate_series(1, 1000000) AS id, floor(random() * 50)::int AS country, 18 + floor(random() * 60)::int AS age;
CREATE UNLOGGED TABLE events AS
SELECT 1 + floor(random() * 1000000)::int AS user_id, date '2026-01-01' + generate_series(1, 6000000) / 20000 AS day,
       ('{view,view,cart,buy}'::text[])[1 + floor(random() * 4)] AS kind, floor(random() * 200)::int AS amount;
ALTER TABLE users ADD PRIMARY KEY (id);
VACUUM ANALYZE users, events;

\echo 'What are the events of one country worth?'
SELECT compare($$
  SELECT sum(amount) FROM events JOIN users ON id = user_id WHERE country = 7$$);

\echo '2. Unchanged queries, with one bitmap index on each table'
\echo '   Building the indexes ...\n'
CREATE INDEX ON users USING bitmap (id, country, age);
CREATE INDEX ON events USING bitmap (user_id, day, kind, amount);
-- So that turning pgbloom off leaves the indexes unused.
SET enable_bitmapscan = off;

\echo 'How many people bought something in the second half?'
SELECT compare($$
  SELECT count(DISTINCT user_id) FROM events WHERE kind = 'buy' AND day >= '2026-07-01'$$);

\echo 'How many young users filled a cart in October, and bought nothing?'
SELECT compare($$
  SELECT count(*) FROM users u
  WHERE age < 30
    AND id IN (SELECT user_id FROM events WHERE kind = 'cart' AND day >= '2026-10-01')
    AND NOT EXISTS (SELECT FROM events WHERE user_id = u.id AND kind = 'buy' AND day >= '2026-10-01')$$);
RESET enable_bitmapscan;

\echo '3. Stored audiences'
\echo '   Tagging 2 million users, as rows of (tag, user_id) with an index ...'
CREATE UNLOGGED TABLE user_tags AS
SELECT tag, user_id
FROM (VALUES ('active', 0.6), ('buyer', 0.3), ('opted out', 0.05)) v(tag, share),
     LATERAL (SELECT generate_series(1, 2000000)) u(user_id)
WHERE random() < share + 0 * user_id -- naming user_id makes it a draw for each user
UNION ALL
SELECT 'city:' || floor(random() * 20), generate_series(1, 2000000);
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

\echo 'To try your own queries, run "make psql".'
