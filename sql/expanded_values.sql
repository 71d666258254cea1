-- A value never changes under its readers. Each expression that gives a value goes through each kind
-- of plan node, and its result is used twice: by functions that would change it in place, and by
-- PL/pgSQL, which would take it over and free it. Flat copies of the same values give the answers.
SET client_min_messages = warning;

CREATE TABLE operand AS
SELECT (SELECT bitmap_agg(g * 3) FROM generate_series(1, 300) g) AS b,
       (SELECT bitmap_agg(g * 6) FROM generate_series(1, 200) g) AS b2,
       (SELECT bloom_agg(g * 3, 5000) FROM generate_series(1, 3000) g) AS f,
       (SELECT bloom_agg(g * 6, 5000) FROM generate_series(1, 1000) g) AS f2,
       (SELECT counting_bloom_agg(g * 3, 1000) FROM generate_series(1, 300) g) AS c,
       (SELECT bsi_agg(g, g % 7) FROM generate_series(1, 300) g) AS v;

-- For each type: a change in place, and a digest that tells whether a value was changed.
CREATE FUNCTION changed(x bitmap, k int) RETURNS bitmap RETURN x | k::bigint;
CREATE FUNCTION changed(x bloomfilter, k int) RETURNS bloomfilter RETURN bloom_add(x, k);
CREATE FUNCTION changed(x countingbloom, k int) RETURNS countingbloom RETURN bloom_add(x, k);
CREATE FUNCTION changed(x bsi, k int) RETURNS bsi RETURN bsi_add(x, x);
CREATE FUNCTION digest(x anyelement) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT md5(x::text)';

CREATE FUNCTION taken(x anyelement) RETURNS text LANGUAGE plpgsql PARALLEL SAFE AS $$
BEGIN RETURN digest(x); END $$;
CREATE FUNCTION same(x anyelement) RETURNS anyelement LANGUAGE plpgsql PARALLEL SAFE AS $$
BEGIN RETURN x; END $$;
CREATE FUNCTION assigned(x anyelement, k int) RETURNS anyelement LANGUAGE plpgsql PARALLEL SAFE AS $$
BEGIN x := changed(x, k); RETURN x; END $$;
CREATE FUNCTION returned(x anyelement, k int) RETURNS anyelement LANGUAGE plpgsql PARALLEL SAFE AS $$
BEGIN RETURN changed(x, k); END $$;
CREATE FUNCTION relayed(x anyelement, k int, OUT y anyelement) LANGUAGE plpgsql PARALLEL SAFE AS $$
BEGIN y := assigned(returned(x, k), k + 1); y := same(y); END $$;
CREATE FUNCTION guarded(x anyelement, k int) RETURNS anyelement LANGUAGE plpgsql AS $$
BEGIN x := changed(x, k); RETURN changed(x, k + 1); EXCEPTION WHEN division_by_zero THEN RETURN x; END $$;

-- Every function that gives one of our types, called with arguments chosen by their types.
CREATE TABLE argument (type regtype, first text, later text);
INSERT INTO argument VALUES
    ('bitmap', 'b', 'b2'), ('bloomfilter', 'f', 'f2'), ('countingbloom', 'c', 'c'), ('bsi', 'v', 'v'),
    ('bigint', '3::bigint', '4::bigint'), ('integer', '3', '4'), ('boolean', 'false', 'false'),
    ('anycompatible', '3', '3'), ('anycompatiblearray', 'ARRAY[3, 4]', 'ARRAY[3, 4]');
CREATE TABLE producer AS
SELECT prorettype::regtype AS type,
       format('%s(%s)', proname, string_agg(CASE n WHEN 1 THEN first ELSE later END, ', ' ORDER BY n)) AS call
FROM pg_proc p, unnest(proargtypes) WITH ORDINALITY a (type, n) LEFT JOIN argument USING (type)
WHERE probin ~ 'pgbloom' AND NOT proretset AND proname !~ 'classic|fused'
  AND prorettype = ANY ('{bitmap, bloomfilter, countingbloom, bsi}'::regtype[])
  AND p.oid NOT IN (SELECT unnest(ARRAY[aggtransfn, aggcombinefn, aggfinalfn]) FROM pg_aggregate)
