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

done_testing();
