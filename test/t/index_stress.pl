# Random writes, aborts and VACUUMs from several clients, while readers compare the index's answers
# with a sequential scan's in one snapshot: on a primary, on a standby, and through 20 kills.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $seconds = $ENV{PGBLOOM_STRESS_SECONDS} // 8;
my $seed    = $ENV{PGBLOOM_STRESS_SEED}    // 1;
srand $seed;

my $primary = PostgreSQL::Test::Cluster->new('primary');
$primary->init(allows_streaming => 1);
$primary->append_conf('postgresql.conf', <<'CONF');
autovacuum = off
jit = off
pgbloom.enable_lookup = off
pgbloom.enable_set_scan = off
log_statement = none
client_min_messages = error
log_min_messages = error
max_connections = 30
max_parallel_workers_per_gather = 0
max_wal_size = 256MB
wal_keep_size = 1GB
shared_buffers = 16MB
hot_standby_feedback = on
max_standby_streaming_delay = -1
wal_receiver_status_interval = 1
CONF
$primary->start;

# The long values of `tag` make a deep tree, whose pages split and join all the time. `id` and
# `b` are packed, and so is `key`, with filters. The values of `a` and `tag` have numbers.
$primary->safe_psql('postgres', <<'SQL');
CREATE EXTENSION pgbloom;
CREATE TABLE t (id bigserial, a int, b int, tag text, key int, labels int[], note int) WITH (fillfactor = 90);
CREATE INDEX ON t (id);
CREATE INDEX t_index ON t USING bitmap (a, b, tag, id, key, labels) WITH (pending_list_limit = 16);

CREATE PROCEDURE add_rows(count int) LANGUAGE sql AS $$
    INSERT INTO t (a, b, tag, key, labels)
    SELECT nullif((random() * 4)::int, 4), (random() ^ 3 * 100)::int,
           CASE WHEN random() < 0.1 THEN repeat(md5(random()::text), 12) ELSE 'common' END,
           hashint4((random() * 3000)::int), ARRAY[nullif((random() * 9)::int, 9)]
    FROM generate_series(1, count)
$$;
CALL add_rows(8000);

