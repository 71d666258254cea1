-- Stored sets. "Dense" is a quarter of 50M ids (6 MB); "sparse" is 500k ids below 10^8 (1 MB).
-- Each set is a different shift of random ids, which is far quicker to make than new ones.

-- @load
SELECT setseed(0.2);
CREATE TABLE seed AS SELECT
    (SELECT bitmap_agg((random() * 51e6)::int) FROM (SELECT generate_series(1, 14670000)) g) AS dense,
    (SELECT bitmap_agg((random() * 2e8)::int) FROM (SELECT generate_series(1, 1000000)) g) AS sparse;
CREATE UNLOGGED TABLE dense AS
SELECT i, bitmap_clip(bitmap_shift(dense, -i * 19997), 0, 50000000) AS b FROM seed, generate_series(1, 50) i;
CREATE UNLOGGED TABLE sparse AS
SELECT i, bitmap_clip(bitmap_shift(sparse, -i * 270001), 0, 100000000) AS b FROM seed, generate_series(1, 365) i;
CREATE UNLOGGED TABLE probes AS SELECT g, (random() * 1e8)::int AS id FROM generate_series(1, 2000000) g;
CREATE UNLOGGED TABLE few_probes AS SELECT * FROM probes LIMIT 10000;
CREATE UNLOGGED TABLE quad AS
SELECT a.b AS a, b.b AS b, c.b AS c, d.b AS d FROM dense a, dense b, dense c, dense d
WHERE (a.i, b.i, c.i, d.i) = (1, 2, 3, 4);
VACUUM ANALYZE dense, sparse, probes, few_probes, quad;

-- @load
-- @needs roaringbitmap
CREATE FUNCTION rb(b bitmap) RETURNS roaringbitmap LANGUAGE sql
RETURN rb_runoptimize(bitmap_to_roaring32(b)::roaringbitmap);
CREATE UNLOGGED TABLE rb_dense AS SELECT i, rb(b) AS b FROM dense;
CREATE UNLOGGED TABLE rb_sparse AS SELECT i, rb(b) AS b FROM sparse;
CREATE UNLOGGED TABLE rb_quad AS SELECT rb(a) AS a, rb(b) AS b, rb(c) AS c, rb(d) AS d FROM quad;
VACUUM ANALYZE rb_dense, rb_sparse, rb_quad;

-- @load
-- @needs ClickHouse
\getenv scratch PGBLOOM_SCRATCH
\cd :scratch
\copy (SELECT i, encode(bitmap_export(b, 'clickhouse32'), 'hex') FROM dense) TO 'dense.tsv'
\copy (SELECT i, encode(bitmap_export(b, 'clickhouse32'), 'hex') FROM sparse) TO 'sparse.tsv'
\copy probes TO 'probes.tsv'

-- @load ClickHouse
-- A granule of one row, and no compression, let it read just the sets that a query names.
SET input_format_parallel_parsing = 0, max_block_size = 10;
CREATE TABLE dense (i Int32, b AggregateFunction(groupBitmap, UInt32) CODEC(NONE))
ENGINE = MergeTree ORDER BY i SETTINGS index_granularity = 1, min_bytes_for_wide_part = 0;
CREATE TABLE sparse AS dense;
INSERT INTO dense SELECT i, CAST(unhex(b), 'AggregateFunction(groupBitmap, UInt32)')
FROM file('dense.tsv', TSV, 'i Int32, b String');
INSERT INTO sparse SELECT i, CAST(unhex(b), 'AggregateFunction(groupBitmap, UInt32)')
FROM file('sparse.tsv', TSV, 'i Int32, b String');
SET max_block_size = DEFAULT;
CREATE TABLE quad (a AggregateFunction(groupBitmap, UInt32) CODEC(NONE), b AggregateFunction(groupBitmap, UInt32) CODEC(NONE),
                   c AggregateFunction(groupBitmap, UInt32) CODEC(NONE), d AggregateFunction(groupBitmap, UInt32) CODEC(NONE))
ENGINE = MergeTree ORDER BY ();
INSERT INTO quad SELECT groupBitmapMergeStateIf(b, i = 1), groupBitmapMergeStateIf(b, i = 2),
                        groupBitmapMergeStateIf(b, i = 3), groupBitmapMergeStateIf(b, i = 4) FROM dense WHERE i <= 4;
CREATE TABLE probes ENGINE = MergeTree ORDER BY g AS SELECT * FROM file('probes.tsv', TSV, 'g Int32, id UInt32');
CREATE TABLE few_probes ENGINE = MergeTree ORDER BY g AS SELECT * FROM probes WHERE g <= 10000;
OPTIMIZE TABLE dense FINAL;
OPTIMIZE TABLE sparse FINAL;

