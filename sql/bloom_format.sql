-- The vectors of docs/bloomfilter-format.md. test/t/bloom_reference.pl derives such bytes from that
-- page's rules alone.
\pset format unaligned
\pset tuples_only on
SELECT key_type, encode(substr(f::bytea, 37), 'hex')
FROM unnest(ARRAY[
    bloom_add(NULL, -2), bloom_add(NULL, 'hello'), bloom_add(NULL, '\x00ff'::bytea),
    bloom_add(NULL, uuid '00112233-4455-6677-8899-aabbccddeeff'), bloom_add(NULL, -2.50),
    bloom_add(NULL, 1.5::float8), bloom_add(NULL, date '1999-12-31'),
    bloom_add(NULL, timestamp '2000-01-01 00:00:01'), bloom_add(NULL, timestamptz '2000-01-01 00:00:02Z'),
    bloom_add(NULL, inet '192.0.2.1/24'), bloom_add(NULL, ROW(-2, 'hello'))]) f, bloom_info(f);

CREATE TABLE samples AS
SELECT 'blank' AS name, bloom_agg(1)::bytea AS bytes WHERE false
UNION ALL SELECT 'list', bloom_add_all(bloom_empty(1000), ARRAY[1, 2])::bytea
UNION ALL SELECT 'split-block', bloom_agg(i)::bytea FROM generate_series(1, 10) i
UNION ALL SELECT 'classic', bloom_add(bloom_classic(60, 3), 1)::bytea
UNION ALL SELECT 'counting', bloom_add_all(counting_bloom_empty(1, 0.5), ARRAY[1, 1])::bytea;
TABLE samples;
INSERT INTO samples SELECT 'grown', bloom_agg(i, 2)::bytea FROM generate_series(1, 160) i;

-- Text is the hex of the bytes, under any setting, with or without the stored digest.
SET bytea_output = escape;
SELECT bool_and(f::text = '\x' || encode(f::bytea, 'hex') AND f::text::bloomfilter::bytea = f::bytea
                AND length(f::bytea) = 36 + 8 * n)
FROM generate_series(1015, 1022) n,
     LATERAL (SELECT bloom_agg(i, 1e6) FROM generate_series(1, n) i) s (f);
RESET bytea_output;
SELECT (E' \\X' || upper(encode(bytes, 'hex')) || E'\r\n')::bloomfilter @> 1
FROM samples WHERE name = 'list';

