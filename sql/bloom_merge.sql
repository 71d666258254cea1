-- Filters of one key kind merge, and never into a useless one.
CREATE FUNCTION keys(lo integer, hi integer, capacity float8, fpp float8 = 0.01) RETURNS bloomfilter
RETURN (SELECT bloom_agg(i, capacity, fpp) FROM generate_series(lo, hi) i);
CREATE FUNCTION hits(f bloomfilter, lo integer, hi integer) RETURNS bigint
RETURN (SELECT count(*) FROM generate_series(lo, hi) i WHERE i <@ f);

-- One shape, within 90% of its capacity: the same bytes as one filter of all the keys, whether the
-- parts and the whole are lists or bits.
SELECT fpp, bool_and((keys(1, cut + n / 10, capacity, fpp) | keys(cut, n, capacity, fpp))::bytea
                     = keys(1, greatest(n, cut + n / 10), capacity, fpp)::bytea) AS by_operator,
       bool_and((SELECT bit_or(f)::bytea
                 FROM (SELECT bloom_agg(i, capacity, fpp) AS f FROM generate_series(1, n) i
                       GROUP BY i % cut % 20) parts) = keys(1, n, capacity, fpp)::bytea) AS by_bit_or
FROM unnest('{0.1, 0.01, 1e-6}'::float8[]) fpp, unnest('{10, 100, 1000, 10000}'::int[]) capacity,
     LATERAL (VALUES (capacity / 10), (capacity / 5), (capacity * 9 / 10)) sizes (n),
     LATERAL (VALUES (1), (n / 10 + 1), (n / 2 + 1), (n * 8 / 10 + 1)) cuts (cut)
GROUP BY fpp ORDER BY fpp DESC;

-- Any two filters: sparse, part full, full, grown, self-sized, of any shape.
CREATE TABLE filters AS
SELECT lo, lo + n - 1 AS hi, fpp, keys(lo, lo + n - 1, capacity, fpp) AS f
FROM (SELECT (row_number() OVER ())::int * 170 AS lo, *
      FROM unnest('{3, 100, 600, 1000, 1100, 4000}'::int[]) n,
           (VALUES (1000, 0.01), (NULL, 0.01), (2000, 0.002)) shapes (capacity, fpp)) specs;

SELECT bool_and(hits(u, a.lo, a.hi) + hits(u, b.lo, b.hi) = a.hi - a.lo + b.hi - b.lo + 2) AS holds,
       bool_and(bloom_fpp(u) <= greatest(a.fpp, b.fpp, bloom_fpp(a.f) + bloom_fpp(b.f)) + 1e-15)
           AS bounded,
       abs(sum(hits(u, -2000, -1)) / sum(2000 * bloom_fpp(u)) - 1) < 0.3 AS truthful,
       bool_and(u::bytea::bloomfilter::bytea = u::bytea) AS valid
FROM filters a, filters b, bloom_or(a.f, b.f) u;

SELECT bool_and(hits(x, lo, hi) = greatest(hi - lo + 1, 0)) AS holds,
       bool_and(bloom_fpp(x) <= least(bloom_fpp(a), bloom_fpp(b))) AS bounded,
       bool_and(x::bytea::bloomfilter::bytea = x::bytea) AS valid
FROM (SELECT greatest(a.lo, b.lo), least(a.hi, b.hi), a.f, b.f FROM filters a, filters b)
         pairs (lo, hi, a, b), bloom_and(a, b) x;

SELECT bool_and((f | f)::bytea = f::bytea AND (f & f)::bytea = f::bytea) AS idempotent FROM filters;

-- Filters of one shape intersect bit by bit, and a list exactly.
SELECT hits(keys(1, 800, 1000) & keys(701, 1500, 1000), 1, 1500) BETWEEN 100 AND 120 AS bits,
       bloom_count(keys(1, 50, 1000) & keys(41, 90, 1000)) AS lists;
SELECT hits(bit_and(keys(i, i + 800, 1000)), 300, 900) FROM generate_series(100, 300, 100) i;

