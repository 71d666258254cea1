\i sql/audience_helpers.psql
SELECT bitmap_sample('{1,2,3}', 5, 1) AS fewer, bitmap_sample('{1,2,3}', 0, 1) AS none,
       bitmap_sample('{}', 5, 1) AS empty, bitmap_split('{}', '{1,1}', 1) AS empty_parts,
       bitmap_split('{1,2,3}', '{0,7,0}', 1) AS one_weight;
SELECT call, pg_temp.error_of('SELECT ' || call) FROM unnest(ARRAY[
    $$bitmap_sample('{1}', -1, 1)$$, $$bitmap_split('{1}', '{}', 1)$$, $$bitmap_split('{1}', '{0,0}', 1)$$,
    $$bitmap_split('{1}', '{2,-1}', 1)$$, $$bitmap_split('{1}', '{1,NaN}', 1)$$,
    $$bitmap_split('{1}', '{1,Infinity}', 1)$$, $$bitmap_split('{1}', '{1,NULL}', 1)$$,
    $$bitmap_split('{1}', '{{1},{1}}', 1)$$, $$bitmap_split('{1}', array_fill(1, '{10001}'), 1)$$,
    $$bitmap_sample(bitmap_range(0, 10000000000), 5000000000, 1)$$,
    $$bitmap_split(bitmap_range(0, 10000000000), '{1,1}', 1)$$]) call;

-- Long work can be cancelled.
SET statement_timeout = '100ms';
SELECT popcount((bitmap_split(bitmap_range(0, 10000000000), '{1,0.0001}', 1))[1]);
SELECT popcount(bitmap_sample(bitmap_range(0, 10000000000), 200000000, 1));
RESET statement_timeout;

-- Users store these results, so they may never change.
SELECT bitmap_sample(bitmap_range(0, 1000), 8, 42), bitmap_split(bitmap_range(-5, 10), '{1,2,1}', 42);

CREATE TEMP TABLE sets AS
    SELECT shape, bitmap_agg(id) AS b
    FROM generate_series(0, 5) shape, pg_temp.random_ids(shape, 60000) id GROUP BY shape;
INSERT INTO sets SELECT 6, bit_or(b) FROM sets;

-- The draws pick positions, so a set's sample is known from that of a range as large.
CREATE TEMP VIEW samples AS
    SELECT shape, n, popcount(sample) = least(n, popcount(b)) AND sample::bigint[] = ARRAY(
               SELECT id FROM unnest(b::bigint[]) WITH ORDINALITY u (id, position)
               WHERE position <@ positions ORDER BY 1) AS right
    FROM sets, unnest(ARRAY[1, 15, 40, 1000, popcount(b) / 2, popcount(b) - 3]) n,
         LATERAL (SELECT bitmap_sample(b, n, n) AS sample,
                         bitmap_sample(bitmap_range(1, popcount(b) + 1), n, n) AS positions OFFSET 0) s;
SELECT count(*) FROM samples WHERE "right";
SET pgbloom.use_vector_code = off;
SELECT count(*) FROM samples WHERE "right";
RESET pgbloom.use_vector_code;
SELECT popcount(s), bitmap_max(s) > 9e10, bitmap_min(s) < 1e10
FROM bitmap_sample(bitmap_range(0, 100000000000), 1000, 1) s;

-- Pearson's statistic, as standard deviations from its mean. Too even is a fault as well.
CREATE FUNCTION pg_temp.is_uniform(counts bigint[]) RETURNS boolean LANGUAGE sql AS $$
    SELECT abs(var_pop(c) * count(*) / avg(c) - (count(*) - 1)) < 4 * sqrt(2 * (count(*) - 1))
    FROM unnest(counts) c
$$;

-- Each of the 56 subsets is as likely, for a sample of under half and of over half.
SELECT n, count(*), pg_temp.is_uniform(array_agg(c))
FROM (SELECT n, count(*) AS c FROM unnest('{3,5}'::int[]) n, generate_series(1, 6000) seed
      GROUP BY n, bitmap_sample('{-9,1,2,3,70000,70001,5000000000,5000000007}', n, seed)) s
GROUP BY n ORDER BY n;
-- Members of dense and of sparse chunks are as likely.
SELECT count(*), pg_temp.is_uniform(array_agg(c))
FROM (SELECT count(*) AS c FROM sets, generate_series(1, 100) seed, unnest(bitmap_sample(b, 200, seed)) id
      WHERE shape = 6 GROUP BY (bitmap_rank(b, id) - 1) * 200 / popcount(b)) s;

-- Parts are disjoint, whole and in proportion, and an id's part does not depend on the others.
SELECT shape, p[1] | p[2] | p[3] = b AND popcount(p[1]) + popcount(p[2]) + popcount(p[3]) = popcount(b) AS partition,
       abs(popcount(p[1]) - 0.1 * popcount(b)) < 4 * sqrt(0.09 * popcount(b)) AND
       abs(popcount(p[2]) - 0.6 * popcount(b)) < 4 * sqrt(0.24 * popcount(b)) AS proportions,
       p[2] = b & (SELECT (bitmap_split(b, '{0.125,0.75,0.375}', 7))[2] FROM sets WHERE shape = 6) AS stable
FROM sets, bitmap_split(b, '{1,6,3}', 7) p ORDER BY shape;
-- A hold-out that grows keeps its members.
SELECT (bitmap_split(b, '{5,95}', 7))[1] <@ (bitmap_split(b, '{10,90}', 7))[1] FROM sets WHERE shape = 6;
-- Regular ids spread evenly.
SELECT stride, pg_temp.is_uniform(ARRAY(SELECT popcount(p) FROM unnest(bitmap_split(b, array_fill(1, '{500}'), 0)) p))
FROM (SELECT stride, bitmap_agg(g * stride) AS b
      FROM unnest('{1,1000,65536,4294967296}'::bigint[]) stride, generate_series(1, 30000) g GROUP BY 1) s
ORDER BY 1;
-- Neighbouring seeds are independent.
SELECT seed, pg_temp.is_uniform(ARRAY(
    SELECT popcount(p & q) FROM unnest(bitmap_split(b, array_fill(1, '{16}'), seed)) p,
                                unnest(bitmap_split(b, array_fill(1, '{16}'), seed + 1)) q))
FROM bitmap_range(0, 100000) b, generate_series(-1, 2) seed;

-- bloom_shard spreads keys evenly, and equal keys alike.
SELECT min(shard), max(shard), pg_temp.is_uniform(array_agg(c))
FROM (SELECT bloom_shard('key' || g, 100) AS shard, count(*) AS c FROM generate_series(1, 30000) g GROUP BY 1) s;
SELECT bloom_shard(7::int2, 1000000) = bloom_shard(7::int8, 1000000),
       bloom_shard(2.50, 1000000) = bloom_shard(2.5, 1000000), bloom_shard('a'::text, 1);
SELECT pg_temp.error_of('SELECT bloom_shard(1, 0)');
-- Neither a shard nor a part spoils the rate of a filter built from it.
SELECT count(*) FILTER (WHERE -g <@ (SELECT bloom_agg(g) FROM generate_series(1, 100000) g
                                     WHERE bloom_shard(g, 16) = 0)) < 300 AS shard,
       count(*) FILTER (WHERE -g <@ (SELECT bloom_agg(id)
                                     FROM unnest((bitmap_split(bitmap_range(0, 100000), '{1,15}', 0))[1]) id)) < 300 AS part
FROM generate_series(1, 20000) g;
