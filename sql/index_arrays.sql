-- Arrays of tags: NULL elements, empty arrays and NULL arrays keep their meaning, also under NOT.
\i sql/index_compare.psql
CREATE DOMAIN labels AS text[];
CREATE TABLE t (tags text[], names varchar(9)[], ids int8[], amounts numeric[], labels labels, n int);
CREATE PROCEDURE pg_temp.add(copies int) LANGUAGE sql AS $$
    INSERT INTO t SELECT a::text[], a::text[], a::int8[], replace(a, '2', '2.0')::numeric[], a::text[], g % 3
    FROM unnest(ARRAY['{}', NULL, '{NULL}', '{1}', '{2}', '{1,2}', '{2,1,2,2}', '{1,NULL}', '{NULL,3,NULL}',
                      '{{1,3},{4,NULL}}', '[5:6]={3,2}']) a, generate_series(1, copies) g
$$;
CALL pg_temp.add(3);
CREATE INDEX t_index ON t USING bitmap (tags, names, ids, amounts, labels, n) WITH (pending_list_limit = 8);
CALL pg_temp.add(2);

CREATE VIEW conditions AS
SELECT format('%s %s (SELECT %L::%s)', name, op, key, type) AS condition
FROM (VALUES ('tags', 'text[]'), ('names', 'varchar[]'), ('ids', 'int8[]'), ('amounts', 'numeric[]'),
             ('labels', 'text[]')) columns (name, type),
     unnest('{@>,&&}'::text[]) op,
     unnest(ARRAY['{}', NULL, '{NULL}', '{1}', '{2,1,1}', '{3,NULL}', '{{1},{4}}', '{9}']) key
UNION ALL
SELECT format('(SELECT %L::%s) = ANY (%s)', key, type, name)
FROM (VALUES ('tags', 'text'), ('names', 'text'), ('ids', 'int8'), ('ids', 'int4'), ('amounts', 'numeric'),
             ('labels', 'text')) columns (name, type),
     unnest(ARRAY[NULL, '1', '2', '9']) key
UNION ALL
VALUES ('tags IS NULL'), ('tags IS NOT NULL'), ($$'{1}' <@ tags$$), ($$'3' = ANY (tags) AND n = 1 AND 2 = ANY (ids)$$);

-- The conditions that some path does not serve.
CREATE FUNCTION pg_temp.unserved() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT condition FROM conditions
    WHERE pg_temp.compare('t', condition, 'n') <> 'bitmap count group'
       OR pg_temp.compare('t', format('NOT (%s)', condition)) !~ 'count'
       OR pg_temp.compare('t', format('(%s) IS NOT TRUE OR n = 2', condition)) !~ 'count'
$$;
SELECT pg_temp.unserved();
CALL pg_temp.add(40);
DELETE FROM t WHERE n = 0 AND tags <> '{1}';
VACUUM t;
SELECT pg_temp.unserved();
SELECT part, distinct_values, entries FROM bitmap_index_check('t_index');

-- The index has no arrays to give, and no order of them.
SELECT query, pg_temp.agrees(query, 'count') AS counted FROM unnest(ARRAY[
    'SELECT count(*) FROM (SELECT tags, count(*) FROM t GROUP BY 1) s',
    'SELECT count(DISTINCT ids) FROM t', 'SELECT max(tags) FROM t', 'SELECT sum(cardinality(tags)) FROM t',
    $$SELECT count(*) FROM t WHERE tags = '{1}'$$, $$SELECT count(*) FROM t WHERE tags <@ '{1}'$$,
    $$SELECT count(*) FROM t WHERE '1' = ALL (tags)$$, $$SELECT count(*) FROM t WHERE '1' < ANY (tags)$$,
    $$SELECT count(*) FROM t WHERE '1' COLLATE "POSIX" = ANY (tags)$$]) query;

-- An array may be longer than a value, but not an element.
INSERT INTO t (ids) SELECT array_agg(g) FROM generate_series(1, 900) g;
SELECT pg_temp.compare('t', 'ids @> ''{900,7}''');
INSERT INTO t (ids) SELECT array_agg(g) FROM generate_series(1, 1000) g;
INSERT INTO t (tags) VALUES (ARRAY['a', repeat('x', 1997)]);
CREATE INDEX ON t USING bitmap ((ARRAY[point(n, n)]));

DROP VIEW conditions;
DROP TABLE t;
DROP DOMAIN labels;
