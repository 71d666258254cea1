-- Seeded random joins of all kinds give the same rows with join filters and set joins as without.
LOAD 'pgbloom';
SET client_min_messages = warning;
SELECT setseed(0.15);
\set ECHO none
\i sql/join_trials.psql
\set ECHO all

CREATE TABLE trials (query text, plan jsonb, differs boolean);
DO $$
BEGIN
    FOR i IN 1..coalesce(current_setting('test.trials', true)::int, 300) LOOP
        INSERT INTO trials SELECT * FROM trial();
    END LOOP;
END $$;

SELECT query FROM trials WHERE differs;

-- The trials are worth something only if their filters were of every kind, and dropped rows.
SELECT count(*) FILTER (WHERE plan @? '$.** ? (@."Rows Dropped" > 0)') > 100 AS dropped,
       bool_or(plan @? '$.** ? (@."Filter Kind" == "bitset")') AS bitset,
       bool_or(plan @? '$.** ? (@."Filter Kind" == "Bloom")') AS bloom,
       bool_or(plan @? '$.** ? (@."Partitions Skipped" > 0)') AS skipped,
       bool_or(plan @? '$.** ? (@."Rows Dropped" > 0 && @."Parallel Aware" == true)') AS parallel,
       bool_or(plan @? '$.** ? (@."Rows Dropped" > 0 && @."Actual Loops" > 3)') AS rescanned,
       bool_or(plan @? '$.** ? (@."Hash Batches" > 1 && @.Plans[*]."Rows Dropped" > 0)') AS spilled,
       bool_or(plan @? '$.** ? (@."Bitmap Index Scans" > 0)') AS in_index,
       count(*) FILTER (WHERE plan::text ~ 'bitmap_agg') > 10 AS as_sets
FROM trials;
