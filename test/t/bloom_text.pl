# Text keys across encodings, dumps and collations.
use strict;
use warnings;
use Pgbloom qw(start_node has_extension);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('text');
my $folder = PostgreSQL::Test::Utils::tempdir();

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE words AS SELECT U&'caf\00e9 ' || i AS word FROM generate_series(1, 20000) i;
CREATE TABLE filters AS
SELECT bloom_agg(word) AS f, bloom_agg(word, 100) AS grown, bloom_agg(ROW(word, 1), 1e6) AS list,
       counting_bloom_agg(word, 20000) AS counting
FROM words;
SQL
my $held = 'SELECT count(*) FROM words, filters
            WHERE f @> word AND grown @> word AND list @> ROW(word, 1) AND counting @> word';

$node->command_ok(['pg_dump', '-f', "$folder/dump.sql", 'postgres'], 'dump');
for my $encoding (qw(LATIN1 SQL_ASCII)) {
    my $db = lc $encoding;
    $node->safe_psql('postgres', "CREATE DATABASE $db ENCODING '$encoding' TEMPLATE template0");
    $node->safe_psql($db, "\\i $folder/dump.sql");
    is($node->safe_psql($db, $held), 20000, "every key is held in $encoding");
    is($node->safe_psql($db, 'SELECT bloom_agg(word)::bytea = (SELECT f::bytea FROM filters) FROM words'),
        't', "$encoding builds the same filter");
}

is($node->safe_psql('postgres', <<"SQL"), 20000, 'binary COPY');
\\copy filters TO '$folder/filters.bin' (FORMAT binary)
TRUNCATE filters;
\\copy filters FROM '$folder/filters.bin' (FORMAT binary)
$held
SQL

# Every way to use such a key is refused, with a hint that works.
sub is_refused {
    my ($type, $cure) = @_;
    $node->safe_psql('postgres', "DROP TABLE IF EXISTS t; CREATE TABLE t (k $type); INSERT INTO t VALUES ('A')");
    for my $use ('bloom_agg(k)', 'bloom_agg(k, 10)', 'counting_bloom_agg(k, 10)', 'bloom_add(NULL, k)',
        'bloom_add_all(NULL, ARRAY[k])', "k <@ bloom_add(NULL, 'a')", 'bloom_agg(ROW(k, 1))',
        "bloom_add(NULL, 'a') @> ('A'::$type)", 'bloom_agg(k) OVER ()',
        'counting_bloom_agg(k, 10) OVER (ROWS 1 PRECEDING)', 'bloom_agg(k::text), bloom_agg(k)')
    {
        my (undef, undef, $error) = $node->psql('postgres', "\\set VERBOSITY verbose\nSELECT $use FROM t");
        like($error, qr/0A000.*HINT:.*lower/s, "$type: $use");
    }
    for my $over ('', 'OVER ()') {
        is($node->safe_psql('postgres', "SELECT bloom_agg($cure) $over @> 'a', string_agg(k, '') $over FROM t"),
            't|A', "$type: $cure $over");
    }
}

SKIP: {
    skip 'citext is not installed', 32 unless has_extension($node, 'citext');
    $node->safe_psql('postgres', 'CREATE EXTENSION citext; CREATE DOMAIN email AS citext');
    is_refused($_, 'lower(k::text)') for qw(citext email);

    # Where the planner has made the key text, so is the filter: it agrees with = on a text key.
    for my $built ("bloom_agg('A'::citext)", 'bloom_agg(k) FROM t GROUP BY k::text',
        "bloom_agg(k) FROM (VALUES ('A'::citext)) v (k)")
    {
        is($node->safe_psql('postgres', <<~"SQL"), 't', "$built, probed with text");
            SELECT bool_and(((SELECT $built) @> probe) = ('A'::citext = probe))
            FROM unnest(ARRAY['A', 'a', 'b']) probe
            SQL
        my (undef, undef, $error) = $node->psql('postgres', "SELECT (SELECT $built) @> 'a'::citext");
        like($error, qr/citext cannot be the key/, "$built, probed with citext");
    }
}

SKIP: {
    skip 'the server has no ICU', 13 if $node->psql('postgres',
        "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
    is_refused('text COLLATE ci', 'lower(k COLLATE "default")');
}

done_testing();
