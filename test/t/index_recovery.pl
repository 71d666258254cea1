# The index on a standby and after a crash, with each race and each crash placed exactly.
use strict;
use warnings;

use Pgbloom qw(has_extension);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = PostgreSQL::Test::Cluster->new('primary');
$primary->init(allows_streaming => 1, extra => ['--data-checksums']);
$primary->append_conf('postgresql.conf', <<'CONF');
autovacuum = off
shared_buffers = 16MB
wal_consistency_checking = generic
wal_keep_size = 1GB
max_standby_streaming_delay = -1
enable_seqscan = off
enable_bitmapscan = off
CONF
$primary->start;

# The operator class waits for an advisory lock when it compares the pair named in gate.pair.
$primary->safe_psql('postgres', <<'SQL');
CREATE EXTENSION pgbloom;
CREATE FUNCTION gate_cmp(a int, b int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    IF a || ' ' || b ~ coalesce(current_setting('gate.pair', true), 'none') THEN
        PERFORM pg_advisory_xact_lock_shared(1);
    END IF;
    RETURN btint4cmp(a, b);
END $$;
CREATE OPERATOR CLASS gate_ops FOR TYPE int USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 gate_cmp(int, int);
CREATE TABLE t (id int, a int) WITH (vacuum_truncate = off);
INSERT INTO t SELECT g, g FROM generate_series(1, 2000) g;
CREATE INDEX t_index ON t USING bitmap (id, a gate_ops);
CREATE UNLOGGED TABLE unlogged AS SELECT g AS a FROM generate_series(1, 2000) g;
CREATE INDEX unlogged_index ON unlogged USING bitmap (a);
SQL

$primary->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup', has_streaming => 1);
$standby->start;

# Starts a statement and returns once it waits at the gate: its session, then the gate's holder.
sub stop_at_gate
{
    my ($node, $pair, $statement) = @_;
    my $keeper  = $node->background_psql('postgres');
    my $session = $node->background_psql('postgres', on_error_stop => 0);

    $keeper->query_safe('SELECT pg_advisory_lock(1)');
    $session->query_until(qr/started/, "SET gate.pair = '$pair';\n\\echo started\n$statement;\n");
    $node->poll_query_until('postgres',
        "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
      or die "never reached the gate: $statement";
    return ($session, $keeper);
}

# Checks the index, and returns its entries: for id, for a, in the set of all rows, and pending.
sub entries
{
    my ($node) = @_;

    return split ' ', $node->safe_psql('postgres', "SELECT entries FROM bitmap_index_check('t_index')");
}

sub count_where
{
    my ($node, $condition) = @_;
    my $query = "SELECT count(*) FROM t WHERE $condition";

    $node->safe_psql('postgres', "EXPLAIN $query") =~ /BitmapCount/ or die "no count scan: $query";
    return $node->safe_psql('postgres', $query);
}

# VACUUM leaves the end of its WAL in memory. A commit writes out all the WAL before it.
sub flush_wal
{
    $primary->safe_psql('postgres', 'CREATE TABLE flush (); DROP TABLE flush');
}

# VACUUM is replayed between the standby's reading of the index and of the visibility map.
$primary->safe_psql('postgres', 'DELETE FROM t WHERE id % 2 = 0');
$primary->wait_for_catchup($standby);
is(count_where($standby, 'a < 1000000'), 1000, 'the standby counts with dead entries in place');
my ($session, $keeper) =
  stop_at_gate($standby, '^2000 1000000$', 'SELECT count(*) FROM t WHERE a < 1000000');
$primary->safe_psql('postgres', 'VACUUM t');
flush_wal();
$primary->wait_for_catchup($standby);
is($standby->safe_psql('postgres', "SELECT relallvisible = relpages FROM pg_class WHERE relname = 't'"),
    't', 'VACUUM is replayed while the count waits');
$keeper->quit;
like($session->query_until(qr/\d+\s/, ''), qr/^1000\s/, 'the count leaves out the removed rows');
$session->quit;

# A standby's connection remembers changed pages, and notices when replay changes them again.
$primary->safe_psql('postgres', <<'SQL');
CREATE TABLE changed AS SELECT g AS id FROM generate_series(1, 3000) g;
CREATE INDEX ON changed USING bitmap (id);
SQL
$session = $standby->background_psql('postgres');
for my $left (2000, 1000)
{
    $primary->safe_psql('postgres', "DELETE FROM changed WHERE id * 7 % 3000 >= $left");
    $primary->wait_for_catchup($standby);
    is($session->query_safe('SELECT count(*) FROM changed'), $left, "the standby counts $left rows");
    like(
        $session->query_safe('EXPLAIN ANALYZE SELECT count(*) FROM changed'),
        qr/Heap Blocks: 0$/m,
        'and then need not check them');
}
$session->quit;

# A build tells how far it has come.
($session, $keeper) = stop_at_gate($primary, '.', 'REINDEX INDEX t_index');
is( $primary->safe_psql('postgres',
        'SELECT phase, blocks_done > 0 FROM pg_stat_progress_create_index'),
    'building index: loading values in tree|t', 'a build reports its progress');
$_->quit for $keeper, $session;

# A merge stops after the first column. Its rows are in the tree under id, and not under a.
$primary->safe_psql('postgres',
    'INSERT INTO t SELECT g, CASE WHEN g > 5000 THEN 7777 END FROM generate_series(3001, 6000) g');
($session, $keeper) = stop_at_gate($primary, '7777', 'VACUUM t');

sub half_merged_rows_count_once
{
    my ($node, $where) = @_;
    my ($first, $second, undef, $pending) = entries($node);

    ok($first > $second && $pending == 3000, "the merge is half done $where");
    is(count_where($node, 'id > 3000 AND a IS NOT NULL'), 1000, "NOT is right $where");
    is(count_where($node, 'id > 0 GROUP BY id ORDER BY 1 DESC LIMIT 1'), 1, "groups are right $where");
}

flush_wal();
$primary->wait_for_catchup($standby);
half_merged_rows_count_once($standby, 'on the standby');
$primary->stop('immediate');
$_->{run}->kill_kill for $session, $keeper;
$primary->start;
half_merged_rows_count_once($primary, 'after a crash');
$primary->safe_psql('postgres', 'VACUUM t');
is_deeply([entries($primary)], [4000, 4000, 4000, 0], 'the next merge finishes the work');

is($primary->safe_psql('postgres', <<'SQL'), "1\n1", 'an unlogged index starts empty after a crash');
INSERT INTO unlogged VALUES (5);
SELECT count(*) FROM unlogged WHERE a = 5;
SELECT sum(entries) FROM bitmap_index_check('unlogged_index');
SQL

# VACUUM is cancelled when it has removed dead rows under id, and only some under a.
$primary->safe_psql('postgres', 'DELETE FROM t WHERE id % 4 = 1');
($session, $keeper) = stop_at_gate($primary, '.', 'VACUUM t');
$primary->safe_psql('postgres', 'SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted');
$_->quit for $keeper, $session;
my ($first, $second, $all) = entries($primary);
ok($first == 2750 && $second > 2750 && $all == 4000, 'VACUUM was interrupted between two columns');
is(count_where($primary, 'id <> 5'), 2750, 'half-removed rows are not counted');
$primary->safe_psql('postgres', 'VACUUM (INDEX_CLEANUP off) t');
is(count_where($primary, 'id <> 5'), 2750, 'nor after a VACUUM that leaves the index alone');
$primary->safe_psql('postgres', 'VACUUM t');
is_deeply([entries($primary)], [2750, 2750, 2750, 0], 'the next VACUUM finds them again');

# A merge is cancelled with some rows in a column's sets. The next one packs them too.
$primary->safe_psql('postgres', <<'SQL');
CREATE TABLE twice (x int, a int);
CREATE INDEX twice_index ON twice USING bitmap (x, a gate_ops, (a + 1), (a + 2), (a + 3));
INSERT INTO twice SELECT g % 9, g % 2 FROM generate_series(1, 9000) g;
SQL
($session, $keeper) = stop_at_gate($primary, '^[01] [01]$', 'VACUUM twice');
$primary->safe_psql('postgres', 'SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted');
$_->quit for $keeper, $session;
is($primary->safe_psql('postgres', <<'SQL'), "t|t\n8100|41050", 'a row that is in both forms counts once');
INSERT INTO twice SELECT g, 0 FROM generate_series(1, 100) g;
VACUUM twice;
SELECT distinct_values IS NULL, entries > 9100 FROM bitmap_index_check('twice_index') WHERE part = 'x';
SELECT count(*), sum(x) FROM twice WHERE x > 0;
SQL

# Recovery stops after each record of a merge that packs columns and splits leaves, inner pages and
# the root, and of a VACUUM that joins leaves. Whichever record a crash made the last, the index is sound.
$primary->safe_psql('postgres', <<'SQL');
CREATE TABLE deep (a text, b int) WITH (vacuum_truncate = off);
CREATE INDEX deep_index ON deep USING bitmap (a, b, hashint4(b), (b % 2), (ARRAY[b % 3]));
INSERT INTO deep SELECT repeat(md5(g::text), 60), g FROM generate_series(1, 22) g;
SQL
$primary->wait_for_catchup($standby);
$standby->stop;
my $start = $primary->lsn('insert');
$primary->safe_psql('postgres', "VACUUM deep; DELETE FROM deep WHERE a > '3'; VACUUM deep");
flush_wal();
my @records;
SKIP: {
    skip 'this server has no pg_walinspect', 1 if !has_extension($primary, 'pg_walinspect');
    @records = map { [split /\|/] } split /\n/, $primary->safe_psql('postgres', <<"SQL");
CREATE EXTENSION pg_walinspect;
SELECT start_lsn, regexp_count(block_ref, 'blkref')
FROM pg_get_wal_records_info('$start', pg_current_wal_flush_lsn()) WHERE resource_manager = 'Generic'
SQL
    cmp_ok(scalar(grep { $_->[1] == 3 } @records), '>=', 10, 'the WAL has splits and joins');
}

for my $record (@records) {
    $standby->append_conf('postgresql.conf', "recovery_target_lsn = '$record->[0]'");
    $standby->start;
    $standby->poll_query_until('postgres', "SELECT pg_get_wal_replay_pause_state() = 'paused'")
      or die 'recovery did not pause';
    is($standby->safe_psql('postgres', "SELECT count(*) FROM bitmap_index_check('deep_index')"),
        7, "the index is sound after the record at $record->[0]");
    $standby->stop('immediate');
}

# A promoted standby can write to the index.
$standby->append_conf('postgresql.conf', "recovery_target_lsn = ''");
$standby->start;
$primary->wait_for_catchup($standby);
$standby->promote;
$standby->safe_psql('postgres', 'INSERT INTO t SELECT g, g FROM generate_series(1, 1250) g; VACUUM t');
is_deeply([entries($standby)], [4000, 4000, 4000, 0], 'a promoted standby goes on');

done_testing();
