-- How long a cancel can wait. Each job runs once to find its length, and is then stopped by a
-- statement timeout at eight points of it. The figure is the longest wait, clean-up included.

-- @load
CREATE FUNCTION doubled(b bitmap, times int) RETURNS bitmap LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 0..times - 1 LOOP
        b := b | bitmap_shift(b, 65536::bigint << i);
    END LOOP;
    RETURN b;
END $$;

-- 134 MB, 22 MB and 125 MB.
CREATE UNLOGGED TABLE large AS
SELECT doubled((SELECT bitmap_agg(2 * g) FROM generate_series(0, 32767) g), 14) AS dense,
       doubled('{1,99}', 21) AS sparse,
       bloom_add(bloom_classic(1000000000, 3), 1) AS filter;
CREATE UNLOGGED TABLE ids AS
SELECT g AS id, abs(hashint8extended(g, 0) >> 28) AS spread FROM generate_series(1, 1500000) g;
VACUUM ANALYZE ids;

-- If the job ends first, the sleep takes the cancel.
CREATE FUNCTION attempt(job text, timeout_ms int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE job;
    PERFORM pg_sleep(60);
EXCEPTION WHEN query_canceled THEN
    PERFORM set_config('cancel.worst', greatest(
        current_setting('cancel.worst')::numeric,
        round(1000 * extract(epoch FROM clock_timestamp() - statement_timestamp()) - timeout_ms, 1)
    )::text, false);
END $$;

-- The statements that measure a job, for \gexec.
CREATE FUNCTION attempts(job text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    timeout_ms int;
BEGIN
    EXECUTE job;
    RETURN NEXT 'SET cancel.worst = 0';
    FOR point IN 0..7 LOOP
        timeout_ms := 20 + 1000 * extract(epoch FROM clock_timestamp() - statement_timestamp()) * point / 8;
        RETURN NEXT format('SET statement_timeout = %s', timeout_ms);
        RETURN NEXT format('SELECT attempt(%L, %s)', job, timeout_ms);
    END LOOP;
    RETURN NEXT 'RESET statement_timeout';
    RETURN NEXT 'SHOW cancel.worst';
END $$;

-- @row Wait for a cancel: XOR and shift of dense sets
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount(bitmap_shift(dense # sparse, 1)) FROM large$$) \gexec

-- @row Wait for a cancel: export and import of a bitmap
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount(dense::bytea::bitmap), popcount(sparse::bytea::bitmap) FROM large$$) \gexec

-- @row Wait for a cancel: text output and input of a bitmap
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount(bitmap_in(bitmap_out(sparse))) FROM large$$) \gexec

-- @row Wait for a cancel: casts to an array and a multirange
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount(sparse::bigint[]::bitmap),
    popcount(bitmap_page(sparse, 1000000)::int8multirange::bitmap) FROM large$$) \gexec

-- @row Wait for a cancel: a long range
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount(bitmap_range(0, 500000000000 + bitmap_min(sparse))) FROM large$$) \gexec

-- @row Wait for a cancel: bitmap_agg and bsi_agg
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount(bitmap_agg(spread)), bsi_max(bsi_agg(spread, id)) FROM ids$$) \gexec

-- @row Wait for a cancel: aggregates of large sets
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount(bit_xor(b)), popcount(bitmap_at_least(b, 2))
    FROM large, LATERAL (VALUES (dense), (sparse), (dense - 2)) v(b)$$) \gexec

-- @row Wait for a cancel: sampling and splitting
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount(bitmap_sample(dense, 2000000, 1)),
    cardinality(bitmap_split(sparse, '{1,1}', 1)) FROM large$$) \gexec

-- @row Wait for a cancel: adding keys to a growing filter
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount(bloom_add_all(bloom_empty(1000), array_agg(spread))) FROM ids$$) \gexec

-- @row Wait for a cancel: merging and importing filters
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$SELECT popcount((filter | filter)::bytea::bloomfilter) FROM large$$) \gexec

-- @row Wait for a cancel: building a bitmap index
-- @measure ms
-- @target <= 100
-- @ours
SELECT attempts($$CREATE INDEX doomed ON ids USING bitmap ((spread % 100000)); DROP INDEX doomed$$) \gexec
