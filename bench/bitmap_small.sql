-- Small sets in many rows, and the public census sets.

-- @load
SELECT setseed(0.3);
CREATE UNLOGGED TABLE arrays AS
SELECT ARRAY(SELECT (random() * span)::int FROM generate_series(g, g + 9)) AS a,
       ARRAY(SELECT (random() * span)::int FROM generate_series(g, g + 9)) AS b, span
FROM generate_series(1, 100000) g, unnest('{1000,100000000}'::int[]) span;
CREATE UNLOGGED TABLE near AS SELECT a::bitmap, b::bitmap FROM generate_series(1, 10), arrays WHERE span = 1000;
CREATE UNLOGGED TABLE far AS SELECT a::bitmap, b::bitmap FROM generate_series(1, 10), arrays WHERE span > 1000;
VACUUM ANALYZE near, far;

-- @load
-- @needs roaringbitmap
CREATE UNLOGGED TABLE rb_near AS SELECT rb_build(a) AS a, rb_build(b) AS b FROM generate_series(1, 10), arrays WHERE span = 1000;
CREATE UNLOGGED TABLE rb_far AS SELECT rb_build(a) AS a, rb_build(b) AS b FROM generate_series(1, 10), arrays WHERE span > 1000;
VACUUM ANALYZE rb_near, rb_far;

-- @load
-- @needs data
CREATE TABLE income (i int PRIMARY KEY, b bitmap);
CREATE TABLE census1881 (LIKE income INCLUDING ALL);
\copy income FROM PROGRAM 'xz -dc "$PGBLOOM_DATA/census/census-income.tsv.xz"'
\copy census1881 FROM PROGRAM 'xz -dc "$PGBLOOM_DATA/census/census1881.tsv.xz"'
VACUUM ANALYZE income, census1881;

-- @load
-- @needs data roaringbitmap
CREATE TABLE rb_income AS SELECT i, rb_runoptimize(rb_build(b::int[])) AS b FROM income;
CREATE TABLE rb_census1881 AS SELECT i, rb_runoptimize(rb_build(b::int[])) AS b FROM census1881;
VACUUM ANALYZE rb_income, rb_census1881;

-- @row & | # - over 1M rows of 10 ids below 1,000
-- @target >= 2x
-- @ours
SELECT count(a & b), count(a | b), count(a # b), count(a - b) FROM near;
-- @rival pg_roaringbitmap
SELECT count(a & b), count(a | b), count(a # b), count(a - b) FROM rb_near;
-- @runs 1

-- @row && @> = over 1M rows of 10 ids below 1,000
-- @target >= 2x
-- @ours
SELECT count(*) FROM near WHERE a && b OR a @> b OR a = b;
-- @rival pg_roaringbitmap
SELECT count(*) FROM rb_near WHERE a && b OR a @> b OR a = b;

-- @row & | # - over 1M rows of 10 ids below 10^8
-- @target >= 2x
-- @ours
SELECT count(a & b), count(a | b), count(a # b), count(a - b) FROM far;
-- @rival pg_roaringbitmap
SELECT count(a & b), count(a | b), count(a # b), count(a - b) FROM rb_far;
-- @runs 1

-- @row && @> = over 1M rows of 10 ids below 10^8
-- @target >= 2x
-- @ours
SELECT count(*) FROM far WHERE a && b OR a @> b OR a = b;
-- @rival pg_roaringbitmap
SELECT count(*) FROM rb_far WHERE a && b OR a @> b OR a = b;

-- @row census-income: pairwise AND, OR and XOR counts
-- @target >= 2x
-- @needs data
-- @ours
SELECT sum(popcount(x.b & y.b)), sum(popcount(x.b | y.b)), sum(popcount(x.b # y.b))
FROM income x JOIN income y ON y.i = x.i + 1;
-- @rival pg_roaringbitmap
SELECT sum(rb_and_cardinality(x.b, y.b)), sum(rb_or_cardinality(x.b, y.b)), sum(rb_xor_cardinality(x.b, y.b))
FROM rb_income x JOIN rb_income y ON y.i = x.i + 1;

-- @row census-income: union of all
-- @target >= 2x
-- @needs data
-- @ours
SELECT popcount(bit_or(b)) FROM income;
-- @rival pg_roaringbitmap
SELECT rb_or_cardinality_agg(b) FROM rb_income;

-- @row census-income: stored size
-- @target <= 1.02x
-- @needs data
-- @measure bytes
-- @ours
SELECT sum(pg_column_size(b)) FROM income;
-- @rival pg_roaringbitmap
SELECT sum(pg_column_size(b)) FROM rb_income;

-- @row census1881: pairwise AND, OR and XOR counts
-- @target >= 2x
-- @needs data
-- @ours
SELECT sum(popcount(x.b & y.b)), sum(popcount(x.b | y.b)), sum(popcount(x.b # y.b))
FROM census1881 x JOIN census1881 y ON y.i = x.i + 1;
-- @rival pg_roaringbitmap
SELECT sum(rb_and_cardinality(x.b, y.b)), sum(rb_or_cardinality(x.b, y.b)), sum(rb_xor_cardinality(x.b, y.b))
FROM rb_census1881 x JOIN rb_census1881 y ON y.i = x.i + 1;

-- @row census1881: union of all
-- @target >= 2x
-- @needs data
-- @ours
SELECT popcount(bit_or(b)) FROM census1881;
-- @rival pg_roaringbitmap
SELECT rb_or_cardinality_agg(b) FROM rb_census1881;

-- @row census1881: stored size
-- @target <= 1.02x
-- @needs data
-- @measure bytes
-- @ours
SELECT sum(pg_column_size(b)) FROM census1881;
-- @rival pg_roaringbitmap
SELECT sum(pg_column_size(b)) FROM rb_census1881;
