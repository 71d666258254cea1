# Inserts keep succeeding, and the pending list stays short, when a merge outlasts a statement.
# A paused scan holds nothing that others wait for.
use strict;
use warnings;

use Pgbloom qw(start_node has_extension);
use Test::More;

my $node = start_node('cancel', conf => "autovacuum = off\nenable_seqscan = off\n");

# The operator class makes a merge slow, or cancels its statement after so many comparisons.
# Two rows fill a pending page, so the list's limit is 512 rows.
$node->safe_psql('postgres', <<'SQL');
CREATE FUNCTION slow_cmp(a int, b int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('slow.sleep', true) = 'on' THEN
        PERFORM pg_sleep(0.001);
    END IF;
    IF set_config('slow.calls', (current_setting('slow.calls')::int - 1)::text, true) = '0' THEN
        PERFORM pg_cancel_backend(pg_backend_pid()), pg_sleep(60);
    END IF;
    RETURN btint4cmp(a, b);
END $$;
ALTER DATABASE postgres SET slow.calls = 0;
CREATE OPERATOR CLASS slow_ops FOR TYPE int USING bitmap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
    FUNCTION 1 slow_cmp(int, int);
CREATE FUNCTION noise() RETURNS text LANGUAGE sql IMMUTABLE
    RETURN (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 60) g);
CREATE TABLE t (id serial, a text DEFAULT noise(), b text DEFAULT noise());
CREATE INDEX t_index ON t USING bitmap (id slow_ops, a, b) WITH (pending_list_limit = 2048);
SQL

sub start_with {
    my ($rows) = @_;
    $node->safe_psql('postgres', "TRUNCATE t; INSERT INTO t SELECT FROM generate_series(1, $rows)");
    return;
}

# Runs a statement many times, each in its own transaction. Returns how often it failed.
sub failures {
    my ($settings, $statement, $times) = @_;
    my (undef, undef, $errors) =
      $node->psql('postgres', "$settings;\n" . "$statement;\n" x $times, on_error_stop => 0);
    return scalar(() = $errors =~ /ERROR/g);
}

# Also checks the index against the table.
sub pending_rows {
    return $node->safe_psql('postgres',
        "SELECT entries FROM bitmap_index_check('t_index') WHERE part = '(pending)'");
}

my $insert = 'INSERT INTO t SELECT FROM generate_series(1, 2)';

start_with(512);
is(failures("SET slow.sleep = on; SET statement_timeout = '2s'", $insert, 3),
    0, 'inserts leave part of a merge undone to meet their timeout');
cmp_ok(pending_rows(), '<=', 512, 'and the list gets shorter');

start_with(512);
is(failures('SET slow.calls = 1000', $insert, 1), 1, 'a cancel interrupts a merge');
# An insert that the machine has delayed takes on more, so a few may still fail.
cmp_ok(failures('SET slow.calls = 1000', $insert, 300), '<', 30, 'the inserts after it succeed');
cmp_ok(pending_rows(), '<=', 512, 'and keep the list within its limit');

$node->safe_psql('postgres', "VACUUM t; INSERT INTO t SELECT FROM generate_series(1, 514)");
is(pending_rows(), 2, 'after VACUUM, an insert merges the whole list again');

start_with(512);
cmp_ok(failures('SET slow.calls = 2000', 'VACUUM t', 20), '<', 20, 'cancelled VACUUMs make progress');
is(pending_rows(), 0, 'until the list is empty');

# A list far past its limit, with another session stuck in a merge of it.
start_with(512);
$node->safe_psql('postgres', 'ALTER INDEX t_index SET (pending_list_limit = 8)');
my $merger = $node->background_psql('postgres', on_error_stop => 0);
$merger->query_until(qr/started/, "SET slow.sleep = on;\n\\echo started\nVACUUM t;\n");
$node->poll_query_until('postgres', "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'page'")
  or die 'the merge never began';
is(failures("SET statement_timeout = '2s'", $insert, 1), 0, 'an insert gives up waiting in time');
$node->safe_psql('postgres', "SELECT pg_cancel_backend(pid) FROM pg_locks WHERE locktype = 'page'");
$merger->quit;

SKIP: {
    skip 'this server has no pg_buffercache', 1 if !has_extension($node, 'pg_buffercache');
    $node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION pg_buffercache;
CREATE TABLE paused AS SELECT g AS a, g % 2 AS b FROM generate_series(1, 2000) g;
CREATE INDEX paused_index ON paused USING bitmap (a, b);
VACUUM ANALYZE paused;
SQL
    is($node->safe_psql('postgres', <<'SQL'), "0\n0", 'paused scans keep no pin or page lock');
BEGIN;
DECLARE matches CURSOR FOR SELECT a FROM paused WHERE a < 1000 AND b = 1;
SET enable_bitmapscan = off;
DECLARE groups CURSOR FOR SELECT a, count(*) FROM paused GROUP BY a;
DECLARE total CURSOR FOR SELECT count(*) FROM paused;
MOVE matches; MOVE groups; MOVE total;
SELECT count(*) FROM pg_buffercache WHERE pinning_backends > 0 AND
    (relfilenode = pg_relation_filenode('paused_index') OR relforknumber = 2);
SELECT count(*) FROM pg_locks WHERE locktype = 'page';
SQL
}

done_testing();
