-- The rate holds, up to capacity and past it, and a filter tells the truth about itself.
-- Keys 1 to n are added, and keys from 10^9 on are probed. A measured count passes if it is within
-- four standard deviations of its bound.
CREATE FUNCTION clustered(i bigint) RETURNS bigint RETURN i / 100 * 1048576 + i % 100;
CREATE FUNCTION scattered(i bigint) RETURNS bigint RETURN hashint8extended(i, 1);
CREATE FUNCTION url(i bigint) RETURNS text RETURN 'https://example.com/a/long/common/prefix/' || i::text;
CREATE FUNCTION at_most(hits numeric, probes bigint, rate float8) RETURNS boolean
RETURN hits <= probes * rate + 4 * sqrt(probes * rate);

CREATE FUNCTION trial(key text, n bigint, capacity float8, fpp float8, probes bigint,
                      OUT missed bigint, OUT hits bigint, OUT f bloomfilter)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT bloom_agg(%s(i), $2, $3) FROM generate_series(1, $1) i', key)
        INTO f USING n, capacity, fpp;
    EXECUTE format('SELECT count(*) FROM generate_series(1, $1) i WHERE NOT %s(i) <@ $2', key)
        INTO missed USING n, f;
    EXECUTE format('SELECT count(*) FROM (SELECT generate_series(1, $1) + 1000000000) s (i)
                    WHERE %s(i) <@ $2', key) INTO hits USING probes, f;
END $$;

-- At capacity, fixed or self-sized.
SELECT fpp, sum(missed) AS missed, bool_and(at_most(hits, 20000, fpp)) AS measured,
       bool_and(current_fpp <= fpp) AS reported, max(layers) AS layers
FROM unnest('{0.5, 0.1, 0.01, 0.001, 1e-4, 1e-6}'::float8[]) fpp,
     unnest('{1, 2, 10, 100, 1000, 20000}'::int[]) n,
     (VALUES ('int8', true), ('clustered', false), ('scattered', true), ('url', false)) k (key, fixed),
     trial(key, n, CASE WHEN fixed THEN n END, fpp, 20000), bloom_info(f)
GROUP BY fpp ORDER BY fpp DESC;

-- Every one of many small filters keeps its rate, and none grows early.
SELECT fpp, bool_and(current_fpp <= fpp) AS reported, max(layers) AS layers
FROM unnest('{0.1, 0.01, 0.001, 1e-6, 1e-9}'::float8[]) fpp,
     unnest('{2, 9, 20, 50, 130, 300, 700}'::int[]) n, generate_series(1, 100) seed,
     bloom_info((SELECT bloom_agg(seed * 1000 + i, n, fpp) FROM generate_series(1, n) i))
GROUP BY fpp ORDER BY fpp DESC;

-- Tiny filters at a tiny rate, where double hashing would give about 180 hits.
SELECT n, at_most(count(*) FILTER (WHERE -probe <@ f), 2000000, 1e-6) AS measured
FROM (SELECT n, bloom_agg(seed * 1000 + i, n, 1e-6) AS f
      FROM unnest('{2, 20}'::int[]) n, generate_series(1, 100) seed, generate_series(1, n) i
      GROUP BY n, seed) filters, generate_series(1, 20000) probe
GROUP BY n ORDER BY n;

-- Past capacity.
SELECT fpp, sum(missed) AS missed, bool_and(at_most(hits, 20000, 2 * fpp)) AS measured,
       bool_and(current_fpp < 2 * fpp) AS reported, bool_and(layers > 1 OR wanted = 1) AS grown
FROM unnest('{0.1, 0.01, 1e-4, 1e-6}'::float8[]) fpp, unnest('{10, 20, 100}'::int[]) times,
     (VALUES ('int8', 1), ('url', 30), ('clustered', 500)) k (key, wanted),
     trial(key, wanted * times, wanted, fpp, 20000), bloom_info(f)
GROUP BY fpp ORDER BY fpp DESC;

-- Repeats neither grow a filter nor size it.
SELECT bloom_agg(i % 1000, 1000)::bytea = bloom_agg(i, 1000) FILTER (WHERE i < 1000)::bytea AS fixed,
       bloom_agg(i % 1000)::bytea = bloom_agg(i, 1000) FILTER (WHERE i < 1000)::bytea AS self_sized
FROM generate_series(0, 99999) i;

-- Nor does one key that makes up half of the rows.
SELECT bloom_agg(i * (i % 2))::bytea = bloom_agg(i) FILTER (WHERE i % 2 = 1 OR i = 0)::bytea AS same
FROM generate_series(0, 300000) i;

-- bloom_fpp is within 15% of the measured rate, and bloom_count within 2% of the truth.
SELECT capacity, fpp, abs(bloom_fpp(f) / (hits / 200000.0) - 1) < 0.15 AS rate,
       abs(bloom_count(f) / 30000.0 - 1) < 0.02 AS keys
FROM (VALUES (NULL, 0.01), (NULL, 0.1), (32000, 0.01), (300, 0.01), (3000, 0.1), (25000, 0.1)
     ) shapes (capacity, fpp), trial('scattered', 30000, capacity, fpp, 200000);

-- The textbook filter follows p = (1 - e^(-kn/m))^k, and never grows.
SELECT bits, round(expected::numeric, 4) AS expected, layers,
       abs(current_fpp / expected - 1) < 0.03 AS reported,
       abs((SELECT avg((-i <@ f)::int) FROM generate_series(1, 200000) i) / expected - 1) < 0.1
           AS measured
FROM unnest('{958506, 1000000, 100000}'::int[]) m, power(1 - exp(-7 * 1e5 / m), 7) expected,
     bloom_add_all(bloom_classic(m, 7), ARRAY(SELECT generate_series(1, 100000))) f, bloom_info(f);

DROP FUNCTION trial, at_most, clustered, scattered, url;
