\i sql/audience_helpers.psql
-- The text of a bsi.
SELECT input, input::bsi FROM unnest(ARRAY['{}', ' { } ', '{2:5,1:-3}', '{1:1,1:2}', E' { +1 : 2 ,\t3:4 } ',
    '{"1": 250, "7": "-3"}', '{-9223372036854775808:9223372036854775807,9223372036854775807:-9223372036854775808}']) input;
SELECT jsonb_object_agg(g, g * g)::text::bsi FROM generate_series(1, 3) g;
SELECT jsonb_object_agg(id, value)::text::bsi AS from_json FROM (VALUES (1, 7.00), (2, NULL), (3, -0.0)) v (id, value);
SELECT E'\uFEFF{\r\n  "1": 2\r\n}\r\n'::bsi AS saved_by_windows;
SELECT input, pg_temp.error_of(format('SELECT %L::bsi', input))
FROM unnest(ARRAY['', '1:2', '{1,2}', '{1:2', '{1:2,}', '{1:2.5}', '{1:2.05}', '{1:1e3}', '{null:1}', '{1:größe}', '{"1:2}', '{1:2} x',
    '{1:9223372036854775808}', '{1:9223372036854775807,1:1}', '\x4', '\x00']) input;
SELECT pg_temp.error_of($$SELECT ('{' || repeat('1:2,', 100000) || repeat('ö', 100000) || '}')::bsi$$);
SELECT n, left(bsi_agg(g, g)::text, 10) FROM unnest('{1000,1001}'::int[]) n, generate_series(1, n) g GROUP BY n ORDER BY n;

-- The exported form, written out from its description in docs/audience.md.
\set header '42534901 22000000'
\set ids '0100000000000000 00000000 3a300000 01000000 00000200 10000000 010005000900'
\set bounds 'feffffffffffffff 0300000000000000'
\set planes '0400000000000000 0100000000000000 0400000000000000'
CREATE TEMP TABLE good AS SELECT decode(:'header' || :'ids' || :'bounds' || :'planes', 'hex') AS bytes;
SELECT bytes::bsi, '{1:0,5:-2,9:3}'::bsi::bytea = bytes FROM good;

-- Damaged bytes are refused, or else are a value that agrees with itself.
SELECT pg_temp.error_of(format('SELECT %L::bytea::bsi', bad)) ~ '^(22P03|no error)' AS clean, count(*) > 300 AS many
FROM good, pg_temp.damaged(bytes) bad GROUP BY 1;
CREATE TEMP TABLE accepted AS
    SELECT bad FROM good, pg_temp.damaged(bytes) bad
    WHERE pg_temp.error_of(format('SELECT %L::bytea::bsi', bad)) = 'no error';
SELECT count(*) > 0 AS some, bool_and(length(bad) = 82 AND bad::bsi::bytea = rebuilt::bytea) AS consistent
FROM accepted, LATERAL (SELECT bsi_agg(id, value) AS rebuilt FROM bsi_each(bad::bsi)) r;
SELECT DISTINCT pg_temp.error_of(format('SELECT %L::bytea::bsi', bad)) COLLATE "C" AS refusal
FROM good, pg_temp.damaged(bytes) bad
WHERE pg_temp.error_of(format('SELECT %L::bytea::bsi', bad)) ~ 'invalid bsi' ORDER BY 1;

-- Partial states, which Citus moves as text. An aggregate without its final function shows one, and
-- one that starts from the combine function takes them in.
CREATE AGGREGATE pg_temp.eval_out(text, bitmap, text) (SFUNC = bitmap_eval_step, STYPE = bytea);
CREATE AGGREGATE pg_temp.eval_in(bytea) (SFUNC = bitmap_eval_combine, STYPE = bytea, FINALFUNC = bitmap_eval_final);
CREATE AGGREGATE pg_temp.at_least_out(bitmap, bigint) (SFUNC = bitmap_at_least_step, STYPE = bytea);
CREATE AGGREGATE pg_temp.at_least_in(bytea) (SFUNC = bitmap_at_least_combine, STYPE = bytea, FINALFUNC = bitmap_at_least_final);
CREATE AGGREGATE pg_temp.bsi_out(bigint, bigint) (SFUNC = bsi_agg_step, STYPE = bytea);
CREATE AGGREGATE pg_temp.bsi_in(bytea) (SFUNC = bsi_agg_combine, STYPE = bytea, FINALFUNC = bsi_agg_final);
CREATE TEMP TABLE partial AS
    SELECT pg_temp.eval_out(tag, b, 'a & !b')::text::bytea AS eval, pg_temp.at_least_out(b, 2)::text::bytea AS at_least,
           pg_temp.bsi_out(1, value)::text::bytea AS bsi
    FROM (VALUES (1, 'a', '{1,2}'::bitmap, 9223372036854775807), (1, 'a', '{2,3}', 9), (1, 'c', '{7}', 0),
                 (2, 'b', '{3,7}', -10), (3, NULL, NULL, NULL)) r (worker, tag, b, value)
    GROUP BY worker;
SELECT pg_temp.eval_in(eval), pg_temp.at_least_in(at_least), pg_temp.bsi_in(bsi) FROM partial;
SELECT pg_temp.error_of('SELECT pg_temp.eval_in(bsi) FROM partial');
SELECT name, bool_and(pg_temp.error_of(format('SELECT pg_temp.%s_in(%L)::text', name, bad)) ~ '^(22|no error)') AS clean
FROM partial, LATERAL (VALUES ('eval', eval), ('at_least', at_least), ('bsi', bsi)) s (name, bytes),
     pg_temp.damaged(bytes) bad
WHERE bytes IS NOT NULL GROUP BY name ORDER BY name;
