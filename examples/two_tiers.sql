-- Two tiers: a coarse filter, small enough to stay in a cache or to ship to every client, in front
-- of a precise one. A key must pass both, so their false-positive rates multiply.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA two_tiers;
SET search_path = two_tiers, public;

CREATE TABLE keys AS SELECT 'key-' || n AS key FROM generate_series(1, 20000) n;

-- All filters hash alike, so two of the same keys tend to err together. A salt makes them independent.
CREATE TABLE tiers AS
    SELECT bloom_agg(key, NULL, 0.1) AS coarse, bloom_agg(key || '#2', NULL, 0.001) AS precise FROM keys;
SELECT pg_column_size(coarse) AS coarse_bytes, pg_column_size(precise) AS precise_bytes FROM tiers;

-- CASE fixes the order: nine in ten absent keys never reach the precise filter.
CREATE FUNCTION may_exist(key text) RETURNS boolean STABLE
    RETURN (SELECT CASE WHEN coarse @> key THEN precise @> (key || '#2') ELSE false END FROM tiers);
SELECT may_exist('key-7'), may_exist('no such key');

-- The rates, measured on keys that are known to be absent.
CREATE TABLE measured AS
    SELECT count(*) AS probes, avg((coarse @> key)::int) AS coarse,
           avg((precise @> (key || '#2'))::int) AS precise,
           avg((coarse @> key AND precise @> (key || '#2'))::int) AS combined
    FROM tiers, (SELECT 'absent-' || generate_series(1, 1000000) AS key) absent;
SELECT m.*, bloom_fpp(t.coarse) * bloom_fpp(t.precise) AS predicted FROM measured m, tiers t;
