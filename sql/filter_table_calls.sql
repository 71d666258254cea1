-- What the calls on filter tables take and give.
\pset format unaligned
\pset tuples_only on
SELECT bloom_table_create('seen', 'text', 1000);
SELECT bloom_table_contains('seen', 'a'), bloom_table_add('seen', 'a'), bloom_table_contains('seen', 'a'),
       bloom_table_add('seen', 'a');
SELECT bloom_table_add_all('seen', '{z,a,NULL,b,z,"b ",y}');
SELECT bloom_table_add_all('seen', '{{q,z},{p,q}}'), bloom_table_add_all('seen', '{}');
SELECT bloom_table_add('seen', NULL), bloom_table_contains('seen', NULL), bloom_table_add_all('seen', NULL);
SELECT key_type, capacity, target_fpp, keep, counting, estimated_keys, current_fpp < 1e-9,
       bytes = pg_total_relation_size('seen') FROM bloom_table_info('seen');
SELECT bloom_table_contains(bloom_table_create('at_once', 'int', 1), 1);

-- A rolled-back add leaves no trace, also where the transaction had written that row before.
CREATE VIEW bytes AS SELECT md5(string_agg(data, '' ORDER BY shard)) FROM seen;
SELECT md5 AS at_start FROM bytes \gset
BEGIN;
SELECT count(*) FROM (SELECT FROM seen FOR UPDATE) locked;
SELECT count(bloom_table_add('seen', 'k' || n)) FROM generate_series(1, 3000) n;
SELECT md5 AS at_savepoint FROM bytes \gset
SAVEPOINT s;
SELECT count(bloom_table_add('seen', 'k' || n)) FROM generate_series(3001, 60000) n;
SELECT bool_and(bloom_table_contains('seen', 'k' || n)) FROM generate_series(1, 60000) n;
ROLLBACK TO s;
SELECT md5 = :'at_savepoint' FROM bytes;
ROLLBACK;
SELECT md5 = :'at_start' FROM bytes;
-- Those adds did not each leave a version of a row, though the rows were locked.
SELECT pg_relation_size('seen') < 4000000 OR current_setting('wal_level') = 'logical';

