# postgres_fdw over three servers: a coordinator, and two shards that do the set work.
use strict;
use warnings;
use Pgbloom qw(start_node has_extension);
use Sharding qw(create_user_tags segments plain_segment);
use Test::More;

my $hub = start_node('coordinator', conf => 'enable_partitionwise_aggregate = on');
plan skip_all => 'postgres_fdw is not installed' if !has_extension($hub, 'postgres_fdw');
my @shards = map { start_node("shard_$_") } 0, 1;

sub sql {
    return $hub->safe_psql('postgres', $_[0]);
}

# The statements that the plan sends to other servers.
sub remote_sql {
    return sql("EXPLAIN (VERBOSE, COSTS OFF) $_[0]") =~ /Remote SQL: (.*)/g;
}

sub both_shards_run {
    my ($query, $pattern, $name) = @_;
    my @remote = remote_sql($query);
    return is(scalar(grep { /$pattern/ } @remote), 2, "$name: on both shards")
      || diag(join "\n", @remote);
}

create_user_tags($hub);
sql(<<~'END');
    CREATE EXTENSION postgres_fdw;
    CREATE TABLE audience (slice int NOT NULL, tag text NOT NULL, users bitmap NOT NULL)
        PARTITION BY RANGE (slice);
    CREATE TABLE raw (LIKE user_tags) PARTITION BY RANGE (slice);
    END
for my $i (0, 1) {
    my ($host, $port) = ($shards[$i]->host, $shards[$i]->port);
    my $slices = sprintf 'FOR VALUES FROM (%d) TO (%d) SERVER shard_%d', 5 * $i, 5 * $i + 5, $i;
    $shards[$i]->safe_psql('postgres', <<~'END');
        CREATE TABLE audience (slice int, tag text, users bitmap NOT NULL, PRIMARY KEY (tag, slice));
        CREATE TABLE raw (slice int, tag text, id bigint);
        END
    sql(<<~"END");
        CREATE SERVER shard_$i FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '$host', port '$port', dbname 'postgres', extensions 'pgbloom',
                     use_remote_estimate 'true', fdw_tuple_cost '100', async_capable 'true',
                     batch_size '1000', fetch_size '10000');
        CREATE USER MAPPING FOR CURRENT_USER SERVER shard_$i;
        CREATE FOREIGN TABLE audience_$i PARTITION OF audience $slices OPTIONS (table_name 'audience');
        CREATE FOREIGN TABLE raw_$i PARTITION OF raw $slices OPTIONS (table_name 'raw');
        END
}

my $build = 'SELECT slice, tag, bitmap_agg(id) FROM raw GROUP BY slice, tag';
for my $fill ('INSERT INTO raw TABLE user_tags', "INSERT INTO audience $build") {
    sql($fill);
    $_->safe_psql('postgres', 'ANALYZE audience, raw') for @shards;
}
both_shards_run($build, qr/bitmap_agg\(id\).*GROUP BY/, 'bitmap_agg');

my $unless_early = q{SELECT bitmap_eval(tag, users, 'buyer & !early') FROM audience GROUP BY slice};
like(($hub->psql('postgres', $unless_early))[2], qr/ERROR.*early/,
    'an excluded tag needs a row in every slice');
sql(q{INSERT INTO audience SELECT s, 'early', '{}' FROM generate_series(1, 9) s});

sub by_slice {
    my ($outer, $inner, @tags) = @_;
    my $tags = join ', ', map { "'$_'" } @tags;
    return "SELECT $outer FROM (SELECT $inner AS part FROM audience WHERE tag IN ($tags) GROUP BY slice) parts";
}

