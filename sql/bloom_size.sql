-- Size follows content.
CREATE FUNCTION textbook_bytes(n float8, p float8) RETURNS float8 RETURN -n * ln(p) / ln(2) ^ 2 / 8;
CREATE FUNCTION filled(n integer, capacity float8, fpp float8) RETURNS bloomfilter
RETURN (SELECT bloom_agg(i, capacity, fpp) FROM generate_series(1, n) i);

-- Up to capacity: 1.2 times the textbook, plus 128 bytes.
SELECT fpp, bool_and(pg_column_size(filled(n * percent / 100, n, fpp))
                     <= 1.2 * textbook_bytes(n, fpp) + 128) AS small_enough
FROM unnest('{0.5, 0.35, 0.1, 0.05, 0.01, 0.001, 1e-4, 1e-6, 1e-9}'::float8[]) fpp,
     (SELECT DISTINCT round(1.3 ^ i)::int FROM generate_series(0, 37) i) sizes (n),
     unnest('{15, 50, 100}'::int[]) percent
GROUP BY fpp ORDER BY fpp DESC;
SELECT fpp, layout, hashes, bits / 8 + 72 <= 1.2 * textbook_bytes(1e7, fpp) + 128 AS small_enough
FROM unnest('{0.1, 0.01, 0.001, 1e-4, 1e-6}'::float8[]) fpp, bloom_info(bloom_empty(1e7, fpp));

-- At 100 times the capacity: 4 times the textbook.
SELECT fpp, bool_and(pg_column_size(filled(100 * n, n, fpp))
                     <= 4 * textbook_bytes(100 * n, fpp)) AS small_enough
FROM unnest('{0.1, 0.05, 0.01, 0.001, 1e-6}'::float8[]) fpp,
     unnest('{1, 2, 3, 5, 10, 30, 64, 100, 1000}'::int[]) n
GROUP BY fpp ORDER BY fpp DESC;

-- At higher rates too, in bits. The headers of a tiny filter can alone take more than that.
SELECT fpp, bool_and(bits <= 4 * 8 * textbook_bytes(100 * n, fpp)) AS bits,
       bool_and(pg_column_size(f) <= 4 * textbook_bytes(100 * n, fpp) + 128 * (n < 8)::int) AS bytes
FROM unnest('{0.5, 0.45, 0.35, 0.2, 0.15}'::float8[]) fpp,
     unnest('{1, 2, 3, 4, 7, 8, 10, 30, 64, 100, 1000}'::int[]) n, filled(100 * n, n, fpp) f,
     bloom_info(f)
GROUP BY fpp ORDER BY fpp DESC;

-- Few keys for the capacity: 8 bytes each.
SELECT n, length(filled(n, 1e8, 0.01)::bytea) AS bytes FROM unnest('{1, 10, 10000}'::int[]) n;
SELECT length(bloom_empty(3e8)::bytea) AS bytes;

-- A sparse filter counts the bits that it stands for.
SELECT n, popcount(filled(n, 1e5, 0.01)) = popcount(counting_bloom_agg(i, 1e5)) AS same
FROM unnest('{1, 1000, 10000}'::int[]) n, generate_series(1, n) i GROUP BY n ORDER BY n;

-- Limits are refused before anything is allocated.
SELECT bloom_empty(1e15);
\echo :LAST_ERROR_SQLSTATE
\set VERBOSITY terse
SELECT bloom_agg(1, 'Infinity');
SELECT bloom_empty(4e8);
SELECT counting_bloom_empty(1e8);
SELECT bloom_classic(4000000000, 1);
SELECT bloom_classic(9223372036854775807, 1);
SELECT bloom_empty(0);
\echo :LAST_ERROR_SQLSTATE
SELECT bloom_agg(1, 0.01);
SELECT bloom_empty('NaN');
SELECT bloom_empty(10, 0);
SELECT bloom_empty(10, 1);
SELECT bloom_agg(1, NULL, 'NaN');
SELECT bloom_classic(0, 1);
SELECT bloom_classic(8, 0);
SELECT bloom_classic(8, 65);

-- Bit positions do not overflow in the largest filter.
SELECT popcount(f), f @> 1 AS present, f @> ANY (ARRAY(SELECT generate_series(2, 1000))) AS others
FROM (SELECT bloom_add(bloom_classic(3999999488, 7), 1) OFFSET 0) largest (f);

DROP FUNCTION textbook_bytes, filled;
