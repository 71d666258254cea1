# Each released version works on today's library, and its update gives exactly a new install.
use strict;
use warnings;
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('update');
my @releases = map { m{([^/]+)/install} } glob 'test/fixtures/*/install.sql.gz';
my %is_installed = map { $_ => 1 } split ' ',
  $node->safe_psql('postgres', "SELECT version FROM pg_available_extension_versions WHERE name = 'pgbloom'");

plan skip_all => 'the released install scripts are only in the sandbox' if grep { !$is_installed{$_} } @releases;

sub catalog_of {
    return split /\n/, $node->safe_psql($_[0], slurp_file('test/t/update_catalog.sql'));
}

sub without {
    my ($lines, $others) = @_;
    my %is_other = map { $_ => 1 } @$others;
    return join "\n", grep { !$is_other{$_} } @$lines;
}

my $jobs = <<~'END';
    SELECT (SELECT count(*) FROM person WHERE id <@ (SELECT ids FROM kept)),
           (SELECT count(*) FROM person WHERE id <@ (SELECT bloom_agg(g) FROM generate_series(1, 30000) g)),
           (SELECT count(*) FROM person WHERE city = 3),
           (SELECT count(*) FROM person JOIN generate_series(1, 100) id USING (id)),
           popcount(ids & '{300,301,600}'), filter @> 300
    FROM kept;
    END
my @new = catalog_of('postgres');
cmp_ok(scalar @new, '>', 500, 'the catalog is described');

for my $release (@releases) {
    $node->safe_psql('postgres', 'DROP DATABASE IF EXISTS old; CREATE DATABASE old');
    $node->safe_psql('old', <<~"END");
        CREATE EXTENSION pgbloom VERSION '$release';
        CREATE TABLE person AS SELECT g AS id, g % 10 AS city FROM generate_series(1, 30000) g;
        CREATE INDEX ON person (id);
        CREATE INDEX ON person USING bitmap (city);
        CREATE TABLE kept AS SELECT bitmap_agg(id) AS ids, bloom_agg(id) AS filter FROM person WHERE id % 300 = 0;
        VACUUM ANALYZE;
        END

    is( $node->safe_psql('old', <<~'END'), '', "the library has every function of $release");
        SELECT FROM pg_proc WHERE probin ~ 'pgbloom' AND fmgr_c_validator(oid) IS NULL
        END
    is($node->safe_psql('old', $jobs), '100|30000|3000|100|2|t', "$release works before its update");
    $node->safe_psql('old', 'ALTER EXTENSION pgbloom UPDATE');
    is($node->safe_psql('old', $jobs), '100|30000|3000|100|2|t', 'and after it');

    my @updated = catalog_of('old');
    is(without(\@new,     \@updated), '', 'the update lacks nothing of a new install');
    is(without(\@updated, \@new),     '', 'and has nothing else');

    $node->safe_psql('postgres', 'CREATE ROLE keeper; CREATE DATABASE owned OWNER keeper');
    is($node->safe_psql('owned', <<~"END"), '2|t', 'a plain owner updates it, and lends it no operator');
        SET ROLE keeper;
        CREATE SCHEMA "Sets";
        SET search_path = "Sets";
        CREATE EXTENSION pgbloom VERSION '$release';
        CREATE TABLE kept AS SELECT '{1}'::bitmap AS ids, NULL::bytea AS bytes, 7 AS id;
        CREATE INDEX ON kept USING gin (ids);
        CREATE INDEX ON kept USING bitmap (bloom_shard(id, 4));
        CREATE FUNCTION grown(b bitmap) RETURNS bigint RETURN popcount(b | 2);
        CREATE VIEW seen AS SELECT grown(ids), bloom_from_parquet(bytes, 'bigint') @> id FROM kept;
        CREATE FUNCTION refuse(oid, regclass) RETURNS boolean LANGUAGE plpgsql
            AS 'BEGIN RAISE ''called by %'', current_user; END';
        CREATE OPERATOR = (LEFTARG = oid, RIGHTARG = regclass, FUNCTION = refuse);
        ALTER EXTENSION pgbloom UPDATE;
        TABLE seen;
        END
    $node->safe_psql('postgres', 'DROP DATABASE owned; DROP ROLE keeper');
}

# The first release's manual had users make a default class for time, with the name that ours has.
$node->safe_psql('postgres', 'CREATE DATABASE own_class');
is($node->safe_psql('own_class', <<~'END'), "60\n2", 'the update keeps a class that a user made');
    CREATE EXTENSION pgbloom VERSION '0.1.0';
    CREATE OPERATOR CLASS time_ops DEFAULT FOR TYPE time USING bitmap AS
        OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 6 <>,
        FUNCTION 1 time_cmp(time, time);
    CREATE OPERATOR FAMILY inet_ops USING bitmap;
    CREATE TABLE t AS SELECT time '00:00' + g * interval '1 min' AS t, inet '::1' AS i FROM generate_series(0, 999) g;
    CREATE INDEX ON t USING bitmap (t);
    ALTER EXTENSION pgbloom UPDATE;
    CREATE INDEX ON t USING bitmap (t, i);
    SET enable_seqscan = off;
    SELECT count(*) FROM t WHERE t < '01:00';
    SELECT count(*) FROM pg_opclass JOIN pg_am a ON a.oid = opcmethod
    WHERE amname = 'bitmap' AND opcintype IN ('time'::regtype, 'inet'::regtype);
    END

done_testing();
