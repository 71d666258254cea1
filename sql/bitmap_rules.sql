-- The rules for NULL, limits and parameters, and the cases that set libraries get wrong.
\pset format unaligned
\pset null NULL
\set VERBOSITY sqlstate

CREATE TABLE t (b bitmap, missing bitmap, no_id int);
INSERT INTO t VALUES ('{1,2}', NULL, NULL);

-- "|" ignores NULL, and so does "b - id". All else is strict.
SELECT b | missing, missing | b, missing | missing, b | no_id, missing | 3, missing | no_id, b - no_id FROM t;
SELECT b & missing, b # missing, b - missing, missing - b, missing - 1, b @> no_id, popcount(missing) FROM t;
-- Fused calls keep those rules.
SELECT (b & missing) | b, (b | missing) & b, (b | b) - missing, missing | missing | missing,
       popcount(b | missing), popcount(b - missing) FROM t;
SELECT bitmap_agg(no_id), bit_or(missing), bit_xor(missing), bit_and(missing) FROM t;
SELECT bitmap_agg(1), bit_or(b), bit_xor(b), bit_and(b) FROM t WHERE false;
SELECT bit_and(b) FROM (VALUES (NULL), ('{1,2}'::bitmap), (NULL), ('{2,3}')) v(b);
SELECT b | (SELECT bitmap_agg(g) FROM generate_series(1, 0) g) AS after_empty_batch FROM t;

SELECT bitmap_max('{-7,2}'), bitmap_min('{}'), '{3}'::bitmap @> 4294967299 AS cut_probe,
       '{-3}'::bitmap @> (-3)::smallint AS small, bitmap_nth('{5}', 0), bitmap_nth('{5}', 2);
SELECT bitmap_page('{1,2,3}', 2, 2, true), bitmap_page('{1,2,3}', take => 9223372036854775807, skip => 1),
       bitmap_page('{1,2,3}', 1, 9223372036854775807), bitmap_range(5, 5), bitmap_range(5, 1),
       bitmap_clip('{1,2,3}', 3, 1), bitmap_shift('{-1}', 1),
       bitmap_shift('{9223372036854775807}', -9223372036854775808);
SELECT bitmap_page('{1}', -1);
SELECT bitmap_page('{1}', 1, -1);
SELECT bitmap_shift('{9223372036854775807}', 1);
SELECT bitmap_shift('{-9223372036854775808}', -1);
SELECT bitmap_range(0, 4611686018427387904);
SELECT bitmap_range(-9223372036854775808, 9223372036854775807);
SELECT bitmap_or_step('{1}', '{2}');

-- Equal sets are equal however they were made, and runs stay runs.
SELECT '{4,5,6}'::bitmap = bitmap_range(4, 7) AS equal,
       pg_column_size(bitmap_agg(g)) < 150 AS aggregated,
       pg_column_size(bitmap_shift(bitmap_agg(g), 12345)) < 150 AS shifted,
       pg_column_size('{1,100000000000}'::bitmap) < 100 AS far_apart
FROM generate_series(0, 99999) g;

-- Parameters as drivers send them: as text, with no type.
PREPARE untyped AS SELECT b @> $1, b | $2, b - $3, $4::bitmap, bitmap_contains(b, $5) FROM t;
EXECUTE untyped('2', '5', '{"1"}', '{"1","2"}', '7');
PREPARE untyped_ids AS SELECT bitmap_add(b, $1), bitmap_remove(b, $2), bitmap_remove(b, $3) FROM t;
EXECUTE untyped_ids('5', '1', NULL);
INSERT INTO t (b) VALUES (ARRAY[7, 8]::smallint[]), ('{9}'::bitmap::bytea) RETURNING b;

-- Nested operators become one call, except where GROUP BY has hidden their operands.
EXPLAIN (VERBOSE, COSTS OFF) SELECT popcount(((b & b) | missing) - b), bitmap_xor(b, b # b), b & b FROM t;
EXPLAIN (VERBOSE, COSTS OFF) SELECT popcount(bitmap_eval('x', b, 'x')) FROM t;
SELECT popcount(bitmap_eval('x', b, 'x')), bitmap_eval('x', b, 'x') FROM t;
SELECT b & '{1,7}', popcount(b & '{1,7}'), count(*) FROM t GROUP BY ROLLUP (b & '{1,7}') ORDER BY 2, 1;
DO $$
DECLARE
    n bigint;
BEGIN
    EXECUTE (SELECT format('SELECT popcount(%s) FROM t WHERE b @> 1', string_agg(format('(b | %s)', g), ' | '))
             FROM generate_series(1, 250) g) INTO n;
    ASSERT n = 250, 'more operands than a function can take';
END $$;
SELECT bitmap_fused('bb&', b, 5) FROM t;
SELECT bitmap_fused('bb&', b, VARIADIC ARRAY[b]) FROM t;
SELECT bitmap_fused('b&', b, b) FROM t;
SELECT bitmap_fused('bbb&&', b, b) FROM t;
SELECT bitmap_fused('bb', b, b) FROM t;

-- Edits of a variable change neither earlier copies nor the variable itself when they fail.
\set VERBOSITY default
SELECT setseed(0.5);
DO $$
DECLARE
    b bitmap := ARRAY(SELECT generate_series(0, 20000, 7))::bitmap;
    model boolean[] := ARRAY(SELECT g % 7 = 0 FROM generate_series(1, 20000) g);
    earlier bitmap;
    earlier_model boolean[];
    id int;
BEGIN
    b := b - 0;
    FOR step IN 1..30000 LOOP
        id := 1 + floor(random() * 20000);
        ASSERT (b @> id) = model[id];
        model[id] := random() < 0.6;
        IF model[id] THEN b := b | id; ELSE b := b - id; END IF;
        IF step % 7000 = 0 THEN
            ASSERT earlier::int[] IS NOT DISTINCT FROM array_positions(earlier_model, true);
            earlier := b | NULL::int;
            earlier_model := model;
            ASSERT popcount(b | -1) = popcount(b | -2) AND NOT b @> -1;
            BEGIN
                b := (b | -3) | (1 / (step - step));
            EXCEPTION WHEN division_by_zero THEN
                NULL;
            END;
        END IF;
    END LOOP;
    ASSERT popcount(b) = cardinality(array_positions(model, true));
    ASSERT b::int[] = array_positions(model, true);
END $$;
SELECT count(*) AS logs_left FROM pg_backend_memory_contexts WHERE name = 'pgbloom edit log';

DROP TABLE t;
