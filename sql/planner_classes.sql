-- The GIN, B-tree and hash classes, against the same sets as arrays.
SELECT setseed(0.25);
SET jit = off;

SELECT amname, amvalidate(c.oid) FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod
WHERE opcintype = 'bitmap'::regtype ORDER BY 1;

-- Small sets with many repeats, shared beginnings, every size of gap, and some stored out of line.
CREATE TABLE t (id serial, b bitmap, a bigint[]) WITH (autovacuum_enabled = off);
INSERT INTO t (b)
SELECT (SELECT bitmap_agg((random() ^ 3 * 300)::int - 3) FROM generate_series(1, g % 7))
FROM generate_series(1, 2000) g;
INSERT INTO t (b)
SELECT (SELECT bitmap_agg((2 ^ (random() * 62.9))::bigint * CASE WHEN (g + i) % 9 = 0 THEN -1 ELSE 1 END)
        FROM generate_series(0, g % 4) i)
FROM generate_series(1, 500) g;
INSERT INTO t (b) SELECT bitmap_range(0, g) FROM generate_series(0, 40) g;
INSERT INTO t (b) SELECT (SELECT bitmap_agg(3 * i) FROM generate_series(0, 9999) i) - 30 * g
FROM generate_series(1, 4) g;
INSERT INTO t (b) VALUES (NULL), ('{-9223372036854775808}'), ('{9223372036854775807}'),
    ('{0,9223372036854775807}'), ('{-9223372036854775808,9223372036854775807}');
UPDATE t SET a = b::bigint[];

-- Half of the rows are added after the build, and stay in the pending list.
CREATE TABLE indexed WITH (autovacuum_enabled = off) AS SELECT id, b FROM t WHERE id % 2 = 0;
CREATE INDEX indexed_gin ON indexed USING gin (b);
INSERT INTO indexed SELECT id, b FROM t WHERE id % 2 = 1;

CREATE TABLE queries AS
SELECT b FROM t WHERE id % 101 = 0 OR id IN (2532, 2533, 2534, 2541, 2542) OR id > 2545
UNION ALL VALUES ('{}'), (bitmap_range(-3, 100)), (bitmap_range(5, 300) | 4611686018427387904),
    (bitmap_range(0, 40000)), (bitmap_range(9223372036854775000, 9223372036854775807) | 9223372036854775807);

CREATE FUNCTION check_index(test text, array_test text, OUT index text, OUT same boolean,
                            OUT matches boolean) LANGUAGE plpgsql AS $$
DECLARE
    query text := format('SELECT array_agg(id ORDER BY id) FROM indexed WHERE %s', test);
    plan jsonb;
    q bitmap;
    ours int[];
    theirs int[];
BEGIN
    same := true;
    matches := false;
    FOR q IN SELECT b FROM queries WHERE b IS NOT NULL LOOP
        EXECUTE format('SELECT array_agg(id ORDER BY id) FROM t WHERE %s', array_test)
        INTO theirs USING q::bigint[];
        SET LOCAL enable_seqscan = off;
        EXECUTE query INTO ours USING q;
        same := same AND ours IS NOT DISTINCT FROM theirs;
        matches := matches OR ours IS NOT NULL;
    END LOOP;
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan USING '{1}'::bitmap;
    index := jsonb_path_query_first(plan, '$.**."Index Name"') #>> '{}';
END $$;

-- The arrays' own && and <@ are quadratic; these hash one side.
CREATE VIEW gin_checks AS SELECT c.*, test FROM (VALUES
    ('b @> $1', 'a @> $1'),
    ('$1 <@ b', 'a @> $1'),
    ('b <@ $1', 'a IS NOT NULL AND id NOT IN (SELECT id FROM t, unnest(a) m LEFT JOIN unnest($1) q ON q = m WHERE q IS NULL)'),
    ('b && $1', 'id IN (SELECT id FROM t, unnest(a) m JOIN unnest($1) q ON q = m)'),
    ('b = $1', 'a = $1'),
    ('bitmap_overlaps(b, $1) AND b @> ''{}''::bitmap', 'id IN (SELECT id FROM t, unnest(a) m JOIN unnest($1) q ON q = m)'),
    ('b @> bitmap_max($1)', '$1[cardinality($1)] = ANY (a)'),
    ('(bitmap_min($1) % 100)::int <@ b', '$1[1] % 100 = ANY (a)'),
    ('bitmap_contains(b, (bitmap_min($1) % 100)::smallint)', '$1[1] % 100 = ANY (a)')
) tests (test, array_test), check_index(test, array_test) c;
SELECT * FROM gin_checks;

