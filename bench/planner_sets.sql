-- GIN on a bitmap column beside GIN on the same sets as bigint[], and the B-tree and hash classes.

-- @load
SELECT setseed(0.5);
CREATE UNLOGGED TABLE sets AS
SELECT g AS id, (SELECT bitmap_agg((random() ^ 2 * 1e5)::int) FROM generate_series(1, 20) WHERE g > 0) AS b
FROM generate_series(1, 1000000) g;
CREATE UNLOGGED TABLE arrays AS SELECT id, b::bigint[] AS b FROM sets;
CREATE UNLOGGED TABLE large_sets AS
SELECT g AS id, (SELECT bitmap_agg((random() * 2e5)::int) FROM generate_series(1, 10000) WHERE g > 0) AS b
FROM generate_series(1, 300) g;
CREATE UNLOGGED TABLE large_arrays AS SELECT id, b::bigint[] AS b FROM large_sets;
SET maintenance_work_mem = '512MB';
CREATE INDEX sets_gin ON sets USING gin (b);
CREATE INDEX arrays_gin ON arrays USING gin (b);
CREATE INDEX ON large_sets USING gin (b);
CREATE INDEX ON large_arrays USING gin (b);
VACUUM ANALYZE sets, arrays, large_sets, large_arrays;

-- @row GIN build, 250,000 rows of 20 members
-- @target >= 1x
-- @runs 1
-- @before
BEGIN;
-- @check
SELECT 'built';
-- @after
ROLLBACK;
-- @ours
CREATE INDEX ON sets USING gin (b) WHERE id <= 250000;
-- @rival bigint[]
CREATE INDEX ON arrays USING gin (b) WHERE id <= 250000;

-- @row GIN size, 1M rows of 20 members
-- @measure bytes
-- @target >= 1x
-- @ours
SELECT pg_relation_size('sets_gin');
-- @rival bigint[]
SELECT pg_relation_size('arrays_gin');

-- @row GIN, rows that have one member
-- @ours
SELECT sum(id) FROM sets WHERE b @> 70000;
-- @rival sequential scan
SELECT sum(id) FROM sets WHERE b @> 70000;
-- @before
SET enable_bitmapscan = off;
-- @target >= 100x
-- @rival bigint[]
SELECT sum(id) FROM arrays WHERE b @> '{70000}';
-- @target >= 1x

-- @row GIN, rows that have two members
-- @target >= 1x
-- @ours
SELECT sum(id) FROM sets WHERE b @> '{3,500}';
-- @rival bigint[]
SELECT sum(id) FROM arrays WHERE b @> '{3,500}';

-- @row GIN, rows that overlap three members
-- @target >= 1x
-- @ours
SELECT sum(id) FROM sets WHERE b && '{50000,60000,70000}';
-- @rival bigint[]
SELECT sum(id) FROM arrays WHERE b && '{50000,60000,70000}';

-- @row GIN, rows that overlap 300 members
-- @target >= 1x
-- @ours
SELECT sum(id) FROM sets WHERE b && (SELECT bitmap_agg(g) FROM generate_series(99000, 99900, 3) g);
-- @rival bigint[]
SELECT sum(id) FROM arrays WHERE b && (SELECT array_agg(g::bigint) FROM generate_series(99000, 99900, 3) g);

-- @row GIN, rows within three members
-- @target >= 1x
-- @ours
SELECT count(*) FROM sets WHERE b <@ '{50000,60000,70000}';
-- @rival bigint[]
SELECT count(*) FROM arrays WHERE b <@ '{50000,60000,70000}';

-- @row GIN, rows equal to a set
-- @target >= 1x
-- @ours
SELECT sum(id) FROM sets WHERE b = (SELECT b FROM sets WHERE ctid = '(9,9)');
-- @rival bigint[]
SELECT sum(id) FROM arrays WHERE b = (SELECT b::bigint[] FROM sets WHERE ctid = '(9,9)');

-- @row GIN, rows of 10,000 members that have one
-- @target >= 1x
-- @ours
SELECT sum(id) FROM large_sets WHERE b @> 70000;
-- @rival bigint[]
SELECT sum(id) FROM large_arrays WHERE b @> '{70000}';

-- @row GIN, rows that overlap 5M members
-- @target >= 1x
-- @ours
SELECT sum(id) FROM sets WHERE b && (SELECT bitmap_range(99900, 5099900));
-- @rival sequential scan
SELECT sum(id) FROM sets WHERE b && (SELECT bitmap_range(99900, 5099900));
-- @before
SET enable_bitmapscan = off;

-- @row Sorting 1M sets
-- @target >= 1x
-- @before
SET work_mem = '512MB';
-- @ours
SELECT id FROM sets ORDER BY b OFFSET 999999;
-- @rival bigint[]
SELECT id FROM arrays ORDER BY b OFFSET 999999;

-- @row Grouping 1M sets by hash
-- @target >= 1x
-- @before
SET work_mem = '512MB';
SET enable_sort = off;
-- @ours
SELECT count(*) FROM (SELECT DISTINCT b FROM sets) d;
-- @rival bigint[]
SELECT count(*) FROM (SELECT DISTINCT b FROM arrays) d;

-- @row ANALYZE of 1M sets
-- @target >= 1x
-- @check
SELECT 'analyzed';
-- @ours
ANALYZE sets;
-- @rival bigint[]
ANALYZE arrays;