-- Every kind of key, added as one type and found as another.
CREATE TYPE pair AS (id bigint, name text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN checked_pair AS pair;
CREATE FUNCTION works(key_type regtype, added text, equal text, other text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    t regclass := bloom_table_create('kind', key_type, 100);
    result boolean;
BEGIN
    EXECUTE format('SELECT bloom_table_add($1, %1$s) AND bloom_table_contains($1, %2$s)
                           AND NOT bloom_table_contains($1, %3$s)
                           AND bloom_table_add_all($1, ARRAY[%3$s, %2$s, %3$s])::text = ARRAY[%3$s]::text',
                   added, equal, other) INTO result USING t;
    DROP TABLE kind;
    RETURN result;
END $$;
SELECT key_type, works(key_type::regtype, added, equal, other) FROM (VALUES
    ('smallint', '7::bigint', '7', '8'),
    ('positive', '7::positive', '7::smallint', '8::smallint'),
    ('varchar(9)', $$'a'::char(4)$$, $$'a'::name$$, $$'b'::name$$),
    ('bytea', $$bytea '\x00'$$, $$bytea '\000'$$, $$bytea ''$$),
    ('uuid', $$md5('a')::uuid$$, $$md5('a')::uuid$$, $$md5('b')::uuid$$),
    ('numeric', '2.50', '2.5', '2.51'),
    ('real', $$'-0'::real$$, '0::float8', $$'NaN'::float8$$),
    ('date', $$date '2020-01-01'$$, $$date '2020-01-01'$$, $$date 'infinity'$$),
    ('timestamp', $$timestamp '2020-01-01'$$, $$timestamp '2020-01-01'$$, $$timestamp '2020-01-02'$$),
    ('timestamptz', $$timestamptz '2020-01-01 1:00+1'$$, $$timestamptz '2020-01-01Z'$$, 'now()'),
    ('cidr', $$cidr '10.0.0.1'$$, $$inet '10.0.0.1'$$, $$inet '10.0.0.1/8'$$),
    ('pair', $$ROW(1, 'a')$$, $$(1, 'a')::pair$$, '(1, NULL)::pair'),
    ('checked_pair', $$(1, 'a')::checked_pair$$, $$ROW(1, 'a'::text)$$, $$ROW(2, 'a'::text)$$)
) v (key_type, added, equal, other);

-- A parameter without a type is text, as for a bloomfilter.
PREPARE add_text AS SELECT bloom_table_add('seen', $1), bloom_table_add_all('seen', $2);
EXECUTE add_text('new', '{new,newer}');
SELECT bloom_table_create('ids', 'bigint', 1000);
PREPARE add_id AS SELECT bloom_table_add('ids', $1::bigint), bloom_table_add_all('ids', $2::bigint[]);
EXECUTE add_id('1', '{1,2}');
SELECT bloom_table_add('ids', '1');
SELECT bloom_table_contains('ids', 1.0);
SELECT bloom_table_add_all('seen', ARRAY[1]);
SELECT bloom_table_add('ids', ARRAY[1]);

-- Counting: every add counts, also one that was told false.
SELECT bloom_table_create('counted', 'int', 1000, counting => true);
SELECT bloom_table_add('counted', 1), bloom_table_add_all('counted', '{1,2,2,3}'::int[]);
SELECT bloom_table_remove('counted', 1), bloom_table_contains('counted', 1);
SELECT bloom_table_remove('counted', 1);
SELECT bloom_table_contains('counted', 1), bloom_table_remove('counted', 1);
SELECT bloom_table_remove_all('counted', '{3,2,9,2,2}'::int[]);
SELECT counting, estimated_keys FROM bloom_table_info('counted');
SELECT bloom_table_remove('ids', 1);
-- A cursor still finds a key that was removed after it was opened.
BEGIN;
SELECT bloom_table_add('counted', 5);
DECLARE c CURSOR FOR SELECT bloom_table_contains('counted', 5);
SELECT bloom_table_remove('counted', 5);
FETCH c;
COMMIT;

-- Names are identifiers, read as regclass reads them.
CREATE SCHEMA "My schema";
SELECT bloom_table_create(name, 'int', 10), bloom_table_add(name::regclass, 1)
FROM unnest(ARRAY['Folded', '"My schema"."a; DROP TABLE ""seen"""', 'select']) name;
SELECT bloom_table_add(bloom_table_create('pg_temp.passing', 'int', 10), 1);
SELECT bloom_table_create('a (b int); --', 'int', 10);
SELECT bloom_table_create('nowhere.t', 'int', 10);
\set VERBOSITY terse
SELECT bloom_table_create('seen', 'int', 10);

SELECT bloom_table_add('passing', 2);

-- Only a temporary table can change in a read-only transaction.
BEGIN READ ONLY;
SELECT bloom_table_add('passing', 3), bloom_table_contains('ids', 1), (bloom_table_info('ids')).capacity;
SELECT bloom_table_add('ids', 1);
ROLLBACK;
BEGIN READ ONLY;
SELECT bloom_table_create('t', 'int', 10);
ROLLBACK;

-- A parallel plan may probe a table, a temporary one too.
CREATE TABLE probes AS SELECT generate_series(1, 2) AS n;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT count(*) FROM probes WHERE bloom_table_contains('passing', n) AND bloom_table_contains('ids', n);

SELECT keep FROM bloom_table_info(bloom_table_create('monthly', 'int', 10, keep => '1 month 2 days 3 hours'));
SELECT bloom_table_create(NULL, 'int', 10);
SELECT bloom_table_create('t', 'int', NULL);
SELECT bloom_table_create('t', 'json', 10);
SELECT bloom_table_create('t', 'record', 10);
SELECT bloom_table_create('t', 'int', 0);
SELECT bloom_table_create('t', 'int', 'NaN');
SELECT bloom_table_create('t', 'int', 1e12);
SELECT bloom_table_create('t', 'int', 1e10, 1e-9);
SELECT bloom_table_create('t', 'int', 10, 1);
SELECT bloom_table_create('t', 'int', 10, keep => '0');
SELECT bloom_table_create('t', 'int', 10, keep => '-1 day');
SELECT bloom_table_create('t', 'int', 10, keep => '100000 years');
SELECT bloom_table_create('t', 'int', 10, keep => '1 day', counting => true);
