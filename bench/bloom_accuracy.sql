-- Measured false-positive rates, too long to be tests. Keys 1 to n are added and others probed.

-- @load
CREATE FUNCTION ascending(i bigint) RETURNS bigint RETURN i;
CREATE FUNCTION clustered(i bigint) RETURNS bigint RETURN i / 100 * 1048576 + i % 100;
CREATE FUNCTION scattered(i bigint) RETURNS bigint RETURN hashint8extended(i, 1);
CREATE FUNCTION url(i bigint) RETURNS text
RETURN 'https://www.example.com/catalog/products/items/id=' || i::text;

CREATE FUNCTION measured(f bloomfilter, key text, probes bigint) RETURNS numeric
LANGUAGE plpgsql AS $$
DECLARE
    hits numeric;
BEGIN
    EXECUTE format('SELECT count(*) FROM (SELECT generate_series(1, $1) + 1000000000) s (i)
                    WHERE %s(i) <@ $2', key) INTO hits USING probes, f;
    RETURN hits / probes;
END $$;

CREATE FUNCTION built(key text, n bigint, capacity float8, fpp float8) RETURNS bloomfilter
LANGUAGE plpgsql AS $$
DECLARE
    f bloomfilter;
BEGIN
    EXECUTE format('SELECT bloom_agg(%s(i), $2, $3) FROM (SELECT generate_series(1, $1)) s (i)', key)
        INTO f USING n, capacity, fpp;
    RETURN f;
END $$;

-- @row False positives at capacity: 10M ascending keys, fpp 0.1
-- @measure times fpp
-- @target <= 1
-- @ours
SELECT round(measured(built('ascending', 10000000, 1e7, 0.1), 'ascending', 1000000) / 0.1, 2);

-- @row False positives at capacity: 10M URLs, fpp 0.01
-- @measure times fpp
-- @target <= 1
-- @ours
SELECT round(measured(built('url', 10000000, 1e7, 0.01), 'url', 2000000) / 0.01, 2);

-- @row False positives at capacity: 10M clustered keys, fpp 0.001
-- @measure times fpp
-- @target <= 1
-- @ours
SELECT round(measured(built('clustered', 10000000, 1e7, 0.001), 'clustered', 5000000) / 0.001, 2);

-- @row False positives at capacity: 10M random keys, fpp 0.0001
-- @measure times fpp
-- @target <= 1
-- @ours
SELECT round(measured(built('scattered', 10000000, 1e7, 0.0001), 'scattered', 10000000) / 0.0001, 2);

-- @row False positives at capacity: 10M ascending keys, fpp 0.000001 (sampling error 0.14)
-- @measure times fpp
-- @target <= 1.3
-- @ours
SELECT round(measured(built('ascending', 10000000, 1e7, 1e-6), 'ascending', 50000000) / 1e-6, 2);

-- @row False positives at 10 times capacity: 1M random keys, fpp 0.01
-- @measure times fpp
-- @target <= 2
-- @ours
SELECT round(measured(built('scattered', 1000000, 100000, 0.01), 'scattered', 1000000) / 0.01, 2);

-- @row False positives at 100 times capacity: 1M URLs, fpp 0.01
-- @measure times fpp
-- @target <= 2
-- @ours
SELECT round(measured(built('url', 1000000, 10000, 0.01), 'url', 1000000) / 0.01, 2);

-- @row False positives at 100 times capacity: 1M clustered keys, fpp 0.0001
-- @measure times fpp
-- @target <= 2
-- @ours
SELECT round(measured(built('clustered', 1000000, 10000, 0.0001), 'clustered', 5000000) / 0.0001, 2);

-- @row False positives of bloom_classic(9585059, 7), 1M keys: 1.0% by the textbook
-- @measure percent
-- @target <= 1.03
-- @ours
SELECT round(100 * measured(f, 'ascending', 2000000), 2)
FROM bloom_add_all(bloom_classic(9585059, 7), ARRAY(SELECT generate_series(1, 1000000))) f;

-- @row False positives of bloom_classic(10000000, 7), 1M keys: 0.82% by the textbook
-- @measure percent
-- @target <= 0.85
-- @ours
SELECT round(100 * measured(f, 'ascending', 2000000), 2)
FROM bloom_add_all(bloom_classic(10000000, 7), ARRAY(SELECT generate_series(1, 1000000))) f;

-- @row Worst error of bloom_fpp, 10k to 1M keys, grown or not
-- @measure percent
-- @target <= 15
-- @ours
SELECT round(100 * max(abs(bloom_fpp(f)::numeric / measured(f, 'scattered', 500000) - 1)), 1)
FROM unnest('{10000, 100000, 1000000}'::int[]) n, unnest('{1, 1.5, 30}'::float8[]) times,
     built('scattered', n, n / times, 0.01) f;

-- @row Worst error of bloom_count, 10k to 1M keys, grown or not
-- @measure percent
-- @target <= 2
-- @ours
SELECT round(100 * max(abs(bloom_count(f)::numeric / n - 1)), 2)
FROM unnest('{10000, 100000, 1000000}'::int[]) n, unnest('{1, 1.5, 30}'::float8[]) times,
     built('scattered', n, n / times, 0.01) f;
