\i sql/audience_helpers.psql
CREATE TEMP TABLE t (tag text, b bitmap);
INSERT INTO t VALUES ('a', '{1,2,3}'), ('a', '{4}'), ('b', '{3,4,5}'), ('city:oslo', '{1,3,5,7}'),
    ('opted out', '{3}'), ('say "hi"', '{8}'), ('A', '{9}'), ('', '{10}'), ('größe', '{11}'),
    ('empty', '{}'), ('null', NULL), (NULL, '{12}');

-- Meaning, precedence and quoting.
SELECT expr, expected, (SELECT bitmap_eval(tag, b, expr) FROM t) = expected::bitmap AS right
FROM (VALUES ('a', '{1,2,3,4}'), ('A', '{9}'), ('a&b', '{3,4}'), ('a | b', '{1,2,3,4,5}'),
    ('(a | b) & city:oslo & !"opted out"', '{1,5}'), ('A | a & b', '{3,4,9}'), ('!b & a', '{1,2}'),
    ('a & !(b | city:oslo)', '{2}'), ('a & (!b | city:oslo)', '{1,2,3}'), ('!(!a | !b)', '{3,4}'),
    ('!!a', '{1,2,3,4}'), ('a & !a', '{}'), ('"say ""hi"""', '{8}'), ('""', '{10}'), ('größe', '{11}'),
    ('a & typo', '{}'), ('a | typo', '{1,2,3,4}'), ('a & !empty', '{1,2,3,4}'), ('null', '{}')
) v (expr, expected);
SELECT bitmap_eval(tag, b, E'\uFEFFa\u00A0&\r\n\tb\u3000') AS pasted_spaces FROM t;
SELECT bitmap_eval(tag, b, 'a & !typo', true) AS missing_ok FROM t;
SELECT bitmap_eval(tag, b, 'a & !b'), bitmap_eval_count(tag, b, 'a & !b') FROM t WHERE false;
SELECT bitmap_eval_count(tag, b, 'a & !typo') FROM t;
SELECT b, bitmap_eval(tag, b, 'a & !b', true) OVER (ORDER BY b) AS running,
       bitmap_eval(tag, b, 'a | b') OVER (ORDER BY b ROWS 1 PRECEDING) AS moving
FROM t WHERE tag IN ('a', 'b');

-- The tags that an expression names.
SELECT bitmap_tags('(b | aa) & a & !"opted out" & !(b & Z & "" & "say ""hi""" & größe)'), bitmap_tags(NULL);
SELECT pg_temp.error_of($$SELECT bitmap_tags('a &')$$), pg_temp.error_of($$SELECT bitmap_tags('!a')$$);

-- Errors.
SELECT bitmap_eval(tag, b, 'größe & & b') FROM t;
SELECT bitmap_eval(tag, b, repeat('a | ', 10000) || 'a ' || repeat('ö', 1000)) FROM t;
SELECT expr, pg_temp.error_of(format('SELECT bitmap_eval(tag, b, %L) FROM t', expr))
FROM unnest(ARRAY['a & !typo', 'a & !(b & !typo)', 'a & !null', '!a', 'a | !b', '!(a & b)', '', 'a &',
    'a b', 'a AND b', 'a && b', '(a | b', 'a | b)', '()', 'a & "b', 'a"b"', 'a!', '''a''', '“a”', NULL]) expr;
SELECT pg_temp.error_of('SELECT bitmap_eval(tag, b, tag) FROM t WHERE tag IN (''a'', ''b'')');
SELECT pg_temp.error_of('SELECT bitmap_eval(tag, b, ''a'', tag = ''a'') FROM t');
SELECT pg_temp.error_of('SELECT bitmap_eval(tag, b, ''a'', NULL) FROM t');
SELECT pg_temp.error_of('SELECT bitmap_eval_step(NULL, ''a'', ''{1}'', ''a'')');

-- The limits, from both sides.
SELECT bitmap_eval(tag, b, repeat('a & (b | ', 100) || 'A' || repeat(')', 100)) FROM t;
SELECT pg_temp.error_of($$SELECT bitmap_eval(tag, b, repeat('(', 101) || 'a' || repeat(')', 101)) FROM t$$);
SELECT bitmap_eval(tag, b, repeat('A|', 124999) || 'A ') FROM t;
SELECT bitmap_eval(tag, b, repeat('!', 249998) || 'A') FROM t;
SELECT pg_temp.error_of($$SELECT bitmap_eval(tag, b, repeat('A|', 125000) || 'A') FROM t$$);

-- Random expressions against SQL's own boolean logic. Odd tags are spread over several rows.
CREATE TABLE member AS
    SELECT n, pg_temp.random_ids(n / 2, CASE WHEN n < 4 THEN 12000 ELSE 2000 END) AS id
    FROM generate_series(0, 11) n;
CREATE TABLE tag AS
    SELECT 't' || n AS tag, bitmap_agg(id) AS b FROM member GROUP BY n, id % 7 * (n % 2);
CREATE TABLE profile AS
    SELECT flags, array_agg(id) AS ids
    FROM (SELECT id, bit_or(1 << n) AS flags FROM member GROUP BY id) s GROUP BY flags;