GROUP BY p.oid HAVING count(first) = count(*);

INSERT INTO producer
SELECT type, format(form, first) FROM argument, unnest(ARRAY[
    'changed(changed(%s, 1), 2)', 'same(changed(%s, 1))', 'assigned(%s, 1)', 'returned(%s, 1)',
    'relayed(%s, 1)', 'guarded(%s, 1)']) form
WHERE first IN ('b', 'f', 'c', 'v');
INSERT INTO producer VALUES
    ('bloomfilter', 'f | f2 | f'), ('bloomfilter', 'f & f2 & f'), ('bitmap', '(b & b2) | b'),
    ('bitmap', '(SELECT bit_or(b | g::bigint) FROM generate_series(1, 2) g)'),
    ('bloomfilter', '(SELECT bit_or(bloom_add(f, g)) FROM generate_series(1, 2) g)');
SELECT count(*) > 45 AS many, count(*) FILTER (WHERE call ~ '^bloom_(add|remove|or|and)') AS filter_changes FROM producer;

-- Each gives x, one or more times. %1$s is the expression.
CREATE TABLE route (node text, query text);
INSERT INTO route VALUES
    ('Subquery Scan', 'SELECT %s AS x FROM operand OFFSET 0'),
    ('ProjectSet', 'SELECT %s AS x, unnest(ARRAY[1, 2]) FROM operand'),
    ('ProjectSet, as an argument', 'SELECT repeated(%s) AS x FROM operand'),
    ('Values Scan', 'SELECT x FROM operand, LATERAL (VALUES (%s), (%1$s)) v (x)'),
    ('Function Scan', 'SELECT x FROM operand, coalesce(%s) x'),
    ('CTE Scan', 'WITH w AS MATERIALIZED (SELECT %s AS x FROM operand) SELECT x FROM w'),
    ('Recursive Union', 'WITH RECURSIVE w (x, n) AS (SELECT %s, 1 FROM operand UNION ALL SELECT x, 2 FROM w WHERE n = 1) SELECT x FROM w'),
    ('Append', 'SELECT %s AS x FROM operand UNION ALL SELECT %1$s FROM operand'),
    ('Sort', 'SELECT * FROM (SELECT %s AS x, unnest(ARRAY[2, 1]) n FROM operand) s ORDER BY n'),
    ('Hash Join', 'SELECT x FROM (SELECT %s AS x, unnest(ARRAY[1]) n FROM operand) s FULL JOIN (VALUES (1), (1)) v (n) USING (n)'),
    ('Nested Loop', 'SELECT y AS x FROM (SELECT %s AS x, unnest(ARRAY[1]) FROM operand) s, LATERAL (SELECT x AS y FROM generate_series(1, 2) OFFSET 0) l'),
    ('InitPlan', 'SELECT (SELECT %s FROM operand) AS x'),
    ('SubPlan', 'SELECT (SELECT %s) AS x FROM operand'),
    ('WindowAgg', 'SELECT first_value(%s) OVER () AS x FROM operand, generate_series(1, 2)'),
    ('WindowAgg, as a default', 'SELECT lag(%s, 9, %1$s) OVER () AS x FROM operand'),
    ('Aggregate', 'SELECT last(%s) AS x FROM operand, generate_series(1, 2)'),
    ('Aggregate in a window', 'SELECT last(%s) OVER () AS x FROM operand, generate_series(1, 2)'),
    ('CASE', 'SELECT CASE WHEN b IS NOT NULL THEN %s END AS x, unnest(ARRAY[1]) FROM operand');
