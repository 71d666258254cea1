# The routes by which data leaves one database for another, and a sample database to send along them.
package Moving;

use strict;
use warnings;
use Exporter 'import';
use File::Basename qw(dirname);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils qw(system_log system_or_bail);
use Test::More;

our @EXPORT_OK = qw(dump_to restore_from copy_table subscribe start_old_node upgrade
  create_sample fill_sample sample_tables fingerprint check_sample check_index);

sub dump_to {
    my ($node, $database, $format, @options) = @_;
    my $file = PostgreSQL::Test::Utils::tempdir() . "/dump.$format";
    system_or_bail('pg_dump', '--no-sync', "--format=$format", "--file=$file", @options,
        $node->connstr($database));
    return $file;
}

sub restore_from {
    my ($node, $database, $file) = @_;
    my @program = $file =~ /plain$/ ? qw(psql -X -q -v ON_ERROR_STOP=1 -f) : qw(pg_restore -e);
    system_or_bail(@program, $file, '--dbname=' . $node->connstr($database));
    return;
}

sub copy_table {
    my ($node, $from, $to, $table, $format) = @_;
    my $file = PostgreSQL::Test::Utils::tempdir() . '/rows';
    $node->safe_psql($from, "\\copy $table TO '$file' (FORMAT $format)");
    $node->safe_psql($to, "\\copy $table FROM '$file' (FORMAT $format)");
    unlink $file;
    return;
}

# Subscribes the database $name to the publication "everything", and waits for the first copy.
sub subscribe {
    my ($publisher, $subscriber, $name, $options) = @_;
    my $source = $publisher->connstr('postgres') =~ s/'/''/gr;
    $subscriber->safe_psql($name,
        "CREATE SUBSCRIPTION $name CONNECTION '$source' PUBLICATION everything WITH ($options)");
    $subscriber->poll_query_until($name,
        q{SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel})
      or die "$name was not copied";
    return;
}

