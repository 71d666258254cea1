-- Every other function beside its counterpart in pg_roaringbitmap, with the cache off. A row's figure
-- is the worst of three ratios: on sets of 10 members, of 2,000 (4 kB) and of 500,000 (1 MB).

-- @load
-- @needs roaringbitmap
SELECT setseed(0.4);
CREATE FUNCTION ids(n int, span int) RETURNS int[] LANGUAGE sql VOLATILE
RETURN ARRAY(SELECT (random() * span)::int FROM generate_series(1, n));
CREATE TABLE sizes (size, n, span, rows) AS
VALUES ('small', 10, 1000000, 30000), ('medium', 2000, 1000000, 1000), ('large', 500000, 100000000, 4);
SELECT format($$
    CREATE UNLOGGED TABLE %1$s_in (ids int[], other int[], bytes bytea, list text);
    ALTER TABLE %1$s_in ALTER ids SET STORAGE external, ALTER other SET STORAGE external,
        ALTER bytes SET STORAGE external, ALTER list SET STORAGE external;
    INSERT INTO %1$s_in SELECT ids, other, rb_build(ids)::bytea, ids
    FROM (SELECT ids(%2$s, %3$s), ids(%2$s, %3$s) FROM generate_series(1, %4$s)) t(ids, other);
    CREATE UNLOGGED TABLE %1$s AS
    SELECT ids::bitmap AS a, other::bitmap AS b, ids::bitmap AS same, %3$s / 2 AS mid FROM %1$s_in;
    CREATE UNLOGGED TABLE rb_%1$s AS
    SELECT rb_build(ids) AS a, rb_build(other) AS b, rb_build(ids) AS same, %3$s / 2 AS mid FROM %1$s_in
    $$, size, n, span, rows)
FROM sizes \gexec
SELECT format('VACUUM ANALYZE %1$s_in, %1$s, rb_%1$s', size) FROM sizes \gexec

-- What each side's result must agree on.
CREATE FUNCTION answer(x bitmap) RETURNS text RETURN md5(array_send(x::int[]));
CREATE FUNCTION answer(x roaringbitmap) RETURNS text RETURN md5(array_send(rb_to_array(x)));
CREATE FUNCTION answer(x bytea) RETURNS text RETURN answer(x::bitmap);
CREATE FUNCTION answer(x text) RETURNS text RETURN answer(x::bitmap);
CREATE FUNCTION answer(x anyelement) RETURNS text LANGUAGE sql AS 'SELECT md5(x::text)';

CREATE FUNCTION best_time(expression text, source text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
    start timestamptz;
    best float8;
BEGIN
    FOR run IN 1..5 LOOP
        start := clock_timestamp();
        EXECUTE format('SELECT count(%s) FROM %s', expression, source);
        best := least(best, extract(epoch FROM clock_timestamp() - start));
    END LOOP;
    RETURN best;
END $$;

CREATE FUNCTION worst_ratio(ours text, theirs text, from_input boolean DEFAULT false) RETURNS numeric
SET pgbloom.cache_size = 0 LANGUAGE plpgsql AS $$
DECLARE
    our_table text;
    their_table text;
    agree boolean;
    worst float8;
BEGIN
    FOR our_table IN SELECT size || CASE WHEN from_input THEN '_in' ELSE '' END FROM sizes LOOP
        their_table := CASE WHEN from_input THEN '' ELSE 'rb_' END || our_table;
        -- Flips and fills of large sets have too many members to list, so they are only counted.
        EXECUTE format(CASE WHEN ours LIKE '%bitmap_range%'
                       THEN 'SELECT (SELECT sum(popcount(%s)) FROM %s) = (SELECT sum(rb_cardinality(%s)) FROM %s)'
                       ELSE 'SELECT ARRAY(SELECT answer(%s) FROM %s LIMIT 2) = ARRAY(SELECT answer(%s) FROM %s LIMIT 2)'
                       END, ours, our_table, theirs, their_table) INTO agree;
        ASSERT agree, format('the answers of %s differ on %s', ours, our_table);
        worst := least(worst, best_time(theirs, their_table) / best_time(ours, our_table));
    END LOOP;
    RETURN round(worst::numeric, 2);
END $$;

-- @row Worst of three sizes: popcount
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('popcount(a)', 'rb_cardinality(a)');

-- @row Worst of three sizes: a & b
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a & b', 'a & b');

-- @row Worst of three sizes: a | b
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a | b', 'a | b');

-- @row Worst of three sizes: a # b
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a # b', 'a # b');

-- @row Worst of three sizes: a - b
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a - b', 'a - b');

-- @row Worst of three sizes: popcount(a | b)
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('popcount(a | b)', 'rb_or_cardinality(a, b)');

-- @row Worst of three sizes: b | id
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a | 777', 'a | 777');

-- @row Worst of three sizes: b - id
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a - 777', 'a - 777');

-- @row Worst of three sizes: b @> id
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a @> 777', 'a @> 777');

-- @row Worst of three sizes: a @> b
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a @> b', 'a @> b');

-- @row Worst of three sizes: a @> its copy
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a @> same', 'a @> same');

-- @row Worst of three sizes: a && b
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a && b', 'a && b');

-- @row Worst of three sizes: a = its copy
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a = same', 'a = same');

-- @row Worst of three sizes: bitmap_jaccard
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('bitmap_jaccard(a, b)', 'rb_jaccard_dist(a, b)');

-- @row Worst of three sizes: bitmap_min
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('bitmap_min(a)', 'rb_min(a)');

-- @row Worst of three sizes: bitmap_max
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('bitmap_max(a)', 'rb_max(a)');

-- @row Worst of three sizes: bitmap_rank
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('bitmap_rank(a, mid)', 'rb_rank(a, mid)');

-- @row Worst of three sizes: bitmap_page
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('bitmap_page(a, 100, 5)', 'rb_select(a, 100, 5)');

-- @row Worst of three sizes: bitmap_clip
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('bitmap_clip(a, 5, mid)', 'rb_range(a, 5, mid)');

-- @row Worst of three sizes: count of a clip
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('popcount(bitmap_clip(a, 5, mid))', 'rb_range_cardinality(a, 5, mid)');

-- @row Worst of three sizes: fill
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a | bitmap_range(5, mid)', 'rb_fill(a, 5, mid)');

-- @row Worst of three sizes: flip
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a # bitmap_range(5, mid)', 'rb_flip(a, 5, mid)');

-- @row Worst of three sizes: clear
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a - bitmap_range(5, mid)', 'rb_clear(a, 5, mid)');

-- @row Worst of three sizes: bitmap_shift
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('bitmap_shift(a, 1001)', 'rb_shiftright(a, 1001)');

-- @row Worst of three sizes: from integer[]
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('ids::bitmap', 'rb_build(ids)', true);

-- @row Worst of three sizes: to integer[]
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a::int[]', 'rb_to_array(a)');

-- @row Worst of three sizes: from bytea
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('bytes::bitmap', 'bytes::roaringbitmap', true);

-- @row Worst of three sizes: to bytea
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('bitmap_send(a)', 'roaringbitmap_send(a)');

-- @row Worst of three sizes: from text
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('list::bitmap', 'list::roaringbitmap', true);

-- @row Worst of three sizes: to text
-- @needs roaringbitmap
-- @rate x
-- @target >= 1
-- @ours
SELECT worst_ratio('a::text', 'a::text');
