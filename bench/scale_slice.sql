-- One slice of 2^26 ids, with random members: the figures that docs/scale-out.md multiplies up.
-- pgbloom's cache is off, since a server of that size asks for more sets than it could hold.

-- @load
SELECT setseed(0.5);
CREATE TABLE audience (tag text PRIMARY KEY, users bitmap NOT NULL);
INSERT INTO audience
    SELECT 'broad' || t, ('x' || string_agg(encode(sha512(int8send(t * 1000000 + g)), 'hex'), ''))::varbit::bitmap
    FROM generate_series(1, 4) t, generate_series(1, 1 << 17) g GROUP BY t;
CREATE TABLE user_tags AS
    SELECT kind || t AS tag, floor(random() * (1 << 26))::bigint AS id
    FROM (VALUES ('common', 674467), ('narrow', 6711), ('rare', 67)) k(kind, draws),
         generate_series(1, 4) t, generate_series(1, draws);
INSERT INTO audience SELECT tag, bitmap_agg(id) FROM user_tags GROUP BY tag;
VACUUM ANALYZE audience, user_tags;

CREATE FUNCTION segment(a text, b text, c text, d text) RETURNS bigint RETURN (
    SELECT popcount(bitmap_eval(tag, users, format('(%s | %s) & %s & !%s', a, b, c, d)))
    FROM audience WHERE tag IN (a, b, c, d));

-- @row Slice of 2^26 ids: a tag with 50% of them
-- @measure bytes
-- @ours
SELECT pg_column_size(users) FROM audience WHERE tag = 'broad1';

-- @row Slice: a tag with 1%
-- @measure bytes
-- @ours
SELECT pg_column_size(users) FROM audience WHERE tag = 'common1';

-- @row Slice: a tag with 0.01%
-- @measure bytes
-- @ours
SELECT pg_column_size(users) FROM audience WHERE tag = 'narrow1';

-- @row Slice: a tag with 0.0001%
-- @measure bytes
-- @ours
SELECT pg_column_size(users) FROM audience WHERE tag = 'rare1';

-- @row Slice: count a segment of four 50% tags, no cache
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT segment('broad1', 'broad2', 'broad3', 'broad4');

-- @row Slice: count a segment of four 1% tags, no cache
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT segment('common1', 'common2', 'common3', 'common4');

-- @row Slice: count a segment of four 0.01% tags, no cache
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT segment('narrow1', 'narrow2', 'narrow3', 'narrow4');

-- @row Slice: test one id against a 50% tag, no cache
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT users @> 40000000 FROM audience WHERE tag = 'broad1';

-- @row Slice: add 1,000 ids to a 50% tag
-- @runs 5
-- @before
BEGIN;
-- @after
ROLLBACK;
-- @ours
UPDATE audience SET users = users | (SELECT bitmap_agg(floor(random() * (1 << 26))::int) FROM generate_series(1, 1000))
WHERE tag = 'broad1';

-- @row Slice: build 12 tags from 2.7M unordered rows
-- @ours
SELECT sum(n) FROM (SELECT popcount(bitmap_agg(id)) AS n FROM user_tags GROUP BY tag) tags;
