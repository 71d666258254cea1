-- Every form of condition, with rows in the tree, in the pending list and in both.
\i sql/index_compare.psql
SELECT setseed(0.25);
CREATE TABLE t (id int, a int, b smallint, c text, f boolean, other int)
    WITH (autovacuum_enabled = off);
CREATE FUNCTION pg_temp.add_rows(first int, last int) RETURNS void LANGUAGE sql AS $$
    INSERT INTO t SELECT g, nullif((random() * 6)::int, 6), nullif((random() ^ 3 * 200)::int, 1),
                         nullif(chr(97 + (random() * 4)::int), 'e'),
                         (ARRAY[true, false, NULL])[1 + (random() * 2)::int], g % 3
    FROM generate_series(first, last) g
$$;
SELECT pg_temp.add_rows(1, 12000);
CREATE INDEX t_index ON t USING bitmap (id, a, b, c, f, (id % 7));
VACUUM ANALYZE t;

CREATE TABLE conditions (n serial, condition text);
INSERT INTO conditions (condition) VALUES
    ('a = 2'), ('2 = a'), ('a = 99'), ('a <> 2'), ('NOT a = 2'), ('a < 2'), ('a <= 2'), ('2 < a'),
    ('a >= 2'), ('b BETWEEN 10 AND 20'), ('b NOT BETWEEN 10 AND 20'), ('b > 20 AND b < 10'),
    ('b > 3 AND b > 50 AND b >= 7 AND b < 150 AND b <= 90'), ('id BETWEEN 5000 AND 5100 AND a = 1'),
    ('id = 7777 AND f'), ('id <> 7777'), ('id > 100 AND a <> 0'),
    ('a IS NULL'), ('a IS NOT NULL'), ('a IS NULL AND c IS NULL'), ('a IS NULL OR a = 1'),
    ('a IN (1, 3)'), ('a IN (3, 1, 3, 3, 1)'), ('a IN (1, NULL)'), ('b IN (-5, 0, 7, 199, 900)'),
    ('a NOT IN (1, 3)'), ('a NOT IN (1, NULL)'), ('NOT (a IN (1, NULL) AND f)'),
    ('a = ANY (''{}'')'), ('a <> ALL (''{}'')'), ('a = ALL (''{}'')'), ('a = ALL (''{2,2}'')'),
    ('a = ALL (''{1,2}'')'), ('a <> ANY (''{1,2}'')'), ('a <> ANY (''{1,1,NULL}'')'),
    ('a < ANY (''{1,3}'')'), ('a < ALL (''{1,3}'')'), ('a >= ANY (''{{4,3},{NULL,5}}'')'),
    ('a > ALL (''{1,3}'')'), ('a = ANY ((SELECT NULL::int[])::int[])'), ('a = (SELECT NULL::int)'),
    ('(a < ANY (''{1,3}'')) IS FALSE'), ('(a IN (1, NULL)) IS NOT FALSE'),
    ('f'), ('NOT f'), ('f IS TRUE'), ('f IS NOT TRUE'), ('f IS NOT FALSE'), ('f IS UNKNOWN'),
    ('f IS NOT UNKNOWN'), ('f = (SELECT true)'), ('(a = 1 OR c = ''b'') IS UNKNOWN'),
    ('a IS DISTINCT FROM 2'), ('a IS NOT DISTINCT FROM 2'), ('a IS DISTINCT FROM (SELECT NULL::int)'),
    ('a = 1 OR c = ''b'''), ('NOT (a = 1 OR c = ''b'')'), ('NOT (a = 1 AND c = ''b'')'),
    ('(a = 1 AND f) OR (b < 5 AND c <> ''a'' AND (a = 2 OR NOT f))'), ('id % 7 = 3 AND a = 1'),
    ('(SELECT false) OR a = 1'), ('(SELECT true) OR a = 1'), ('(SELECT NULL::bool) AND a = 1'),
    ('true'), ('a = 1 AND other = 1'), ('a = b'), ('a + 1 = 2'), ('a = 1 OR other = 1');

SELECT condition, pg_temp.compare('t', condition, 'b') AS paths FROM conditions ORDER BY n;

-- The same with dead, moved and pending rows, and in the portable code.
DELETE FROM t WHERE id % 11 = 0;
UPDATE t SET a = 3 - a, c = NULL WHERE id % 13 = 0;
UPDATE t SET other = 0 WHERE id % 17 = 0;
SELECT pg_temp.add_rows(12001, 13000);
SELECT entries > 1000 AS has_pending FROM bitmap_index_check('t_index') WHERE part = '(pending)';
SET pgbloom.use_vector_code = off;
SELECT count(pg_temp.compare('t', condition, 'c')) FROM conditions;
RESET pgbloom.use_vector_code;

-- Random nestings of those conditions, with room for only small windows.
CREATE FUNCTION pg_temp.nest(depth int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 THEN
        RETURN (SELECT '(' || condition || ')' FROM conditions WHERE n <= 63
                ORDER BY random() LIMIT 1);
    END IF;
    RETURN format((ARRAY['(%s AND %s)', '(%s OR %s)', '(NOT (%s AND %s))', '(NOT %s OR %s)',
                         '((%s OR %s) IS NOT TRUE)'])[1 + floor(random() * 5)],
                  pg_temp.nest(depth - 1), pg_temp.nest(floor(random() * depth)::int));
END $$;
SET work_mem = '64kB';
SELECT count(*) FILTER (WHERE pg_temp.compare('t', pg_temp.nest(1 + g % 4), 'f') ~ 'count group')
       > 90 AS nearly_all_counted
FROM generate_series(1, 100) g;

DROP TABLE t, conditions;
