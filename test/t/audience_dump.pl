# The sizes of extreme sets; they and a bsi survive dump, restore and binary COPY.
use strict;
use warnings;
use Pgbloom qw(start_node);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('audience_dump', conf => "max_wal_size = 2GB\njit = off");
my $folder = PostgreSQL::Test::Utils::tempdir();

# Every other id below 10^9, by doubling: no chunk of it is smaller than a bitset.
$node->safe_psql('postgres', <<~'END');
    CREATE UNLOGGED TABLE sets (name text, b bitmap);
    DO $$
    DECLARE
        b bitmap := '{0}';
    BEGIN
        FOR i IN 1..29 LOOP
            b := bitmap_clip(b | bitmap_shift(b, 1::bigint << i), 0, 1000000000);
        END LOOP;
        INSERT INTO sets VALUES ('dense', b), ('sparse', '{1,100000000000}');
    END $$;
    CREATE TABLE maps AS
        SELECT n, bsi_agg(g * 1001::bigint - 5000, hashint4(g)) FILTER (WHERE g > 0) AS v
        FROM unnest('{0,3,50000}'::int[]) n, generate_series(0, n) g GROUP BY n;
    END

my $maps_are_right = <<~'END';
    SELECT count(*) = 3 AND bool_and(
        ARRAY(SELECT e::text FROM bsi_each(v) e) =
        ARRAY(SELECT (g * 1001::bigint - 5000, hashint4(g))::text FROM generate_series(1, n) g))
    FROM maps
    END

sub check {
    my ($database) = @_;
    my $ask = sub { return $node->safe_psql($database, $_[0]) };

    is($ask->(<<~'END'), '120|500000000|0|999999998|f', "$database: the dense set takes 120 MiB");
        SELECT ceil(pg_column_size(b) / 2 ^ 20), popcount(b), bitmap_min(b), bitmap_max(b), b && bitmap_shift(b, 1)
        FROM sets WHERE name = 'dense'
        END
    is($ask->("SELECT b, pg_column_size(b) < 100 FROM sets WHERE name = 'sparse'"),
        '{1,100000000000}|t', "$database: the sparse set takes under 100 bytes");
    return is($ask->($maps_are_right), 't', "$database: the maps have their entries");
}

check('postgres');
$node->safe_psql('postgres', 'CREATE DATABASE restored');
$node->command_ok([ qw(pg_dump --format=custom --compress=0 --file), "$folder/dump", 'postgres' ], 'dump');
$node->command_ok([ qw(pg_restore --exit-on-error --dbname=restored), "$folder/dump" ], 'restore');
check('restored');

is($node->safe_psql('restored', <<~"END"), 't', 'binary COPY keeps the maps');
    \\copy maps TO '$folder/maps' (FORMAT binary)
    TRUNCATE maps;
    \\copy maps FROM '$folder/maps' (FORMAT binary)
    $maps_are_right
    END

done_testing();
