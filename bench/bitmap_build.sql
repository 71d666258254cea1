-- Building sets: bitmap_agg, and single adds in PL/pgSQL.

-- @load
SELECT setseed(0.1);
CREATE UNLOGGED TABLE ids AS
SELECT g, (random() * 1e8)::int AS id, (random() * 999)::int AS k FROM generate_series(1, 10000000) g;
CREATE UNLOGGED TABLE wide AS SELECT (random() * 1e12)::bigint AS id FROM generate_series(1, 2000000);
VACUUM ANALYZE ids, wide;
CREATE FUNCTION add_each(n int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    b bitmap := '{}';
BEGIN
    FOR i IN 1..n LOOP
        b := b | abs(hashint4(i) % 10000000);
    END LOOP;
    RETURN popcount(b::bytea::bitmap); -- so that the stored form is made too
END $$;

-- @load
-- @needs roaringbitmap
CREATE FUNCTION rb_add_each(n int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    b roaringbitmap := '{}';
BEGIN
    FOR i IN 1..n LOOP
        b := b | abs(hashint4(i) % 10000000);
    END LOOP;
    RETURN rb_cardinality(b);
END $$;

-- @row bitmap_agg, 10M random ids
-- @ours
SELECT popcount(bitmap_agg(id)) FROM ids;
-- @rival pg_roaringbitmap
SELECT rb_cardinality(rb_build_agg(id)) FROM ids;
-- @target >= 4x
-- @floor count(id)
SELECT count(id) FROM ids;
-- @target <= 1.5x

-- @row bitmap_agg, the same in 1,000 groups
-- @before
SET work_mem = '1GB';
-- @ours
SELECT sum(popcount(b)) FROM (SELECT bitmap_agg(id) AS b FROM ids GROUP BY k) t;
-- @rival pg_roaringbitmap
SELECT sum(rb_cardinality(b)) FROM (SELECT rb_build_agg(id) AS b FROM ids GROUP BY k) t;
-- @runs 1
-- @target >= 4x
-- @floor count(id)
SELECT sum(n) FROM (SELECT count(id) AS n FROM ids GROUP BY k) t;
-- @target <= 1.5x

-- @row bitmap_agg, 2M ids below 10^12
-- @target >= 4x
-- @ours
SELECT popcount(bitmap_agg(id)) FROM wide;
-- @rival pg_roaringbitmap
SELECT rb64_cardinality(rb64_build_agg(id)) FROM wide;

-- @row bitmap_agg, 10M ascending ids
-- @target >= 1x
-- @ours
SELECT popcount(bitmap_agg(g)) FROM ids;
-- @rival pg_roaringbitmap
SELECT rb_cardinality(rb_build_agg(g)) FROM ids;

-- @row bitmap_agg, 1M groups of 5 ids
-- @target >= 1x
-- @runs 1
-- @before
SET work_mem = '1GB';
SET enable_sort = off;
-- @ours
SELECT sum(popcount(b)) FROM (SELECT bitmap_agg(id) AS b FROM ids WHERE g <= 5000000 GROUP BY g % 1000000) t;
-- @rival pg_roaringbitmap
SELECT sum(rb_cardinality(b)) FROM (SELECT rb_build_agg(id) AS b FROM ids WHERE g <= 5000000 GROUP BY g % 1000000) t;

-- @row 100,000 single adds to a PL/pgSQL variable
-- @target >= 50x
-- @ours
SELECT add_each(100000);
-- @rival pg_roaringbitmap
SELECT rb_add_each(100000);
-- @runs 1
