-- A bloom_agg that passes its capacity keeps its rate however many parts the plan splits it into.
CREATE TABLE ids (i integer) PARTITION BY HASH (i);
DO $$
BEGIN
    FOR part IN 0..59 LOOP
        EXECUTE format('CREATE TABLE ids_%s PARTITION OF ids FOR VALUES WITH (MODULUS 60, REMAINDER %1$s)', part);
    END LOOP;
END $$;
INSERT INTO ids SELECT generate_series(1, 60000);
ANALYZE ids;

-- Parts that are far past the capacity, at it, and under it.
CREATE VIEW built AS
SELECT ARRAY[bloom_agg(i, 1), bloom_agg(i, 100, 0.3), bloom_agg(i, 1000), bloom_agg(i, 1000, 1e-5),
             bloom_agg(i, 3000), bloom_agg(i, 50000)] AS filters
FROM ids;
CREATE VIEW judged AS
SELECT capacity, current_fpp < 2 * target_fpp AS reported,
       (SELECT avg((f @> -i)::int) < 2 * target_fpp + 1e-4 FROM generate_series(1, 20000) i) AS measured,
       (SELECT count(*) FROM generate_series(1, 60000) i WHERE f @> i) AS held
FROM built, unnest(filters) f, bloom_info(f);
CREATE FUNCTION parts(query text) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN jsonb_array_length(jsonb_path_query_array(plan, 'strict $.** ? (@."Partial Mode" == "Partial")'));
END $$;

SET enable_partitionwise_aggregate = on;
SET max_parallel_workers_per_gather = 0;
SELECT parts('TABLE judged'), * FROM judged;
RESET ALL;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 4;
SELECT parts('TABLE judged'), * FROM judged;
RESET ALL;

-- A few parts have layers at any capacity. Within it they give the serial bytes, with repeats too.
CREATE TABLE few (i integer) PARTITION BY HASH (i);
CREATE TABLE few_0 PARTITION OF few FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE few_1 PARTITION OF few FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO few SELECT generate_series(1, 60000);
ANALYZE few;
CREATE VIEW within AS
SELECT bloom_agg(i, 60000)::bytea AS shared, bloom_agg(i % 2999, 3000, 1e-6)::bytea AS repeated FROM few;
CREATE TABLE within_serial AS TABLE within;
SET enable_partitionwise_aggregate = on;
SELECT parts('TABLE within'), within::text = within_serial::text AS same FROM within, within_serial;
CREATE VIEW past AS SELECT ARRAY[bloom_agg(i, 20), bloom_agg(i, 30000), bloom_agg(i, 20000, 0.3)] AS filters FROM few;
SELECT parts('TABLE past'), capacity, current_fpp <= target_fpp AS bounded, layers <= 4 AS few_layers,
       (SELECT count(*) FROM generate_series(1, 60000) i WHERE f @> i) AS held
FROM past, unnest(filters) f, bloom_info(f);
RESET ALL;

-- Parts that are large enough for a layer: three that each fill the capacity, and that share it.
CREATE TABLE large (i integer) PARTITION BY RANGE (i);
CREATE UNLOGGED TABLE large_0 PARTITION OF large FOR VALUES FROM (0) TO (1000000);
CREATE UNLOGGED TABLE large_1 PARTITION OF large FOR VALUES FROM (1000000) TO (2000000);
CREATE UNLOGGED TABLE large_2 PARTITION OF large FOR VALUES FROM (2000000) TO (3000000);
INSERT INTO large SELECT generate_series(0, 2999999);
ANALYZE large;
SET max_parallel_workers_per_gather = 0;
CREATE TABLE serial AS SELECT bloom_agg(i, 3e6)::bytea AS shared, bloom_agg(i % 900000, 1e6)::bytea AS repeated FROM large;
SET enable_partitionwise_aggregate = on;
CREATE VIEW split AS
SELECT bloom_agg(i, 1e6) AS past, bloom_agg(i, 3e6)::bytea AS shared, bloom_agg(i % 900000, 1e6)::bytea AS repeated
FROM large;
SELECT parts('TABLE split'), bloom_fpp(past) <= 0.01 AS bounded,
       (SELECT count(*) FROM large WHERE i <@ past) AS held,
       split.shared = serial.shared AS shared, split.repeated = serial.repeated AS repeated
FROM split, serial;
RESET ALL;

DROP VIEW judged, built, split, within, past;
DROP TABLE ids, few, within_serial, large, serial;
DROP FUNCTION parts;
