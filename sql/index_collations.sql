-- Text under collations that differ from byte order, and one whose equality is not bytewise.
SELECT NOT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS no_icu \gset
\if :no_icu
\echo skipped: this server has no ICU
\quit
\endif
\i sql/index_compare.psql
CREATE COLLATION english (provider = icu, locale = 'en');
CREATE COLLATION caseless (provider = icu, locale = 'en-u-ks-level2', deterministic = false);
CREATE TABLE words (plain text COLLATE "C", sorted text COLLATE english, folded text COLLATE caseless);
INSERT INTO words SELECT w, w, w
FROM unnest('{apple,Apple,APPLE,banana,Banana,éclair,Zebra,zebra,NULL}'::text[]) w,
     generate_series(1, 300);
CREATE INDEX words_index ON words USING bitmap (plain, sorted, folded);
INSERT INTO words SELECT w, w, w FROM unnest('{aPPle,cherry,ZEBRA}'::text[]) w;

SELECT condition, pg_temp.compare('words', condition, 'folded') AS paths FROM unnest(ARRAY[
    $$plain < 'b'$$, $$sorted < 'b'$$, $$sorted BETWEEN 'Apple' AND 'f'$$, $$folded = 'apple'$$,
    $$folded <> 'APPLE'$$, $$folded IN ('Apple', 'APPLE', 'zebra')$$, $$folded > 'apple'$$,
    $$folded <= 'BANANA'$$, $$plain LIKE 'ba%'$$,
    $$folded = ALL ('{apple,APPLE}')$$, $$folded <> ANY ('{apple,APPLE}')$$,
    $$folded NOT IN ('apple', 'APPLE')$$, $$sorted = ALL ('{apple,APPLE}')$$,
    -- The index's order is of no use under another collation.
    $$plain < 'b' COLLATE english$$, $$folded = 'apple' COLLATE "C"$$]) condition;

SELECT pg_temp.compare('words', 'true', 'folded COLLATE "C"');
VACUUM words;
SELECT pg_temp.holds_exactly('words_index', count(*)) FROM words;

DROP TABLE words;
DROP COLLATION english, caseless;