-- @row popcount(a & b), dense, cache off
-- @target >= 2x
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT popcount(a & b) FROM quad;
-- @rival pg_roaringbitmap
SELECT rb_and_cardinality(a, b) FROM rb_quad;
-- @rival ClickHouse
-- @target >= 2x
SELECT bitmapAndCardinality(a, b) FROM quad;

-- @row popcount(((a & b) | c) - d), dense, cache off
-- @target >= 2x
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT popcount(((a & b) | c) - d) FROM quad;
-- @rival pg_roaringbitmap
SELECT rb_andnot_cardinality((a & b) | c, d) FROM rb_quad;
-- @rival ClickHouse
-- @target >= 2x
SELECT bitmapAndnotCardinality(bitmapOr(bitmapAnd(a, b), c), d) FROM quad;

-- @row popcount(a & b), dense, repeated
-- @target >= 10x
-- @headline
-- @ours
SELECT popcount(a & b) FROM quad;
-- @rival pg_roaringbitmap
SELECT rb_and_cardinality(a, b) FROM rb_quad;
-- @rival ClickHouse
-- @target >= 2x
SELECT bitmapAndCardinality(a, b) FROM quad;

-- @row popcount(((a & b) | c) - d), dense, repeated
-- @target >= 10x
-- @ours
SELECT popcount(((a & b) | c) - d) FROM quad;
-- @rival pg_roaringbitmap
SELECT rb_andnot_cardinality((a & b) | c, d) FROM rb_quad;
-- @rival ClickHouse
-- @target >= 2x
SELECT bitmapAndnotCardinality(bitmapOr(bitmapAnd(a, b), c), d) FROM quad;

-- @row bit_or of 10 stored sparse sets
-- @target >= 3x
-- @headline
-- @ours
SELECT popcount(bit_or(b)) FROM sparse WHERE i <= 10;
-- @rival pg_roaringbitmap
SELECT rb_or_cardinality_agg(b) FROM rb_sparse WHERE i <= 10;
-- @rival ClickHouse
-- @target >= 2x
SELECT groupBitmapOr(b) FROM sparse WHERE i <= 10;

-- @row bit_or of 50 stored sparse sets, cache off
-- @target >= 3x
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT popcount(bit_or(b)) FROM sparse WHERE i <= 50;
-- @rival pg_roaringbitmap
SELECT rb_or_cardinality_agg(b) FROM rb_sparse WHERE i <= 50;
-- @rival ClickHouse
-- @target >= 2x
SELECT groupBitmapOr(b) FROM sparse WHERE i <= 50;

-- @row bit_or of 10 stored dense sets
-- @target >= 2x
-- @ours
SELECT popcount(bit_or(b)) FROM dense WHERE i <= 10;
-- @rival pg_roaringbitmap
SELECT rb_or_cardinality_agg(b) FROM rb_dense WHERE i <= 10;
-- @rival ClickHouse
-- @target >= 2x
SELECT groupBitmapOr(b) FROM dense WHERE i <= 10;

-- @row bit_or of 50 stored dense sets, cache off
-- @target >= 2x
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT popcount(bit_or(b)) FROM dense WHERE i <= 50;
-- @rival pg_roaringbitmap
SELECT rb_or_cardinality_agg(b) FROM rb_dense WHERE i <= 50;
-- @rival ClickHouse
-- @target >= 2x
SELECT groupBitmapOr(b) FROM dense WHERE i <= 50;

-- @row popcount(b) of 50 dense sets, cache off
-- @target >= 10x
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT sum(popcount(b)) FROM dense;
-- @rival pg_roaringbitmap
SELECT sum(rb_cardinality(b)) FROM rb_dense;
-- @rival ClickHouse
-- @target >= 2x
SELECT sum(bitmapCardinality(b)) FROM dense;

-- @row b @> id on 50 dense sets, cache off
-- @target >= 10x
-- @before
SET pgbloom.cache_size = 0;
-- @ours
SELECT count(*) FROM dense WHERE b @> 31415926;
-- @rival pg_roaringbitmap
SELECT count(*) FROM rb_dense WHERE b @> 31415926;
-- @rival ClickHouse
-- @target >= 2x
SELECT count(*) FROM dense WHERE bitmapContains(b, toUInt32(31415926));

