-- URL or event de-duplication: a filter first, and the exact table only where the filter says
-- "possibly". Each shard has its own filters, so that no value is large and workers share nothing.
CREATE EXTENSION IF NOT EXISTS pgbloom;
CREATE SCHEMA deduplication;
SET search_path = deduplication, public;

-- For 10^9 keys a generation, take 1,024 shards of 10^6: each filter is then 1.3 MB.
CREATE FUNCTION shard_count() RETURNS int IMMUTABLE PARALLEL SAFE RETURN 8;
CREATE FUNCTION new_filter() RETURNS bloomfilter IMMUTABLE RETURN bloom_empty(2000, 0.01);

CREATE TABLE filters (shard int PRIMARY KEY, generation int NOT NULL,
                      recent bloomfilter NOT NULL, older bloomfilter NOT NULL);
INSERT INTO filters SELECT s, 1, new_filter(), new_filter() FROM generate_series(0, shard_count() - 1) s;

CREATE TABLE seen (shard int NOT NULL, generation int NOT NULL, url text NOT NULL);
CREATE INDEX ON seen USING hash (url); -- which takes a URL of any length
CREATE INDEX ON seen (shard, generation);

-- Arrivals queue by shard, so that one write of a filter serves a whole batch.
CREATE TABLE inbox (url text NOT NULL, shard int GENERATED ALWAYS AS (bloom_shard(url, shard_count())) STORED);
CREATE INDEX ON inbox (shard);

-- Empties one shard's queue, and returns the URLs that are new. The lock makes workers take turns.
CREATE FUNCTION admit(s int) RETURNS SETOF text LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    f filters;
    fresh text[];
BEGIN
    SELECT * INTO STRICT f FROM filters WHERE shard = s FOR UPDATE;
    WITH batch AS (DELETE FROM inbox WHERE shard = s RETURNING url)
    SELECT array_agg(DISTINCT url) INTO fresh FROM batch
    WHERE CASE WHEN f.recent @> url OR f.older @> url
               THEN (SELECT true FROM seen WHERE seen.url = batch.url LIMIT 1) IS NULL ELSE true END;
    INSERT INTO seen SELECT s, f.generation, unnest(fresh);
    UPDATE filters SET recent = bloom_add_all(recent, fresh) WHERE shard = s AND fresh IS NOT NULL;
    RETURN QUERY SELECT unnest(fresh);
END $$;

-- A filter cannot forget, so rotation drops a whole generation: from the filters and the table alike.
CREATE PROCEDURE rotate(s int) BEGIN ATOMIC
    UPDATE filters SET generation = generation + 1, older = recent, recent = new_filter() WHERE shard = s;
    DELETE FROM seen WHERE shard = s AND generation < (SELECT generation - 1 FROM filters WHERE shard = s);
END;

-- After deletes from "seen", or growth far past the capacity, rebuild the filters from the table.
CREATE PROCEDURE rebuild(s int) BEGIN ATOMIC
    SELECT FROM filters WHERE shard = s FOR UPDATE;
    UPDATE filters f SET (recent, older) = (
        SELECT bloom_add_all(new_filter(), coalesce(array_agg(url) FILTER (WHERE generation = f.generation), '{}')),
               bloom_agg(url) FILTER (WHERE generation < f.generation)
        FROM seen WHERE shard = s)
    WHERE shard = s;
END;

INSERT INTO inbox SELECT 'https://example.com/' || n % 5000 FROM generate_series(1, 8000) n;
SELECT count(*) AS new_urls FROM generate_series(0, shard_count() - 1) s, admit(s);

INSERT INTO inbox SELECT 'https://example.com/' || n FROM generate_series(4000, 6999) n;
SELECT count(*) AS new_urls FROM generate_series(0, shard_count() - 1) s, admit(s);

CALL rotate(0);
CALL rebuild(1);
SELECT shard, generation, bloom_count(recent), bloom_fpp(recent) FROM filters ORDER BY shard;
