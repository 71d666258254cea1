# pgbloom works beside a module that exports CRoaring's names, whichever is loaded first.
use strict;
use warnings;
use Pgbloom qw(start_node has_extension);
use Test::More;

plan skip_all => 'AddressSanitizer does not allow RTLD_DEEPBIND' if $ENV{SANITIZE};

my $node = start_node('clash');

# One set each of array, bitset and run containers, and every operator on every pair of them.
$node->safe_psql('postgres', <<~'END');
    CREATE TABLE member AS
        SELECT 'array' AS kind, g AS id FROM generate_series(0, 140000, 97) g
        UNION ALL SELECT 'bitset', g FROM generate_series(0, 140000, 3) g
        UNION ALL SELECT 'run', g FROM generate_series(60000, 80000) g;
    END
my $pairs = 'FROM sets a, sets b ORDER BY a.kind, b.kind';
my $expected = $node->safe_psql('postgres', <<~"END");
    WITH sets AS (SELECT kind, array_agg(id) AS s FROM member GROUP BY kind)
    SELECT (SELECT count(*) FROM (SELECT unnest(a.s) INTERSECT SELECT unnest(b.s)) x),
           (SELECT count(*) FROM (SELECT unnest(a.s) UNION SELECT unnest(b.s)) x),
           (SELECT count(*) FROM (SELECT unnest(a.s) EXCEPT SELECT unnest(b.s)) x) $pairs
    END
my $ours = <<~"END";
    WITH sets AS (SELECT kind, bitmap_agg(id)::bytea::bitmap AS s FROM member GROUP BY kind)
    SELECT cardinality((a.s & b.s)::bigint[]), cardinality((a.s | b.s)::bigint[]),
           cardinality((a.s - b.s)::bigint[]) $pairs;
    END

my $module = "$ENV{PGBLOOM_MODULES}/clash";
$node->safe_psql('postgres',
    "CREATE FUNCTION clash_call(cstring) RETURNS void LANGUAGE c AS '$module'");

for my $order ([ 'pgbloom', $module ], [ $module, 'pgbloom' ]) {
    my $load = join '', map { "LOAD '$_';" } @$order;
    my $first = $order->[0] =~ s{.*/}{}r;
    is($node->safe_psql('postgres', $load . $ours), $expected, "$first first: our answers");
    for my $name (qw(roaring_bitmap_or bitset_container_or array_container_union)) {
        my (undef, undef, $error) = $node->psql('postgres', "$load SELECT clash_call('$name')");
        like($error, qr/module's $name was called/, "$first first: the module keeps its $name");
    }
}

SKIP: {
    skip 'pg_roaringbitmap is not installed', 2 if !has_extension($node, 'roaringbitmap');
    $node->safe_psql('postgres', 'CREATE EXTENSION roaringbitmap');
    my $theirs = <<~"END";
        WITH sets AS (SELECT kind, rb_build_agg(id) AS s FROM member GROUP BY kind)
        SELECT rb_cardinality(a.s & b.s), rb_cardinality(a.s | b.s), rb_cardinality(a.s - b.s)
        $pairs;
        END
    my $thrice = join "\n", ($expected) x 3;
    is($node->safe_psql('postgres', $ours . $theirs . $ours), $thrice, 'pg_roaringbitmap second');
    is($node->safe_psql('postgres', $theirs . $ours . $theirs), $thrice, 'pg_roaringbitmap first');
}

done_testing();