-- @row WHERE id <@ (SELECT b), sparse, 10,000 rows
-- @target >= 1000x
-- @ours
SELECT count(*) FROM few_probes WHERE id <@ (SELECT b FROM sparse WHERE i = 1);
-- @rival pg_roaringbitmap
SELECT count(*) FROM few_probes WHERE id <@ (SELECT b FROM rb_sparse WHERE i = 1);
-- @rival ClickHouse
-- @target >= 2x
SELECT count(*) FROM few_probes WHERE bitmapContains((SELECT b FROM sparse WHERE i = 1), id);

-- @row WHERE id <@ (SELECT b), sparse, 2M rows
-- @ours
SELECT count(*) FROM probes WHERE id <@ (SELECT b FROM sparse WHERE i = 1);
-- @rival pg_roaringbitmap, detoasted once
SELECT count(*) FROM probes WHERE id <@ (SELECT b | '{}'::roaringbitmap FROM rb_sparse WHERE i = 1);
-- @target >= 2x
-- @floor id < constant
SELECT count(*) FROM probes WHERE id < 500000;
-- @target <= 3x
-- @rival ClickHouse
-- @target >= 2x
SELECT count(*) FROM probes WHERE bitmapContains((SELECT b FROM sparse WHERE i = 1), id);

-- @row JOIN ON id <@ b, sparse, 10,000 rows
-- @target >= 1000x
-- @ours
SELECT count(*) FROM few_probes JOIN sparse ON id <@ b WHERE i = 1;
-- @rival pg_roaringbitmap
SELECT count(*) FROM few_probes JOIN rb_sparse ON id <@ b WHERE i = 1;

-- @row JOIN ON id <@ b, sparse, 2M rows
-- @ours
SELECT count(*) FROM probes JOIN sparse ON id <@ b WHERE i = 1;
-- @rival pg_roaringbitmap, detoasted once
SELECT count(*) FROM probes JOIN (SELECT b | '{}'::roaringbitmap AS b FROM rb_sparse WHERE i = 1 OFFSET 0) s ON id <@ b;
-- @target >= 2x
-- @floor id < constant
SELECT count(*) FROM probes WHERE id < 500000;
-- @target <= 3x

-- @row 30-row sliding bit_or over 365 sparse sets
-- @target >= 5x
-- @runs 1
-- @ours
SELECT sum(n) FROM (SELECT popcount(bit_or(b) OVER (ORDER BY i ROWS 29 PRECEDING)) AS n FROM sparse) t;
-- @rival pg_roaringbitmap
SELECT sum(n) FROM (SELECT rb_or_cardinality_agg(b) OVER (ORDER BY i ROWS 29 PRECEDING) AS n FROM rb_sparse) t;
-- @rival ClickHouse
-- @target >= 2x
SELECT sum(n) FROM (SELECT groupBitmapOr(b) OVER (ORDER BY i ROWS 29 PRECEDING) AS n FROM sparse) t;

-- @row Cast to integer[], sparse
-- @target >= 2x
-- @ours
SELECT cardinality(b::int[]) FROM sparse WHERE i = 1;
-- @rival pg_roaringbitmap
SELECT cardinality(rb_to_array(b)) FROM rb_sparse WHERE i = 1;
-- @rival ClickHouse
-- @target >= 2x
SELECT length(bitmapToArray(b)) FROM sparse WHERE i = 1;

-- @row Cast to integer[], dense
-- @target >= 2x
-- @ours
SELECT cardinality(b::int[]) FROM dense WHERE i = 1;
-- @rival pg_roaringbitmap
SELECT cardinality(rb_to_array(b)) FROM rb_dense WHERE i = 1;
-- @rival ClickHouse
-- @target >= 2x
SELECT length(bitmapToArray(b)) FROM dense WHERE i = 1;

-- @row unnest, 2M members
-- @target >= 1x
-- @ours
SELECT count(m) FROM (SELECT unnest(b) AS m FROM sparse WHERE i <= 4) t;
-- @rival pg_roaringbitmap
SELECT count(m) FROM (SELECT rb_iterate(b) AS m FROM rb_sparse WHERE i <= 4) t;
-- @rival ClickHouse
-- @target >= 2x
SELECT count(m) FROM (SELECT arrayJoin(bitmapToArray(b)) AS m FROM sparse WHERE i <= 4) t;

-- @row Stored size, sparse
-- @target <= 1.02x
-- @measure bytes
-- @ours
SELECT pg_column_size(b) FROM sparse WHERE i = 1;
-- @rival pg_roaringbitmap
SELECT pg_column_size(b) FROM rb_sparse WHERE i = 1;

-- @row Stored size, dense
-- @target <= 1.02x
-- @measure bytes
-- @ours
SELECT pg_column_size(b) FROM dense WHERE i = 1;
-- @rival pg_roaringbitmap
SELECT pg_column_size(b) FROM rb_dense WHERE i = 1;