for my $expression (segments()) {
    my $ids = plain_segment($hub, $expression);
    my ($eval, @tags) = ("bitmap_eval(tag, users, '$expression')", $expression =~ /\w+/g);
    my $set = by_slice('bit_or(part)::bigint[]', $eval, @tags);
    my $count = by_slice('sum(part)', "popcount($eval)", @tags);
    is(sql("$set; $count"), "$ids\n" . (1 + $ids =~ tr/,//), $expression);
    both_shards_run($set, qr/bitmap_eval\(.*GROUP BY/, 'the set');
    both_shards_run($count, qr/(popcount\(\S*bitmap_eval|bitmap_eval_count)\(.*GROUP BY/, 'its size');
}
for my $case ([ bit_or => 'early | trial' ], [ bit_and => 'buyer & active' ]) {
    my ($aggregate, $expression) = @$case;
    my $query = by_slice('bit_or(part)::bigint[]', "$aggregate(users)", $expression =~ /\w+/g);
    is(sql($query), plain_segment($hub, $expression), $aggregate);
    both_shards_run($query, qr/$aggregate\(users\).*GROUP BY/, $aggregate);
}

my $operators = <<~'END';
    SELECT sum(n) FROM (
        SELECT popcount(bit_or(users) FILTER (WHERE tag = 'buyer')
            & bit_or(users) FILTER (WHERE tag = 'active')) AS n
        FROM audience GROUP BY slice) parts
    END
is(sql($operators), 1000, 'operators');
both_shards_run($operators, qr/bitmap_fused_count\(.*GROUP BY/, 'operators');
is(scalar(() = sql("EXPLAIN $operators") =~ /Async Foreign Scan/g), 2, 'the shards work at the same time');

my $tags_of = 'SELECT tag FROM audience WHERE users @> 410 ORDER BY tag';
is(sql($tags_of), sql('SELECT tag FROM user_tags WHERE id = 410 ORDER BY tag'), 'the tags of an id');
both_shards_run($tags_of, qr/WHERE.*users OPERATOR\(public\.@>\) 410/, 'the tags of an id');

my $update = q{UPDATE audience SET users = users - 410 WHERE tag = 'buyer'};
both_shards_run($update, qr/^UPDATE.*OPERATOR\(public\.-\)/, 'an update');
is(sql("$update; $tags_of"), "active\nearly", 'and it took effect');

# A join across servers, in which 1% of the remote rows match.
my $events = 30_000;
$shards[0]->safe_psql('postgres', <<~"END");
    CREATE TABLE events AS SELECT g AS order_id, 'order ' || g AS code FROM generate_series(1, $events) g;
    END
my ($host, $port) = ($shards[0]->host, $shards[0]->port);
sql(<<~"END");
    CREATE SERVER archive FOREIGN DATA WRAPPER postgres_fdw
        OPTIONS (host '$host', port '$port', dbname 'postgres', extensions 'pgbloom', fetch_size '10000');
    CREATE USER MAPPING FOR CURRENT_USER SERVER archive;
    CREATE FOREIGN TABLE events (order_id int, code text) SERVER archive;
    CREATE TABLE orders AS
        SELECT g AS order_id, 'order ' || g AS code FROM generate_series(100, $events, 100) g;
    ANALYZE orders;
    END

sub rows_moved {
    my $plan = sql("EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) $_[0]");
    my ($rows, $loops) = $plan =~ /Foreign Scan on events e \(actual rows=([\d.]+) loops=(\d+)/
      or die $plan;
    my ($dropped_here) = $plan =~ /Rows Removed by Filter: (\d+)/;
    return ($rows + ($dropped_here // 0)) * $loops;
}

for my $case ([qw(order_id bloom_agg)], [qw(code bloom_agg)], [qw(order_id bitmap_agg)]) {
    my ($key, $aggregate) = @$case;
    my $join = "SELECT count(*), sum(e.order_id) FROM events e JOIN orders o USING ($key)";
    my $filtered = "$join WHERE e.$key <@ (SELECT $aggregate($key) FROM orders)";
    is(sql($filtered), sql($join), "$aggregate($key): the join's answer");
    like((remote_sql($filtered))[0], qr/WHERE \(\($key OPERATOR\(public\.<@\) \$1::/, 'it is shipped');
    is(rows_moved($join), $events, 'the plain join moves every row');
    cmp_ok(rows_moved($filtered), '<', 0.03 * $events, 'the filtered one moves under 3%');
}

done_testing();
