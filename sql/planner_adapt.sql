-- Estimates for sets that are not constants, plans that adapt to a set's size, and partition pruning.
SET max_parallel_workers_per_gather = 0;
SET jit = off;
CREATE TABLE users AS
SELECT g AS id, g % 100 AS city, g % 2000 AS shop, hashint4(g) AS created, 'user ' || g AS name
FROM generate_series(1, 30000) g;
ALTER TABLE users ADD PRIMARY KEY (id);
CREATE INDEX ON users (city);
CREATE INDEX ON users (created);
CREATE TABLE shops AS SELECT g AS shop, g % 20 AS region FROM generate_series(0, 1999) g;
CREATE TABLE audience (tag text PRIMARY KEY, members bitmap);
INSERT INTO audience SELECT 'of ' || n, bitmap_agg(id) FROM users, unnest('{2, 30, 3000}'::int[]) n WHERE id % n = 1 GROUP BY n;
INSERT INTO audience VALUES ('null', NULL), ('empty', '{}');
ANALYZE users, shops, audience;
CREATE FUNCTION segment(wanted text) RETURNS bitmap STABLE RETURN (SELECT members FROM audience WHERE tag = wanted);

CREATE FUNCTION plan_of(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || query INTO plan;
    RETURN plan -> 0 -> 'Plan';
END $$;
CREATE FUNCTION is_close(plan jsonb) RETURNS boolean
    RETURN (plan ->> 'Plan Rows')::float8 / (plan ->> 'Actual Rows')::float8 BETWEEN 0.45 AND 2.2;

SELECT query, bool_and(is_close(plan_of(format('SELECT FROM ' || query, tag)))) AS is_close
FROM unnest(ARRAY[
    'users WHERE id <@ (SELECT members FROM audience WHERE tag = %L)',
    'users WHERE id <@ (SELECT bit_or(members) FROM audience WHERE tag IN (%L, ''empty''))',
    'users WHERE id <@ coalesce((SELECT members FROM audience WHERE tag = %L), ''{}'')',
    'users WHERE id <@ segment(%L)', 'users WHERE id <@ (SELECT segment(%L) | 7)',
    'users JOIN audience ON id <@ members WHERE tag = %L',
    'unnest((SELECT members FROM audience WHERE tag = %L))'
]) query, unnest('{of 2, of 30, of 3000}'::text[]) tag GROUP BY query ORDER BY query;

-- A pre-filter shrinks the scan's estimate, and the join's only by what the join would have kept.
SELECT aggregate, query, is_close(plan_of(format('SELECT FROM users u ' || query, test)))
FROM unnest('{bitmap_agg, bloom_agg}'::text[]) aggregate,
     format('u.shop <@ (SELECT %s(shop) FROM shops WHERE region = 1)', aggregate) test,
     unnest(ARRAY['WHERE %s', 'JOIN shops USING (shop) WHERE %s', 'JOIN shops USING (shop) WHERE region = 1 AND %s',
                  'WHERE shop IN (SELECT shop FROM shops WHERE region = 1) AND %s']) query;

-- The planner does not read a set in a row that is hidden from the user.
CREATE ROLE regress_adapt;
CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM audience WHERE tag = 'empty' OR tag ~ 'never';
GRANT SELECT ON users, barred TO regress_adapt;
SET ROLE regress_adapt;
SELECT count(DISTINCT plan_of(format('SELECT FROM users WHERE id <@ (SELECT members FROM barred WHERE tag = %L)', tag))
                      -> 'Plan Rows') AS estimates
FROM unnest('{of 2, of 30, of 3000}'::text[]) tag;
RESET ROLE;

-- One plan serves each size: the index that it ran, and whether the answer is right.
CREATE FUNCTION indexes_run(plan jsonb) RETURNS jsonb
    RETURN jsonb_path_query_array(plan, 'strict $.** ? (@."Actual Loops" > 0 && exists(@."Index Name"))."Index Name"');
SET plan_cache_mode = force_generic_plan;
PREPARE top (bitmap) AS SELECT name FROM users WHERE id <@ $1 ORDER BY created LIMIT 20;
PREPARE local (bitmap) AS SELECT name FROM users WHERE id <@ $1 AND city = 1;
SELECT tag, indexes_run(plan_of(format('EXECUTE top (%L)', members))) AS top,
       indexes_run(plan_of(format('EXECUTE local (%L)', members))) AS local
FROM audience WHERE tag <> 'of 30' ORDER BY tag;
RESET plan_cache_mode;
CREATE VIEW per_set AS
SELECT tag, ARRAY(SELECT (id, name, ctid)::text FROM users WHERE id <@ members ORDER BY created DESC LIMIT 20) AS top,
       (SELECT sum(id + length(name)) FROM users WHERE id <@ members AND city = 1) AS local,
       (SELECT count(*) FROM users WHERE id <@ members AND city = 1)
FROM audience;
SELECT jsonb_array_length(jsonb_path_query_array(plan_of('TABLE per_set'),
                                                 'strict $.** ? (@."Custom Plan Provider" == "Set Choice")')) AS choices;
CREATE TABLE chosen AS TABLE per_set;
SET pgbloom.enable_lookup = off;
SELECT count(*) AS same FROM (TABLE chosen INTERSECT TABLE per_set) q;
RESET pgbloom.enable_lookup;

-- Several sets in one scan, with NULL keys and a condition between the tests.
CREATE TABLE facts AS SELECT nullif(g % 97, 5) AS a, g / 300 AS b, g % 1013 AS c FROM generate_series(1, 30000) g;
SELECT count(*), sum(a + b + c) FROM facts
WHERE a <@ bitmap_range(0, 90) AND b <@ (SELECT bloom_agg(g, NULL, 1e-9) FROM generate_series(3, 99, 3) g)
  AND a + b + c + 1 > 100 AND c <@ bitmap_range(0, 200)
UNION ALL
SELECT count(*), sum(a + b + c) FROM facts WHERE a < 90 AND b % 3 = 0 AND b BETWEEN 3 AND 99 AND a + b + c > 99 AND c < 200;

-- A long scan remembers a filter's answers, but not those for keys far from the rest.
CREATE TABLE many AS
SELECT CASE WHEN g % 1000 = 0 THEN g * 5000::bigint ELSE g % 7001 - 3000 END AS k FROM generate_series(1, 100000) g;
SELECT (SELECT (count(*), sum(k))::text FROM many WHERE k <@ f) =
       (SELECT (count(*), sum(k))::text FROM many WHERE (k <@ f) IS TRUE) AS same
FROM (SELECT bloom_agg(k, NULL, 0.1) FROM many WHERE k % 3 < 2 GROUP BY k % 3) filters (f);

-- Pruning. Each table has 100 keys, and NULL.
CREATE TABLE by_range (k int, v int) PARTITION BY RANGE (k);
CREATE TABLE range_low PARTITION OF by_range FOR VALUES FROM (MINVALUE) TO (10);
CREATE TABLE range_mid PARTITION OF by_range FOR VALUES FROM (10) TO (50) PARTITION BY RANGE (k);
CREATE TABLE range_mid_1 PARTITION OF range_mid FOR VALUES FROM (10) TO (30);
CREATE TABLE range_mid_2 PARTITION OF range_mid FOR VALUES FROM (30) TO (50);
CREATE TABLE range_high PARTITION OF by_range FOR VALUES FROM (70) TO (MAXVALUE);
CREATE TABLE range_rest PARTITION OF by_range DEFAULT;
CREATE TABLE by_list (k smallint, v int) PARTITION BY LIST (k);
CREATE TABLE list_1 PARTITION OF by_list FOR VALUES IN (1, 3, 10);
CREATE TABLE list_2 PARTITION OF by_list FOR VALUES IN (2, 11);
CREATE TABLE list_rest PARTITION OF by_list DEFAULT;
CREATE TABLE by_hash (k bigint, v int) PARTITION BY HASH (k);
SELECT format('CREATE TABLE hash_%s PARTITION OF by_hash FOR VALUES WITH (MODULUS 4, REMAINDER %1$s)', i)
FROM generate_series(0, 3) i \gexec
INSERT INTO by_range SELECT nullif(g % 101, 100), g FROM generate_series(1, 101 * 200) g;
INSERT INTO by_list TABLE by_range;
INSERT INTO by_hash TABLE by_range;
ANALYZE by_range, by_list, by_hash;
CREATE FUNCTION scans(query text, OUT planned bigint, OUT read bigint) LANGUAGE sql AS $$
    SELECT count(*), count(*) FILTER (WHERE (scan ->> 'Actual Rows')::float8 + (scan ->> 'Rows Removed by Filter')::float8 > 1)
    FROM jsonb_path_query(plan_of(query), 'strict $.** ? (exists(@."Relation Name"))') scan
$$;
SELECT name, members, (scans(format('SELECT FROM %s WHERE k <@ %L::bitmap', name, members))).planned,
       (scans(format('SELECT FROM %s WHERE k <@ (SELECT %L::bitmap)', name, members))).read
FROM unnest('{by_range, by_list, by_hash}'::text[]) name, unnest('{"{3}", "{10,99}", "{55}", "{}"}'::text[]) members;

CREATE FUNCTION answer(query text, OUT answer text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE query INTO answer; END $$;
SELECT setseed(0.25);
SELECT count(*), count(*) FILTER (WHERE answer(format(query, name, test)) <> answer(format(query, name, '(' || test || ') IS TRUE'))) AS wrong
FROM unnest('{by_range, by_list, by_hash}'::text[]) name,
     (SELECT (SELECT bitmap_agg((random() ^ 2 * 110)::int - 2) | (1::bigint << 40) FROM generate_series(0, n % 5))
      FROM generate_series(1, 12) n) sets (members),
     unnest(ARRAY[format('k <@ %L::bitmap', members), format('k <@ (SELECT %L::bitmap)', members)]) test,
     unnest(ARRAY['SELECT (count(*), sum(v))::text FROM %s WHERE %s',
                  'SELECT (count(*), sum(v))::text FROM %s LEFT JOIN (VALUES (3), (55)) x (n) ON n = k AND %s']) query;

DROP OWNED BY regress_adapt;
DROP ROLE regress_adapt;
SET client_min_messages = warning;
DROP TABLE users, shops, audience, chosen, facts, many, by_range, by_list, by_hash CASCADE;
DROP FUNCTION scans, answer, plan_of, is_close, indexes_run;