-- Keys that both sides hold are counted once, where the shape is the same.
SELECT layers, abs(estimated_keys / 24000.0 - 1) < 0.02 AS counted
FROM bloom_info(keys(1, 16000, 20000) | keys(8001, 24000, 20000));

-- Many small filters that together pass their capacity still keep the rate, in few layers.
SELECT part, hits(f, 1, 50000) AS held, current_fpp <= 0.01 AS reported,
       hits(f, -50000, -1) <= 590 AS measured, layers < 20 AS few_layers
FROM unnest('{5, 500, 2000}'::int[]) part,
     LATERAL (SELECT bit_or(keys(i, i + part - 1, 10000))
              FROM generate_series(1, 50000, part) i) merged (f), bloom_info(f);

-- A sorted list of which a layer can take only a part must be spread over all its blocks.
SELECT n, bloom_fpp(keys(1, n / 2, n * 0.83) | keys(n, 2 * n, n * 8.0)) <= 0.01 AS bounded
FROM unnest('{3000, 20000, 150000, 2400000}'::int[]) n;

-- A merged filter takes more keys.
SELECT hits(f, 1, 30000) AS held, bloom_fpp(f) < 0.03 AS bounded
FROM bloom_add_all(keys(1, 1000, NULL) | keys(1001, 3000, NULL),
                   ARRAY(SELECT generate_series(3001, 30000))) f;

-- A year of self-sized days is refused, with a capacity that works.
SELECT bit_or(keys(day * 1000, day * 1000 + 999, NULL)) FROM generate_series(1, 365) day;
\echo :LAST_ERROR_SQLSTATE
SELECT layers, current_fpp <= 0.01 AS bounded
FROM bloom_info((SELECT bit_or(keys(day * 1000, day * 1000 + 999, 420000))
                 FROM generate_series(1, 365) day));
DO $$
DECLARE
    f bloomfilter;
BEGIN
    FOR day IN 1..365 LOOP
        f := f | keys(day * 1000, day * 1000 + 999, NULL);
    END LOOP;
EXCEPTION WHEN program_limit_exceeded THEN
    RAISE NOTICE 'refused at the limit: %', bloom_fpp(f) BETWEEN 0.09 AND 0.1;
END $$;

-- Textbook filters of one shape always OR, and merge with any other.
SELECT (bloom_add(e, 1) | bloom_add(e, 2))::bytea = bloom_add_all(e, ARRAY[1, 2])::bytea AS alike,
       hits(bloom_add(bloom_add(e, 0) | keys(1, 500, NULL) | bloom_add(bloom_classic(99, 2), 501),
                      502), 0, 502) AS unlike
FROM bloom_classic(1000, 3) e;

-- Blank filters and NULL.
CREATE VIEW blank AS SELECT bloom_agg(1) AS blank WHERE false;
SELECT i.*, blank @> 1 AS integer, blank @> 'a' AS text FROM blank, bloom_info(blank) i;
SELECT bool_and(f::bytea = ALL (ARRAY[f | blank, blank | f, f | NULL, NULL | f]::bytea[])) AS identity,
       bool_and(hits(f & blank, lo, hi) + hits(blank & f, lo, hi) = 0) AS zero,
       bool_and((f & NULL) IS NULL) AS strict
FROM filters, blank;
SELECT bit_or(f)::bytea = (SELECT blank::bytea FROM blank) AS blank, bit_and(f) IS NULL AS null
FROM filters WHERE false;
SELECT bit_or(f) @> 1 AS bit_or, bit_and(f) @> 1 AS bit_and, NULL::bloomfilter | NULL IS NULL AS null
FROM (VALUES (NULL), (keys(1, 1, 10)), (NULL)) v (f);
SELECT key_type, capacity, target_fpp FROM blank, bloom_info(bloom_add(blank, 1));

DROP VIEW blank;
DROP TABLE filters;
DROP FUNCTION keys, hits;
