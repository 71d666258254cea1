# Citus with a coordinator and two workers: the aggregates run on the workers and match one server.
use strict;
use warnings;
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils qw(run_command);
use Sharding qw(create_user_tags segments plain_segment);
use Test::More;

my ($sharedir) = run_command([qw(pg_config --sharedir)]);
plan skip_all => 'Citus is not installed' if !-e "$sharedir/extension/citus.control";

# The nodes talk only to each other, over the test's private sockets. Where an aggregate cannot run
# on the workers, Citus would fetch the rows instead; the last setting makes that an error.
my ($hub, @workers) = map { start_node($_, conf => <<~"END") } qw(coordinator worker_1 worker_2);
    shared_preload_libraries = 'citus, pgbloom'
    pgbloom.force_join_filter = on
    enable_mergejoin = off
    citus.enable_statistics_collection = off
    citus.local_hostname = '$ENV{PGHOST}'
    citus.node_conninfo = 'sslmode=disable'
    citus.shard_count = 6
    citus.coordinator_aggregation_strategy = disabled
    END
$_->safe_psql('postgres', 'CREATE EXTENSION citus') for $hub, @workers;

sub sql {
    return $hub->safe_psql('postgres', $_[0]);
}

sql(sprintf q{SELECT citus_set_coordinator_host('%s', %d)}, $hub->host, $hub->port);
sql(sprintf q{SELECT citus_add_node('%s', %d)}, $_->host, $_->port) for @workers;

# "raw" is spread by id, so that every group has rows on both workers.
create_user_tags($hub);
sql(<<~'END');
    CREATE TABLE local_raw AS TABLE user_tags;
    CREATE TABLE raw AS TABLE user_tags;
    SELECT create_distributed_table('raw', 'id');
    CREATE TABLE local_audience AS
        SELECT slice, tag, bitmap_agg(id) AS users, bloom_agg(id, 20000) AS seen
        FROM user_tags GROUP BY slice, tag;
    CREATE TABLE audience AS TABLE local_audience;
    SELECT create_distributed_table('audience', 'slice');
    END
is(sql(q{SELECT count(DISTINCT nodeport) FROM citus_shards WHERE table_name = 'audience'::regclass}),
    2, 'both workers hold shards');

# Compares a query with the same on local tables. Each worker's task must match $task.
sub matches_one_server {
    my ($query, $task) = @_;
    my $local = $query =~ s/FROM (raw|audience)/FROM local_$1/r;
    is(sql($query), sql($local), $query);
    like(sql("EXPLAIN (VERBOSE, COSTS OFF) $query"), qr/Task Count: 6.*Query: [^\n]*$task/s,
        'on the workers');
    return;
}

my $partial = qr/worker_partial_agg/;
matches_one_server("SELECT tag, $_ FROM raw GROUP BY tag ORDER BY tag", $partial)
  for 'bitmap_agg(id)', 'bitmap_agg(slice)', 'bloom_agg(id)', 'bloom_agg(id, 20000)',
  'bloom_agg(id::text, 20000, 0.001)', 'counting_bloom_agg(id, 20000)', 'bsi_agg(id, slice)';
matches_one_server('SELECT bitmap_agg(id), bloom_agg(id) FROM raw WHERE id < 0', $partial);
matches_one_server('SELECT bloom_agg(ROW(id, tag), NULL) FROM raw', $partial);
matches_one_server('SELECT bitmap_at_least(users, 3) FROM audience', $partial);

# Moved to the same range, the slices' sets overlap.
my $aligned = 'bitmap_shift(users, -(slice::bigint << 30))';
for my $aggregate (qw(bit_or bit_and)) {
    my $task = qr/(?:$aggregate\(|$partial)/;
    matches_one_server("SELECT tag, $aggregate($_) FROM audience GROUP BY tag ORDER BY tag", $task)
      for $aligned, 'users';
    matches_one_server("SELECT $aggregate(users) FROM audience WHERE tag = '$_'", $task)
      for qw(early none);
}
matches_one_server('SELECT bit_or(seen) FROM audience', qr/bit_or\(|$partial/);
matches_one_server(q{SELECT bit_and(seen) FROM audience WHERE tag = 'early'}, qr/bit_and\(|$partial/);

# Workers send their tags' sets, so a tag may lack a row in some slices, even under "!".
for my $expression (segments()) {
    my $eval = "bitmap_eval(tag, users, '$expression')";
    is(sql("SELECT ${eval}::bigint[] FROM audience"), plain_segment($hub, $expression), $expression);
    matches_one_server("SELECT $eval, popcount($eval) FROM audience", $partial);
}

# Grouped by the distribution column, all of the work is the workers'.
matches_one_server(<<~'END' =~ s/\s+/ /gr, qr/bitmap_eval/);
    SELECT sum(n) FROM (
        SELECT popcount(bitmap_eval(tag, users, 'buyer & !opted_out')) AS n
            FROM audience GROUP BY slice) parts
    END
is(sql(<<~'END'), 1000, 'operators in a co-located join');
    SELECT sum(popcount(a.users & b.users)) FROM audience a JOIN audience b USING (slice)
    WHERE a.tag = 'buyer' AND b.tag = 'active'
    END
is(sql(<<~'END'), sql('SELECT count(*) FROM user_tags'), 'a filter made on the workers misses no key');
    SELECT count(*) FROM raw WHERE id <@ (SELECT bloom_agg(id) FROM raw)
    END

# Joins on the workers get filters, and so do those of the workers' results.
for my $join (
    'raw a JOIN raw b USING (id)',
    '(SELECT * FROM raw OFFSET 0) a JOIN (SELECT * FROM raw OFFSET 0) b USING (id)',
    'local_raw a JOIN raw b USING (id)'
  )
{
    my $query = "SELECT count(*), sum(id) FROM $join WHERE a.tag = 'buyer' AND b.tag = 'active'";
    is(sql($query), sql("SET pgbloom.enable_join_filter = off; $query" =~ s/\braw\b/local_raw/gr), $join);
}
like(sql('EXPLAIN SELECT count(*) FROM raw a JOIN raw b USING (id)'), qr/Task Count: 6.*Join Filter/s,
    'a worker filters its join');

done_testing();