CREATE FUNCTION answer(query text, path text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan json;
    result text;
BEGIN
    PERFORM set_config('enable_indexscan', 'off', true),
            set_config('enable_indexonlyscan', (path = 'BitmapRows')::text, true),
            set_config('enable_seqscan', (path = 'Seq Scan')::text, true),
            set_config('enable_bitmapscan', (path = 't_index')::text, true),
            set_config('pgbloom.enable_count_scan', (path ~ '^Bitmap')::text, true);
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    ASSERT plan::text ~ path, format('no %s for: %s', path, query);
    EXECUTE query INTO result;
    RETURN result;
END $$;

CREATE PROCEDURE compare(x int) LANGUAGE plpgsql AS $$
DECLARE
    condition text := format((ARRAY[
        'a = %1$s', 'a <> %1$s AND b < %2$s', 'a IS NULL OR b IN (0, %1$s, %2$s)',
        'NOT (a = %1$s OR b = 0)', 'tag < ''%1$s'' OR tag > ''d''',
        'tag <> ''common'' AND a IS NOT NULL', 'b >= 0', 'key = hashint4(%2$s)',
        'key > 0 AND labels && ''{%1$s,7}''', 'b <@ ''{1,%2$s}''::bitmap', '%1$s = ANY (labels)'
    ])[1 + x % 11], x % 4, x % 100);
    path text := (ARRAY['BitmapCount', 'BitmapCount', 'BitmapDistinct', 'BitmapRows', 't_index'])[1 + x % 5];
    query text := format((ARRAY[
        'SELECT count(*) FROM t WHERE %s',
        'SELECT array_agg(s ORDER BY b) FROM (SELECT b, count(*) FROM t WHERE %s GROUP BY b) s',
        'SELECT (count(DISTINCT b), sum(id) FILTER (WHERE a <> 1), max(tag)) FROM t WHERE %s',
        'SELECT bit_xor(hashtext(concat(id, a, b, tag, key))) FROM t WHERE %s',
        'SELECT (count(*), sum(id)) FROM t WHERE %s'])[1 + x % 5], condition);
    actual text := answer(query, path);
    expected text := answer(query, 'Seq Scan');
BEGIN
    ASSERT actual IS NOT DISTINCT FROM expected,
        format('%s gives %s instead of %s for: %s', path, actual, expected, query);
END $$;
SQL

my $some_rows = <<'SQL';
\set back random(0, 12000)
SELECT max(id) - :back AS id FROM t \gset
SQL
my $unlocked = 'id IN (SELECT id FROM t WHERE id BETWEEN :id AND :id + %d FOR UPDATE SKIP LOCKED)';

# Each script has a weight. No writer waits for a row, so any deadlock would be the index's.
my %writes = (
    insert => [6, 'CALL add_rows(100);'],
    single => [6, 'CALL add_rows(1);'],
    abort  => [2, "BEGIN;\nCALL add_rows(150);\nROLLBACK;"],
    move   => [4, $some_rows . sprintf "UPDATE t SET a = b %% 4, b = a WHERE $unlocked;", 40],
    hot    => [3, $some_rows . sprintf "UPDATE t SET note = :back WHERE $unlocked;", 20],
    delete => [2, $some_rows . sprintf "DELETE FROM t WHERE $unlocked;", 200],
    expire => [
        1, 'DELETE FROM t WHERE id IN (SELECT id FROM t WHERE id < (SELECT max(id) - 16000 FROM t) '
          . 'FOR UPDATE SKIP LOCKED);'
    ],
    vacuum => [2, 'VACUUM (SKIP_LOCKED, INDEX_CLEANUP on, TRUNCATE off) t;'],
    lazy   => [1, 'VACUUM (SKIP_LOCKED, INDEX_CLEANUP off, TRUNCATE off) t;'],
);
my %reads = (
    compare => [
        30,
        "\\set x random(0, 100000)\nBEGIN ISOLATION LEVEL REPEATABLE READ;\nCALL compare(:x);\nCOMMIT;"
    ],
    check => [1, "SELECT count(*) FROM bitmap_index_check('t_index');"],
);

my $folder = PostgreSQL::Test::Utils::tempdir;
append_to_file("$folder/$_", ($writes{$_} // $reads{$_})->[1] . "\n") for keys %writes, keys %reads;

sub start_clients
{
    my ($node, $scripts, $clients, $duration) = @_;
    my $run = { output => '' };

    $run->{process} = IPC::Run::start(
        [
            'pgbench', '--no-vacuum', "--client=$clients", "--time=$duration",
            '--random-seed=' . $seed++,
            (map { "--file=$folder/$_\@$scripts->{$_}[0]" } sort keys %$scripts),
            $node->connstr('postgres')
        ],
        '>&', \$run->{output});
    return $run;
}

sub clients_succeed
{
    my ($run, $name) = @_;
    my $exited_cleanly = $run->{process}->finish;

    # pgbench counts a deadlock as a failed transaction, and goes on.
    ok($exited_cleanly && $run->{output} =~ /processed: [1-9]\d+\s+number of failed transactions: 0 /,
        $name)
      or diag $run->{output};
    note $run->{output} =~ /(number of transactions actually processed: \d+)/;
}

# Checks the index against the table, and tries every kind of condition on every path.
sub index_is_sound
{
    my ($node, $name) = @_;
    my ($status, undef, $error) = $node->psql('postgres', <<'SQL');
SELECT count(*) FROM bitmap_index_check('t_index');
DO $$ BEGIN FOR x IN 1..55 LOOP CALL compare(x); END LOOP; END $$;
SQL

    is("$status$error", '0', $name);
}

sub vacuum_leaves_no_stray_entry
{
    my ($name) = @_;

    $primary->safe_psql('postgres', 'VACUUM (INDEX_CLEANUP on) t');
    is( $primary->safe_psql('postgres', <<'SQL'), 't', $name);
SELECT bool_and(entries = CASE part WHEN '(pending)' THEN 0 ELSE (SELECT count(id) FROM t) END)
FROM bitmap_index_check('t_index')
SQL
}

# A process that outlived the others could wait forever for one of their locks. So the postmaster is
# stopped from starting any more before they are listed.
sub kill_server
{
    my ($postmaster) = slurp_file($primary->data_dir . '/postmaster.pid') =~ /^(\d+)/;

    kill 'STOP', $postmaster;
    sleep 0.001 until slurp_file("/proc/$postmaster/stat") =~ /\) T /;

    my @children = grep { (eval { slurp_file("/proc/$_/stat") } // '') =~ /\) . $postmaster / }
      map { /(\d+)/ } glob '/proc/[0-9]*';

    $primary->kill9;
    kill 'KILL', @children;
}

$primary->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup', has_streaming => 1);
$standby->start;
$primary->poll_query_until('postgres', 'SELECT backend_xmin IS NOT NULL FROM pg_stat_replication')
  or die 'the standby sends no feedback';

my @runs = (
    [start_clients($primary, \%writes, 4, $seconds), 'writers neither fail nor deadlock'],
    [start_clients($primary, \%reads,  2, $seconds), 'readers agree on the primary'],
    [start_clients($standby, \%reads,  2, $seconds), 'readers agree on the standby']);
clients_succeed(@$_) for @runs;
$primary->wait_for_catchup($standby);
index_is_sound($standby, 'the standby ends up sound');
$standby->stop;
vacuum_leaves_no_stray_entry('VACUUM removes every dead entry');

for my $kill (1 .. 20) {
    my @load = (start_clients($primary, \%writes, 4, 600), start_clients($primary, \%reads, 1, 600));

    $primary->poll_query_until('postgres',
        "SELECT count(*) > 5 FROM pg_stat_activity WHERE backend_type = 'client backend'")
      or die 'the load did not start';

    sleep 0.1 + rand 0.3;
    kill_server();
    for my $run (@load) {
        $run->{process}->finish;

        # A VACUUM may outlive its worker for a moment.
        unlike($run->{output}, qr/ERROR(?!: +lost connection to parallel worker)/,
            "no client met an error before kill $kill");
    }

    # The old server may linger as a zombie, which would pass for a running one.
    unlink $primary->data_dir . '/postmaster.pid', $primary->host . '/.s.PGSQL.' . $primary->port . '.lock';

    # A new server refuses to start while any process is attached to the old one's shared memory.
    my $attempts = 10 * $PostgreSQL::Test::Utils::timeout_default;
    until ($primary->start(fail_ok => 1)) {
        die 'the server does not restart' if --$attempts == 0;
        sleep 0.1;
    }
    index_is_sound($primary, "the index is sound after kill $kill");
}
vacuum_leaves_no_stray_entry('VACUUM removes whatever the kills left half done');

done_testing();
