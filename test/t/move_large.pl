# Values just under the size limit take every route. It needs 8 GB of memory and 10 GB of disk.
use strict;
use warnings;
BEGIN { $ENV{PG_TEST_TIMEOUT_DEFAULT} ||= 1800 }
use Moving qw(dump_to restore_from copy_table subscribe start_old_node upgrade);
use Pgbloom qw(start_node);
use Test::More;

plan skip_all => 'takes minutes: set PGBLOOM_LARGE=1' if !$ENV{PGBLOOM_LARGE};

my $conf = "wal_level = logical\nmax_wal_senders = 4\nwal_sender_timeout = 0\nmax_wal_size = 2GB";
my $node = $ENV{PGBLOOM_OLD_BINDIR} ? start_old_node($conf) : start_node('large', conf => $conf);

my $table = 'CREATE TABLE large (id int PRIMARY KEY, b bitmap, f bloomfilter)';
# The even numbers below 952 * 2^22, and a filter of 3,998 million bits, each in a row of its own.
$node->safe_psql('postgres', <<~"END");
    $table;
    INSERT INTO large (id, b)
        SELECT 1, bit_or(bitmap_shift(evens, g::bigint << 22))
        FROM (SELECT bitmap_agg(g) AS evens FROM generate_series(0, (1 << 22) - 1, 2) g) e,
             generate_series(0, 951) g;
    INSERT INTO large (id, f)
        SELECT 2, bloom_add_all(bloom_classic(3998000000, 3), array_agg(g))
        FROM generate_series(1, 100000) g;
    END
is( $node->safe_psql('postgres', 'SELECT length(coalesce(b::bytea, f::bytea)) / 1000000 FROM large'),
    "499\n499", 'both are within 1 MB of the limit');

my $digests = 'SELECT id, md5(coalesce(b::bytea, f::bytea)) FROM large ORDER BY id';
my $expected = join "\n", $node->safe_psql('postgres', $digests), 952 << 21, 100;

sub check {
    my ($server, $database, $route) = @_;
    return is($server->safe_psql($database, <<~"END"), $expected, $route);
        $digests;
        SELECT popcount(b) FROM large WHERE id = 1;
        SELECT count(*) FROM large, generate_series(1, 100000, 1000) g WHERE f @> g;
        END
}

SKIP: {
    skip 'pg_upgrade needs an older server: make test-upgrade', 1 if !$ENV{PGBLOOM_OLD_BINDIR};
    $node = upgrade($node);
    $node->append_conf('postgresql.conf', $conf);
    $node->restart;
    check($node, 'postgres', 'pg_upgrade');
}

for my $format (qw(plain custom)) {
    my $file = dump_to($node, 'postgres', $format, '--compress=0');
    $node->safe_psql('postgres', 'CREATE DATABASE target');
    restore_from($node, 'target', $file);
    unlink $file;
    check($node, 'target', "a $format dump");
    $node->safe_psql('postgres', 'DROP DATABASE target');
}

for my $format (qw(text binary)) {
    $node->safe_psql('postgres', 'CREATE DATABASE target');
    $node->safe_psql('target', "CREATE EXTENSION pgbloom; $table");
    copy_table($node, 'postgres', 'target', 'large', $format);
    check($node, 'target', "COPY as $format");
    $node->safe_psql('postgres', 'DROP DATABASE target');
}

my $subscriber = start_node('subscriber', conf => "wal_receiver_timeout = 0\nmax_wal_size = 2GB");
$subscriber->safe_psql('postgres', $table);
$node->safe_psql('postgres', 'CREATE PUBLICATION everything FOR ALL TABLES');
subscribe($node, $subscriber, 'postgres', 'binary = false');
check($subscriber, 'postgres', 'the first copy of logical replication');

$subscriber->safe_psql('postgres', 'UPDATE large SET b = NULL, f = NULL');
$node->safe_psql('postgres', <<~'END');
    UPDATE large SET b = b::bytea::bitmap WHERE id = 1;
    UPDATE large SET f = f::bytea::bloomfilter WHERE id = 2;
    END
$node->wait_for_catchup('postgres');
check($subscriber, 'postgres', 'replicated updates');

done_testing();
