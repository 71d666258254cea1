-- `id <@ set` by the set's source and the query's shape. Each cell tries sets of 10 members to 90% of
-- the table, and reports its worst: our time less 1 ms, over that of the best other spelling or
-- forced plan. The table `cells` keeps every timing, for a server that was started by `make start`.

-- @load
CREATE UNLOGGED TABLE users AS
SELECT g AS id, abs(hashint4(g) % 500) AS city, 1 + abs(hashint4(g + 3) % 50000) AS company,
       abs(hashint4(g + 9) % 30000000) AS created, md5(g::text) AS email
FROM generate_series(1, 300000) g;
CREATE UNLOGGED TABLE companies AS SELECT g AS company, g % 50 AS sector FROM generate_series(1, 50000) g;
CREATE UNLOGGED TABLE cities AS SELECT g AS city, g % 20 AS country FROM generate_series(0, 499) g;
ALTER TABLE users ADD PRIMARY KEY (id);
ALTER TABLE companies ADD PRIMARY KEY (company);
ALTER TABLE cities ADD PRIMARY KEY (city);
CREATE INDEX ON users (city);
CREATE INDEX ON users (created);
CREATE TABLE parted (LIKE users) PARTITION BY RANGE (id);
SELECT format('CREATE UNLOGGED TABLE parted_%s PARTITION OF parted FOR VALUES FROM (%s) TO (%s)',
              i, i * 10000 + 1, i * 10000 + 10001)
FROM generate_series(0, 29) i \gexec
INSERT INTO parted SELECT * FROM users;
CREATE INDEX ON parted (id);
CREATE TABLE audience (size int PRIMARY KEY, members bitmap);
INSERT INTO audience
SELECT size, (SELECT bitmap_agg(id) FROM (SELECT id FROM users ORDER BY email LIMIT size) u)
FROM unnest('{10, 300, 3000, 30000, 270000}'::int[]) size;
VACUUM ANALYZE users, companies, cities, parted, audience;
CREATE FUNCTION segment(wanted int) RETURNS bitmap STABLE
    RETURN (SELECT members FROM audience WHERE size = wanted);

-- A query has places for more tables, for the test, and for what hides a column from its index.
CREATE TABLE shapes (shape, query) AS VALUES
    ('count', 'SELECT count(*) FROM %s users WHERE %s'),
    ('top 50', 'SELECT sum(created) FROM (SELECT created, email FROM %s users WHERE %s ORDER BY created %s LIMIT 50) q'),
    ('selective', 'SELECT count(email) FROM %s users WHERE %s AND city %s IN (1, 2)'),
    ('joins', 'SELECT sum(sector + country) FROM %s users JOIN companies USING (company) JOIN cities USING (city) WHERE %s'),
    ('partitioned', 'SELECT count(email) FROM %s parted WHERE %s');
CREATE TABLE spellings (spelling, test, hidden, switch) AS VALUES
    ('ours', 'id <@ %s', '', NULL),
    ('no other index', 'id <@ %s', '+ 0', 'pgbloom.enable_set_scan'),
    ('no look-up', 'id <@ %s', '', 'pgbloom.enable_lookup'),
    ('no hash join', 'id <@ %s', '', 'enable_hashjoin'),
    ('no nested loop', 'id <@ %s', '', 'enable_nestloop'),
    ('IS TRUE', '(id <@ %s) IS TRUE', '', NULL),
    ('array', 'id = ANY ((SELECT %s::int[])::int[])', '', NULL);
CREATE UNLOGGED TABLE cells (shape text, source text, size int, spelling text, ms float8, answer bigint);

-- The least of several runs, which stop early if the first is far over `bound`.
CREATE FUNCTION time_query(query text, source text, size int, bound float8, OUT ms float8, OUT answer bigint)
LANGUAGE plpgsql AS $$
DECLARE
    members bitmap := segment(size) | '{}';
    started timestamptz;
    spent float8 := 0;
    took float8;
BEGIN
    IF source IN ('parameter', 'generic plan') THEN
        PERFORM set_config('plan_cache_mode', CASE source WHEN 'parameter' THEN 'auto' ELSE 'force_generic_plan' END, true);
        EXECUTE 'PREPARE cell (bitmap) AS ' || query;
        query := format('EXECUTE cell (segment(%s))', size);
    END IF;
    FOR run IN 1..8 LOOP
        started := clock_timestamp();
        EXECUTE query INTO answer USING members;
        took := 1000 * extract(epoch FROM clock_timestamp() - started);
        spent := spent + took;
        ms := least(ms, took);
        EXIT WHEN ms > 2 * bound + 5 OR run >= 3 AND spent > 50;
    END LOOP;
    IF source IN ('parameter', 'generic plan') THEN
        DEALLOCATE cell;
    END IF;
END $$;