-- A query set of millions, against arithmetic.
SET enable_seqscan = off;
SELECT (SELECT count(*) FROM indexed WHERE b && bitmap_range(100, 9000000)) =
       (SELECT count(DISTINCT id) FROM t, unnest(a) m WHERE m BETWEEN 100 AND 8999999) AS overlap,
       (SELECT count(*) FROM indexed WHERE b <@ bitmap_range(0, 9000000)) =
       (SELECT count(*) FROM t WHERE 0 <= ALL (a) AND 9000000 > ALL (a)) AS within,
       (SELECT count(*) FROM indexed WHERE b @> bitmap_range(0, 9000000)) = 0 AS contains;
RESET enable_seqscan;

INSERT INTO indexed VALUES (0, bitmap_range(0, 10000001));

DROP INDEX indexed_gin;
CREATE INDEX indexed_hash ON indexed USING hash (b);
SELECT * FROM check_index('b = $1', 'a = $1');
DROP INDEX indexed_hash;
DELETE FROM indexed WHERE popcount(b) > 100;
CREATE INDEX indexed_btree ON indexed (b);
SELECT c.*, op FROM unnest('{<,<=,=,>=,>}'::text[]) op,
    check_index('b ' || op || ' $1', 'cardinality(a) <= 100 AND a ' || op || ' $1') c;

-- Sorting, in memory and on disk, and grouping by both methods.
CREATE VIEW orders AS SELECT
    ARRAY(SELECT id FROM t ORDER BY b, id) = ARRAY(SELECT id FROM t ORDER BY a, id) AS ascending,
    ARRAY(SELECT id FROM t ORDER BY b DESC, id) = ARRAY(SELECT id FROM t ORDER BY a DESC, id) AS descending,
    (SELECT count(*) FROM (SELECT DISTINCT b FROM t) d) = (SELECT count(*) FROM (SELECT DISTINCT a FROM t) d) AS distinct,
    (SELECT count(*) FROM t x JOIN t y USING (b)) = (SELECT count(*) FROM t x JOIN t y USING (a)) AS joined;
SET enable_nestloop = off;
SET enable_mergejoin = off;
SELECT * FROM orders;
SET work_mem = '64kB';
SET enable_mergejoin = on;
SET enable_hashjoin = off;
SET enable_hashagg = off;
SELECT * FROM orders;
RESET ALL;

-- Equal sets are one, however they were made.
SELECT '{4,5,6}'::bitmap UNION SELECT bitmap_range(4, 7) UNION SELECT bitmap_range(4, 8) - 7
UNION SELECT bitmap_agg(g) FROM generate_series(6, 4, -1) g;
SELECT bool_and(bitmap_hash(b) = bitmap_hash(a::bitmap)) AS stored,
       bool_and(bitmap_hash(b)::bit(32) = bitmap_hash_extended(b, 0)::bit(32)) AS unseeded,
       bool_and(bitmap_hash_extended(b, 1) <> bitmap_hash_extended(b, 2)) AS seeded
FROM t;

-- Hash indexes and partitions store these, so they must never change.
SELECT b, bitmap_hash(b), bitmap_hash_extended(b, 1) FROM unnest('{"{}","{1,2,3}"}'::bitmap[]) b;

CREATE TABLE parts (b bitmap) PARTITION BY HASH (b);
CREATE TABLE part0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE part1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parts SELECT DISTINCT b FROM t;
SELECT tableoid::regclass, count(*) > 800 AS even_share FROM parts GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM parts WHERE b = bitmap_range(0, 33);

DROP VIEW gin_checks, orders;
DROP TABLE t, indexed, queries, parts;
DROP FUNCTION check_index;