-- Reads bytes and uses the result in every way. Returns 'used', or the error's state.
CREATE FUNCTION try(name text, bytes bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    f bloomfilter;
BEGIN
    f := CASE name WHEN 'counting' THEN bytes::countingbloom::bloomfilter ELSE bytes::bloomfilter END;
    PERFORM popcount(f), bloom_info(f), f | f, f & f;
    f := bloom_add_all(f | bloom_add(NULL, 0), ARRAY(SELECT generate_series(1, 200)));
    ASSERT f::bytea::bloomfilter @> ALL (ARRAY(SELECT generate_series(0, 200)));
    RETURN 'used';
EXCEPTION
    WHEN invalid_binary_representation THEN RETURN SQLSTATE;
    WHEN datatype_mismatch OR program_limit_exceeded THEN RETURN 'used';
END $$;

-- Cut or lengthened bytes are refused; altered ones are refused or safe.
SELECT DISTINCT try(name, substr(bytes, 1, n)) FROM samples, generate_series(0, length(bytes) - 1) n;
SELECT DISTINCT try(name, bytes || tail) FROM samples, unnest(ARRAY['\x00', bytes]) tail;
SELECT DISTINCT try(name, set_bit(bytes, n, 1 - get_bit(bytes, n)))
FROM samples, generate_series(0, least(8 * length(bytes), 1200) - 1) n ORDER BY 1;
-- A changed bit of a layer, which could be a false negative, is always noticed.
SELECT DISTINCT try(name, set_bit(bytes, n, 1 - get_bit(bytes, n)))
FROM samples, generate_series(8 * 60, 8 * length(bytes) - 1) n WHERE name IN ('split-block', 'classic');

-- Hashes that are far from uniform still sort and search.
SELECT bloom_count(f), f @> 1, f @> 2
FROM (SELECT bloom_add(skewed | skewed | bloom_add(NULL, 3), 1) FROM (
    SELECT (substr(bloom_agg(i, 1e6)::bytea, 1, 36)
            || string_agg(set_byte(set_byte('\x0000000000000000', 0, i % 256), 1, i / 256), ''
                          ORDER BY i))::bloomfilter
    FROM generate_series(1, 50000) i) s (skewed)) s (f);

SELECT 'hello'::text::bloomfilter;
\echo :LAST_ERROR_SQLSTATE
SELECT '\x4246'::text::bloomfilter;
SELECT set_byte(bytes, 2, 9)::bloomfilter FROM samples WHERE name = 'list';
SELECT (bytes || '\x00')::bloomfilter FROM samples WHERE name = 'list';

-- Parquet headers: the short and the long form of a field, then faults.
CREATE FUNCTION import(header bytea, size integer = 32) RETURNS bigint
RETURN popcount(bloom_from_parquet(header || decode(repeat('01', size), 'hex'), 'bigint'));
SELECT import('\x15401c1c00001c1c00001c1c000000'), import('\x0502400c041c00001c1c00001c1c000000');
\set SHOW_CONTEXT never
SELECT import('\x1540', 0);
SELECT import('');
SELECT import('\x15401c1c00001c1c00001c1c000000', 31);
SELECT import('\x153f1c1c00001c1c00001c1c000000');
SELECT import('\x15401c1c00001c2c00001c1c000000');
SELECT import('\x15401c1c00001c1c000000');
SELECT import('\x15ffffffffffffffffff');
SELECT bloom_from_parquet('', 'double');
SELECT bloom_from_parquet('', NULL);

-- Older files give no length, so other bytes may follow the bitset.
SELECT import('\x15401c1c00001c1c00001c1c000000', 1000);

-- A chunk without a filter may hold any key.
SELECT bloom_from_parquet(NULL, 'bigint') @> ALL ('{42,-1,5000000000}'::int8[]) AS integer,
       bloom_from_parquet(NULL, 'text') @> 'a ' AS text,
       bloom_from_parquet(NULL, 'uuid')::bytea::bloomfilter @> md5('')::uuid AS uuid,
       (bloom_from_parquet(NULL, 'bigint') | bloom_agg(1)) @> 2 AS united,
       (bloom_from_parquet(NULL, 'bigint') & bloom_agg(1)) @> 1 AS common,
       bloom_fpp(bloom_from_parquet(NULL, 'bigint'));

-- Keys are found at either width, whichever was named, also in values that name only one, as
-- those of 0.1.0 do. The files' bitsets are those of filters that hash the keys each way.
CREATE TABLE keys AS SELECT k FROM generate_series(-500, 499) k;
CREATE TABLE imports AS
WITH bitsets (width, bitset) AS (
    SELECT 4, substring(bloom_add_all(bloom_from_parquet('\x1580401c1c00001c1c00001c1c000000' ||
                            decode(repeat('00', 4096), 'hex'), 'integer'), array_agg(k))::bytea FROM 61) FROM keys
    UNION ALL
    SELECT 8, substring(bloom_agg(k, 3000)::bytea FROM 61) FROM keys)
SELECT width, set_byte(f::bytea, 3, hashed)::bloomfilter AS f
FROM bitsets, unnest('{integer,bigint}'::text[]) named, generate_series(1, 3) hashed,
     set_byte(set_byte('\x1500001c1c00001c1c00001c1c000000', 1, length(bitset) * 2 % 128 + 128),
              2, length(bitset) / 64) header,
     bloom_from_parquet(header || bitset, named) f;
SELECT width, count(*), bool_and(f @> k) AS probed, bool_and(bloom_add(f, 7777) @> k) AS changed,
       bool_and((f & exact) @> k AND (exact & f) @> k) AS common, avg((f @> k + 5000)::int) < 0.01 AS selective,
       min((SELECT count(*) FROM keys WHERE k <@ f)) FILTER (WHERE k = 0) AS scanned
FROM imports, keys, (SELECT bloom_agg(k, 1e6) FROM keys) whole (exact) WHERE k % 10 = 0 GROUP BY width ORDER BY width;

DROP TABLE samples, keys, imports;
DROP FUNCTION try, import;