CREATE FUNCTION repeated(x anyelement) RETURNS SETOF anyelement LANGUAGE plpgsql AS $$
BEGIN RETURN NEXT x; RETURN NEXT x; END $$;
CREATE FUNCTION second(a anyelement, b anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT b';
CREATE AGGREGATE last(anyelement) (sfunc = second, stype = anyelement);

CREATE FUNCTION faults() RETURNS SETOF text LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    uses CONSTANT text := 'SELECT string_agg(DISTINCT digest(changed(x, k)) || taken(x) || digest(x), '''')
                           FROM (%s) s LEFT JOIN (VALUES (-1), (-2)) v (k) ON true';
    p record;
    r record;
    expected text;
    got text;
    parameter_call text;
BEGIN
    FOR p IN SELECT * FROM producer LOOP
        EXECUTE format(uses, format('SELECT (%s)::text::%s AS x FROM operand', p.call, p.type)) INTO expected;
        FOR r IN SELECT * FROM route LOOP
            EXECUTE format(uses, format(r.query, p.call)) INTO got;
            IF got IS DISTINCT FROM expected THEN RETURN NEXT r.node || ': ' || p.call; END IF;
        END LOOP;

        -- EXECUTE's parameter, from a function that holds the value in a variable.
        EXECUTE format('CREATE FUNCTION made() RETURNS %s LANGUAGE plpgsql AS %L', p.type, format(
            'DECLARE b bitmap; b2 bitmap; f bloomfilter; f2 bloomfilter; c countingbloom; v bsi; x %s;
             BEGIN SELECT o.* INTO b, b2, f, f2, c, v FROM operand o; x := %s; RETURN x; END', p.type, p.call));
        EXECUTE format('PREPARE used(%s) AS ' || uses, p.type, 'SELECT $1 AS x');
        EXECUTE 'EXECUTE used(made())' INTO got;
        IF got IS DISTINCT FROM expected THEN RETURN NEXT 'EXECUTE: ' || p.call; END IF;
        DEALLOCATE used;
        DROP FUNCTION made;
    END LOOP;
END $$;
SELECT faults();

-- A window function's result, twice in one select list.
SELECT digest(bloom_add(first_value(f | f2) OVER (), -1)) <> digest(first_value(f | f2) OVER ()) AS differ FROM operand;

-- An operator in PL/pgSQL, which ANY calls once for each element with the same value.
CREATE FUNCTION has_size(x bitmap, n int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RETURN popcount(x) = n; END $$;
CREATE OPERATOR ### (leftarg = bitmap, rightarg = int, function = has_size);
DO $$
DECLARE
    s bitmap := (SELECT b FROM operand);
    found boolean;
BEGIN
    found := (s | 1) ### ANY (ARRAY[1, 2, 3, 301]);
    ASSERT found;
    found := assigned(s, 1) ### ANY (ARRAY[1, 2, 3, 301]);
    ASSERT found;
END $$;

-- A generic plan, whose set is a parameter.
CREATE FUNCTION had(b bitmap, id bigint) RETURNS TABLE (n bigint, had boolean) LANGUAGE plpgsql AS $$
BEGIN RETURN QUERY SELECT popcount(x | k), x @> k FROM (SELECT b | id AS x, unnest(ARRAY[1000]) k) s; END $$;
SELECT DISTINCT had.* FROM operand, generate_series(1, 8) i, had(b, i * 3 + 1);

-- Loops keep their variable expanded, also through another function: an edit of a large set does not
-- make another copy of it. Copies of a variable stay as they were.
CREATE FUNCTION edit_logs() RETURNS bigint
RETURN (SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'pgbloom edit log');
DO $$
DECLARE
    s bitmap := (SELECT b FROM operand);
    before bitmap;
BEGIN
    FOR i IN 1..10 LOOP
        s := s | -i | -(i + 100);
        ASSERT edit_logs() = 1;
        s := assigned(returned(s, -(200 + i)), -(300 + i));
        ASSERT edit_logs() = 1;
    END LOOP;
    before := s;
    s := s - 3;
    ASSERT (popcount(before), popcount(s)) = (340, 339);
END $$;
SELECT edit_logs();
