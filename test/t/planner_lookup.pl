# What a look-up needs from its process: the library at a connection's first query, and in workers.
use strict;
use warnings;
use Pgbloom qw(start_node);
use Test::More;

my $node = start_node('planner_lookup');

$node->safe_psql('postgres', <<~'END');
    CREATE TABLE users AS SELECT g AS id, g % 10 AS age FROM generate_series(1, 50000) g;
    ALTER TABLE users ADD PRIMARY KEY (id);
    CREATE TABLE audience AS SELECT g AS id, bitmap_range(10 * g, 10 * g + 10) AS b
    FROM generate_series(1, 2000) g;
    CREATE FUNCTION chosen() RETURNS bitmap STABLE LANGUAGE plpgsql
        AS 'BEGIN RETURN (SELECT b FROM audience WHERE id = 1); END';
    VACUUM ANALYZE users, audience;
    END

# Each call is a new connection, and none of these has a literal whose input would load the library.
for my $from (
    'users WHERE id <@ (SELECT b FROM audience WHERE id = 1)',
    'users WHERE bitmap_contains((SELECT b FROM audience WHERE id = 1), id)',
    'users u JOIN audience a ON u.id <@ a.b WHERE a.id = 1',
    'audience a, LATERAL (SELECT age FROM users WHERE a.b @> id OFFSET 0) u WHERE a.id = 1',
    'users WHERE id <@ chosen()')
{
    like($node->safe_psql('postgres', "EXPLAIN SELECT sum(age) FROM $from"),
        qr/Index Name: users_pkey/, "first plan: $from");
    is($node->safe_psql('postgres', "SELECT sum(age) FROM $from"), 45, "first answer: $from");
}

my $parallel = <<~'END';
    SET parallel_setup_cost = 0;
    SET parallel_tuple_cost = 0;
    SET min_parallel_table_scan_size = 0;
    SET parallel_leader_participation = off;
    END
my $join = 'SELECT sum(age) FROM audience a JOIN users u ON u.id <@ a.b';

like(
    $node->safe_psql('postgres', "$parallel EXPLAIN (ANALYZE) $join"),
    qr/Workers Launched: [1-9].*Bitmap Lookup/s,
    'workers run the look-up');
is($node->safe_psql('postgres', "$parallel $join"), 2000 * 45, 'and give each row once');

# Workers cannot read a temporary table, however its value reaches them.
my $temporary = <<~'END';
    CREATE TEMP TABLE segment (members bitmap, filter bloomfilter);
    INSERT INTO segment SELECT bitmap_agg(g), bloom_agg(g, NULL, 1e-9) FROM generate_series(1, 400000, 3) g;
    CREATE FUNCTION pg_temp.by_variable(b bitmap) RETURNS bigint LANGUAGE plpgsql
        SET plan_cache_mode = force_generic_plan
        AS 'BEGIN RETURN (SELECT count(*) FROM users WHERE (id + 0) <@ b); END';
    CREATE FUNCTION pg_temp.by_argument(b bitmap) RETURNS bigint LANGUAGE sql
        SET plan_cache_mode = force_generic_plan
        AS 'SELECT count(*) FROM users WHERE (id + 0) <@ b';
    SET enable_indexscan = off;
    END
for my $query (
    'count(*) FROM users WHERE id <@ (SELECT members FROM segment)',
    'count(*) FROM users WHERE id <@ (SELECT filter FROM segment ORDER BY members LIMIT 1)',
    'count(*) FILTER (WHERE id <@ (SELECT members FROM segment)) FROM users',
    'max(bitmap_rank((SELECT members FROM segment), id)) FROM users',
    'count(*) FROM (SELECT FROM users WHERE id <@ (SELECT members FROM segment) ORDER BY age OFFSET 0) u',
    'pg_temp.by_variable(members) FROM segment',
    'pg_temp.by_argument(members) FROM segment')
{
    is($node->safe_psql('postgres', "$parallel $temporary SELECT $query"), 16667, "temporary: $query");
}
like(
    $node->safe_psql('postgres', <<~"END"), qr/Workers Launched: [1-9]/, 'and the plan stays parallel');
    $parallel $temporary
    EXPLAIN (ANALYZE) SELECT count(*) FROM users WHERE id <@ (SELECT members FROM segment);
    END

done_testing();
