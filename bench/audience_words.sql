-- The banned-words recipe with a million words.

-- @load
CREATE UNLOGGED TABLE banned AS SELECT left(md5(n::text), 12) COLLATE "C" AS word FROM generate_series(1, 1000000) n;
ALTER TABLE banned ADD PRIMARY KEY (word);
CREATE TABLE banned_filter AS SELECT bloom_agg(word, NULL, 0.001) AS words FROM banned;
-- One word in a thousand is banned.
CREATE UNLOGGED TABLE said AS
    SELECT left(md5(CASE WHEN n % 1000 = 0 THEN n ELSE -n END::text), 12) COLLATE "C" AS w
    FROM generate_series(1, 200000) n;
VACUUM ANALYZE banned, banned_filter, said;

-- @row Screening 200,000 words against 1M
-- @ours
SELECT count(*) FROM said
WHERE CASE WHEN w <@ (SELECT words FROM banned_filter) THEN (SELECT true FROM banned WHERE word = w) END;
-- @rival plain SQL, a look-up for each
SELECT count(*) FROM said WHERE (SELECT true FROM banned WHERE word = w);
-- @rival plain SQL, a join
SELECT count(*) FROM said JOIN banned ON word = w;
-- @before
SET work_mem = '256MB';