CREATE FUNCTION worst_cell(wanted text, origin text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    cell record;
    timing record;
BEGIN
    DELETE FROM cells WHERE shape = wanted AND source = origin;
    FOR cell IN SELECT * FROM shapes, audience, spellings WHERE shape = wanted
                AND (spelling <> 'array' OR size <= 30000 AND origin <> 'joined column')
                AND (spelling NOT IN ('no hash join', 'no nested loop') OR shape = 'joins')
                ORDER BY size, spelling <> 'ours' LOOP
        PERFORM set_config(cell.switch, 'off', true) WHERE cell.switch IS NOT NULL;
        timing := time_query(
            format(cell.query, CASE origin WHEN 'joined column' THEN 'audience,' END,
                   format(cell.test, CASE origin
                       WHEN 'subquery' THEN format('(SELECT members FROM audience WHERE size = %s)', cell.size)
                       WHEN 'function' THEN format('segment(%s)', cell.size)
                       WHEN 'joined column' THEN 'members'
                       ELSE '$1' END) || CASE origin WHEN 'joined column' THEN ' AND size = ' || cell.size ELSE '' END,
                   cell.hidden),
            origin, cell.size, (SELECT min(ms) FROM cells WHERE (shape, source, size) = (wanted, origin, cell.size)));
        PERFORM set_config(cell.switch, 'on', true) WHERE cell.switch IS NOT NULL;
        INSERT INTO cells VALUES (wanted, origin, cell.size, cell.spelling, timing.ms, timing.answer);
    END LOOP;
    ASSERT NOT EXISTS (SELECT FROM cells GROUP BY shape, size HAVING count(DISTINCT coalesce(answer, -1)) > 1),
           'the answers differ';
    RETURN (SELECT round(max(ratio)::numeric, 2) FROM (
        SELECT greatest(min(ms) FILTER (WHERE spelling = 'ours') - 1, 0) / min(ms) FILTER (WHERE spelling <> 'ours')
        FROM cells WHERE shape = wanted AND source = origin GROUP BY size) sizes (ratio));
END $$;

CREATE TABLE wide (id int, part int) PARTITION BY LIST (part);
SELECT format('CREATE UNLOGGED TABLE wide_%s PARTITION OF wide FOR VALUES IN (%1$s)', i)
FROM generate_series(0, 999) i \gexec
INSERT INTO wide SELECT g, g % 1000 FROM generate_series(1, 200000) g;
CREATE INDEX ON wide (id);
ANALYZE wide;
CREATE TABLE large AS SELECT bitmap_agg(g) AS members FROM (SELECT generate_series(1, 16000000, 2)) odd (g);
CREATE FUNCTION large() RETURNS bitmap STABLE RETURN (SELECT members FROM large);
CREATE FUNCTION memory_used() RETURNS bigint RETURN (SELECT sum(total_bytes) FROM pg_backend_memory_contexts);

-- @row Count, by a constant
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('count', 'constant');

-- @row Count, by a parameter
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('count', 'parameter');

-- @row Count, by a generic plan
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('count', 'generic plan');

-- @row Count, by a subquery
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('count', 'subquery');

-- @row Count, by a function
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('count', 'function');

-- @row Count, by a joined column
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('count', 'joined column');

-- @row Top 50 by another index, by a constant
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('top 50', 'constant');

-- @row Top 50 by another index, by a parameter
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('top 50', 'parameter');

-- @row Top 50 by another index, by a generic plan
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('top 50', 'generic plan');

-- @row Top 50 by another index, by a subquery
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('top 50', 'subquery');

-- @row Top 50 by another index, by a function
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('top 50', 'function');

-- @row Top 50 by another index, by a joined column
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('top 50', 'joined column');

-- @row Beside a selective condition, by a constant
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('selective', 'constant');

-- @row Beside a selective condition, by a parameter
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('selective', 'parameter');

-- @row Beside a selective condition, by a generic plan
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('selective', 'generic plan');

-- @row Beside a selective condition, by a subquery
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('selective', 'subquery');

-- @row Beside a selective condition, by a function
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('selective', 'function');

-- @row Beside a selective condition, by a joined column
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('selective', 'joined column');

-- @row Below two joins, by a constant
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('joins', 'constant');

-- @row Below two joins, by a parameter
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('joins', 'parameter');

-- @row Below two joins, by a generic plan
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('joins', 'generic plan');

-- @row Below two joins, by a subquery
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('joins', 'subquery');

-- @row Below two joins, by a function
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('joins', 'function');

-- @row Below two joins, by a joined column
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('joins', 'joined column');

-- @row 30 partitions, by a constant
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('partitioned', 'constant');

-- @row 30 partitions, by a parameter
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('partitioned', 'parameter');

-- @row 30 partitions, by a generic plan
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('partitioned', 'generic plan');

-- @row 30 partitions, by a subquery
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('partitioned', 'subquery');

-- @row 30 partitions, by a function
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('partitioned', 'function');

-- @row 30 partitions, by a joined column
-- @measure x the best other
-- @target <= 2
-- @ours
SELECT worst_cell('partitioned', 'joined column');

-- @row Memory of an open query on 1,000 partitions, by a computed set of 2 MB
-- @measure bytes
-- @target <= 1.25x
-- @ours
SELECT max(memory_used()) FROM (SELECT FROM wide WHERE id <@ (large() | 2) ORDER BY id LIMIT 5) q;
-- @floor a set of 100 bytes
SELECT max(memory_used()) FROM (SELECT FROM wide WHERE id <@ (segment(10) | bitmap_range(1, 200000)) ORDER BY id LIMIT 5) q;
