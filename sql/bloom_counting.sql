-- A counting filter forgets what is removed, and nothing else.
CREATE FUNCTION remove_all(f countingbloom, keys integer[]) RETURNS countingbloom
LANGUAGE plpgsql AS $$
DECLARE
    key integer;
BEGIN
    FOREACH key IN ARRAY keys LOOP
        f := bloom_remove(f, key);
    END LOOP;
    RETURN f;
END $$;

-- In both layouts, adding and then removing keys leaves the filter of the others. It has the bits
-- of a plain filter of that shape.
SELECT fpp, layout,
       remove_all(everything, evens)::bytea = odds::bytea AS removed,
       bloom_remove_all(everything, evens || NULL::int)::bytea = odds::bytea AS at_once,
       bloom_add_all(odds, evens)::bytea = everything::bytea AS added,
       everything::bloomfilter::bytea = plain::bytea AS cast,
       (SELECT bool_and((i <@ everything) = (i <@ plain) AND (i <= 0 OR everything @> i))
        FROM generate_series(-5000, 5000) i) AS answers,
       popcount(everything) = popcount(plain) AND bloom_count(everything) = bloom_count(plain)
           AND bloom_fpp(everything) = bloom_fpp(plain) AS described,
       everything::text::countingbloom::bytea::countingbloom::bytea = everything::bytea AS round_trip
FROM (SELECT fpp, counting_bloom_agg(i, 5000, fpp) AS everything, bloom_agg(i, 5000, fpp) AS plain,
             counting_bloom_agg(i, 5000, fpp) FILTER (WHERE i % 2 = 1) AS odds,
             array_agg(i) FILTER (WHERE i % 2 = 0) AS evens
      FROM unnest('{0.1, 0.01, 1e-5}'::float8[]) fpp, generate_series(1, 5000) i GROUP BY fpp) s,
     bloom_info(everything)
ORDER BY fpp DESC;

-- Repeats count, and a full counter sticks.
SELECT adds, remove_all(f, array_fill(7, ARRAY[adds - 1])) @> 7 AS one_left,
       remove_all(f, array_fill(7, ARRAY[adds])) @> 7 AS none_left
FROM unnest('{2, 14, 15, 100}'::int[]) adds,
     bloom_add_all(counting_bloom_empty(100), array_fill(7, ARRAY[adds])) f;

-- Far past capacity it keeps its shape, says so, and still misses no key.
SELECT layers, current_fpp > 0.9 AS saturated,
       (SELECT bool_and(i <@ f) FROM generate_series(2001, 4000) i) AS holds
FROM remove_all((SELECT counting_bloom_agg(i, 100) FROM generate_series(1, 4000) i),
                ARRAY(SELECT generate_series(1, 2000))) f, bloom_info(f);

-- Removing a key that tests absent changes nothing, nor does any removal change its argument.
CREATE TABLE stored AS SELECT counting_bloom_agg(i, 50000) AS f FROM generate_series(1, 50000) i;
SELECT remove_all(f, ARRAY(SELECT i FROM generate_series(-200, -1) i WHERE NOT i <@ f))::bytea
           = f::bytea AS absent,
       bloom_remove(f, NULL::int)::bytea = f::bytea AS null,
       bloom_remove_all(f, NULL::int[])::bytea = f::bytea AS no_array,
       bloom_remove(f, 1) @> 1 AS result, f @> 1 AS argument
FROM stored;

-- Blank filters.
SELECT f @> 1 AS blank, bloom_remove(f, 1) @> 1 AS removed, bloom_add(f, 1) @> 1 AS added,
       bloom_add(NULL::countingbloom, 1) @> 1 AS added_to_null, popcount(f::bloomfilter)
FROM (SELECT counting_bloom_agg(1, 10) WHERE false) s (f);

\set VERBOSITY terse
SELECT bloom_remove(f, 'a') FROM stored;
SELECT bloom_remove_all(f, ARRAY['a']) FROM stored;
SELECT f::bytea::bloomfilter FROM stored;
SELECT counting_bloom_agg(1, NULL);

DROP TABLE stored;
DROP FUNCTION remove_all;