# Starts the server in PGBLOOM_OLD_BINDIR.
sub start_old_node {
    my ($conf) = @_;
    my $node = PostgreSQL::Test::Cluster->new('old', install_path => dirname $ENV{PGBLOOM_OLD_BINDIR});
    $node->init(extra => [qw(--no-locale --encoding=UTF8 --data-checksums)]);
    $node->append_conf('postgresql.conf', $conf // '');
    $node->start;
    $node->safe_psql('postgres', 'CREATE EXTENSION pgbloom');
    return $node;
}

# Returns a running server of the version under test, with the data of the old one.
sub upgrade {
    my ($old) = @_;
    my $new = PostgreSQL::Test::Cluster->new('new');
    $new->init(extra => [qw(--no-locale --encoding=UTF8 --data-checksums)]);
    $old->stop;
    # pg_upgrade writes into its working directory.
    my $failed = system_log('env', '--chdir=' . $new->basedir, qw(pg_upgrade --no-sync),
        "--old-bindir=$ENV{PGBLOOM_OLD_BINDIR}", '--socketdir=' . $new->host,
        '--old-datadir=' . $old->data_dir, '--old-port=' . $old->port,
        '--new-datadir=' . $new->data_dir, '--new-port=' . $new->port);
    if ($failed) {
        system_log(qw(grep -A 3 error), glob $new->data_dir . '/pg_upgrade_output.d/*/log/*dump*.log');
        die 'pg_upgrade failed';
    }
    $new->start;
    return $new;
}

sub sample_tables {
    return qw(member word value word_filter basket spread person);
}

# Every type, every kind of index, and our operators and constants in stored expressions.
sub create_sample {
    my ($node, $database) = @_;
    $node->safe_psql($database, <<~'END');
        CREATE TABLE member (name text, id bigint, PRIMARY KEY (name, id));
        CREATE TABLE word (word text PRIMARY KEY);
        CREATE TABLE value (
            name text PRIMARY KEY, b bitmap DEFAULT '{-1,1}' CHECK (NOT b && '{123456789}'),
            sized bloomfilter, grown bloomfilter, listed bloomfilter, counting countingbloom, v bsi,
            parts bitmap[], size bigint GENERATED ALWAYS AS (popcount(b - '{0}'::bitmap)) STORED);
        CREATE TABLE word_filter (id int PRIMARY KEY, words bloomfilter, pairs bloomfilter);
        CREATE VIEW overlap AS
            SELECT x.name, popcount((x.b & y.b) | '{5}'::bitmap) AS n
            FROM value x, value y WHERE y.name = 'bitset';

        CREATE TABLE basket (id int PRIMARY KEY, by_gin bitmap, by_btree bitmap, by_hash bitmap);
        CREATE INDEX basket_gin ON basket USING gin (by_gin);
        CREATE INDEX basket_btree ON basket USING btree (by_btree);
        CREATE INDEX basket_hash ON basket USING hash (by_hash);

        CREATE TABLE spread (b bitmap PRIMARY KEY) PARTITION BY HASH (b);
        CREATE TABLE spread_0 PARTITION OF spread FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE spread_1 PARTITION OF spread FOR VALUES WITH (MODULUS 2, REMAINDER 1);

        CREATE TABLE person (id int PRIMARY KEY, age int, city text, plan int);
        CREATE INDEX person_bitmap ON person USING bitmap (age, city);
        CREATE INDEX person_partial ON person USING bitmap ((plan + 1)) WHERE age > 3;
        END
    return;
}

sub fill_sample {
    my ($node, $database) = @_;
    $node->safe_psql($database, <<~'END');
        INSERT INTO member
            SELECT 'extremes',
                unnest('{-9223372036854775808,-1,0,4294967296,9223372036854775807}'::bigint[])
            UNION ALL SELECT 'array', generate_series(-70000, 70000, 97)
            UNION ALL SELECT 'bitset', generate_series(0, 9000, 2)
            UNION ALL SELECT 'run', generate_series(65000, 66500)
            UNION ALL SELECT 'wide', generate_series(-600, 600)::bigint << 33;
        INSERT INTO value
            SELECT name, bitmap_agg(id), bloom_agg(id), bloom_agg(id, 50, 1e-6), bloom_agg(id, 1e7),
                   counting_bloom_agg(id, 5000), bsi_agg(id, id % 1000),
                   bitmap_split(bitmap_agg(id), '{1,1}', 7)
            FROM member GROUP BY name;
        INSERT INTO value
            SELECT 'empty', bitmap_agg(id), bloom_agg(id), bloom_classic(100, 3), bloom_empty(10),
                   counting_bloom_empty(10), bsi_agg(id, id), '{}'
            FROM member WHERE false;
        INSERT INTO value VALUES ('null', NULL), ('default', DEFAULT);

        INSERT INTO word SELECT U&'Troms\00F8 ' || chr(g) FROM generate_series(192, 255) g;
        INSERT INTO word_filter SELECT 1, bloom_agg(word), bloom_agg(ROW(word, length(word))) FROM word;

        INSERT INTO basket
            SELECT g, b, b, b
            FROM generate_series(1, 600) g, bitmap_from_array(ARRAY[g % 7, -(g % 50), g / 2]) b;
        INSERT INTO spread SELECT DISTINCT by_hash FROM basket;

        -- Some rows in the index's tree, and some still in its pending list.
        INSERT INTO person SELECT g, g % 8, U&'K\00F6ln ' || nullif(g % 30, 0), g % 3
            FROM generate_series(1, 3000) g;
        VACUUM person;
        INSERT INTO person SELECT id + 3000, age, city, plan FROM person WHERE id <= 40;
        END
    return;
}

# A digest of each table's rows, which no encoding or schema changes.
sub fingerprint {
    my ($node, $database) = @_;
    return $node->safe_psql($database, join ' UNION ALL ', map { <<~"END" } sample_tables(), 'overlap');
        SELECT '$_', count(*), md5(string_agg(digest, '' ORDER BY digest))
        FROM (SELECT md5(convert_to(t::text, 'UTF8')) AS digest FROM $_ t) digests
        END
}

# The query must use the index, and give the answer that it gives without any, which is not 0.
sub check_index {
    my ($node, $database, $index, $query) = @_;
    my $output = $node->safe_psql($database, <<~"END");
        SET enable_indexscan = off; SET enable_bitmapscan = off; SET pgbloom.enable_count_scan = off;
        $query;
        RESET ALL; SET enable_seqscan = off;
        $query;
        EXPLAIN $query;
        END
    return like($output, qr/\A([1-9]\d*)\n\1\n.*\b$index\b/s, "$index: $query");
}

sub check_sample {
    my ($node, $database, $fingerprint, $route) = @_;
    return subtest $route => sub {
        is(fingerprint($node, $database), $fingerprint, 'every row is as it was');
        is($node->safe_psql($database, <<~'END'), "t|t|t\nt\nt|t\nt", 'values agree with plain rows');
            SELECT bool_and(b @> id), bool_and(bsi_get(v, id) = id % 1000),
                   bool_and(sized @> id AND grown @> id AND listed @> id AND counting @> id)
            FROM member JOIN value USING (name);
            SELECT bool_and(popcount(b) = n)
            FROM (SELECT name, count(*) AS n FROM member GROUP BY name) m JOIN value USING (name);
            SELECT bool_and(words @> word), bool_and(pairs @> ROW(word, length(word)))
            FROM word, word_filter;
            SELECT bool_and(satisfies_hash_partition('spread'::regclass, 2, 0, b)) FROM spread_0;
            SELECT FROM bitmap_index_check('person_bitmap') a, bitmap_index_check('person_partial') b;
            END
        check_index($node, $database, @$_)
          for [ basket_gin => 'SELECT sum(id) FROM basket WHERE by_gin @> -7' ],
          [ basket_btree => q{SELECT sum(id) FROM basket WHERE by_btree < '{-40}'} ],
          [ basket_hash => q{SELECT sum(id) FROM basket WHERE by_hash = '{-10,3,5}'} ],
          [ person_bitmap => q{SELECT sum(id) FROM person WHERE age < 5 AND city = U&'K\00F6ln 2'} ],
          [ person_bitmap => 'SELECT count(*) FROM person WHERE age = 2 OR city IS NULL' ],
          [ person_partial => 'SELECT sum(id) FROM person WHERE plan + 1 = 2 AND age > 3' ];
    };
}

1;
