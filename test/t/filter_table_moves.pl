# Filter tables keep their keys and settings through a crash, on a standby, through a dump and
# logical replication, and from one release to the next.
use strict;
use warnings;
use Moving qw(subscribe);
use Pgbloom qw(start_node);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = start_node('primary', allows_streaming => 1, conf => 'max_prepared_transactions = 1');
my $each = q{unnest('{bits,counters,stamps}'::regclass[]) t};

# One by one, which rewrites the transaction's own rows in place, and then enough to make it grow.
sub add_keys {
    my ($first, $last) = @_;
    return <<~"END";
        SELECT count(bloom_table_add(t, 'é' || n)) FROM $each, generate_series($first, $first + 999) n;
        SELECT count(bloom_table_add_all(t, ARRAY(SELECT 'é' || generate_series($first + 1000, $last)))) FROM $each;
        END
}

sub check {
    my ($node, $database, $last, $name) = @_;
    local $ENV{PGCLIENTENCODING} = 'UTF8';
    return is($node->safe_psql($database, <<~"END"), "text|10|1e-09||f|t\ntext|10|1e-09||t|t\ntext|10|1e-09|900 years|f|t", $name);
        SELECT key_type, capacity, target_fpp, keep, counting,
               (SELECT bool_and(bloom_table_contains(t, 'é' || n) = (n <= $last))
                FROM generate_series(1, $last + 5000, 3) n)
        FROM $each, bloom_table_info(t)
        END
}

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'wal_retrieve_retry_interval = 10ms');
$standby->start;

$primary->safe_psql('postgres', <<~'END' . add_keys(1, 5000) . 'CHECKPOINT;' . add_keys(5001, 12000));
    SELECT bloom_table_create('bits', 'text', 10, 1e-9), bloom_table_create('counters', 'text', 10, 1e-9, counting => true),
           bloom_table_create('stamps', 'text', 10, 1e-9, keep => '900 years');
    END
# A standby stops if a page that it has replayed differs from the primary's, hint bits aside.
$primary->safe_psql('postgres', <<~'END');
    SELECT bloom_table_create('compared', 'int', 10);
    SET wal_consistency_checking = 'all';
    SELECT bloom_table_add('compared', n) FROM generate_series(1, 100) n;
    END
$primary->safe_psql('postgres', 'BEGIN;' . add_keys(12001, 17000) . q{PREPARE TRANSACTION 'open'});
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
check($standby, 'postgres', 12000, 'a standby');
my (undef, undef, $error) = $standby->psql('postgres', q{SELECT bloom_table_add('bits', 'a')});
like($error, qr/cannot execute a change to a filter table in a read-only transaction/, 'which takes no add');
$standby->stop;

$primary->stop('immediate');
$primary->append_conf('postgresql.conf', 'wal_level = logical');
$primary->start;
check($primary, 'postgres', 12000, 'after a crash, only the committed keys');
$primary->safe_psql('postgres', q{COMMIT PREPARED 'open'});
check($primary, 'postgres', 17000, 'and then those of a prepared transaction');

my $other = start_node('other', conf => 'wal_retrieve_retry_interval = 10ms');
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
command_ok([ 'pg_dump', '--format=custom', "--file=$dump", $primary->connstr('postgres') ], 'pg_dump');
$other->safe_psql('postgres', 'CREATE DATABASE restored TEMPLATE template0 ENCODING latin1; CREATE DATABASE subscribed');
command_ok([ 'pg_restore', '--dbname', $other->connstr('restored'), $dump ], 'pg_restore');
{
    local $ENV{PGCLIENTENCODING} = 'UTF8';
    $other->safe_psql('restored', add_keys(17001, 19000));
}
check($other, 'restored', 19000, 'a dump, restored in another encoding');

command_ok([ 'pg_restore', '--schema-only', '--dbname', $other->connstr('subscribed'), $dump ], 'the schema alone');
$primary->safe_psql('postgres', 'CREATE PUBLICATION everything FOR ALL TABLES; ALTER TABLE stamps REPLICA IDENTITY FULL');
subscribe($primary, $other, 'subscribed', 'binary = false');
check($other, 'subscribed', 17000, 'the first copy of a subscription');
$primary->safe_psql('postgres', add_keys(17001, 30000));
$primary->wait_for_catchup('subscribed');
check($other, 'subscribed', 30000, 'and its later changes');

for my $fixture (glob 'test/fixtures/filter_table-*.sql.gz') {
    my ($script) = run_command([ 'gzip', '--decompress', '--stdout', $fixture ]);
    $other->safe_psql('postgres', $script);
    is($other->safe_psql('postgres', <<~"END"), "t|t\nt|t\nt|t", "$fixture has its keys, and takes more");
        SELECT (SELECT bool_and(bloom_table_contains(t, key)) FROM fixture_key),
               cardinality(bloom_table_add_all(t, ARRAY(SELECT generate_series(-1000, -1)))) > 950
        FROM $each;
        DROP TABLE bits, counters, stamps, fixture_key;
        END
}

SKIP: {
    skip 'needs PGBLOOM_LARGE=1', 1 if !$ENV{PGBLOOM_LARGE};
    is($other->safe_psql('postgres', <<~'END'), 't|t|t', 'a table of over 500 MB keeps its rate');
        SELECT bloom_table_create('large', 'int', 20e6, 1e-9, counting => true) \gset
        SELECT format('SELECT FROM bloom_table_add_all(''large'', ARRAY(SELECT generate_series(%s, 20000000, 4)))', n)
        FROM generate_series(1, 4) n \gexec
        SELECT (SELECT sum(length(data)) > 500e6 FROM large), current_fpp <= 1e-9,
               (SELECT bool_and(bloom_table_contains('large', n) = (n > 0)) FROM generate_series(-20000000, 20000000, 199) n)
        FROM bloom_table_info('large')
        END
}

done_testing();