CREATE FUNCTION pg_temp.random_expr(depth int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN random() < 0.3 THEN '!' ELSE '' END ||
        CASE WHEN depth = 0 OR random() < 0.2 THEN 't' || floor(random() * 13)
        ELSE (SELECT '(' || pg_temp.random_expr(depth - 1) ||
                     string_agg(CASE WHEN random() < 0.5 THEN ' & ' ELSE ' | ' END ||
                                pg_temp.random_expr(depth - 1), '') || ')'
              FROM generate_series(0, floor(random() * 4)::int)) END;
END $$;

-- NULL if the expression is true of an id that has no tag.
CREATE FUNCTION pg_temp.by_sql(expr text, OUT result bitmap) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT ARRAY(SELECT unnest(ids) FROM profile WHERE %1$s)::bitmap
                    FROM (VALUES (0)) v (flags) WHERE NOT (%1$s)',
                   regexp_replace(replace(replace(replace(expr, '&', 'AND'), '|', 'OR'), '!', 'NOT '),
                                  't(\d+)', '((flags >> \1) % 2 = 1)', 'g'))
    INTO result;
END $$;

CREATE TABLE trial AS
    SELECT expr, pg_temp.by_sql(expr) AS expected
    FROM (SELECT DISTINCT pg_temp.random_expr(1 + i % 4) AS expr FROM generate_series(1, 200) i) s;
SELECT count(expected) > 50 AND count(*) FILTER (WHERE expected IS NULL) > 30
       AND count(expected) FILTER (WHERE regexp_count(expr, 't') > 32) > 5 AS varied
FROM trial;
SELECT expr AS wrong FROM trial WHERE expected <> (SELECT bitmap_eval(tag, b, expr, true) FROM tag)
    AND expected IS NOT NULL;
SELECT expr AS miscounted FROM trial WHERE expected IS NOT NULL
    AND popcount(expected) <> (SELECT bitmap_eval_count(tag, b, expr, true) FROM tag);
SELECT expr AS not_refused FROM trial WHERE expected IS NULL
    AND pg_temp.error_of(format('SELECT bitmap_eval(tag, b, %L, true) FROM tag', expr)) !~ 'unbounded';

-- In parallel and by groups.
CALL pg_temp.go_parallel();
CREATE TABLE pair AS SELECT expr, tag, b FROM (SELECT * FROM trial WHERE expected IS NOT NULL LIMIT 25) t, tag
    ORDER BY random();
ANALYZE pair;
SELECT pg_temp.plan_has('SELECT expr, bitmap_eval(tag, b, expr, true) FROM pair GROUP BY expr', 'Partial');
CREATE TABLE answer AS SELECT expr, bitmap_eval(tag, b, expr, true) FROM pair GROUP BY expr;
SELECT count(*) AS right FROM answer JOIN trial USING (expr) WHERE bitmap_eval = expected;

-- It reads the values of its own tags only: here no other row is out of line in the same table.
CREATE TABLE wide (tag text, b bitmap) PARTITION BY LIST (tag);
CREATE TABLE wanted PARTITION OF wide FOR VALUES IN ('1', '2');
CREATE TABLE others PARTITION OF wide DEFAULT;
INSERT INTO wide SELECT n, bitmap_agg(g * n) FROM generate_series(1, 9) n, generate_series(2, 9000, 2) g GROUP BY n;
SET max_parallel_workers_per_gather = 0;
BEGIN;
CREATE TEMP VIEW toast_reads AS
    SELECT relname, pg_stat_get_xact_blocks_fetched(reltoastrelid) AS blocks FROM pg_class
    WHERE relname IN ('wanted', 'others');
CREATE TEMP TABLE before AS TABLE toast_reads;
SELECT popcount(bitmap_eval(tag, b, '1 & !2')) FROM wide;
SELECT relname, t.blocks > b.blocks AS read FROM toast_reads t JOIN before b USING (relname) ORDER BY 1;
ROLLBACK;

-- A stored expression is read once, not for every row, and one that differs is still refused.
CREATE TABLE saved (n int, expr text);
ALTER TABLE saved ALTER expr SET STORAGE external;
INSERT INTO saved SELECT n, string_agg((g * n)::text, '|') FROM generate_series(1, 2) n, generate_series(1, 2000) g GROUP BY n;
CREATE TEMP VIEW single AS SELECT g::text AS tag, ARRAY[g]::bitmap AS b FROM generate_series(1, 3000) g;
BEGIN;
SELECT reltoastrelid AS toast, pg_stat_get_xact_blocks_fetched(reltoastrelid) AS before
FROM pg_class WHERE oid = 'saved'::regclass \gset
SELECT bitmap_eval(tag, b, expr) = bitmap_range(1, 2001) AS joined FROM single, saved WHERE n = 1;
SELECT n, (SELECT popcount(bitmap_eval(tag, b, expr)) FROM single) AS as_parameter FROM saved ORDER BY n;
SELECT pg_stat_get_xact_blocks_fetched(:toast) - :before BETWEEN 1 AND 50 AS few_reads;
COMMIT;
SELECT pg_temp.error_of('SELECT bitmap_eval(tag, b, expr) FROM single, saved');
SELECT pg_temp.error_of('SELECT bitmap_eval(tag, b, (SELECT expr FROM saved WHERE n = 1), b @> 9) FROM single');

DROP TABLE member, tag, profile, trial, pair, answer, wide, saved;
